module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} {
  func @"__inference_<lambda>_53"(%arg0: tensor<1x7x7x3xf32> {tf._user_specified_name = "x"}) -> (tensor<1x4x4x3xf32>, tensor<1x4x4x3xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = mhlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = mhlo.constant dense<1.000000e+00> : tensor<1x7x7x3xf32>
    %2 = mhlo.constant dense<0xFF800000> : tensor<f32>
    %3 = "mhlo.reduce_window"(%arg0, %0) ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = mhlo.add %arg1, %arg2 : tensor<f32>
      "mhlo.return"(%7) : (tensor<f32>) -> ()
    }) {padding = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi64>, window_dimensions = dense<[1, 3, 3, 1]> : tensor<4xi64>, window_strides = dense<[1, 2, 2, 1]> : tensor<4xi64>} : (tensor<1x7x7x3xf32>, tensor<f32>) -> tensor<1x4x4x3xf32>
    %4 = "mhlo.reduce_window"(%1, %0) ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = mhlo.add %arg1, %arg2 : tensor<f32>
      "mhlo.return"(%7) : (tensor<f32>) -> ()
    }) {padding = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi64>, window_dimensions = dense<[1, 3, 3, 1]> : tensor<4xi64>, window_strides = dense<[1, 2, 2, 1]> : tensor<4xi64>} : (tensor<1x7x7x3xf32>, tensor<f32>) -> tensor<1x4x4x3xf32>
    %5 = mhlo.divide %3, %4 : tensor<1x4x4x3xf32>
    %6 = "mhlo.reduce_window"(%arg0, %2) ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = mhlo.maximum %arg1, %arg2 : tensor<f32>
      "mhlo.return"(%7) : (tensor<f32>) -> ()
    }) {padding = dense<[[0, 0], [0, 1], [0, 1], [0, 0]]> : tensor<4x2xi64>, window_dimensions = dense<[1, 2, 2, 1]> : tensor<4xi64>, window_strides = dense<[1, 2, 2, 1]> : tensor<4xi64>} : (tensor<1x7x7x3xf32>, tensor<f32>) -> tensor<1x4x4x3xf32>
    return %6, %5 : tensor<1x4x4x3xf32>, tensor<1x4x4x3xf32>
  }
}
