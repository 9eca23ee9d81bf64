module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1:2 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %2 = "tf.Neg"(%arg1) : (tensor<f32>) -> tensor<f32>
        %3 = "tf.Square"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%2, %3) : (tensor<f32>, tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg1, %arg1) : (tensor<f32>, tensor<f32>) -> ()
      }) : (tensor<i1>) -> (tensor<f32>, tensor<f32>)
      tf_device.return %1#0, %1#1 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
}
