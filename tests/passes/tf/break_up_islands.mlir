// RUN: skerry-opt %s --tf-executor-break-up-islands | FileCheck %s
// RUN: skerry-opt %s --tf-executor-break-up-islands --tf-executor-break-up-islands | FileCheck %s

!t = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
!ctl = !tf_executor.control

// Reads of one variable run side by side, between its writes. Another variable goes its own way.
// CHECK-LABEL: func @two_variables
// CHECK:      %[[SET:[^ ]*]] = tf_executor.island wraps "tf.AssignVariableOp"(%arg0, %arg2)
// CHECK-NEXT: %[[A:[^ ]*]], %[[READ_A:[^ ]*]] = tf_executor.island(%[[SET]]) wraps "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: %[[B:[^ ]*]], %[[READ_B:[^ ]*]] = tf_executor.island(%[[SET]]) wraps "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: %[[OTHER:[^ ]*]] = tf_executor.island wraps "tf.AssignVariableOp"(%arg1, %[[A]])
// CHECK-NEXT: %[[RESET:[^ ]*]] = tf_executor.island(%[[READ_A]], %[[READ_B]]) wraps "tf.AssignVariableOp"(%arg0, %arg2)
// CHECK-NEXT: %[[DONE:[^ ]*]] = tf_executor.island(%[[OTHER]], %[[RESET]]) wraps "tf.NoOp"
// CHECK-NEXT: tf_executor.fetch %[[B]], %[[DONE]] :
func.func @two_variables(%v: !var, %w: !var, %x: !t) -> !t {
  %result = tf_executor.graph {
    %out, %c = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!var, !t) -> ()
      %a = "tf.ReadVariableOp"(%v) : (!var) -> !t
      %b = "tf.ReadVariableOp"(%v) : (!var) -> !t
      "tf.AssignVariableOp"(%w, %a) : (!var, !t) -> ()
      "tf.AssignVariableOp"(%v, %x) : (!var, !t) -> ()
      tf_executor.yield %b : !t
    }
    tf_executor.fetch %out : !t
  }
  return %result : !t
}

// The write stood in an island that waited for the read, though it does not use its value.
// CHECK-LABEL: func @ordered_by_a_neighbours_input
// CHECK:      %[[OLD:[^ ]*]], %[[READ:[^ ]*]] = tf_executor.island wraps "tf.ReadVariableOp"
// CHECK-NEXT: tf_executor.island(%[[READ]]) wraps "tf.AssignVariableOp"
// CHECK-NEXT: tf_executor.island wraps "tf.Neg"(%[[OLD]])
func.func @ordered_by_a_neighbours_input(%v: !var, %x: !t) -> !t {
  %result = tf_executor.graph {
    %old, %c0 = tf_executor.island wraps "tf.ReadVariableOp"(%v) : (!var) -> !t
    %out, %c1 = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!var, !t) -> ()
      %negated = "tf.Neg"(%old) : (!t) -> !t
      tf_executor.yield %negated : !t
    }
    tf_executor.fetch %out : !t
  }
  return %result : !t
}

// The write happened only when its island's branch was taken.
// CHECK-LABEL: func @stays_in_its_branch
// CHECK:      %{{.*}}, %[[TAKEN:[^ ]*]] = tf_executor.island wraps "tf.Identity"(%trueOutput)
// CHECK-NEXT: tf_executor.island(%[[TAKEN]]) wraps "tf.AssignVariableOp"
// CHECK-NEXT: tf_executor.island wraps "tf.Neg"(%trueOutput)
func.func @stays_in_its_branch(%v: !var, %x: !t, %p: tensor<i1>) -> !t {
  %result = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : !t
    %out, %c1 = tf_executor.island {
      "tf.AssignVariableOp"(%v, %x) : (!var, !t) -> ()
      %negated = "tf.Neg"(%yes) : (!t) -> !t
      tf_executor.yield %negated : !t
    }
    %either, %which, %c2 = tf_executor.Merge %no, %out : !t
    tf_executor.fetch %either : !t
  }
  return %result : !t
}

