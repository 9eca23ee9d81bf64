// RUN: skerry-opt %s --split-input-file --tf-group-by-dialect | FileCheck %s

// Arguments come in order of first use, and results in order of definition.
// CHECK-LABEL: func.func @orders(
// CHECK-NEXT: %[[R:.*]]:2 = call @a1(%arg1, %arg0)
// CHECK-NEXT: return %[[R]]#1, %[[R]]#0
func.func @orders(%x: f32, %y: f32) -> (f32, f32) {
  %0 = "a.one"(%y, %x) : (f32, f32) -> f32
  %1 = "a.two"(%0, %y) : (f32, f32) -> f32
  %2 = "a.three"(%1) : (f32) -> f32
  return %2, %0 : f32, f32
}

// -----

// Islands stay in their graph, which moves whole.
// CHECK-LABEL: func.func @graph(
// CHECK-NEXT: call @[[GRAPH:tf_executor[0-9]+]](%arg0)
// CHECK: func.func @[[TF:tf[0-9]+]](
// CHECK-NEXT: tf.Neg
// CHECK: func.func @[[GRAPH]](
// CHECK: tf_executor.island wraps "func.call"(%arg0) <{callee = @[[TF]]}>
func.func @graph(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %n, %c = tf_executor.island wraps "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %n : tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

// Symbols and unknown terminators stay. Values reach later blocks through the call.
// CHECK-LABEL: func.func @staying(
// CHECK-NEXT: %[[V:.*]] = call @a1()
// CHECK-NEXT: "a.symbol"
// CHECK-NEXT: call @a2(%[[V]])
// CHECK-NEXT: "a.jump"()[^bb1]
// CHECK: call @a3(%[[V]])
// CHECK-NEXT: "a.exit"
func.func @staying() {
  %0 = "a.make"() : () -> f32
  "a.symbol"() {sym_name = "s"} : () -> ()
  "a.use"(%0) : (f32) -> ()
  "a.jump"()[^next] : () -> ()
^next:
  "a.use"(%0) : (f32) -> ()
  "a.exit"() : () -> ()
}

// -----

// In a graph region, the ops from a use down to its definition stay.
// CHECK-LABEL: func.func @cycle(
// CHECK: "glue.graph"
// CHECK-NEXT: func.call @a
// CHECK-NEXT: "a.early"
// CHECK-NEXT: "a.between"
// CHECK-NEXT: "a.late"
// CHECK-NEXT: func.call @a
// CHECK-NEXT: "a.end"
func.func @cycle() {
  "glue.graph"() ({
    %0 = "a.first"() : () -> f32
    %1 = "a.early"(%0, %3) : (f32, f32) -> f32
    %2 = "a.between"(%1) : (f32) -> f32
    %3 = "a.late"(%2) : (f32) -> f32
    %4 = "a.after"(%3) : (f32) -> f32
    "a.end"(%4) : (f32) -> ()
  }) : () -> ()
  return
}

// -----

// A function goes to the module of its caller, where the symbols of its ops are.
// CHECK-LABEL: module @inner
// CHECK: call @tf1()
// CHECK: func.func private @callee(
// CHECK-NEXT: func.func @tf1(
// CHECK-NEXT: f = @callee
// CHECK: func.func @beside(
module {
  module @inner {
    func.func @caller() {
      "tf.PartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @callee} : () -> ()
      return
    }
    func.func private @callee()
  }
  func.func @beside() {
    return
  }
}
