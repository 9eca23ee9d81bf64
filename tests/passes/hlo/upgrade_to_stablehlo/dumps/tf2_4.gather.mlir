module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_65"(%arg0: tensor<5x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<4xi32> {tf._user_specified_name = "i"}) -> (tensor<4x4xf32>, tensor<2xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x,i", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = "mhlo.reshape"(%arg1) : (tensor<4xi32>) -> tensor<2x2xi32>
    %1 = "mhlo.gather"(%arg0, %0) {dimension_numbers = {collapsed_slice_dims = dense<[0, 1]> : tensor<2xi64>, index_vector_dim = 1 : i64, offset_dims = dense<> : tensor<0xi64>, start_index_map = dense<[0, 1]> : tensor<2xi64>}, indices_are_sorted = false, slice_sizes = dense<1> : tensor<2xi64>} : (tensor<5x4xf32>, tensor<2x2xi32>) -> tensor<2xf32>
    %2 = "mhlo.torch_index_select"(%arg0, %arg1) {batch_dims = 0 : i64, dim = 0 : i64} : (tensor<5x4xf32>, tensor<4xi32>) -> tensor<4x4xf32>
    return %2, %1 : tensor<4x4xf32>, tensor<2xf32>
  }
}