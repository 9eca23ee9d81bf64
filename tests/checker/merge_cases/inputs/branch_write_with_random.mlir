// TensorFlow 2.22: correct. In 2.9 the read runs before the write, once the branch also holds a random op.
// Expected: the read stays after the write.
func.func @main(%p: tensor<i1>, %x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %shape = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
      %r = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> tensor<f32>
      "tf.AssignVariableOp"(%v, %r) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"(%r) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = false} : (tensor<i1>) -> tensor<f32>
    %b = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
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
