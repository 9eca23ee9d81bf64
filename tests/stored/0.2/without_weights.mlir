module attributes {skerry.weights = "weights.safetensors"} {
  func.func @main(%arg0: tensor<1x2xf32>, %arg1: tensor<2x2xf32> {skerry.constant = {op = "stablehlo.constant"}, skerry.weight = "weight_0"}) -> tensor<1x2xf32> {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
    %1 = stablehlo.negate %0 : tensor<1x2xf32>
    %2 = stablehlo.add %1, %arg0 : tensor<1x2xf32>
    return %2 : tensor<1x2xf32>
  }
}
