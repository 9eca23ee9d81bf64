// Grouped-query attention repeats its keys through rank 5, which the list does not allow.
// PASS: --fit=supported=../../models/npu.toml
// Absent: 1x3x3x16x64
func.func @main(%k: tensor<1x3x16x64xf32>) -> tensor<1x9x16x64xf32> {
  %0 = stablehlo.tanh %k : tensor<1x3x16x64xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 3, 4] : (tensor<1x3x16x64xf32>) -> tensor<1x3x3x16x64xf32>
  %2 = stablehlo.reshape %1 : (tensor<1x3x3x16x64xf32>) -> tensor<1x9x16x64xf32>
  %3 = stablehlo.tanh %2 : tensor<1x9x16x64xf32>
  return %3 : tensor<1x9x16x64xf32>
}
