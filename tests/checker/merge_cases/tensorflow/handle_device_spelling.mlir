module {
  func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>, %arg2: tensor<f32>) -> tensor<f32> {
    %0 = "tf_device.cluster"() ({
      %1 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<f32>>>
      %2 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> {device = "/device:CPU:0"} : () -> tensor<!tf_type.resource<tensor<f32>>>
      %3 = "tf.ReadVariableOp"(%2) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      "tf.IfRegion"(%arg0) <{is_stateless = false}> ({
        "tf.AssignVariableOp"(%1, %arg1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        "tf.AssignVariableOp"(%1, %arg2) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
        "tf.Yield"() : () -> ()
      }, {
        "tf.Yield"() : () -> ()
      }) : (tensor<i1>) -> ()
      tf_device.return %3 : tensor<f32>
    }) : () -> tensor<f32>
    return %0 : tensor<f32>
  }
}
