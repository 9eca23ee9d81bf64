// RUN: skerry-opt %s --tf-tpu-cluster-formation --split-input-file --verify-diagnostics

// Forming the cluster would hand replica 0's value to both results.
func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %each = func.call @computation(%x) : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{is in another island or function}}
  %all:2 = "tf.TPUReplicatedOutput"(%each) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %all#0, %all#1 : tensor<f32>, tensor<f32>
}
func.func private @computation(%x: tensor<f32>) -> tensor<f32> {
  "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 2} : () -> ()
  %y = "tf.Neg"(%x) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %out = tf_executor.graph {
    %each, %computed = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 2} : () -> ()
      %y = "tf.Neg"(%x) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %y : tensor<f32>
    }
    // expected-error @+1 {{is in another island or function}}
    %all:2, %done = tf_executor.island wraps "tf.TPUReplicatedOutput"(%each) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
    tf_executor.fetch %all#1 : tensor<f32>
  }
  return %out : tensor<f32>
}

// -----

// The computation goes on in the caller, which has no metadata.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %each = func.call @first_half(%x) : (tensor<f32>) -> tensor<f32>
  %y = "tf.Abs"(%each) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{is in another island or function}}
  %all:2 = "tf.TPUReplicatedOutput"(%y) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %all#1 : tensor<f32>
}
func.func private @first_half(%x: tensor<f32>) -> tensor<f32> {
  "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 2} : () -> ()
  %y = "tf.Neg"(%x) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
