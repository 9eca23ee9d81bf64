// TensorFlow 2.22: no merge, because a nested if on %p lies between the two outer ones (2.9 too).
// Expected: the two outer ifs on %p merge.
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %out:3 = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%q) ({
      %c = "tf.IfRegion"(%p) ({
        %t = "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
        "tf.Yield"(%t) : (tensor<f32>) -> ()
      }, {
        "tf.Yield"(%x) : (tensor<f32>) -> ()
      }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
      "tf.Yield"(%c) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %d = "tf.IfRegion"(%p) ({
      %t = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%t) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %a, %b, %d : tensor<f32>, tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>, tensor<f32>)
  func.return %out#0, %out#1, %out#2 : tensor<f32>, tensor<f32>, tensor<f32>
}
