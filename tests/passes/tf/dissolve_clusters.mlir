// RUN: skerry-opt %s --tf-dissolve-clusters 2>&1 | FileCheck %s

// CHECK: warning: 'tf_device.replicate' op stays
// CHECK: warning: 'tf_device.launch' op stays

// CHECK-LABEL: func @placement
// CHECK-NEXT: %[[A:.*]] = "tf.Neg"(%arg0) {device = "inner"}
// CHECK-NEXT: %[[B:.*]] = "tf.Abs"(%[[A]]) {device = "outer"}
// CHECK-NEXT: return %[[B]]
func.func @placement(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf_device.cluster"() ({
    %a = "tf_device.launch"() ({
      %n = "tf.Neg"(%x) {device = ""} : (tensor<f32>) -> tensor<f32>
      tf_device.return %n : tensor<f32>
    }) {device = "inner"} : () -> tensor<f32>
    %b = "tf.Abs"(%a) : (tensor<f32>) -> tensor<f32>
    tf_device.return %b : tensor<f32>
  }) {device = "outer"} : () -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func @replicate_of_something_else
// CHECK-NEXT: tf_device.replicate
func.func @replicate_of_something_else(%x: tensor<f32>) {
  tf_device.replicate([%x, %x] as %each: tensor<f32>) {n = 2 : i32} {
    %n = "tf.Neg"(%each) : (tensor<f32>) -> tensor<f32>
  }
  return
}

// CHECK-LABEL: func @computation
// CHECK: call @called_on_tpu() {_tpu_replicate = "c"}
func.func @computation() {
  "tf_device.cluster"() ({
    func.call @called_on_tpu() : () -> ()
    tf_device.return
  }) {_replication_info = "c"} : () -> ()
  return
}

// CHECK-LABEL: func @called_on_tpu
// CHECK-NEXT: tf_device.launch
func.func @called_on_tpu() {
  "tf_device.launch"() ({
    "tf.NoOp"() : () -> ()
    tf_device.return
  }) {device = "host"} : () -> ()
  return
}
