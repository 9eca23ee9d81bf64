// RUN: skerry-opt %s --inline --tf-executor-graph-pruning --check | FileCheck %s

!f = tensor<f32>
!r = tensor<!tf_type.resource<tensor<f32>>>

// The read waits for the write only through an argument that the callee ignores.
// CHECK-LABEL: @ignored_argument
func.func @ignored_argument(%v: !r, %x: !f) -> !f {
  %z = tf_executor.graph {
    // CHECK: %outputs, %control = tf_executor.island {
    %a, %c = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!r, !f) -> ()
      tf_executor.yield %x : !f
    }
    // CHECK: tf_executor.island(%control) {
    %b, %d = tf_executor.island {
      %dead = func.call @second(%a, %x) : (!f, !f) -> !f
      %r = "tf.ReadVariableOp"(%v) : (!r) -> !f
      tf_executor.yield %r : !f
    }
    tf_executor.fetch %b, %c : !f, !tf_executor.control
  }
  return %z : !f
}

// CHECK-LABEL: @pruned_user
func.func @pruned_user(%v: !r, %x: !f) -> !f {
  %z = tf_executor.graph {
    // CHECK: %outputs, %control = tf_executor.island {
    %a, %c = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!r, !f) -> ()
      tf_executor.yield %x : !f
    }
    // CHECK: tf_executor.island(%control) {
    // CHECK-NOT: tf.Neg
    %b, %d = tf_executor.island {
      tf_executor.graph {
        %n, %e = tf_executor.island wraps "tf.Neg"(%a) : (!f) -> !f
        tf_executor.fetch
      }
      %r = "tf.ReadVariableOp"(%v) : (!r) -> !f
      tf_executor.yield %r : !f
    }
    tf_executor.fetch %b, %c : !f, !tf_executor.control
  }
  return %z : !f
}

// CHECK-LABEL: @in_a_branch
func.func @in_a_branch(%p: tensor<i1>, %x: !f) -> !f {
  %z = tf_executor.graph {
    %no, %yes, %c = tf_executor.Switch %x, %p : !f
    // CHECK: "tf.Identity"(%trueOutput)
    %b, %d = tf_executor.island {
      %r = func.call @second(%yes, %x) : (!f, !f) -> !f
      tf_executor.yield %r : !f
    }
    tf_executor.fetch %b : !f
  }
  return %z : !f
}

func.func private @second(%a: !f, %b: !f) -> !f {
  return %b : !f
}
