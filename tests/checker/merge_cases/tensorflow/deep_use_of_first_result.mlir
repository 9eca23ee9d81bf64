module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<i1>, %arg2: tensor<f32>) -> tensor<f32> {
    %0 = "tf_device.cluster"() ({
      %1 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %3 = "tf.Neg"(%arg2) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%3) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg2) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      %2 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %3 = "tf.IfRegion"(%arg1) <{is_stateless = true}> ({
          %4 = "tf.Square"(%1) : (tensor<f32>) -> tensor<f32>
          "tf.Yield"(%4) : (tensor<f32>) -> ()
        }, {
          "tf.Yield"(%1) : (tensor<f32>) -> ()
        }) : (tensor<i1>) -> tensor<f32>
        "tf.Yield"(%3) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg2) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %2 : tensor<f32>
    }) : () -> tensor<f32>
    return %0 : tensor<f32>
  }
}
