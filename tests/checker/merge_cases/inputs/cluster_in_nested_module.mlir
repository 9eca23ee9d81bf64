// TensorFlow 2.22: segmentation fault (2.9 too).
// Expected: the two ifs merge.
module {
  module @inner {
    func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
      %out:2 = "tf_device.cluster"() ({
        %a = "tf.IfRegion"(%p) ({
          %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
          "tf.Yield"(%t) : (tensor<f32>) -> ()
        }, {
          "tf.Yield"(%x) : (tensor<f32>) -> ()
        }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
        %b = "tf.IfRegion"(%p) ({
          %t = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
          "tf.Yield"(%t) : (tensor<f32>) -> ()
        }, {
          "tf.Yield"(%x) : (tensor<f32>) -> ()
        }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
        tf_device.return %a, %b : tensor<f32>, tensor<f32>
      }) : () -> (tensor<f32>, tensor<f32>)
      func.return %out#0, %out#1 : tensor<f32>, tensor<f32>
    }
  }
}
