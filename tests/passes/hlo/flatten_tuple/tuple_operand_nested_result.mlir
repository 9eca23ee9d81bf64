// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, the pass fails without a diagnostic.
// Expected: a call with two tensor operands and three tensor results, regrouped after it.
func.func @main(%t: tuple<tensor<f32>, tensor<f32>>) -> tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>> {
  %r = "stablehlo.custom_call"(%t) {call_target_name = "kernel"} : (tuple<tensor<f32>, tensor<f32>>) -> tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>>
  func.return %r : tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>>
}
// CHECK: %[[A:.*]] = stablehlo.get_tuple_element %arg0[0]
// CHECK-NEXT: %[[B:.*]] = stablehlo.get_tuple_element %arg0[1]
// CHECK-NEXT: %[[R:.*]]:3 = stablehlo.custom_call @kernel(%[[A]], %[[B]])
// CHECK-NEXT: %[[INNER:.*]] = stablehlo.tuple %[[R]]#1, %[[R]]#2 :
// CHECK-NEXT: %[[OUTER:.*]] = stablehlo.tuple %[[R]]#0, %[[INNER]] :
// CHECK-NEXT: return %[[OUTER]] :
