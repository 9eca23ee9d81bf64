// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, segmentation fault.
// Expected: a call with two tensor operands and no result.
func.func @main(%t: tuple<tensor<f32>, tensor<f32>>) {
  "stablehlo.custom_call"(%t) {call_target_name = "kernel", has_side_effect = true} : (tuple<tensor<f32>, tensor<f32>>) -> ()
  func.return
}
// CHECK: %[[A:.*]] = stablehlo.get_tuple_element %arg0[0]
// CHECK-NEXT: %[[B:.*]] = stablehlo.get_tuple_element %arg0[1]
// CHECK-NEXT: stablehlo.custom_call @kernel(%[[A]], %[[B]]) {has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
