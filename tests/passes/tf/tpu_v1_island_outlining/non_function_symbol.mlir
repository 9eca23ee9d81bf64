// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: segmentation fault on the reference to a symbol that is not a function.
// Expected: the constant global is copied along, or a diagnostic is given.

// CHECK-NOT: ml_program.global
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: ml_program.global_load_const @weight
// CHECK: ml_program.global private @weight
ml_program.global private @weight(dense<2.0> : tensor<f32>) : tensor<f32>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      %w = ml_program.global_load_const @weight : tensor<f32>
      %t = "tf.Mul"(%x, %w) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
