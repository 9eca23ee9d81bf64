// RUN: skerry-opt %s --cse | FileCheck %s

!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @repeats
// CHECK-NEXT: %[[NEG:.*]] = "tf.Neg"(%arg0)
// CHECK-NEXT: %[[ABS:.*]] = "tf.Abs"(%[[NEG]])
// CHECK-NEXT: %[[PLACED:.*]] = "tf.Abs"(%[[NEG]]) {device = "/CPU:0"}
// CHECK-NEXT: return %[[ABS]], %[[ABS]], %[[PLACED]]
func.func @repeats(%x: !t) -> (!t, !t, !t) {
  %a = "tf.Neg"(%x) : (!t) -> !t
  %b = "tf.Neg"(%x) : (!t) -> !t
  %dead = "tf.Square"(%x) : (!t) -> !t
  %c = "tf.Abs"(%a) : (!t) -> !t
  %d = "tf.Abs"(%b) : (!t) -> !t
  %e = "tf.Abs"(%b) {device = "/CPU:0"} : (!t) -> !t
  return %c, %d, %e : !t, !t, !t
}

// ^late dominates ^early, though it is written after it; ^side dominates neither.
// CHECK-LABEL: func @dominance
// CHECK: ^bb1:
// CHECK-NEXT: return %[[LATE:[0-9]+]]
// CHECK: ^bb2:
// CHECK-NEXT: tf.Neg
// CHECK: ^bb3:
// CHECK-NEXT: %[[LATE]] = "tf.Neg"
func.func @dominance(%p: i1, %x: !t) -> !t {
  cf.cond_br %p, ^side, ^late
^early:
  %a = "tf.Neg"(%x) : (!t) -> !t
  return %a : !t
^side:
  %b = "tf.Neg"(%x) : (!t) -> !t
  return %b : !t
^late:
  %c = "tf.Neg"(%x) : (!t) -> !t
  "some.use"(%c) : (!t) -> ()
  cf.br ^early
}

// A branch sees what came before it, and keeps what it makes to itself.
// CHECK-LABEL: func @branches
// CHECK-NEXT: %[[SINE:.*]] = stablehlo.sine
// CHECK-NEXT: "stablehlo.if"
// CHECK-NEXT: stablehlo.cosine %[[SINE]]
// CHECK: }, {
// CHECK-NEXT: stablehlo.cosine %[[SINE]]
// CHECK: })
// CHECK-NEXT: stablehlo.cosine %[[SINE]]
func.func @branches(%p: tensor<i1>, %x: !t) -> (!t, !t) {
  %s = stablehlo.sine %x : !t
  %a = "stablehlo.if"(%p) ({
    %again = stablehlo.sine %x : !t
    %c = stablehlo.cosine %again : !t
    stablehlo.return %c : !t
  }, {
    %c = stablehlo.cosine %s : !t
    stablehlo.return %c : !t
  }) : (tensor<i1>) -> !t
  %b = stablehlo.cosine %s : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func @equal_regions
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.reduce{{.*}} applies stablehlo.add
// CHECK-NEXT: %[[MAX:.*]] = stablehlo.reduce{{.*}} applies stablehlo.maximum
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[MAX]]
func.func @equal_regions(%v: tensor<4xf32>, %x: !t) -> (!t, !t, !t) {
  %a = stablehlo.reduce(%v init: %x) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, !t) -> !t
  %b = stablehlo.reduce(%v init: %x) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, !t) -> !t
  %c = stablehlo.reduce(%v init: %x) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, !t) -> !t
  return %a, %b, %c : !t, !t, !t
}

// CHECK-LABEL: func @reduction_stays_closed
// CHECK: stablehlo.constant
// CHECK: stablehlo.reduce
// CHECK: stablehlo.constant
func.func @reduction_stays_closed(%v: tensor<4xf32>) -> !t {
  %one = stablehlo.constant dense<1.0> : !t
  %r = "stablehlo.reduce"(%v, %one) ({
  ^bb0(%a: !t, %b: !t):
    %also_one = stablehlo.constant dense<1.0> : !t
    %t = stablehlo.add %a, %also_one : !t
    stablehlo.return %t : !t
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, !t) -> !t
  return %r : !t
}

// CHECK-LABEL: func @reads
// CHECK-NEXT: %[[OLD:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: "tf.AssignVariableOp"(%arg2
// CHECK-NEXT: "tf.AssignVariableOp"(%arg1
// CHECK-NEXT: %[[NEW:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: return %[[OLD]], %[[OLD]], %[[NEW]]
func.func @reads(%x: !t, %v: !h, %w: !h) -> (!t, !t, !t) {
  %a = "tf.ReadVariableOp"(%v) : (!h) -> !t
  "tf.AssignVariableOp"(%w, %x) : (!h, !t) -> ()
  %b = "tf.ReadVariableOp"(%v) : (!h) -> !t
  "tf.AssignVariableOp"(%v, %x) : (!h, !t) -> ()
  %c = "tf.ReadVariableOp"(%v) : (!h) -> !t
  return %a, %b, %c : !t, !t, !t
}

// CHECK-LABEL: func @alike_but_not_the_same
// CHECK-NEXT: tf.RandomUniform
// CHECK-NEXT: tf.RandomUniform
// CHECK-NEXT: tf.Placeholder
// CHECK-NEXT: tf.Placeholder
// CHECK-NEXT: stablehlo.constant
// CHECK-NEXT: stablehlo.constant
func.func @alike_but_not_the_same(%shape: tensor<0xi32>) -> (!t, !t, !t, !t, !t, !t) {
  %a = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> !t
  %b = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> !t
  %c = "tf.Placeholder"() : () -> !t
  %d = "tf.Placeholder"() : () -> !t
  %e = stablehlo.constant dense<0.0> : !t
  %f = stablehlo.constant dense<-0.0> : !t
  return %a, %b, %c, %d, %e, %f : !t, !t, !t, !t, !t, !t
}

// CHECK-LABEL: func @placed_elsewhere
// CHECK-NEXT: %[[ONE:.*]] = "tf.Const"
// CHECK-NEXT: "tf.Neg"(%[[ONE]])
// CHECK-NEXT: tf_device.launch
// CHECK-NEXT: "tf.Neg"(%[[ONE]])
func.func @placed_elsewhere() -> (!t, !t) {
  %one = "tf.Const"() {value = dense<1.0> : !t} : () -> !t
  %a = "tf.Neg"(%one) : (!t) -> !t
  %b = "tf_device.launch"() ({
    %also_one = "tf.Const"() {value = dense<1.0> : !t} : () -> !t
    %t = "tf.Neg"(%also_one) : (!t) -> !t
    tf_device.return %t : !t
  }) {device = "/device:CPU:0"} : () -> !t
  return %a, %b : !t, !t
}
