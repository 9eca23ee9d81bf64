// After xdslproject/xdsl#3671: an op of an unknown dialect, in its custom form.
// RUN: not skerry-opt %s --verify-each 2>&1 | FileCheck %s
// CHECK: vendor.fused_gelu
// CHECK: --mlir-print-op-generic
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = vendor.fused_gelu %x approximate : tensor<2xf32>
  func.return %0 : tensor<2xf32>
}
