// RUN: skerry-opt %s --upgrade-to-stablehlo | FileCheck %s
// RUN: skerry-opt %s --upgrade-to-stablehlo | not grep mhlo

// CHECK-LABEL: func @types
// CHECK-SAME: (%arg0: !stablehlo.token, %arg1: tensor<?xf32, #stablehlo.bounds<4>>) -> !stablehlo.token
// CHECK-NEXT: stablehlo.after_all %arg0 {kept} : !stablehlo.token
func.func @types(%t: tuple<!mhlo.token, tensor<?xf32, #mhlo.type_extensions<bounds = [4]>>>) -> !mhlo.token {
  %token = mhlo.get_tuple_element %t[0] : (tuple<!mhlo.token, tensor<?xf32, #mhlo.type_extensions<bounds = [4]>>>) -> !mhlo.token
  %after = "mhlo.after_all"(%token) {kept} : (!mhlo.token) -> !mhlo.token
  return %after : !mhlo.token
}

// CHECK-LABEL: func @old_if_without_tuples
// CHECK-NEXT: %[[P:.*]] = stablehlo.reshape %arg0 : (tensor<1xi1>) -> tensor<i1>
// CHECK-NEXT: "stablehlo.if"(%[[P]]) ({
// CHECK-NEXT: stablehlo.return %arg1 :
// CHECK-NEXT: }, {
// CHECK-NEXT: stablehlo.return %arg2 :
func.func @old_if_without_tuples(%p: tensor<1xi1>, %x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %r = "mhlo.if"(%p, %x, %y) ({
  ^bb0(%a: tensor<f32>):
    mhlo.return %a : tensor<f32>
  }, {
  ^bb0(%b: tensor<f32>):
    mhlo.return %b : tensor<f32>
  }) : (tensor<1xi1>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func @guards_that_may_fail_stay
// CHECK: shape.cstr_broadcastable
// CHECK-NEXT: shape.cstr_broadcastable
// CHECK-NEXT: shape.assuming %
// CHECK-NEXT: stablehlo.dynamic_broadcast_in_dim
func.func @guards_that_may_fail_stay(%x: tensor<?xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %two = shape.const_shape [2] : tensor<1xindex>
  %xs = shape.shape_of %x : tensor<?xf32> -> tensor<1xindex>
  %ys = shape.shape_of %y : tensor<3xf32> -> tensor<1xindex>
  %fails = shape.cstr_broadcastable %two, %ys : tensor<1xindex>, tensor<1xindex>
  %open = shape.cstr_broadcastable %xs, %ys : tensor<1xindex>, tensor<1xindex>
  %r = shape.assuming %open -> (tensor<3xf32>) {
    %b = "mhlo.dynamic_broadcast_in_dim"(%x, %ys) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<?xf32>, tensor<1xindex>) -> tensor<3xf32>
    shape.assuming_yield %b : tensor<3xf32>
  }
  return %r : tensor<3xf32>
}
