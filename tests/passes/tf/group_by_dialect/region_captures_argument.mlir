// RUN: skerry-opt %s --tf-group-by-dialect | FileCheck %s
// Expected: %p and %x are both passed to the new function.

// CHECK: call @tf{{[0-9]+}}(%arg0, %arg1)
// CHECK: func.func @tf{{[0-9]+}}(%arg0: tensor<i1>, %arg1: tensor<f32>)
// CHECK-NEXT: "tf.IfRegion"(%arg0)
// CHECK-NEXT: "tf.Neg"(%arg1)
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %a = "tf.IfRegion"(%p) ({
    %t = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%t) : (tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  func.return %a : tensor<f32>
}
