// RUN: skerry-opt %s --merge-conditionals | FileCheck %s

!t = tensor<f32>

// CHECK-LABEL: func @converted_predicate
// CHECK-NEXT: %[[INDEX:.*]] = stablehlo.convert %arg0
// CHECK-NEXT: %[[CASE:.*]] = "stablehlo.case"(%[[INDEX]])
// CHECK-NEXT: %[[SINE:.*]] = stablehlo.sine %arg1
// CHECK-NEXT: stablehlo.cosine %[[SINE]]
// CHECK: }, {
// CHECK-NEXT: stablehlo.return %arg1
// CHECK-NEXT: })
// CHECK-NEXT: return %[[CASE]]
func.func @converted_predicate(%p: tensor<i1>, %x: !t) -> !t {
  %i = stablehlo.convert %p : (tensor<i1>) -> tensor<i32>
  %a = "stablehlo.case"(%i) ({
    %t = stablehlo.sine %x : !t
    stablehlo.return %t : !t
  }, { stablehlo.return %x : !t }) : (tensor<i32>) -> !t
  %j = stablehlo.convert %p : (tensor<i1>) -> tensor<i32>
  %b = "stablehlo.case"(%j) ({
    %t = stablehlo.cosine %a : !t
    stablehlo.return %t : !t
  }, { stablehlo.return %a : !t }) : (tensor<i32>) -> !t
  return %b : !t
}

// The first two clamp alike. The third clamps to another bound, and the fourth has more branches.
// CHECK-LABEL: func @clamped_index
// CHECK: :2 = "stablehlo.case"
// CHECK: = "stablehlo.case"
// CHECK: = "stablehlo.case"
// CHECK-NOT: "stablehlo.case"
func.func @clamped_index(%n: tensor<i32>, %x: !t, %y: !t) -> (!t, !t, !t, !t) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %also_one = stablehlo.constant dense<1> : tensor<i32>
  %i = stablehlo.clamp %zero, %n, %one : tensor<i32>
  %j = stablehlo.clamp %zero, %n, %also_one : tensor<i32>
  %k = stablehlo.clamp %zero, %n, %zero : tensor<i32>
  %a = "stablehlo.case"(%i) ({ stablehlo.return %x : !t }, { stablehlo.return %y : !t }) : (tensor<i32>) -> !t
  %b = "stablehlo.case"(%j) ({ stablehlo.return %y : !t }, { stablehlo.return %x : !t }) : (tensor<i32>) -> !t
  %c = "stablehlo.case"(%k) ({ stablehlo.return %y : !t }, { stablehlo.return %x : !t }) : (tensor<i32>) -> !t
  %d = "stablehlo.case"(%i) ({ stablehlo.return %y : !t }, { stablehlo.return %x : !t }, { stablehlo.return %x : !t }) : (tensor<i32>) -> !t
  return %a, %b, %c, %d : !t, !t, !t, !t
}

// CHECK-LABEL: func @op_on_the_chain
// CHECK: "mhlo.if"
// CHECK: mhlo.sine
// CHECK-NEXT: "mhlo.if"
func.func @op_on_the_chain(%p: tensor<i1>, %x: !t, %y: !t) -> !t {
  %a = "mhlo.if"(%p) ({ mhlo.return %x : !t }, { mhlo.return %y : !t }) : (tensor<i1>) -> !t
  %s = mhlo.sine %a : !t
  %b = "mhlo.if"(%p) ({ mhlo.return %s : !t }, { mhlo.return %y : !t }) : (tensor<i1>) -> !t
  return %b : !t
}

// CHECK-LABEL: func @refined_type
// CHECK-NEXT: "stablehlo.if"
// CHECK-NEXT: %[[WIDE:.*]] = stablehlo.convert %arg1 : (tensor<2xf32>) -> tensor<?xf32>
// CHECK-NEXT: stablehlo.return %[[WIDE]]
// CHECK-NOT: "stablehlo.if"
func.func @refined_type(%p: tensor<i1>, %x: tensor<2xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %a = "stablehlo.if"(%p) ({ stablehlo.return %x : tensor<2xf32> }, { stablehlo.return %y : tensor<?xf32> }) : (tensor<i1>) -> tensor<?xf32>
  %b = "stablehlo.if"(%p) ({ stablehlo.return %a : tensor<?xf32> }, { stablehlo.return %y : tensor<?xf32> }) : (tensor<i1>) -> tensor<?xf32>
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @sharded_results
// CHECK: "stablehlo.if"
// CHECK: "stablehlo.if"
func.func @sharded_results(%p: tensor<i1>, %x: !t, %y: !t) -> !t {
  %a = "stablehlo.if"(%p) ({ stablehlo.return %x : !t }, { stablehlo.return %y : !t }) {mhlo.sharding = "{replicated}"} : (tensor<i1>) -> !t
  %b = "stablehlo.if"(%p) ({ stablehlo.return %a : !t }, { stablehlo.return %y : !t }) : (tensor<i1>) -> !t
  return %b : !t
}

// CHECK-LABEL: func @tf_case
// CHECK-NEXT: :2 = "tf.CaseRegion"(%arg0) <{is_stateless = false}>
// CHECK-NEXT: "tf.Yield"(%arg1, %arg2)
// CHECK-NOT: "tf.CaseRegion"
func.func @tf_case(%i: tensor<i32>, %x: !t, %y: !t) -> (!t, !t) {
  %a = "tf.CaseRegion"(%i) ({ "tf.Yield"(%x) : (!t) -> () }, { "tf.Yield"(%y) : (!t) -> () }) {is_stateless = true} : (tensor<i32>) -> !t
  %j = "tf.Identity"(%i) : (tensor<i32>) -> tensor<i32>
  %b = "tf.CaseRegion"(%j) ({ "tf.Yield"(%y) : (!t) -> () }, { "tf.Yield"(%x) : (!t) -> () }) {is_stateless = false} : (tensor<i32>) -> !t
  return %a, %b : !t, !t
}

// Two reads of a variable need not agree.
// CHECK-LABEL: func @predicate_read_twice
// CHECK: "tf.IfRegion"
// CHECK: "tf.IfRegion"
func.func @predicate_read_twice(%v: tensor<!tf_type.resource>, %p: tensor<i1>) {
  %before = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<i1>
  "tf.AssignVariableOp"(%v, %p) : (tensor<!tf_type.resource>, tensor<i1>) -> ()
  %after = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<i1>
  "tf.IfRegion"(%before) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  "tf.IfRegion"(%after) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  return
}
