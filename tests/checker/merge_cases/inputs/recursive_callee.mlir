// TensorFlow 2.22: segmentation fault; without the recursive call in the unrelated function it merges (2.9 crashes too).
// Expected: the two ifs in @main merge.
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
func.func @count_down(%n: tensor<i32>) -> tensor<i32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %more = "tf.Greater"(%n, %zero) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %r = "tf.IfRegion"(%more) ({
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %m = "tf.Sub"(%n, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %t = func.call @count_down(%m) : (tensor<i32>) -> tensor<i32>
    "tf.Yield"(%t) : (tensor<i32>) -> ()
  }, {
    "tf.Yield"(%n) : (tensor<i32>) -> ()
  }) {is_stateless = false} : (tensor<i1>) -> tensor<i32>
  func.return %r : tensor<i32>
}
