// RUN: skerry-opt %s --tf-canonicalize-compile-and-replicate-attributes --tf-tpu-cluster-formation | FileCheck %s
// RUN: skerry-opt %s --tf-canonicalize-compile-and-replicate-attributes --tf-tpu-cluster-formation --tf-dissolve-clusters | FileCheck %s --check-prefix=BACK
// RUN: skerry-opt %s --tf-canonicalize-compile-and-replicate-attributes --tf-tpu-cluster-formation --tf-dissolve-clusters | not grep tf_device

!t = tensor<4xf32>
!half = tensor<2xf32>

// CHECK: %[[R:.*]]:6 = tf_device.replicate([%arg0, %arg1] as %[[LEFT:[^:]*]]: tensor<2xf32>, [%arg2, %arg3] as %[[RIGHT:[^:]*]]: tensor<2xf32>, %arg4 as %[[W:[^:]*]]: tensor<4xf32>)
// CHECK-SAME: _mirrored_variable_indices = [2], n = 2 : i32
// CHECK-NEXT: %[[X:.*]] = "tf.TPUPartitionedInputV2"(%[[LEFT]], %[[RIGHT]])
// CHECK-NEXT: %[[C:.*]]:2 = "tf_device.cluster"
// CHECK-NEXT: "tf.Mul"(%[[W]], %[[X]])
// CHECK: %[[PARTS:.*]]:2 = "tf.TPUPartitionedOutputV2"(%[[C]]#0)
// CHECK-NEXT: tf_device.return %[[PARTS]]#0, %[[PARTS]]#1, %[[C]]#1 :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[R]]#2, %[[R]]#1, %[[R]]#5 :

// BACK: %[[LEFT:.*]] = "tf.TPUReplicatedInput"(%arg0, %arg1) <{index = 0 : i64, is_mirrored_variable = false, is_packed = false}>
// BACK-NEXT: %[[RIGHT:.*]] = "tf.TPUReplicatedInput"(%arg2, %arg3)
// BACK-NEXT: %[[W:.*]] = "tf.TPUReplicatedInput"(%arg4) <{index = 2 : i64, is_mirrored_variable = true, is_packed = true}>
// BACK-NEXT: %[[X:.*]] = "tf.TPUPartitionedInputV2"(%[[LEFT]], %[[RIGHT]])
// BACK-NEXT: "tf.TPUReplicateMetadata"() <{num_cores_per_replica = 2 : i64, num_replicas = 2 : i64}> {_tpu_replicate = "c"}
// BACK-NEXT: %[[Y:.*]] = "tf.Mul"(%[[W]], %[[X]]) {_tpu_replicate = "c"}
// BACK-NEXT: %[[Z:.*]] = "tf.Neg"(%[[Y]]) {_tpu_replicate = "c"}
// BACK-NEXT: %[[YS:.*]]:2 = "tf.TPUReplicatedOutput"(%[[Y]])
// BACK-NEXT: %[[ZS:.*]]:2 = "tf.TPUReplicatedOutput"(%[[Z]])
// BACK-NEXT: %[[FIRST:.*]]:2 = "tf.TPUPartitionedOutputV2"(%[[YS]]#0)
// BACK-NEXT: %[[SECOND:.*]]:2 = "tf.TPUPartitionedOutputV2"(%[[YS]]#1)
// BACK-NEXT: return %[[FIRST]]#1, %[[SECOND]]#0, %[[ZS]]#1 :
func.func @main(%a: !half, %b: !half, %c: !half, %d: !half, %packed: !t) -> (!half, !half, !t) {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_cores_per_replica = 2, num_replicas = 2} : () -> ()
  %w = "tf.TPUReplicatedInput"(%packed) {is_mirrored_variable = true, is_packed = true} : (!t) -> !t
  %left = "tf.TPUReplicatedInput"(%a, %b) : (!half, !half) -> !half
  %right = "tf.TPUReplicatedInput"(%c, %d) : (!half, !half) -> !half
  %x = "tf.TPUPartitionedInputV2"(%left, %right) {partition_dims = [2]} : (!half, !half) -> !t
  %y = "tf.Mul"(%w, %x) {_tpu_replicate = "c"} : (!t, !t) -> !t
  %ys:2 = "tf.TPUReplicatedOutput"(%y) : (!t) -> (!t, !t)
  %copy = "tf.Identity"(%ys#0) : (!t) -> !t
  %first:2 = "tf.TPUPartitionedOutputV2"(%copy) {partition_dims = [2]} : (!t) -> (!half, !half)
  %second:2 = "tf.TPUPartitionedOutputV2"(%ys#1) {partition_dims = [2]} : (!t) -> (!half, !half)
  %z = "tf.Neg"(%y) {_tpu_replicate = "c"} : (!t) -> !t
  %zs:2 = "tf.TPUReplicatedOutput"(%z) : (!t) -> (!t, !t)
  return %first#1, %second#0, %zs#1 : !half, !half, !t
}
