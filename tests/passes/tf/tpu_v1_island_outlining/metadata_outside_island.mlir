// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: leaves @main alone and adds an empty module. In 2.9 the process aborts.
// Expected: @main is unchanged.

// CHECK: func.func @main
// CHECK-NEXT: tf.TPUReplicateMetadata
// CHECK-NEXT: tf.Neg
// CHECK-NEXT: return
// CHECK: module @_tpu_v1_compat_outlined {
// CHECK-NEXT: }
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
