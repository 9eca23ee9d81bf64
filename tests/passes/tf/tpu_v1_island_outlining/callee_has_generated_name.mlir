// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: the outlined function calls itself instead of the original callee; the IR verifies (2.9 too).
// Expected: the new function gets an unused name; @main returns -%x.

// CHECK: f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func1}
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: func.func nested @_tpu_v1_compat_outlined_func1(
// CHECK: f = @_tpu_v1_compat_outlined_func0}
// CHECK: func.func private @_tpu_v1_compat_outlined_func0(
// CHECK-NEXT: tf.Neg
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %t = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined_func0} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
func.func private @_tpu_v1_compat_outlined_func0(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
