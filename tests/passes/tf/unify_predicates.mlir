// RUN: skerry-opt %s --tf-unify-predicates | FileCheck %s

// CHECK-LABEL: func @copies
// CHECK-NEXT: "tf.IfRegion"(%arg0)
// CHECK: %[[NONZERO:.*]] = "tf.ToBool"(%arg1)
// CHECK-NEXT: "tf.IfRegion"(%[[NONZERO]])
// CHECK-NOT: tf.Identity
// CHECK: "tf.IfRegion"(%[[NONZERO]])
// CHECK: %[[ROUNDED:.*]] = "tf.Cast"(%arg1)
// CHECK-NEXT: %[[WHOLE:.*]] = "tf.ToBool"(%[[ROUNDED]])
// CHECK-NEXT: "tf.IfRegion"(%[[WHOLE]])
func.func @copies(%p: tensor<i1>, %x: tensor<f32>) {
  %unranked = "tf.Identity"(%p) : (tensor<i1>) -> tensor<*xi1>
  %a = "tf.ToBool"(%unranked) : (tensor<*xi1>) -> tensor<i1>
  "tf.IfRegion"(%a) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  %b = "tf.ToBool"(%x) : (tensor<f32>) -> tensor<i1>
  "tf.IfRegion"(%b) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  %copy = "tf.Identity"(%x) : (tensor<f32>) -> tensor<f32>
  %c = "tf.ToBool"(%copy) : (tensor<f32>) -> tensor<i1>
  "tf.IfRegion"(%c) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  %rounded = "tf.Cast"(%x) : (tensor<f32>) -> tensor<i32>
  %d = "tf.ToBool"(%rounded) : (tensor<i32>) -> tensor<i1>
  "tf.IfRegion"(%d) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  return
}
