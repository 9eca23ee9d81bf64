// TensorFlow 2.22: the merged if on %q runs before the merged if on %p, so the two writes swap (2.9 too).
// Expected: with both predicates true, %v ends as %y.
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    "tf.IfRegion"(%q) ({
      "tf.AssignVariableOp"(%v, %y) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    %c = "tf.IfRegion"(%q) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %d = "tf.IfRegion"(%p) ({
      %t = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %c, %d : tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>)
  func.return %out#0, %out#1 : tensor<f32>, tensor<f32>
}
