module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} {
  func @"__inference_<lambda>_364"(%arg0: tensor<2x3x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<2x4x5xf32> {tf._user_specified_name = "w"}) -> (tensor<2x3x5xf32>, tensor<4x2xf32>, tensor<2x3x5xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x,w", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal"}} {
    %0 = "mhlo.dot_general"(%arg0, %arg1) {dot_dimension_numbers = #mhlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [1]>, precision_config = [#mhlo<"precision DEFAULT">, #mhlo<"precision DEFAULT">]} : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
    %1 = "mhlo.transpose"(%0) {permutation = dense<[0, 1, 2]> : tensor<3xi64>} : (tensor<2x3x5xf32>) -> tensor<2x3x5xf32>
    %2 = "mhlo.einsum"(%arg0, %arg1) {einsum_config = "bij,bjk->bik"} : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
    %3 = "mhlo.unary_einsum"(%arg0) {einsum_config = "bij->jb"} : (tensor<2x3x4xf32>) -> tensor<4x2xf32>
    return %2, %3, %1 : tensor<2x3x5xf32>, tensor<4x2xf32>, tensor<2x3x5xf32>
  }
}
