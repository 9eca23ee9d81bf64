module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
    %0:2 = "tf_device.cluster"() ({
      %1 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<f32>>>
      %2 = "tf.StatefulPartitionedCall"() <{config = "", config_proto = "", executor_type = "", f = @noisy_read}> : () -> tensor<f32>
      %3 = "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.AssignVariableOp"(%1, %arg1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        %4 = "tf.Neg"(%arg1) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%4) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%arg1) : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      tf_device.return %2, %3 : tensor<f32>, tensor<f32>
    }) : () -> (tensor<f32>, tensor<f32>)
    return %0#0, %0#1 : tensor<f32>, tensor<f32>
  }
  func.func private @noisy_read() -> tensor<f32> {
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<f32>>>
    %1 = "tf.ReadVariableOp"(%0) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %cst = "tf.Const"() <{value = dense<> : tensor<0xi32>}> : () -> tensor<0xi32>
    %2 = "tf.RandomUniform"(%cst) : (tensor<0xi32>) -> tensor<f32>
    %3 = "tf.AddV2"(%1, %2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %3 : tensor<f32>
  }
}
