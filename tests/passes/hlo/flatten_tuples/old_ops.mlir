// RUN: skerry-opt %s --flatten-tuples | FileCheck %s
// RUN: skerry-opt %s --flatten-tuples | not grep 'tuple<'

!pair = tuple<tensor<2x3xf32>, tensor<4xi32>>

// CHECK-LABEL: func @transfers
// CHECK-NEXT: %[[IN:.*]]:3 = "mhlo.infeed"(%arg0)
// CHECK-SAME{LITERAL}: layout = [[0, 1], [0]]
// CHECK-NEXT: %[[HELD:.*]]:2 = mhlo.optimization_barrier %[[IN]]#0, %[[IN]]#1
// CHECK-NEXT: %[[OUT:.*]] = "mhlo.outfeed"(%[[HELD]]#0, %[[HELD]]#1, %[[IN]]#2)
// CHECK-NEXT: %[[GOT:.*]]:3 = "mhlo.recv"(%[[OUT]])
// CHECK-NEXT: "mhlo.send"(%[[GOT]]#0, %[[GOT]]#1, %[[GOT]]#2)
func.func @transfers(%token: !mhlo.token) -> !mhlo.token {
  %in = "mhlo.infeed"(%token) {layout = [[[0, 1], [0]], unit]} : (!mhlo.token) -> tuple<!pair, !mhlo.token>
  %data = mhlo.get_tuple_element %in[0] : (tuple<!pair, !mhlo.token>) -> !pair
  %t1 = mhlo.get_tuple_element %in[1] : (tuple<!pair, !mhlo.token>) -> !mhlo.token
  %held = "mhlo.optimization_barrier"(%data) : (!pair) -> !pair
  %t2 = "mhlo.outfeed"(%held, %t1) : (!pair, !mhlo.token) -> !mhlo.token
  %got = "mhlo.recv"(%t2) {channel_id = {handle = 1, type = 3}, is_host_transfer = true} : (!mhlo.token) -> tuple<!pair, !mhlo.token>
  %more = mhlo.get_tuple_element %got[0] : (tuple<!pair, !mhlo.token>) -> !pair
  %t3 = mhlo.get_tuple_element %got[1] : (tuple<!pair, !mhlo.token>) -> !mhlo.token
  %t4 = "mhlo.send"(%more, %t3) {channel_id = {handle = 2, type = 2}, is_host_transfer = true} : (!pair, !mhlo.token) -> !mhlo.token
  return %t4 : !mhlo.token
}

// CHECK-LABEL: func @branches
// CHECK-NEXT: %[[R:.*]]:2 = "mhlo.case"(%arg0) ({
// CHECK-NEXT: mhlo.return %arg1, %arg2 :
// CHECK-NEXT: }, {
// CHECK-NEXT: mhlo.return %arg3, %arg4 :
// CHECK: return %[[R]]#0, %[[R]]#1 :
func.func @branches(%index: tensor<i32>, %a: !pair, %b: !pair) -> !pair {
  %r = "mhlo.case"(%index, %a, %b) ({
  ^bb0(%t: !pair):
    mhlo.return %t : !pair
  }, {
  ^bb0(%t: !pair):
    mhlo.return %t : !pair
  }) : (tensor<i32>, !pair, !pair) -> !pair
  return %r : !pair
}

// CHECK-LABEL: func @variadic_reduce
// CHECK-NEXT: %[[R:.*]]:2 = mhlo.reduce
// CHECK: mhlo.return %{{.*}}, %{{.*}} : tensor<f32>, tensor<f32>
// CHECK: return %[[R]]#0, %[[R]]#1 :
func.func @variadic_reduce(%x: tensor<4xf32>, %zero: tensor<f32>) -> tuple<tensor<f32>, tensor<f32>> {
  %r = "mhlo.reduce"(%x, %x, %zero, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>, %d: tensor<f32>):
    %sum = mhlo.add %a, %c : tensor<f32>
    %most = mhlo.maximum %b, %d : tensor<f32>
    %both = mhlo.tuple %sum, %most : tuple<tensor<f32>, tensor<f32>>
    mhlo.return %both : tuple<tensor<f32>, tensor<f32>>
  }) {dimensions = dense<0> : tensor<1xi64>} : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> tuple<tensor<f32>, tensor<f32>>
  return %r : tuple<tensor<f32>, tensor<f32>>
}
