// RUN: skerry-opt %s --split-input-file --verify-diagnostics --tf-region-control-flow-to-functional | FileCheck %s

// Constants are copied in, names that are taken get a number, and stale operand indices go.
// CHECK: func.func private @tf.IfRegion_else(%arg0: tensor<f32>, %arg1: tensor<f32>)
// CHECK-NEXT: return %arg1
// CHECK: func.func private @branches_0(%arg0: tensor<f32>, %arg1: tensor<f32>)
// CHECK-NEXT: %[[ONE:.*]] = "tf.Const"
// CHECK-NEXT: "tf.Mul"(%arg0, %[[ONE]])
// CHECK: func.func @branches(
// CHECK-NOT: tf.ToBool
// CHECK: "tf.If"(%arg0, %arg2, %arg1) <{else_branch = @tf.IfRegion_else, is_stateless = true, then_branch = @branches_0}>
// CHECK-SAME: {_then_func_name = "branches", _xla_propagate_compile_time_consts = true, device = "d"}
func.func @branches(%n: tensor<i32>, %x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %p = "tf.ToBool"(%n) : (tensor<i32>) -> tensor<i1>
  %r = "tf.IfRegion"(%p) ({
    %m = "tf.Mul"(%y, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"(%m) : (tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<f32>) -> ()
  }) {_read_only_resource_inputs = [2], _then_func_name = "branches", device = "d", is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %r : tensor<f32>
}

// -----

// A loop passes what it captures through.
// CHECK: func.func private @tf.WhileRegion_body(%arg0: tensor<f32>, %arg1: tensor<f32>)
// CHECK: return %{{.*}}, %arg1 :
// CHECK: func.func private @tf.WhileRegion_cond(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<i1>
// CHECK: %[[R:.*]]:2 = "tf.While"(%arg0, %arg1)
// CHECK-NEXT: return %[[R]]#0
func.func @loop(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %r = "tf.WhileRegion"(%x) ({
  ^bb0(%v: tensor<f32>):
    %go = "tf.Less"(%v, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%go, %v) : (tensor<i1>, tensor<f32>) -> ()
  }, {
  ^bb0(%v: tensor<f32>):
    %next = "tf.Exp"(%v) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%next) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// -----

// Calls on the same values need no new functions. Calls on different ones do.
// CHECK-LABEL: func.func @lone_calls(
// CHECK-NEXT: "tf.If"(%arg0, %arg1) <{else_branch = @f, is_stateless = true, then_branch = @f}>
// CHECK-NEXT: "tf.If"(%arg0, %arg1, %{{.*}}) <{else_branch = @tf.IfRegion_else,
func.func private @f(tensor<f32>) -> tensor<f32>
func.func @lone_calls(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %a = "tf.IfRegion"(%p) ({
    %t = func.call @f(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%t) : (tensor<f32>) -> ()
  }, {
    %e = func.call @f(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%e) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  %b = "tf.IfRegion"(%p) ({
    %t = func.call @f(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%t) : (tensor<f32>) -> ()
  }, {
    %e = func.call @f(%a) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%e) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %b : tensor<f32>
}

// -----

// What a region of a generator captures joins the operands of its function.
// CHECK-LABEL: func.func @generator(
// CHECK-NEXT: "tf.GeneratorDataset"(%arg0, %arg1)
// CHECK-SAME: operandSegmentSizes = array<i32: 1, 1, 0>
func.func @generator(%x: tensor<f32>, %y: tensor<f32>) {
  %d = "tf.GeneratorDatasetRegion"(%x) ({
  ^bb0(%a: tensor<f32>):
    "tf.Yield"(%a) : (tensor<f32>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    "tf.Yield"(%y) : (tensor<f32>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    "tf.Yield"(%a) : (tensor<f32>) -> ()
  }) {operandSegmentSizes = array<i32: 1, 0, 0>, output_shapes = [#tf_type.shape<>], output_types = [f32]} : (tensor<f32>) -> tensor<!tf_type.variant>
  return
}

// -----

func.func @captures_no_tensor(%n: tensor<i32>, %i: index) {
  // expected-error @+1 {{'tf.Case' passes only tensors}}
  "tf.CaseRegion"(%n) ({
    "x.use"(%i) : (index) -> ()
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i32>) -> ()
  return
}
