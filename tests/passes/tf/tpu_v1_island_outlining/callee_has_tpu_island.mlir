// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: "refers to an undefined function: @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func1" (2.9 too).
// Expected: every call resolves from the module it ends up in.

// CHECK: f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func0}
// CHECK-NOT: func.func
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: func.func nested @_tpu_v1_compat_outlined_func0(
// CHECK: f = @helper}
// CHECK: func.func nested @_tpu_v1_compat_outlined_func1(
// CHECK: tf.Neg
// CHECK: func.func private @helper(
// CHECK: f = @_tpu_v1_compat_outlined_func1}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %t = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @helper} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "inner", num_replicas = 1 : i64} : () -> ()
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
