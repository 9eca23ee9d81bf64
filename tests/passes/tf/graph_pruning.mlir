// RUN: skerry-opt %s --tf-executor-graph-pruning | FileCheck %s
// RUN: skerry-opt %s --tf-executor-graph-pruning=ops-to-preserve=tf.Tan,tf.Exp | FileCheck %s --check-prefix=KEEP

!t = tensor<f32>

// CHECK-LABEL: func @side_branch
// CHECK-NEXT: tf_executor.graph
// CHECK-NEXT:   "tf.Sin"
// CHECK-NEXT:   "tf.NoOp"
// CHECK-NEXT:   "tf_device.cluster"
// CHECK-NOT:    "tf.Tan"
// CHECK:        tf_executor.fetch
// KEEP-LABEL: func @side_branch
// KEEP: "tf.Cos"
// KEEP: "tf.Tan"
func.func @side_branch(%x: !t) -> !t {
  %result = tf_executor.graph {
    %captured, %c0 = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
    %unused, %c1 = tf_executor.island wraps "tf.Cos"(%x) : (!t) -> !t
    %awaited = tf_executor.island wraps "tf.NoOp"() : () -> ()
    %out, %c2 = tf_executor.island(%awaited) wraps "tf_device.cluster"() ({
      tf_device.return %captured : !t
    }) : () -> !t
    %end, %c3 = tf_executor.island wraps "tf.Tan"(%unused) : (!t) -> !t
    tf_executor.fetch %out : !t
  }
  return %result : !t
}

// A back edge stays with the value that it carries, and goes with it.
// CHECK-LABEL: func @two_back_edges
// CHECK-NEXT: tf_executor.graph
// CHECK-NEXT:   NextIteration.Source : tensor<f32>
// CHECK-NEXT:   "tf.Neg"
// CHECK-NEXT:   NextIteration.Sink
// CHECK-NEXT:   tf_executor.fetch
func.func @two_back_edges() -> !t {
  %result = tf_executor.graph {
    %live:3 = tf_executor.NextIteration.Source : !t
    %dead:3 = tf_executor.NextIteration.Source : tensor<i8>
    %next, %c = tf_executor.island wraps "tf.Neg"(%live#0) : (!t) -> !t
    tf_executor.NextIteration.Sink[%live#1] %next : !t
    tf_executor.NextIteration.Sink[%dead#1] %dead#0 : tensor<i8>
    tf_executor.fetch %live#0 : !t
  }
  return %result : !t
}

// CHECK-LABEL: func @main
// CHECK: "tf.Sin"
func.func @main(%x: !t) {
  tf_executor.graph {
    %y, %c = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
  }
  return
}

// CHECK-LABEL: module @imported_with_fetches
// CHECK:      tf_executor.graph
// CHECK-NEXT:   tf_executor.fetch
module @imported_with_fetches {
  func.func @main(%x: !t) attributes {tf.entry_function = {inputs = "x", outputs = ""}} {
    tf_executor.graph {
      %y, %c = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
    }
    return
  }
}
