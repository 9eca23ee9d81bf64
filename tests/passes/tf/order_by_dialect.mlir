// RUN: skerry-opt %s --tf-order-by-dialect | FileCheck %s

!h = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @independent_chains
// CHECK-NEXT: tf.Neg
// CHECK-NEXT: tf.Abs
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: stablehlo.cosine
// CHECK-NEXT: tf.AddV2
// CHECK-NEXT: return
func.func @independent_chains(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %b = stablehlo.sine %x : tensor<f32>
  %c = "tf.Abs"(%a) : (tensor<f32>) -> tensor<f32>
  %d = stablehlo.cosine %b : tensor<f32>
  %e = "tf.AddV2"(%c, %d) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %e : tensor<f32>
}

// A read may pass a write only if that is to another variable.
// CHECK-LABEL: func @effects
// CHECK-NEXT: tf.Neg
// CHECK-NEXT: "tf.ReadVariableOp"(%arg2)
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: "tf.AssignVariableOp"(%arg1
// CHECK-NEXT: "tf.ReadVariableOp"(%arg1)
func.func @effects(%x: tensor<f32>, %v: !h, %w: !h) {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %b = stablehlo.sine %x : tensor<f32>
  "tf.AssignVariableOp"(%v, %b) : (!h, tensor<f32>) -> ()
  %c = "tf.ReadVariableOp"(%v) : (!h) -> tensor<f32>
  %d = "tf.ReadVariableOp"(%w) : (!h) -> tensor<f32>
  return
}

// CHECK-LABEL: func @unknown_ops_keep_their_order
// CHECK-NEXT: a.first
// CHECK-NEXT: b.second
// CHECK-NEXT: a.third
func.func @unknown_ops_keep_their_order() {
  "a.first"() : () -> ()
  "b.second"() : () -> ()
  "a.third"() : () -> ()
  return
}

// An unregistered op at the end of a block may be its terminator.
// CHECK-LABEL: func @effects_ignored
// CHECK-NEXT: a.holder
// CHECK-NEXT: a.first
// CHECK-NEXT: a.third
// CHECK-NEXT: b.second
// CHECK-NEXT: a.end
func.func @effects_ignored() attributes {ignore_side_effects_for_testing} {
  "a.holder"() ({
    "a.first"() : () -> ()
    "b.second"() : () -> ()
    "a.third"() : () -> ()
    "a.end"() : () -> ()
  }) : () -> ()
  return
}
