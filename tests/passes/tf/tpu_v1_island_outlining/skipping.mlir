// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining=skip-single-op | FileCheck %s

// CHECK: func.func @marked() {
// CHECK: tf.TPUReplicateMetadata
func.func @marked() attributes {_skip_island_outlining = true} {
  tf_executor.graph {
    %c = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 1 : i64} : () -> ()
      "tf.NoOp"() : () -> ()
      tf_executor.yield
    }
    tf_executor.fetch
  }
  return
}

// CHECK: func.func @sizes(
// CHECK: island wraps "tf.Neg"
// CHECK: island wraps "tf.PartitionedCall"{{.*}}@_tpu_v1_compat_outlined_func0
// CHECK: "tf.Sin"
// CHECK: module @_tpu_v1_compat_outlined
// CHECK-NOT: @_tpu_v1_compat_outlined_func1
func.func @sizes(%x: tensor<f32>) {
  tf_executor.graph {
    %one, %c1 = tf_executor.island wraps "tf.Neg"(%x) {_xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
    %c2 = tf_executor.island {
      %a = "tf.Abs"(%x) {_xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
      %b = "tf.Abs"(%a) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield
    }
    %c3 = tf_executor.island {
      %a = "tf.Sin"(%x) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
      %b = "tf.Cos"(%a) {_xla_compile_device_type = "CPU"} : (tensor<f32>) -> tensor<f32>
      tf_executor.yield
    }
    tf_executor.fetch
  }
  return
}
