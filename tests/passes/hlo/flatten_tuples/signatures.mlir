// RUN: skerry-opt %s --flatten-tuples | FileCheck %s
// RUN: skerry-opt %s --flatten-tuples | not grep 'tuple<'

!pair = tuple<tensor<f32>, tensor<i32>>

// CHECK-LABEL: func @attributes
// CHECK-SAME: %arg0: tensor<f32> {a.b = "kept", mhlo.parameter_replication = [true], mhlo.sharding = "{replicated}"}
// CHECK-SAME: %arg1: tensor<i32> {a.b = "kept", mhlo.parameter_replication = [false], mhlo.sharding = "{maximal device=0}"}
// CHECK-SAME: %arg2: tensor<i1> {tf.aliasing_output = 2 : i32}
// CHECK-SAME: -> (tensor<f32> {mhlo.sharding = ""}, tensor<i32> {mhlo.sharding = "\08\01"}, tensor<i1> {a.c})
// CHECK-NEXT: %[[R:.*]]:2 = call @declared(%arg0, %arg1)
// CHECK-NEXT: return %[[R]]#0, %[[R]]#1, %arg2 :
func.func @attributes(
    %nothing: tuple<> {a.b = "gone"},
    %t: !pair {a.b = "kept", mhlo.parameter_replication = [true, false], mhlo.sharding = "{ {replicated}, {maximal device=0} }"},
    %p: tensor<i1> {tf.aliasing_output = 1 : i32}
) -> (!pair {mhlo.sharding = "\08\02*\00*\02\08\01"}, tensor<i1> {a.c}) {
  %r = call @declared(%t) : (!pair) -> !pair
  return %r, %p : !pair, tensor<i1>
}

// CHECK: func private @declared(tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
func.func private @declared(!pair) -> !pair

// CHECK: module @nested
// CHECK: func @declared(%arg0: tensor<f32>, %arg1: tensor<i32>, %arg2: tensor<i1>)
// CHECK: return %arg0, %arg1 :
// CHECK: %[[R:.*]]:2 = stablehlo.composite "a.b" %arg0, %arg1, %arg2
// CHECK-NEXT: return %[[R]]#0, %[[R]]#1 :
module @nested {
  func.func @declared(%t: !pair, %p: tensor<i1>) -> !pair {
    %c = tensor.extract %p[] : tensor<i1>
    cf.cond_br %c, ^done, ^again
  ^done:
    return %t : !pair
  ^again:
    %r = stablehlo.composite "a.b" %t, %p {decomposition = @declared} : (!pair, tensor<i1>) -> !pair
    return %r : !pair
  }
}
