// RUN: skerry-opt %s --xla-adjust-layout 2>&1 | FileCheck %s
// Legacy input: current infeed verifiers accept only static shapes.
// Expected: a layout for every result, or a diagnostic that names the dynamic one.
func.func @main(%token: !mhlo.token) -> (tensor<2x8xf32>, tensor<?x4xf32>, !mhlo.token) {
  %r:3 = "mhlo.infeed"(%token) {infeed_config = ""} : (!mhlo.token) -> (tensor<2x8xf32>, tensor<?x4xf32>, !mhlo.token)
  func.return %r#0, %r#1, %r#2 : tensor<2x8xf32>, tensor<?x4xf32>, !mhlo.token
}
// CHECK: warning: 'mhlo.infeed' op gets no layout: result #1 is tensor<?x4xf32>
// CHECK-NOT: layout =
