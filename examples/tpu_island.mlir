func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %out = tf_executor.graph {
    %y, %done = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_replication_info = "c", num_replicas = 1 : i64} : () -> ()
      %t = "tf.Neg"(%x) {_replication_info = "c"} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %t : tensor<f32>
    }
    tf_executor.fetch %y : tensor<f32>
  }
  return %out : tensor<f32>
}
