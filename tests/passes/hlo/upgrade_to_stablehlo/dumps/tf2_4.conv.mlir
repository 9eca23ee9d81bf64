module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_8"(%arg0: tensor<1x8x8x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3x3x3x4xf32> {tf._user_specified_name = "w"}) -> tensor<1x4x4x4xf32> attributes {tf.entry_function = {control_outputs = "", inputs = "x,w", outputs = "identity_RetVal"}} {
    %0 = mhlo.constant dense<0.000000e+00> : tensor<1x4x4x4xf32>
    %1 = "mhlo.convolution"(%arg0, %arg1) {batch_group_count = 1 : i64, dimension_numbers = {input_batch_dimension = 0 : i64, input_feature_dimension = 3 : i64, input_spatial_dimensions = dense<[1, 2]> : tensor<2xi64>, kernel_input_feature_dimension = 2 : i64, kernel_output_feature_dimension = 3 : i64, kernel_spatial_dimensions = dense<[0, 1]> : tensor<2xi64>, output_batch_dimension = 0 : i64, output_feature_dimension = 3 : i64, output_spatial_dimensions = dense<[1, 2]> : tensor<2xi64>}, feature_group_count = 1 : i64, padding = dense<[[0, 1], [0, 1]]> : tensor<2x2xi64>, rhs_dilation = dense<1> : tensor<2xi64>, window_strides = dense<2> : tensor<2xi64>} : (tensor<1x8x8x3xf32>, tensor<3x3x3x4xf32>) -> tensor<1x4x4x4xf32>
    %2 = mhlo.maximum %1, %0 : tensor<1x4x4x4xf32>
    return %2 : tensor<1x4x4x4xf32>
  }
}