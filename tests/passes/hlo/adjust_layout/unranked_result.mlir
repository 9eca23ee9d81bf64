// RUN: skerry-opt %s --xla-adjust-layout 2>&1 | FileCheck %s
// Legacy input: current infeed verifiers accept only static shapes.
// Expected: no layout is invented for an unknown rank.
func.func @main(%token: !mhlo.token) -> (tensor<*xf32>, !mhlo.token) {
  %r:2 = "mhlo.infeed"(%token) {infeed_config = ""} : (!mhlo.token) -> (tensor<*xf32>, !mhlo.token)
  func.return %r#0, %r#1 : tensor<*xf32>, !mhlo.token
}
// CHECK: warning: 'mhlo.infeed' op gets no layout: result #0 is tensor<*xf32>
// CHECK-NOT: layout =
