// RUN: skerry-opt %s --split-input-file --inline=default-pipeline= | FileCheck %s

// Types are cast, and placement passes down to the ops that have none.
// CHECK-LABEL: func.func @placed(
// CHECK-NEXT: %[[IN:.*]] = "tf.Cast"(%arg0) {{.*}}{_tpu_replicate = "c", device = "outer"} : (tensor<f32>) -> tensor<*xf32>
// CHECK-NEXT: %[[NEG:.*]] = "tf.Neg"(%[[IN]]) {_tpu_replicate = "c", device = "own"}
// CHECK-NEXT: %[[ABS:.*]] = "tf.Abs"(%[[NEG]]) {_tpu_replicate = "c", device = "outer"}
// CHECK-NEXT: %[[OUT:.*]] = "tf.Cast"(%[[ABS]])
// CHECK-NEXT: return %[[OUT]]
// CHECK-NOT: func.func private
func.func @placed(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.PartitionedCall"(%x) {_tpu_replicate = "c", device = "outer", config = "", config_proto = "", executor_type = "", f = @middle} : (tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}
func.func private @middle(%x: tensor<*xf32>) -> tensor<*xf32> {
  %n = "tf.Neg"(%x) {device = "own"} : (tensor<*xf32>) -> tensor<*xf32>
  %r = call @leaf(%n) : (tensor<*xf32>) -> tensor<*xf32>
  return %r : tensor<*xf32>
}
func.func private @leaf(%x: tensor<*xf32>) -> tensor<*xf32> {
  %a = "tf.Abs"(%x) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
  return %a : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @staying(
// CHECK-NEXT: call @ping()
// CHECK-NEXT: call @declared()
// CHECK-NEXT: call @marked()
// CHECK-NEXT: call @plain() {no_inline}
// CHECK-NEXT: f = @marked_for_tf}
// CHECK-NEXT: tf.NoOp
// CHECK-NEXT: tf_device.cluster_func
// CHECK: func.func private @ping(
// CHECK-NEXT: tf.NoOp
// CHECK-NEXT: call @pong()
func.func @staying() {
  call @ping() : () -> ()
  call @declared() : () -> ()
  call @marked() : () -> ()
  call @plain() {no_inline} : () -> ()
  "tf.LegacyCall"() {f = @marked_for_tf} : () -> ()
  "tf.LegacyCall"() {f = @plain} : () -> ()
  "tf_device.cluster_func"() {func = @plain} : () -> ()
  return
}
func.func private @ping() {
  call @plain() : () -> ()
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @declared()
func.func private @marked() attributes {no_inline} {
  return
}
func.func private @marked_for_tf() attributes {tf._noinline = true} {
  return
}
func.func private @plain() {
  "tf.NoOp"() : () -> ()
  return
}

// -----

// A seeded random op may move but not be copied: two copies would give the same numbers.
// CHECK-LABEL: func.func @random(
// CHECK-NEXT: call @twice(
// CHECK-NEXT: call @twice(
// CHECK-NEXT: tf.RandomStandardNormal
// CHECK: func.func private @twice(
// CHECK-NEXT: tf.RandomUniform
// CHECK-NOT: func.func private
func.func @random(%shape: tensor<0xi32>) {
  call @twice(%shape) : (tensor<0xi32>) -> ()
  call @twice(%shape) : (tensor<0xi32>) -> ()
  call @once(%shape) : (tensor<0xi32>) -> ()
  return
}
func.func private @twice(%shape: tensor<0xi32>) {
  call @draw(%shape) : (tensor<0xi32>) -> ()
  return
}
func.func private @draw(%shape: tensor<0xi32>) {
  %r = "tf.RandomUniform"(%shape) {seed = 1, seed2 = 2} : (tensor<0xi32>) -> tensor<f32>
  return
}
func.func private @once(%shape: tensor<0xi32>) {
  %r = "tf.RandomStandardNormal"(%shape) {seed = 1, seed2 = 2} : (tensor<0xi32>) -> tensor<f32>
  return
}
func.func private @dead(%shape: tensor<0xi32>) {
  call @once(%shape) : (tensor<0xi32>) -> ()
  return
}

// -----

// Two clusters of one name in a function would be taken for one.
// CHECK-LABEL: func.func @clusters(
// CHECK-NEXT: tf.TPUReplicateMetadata
// CHECK-NEXT: call @step()
func.func @clusters() {
  call @step() : () -> ()
  call @step() : () -> ()
  return
}
func.func private @step() {
  "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 1 : i64} : () -> ()
  return
}

// -----

// Several blocks go into a function, but not into a region.
// CHECK-LABEL: func.func @blocks(
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2
// CHECK-NEXT: ^bb1:
// CHECK-NEXT: cf.br ^bb3(%arg1 :
// CHECK-NEXT: ^bb2:
// CHECK-NEXT: %[[NEG:.*]] = "tf.Neg"(%arg1)
// CHECK-NEXT: cf.br ^bb3(%[[NEG]] :
// CHECK-NEXT: ^bb3(%[[FIRST:.*]]: tensor<f32>):
// CHECK-NEXT: cf.cond_br %arg0, ^bb4, ^bb5
// CHECK: ^bb6(%[[SECOND:.*]]: tensor<f32>):
// CHECK-NEXT: tf_device.cluster
// CHECK-NEXT: func.call @choose(%arg0, %[[SECOND]])
func.func @blocks(%p: i1, %x: tensor<f32>) -> tensor<f32> {
  %a = call @choose(%p, %x) : (i1, tensor<f32>) -> tensor<f32>
  %b = call @choose(%p, %a) : (i1, tensor<f32>) -> tensor<f32>
  %c = "tf_device.cluster"() ({
    %r = func.call @choose(%p, %b) : (i1, tensor<f32>) -> tensor<f32>
    tf_device.return %r : tensor<f32>
  }) : () -> tensor<f32>
  return %c : tensor<f32>
}
func.func private @choose(%p: i1, %x: tensor<f32>) -> tensor<f32> {
  cf.cond_br %p, ^keep, ^negate
^keep:
  return %x : tensor<f32>
^negate:
  %n = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  return %n : tensor<f32>
}

// -----

// A body leaves its module only if it names no symbol there.
// CHECK-LABEL: func.func @across_modules(
// CHECK-NEXT: tf.NoOp
// CHECK-NEXT: f = @library::@open}
// CHECK: module @library
// CHECK-NEXT: func.func nested @open(
func.func @across_modules() {
  "tf.PartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @library::@closed} : () -> ()
  "tf.PartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @library::@open} : () -> ()
  return
}
module @library {
  func.func nested @closed() {
    "tf.NoOp"() : () -> ()
    return
  }
  func.func nested @open() {
    call @declared() : () -> ()
    return
  }
  func.func private @declared()
}
