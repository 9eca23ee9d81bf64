// RUN: skerry-opt %s --tf-group-by-dialect | FileCheck %s
// Expected: two distinct names.

// CHECK: call @tf1(
// CHECK: call @tf3(
// CHECK: func.func @tf1(
// CHECK-NEXT: tf.Neg
// CHECK: func.func @tf3(
// CHECK-NEXT: tf.Abs
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
func.func @other(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
