// RUN: skerry-opt %s --tf-executor-tpu-v1-island-coarsening | FileCheck %s

!t = tensor<f32>

// The host ops that the cluster needs rise above it, and it waits for all that its members did.
// CHECK-LABEL: func @inputs_and_outputs
// CHECK:      %[[HOST:[^ ]*]], %{{.*}} = tf_executor.island wraps "tf.Sin"
// CHECK-NEXT: %[[READY:[^ ]*]] = tf_executor.island wraps "tf.Prepare"
// CHECK-NEXT: %[[OUT:[^ ]*]], %[[DONE:[^ ]*]] = tf_executor.island(%[[READY]]) {
// CHECK-NEXT:   "tf.NoOp"
// CHECK-NEXT:   %[[IN:.*]] = "tf.TPUReplicatedInput"(%[[HOST]])
// CHECK-NEXT:   %[[COS:.*]] = "tf.Cos"(%[[IN]])
// CHECK-NEXT:   "tf.TPUReplicatedOutput"(%[[COS]])
// CHECK-NEXT:   tf_executor.yield
// CHECK-NEXT: }
// CHECK-NEXT: tf_executor.island(%[[DONE]]) wraps "tf.Neg"(%[[OUT]])
func.func @inputs_and_outputs(%x: !t) -> !t {
  %result = tf_executor.graph {
    %pivot = tf_executor.island wraps "tf.NoOp"() {_replication_info = "a", _xla_compile_device_type = "TPU"} : () -> ()
    %host, %c0 = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
    %in, %c1 = tf_executor.island wraps "tf.TPUReplicatedInput"(%host) : (!t) -> !t
    %copy, %c2 = tf_executor.island wraps "tf.Identity"(%in) : (!t) -> !t
    %ready = tf_executor.island wraps "tf.Prepare"() : () -> ()
    %cos, %c3 = tf_executor.island(%pivot, %ready) wraps "tf.Cos"(%copy) {_replication_info = "a", _xla_compile_device_type = "TPU"} : (!t) -> !t
    %out, %c4 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%cos) : (!t) -> !t
    %last, %c5 = tf_executor.island(%pivot) wraps "tf.Neg"(%out) : (!t) -> !t
    tf_executor.fetch %last : !t
  }
  return %result : !t
}

// Two clusters may share an Identity, which then belongs to neither.
// CHECK-LABEL: func @old_spelling
// CHECK:      tf_executor.island wraps "tf.Identity"
// CHECK-NEXT: tf_executor.island {
// CHECK-NEXT:   "tf.Sin"
// CHECK-NEXT:   "tf.Tan"
// CHECK:      tf_executor.island wraps "tf.Cos"
func.func @old_spelling(%x: !t) {
  tf_executor.graph {
    %shared, %c = tf_executor.island wraps "tf.Identity"(%x) : (!t) -> !t
    %a:2 = tf_executor.island wraps "tf.Sin"(%shared) {_tpu_replicate = "a"} : (!t) -> !t
    %b:2 = tf_executor.island wraps "tf.Cos"(%shared) {_tpu_replicate = "b"} : (!t) -> !t
    %more:2 = tf_executor.island wraps "tf.Tan"(%a#0) {_tpu_replicate = "a"} : (!t) -> !t
  }
  return
}

// An Identity that waits for a host op, which waits for the cluster, cannot join it.
// CHECK-LABEL: func @output_waits_for_the_host
// CHECK:      %[[OUT:[^ ]*]], %[[DONE:[^ ]*]] = tf_executor.island {
// CHECK:      %[[HOST:[^ ]*]] = tf_executor.island(%[[DONE]]) wraps "tf.NoOp"
// CHECK-NEXT: tf_executor.island(%[[HOST]]) wraps "tf.Identity"(%[[OUT]])
func.func @output_waits_for_the_host(%x: !t) -> !t {
  %result = tf_executor.graph {
    %a:2 = tf_executor.island wraps "tf.Sin"(%x) {_tpu_replicate = "a"} : (!t) -> !t
    %out:2 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%a#0) : (!t) -> !t
    %host = tf_executor.island(%a#1) wraps "tf.NoOp"() : () -> ()
    %last:2 = tf_executor.island(%host) wraps "tf.Identity"(%out#0) : (!t) -> !t
    tf_executor.fetch %last#0 : !t
  }
  return %result : !t
}

// CHECK-LABEL: func @call_into_a_cluster
// CHECK:      tf_executor.island {
// CHECK-NEXT:   "tf.Sin"
// CHECK-NEXT:   "tf.LegacyCall"
func.func @call_into_a_cluster(%x: !t) {
  tf_executor.graph {
    %a:2 = tf_executor.island wraps "tf.Sin"(%x) {_tpu_replicate = "a"} : (!t) -> !t
    %b:2 = tf_executor.island wraps "tf.LegacyCall"(%a#0) {f = @on_tpu} : (!t) -> !t
  }
  return
}

func.func private @on_tpu(%x: !t) -> !t {
  %y = "tf.Cos"(%x) {_tpu_replicate = "a"} : (!t) -> !t
  return %y : !t
}

func.func @serve(%core: tensor<?xi32>) {
  "tf.TPUPartitionedCall"(%core) {f = @served} : (tensor<?xi32>) -> ()
  return
}

// CHECK-LABEL: func private @served() attributes {_skip_island_outlining = true}
// CHECK-COUNT-2: wraps "tf.NoOp"
func.func private @served() {
  tf_executor.graph {
    %a = tf_executor.island wraps "tf.NoOp"() {_tpu_replicate = "s"} : () -> ()
    %b = tf_executor.island wraps "tf.NoOp"() {_tpu_replicate = "s"} : () -> ()
  }
  return
}
