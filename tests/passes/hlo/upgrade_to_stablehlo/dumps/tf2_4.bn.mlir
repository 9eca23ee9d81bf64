module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_158"(%arg0: tensor<2x4x4x3xf32> {tf._user_specified_name = "x"}, %arg1: tensor<3xf32> {tf._user_specified_name = "s"}) -> tensor<2x4x4x3xf32> attributes {tf.entry_function = {control_outputs = "", inputs = "x,s", outputs = "identity_RetVal"}} {
    %0 = mhlo.constant dense<> : tensor<0xf32>
    %1 = tensor_cast %0 : tensor<0xf32> to tensor<0xf32>
    %2 = "mhlo.convert"(%arg0) : (tensor<2x4x4x3xf32>) -> tensor<2x4x4x3xf32>
    %3 = "mhlo.batch_norm_training"(%2, %arg1, %arg1) {epsilon = 1.000000e-03 : f32, feature_index = 3 : i64} : (tensor<2x4x4x3xf32>, tensor<3xf32>, tensor<3xf32>) -> tuple<tensor<2x4x4x3xf32>, tensor<3xf32>, tensor<3xf32>>
    %4 = "mhlo.get_tuple_element"(%3) {index = 0 : i32} : (tuple<tensor<2x4x4x3xf32>, tensor<3xf32>, tensor<3xf32>>) -> tensor<2x4x4x3xf32>
    %5 = "mhlo.get_tuple_element"(%3) {index = 1 : i32} : (tuple<tensor<2x4x4x3xf32>, tensor<3xf32>, tensor<3xf32>>) -> tensor<3xf32>
    %6 = "mhlo.get_tuple_element"(%3) {index = 2 : i32} : (tuple<tensor<2x4x4x3xf32>, tensor<3xf32>, tensor<3xf32>>) -> tensor<3xf32>
    %7 = mhlo.constant dense<1.03225803> : tensor<f32>
    %8 = shape.shape_of %6 : tensor<3xf32> -> tensor<?xindex>
    %9 = shape.shape_of %7 : tensor<f32> -> tensor<?xindex>
    %10 = shape.cstr_broadcastable %8, %9 : tensor<?xindex>, tensor<?xindex>
    %11 = shape.assuming %10 -> (tensor<3xf32>) {
      %15 = shape.const_shape [3] : tensor<?xindex>
      %16 = shape.const_shape [] : tensor<?xindex>
      %17 = tensor_cast %15 : tensor<?xindex> to tensor<1xindex>
      %18 = "mhlo.dynamic_broadcast_in_dim"(%6, %17) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<3xf32>, tensor<1xindex>) -> tensor<3xf32>
      %19 = "mhlo.dynamic_broadcast_in_dim"(%7, %17) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<f32>, tensor<1xindex>) -> tensor<3xf32>
      %20 = mhlo.multiply %18, %19 : tensor<3xf32>
      shape.assuming_yield %20 : tensor<3xf32>
    }
    %12 = "mhlo.convert"(%4) : (tensor<2x4x4x3xf32>) -> tensor<2x4x4x3xf32>
    %13 = mhlo.constant dense<0.000000e+00> : tensor<0xf32>
    %14 = tensor_cast %13 : tensor<0xf32> to tensor<*xf32>
    return %12 : tensor<2x4x4x3xf32>
  }
}