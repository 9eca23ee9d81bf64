module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_80"(%arg0: tensor<5x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<5xi32> {tf._user_specified_name = "i"}) -> (tensor<5x4xf32>, tensor<4x4xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x,i", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = mhlo.constant dense<[[1], [3]]> : tensor<2x1xi32>
    %1 = mhlo.constant dense<0.000000e+00> : tensor<f32>
    %2 = "mhlo.broadcast"(%1) {broadcast_sizes = dense<4> : tensor<2xi64>} : (tensor<f32>) -> tensor<4x4xf32>
    %3 = "mhlo.scatter"(%2, %arg1, %arg0) ( {
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):  // no predecessors
      %6 = mhlo.add %arg2, %arg3 : tensor<f32>
      "mhlo.return"(%6) : (tensor<f32>) -> ()
    }) {indices_are_sorted = false, scatter_dimension_numbers = {index_vector_dim = 1 : i64, inserted_window_dims = dense<0> : tensor<1xi64>, scatter_dims_to_operand_dims = dense<0> : tensor<1xi64>, update_window_dims = dense<1> : tensor<1xi64>}, unique_indices = false} : (tensor<4x4xf32>, tensor<5xi32>, tensor<5x4xf32>) -> tensor<4x4xf32>
    %4 = "mhlo.slice"(%arg0) {limit_indices = dense<[2, 4]> : tensor<2xi64>, start_indices = dense<0> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} : (tensor<5x4xf32>) -> tensor<2x4xf32>
    %5 = "mhlo.scatter"(%arg0, %0, %4) ( {
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):  // no predecessors
      "mhlo.return"(%arg3) : (tensor<f32>) -> ()
    }) {indices_are_sorted = false, scatter_dimension_numbers = {index_vector_dim = 1 : i64, inserted_window_dims = dense<0> : tensor<1xi64>, scatter_dims_to_operand_dims = dense<0> : tensor<1xi64>, update_window_dims = dense<1> : tensor<1xi64>}, unique_indices = false} : (tensor<5x4xf32>, tensor<2x1xi32>, tensor<2x4xf32>) -> tensor<5x4xf32>
    return %5, %3 : tensor<5x4xf32>, tensor<4x4xf32>
  }
}