func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %out = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%p) ({
      %t = "tf.Square"(%a) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%a) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %b : tensor<f32>
  }) : () -> tensor<f32>
  return %out : tensor<f32>
}
