// RUN: skerry-opt %s --tf-group-by-dialect --tf-group-by-dialect | FileCheck %s
// Expected: the second run changes nothing.

// CHECK: call @tf1(
// CHECK: func.func @tf1(
// CHECK-NEXT: tf.Neg
// CHECK-NOT: func.func
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
