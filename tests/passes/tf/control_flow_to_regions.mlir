// RUN: skerry-opt %s --split-input-file --verify-diagnostics --tf-functional-control-flow-to-regions=allow-passthrough-args | FileCheck %s

// CHECK-LABEL: func.func @conditionals(
// CHECK-NEXT: %[[P:.*]] = "tf.ToBool"(%arg0) {_tpu_replicate = "c", device = "d"} :
// CHECK-NEXT: "tf.IfRegion"(%[[P]]) <{_else_func_name = "loose", _then_func_name = "exact", is_stateless = true}>
// CHECK-NEXT: func.call @exact(%arg1)
// CHECK: %[[CAST:.*]] = "tf.Cast"(%arg1)
// CHECK-NEXT: func.call @loose(%[[CAST]])
// CHECK: }) {_mine = 1 : i64, _tpu_replicate = "c", device = "d"} :
// CHECK-NEXT: "tf.CaseRegion"(%arg0)
// CHECK: func.call @loose
// CHECK: func.call @exact
func.func @conditionals(%n: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %a = "tf.If"(%n, %x) {Tin = [f32], _mine = 1, _tpu_replicate = "c", device = "d", then_branch = @exact, else_branch = @loose, is_stateless = true} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  %b = "tf.Case"(%n, %a) {branches = [@loose, @exact], is_stateless = false} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %b : tensor<f32>
}

// CHECK-LABEL: func.func @loop(
// CHECK-NEXT: "tf.WhileRegion"(%arg0) <{is_stateless = true, parallel_iterations = 3 : i64, shape_invariant}>
// CHECK-NEXT: ^bb0(%[[ARG:.*]]: tensor<*xf32>):
// CHECK-NEXT: %[[C:.*]] = func.call @loose(%[[ARG]])
// CHECK-NEXT: %[[GO:.*]] = "tf.ToBool"(%[[C]])
// CHECK-NEXT: "tf.Yield"(%[[GO]], %[[ARG]])
// CHECK: func.call @exact
func.func @loop(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.While"(%x) {cond = @loose, body = @exact, is_stateless = true, parallel_iterations = 3, shape_invariant} : (tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}
func.func private @exact(tensor<f32>) -> tensor<f32>
func.func private @loose(tensor<*xf32>) -> tensor<*xf32>

// -----

func.func @missing_function() {
  // expected-error @+1 {{@absent is no function of its module}}
  %d = "tf.GeneratorDataset"() {init_func = @absent, next_func = @absent, finalize_func = @absent, operandSegmentSizes = array<i32: 0, 0, 0>, output_shapes = [#tf_type.shape<2>], output_types = [f32]} : () -> tensor<!tf_type.variant>
  return
}
