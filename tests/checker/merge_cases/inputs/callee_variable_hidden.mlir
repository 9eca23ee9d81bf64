// TensorFlow 2.22: the call runs before the write it should see; without the RandomUniform the order is kept (2.9 keeps it).
// Expected: the call stays after the write to variable "v".
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    %b = "tf.StatefulPartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @noisy_read} : () -> tensor<f32>
    %c = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %b, %c : tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>)
  func.return %out#0, %out#1 : tensor<f32>, tensor<f32>
}
func.func private @noisy_read() -> tensor<f32> {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %a = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %shape = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
  %r = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> tensor<f32>
  %b = "tf.AddV2"(%a, %r) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  func.return %b : tensor<f32>
}
