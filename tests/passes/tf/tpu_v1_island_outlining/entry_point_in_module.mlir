// RUN: skerry-opt %s --tf-executor-tpu-v1-island-outlining --check | FileCheck %s

// A module that holds an entry point is copied, as the entry point itself would be.
// CHECK: module @library {
// CHECK-NEXT: func.func @serve()
// CHECK: module @_tpu_v1_compat_outlined {
// CHECK: module @library {
// CHECK-NEXT: func.func @serve()
func.func @main() {
  tf_executor.graph {
    %control = tf_executor.island wraps "tf.PartitionedCall"() {_xla_compile_device_type = "TPU", config = "", config_proto = "", executor_type = "", f = @library::@serve} : () -> ()
    tf_executor.fetch %control : !tf_executor.control
  }
  return
}
module @library {
  func.func @serve() attributes {tf.entry_function = {}} {
    return
  }
}
