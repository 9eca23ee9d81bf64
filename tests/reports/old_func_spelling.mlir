// After iree-org/iree#9619: text saved before `func` became `func.func`.
// RUN: skerry-opt %s --verify-each | FileCheck %s
// CHECK: func.func public @main
module @jit_f.1 {
  func public @main(%x: tensor<f32> loc(unknown)) -> tensor<f32> {
    %0 = mhlo.add %x, %x : tensor<f32>
    return %0 : tensor<f32>
  }
}

// CHECK: func.func private @declared() -> i32
func @declared() -> i32
