// TensorFlow 2.22: the write runs before the check; an Assert placed directly in the branch keeps its order (2.9 keeps both).
// Expected: the check stays first, so a failed check leaves %v untouched.
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %out = "tf_device.cluster"() ({
    "tf.IfRegion"(%p) ({
      "tf.StatefulPartitionedCall"(%q, %x) {config = "", config_proto = "", executor_type = "", f = @check} : (tensor<i1>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %c = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %c : tensor<f32>
  }) : () -> tensor<f32>
  func.return %out : tensor<f32>
}
func.func private @check(%ok: tensor<i1>, %x: tensor<f32>) {
  "tf.Assert"(%ok, %x) {summarize = 3 : i64} : (tensor<i1>, tensor<f32>) -> ()
  func.return
}
