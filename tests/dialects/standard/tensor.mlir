module {
  func.func @tensor(%arg0: tensor<4x?xf32>, %arg1: index, %arg2: index, %arg3: f32, %arg4: tensor<2xi32>, %arg5: tensor<1x1xf32>) {
    %0 = tensor.bitcast %arg0 : tensor<4x?xf32> to tensor<4x?xi32>
    %cast = tensor.cast %arg0 : tensor<4x?xf32> to tensor<*xf32>
    %collapsed = tensor.collapse_shape %arg0 [[0, 1]] : tensor<4x?xf32> into tensor<?xf32>
    %expanded = tensor.expand_shape %arg0 [[0, 1], [2]] output_shape [2, 2, %arg1] : tensor<4x?xf32> into tensor<2x2x?xf32>
    %concat = tensor.concat dim(1) %arg0, %arg0 : (tensor<4x?xf32>, tensor<4x?xf32>) -> tensor<4x?xf32>
    %dim = tensor.dim %arg0, %arg1 : tensor<4x?xf32>
    %1 = tensor.empty(%arg1) : tensor<4x?xf32>
    %2 = tensor.empty() : tensor<f32>
    %extracted = tensor.extract %arg0[%arg1, %arg1] : tensor<4x?xf32>
    %from_elements = tensor.from_elements %arg3, %arg3 : tensor<2xf32>
    %from_elements_0 = tensor.from_elements  : tensor<0xf32>
    %inserted = tensor.insert %arg3 into %arg0[%arg1, %arg1] : tensor<4x?xf32>
    %rank = tensor.rank %arg0 : tensor<4x?xf32>
    %reshape = tensor.reshape %arg0(%arg4) : (tensor<4x?xf32>, tensor<2xi32>) -> tensor<4x?xf32>
    %splat = tensor.splat %arg3 : tensor<2xf32>
    %splat_1 = tensor.splat %arg3[%arg1] : tensor<4x?xf32>
    %extracted_slice = tensor.extract_slice %arg0[0, %arg2] [4, %arg1] [1, 1] : tensor<4x?xf32> to tensor<4x?xf32>
    %inserted_slice = tensor.insert_slice %arg0 into %arg0[0, %arg2] [4, %arg1] [1, 1] : tensor<4x?xf32> into tensor<4x?xf32>
    %generated = tensor.generate %arg1 {
    ^bb0(%arg6: index, %arg7: index):
      tensor.yield %arg3 : f32
    } : tensor<4x?xf32>
    %padded = tensor.pad %arg0 nofold low[0, %arg1] high[0, %arg2] {
    ^bb0(%arg6: index, %arg7: index):
      tensor.yield %arg3 : f32
    } : tensor<4x?xf32> to tensor<4x?xf32>
    %gather = tensor.gather %arg0[%arg4] gather_dims([0, 1]) unique : (tensor<4x?xf32>, tensor<2xi32>) -> tensor<1x1xf32>
    %scatter = tensor.scatter %arg5 into %arg0[%arg4] scatter_dims([0, 1]) unique : (tensor<1x1xf32>, tensor<4x?xf32>, tensor<2xi32>) -> tensor<4x?xf32>
    return
  }
}
