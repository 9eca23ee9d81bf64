// RUN: skerry-opt %s --mhlo-flatten-tuple | FileCheck %s

!inner = tuple<tuple<>, tensor<f32>, !stablehlo.token>
!state = tuple<tensor<i1>, !inner>

// CHECK-LABEL: func @deep_and_empty
// CHECK: %[[R:.*]]:4 = stablehlo.while(%[[N:[^ ]*]] = %arg1, %[[P:[^ ]*]] = %{{[0-9]+}}, %[[X:[^ ]*]] = %{{[0-9]+}}, %[[T:[^ ]*]] = %{{[0-9]+}})
// CHECK-SAME: attributes {unknown = 1 : i64}
// CHECK-NEXT: cond {
// CHECK-NEXT: stablehlo.return %[[P]] :
// CHECK-NEXT: } do {
// CHECK-NEXT: stablehlo.return %[[N]], %[[P]], %[[X]], %[[T]] :
// CHECK-NEXT: }
// CHECK-NEXT: %[[EMPTY:.*]] = stablehlo.tuple
// CHECK-NEXT: %[[INNER:.*]] = stablehlo.tuple %[[EMPTY]], %[[R]]#2, %[[R]]#3 :
// CHECK-NEXT: return %[[INNER]] :
func.func @deep_and_empty(%state: !state, %n: tensor<i32>) -> !inner {
  %r:2 = stablehlo.while(%m = %n, %s = %state) : tensor<i32>, !state attributes {unknown = 1}
  cond {
    %go = stablehlo.get_tuple_element %s[0] : (!state) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    stablehlo.return %m, %s : tensor<i32>, !state
  }
  %inner = stablehlo.get_tuple_element %r#1[1] : (!state) -> !inner
  return %inner : !inner
}

// CHECK-LABEL: func @no_leaves
// CHECK-NEXT: mhlo.while()
// CHECK-NOT: tuple
func.func @no_leaves(%go: tensor<i1>) {
  %nothing = "mhlo.tuple"() : () -> tuple<>
  %r = "mhlo.while"(%nothing) ({
  ^bb0(%s: tuple<>):
    mhlo.return %go : tensor<i1>
  }, {
  ^bb0(%s: tuple<>):
    mhlo.return %s : tuple<>
  }) : (tuple<>) -> tuple<>
  return
}
