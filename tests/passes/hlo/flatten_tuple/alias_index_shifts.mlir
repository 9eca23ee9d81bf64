// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, operand_index stays 1, so the result aliases the second tuple element instead of %x.
// Expected: operand_index = 2.
func.func @main(%t: tuple<tensor<f32>, tensor<f32>>, %x: tensor<f32>) -> tensor<f32> {
  %r = "stablehlo.custom_call"(%t, %x) {call_target_name = "kernel", output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 1, operand_tuple_indices = []>]} : (tuple<tensor<f32>, tensor<f32>>, tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
// CHECK: %[[A:.*]] = stablehlo.get_tuple_element %arg0[0]
// CHECK-NEXT: %[[B:.*]] = stablehlo.get_tuple_element %arg0[1]
// CHECK-NEXT: custom_call @kernel(%[[A]], %[[B]], %arg1)
// CHECK-SAME: <output_tuple_indices = [], operand_index = 2, operand_tuple_indices = []>
