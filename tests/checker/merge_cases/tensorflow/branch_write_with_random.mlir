module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>, %arg2: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
        %3 = "tf.RandomUniform"(%cst) : (tensor<0xi32>) -> tensor<f32>
        "tf.AssignVariableOp"(%arg2, %3) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        %4 = "tf.Neg"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%4) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg1) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      %2 = "tf.ReadVariableOp"(%arg2) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      tf_device.return %2, %1 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
}
