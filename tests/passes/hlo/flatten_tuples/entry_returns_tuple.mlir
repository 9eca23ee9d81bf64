// RUN: skerry-opt %s --flatten-tuples | FileCheck %s
// After openxla/openxla-pjrt-plugin#140: a consumer rejects the tuple that main returns.
func.func @main(%x: tensor<2xf32>) -> tuple<tensor<2xf32>, tensor<2xf32>> {
  %0 = stablehlo.negate %x : tensor<2xf32>
  %1 = stablehlo.tuple %x, %0 : tuple<tensor<2xf32>, tensor<2xf32>>
  func.return %1 : tuple<tensor<2xf32>, tensor<2xf32>>
}
// CHECK: -> (tensor<2xf32>, tensor<2xf32>)
// CHECK-NEXT: %[[N:.*]] = stablehlo.negate
// CHECK-NEXT: return %arg0, %[[N]] :
