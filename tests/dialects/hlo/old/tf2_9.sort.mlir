module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} {
  func @"__inference_<lambda>_96"(%arg0: tensor<3x6xf32> {tf._user_specified_name = "x"}) -> tensor<3x6xf32> attributes {tf.entry_function = {control_outputs = "", inputs = "x", outputs = "identity_RetVal"}} {
    %0 = "mhlo.negate"(%arg0) : (tensor<3x6xf32>) -> tensor<3x6xf32>
    %1 = "mhlo.sort"(%0) ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %3 = "mhlo.compare"(%arg1, %arg2) {compare_type = #mhlo<"comparison_type TOTALORDER">, comparison_direction = #mhlo<"comparison_direction GT">} : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "mhlo.return"(%3) : (tensor<i1>) -> ()
    }) {dimension = 1 : i64, is_stable = true} : (tensor<3x6xf32>) -> tensor<3x6xf32>
    %2 = "mhlo.negate"(%1) : (tensor<3x6xf32>) -> tensor<3x6xf32>
    return %2 : tensor<3x6xf32>
  }
}
