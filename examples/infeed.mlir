func.func @main(%token: !stablehlo.token) -> tensor<2x8x4xf32> {
  %data, %next = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<2x8x4xf32>, !stablehlo.token)
  return %data : tensor<2x8x4xf32>
}
