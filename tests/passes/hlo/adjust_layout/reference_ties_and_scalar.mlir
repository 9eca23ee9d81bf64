// RUN: skerry-opt %s --xla-adjust-layout | FileCheck %s
// TensorFlow 2.9: compiling tf.InfeedDequeueTuple with these shapes on a CPU gave the layouts below. A reference, not a defect.
// Expected: layout = [[1, 2, 0], [1, 0], [], [1, 2, 0]].
func.func @main(%token: !stablehlo.token) -> (tensor<2x8x4xf32>, tensor<4x4xf32>, tensor<f32>, tensor<3x5x3xf32>, !stablehlo.token) {
  %r:5 = "stablehlo.infeed"(%token) {infeed_config = ""} : (!stablehlo.token) -> (tensor<2x8x4xf32>, tensor<4x4xf32>, tensor<f32>, tensor<3x5x3xf32>, !stablehlo.token)
  func.return %r#0, %r#1, %r#2, %r#3, %r#4 : tensor<2x8x4xf32>, tensor<4x4xf32>, tensor<f32>, tensor<3x5x3xf32>, !stablehlo.token
}
// CHECK{LITERAL}: layout = [[1, 2, 0], [1, 0], [], [1, 2, 0]]
