module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} {
  func @__inference_convgrad_45(%arg0: tensor<1x8x8x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3x3x3x4xf32> {tf._user_specified_name = "w"}) -> (tensor<1x8x8x3xf32>, tensor<3x3x3x4xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x,w", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = mhlo.constant dense<2.000000e+00> : tensor<1x4x4x4xf32>
    %1 = mhlo.constant dense<0xFF800000> : tensor<f32>
    %2 = mhlo.constant dense<0.000000e+00> : tensor<f32>
    %3 = mhlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], rhs_dilate = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x3xf32>, tensor<3x3x3x4xf32>) -> tensor<1x8x8x4xf32>
    %4 = "mhlo.reduce_window"(%3, %1) ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %10 = mhlo.maximum %arg2, %arg3 : tensor<f32>
      "mhlo.return"(%10) : (tensor<f32>) -> ()
    }) {window_dimensions = dense<[1, 2, 2, 1]> : tensor<4xi64>, window_strides = dense<[1, 2, 2, 1]> : tensor<4xi64>} : (tensor<1x8x8x4xf32>, tensor<f32>) -> tensor<1x4x4x4xf32>
    %5 = mhlo.multiply %4, %0 : tensor<1x4x4x4xf32>
    %6 = "mhlo.select_and_scatter"(%3, %5, %2) ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %10 = "mhlo.compare"(%arg2, %arg3) {compare_type = #mhlo<"comparison_type NOTYPE">, comparison_direction = #mhlo<"comparison_direction GE">} : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "mhlo.return"(%10) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %10 = mhlo.add %arg2, %arg3 : tensor<f32>
      "mhlo.return"(%10) : (tensor<f32>) -> ()
    }) {window_dimensions = dense<[1, 2, 2, 1]> : tensor<4xi64>, window_strides = dense<[1, 2, 2, 1]> : tensor<4xi64>} : (tensor<1x8x8x4xf32>, tensor<1x4x4x4xf32>, tensor<f32>) -> tensor<1x8x8x4xf32>
    %7 = mhlo.convolution(%arg0, %6) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x3xf32>, tensor<1x8x8x4xf32>) -> tensor<3x3x3x4xf32>
    %8 = "mhlo.reverse"(%arg1) {dimensions = dense<[0, 1]> : tensor<2xi64>} : (tensor<3x3x3x4xf32>) -> tensor<3x3x3x4xf32>
    %9 = mhlo.convolution(%6, %8) dim_numbers = [b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x4xf32>, tensor<3x3x3x4xf32>) -> tensor<1x8x8x3xf32>
    return %9, %7 : tensor<1x8x8x3xf32>, tensor<3x3x3x4xf32>
  }
}
