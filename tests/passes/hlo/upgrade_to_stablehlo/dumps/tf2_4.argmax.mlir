module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_106"(%arg0: tensor<3x6xf32> {tf._user_specified_name = "x"}) -> (tensor<3xi64>, tensor<6xi32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = mhlo.constant dense<0> : tensor<i64>
    %1 = mhlo.constant dense<0xFF800000> : tensor<f32>
    %2 = mhlo.constant dense<0> : tensor<i32>
    %3 = "mhlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<6xi64>
    %4 = "mhlo.broadcast_in_dim"(%3) {broadcast_dimensions = dense<1> : tensor<1xi64>} : (tensor<6xi64>) -> tensor<3x6xi64>
    %5:2 = "mhlo.reduce"(%arg0, %4, %1, %0) ( {
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<i64>, %arg3: tensor<f32>, %arg4: tensor<i64>):  // no predecessors
      %9 = "mhlo.compare"(%arg1, %arg3) {comparison_direction = "GT"} : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %10 = "mhlo.select"(%9, %arg1, %arg3) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %11 = "mhlo.select"(%9, %arg2, %arg4) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
      "mhlo.return"(%10, %11) : (tensor<f32>, tensor<i64>) -> ()
    }) {dimensions = dense<1> : tensor<1xi64>} : (tensor<3x6xf32>, tensor<3x6xi64>, tensor<f32>, tensor<i64>) -> (tensor<3xf32>, tensor<3xi64>)
    %6 = "mhlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<3xi32>
    %7 = "mhlo.broadcast_in_dim"(%6) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<3xi32>) -> tensor<3x6xi32>
    %8:2 = "mhlo.reduce"(%arg0, %7, %1, %2) ( {
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<f32>, %arg4: tensor<i32>):  // no predecessors
      %9 = "mhlo.compare"(%arg1, %arg3) {comparison_direction = "GT"} : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %10 = "mhlo.select"(%9, %arg1, %arg3) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %11 = "mhlo.select"(%9, %arg2, %arg4) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
      "mhlo.return"(%10, %11) : (tensor<f32>, tensor<i32>) -> ()
    }) {dimensions = dense<0> : tensor<1xi64>} : (tensor<3x6xf32>, tensor<3x6xi32>, tensor<f32>, tensor<i32>) -> (tensor<6xf32>, tensor<6xi32>)
    return %5#1, %8#1 : tensor<3xi64>, tensor<6xi32>
  }
}