// RUN: skerry-opt %s --tf-executor-island-coarsening | FileCheck %s

!t = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
!ctl = !tf_executor.control

// Edges of both kinds turn into the order of ops, and only fetched values leave the island.
// CHECK-LABEL: func @training_step
// CHECK:      %[[OUT:.*]], %[[DONE:.*]] = tf_executor.island {
// CHECK-NEXT:   %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT:   %[[NEW:.*]] = "tf.Sub"(%[[OLD]], %arg1)
// CHECK-NEXT:   "tf.AssignVariableOp"(%arg0, %[[NEW]])
// CHECK-NEXT:   tf_executor.yield %[[OLD]] :
// CHECK-NEXT: }
// CHECK-NEXT: tf_executor.fetch %[[OUT]], %[[DONE]] :
func.func @training_step(%weight: !var, %step: !t) -> !t {
  %result = tf_executor.graph {
    %old, %read = tf_executor.island wraps "tf.ReadVariableOp"(%weight) : (!var) -> !t
    %new, %c = tf_executor.island wraps "tf.Sub"(%old, %step) : (!t, !t) -> !t
    %write = tf_executor.island(%read) wraps "tf.AssignVariableOp"(%weight, %new) : (!var, !t) -> ()
    tf_executor.fetch %old, %write, %read : !t, !ctl, !ctl
  }
  return %result : !t
}

// A print that always runs must not die with the branch that uses its result.
// CHECK-LABEL: func @effect_before_a_branch
// CHECK: %[[SHOWN:.*]], %{{.*}} = tf_executor.island wraps "tf.Print"
// CHECK: tf_executor.island wraps "tf.Mul"(%trueOutput, %[[SHOWN]])
func.func @effect_before_a_branch(%x: !t, %p: tensor<i1>) -> !t {
  %result = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : !t
    %shown, %c1 = tf_executor.island wraps "tf.Print"(%x) {message = "x"} : (!t) -> !t
    %product, %c2 = tf_executor.island wraps "tf.Mul"(%yes, %shown) : (!t, !t) -> !t
    %either, %which, %c3 = tf_executor.Merge %no, %product : !t
    tf_executor.fetch %either : !t
  }
  return %result : !t
}

// A value that both branches use stays outside both. One that a single branch uses may join it.
// CHECK-LABEL: func @shared_by_branches
// CHECK:      %[[SHARED:.*]], %{{.*}} = tf_executor.island wraps "tf.Sin"
// CHECK-NEXT: tf_executor.island {
// CHECK-NEXT:   %[[OWN:.*]] = "tf.Cos"
// CHECK-NEXT:   "tf.AddN"(%falseOutput, %[[SHARED]], %[[OWN]])
// CHECK:      tf_executor.island wraps "tf.Mul"(%trueOutput, %[[SHARED]])
func.func @shared_by_branches(%x: !t, %p: tensor<i1>) -> !t {
  %result = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : !t
    %shared, %c1 = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
    %own, %c2 = tf_executor.island wraps "tf.Cos"(%x) : (!t) -> !t
    %sum, %c3 = tf_executor.island wraps "tf.AddN"(%no, %shared, %own) : (!t, !t, !t) -> !t
    %product, %c4 = tf_executor.island wraps "tf.Mul"(%yes, %shared) : (!t, !t) -> !t
    %either, %which, %c5 = tf_executor.Merge %sum, %product : !t
    tf_executor.fetch %either : !t
  }
  return %result : !t
}

// The result must not wait in one island with a control that may be dead.
// CHECK-LABEL: func @fetches_a_branch
// CHECK:      %[[PRINTED:[^ ]*]] = tf_executor.island wraps "tf.PrintV2"
// CHECK-NEXT: tf_executor.fetch %arg0, %[[PRINTED]] :
func.func @fetches_a_branch(%text: tensor<!tf_type.string>, %p: tensor<i1>) -> tensor<!tf_type.string> {
  %result = tf_executor.graph {
    %no, %yes, %c = tf_executor.Switch %text, %p : tensor<!tf_type.string>
    %printed = tf_executor.island wraps "tf.PrintV2"(%yes) : (tensor<!tf_type.string>) -> ()
    tf_executor.fetch %text, %printed : tensor<!tf_type.string>, !ctl
  }
  return %result : tensor<!tf_type.string>
}

// An inner graph that waited for an outer island is ordered by its place instead.
// CHECK-LABEL: func @inner_graph_waits
// CHECK:      tf_executor.island {
// CHECK-NEXT:   "tf.First"
// CHECK-NEXT:   tf_executor.graph {
// CHECK-NEXT:     = tf_executor.island {
// CHECK-NEXT:       "tf.Second"
// CHECK:      } {note = "kept"}
func.func @inner_graph_waits() {
  tf_executor.graph {
    %first = tf_executor.island {
      "tf.First"() : () -> ()
    } {note = "kept"}
    %outer = tf_executor.island {
      tf_executor.graph {
        %second = tf_executor.island(%first) wraps "tf.Second"() : () -> ()
        tf_executor.fetch %second : !ctl
      }
    }
    tf_executor.fetch %outer : !ctl
  }
  return
}
