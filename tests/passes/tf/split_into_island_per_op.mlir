// RUN: skerry-opt %s --tf-executor-split-into-island-per-op | FileCheck %s

!t = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @no_control_edges
// CHECK:      = tf_executor.island wraps "tf.AssignVariableOp"(%arg0, %arg1)
// CHECK-NEXT: %[[VALUE:[^ ]*]], %{{.*}} = tf_executor.island wraps "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: tf_executor.fetch %[[VALUE]], %arg1 : tensor<f32>, tensor<f32>{{$}}
func.func @no_control_edges(%v: !var, %x: !t) -> (!t, !t) {
  %results:2 = tf_executor.graph {
    %out:2, %done = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!var, !t) -> ()
      %value = "tf.ReadVariableOp"(%v) : (!var) -> !t
      tf_executor.yield %value, %x : !t, !t
    }
    tf_executor.fetch %out#0, %out#1, %done : !t, !t, !tf_executor.control
  }
  return %results#0, %results#1 : !t, !t
}

// CHECK-LABEL: func @empty
// CHECK: "tf.Identity"(%arg0)
func.func @empty(%x: !t) -> !t {
  %result = tf_executor.graph {
    %out, %done = tf_executor.island { tf_executor.yield %x : !t }
    tf_executor.fetch %out : !t
  }
  return %result : !t
}

func.func private @declared()
