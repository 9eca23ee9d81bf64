module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %6 = "tf.Neg"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%6) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg1) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      %2 = "tf.Abs"(%1) : (tensor<f32>) -> tensor<f32>
      %3:2 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %6 = "tf.Square"(%2) : (tensor<f32>) -> tensor<f32>
        %7 = "tf.Abs"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%6, %7) : (tensor<f32>, tensor<f32>) -> ()
      }, {
        "tf.Yield"(%2, %arg1) : (tensor<f32>, tensor<f32>) -> ()
      }) : (tensor<i1>) -> (tensor<f32>, tensor<f32>)
      %4 = "tf.Abs"(%3#1) : (tensor<f32>) -> tensor<f32>
      %5 = "tf.IfRegion"(%arg0) <{is_stateless = true}> ({
        %6 = "tf.Neg"(%4) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%6) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%4) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %3#0, %5 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
}
