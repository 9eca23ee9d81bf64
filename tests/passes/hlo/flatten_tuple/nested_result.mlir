// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, the nested tuple result is left as it is.
// Expected: a call with three tensor results, regrouped after it.
func.func @main(%x: tensor<f32>) -> tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>> {
  %r = "stablehlo.custom_call"(%x) {call_target_name = "kernel"} : (tensor<f32>) -> tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>>
  func.return %r : tuple<tensor<f32>, tuple<tensor<f32>, tensor<f32>>>
}
// CHECK: %[[R:.*]]:3 = stablehlo.custom_call @kernel(%arg0) : (tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
// CHECK-NEXT: %[[INNER:.*]] = stablehlo.tuple %[[R]]#1, %[[R]]#2 :
// CHECK-NEXT: %[[OUTER:.*]] = stablehlo.tuple %[[R]]#0, %[[INNER]] :
// CHECK-NEXT: return %[[OUTER]] :
