// TensorFlow 2.22: forwards the ranked yield operand to the call: "operand type mismatch" (2.9 too).
// Expected: valid IR; the forwarded value is cast to tensor<*xf32>, or the ifs stay apart.
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %out = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }, {
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<*xf32>
    %b = "tf.IfRegion"(%p) ({
      %t = func.call @sum(%a) : (tensor<*xf32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %b : tensor<f32>
  }) : () -> tensor<f32>
  func.return %out : tensor<f32>
}
func.func private @sum(%a: tensor<*xf32>) -> tensor<f32> {
  %r = "tf.L2Loss"(%a) : (tensor<*xf32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
