// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s
// TensorFlow 2.22: after --stablehlo-legalize-to-hlo, the tuple result is left as it is.
// Expected: a call with three tensor results, the first two regrouped after it.
func.func @main(%x: tensor<f32>) -> (tuple<tensor<f32>, tensor<f32>>, tensor<f32>) {
  %r:2 = "stablehlo.custom_call"(%x) {call_target_name = "kernel"} : (tensor<f32>) -> (tuple<tensor<f32>, tensor<f32>>, tensor<f32>)
  func.return %r#0, %r#1 : tuple<tensor<f32>, tensor<f32>>, tensor<f32>
}
// CHECK: %[[R:.*]]:3 = stablehlo.custom_call @kernel(%arg0)
// CHECK-NEXT: %[[PAIR:.*]] = stablehlo.tuple %[[R]]#0, %[[R]]#1 :
// CHECK-NEXT: return %[[PAIR]], %[[R]]#2 :
