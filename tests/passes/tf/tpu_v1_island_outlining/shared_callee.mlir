// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: moves @helper away from the second island: "refers to an undefined function: @helper" (2.9 too).
// Expected: @helper is copied into the nested module and also stays outside.

// CHECK: f = @helper}
// CHECK: func.func private @helper(
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: f = @helper}
// CHECK: func.func private @helper(
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %t = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @helper} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    %b, %b_ctl = tf_executor.island {
      %t = "tf.PartitionedCall"(%a) {config = "", config_proto = "", executor_type = "", f = @helper} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %b : tensor<f32>
  }
  func.return %r : tensor<f32>
}
func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
