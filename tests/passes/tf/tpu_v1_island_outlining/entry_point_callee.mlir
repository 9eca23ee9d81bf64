// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: the entry point @helper disappears from the outer module.
// Expected: @helper is copied, and the entry point stays.

// CHECK: func.func @helper({{.*}}tf.entry_function
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: f = @helper}
// CHECK: func.func @helper(
// CHECK-NEXT: tf.Neg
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
func.func @helper(%x: tensor<f32>) -> tensor<f32> attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %a : tensor<f32>
}
