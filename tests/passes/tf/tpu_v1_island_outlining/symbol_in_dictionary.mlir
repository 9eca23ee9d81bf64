// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: @helper stays outside, so the reference dangles in the nested module (2.9 too).
// Expected: @helper is available in the nested module.

// CHECK: island wraps "tf.PartitionedCall"(%arg0)
// CHECK-NOT: func.func
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: gradient = @helper
// CHECK: func.func private @helper(
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %t = "tf.Neg"(%x) {_hooks = {gradient = @helper}} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
