module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<i1>, %arg2: tensor<f32>, %arg3: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
    %0 = "tf_device.cluster"() ({
      "tf.AssignVariableOp"(%arg3, %arg2) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      %1 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.StatefulPartitionedCall"(%arg1, %arg2) <{config = "", config_proto = "", executor_type = "", f = @check}> : (tensor<i1>, tensor<f32>) -> ()
        %2 = "tf.Neg"(%arg2) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%2) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg2) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %1 : tensor<f32>
    }) : () -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @check(%arg0: tensor<i1>, %arg1: tensor<f32>) {
    "tf.Assert"(%arg0, %arg1) <{summarize = 3 : i64}> : (tensor<i1>, tensor<f32>) -> ()
    return
  }
}
