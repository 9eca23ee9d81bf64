// TensorFlow 2.22: the merged if has neither device nor _xla_outside_compilation (2.9 too).
// Expected: the merged if keeps both attributes.
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {_xla_outside_compilation = "host0", device = "/device:CPU:0", is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%p) ({
      %t = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {_xla_outside_compilation = "host0", device = "/device:CPU:0", is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %a, %b : tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>)
  func.return %out#0, %out#1 : tensor<f32>, tensor<f32>
}
