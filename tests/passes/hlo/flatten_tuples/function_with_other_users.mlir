// RUN: skerry-opt %s --flatten-tuples 2>&1 | FileCheck %s
// RUN: not skerry-opt %s --expand-hlo-tuples=entry-function=helper 2>&1 | FileCheck %s --check-prefix=EXPAND

// CHECK: warning: 'stablehlo.custom_call' op refers to @helper, which therefore keeps its tuples
// CHECK: func private @helper(%arg0: tuple<tensor<f32>>)
// EXPAND: error: 'stablehlo.custom_call' op refers to @helper, so its signature cannot change
func.func private @helper(%t: tuple<tensor<f32>>) {
  return
}
func.func @main() {
  stablehlo.custom_call @kernel() {called_computations = [@helper]} : () -> ()
  return
}
