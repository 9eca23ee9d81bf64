// RUN: skerry-opt %s --inline-composites | FileCheck %s --check-prefix=ALL
// RUN: skerry-opt %s --inline-composites='except=acme.in*' | FileCheck %s --check-prefix=KEPT

// ALL-LABEL: func.func @main
// ALL-NEXT: stablehlo.negate
// ALL-NEXT: stablehlo.abs
// ALL-NEXT: stablehlo.negate
// ALL-NEXT: call @inner({{.*}}) {mhlo.sharding = "{replicated}"}
// ALL-NEXT: call @plain
// ALL-NOT: @outer
// ALL-NOT: composite

// KEPT-LABEL: func.func @main
// KEPT-NEXT: stablehlo.composite "acme.inner"
// KEPT-NEXT: stablehlo.abs
// KEPT-NEXT: stablehlo.composite "acme.inner"
// KEPT-NOT: @outer
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.composite "acme.outer" %x {composite_attributes = {n = 1 : i64}, decomposition = @outer, version = 2 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.composite "acme.inner" %0 {decomposition = @inner} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = stablehlo.composite "acme.inner" %1 {decomposition = @inner, mhlo.sharding = "{replicated}"} : (tensor<4xf32>) -> tensor<4xf32>
  %3 = call @plain(%2) : (tensor<4xf32>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}
func.func private @outer(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.composite "acme.inner" %x {decomposition = @inner} : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.abs %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}
func.func private @inner(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.negate %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func private @plain(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
