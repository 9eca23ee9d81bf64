// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining | FileCheck %s
// TensorFlow 2.22: calls the island through the pure tf.PartitionedCall; a following --canonicalize deletes the call, losing the write (2.9 too).
// Expected: an island with effects is called through a tf.StatefulPartitionedCall that TensorFlow accepts.

// CHECK: "tf.StatefulPartitionedCall"(%arg0, %arg1) {{.*}}f = @_tpu_v1_compat_relay}
// CHECK: func.func nested @_tpu_v1_compat_outlined_func0(
// CHECK: tf.AssignVariableOp
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  tf_executor.graph {
    %ctl = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster", num_replicas = 1 : i64} : () -> ()
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      tf_executor.yield
    }
    tf_executor.fetch %ctl : !tf_executor.control
  }
  func.return
}
