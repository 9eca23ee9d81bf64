// RUN: not skerry-opt %s --xla-adjust-layout 2>&1 | FileCheck %s
// After openxla/stablehlo#639: a layout that is no permutation of its tensor's dimensions.
func.func @main(%t: !mhlo.token) -> tensor<3x5xf32> {
  %0:2 = "mhlo.infeed"(%t) {infeed_config = "", layout = [[0]]} : (!mhlo.token) -> (tensor<3x5xf32>, !mhlo.token)
  func.return %0#0 : tensor<3x5xf32>
}
// CHECK: error: 'mhlo.infeed' op layout: [0] is no permutation of the dimensions of tensor<3x5xf32>
