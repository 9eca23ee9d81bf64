// RUN: skerry-opt %s --tf-group-by-dialect | FileCheck %s
// TensorFlow 2.22: moves cf.br into a new function: "block with no terminator".
// Expected: terminators stay in place; only tf.Neg is wrapped.

// CHECK: %[[NEG:.*]] = call @tf1(%arg0)
// CHECK-NEXT: cf.br ^bb1(%[[NEG]] :
// CHECK: func.func @tf1(
// CHECK-NEXT: tf.Neg
// CHECK-NEXT: return
// CHECK-NOT: func.func
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  cf.br ^exit(%a : tensor<f32>)
^exit(%y: tensor<f32>):
  func.return %y : tensor<f32>
}
