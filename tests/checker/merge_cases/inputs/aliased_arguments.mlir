// TensorFlow 2.22: the read runs before the write, as distinct arguments are assumed not to alias (2.9 keeps the order).
// Expected: the read stays after the write; with %p true, @main returns %x.
func.func @main(%p: tensor<i1>, %x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %r:2 = func.call @step(%p, %x, %v, %v) : (tensor<i1>, tensor<f32>, tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>)
  func.return %r#0 : tensor<f32>
}
func.func private @step(%p: tensor<i1>, %x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>, %w: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    %b = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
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
