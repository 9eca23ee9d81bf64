// TensorFlow 2.22: no merge, because %a is used two regions deep (2.9 too).
// Expected: one if on %p, with the inner if on %q using the forwarded value.
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %out = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%p) ({
      %c = "tf.IfRegion"(%q) ({
        %t = "tf.Square"(%a) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%t) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%a) : (tensor<f32>) -> ()
      }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
      "tf.Yield"(%c) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %b : tensor<f32>
  }) : () -> tensor<f32>
  func.return %out : tensor<f32>
}
