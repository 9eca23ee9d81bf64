module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_115"(%arg0: tensor<3x6xf32> {tf._user_specified_name = "x"}) -> (tensor<3x2xf32>, tensor<3x2xi32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = "mhlo.iota"() {iota_dimension = 0 : i64} : () -> tensor<6xi32>
    %1 = "mhlo.broadcast_in_dim"(%0) {broadcast_dimensions = dense<1> : tensor<1xi64>} : (tensor<6xi32>) -> tensor<3x6xi32>
    %2:2 = "mhlo.sort"(%arg0, %1) ( {
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>, %arg3: tensor<i32>, %arg4: tensor<i32>):  // no predecessors
      %5 = "mhlo.compare"(%arg1, %arg2) {comparison_direction = "GT"} : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "mhlo.return"(%5) : (tensor<i1>) -> ()
    }) {dimension = 1 : i64, is_stable = true} : (tensor<3x6xf32>, tensor<3x6xi32>) -> (tensor<3x6xf32>, tensor<3x6xi32>)
    %3 = "mhlo.slice"(%2#0) {limit_indices = dense<[3, 2]> : tensor<2xi64>, start_indices = dense<0> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} : (tensor<3x6xf32>) -> tensor<3x2xf32>
    %4 = "mhlo.slice"(%2#1) {limit_indices = dense<[3, 2]> : tensor<2xi64>, start_indices = dense<0> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} : (tensor<3x6xi32>) -> tensor<3x2xi32>
    return %3, %4 : tensor<3x2xf32>, tensor<3x2xi32>
  }
}