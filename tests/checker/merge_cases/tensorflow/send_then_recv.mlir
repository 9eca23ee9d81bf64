module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.XlaRecvFromHost"() <{key = "reply", shape = #tf_type.shape<>}> : () -> tensor<f32>
      %2 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.XlaSendToHost"(%arg1) <{key = "request"}> : (tensor<f32>) -> ()
        %3 = "tf.Neg"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%3) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg1) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %1, %2 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
}
