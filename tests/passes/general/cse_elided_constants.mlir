// After iree-org/iree#6416: two elided constants look alike and are not the same value.
// RUN: skerry-opt %s --cse | FileCheck %s
// CHECK: stablehlo.subtract %cst, %cst_0
func.func @main() -> tensor<64xf32> {
  %a = stablehlo.constant dense_resource<__elided__> : tensor<64xf32>
  %b = stablehlo.constant dense_resource<__elided__> : tensor<64xf32>
  %0 = stablehlo.subtract %a, %b : tensor<64xf32>
  func.return %0 : tensor<64xf32>
}
