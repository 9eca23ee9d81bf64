// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, invalid IR, "output_tuple_indices ... out of bounds".
// Expected: one tensor result with empty output_tuple_indices.
func.func @main(%x: tensor<f32>) -> tuple<tensor<f32>> {
  %r = "stablehlo.custom_call"(%x) {call_target_name = "kernel", output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>]} : (tensor<f32>) -> tuple<tensor<f32>>
  func.return %r : tuple<tensor<f32>>
}
// CHECK: %[[R:.*]] = stablehlo.custom_call
// CHECK-SAME: <output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>
// CHECK-SAME: -> tensor<f32>
// CHECK-NEXT: stablehlo.tuple %[[R]] :
