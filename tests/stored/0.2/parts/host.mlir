module {
  func.func @main(%arg0: tensor<1x2xf32>) -> tensor<1x2xf32> {
    %0 = call @npu_0(%arg0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
    %1 = stablehlo.negate %0 : tensor<1x2xf32>
    %2 = call @npu_1(%1, %arg0) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
    return %2 : tensor<1x2xf32>
  }
  func.func private @npu_0(tensor<1x2xf32>) -> tensor<1x2xf32> attributes {skerry.target = "npu"}
  func.func private @npu_1(tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32> attributes {skerry.target = "npu"}
}