// An argument that passes through a dead island is dead too.
// CHECK-LABEL: func @passes_through_a_branch
// CHECK:      %{{.*}}, %[[NEG:[^ ]*]] = tf_executor.island wraps "tf.Neg"(%trueOutput)
// CHECK-NEXT: %[[COPY:[^ ]*]], %{{.*}} = tf_executor.island(%[[NEG]]) wraps "tf.Identity"(%arg0)
// CHECK-NEXT: tf_executor.Merge %falseOutput, %[[COPY]]
func.func @passes_through_a_branch(%x: !t, %p: tensor<i1>) -> !t {
  %result = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : !t
    %out, %c1 = tf_executor.island {
      %negated = "tf.Neg"(%yes) : (!t) -> !t
      tf_executor.yield %x : !t
    }
    %either, %which, %c2 = tf_executor.Merge %no, %out : !t
    tf_executor.fetch %either : !t
  }
  return %result : !t
}

// What a call does is read from its callee.
// CHECK-LABEL: func @calls
// CHECK:      %[[CALL:[^ ]*]] = tf_executor.island wraps "tf.PartitionedCall"
// CHECK-NEXT: tf_executor.island(%[[CALL]]) wraps "tf.ReadVariableOp"
func.func @calls(%v: !var) -> !t {
  %result = tf_executor.graph {
    %out, %c = tf_executor.island {
      "tf.PartitionedCall"(%v) {config = "", config_proto = "", executor_type = "", f = @double} : (!var) -> ()
      %value = "tf.ReadVariableOp"(%v) : (!var) -> !t
      tf_executor.yield %value : !t
    }
    tf_executor.fetch %out : !t
  }
  return %result : !t
}

// A function that is no graph stays as it is.
// CHECK-LABEL: func private @double
// CHECK-NEXT: = "tf.ReadVariableOp"
func.func private @double(%v: !var) {
  %value = "tf.ReadVariableOp"(%v) : (!var) -> !t
  "tf.AssignAddVariableOp"(%v, %value) : (!var, !t) -> ()
  return
}

func.func private @look(%v: !var) {
  %value = "tf.ReadVariableOp"(%v) : (!var) -> !t
  return
}

// The fetch comes to wait for a stateful conditional, but not for one that would start a write.
// CHECK-LABEL: func @stateful_conditional
// CHECK:      %[[IF:[^ ]*]] = tf_executor.island wraps "tf.If"{{.*}}@look
// CHECK-NEXT: tf_executor.island wraps "tf.If"{{.*}}@double
// CHECK-NEXT: tf_executor.fetch %[[IF]] :
func.func @stateful_conditional(%v: !var, %p: tensor<i1>) {
  tf_executor.graph {
    %r = tf_executor.island wraps "tf.If"(%p, %v) {else_branch = @look, is_stateless = false, then_branch = @look} : (tensor<i1>, !var) -> ()
    %c = tf_executor.island wraps "tf.If"(%p, %v) {else_branch = @double, is_stateless = false, then_branch = @double} : (tensor<i1>, !var) -> ()
  }
  return
}

// tf.Identity takes tensors only.
// CHECK-LABEL: func @empty_islands
// CHECK:      "tf.NoOp"
// CHECK:      "tf.IdentityN"(%arg0, %arg0)
// CHECK:      tf_executor.island {
// CHECK-NEXT:   tf_executor.yield %arg1 : index
func.func @empty_islands(%x: !t, %i: index) {
  tf_executor.graph {
    %c = tf_executor.island {}
    %pair:3 = tf_executor.island { tf_executor.yield %x, %x : !t, !t }
    %scalar:2 = tf_executor.island { tf_executor.yield %i : index }
  }
  return
}
