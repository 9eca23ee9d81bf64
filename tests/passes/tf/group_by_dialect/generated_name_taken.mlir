// RUN: skerry-opt %s --tf-group-by-dialect | FileCheck %s
// TensorFlow 2.22: "redefinition of symbol named 'tf1'".
// Expected: the new function gets an unused name.

// CHECK: func.func @main(
// CHECK-NEXT: call @tf2(
// CHECK: func.func private @tf1(
// CHECK: func.func @tf2(
// CHECK-NEXT: tf.Neg
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
func.func private @tf1(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
