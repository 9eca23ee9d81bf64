// RUN: skerry-opt %s --upgrade-to-stablehlo | FileCheck %s
// After openxla/stablehlo#1875: a splat stands for every element of an old dimension list.
func.func @main(%x: tensor<2x3xf32>, %z: tensor<f32>) -> tensor<5x6xf32> {
  %0 = "mhlo.pad"(%x, %z) {edge_padding_high = dense<2> : tensor<2xi64>, edge_padding_low = dense<1> : tensor<2xi64>, interior_padding = dense<0> : tensor<2xi64>} : (tensor<2x3xf32>, tensor<f32>) -> tensor<5x6xf32>
  func.return %0 : tensor<5x6xf32>
}
// CHECK: stablehlo.pad %arg0, %arg1, low = [1, 1], high = [2, 2], interior = [0, 0]
