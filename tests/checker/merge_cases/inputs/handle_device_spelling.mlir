// TensorFlow 2.22: the read runs before both writes, as a handle with a device counts as another variable (2.9 merges nothing).
// Expected: no merge, since an unplaced handle may land on the same device; with %p true the result is %x.
func.func @main(%p: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %out = "tf_device.cluster"() ({
    %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    %w = "tf.VarHandleOp"() {container = "", device = "/device:CPU:0", shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    %b = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%v, %y) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    tf_device.return %b : tensor<f32>
  }) : () -> tensor<f32>
  func.return %out : tensor<f32>
}
