module {
  func.func @main(%arg0: tensor<1x2xf32>) -> tensor<1x2xf32> {
    %0 = stablehlo.negate %arg0 : tensor<1x2xf32>
    return %0 : tensor<1x2xf32>
  }
}
