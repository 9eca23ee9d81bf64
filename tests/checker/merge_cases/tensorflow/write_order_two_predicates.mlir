module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<i1>, %arg2: tensor<f32>, %arg3: tensor<f32>, %arg4: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.IfRegion"(%arg1) <{is_stateless = false}> ({
        "tf.AssignVariableOp"(%arg4, %arg3) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        %3 = "tf.Neg"(%arg2) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%3) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg2) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      %2 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.AssignVariableOp"(%arg4, %arg2) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        %3 = "tf.Square"(%arg2) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%3) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg2) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %1, %2 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
}
