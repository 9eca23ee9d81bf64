// TensorFlow 2.22: merges the outer ifs and leaves the two inner ifs side by side (2.9 too).
// Expected: one if on %p holding one if on %q.
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %out:2 = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %c = "tf.IfRegion"(%q) ({
        %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%t) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%x) : (tensor<f32>) -> ()
      }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
      "tf.Yield"(%c) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%p) ({
      %c = "tf.IfRegion"(%q) ({
        %t = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%t) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%x) : (tensor<f32>) -> ()
      }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
      "tf.Yield"(%c) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %a, %b : tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>)
  func.return %out#0, %out#1 : tensor<f32>, tensor<f32>
}
