module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>, %arg2: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
    %0:2 = call @step(%arg0, %arg1, %arg2, %arg2) : (tensor<i1>, tensor<f32>, tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>)
    return %0#0 : tensor<f32>
  }
  func.func private @step(%arg0: tensor<i1>, %arg1: tensor<f32>, %arg2: tensor<!tf_type.resource<tensor<f32>>>, %arg3: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.ReadVariableOp"(%arg3) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      %2 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.AssignVariableOp"(%arg2, %arg1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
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
