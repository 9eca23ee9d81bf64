// RUN: skerry-opt %s --merge-conditionals --check | FileCheck %s

// A copy of a predicate is that predicate, however many ops compute it.
// CHECK: "tf.IfRegion"
// CHECK-NOT: "tf.IfRegion"
!p = tensor<i1>
func.func @main(%p: !p, %x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %0 = "tf.LogicalNot"(%p) : (!p) -> !p
  %1 = "tf.LogicalNot"(%0) : (!p) -> !p
  %2 = "tf.LogicalNot"(%1) : (!p) -> !p
  %3 = "tf.LogicalNot"(%2) : (!p) -> !p
  %4 = "tf.LogicalNot"(%3) : (!p) -> !p
  %5 = "tf.LogicalNot"(%4) : (!p) -> !p
  %6 = "tf.LogicalNot"(%5) : (!p) -> !p
  %copy = "tf.Identity"(%6) : (!p) -> !p
  %a = "tf.IfRegion"(%6) ({ "tf.Yield"(%x) : (tensor<f32>) -> () }, { "tf.Yield"(%y) : (tensor<f32>) -> () }) {is_stateless = true} : (!p) -> tensor<f32>
  %b = "tf.IfRegion"(%copy) ({ "tf.Yield"(%a) : (tensor<f32>) -> () }, { "tf.Yield"(%x) : (tensor<f32>) -> () }) {is_stateless = true} : (!p) -> tensor<f32>
  return %b : tensor<f32>
}
