// RUN: skerry-opt %s --tf-functional-control-flow-to-regions --tf-region-control-flow-to-functional | FileCheck %s

// The attributes of a function reference survive the way to regions and back.
// CHECK: "tf.If"
// CHECK-SAME: then_branch._tf_data_function = true
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.If"(%p, %x) {else_branch = @same, is_stateless = true, then_branch = @same, then_branch._tf_data_function = true} : (tensor<i1>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @same(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
