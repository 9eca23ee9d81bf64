module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @__inference_outfeed_282(%arg0: tensor<3xf32> {tf._user_specified_name = "x"}) -> tensor<3xf32> attributes {tf.entry_function = {control_outputs = "OutfeedEnqueueTuple", inputs = "x", outputs = "identity_1_RetVal"}} {
    %0 = mhlo.constant dense<2.000000e+00> : tensor<3xf32>
    %1 = mhlo.multiply %arg0, %0 : tensor<3xf32>
    %2 = "mhlo.tuple"(%arg0, %1) : (tensor<3xf32>, tensor<3xf32>) -> tuple<tensor<3xf32>, tensor<3xf32>>
    %3 = "mhlo.create_token"() : () -> !mhlo.token
    %4 = "mhlo.outfeed"(%2, %3) {outfeed_config = ""} : (tuple<tensor<3xf32>, tensor<3xf32>>, !mhlo.token) -> !mhlo.token
    return %arg0 : tensor<3xf32>
  }
}