// RUN: skerry-opt %s --partition='target=npu unsupported=sine,stablehlo.reduce,tf.ReadVariableOp' | FileCheck %s
// RUN: skerry-opt %s --partition='target=npu unsupported=sine,stablehlo.reduce,tf.ReadVariableOp' -o /dev/null 2>&1 | FileCheck %s --check-prefix=SUMMARY

// SUMMARY: partitions with
// SUMMARY-NEXT: function target ops bytes in bytes out FLOPs bytes peak cut by
// SUMMARY-NEXT: @npu_0 npu 2 4 8
// SUMMARY-NEXT: @npu_1 npu 3 8 4 2 24 16 1 stablehlo.sine
// SUMMARY: ops left out: 4 stablehlo.sine

!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @reordered
// CHECK-NEXT: %[[EARLY:.*]] = stablehlo.sine %arg0
// CHECK-NEXT: %[[FIRST:.*]]:2 = call @npu_0(%[[EARLY]])
// CHECK-NEXT: %[[LATE:.*]] = stablehlo.sine %[[FIRST]]#0
// CHECK-NEXT: %[[SECOND:.*]] = call @npu_1(%[[LATE]], %[[FIRST]]#1)
// CHECK-NEXT: return %[[SECOND]]
func.func @reordered(%x: !t) -> !t {
  %one = stablehlo.constant dense<1.0> : !t
  %early = stablehlo.sine %x : !t
  %a = stablehlo.negate %early : !t
  %late = stablehlo.sine %a : !t
  %b = stablehlo.add %late, %one : !t
  %c = stablehlo.multiply %early, %early : !t
  %d = stablehlo.add %b, %c : !t
  return %d : !t
}

// CHECK-LABEL: func @effects
// CHECK-NEXT: call @npu_
// CHECK-NEXT: tf.ReadVariableOp
// CHECK-NEXT: call @npu_
func.func @effects(%v: !h, %x: !t, %y: !t) -> !t {
  "tf.AssignVariableOp"(%v, %x) : (!h, !t) -> ()
  %a = "tf.ReadVariableOp"(%v) : (!h) -> !t
  "tf.AssignVariableOp"(%v, %y) : (!h, !t) -> ()
  return %a : !t
}

// Branches are partitioned on their own; the body of a reduction is part of it.
// CHECK-LABEL: func @regions
// CHECK-NEXT: stablehlo.reduce{{.*}} applies stablehlo.add
// CHECK-NEXT: "stablehlo.if"
// CHECK-NEXT: stablehlo.sine
// CHECK: }, {
// CHECK-NEXT: call @npu_
// CHECK: })
// CHECK-NEXT: call @npu_
// CHECK-NEXT: return
func.func @regions(%p: tensor<i1>, %v: tensor<4xf32>, %x: !t) -> !t {
  %a = stablehlo.reduce(%v init: %x) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, !t) -> !t
  %b = "stablehlo.if"(%p) ({
    %t = stablehlo.sine %a : !t
    stablehlo.return %t : !t
  }, {
    %t = stablehlo.cosine %a : !t
    stablehlo.return %t : !t
  }) : (tensor<i1>) -> !t
  %c = "stablehlo.if"(%p) ({ stablehlo.return %b : !t }, { stablehlo.return %x : !t }) : (tensor<i1>) -> !t
  return %c : !t
}

// CHECK-LABEL: func @calls
// CHECK-NEXT: call @npu_
// CHECK-NEXT: call @mixed
func.func @calls(%x: !t) -> !t {
  %a = func.call @supported(%x) : (!t) -> !t
  %b = func.call @mixed(%a) : (!t) -> !t
  return %b : !t
}

// CHECK-LABEL: func private @supported
// CHECK-NEXT: stablehlo.negate
func.func private @supported(%x: !t) -> !t {
  %a = stablehlo.negate %x : !t
  return %a : !t
}

// CHECK-LABEL: func private @mixed
// CHECK-NEXT: stablehlo.sine
// CHECK-NEXT: call @npu_
func.func private @mixed(%x: !t) -> !t attributes {no_inline} {
  %a = stablehlo.sine %x : !t
  %b = stablehlo.negate %a : !t
  return %b : !t
}

// The constant goes with its user, and crosses no boundary.
// CHECK-LABEL: func private @npu_1(
// CHECK-SAME: attributes {skerry.target = "npu"}
// CHECK-NEXT: stablehlo.constant
