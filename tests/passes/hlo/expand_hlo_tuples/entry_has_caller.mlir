// RUN: skerry-opt %s --expand-hlo-tuples=entry-function=main | FileCheck %s
// TensorFlow 2.22: changes the signature of @main but not its caller: "incorrect number of operands for callee".
// Expected: the call is rewritten too, or a diagnostic is given.
func.func @main(%t: tuple<tensor<f32>, tensor<f32>>) -> tuple<tensor<f32>, tensor<f32>> {
  func.return %t : tuple<tensor<f32>, tensor<f32>>
}
func.func @caller(%t: tuple<tensor<f32>, tensor<f32>>) -> tuple<tensor<f32>, tensor<f32>> {
  %r = func.call @main(%t) : (tuple<tensor<f32>, tensor<f32>>) -> tuple<tensor<f32>, tensor<f32>>
  func.return %r : tuple<tensor<f32>, tensor<f32>>
}
// CHECK: func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>)
// CHECK: return %arg0, %arg1 :
// CHECK: func.func @caller(%arg0: tuple<
// CHECK: %[[A:.*]] = mhlo.get_tuple_element %arg0[0]
// CHECK-NEXT: %[[B:.*]] = mhlo.get_tuple_element %arg0[1]
// CHECK-NEXT: %[[R:.*]]:2 = call @main(%[[A]], %[[B]])
// CHECK-NEXT: %[[PAIR:.*]] = mhlo.tuple %[[R]]#0, %[[R]]#1
// CHECK-NEXT: return %[[PAIR]] :
