// RUN: skerry-opt %s --split-input-file --verify-diagnostics --tf-executor-tpu-v1-island-outlining | FileCheck %s

// Control edges stay, an island inside a lifted one goes along, and two marks lift it once.
// CHECK-LABEL: func.func @nested_islands(
// CHECK: %[[FIRST:.*]] = tf_executor.island wraps "tf.NoOp"
// CHECK: tf_executor.island(%[[FIRST]]) wraps "tf.PartitionedCall"(%arg1, %arg0)
// CHECK: module @_tpu_v1_compat_outlined attributes {tf.versions = {producer = 7 : i32}}
// CHECK-NEXT: func.func nested @_tpu_v1_compat_outlined_func0(
// CHECK: tf_executor.island wraps "tf.Neg"
// CHECK-NOT: func.func nested
module attributes {tf.versions = {producer = 7 : i32}} {
  func.func @nested_islands(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
    %r = tf_executor.graph {
      %first = tf_executor.island wraps "tf.NoOp"() : () -> ()
      %a, %ac = tf_executor.island(%first) {
        %s = "tf.Sub"(%y, %x) {_xla_compile_device_type = "TPU"} : (tensor<f32>, tensor<f32>) -> tensor<f32>
        %g = tf_executor.graph {
          %n, %nc = tf_executor.island wraps "tf.Neg"(%s) {_xla_compile_device_type = "TPU"} : (tensor<f32>) -> tensor<f32>
          tf_executor.fetch %n : tensor<f32>
        }
        tf_executor.yield %g : tensor<f32>
      }
      tf_executor.fetch %a : tensor<f32>
    }
    return %r : tensor<f32>
  }
}

// -----

// What a copied function calls stays too. Recursion and dialect attributes are followed.
// CHECK-LABEL: func.func @transitive(
// CHECK: func.func private @shared(
// CHECK: func.func private @leaf(
// CHECK: func.func private @_tpu_v1_compat_relay(
// CHECK-NOT: func.func
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: func.func private @own(
// CHECK: func.func private @shared(
// CHECK: func.func private @leaf(
func.func @transitive() {
  tf_executor.graph {
    %c = tf_executor.island wraps "tf.NoOp"() {_xla_compile_device_type = "TPU", _f = [#tf_type.func<@own, {}>]} : () -> ()
    tf_executor.fetch
  }
  call @shared() : () -> ()
  return
}
func.func private @own() {
  call @own() : () -> ()
  call @shared() : () -> ()
  return
}
func.func private @shared() {
  call @leaf() : () -> ()
  return
}
func.func private @leaf()

// -----

// A nested module gets its own outlined module, and keeps what is named from outside it.
// CHECK-LABEL: func.func @outside(
// CHECK: module @inner
// CHECK: f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func0}
// CHECK: func.func nested @wanted(
// CHECK: module @_tpu_v1_compat_outlined {
// CHECK-NEXT: func.func nested @_tpu_v1_compat_outlined_func0(
// CHECK: func.func nested @wanted(
// CHECK: module @_tpu_v1_compat_outlined {
// CHECK-NEXT: }
func.func @outside() {
  "tf.PartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @inner::@wanted} : () -> ()
  return
}
module @inner {
  func.func @work() {
    tf_executor.graph {
      %c = tf_executor.island wraps "tf.PartitionedCall"() {_xla_compile_device_type = "TPU", config = "", config_proto = "", executor_type = "", f = @wanted} : () -> ()
      tf_executor.fetch
    }
    return
  }
  func.func nested @wanted() {
    return
  }
}

// -----

// A module that an island calls into moves whole.
// CHECK-LABEL: func.func @calls_library(
// CHECK-NOT: module @library
// CHECK: module @_tpu_v1_compat_outlined
// CHECK: f = @library::@f}
// CHECK: module @library
func.func @calls_library() {
  tf_executor.graph {
    %c = tf_executor.island wraps "tf.PartitionedCall"() {_xla_compile_device_type = "TPU", config = "", config_proto = "", executor_type = "", f = @library::@f} : () -> ()
    tf_executor.fetch
  }
  return
}
module @library {
  func.func @f() {
    return
  }
}

// -----

// expected-error @+1 {{is mutable and is needed both by a TPU island and outside it}}
ml_program.global private mutable @state(dense<0.0> : tensor<f32>) : tensor<f32>
func.func @shared_state(%x: tensor<f32>) {
  ml_program.global_store @state = %x : tensor<f32>
  tf_executor.graph {
    %c = tf_executor.island {
      "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 1 : i64} : () -> ()
      %v = ml_program.global_load @state : tensor<f32>
      tf_executor.yield
    }
    tf_executor.fetch
  }
  return
}

// -----

func.func @captures_no_tensor(%n: i32) {
  tf_executor.graph {
    // expected-error @+1 {{passes only tensors, and would have to pass a value of type 'i32'}}
    %c = tf_executor.island wraps "x.use"(%n) {_xla_compile_device_type = "TPU"} : (i32) -> ()
    tf_executor.fetch
  }
  return
}
