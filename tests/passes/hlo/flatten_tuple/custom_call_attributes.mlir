// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s

!pair = tuple<tensor<f32>, tensor<i32>>

// CHECK-LABEL: func @alias_of_whole_tuples
// CHECK: <output_tuple_indices = [1], operand_index = 2, operand_tuple_indices = []>
// CHECK-SAME: <output_tuple_indices = [2], operand_index = 3, operand_tuple_indices = []>
func.func @alias_of_whole_tuples(%x: tensor<f32>, %t: tuple<tensor<f32>, !pair>) {
  %r:2 = mhlo.custom_call @kernel(%x, %t) {output_operand_aliases = [
    #mhlo.output_operand_alias<output_tuple_indices = [1], operand_index = 1, operand_tuple_indices = [1]>
  ]} : (tensor<f32>, tuple<tensor<f32>, !pair>) -> (tensor<f32>, !pair)
  return
}

// CHECK-LABEL: func @lone_leaf
// CHECK-NEXT: mhlo.sharding = "{maximal device=1}"
// CHECK-SAME: result_layouts = [dense<[0, 1]> : tensor<2xindex>]
// CHECK-SAME: -> tensor<2x3xf32>
func.func @lone_leaf() {
  %r = stablehlo.custom_call @kernel() {
    mhlo.sharding = "{ {maximal device=1} }", operand_layouts = [], result_layouts = [dense<[0, 1]> : tensor<2xindex>]
  } : () -> tuple<tensor<2x3xf32>>
  return
}

// CHECK-LABEL: func @taken_apart_and_put_together
// CHECK-NEXT: return %arg0 :
func.func @taken_apart_and_put_together(%t: !pair) -> !pair {
  %a = mhlo.get_tuple_element %t[0] : (!pair) -> tensor<f32>
  %b = mhlo.get_tuple_element %t[1] : (!pair) -> tensor<i32>
  %same = mhlo.tuple %a, %b : !pair
  return %same : !pair
}
