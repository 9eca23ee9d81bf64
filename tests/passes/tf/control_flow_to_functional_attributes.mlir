// RUN: skerry-opt %s --tf-region-control-flow-to-functional --check | FileCheck %s

!t = tensor<f32>

// A branch cannot be replaced by its callee if the call says where it runs.
// CHECK-LABEL: func.func private @tf.IfRegion_then
// CHECK-NEXT: call @negate(%arg0) {device = "/device:CPU:1"}
// CHECK-LABEL: func.func @placed_call
// CHECK-NEXT: then_branch = @tf.IfRegion_then
func.func @placed_call(%p: tensor<i1>, %x: !t) -> !t {
  %0 = "tf.IfRegion"(%p) ({
    %1 = func.call @negate(%x) {device = "/device:CPU:1"} : (!t) -> !t
    "tf.Yield"(%1) : (!t) -> ()
  }, {
    %1 = func.call @negate(%x) : (!t) -> !t
    "tf.Yield"(%1) : (!t) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> !t
  return %0 : !t
}

// The list of shapes has no entries for the captures that become results.
// CHECK-LABEL: func.func @more_results
// CHECK-NOT: _output_shapes
// CHECK: return
func.func @more_results(%p: tensor<i1>, %x: !t) -> !t {
  %0 = "tf.WhileRegion"(%x) ({
  ^bb0(%a: !t):
    "tf.Yield"(%p) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !t):
    "tf.Yield"(%a) : (!t) -> ()
  }) {_output_shapes = [#tf_type.shape<>], is_stateless = true} : (!t) -> !t
  return %0 : !t
}

func.func private @negate(%x: !t) -> !t {
  %0 = "tf.Neg"(%x) : (!t) -> !t
  return %0 : !t
}
