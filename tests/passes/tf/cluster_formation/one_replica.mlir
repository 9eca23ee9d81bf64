// RUN: skerry-opt %s --tf-canonicalize-compile-and-replicate-attributes --tf-tpu-cluster-formation | FileCheck %s
// RUN: skerry-opt %s --tf-canonicalize-compile-and-replicate-attributes --tf-tpu-cluster-formation | not grep TPUReplicate

!variable = tensor<!tf_type.resource<tensor<f32>>>

// The write that follows the cluster's read stays after it; the other one need not.
// CHECK-LABEL: func @effects
// CHECK-NEXT: %[[ONE:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> :
// CHECK-NEXT: "tf.AssignVariableOp"(%arg1, %[[ONE]])
// CHECK-NEXT: %[[R:.*]] = "tf_device.cluster"
// CHECK-NEXT: "tf.ReadVariableOp"(%arg0) :
// CHECK-NEXT: "tf.AddV2"{{.*}} {device = "/device:TPU_REPLICATED_CORE:0", kept} :
// CHECK-NEXT: tf_device.return
// CHECK-NEXT: }) {_replication_info = "c", _xla_compile_device_type = "TPU", topology = "t"} :
// CHECK-NEXT: "tf.AssignVariableOp"(%arg0, %[[ONE]])
// CHECK-NEXT: return %[[R]]
func.func @effects(%read: !variable, %other: !variable) -> tensor<f32> {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", name = "m", num_replicas = 1, topology = "t"} : () -> ()
  %one = "tf.Const"() {_tpu_replicate = "c", value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %x = "tf.ReadVariableOp"(%read) {_tpu_replicate = "c", device = "/device:TPU:0"} : (!variable) -> tensor<f32>
  "tf.AssignVariableOp"(%read, %one) : (!variable, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%other, %one) : (!variable, tensor<f32>) -> ()
  %y = "tf.AddV2"(%x, %one) {_tpu_replicate = "c", device = "/device:TPU_REPLICATED_CORE:0", kept} : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %out = "tf.TPUReplicatedOutput"(%y) : (tensor<f32>) -> tensor<f32>
  return %out : tensor<f32>
}

// CHECK-LABEL: func @types_differ_in_a_later_block
// CHECK: %[[R:.*]] = "tf_device.cluster"
// CHECK-NEXT: "tf_device.launch"() <{device = "host"}>
// CHECK-NEXT: "tf.Neg"(%arg0) : (tensor<4xf32>)
// CHECK: %[[CAST:.*]] = "tf.Cast"(%[[R]])
// CHECK-NEXT: return %[[CAST]] : tensor<*xf32>
module {
  func.func @types_differ_in_a_later_block(%x: tensor<4xf32>) -> tensor<*xf32> {
    cf.br ^work
  ^work:
    %in = "tf.TPUReplicatedInput"(%x) : (tensor<4xf32>) -> tensor<*xf32>
    "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 1} : () -> ()
    %y = "tf_device.launch"() ({
      %n = "tf.Neg"(%in) {_tpu_replicate = "c"} : (tensor<*xf32>) -> tensor<4xf32>
      tf_device.return %n : tensor<4xf32>
    }) {_tpu_replicate = "c", device = "host"} : () -> tensor<4xf32>
    %out = "tf.TPUReplicatedOutput"(%y) : (tensor<4xf32>) -> tensor<*xf32>
    return %out : tensor<*xf32>
  }
}
