// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: does not outline the island. In 2.9: invalid IR, "tf_executor.yield op expects parent op tf_executor.island".
// Expected: the enclosing island is outlined.

// CHECK: island wraps {{.*}}PartitionedCall"(%arg0, %arg1) {{.*}}@_tpu_v1_compat_relay}
// CHECK-NOT: tf.IfRegion
// CHECK: func.func nested @_tpu_v1_compat_outlined_func0(
// CHECK-NEXT: tf.IfRegion
// CHECK-NEXT: tf.TPUReplicateMetadata
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %a, %a_ctl = tf_executor.island {
      %t = "tf.IfRegion"(%p) ({
        "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
        %u = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%u) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%x) : (tensor<f32>) -> ()
      }) {is_stateless = false} : (tensor<i1>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %a : tensor<f32>
  }
  func.return %r : tensor<f32>
}
