// After iree-org/iree#4757: a crash reproducer starts with a resource block that names its pipeline.
// RUN: skerry-opt %s --run-reproducer | FileCheck %s
// CHECK: dialect = "tf"
{-# external_resources: { mlir_reproducer: { pipeline: "builtin.module(tf-group-by-dialect)", disable_threading: true, verify_each: true } } #-}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %0 : tensor<f32>
}
