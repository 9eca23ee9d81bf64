// RUN: skerry-opt %s --split-input-file --verify-diagnostics --tf-executor-tpu-v1-island-inlining | FileCheck %s

// @same is an unchanged copy. @leaf has changed, and with it the equal-looking @user.
// CHECK-LABEL: func.func @copies(
// CHECK: tf_executor.island {
// CHECK-NEXT: func.call @same()
// CHECK-NEXT: func.call @user_0()
// CHECK-NEXT: func.call @moved()
// CHECK: func.func private @same(
// CHECK: func.func @user({{.*}}tf.entry_function
// CHECK-NEXT: call @leaf()
// CHECK: func.func private @leaf(
// CHECK-NEXT: func.func private @user_0() {
// CHECK-NEXT: call @leaf_0()
// CHECK: func.func private @leaf_0(
// CHECK: func.func private @moved(
// CHECK-NOT: _tpu_v1_compat_outlined
func.func @copies() {
  tf_executor.graph {
    %c = tf_executor.island wraps "tf.StatefulPartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func0} : () -> ()
    tf_executor.fetch %c : !tf_executor.control
  }
  return
}
func.func private @same()
func.func @user() attributes {tf.entry_function = {}} {
  call @leaf() : () -> ()
  return
}
func.func private @leaf()
module @_tpu_v1_compat_outlined {
  func.func nested @_tpu_v1_compat_outlined_func0() {
    call @same() : () -> ()
    call @user() : () -> ()
    call @moved() : () -> ()
    return
  }
  func.func private @same()
  func.func @user() attributes {tf.entry_function = {}} {
    call @leaf() : () -> ()
    return
  }
  func.func private @leaf() {
    return
  }
  func.func private @moved()
}

// -----

// CHECK-LABEL: func.func @twice_and_never(
// CHECK: "tf.Neg"(%arg0)
// CHECK: "tf.Neg"(%outputs)
// CHECK: f = @blocks}
// CHECK-NOT: @negate
// CHECK: func.func nested @blocks(
func.func @twice_and_never(%x: tensor<f32>) {
  tf_executor.graph {
    %a, %ac = tf_executor.island wraps "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@negate} : (tensor<f32>) -> tensor<f32>
    %b, %bc = tf_executor.island wraps "tf.PartitionedCall"(%a) {config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@negate} : (tensor<f32>) -> tensor<f32>
    // expected-warning @+1 {{is not inlined: the callee has several blocks}}
    %c = tf_executor.island wraps "tf.PartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@blocks} : () -> ()
    tf_executor.fetch
  }
  return
}
module @_tpu_v1_compat_outlined {
  func.func nested @negate(%x: tensor<f32>) -> tensor<f32> {
    %n = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    return %n : tensor<f32>
  }
  func.func nested @blocks() {
    cf.br ^next
  ^next:
    return
  }
}
