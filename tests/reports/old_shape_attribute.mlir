// After iree-org/iree#5406: one leftover attribute in its pre-2022 spelling.
// RUN: skerry-opt %s --verify-each | FileCheck %s
// CHECK: #tf_type.shape<4>
func @main(%x: tensor<4xf32>) -> tensor<4xf32> attributes {tf._input_shapes = [#tf.shape<4>]} {
  %0 = mhlo.multiply %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
