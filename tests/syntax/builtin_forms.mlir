// RUN: skerry-opt %s | FileCheck %s
// RUN: skerry-opt %s --mlir-print-op-generic --mlir-print-debuginfo | skerry-opt | FileCheck %s
// test_against_mlir.py compares every line of this file's output with the real MLIR's.

// CHECK: #map = affine_map<(d0, d1) -> (d1, d0)>
#transposed = affine_map<(d0, d1) -> (d1, d0)>
#pair = [1, 2.0]
!matrix = tensor<2x?xf32>
#early = loc("early.py":1:2)

module @"a name" attributes {t.flag} {
  // CHECK: a = -1 : i8, b = 255 : ui8, c = 16 : i64, d = true, e = 5 : index, f = -3 : si4
  "t.integers"() {a = 255 : i8, b = 255 : ui8, c = 0x10, d = 1 : i1, e = 5 : index, f = -3 : si4} : () -> ()
  // CHECK: a = 1.000000e-01 : f32, b = 0.699999988 : f32, c = 0x7FC00000 : f32, d = 1.000980e-01 : bf16, e = 1.23456794E+9 : f32, f = 0x4B7FFFFF : f32, g = -0.000000e+00 : f64
  "t.floats"() {a = 0.1 : f32, b = 0.7 : f32, c = 0x7FC00000 : f32, d = 0.1 : bf16, e = 1234567890.0 : f32, f = 16777215.0 : f32, g = -0.0} : () -> ()
  // CHECK: a = "tab\09quote\22\\ \FF caf\C3\A9", b = "typed" : i32, "odd name", z
  "t.strings"() {z = unit, "odd name", a = "tab\tquote\"\\ \FF café", b = "typed" : i32} : () -> ()
  // CHECK: a = [1, 2.000000e+00], b = [1 : i32, unit, @m::@"f g", {k = []}, 0x7FF0000000000000 : f64], c = array<i1: true, false>, d = array<f32: 1.500000e+00>, e = array<i64>
  "t.lists"() {a = #pair, b = [1 : i32, unit, @m::@"f g", {k = []}, 0x7FF0000000000000 : f64], c = array<i1: true, false>, d = array<f32: 1.5>, e = array<i64>} : () -> ()
  // CHECK: a = dense<7> : tensor<2x2xi32>, b = dense<{{\[\[}}1, 2], [3, 4]]> : tensor<2x2xi8>, c = dense<> : tensor<0x3xf32>, d = dense<[(1.000000e+00,2.000000e+00), (3.000000e+00,4.000000e+00)]>
  "t.dense"() {a = dense<[[7, 7], [7, 7]]> : tensor<2x2xi32>, b = dense<"0x01020304"> : tensor<2x2xi8>, c = dense<> : tensor<0x3xf32>, d = dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>} : () -> ()
  // CHECK: a = dense<[true, false]> : vector<2xi1>, b = dense<"0xyz"> : tensor<2x!t.text>, c = dense<[-8, 7]> : tensor<2xi4>, d = dense<[4.480000e+02, 0x7F]>
  "t.dense"() {a = dense<[true, false]> : vector<2xi1>, b = dense<["0xyz", "0xyz"]> : tensor<2x!t.text>, c = dense<[-8, 7]> : tensor<2xi4>, d = dense<[448.0, 0x7F]> : tensor<2xf8E4M3FN>} : () -> ()
  // CHECK: a = sparse<{{\[\[}}0, 1], [1, 0]], [1.000000e+00, 2.000000e+00]> : tensor<2x2xf32>, b = sparse<> : tensor<4xi32>, c = dense_resource<weights> : tensor<2xi8>, d = dense_resource<__elided__>
  "t.other"() {a = sparse<[[0, 1], [1, 0]], [1.0, 2.0]> : tensor<2x2xf32>, b = sparse<> : tensor<4xi32>, c = dense_resource<weights> : tensor<2xi8>, d = dense_resource<__elided__> : tensor<9xf32>} : () -> ()
  // CHECK: a = #t.foreign<"a > b", [x -> y], {k = <1>}> : i32, b = #t<plain words>, c = #map, d = #t.bare
  "t.dialect"() {a = #t.foreign<"a > b", [x -> y], {k = <1>}> : i32, b = #t<plain words>, c = #transposed, d = #t.bare} : () -> ()
  // CHECK: (tensor<2x?xf32>, tensor<*x!t.thing<3>>, tensor<0x4xui8, "enc">, tuple<>, tuple<none, tuple<index>>, vector<2x[4]xf16>, memref<?x4xf32, strided<[4, 1], offset: ?>, 1>, (i32) -> ((i1) -> ()))
  %0:8 = "t.types"() : () -> (!matrix, tensor<*x!t.thing<3>>, tensor<0x4xui8, "enc">, tuple<>, tuple<none, tuple<index>>, vector<2x[4]xf16>, memref<?x4xf32, strided<[4, 1], offset: ?>, 1>, (i32) -> ((i1) -> ()))
  // CHECK: "t.properties"(%0#0) <{p = 1 : i64}> {q = 2 : i64}
  "t.properties"(%0#0) <{p = 1}> {q = 2} : (!matrix) -> () loc(#early)
  // CHECK: "t.properties"() <{p = 1 : i64}> {p = 2 : i64}
  "t.properties"() <{p = 1}> {p = 2} : () -> () loc(fused<"why">["a", callsite("b"("c.py":3:4 to :9) at #early)])
  // CHECK: "t.properties"() <[1]> : () -> ()
  "t.properties"() <[1]> : () -> () loc(#late)
  // CHECK: func.func private @declared(i32 {t.a}, f32) -> (i1 {t.b = 1 : i64}) attributes {t.c}
  func.func private @declared(i32 {t.a}, f32) -> (i1 {t.b = 1}) attributes {t.c}
  func.func @blocks(%x: i32 loc("x")) -> i32 {
    %f = func.constant @blocks : (i32) -> i32
    %y = func.call_indirect %f(%x) : (i32) -> i32
    %p, %q:2 = "t.three"() : () -> (i32, i32, i32)
    // CHECK: "t.br"(%2#2)[^bb2, ^bb1, ^bb2]
    "t.br"(%q#1)[^last, ^middle, ^last] : (i32) -> ()
  // CHECK: ^bb1(%3: i32):  // pred: ^bb0
  ^middle(%z: i32):
    "t.regions"() ({}, { ^empty: }, {
    ^entry(%w: f32):
      %v = builtin.unrealized_conversion_cast %w : f32 to i32
    }) : () -> ()
    return %z : i32
  // CHECK: ^bb2:  // 2 preds: ^bb0, ^bb0
  ^last:
    return %y : i32
  // CHECK: ^bb3:  // no predecessors
  ^dead:
    return %p : i32
  }
  module {}
}
#late = loc("late.py":5:6 to 7:8)

// CHECK: weights: "0x010000000708"
{-# dialect_resources: { builtin: { weights: "0x010000000708" } } #-}
