// RUN: not skerry-opt %s --tf-executor-tpu-v1-island-outlining --tf-executor-tpu-v1-island-outlining 2>&1 | FileCheck %s
// TensorFlow 2.22: the second run fails on purpose: "unexpected already present outlined module" (2.9 too).
// Expected: the second run changes nothing, or gives a diagnostic as clear as this one.

// CHECK: error: 'builtin.module' op is already present as the outlined module
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
