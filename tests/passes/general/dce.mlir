// RUN: skerry-opt %s --dce | FileCheck %s

!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @nothing_needed
// CHECK-NEXT: return
func.func @nothing_needed(%p: tensor<i1>) {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !h
  %a = "tf.ReadVariableOp"(%v) : (!h) -> !t
  %b = "tf.IfRegion"(%p) ({ "tf.Yield"(%a) : (!t) -> () }, { "tf.Yield"(%a) : (!t) -> () }) {is_stateless = false} : (tensor<i1>) -> !t
  %c = func.call @pure(%b) : (!t) -> !t
  return
}

// CHECK-LABEL: func @effects_stay
// CHECK-NEXT: tf.Neg
// CHECK-NEXT: tf.PartitionedCall
// CHECK-NEXT: tf.CheckNumerics
// CHECK-NEXT: some.op
// CHECK-NEXT: stablehlo.custom_call @logs
// CHECK-NEXT: return
func.func @effects_stay(%x: !t, %v: !h) {
  %a = "tf.Neg"(%x) : (!t) -> !t
  "tf.PartitionedCall"(%v, %a) {config = "", config_proto = "", executor_type = "", f = @writes} : (!h, !t) -> ()
  %b = "tf.CheckNumerics"(%x) {message = ""} : (!t) -> !t
  %c = "some.op"() : () -> !t
  %d = stablehlo.custom_call @logs(%x) {has_side_effect = true} : (!t) -> !t
  %e = stablehlo.custom_call @computes(%x) : (!t) -> !t
  return
}

// CHECK-LABEL: func @defined_in_a_later_block
// CHECK-NOT: tf.
func.func @defined_in_a_later_block(%x: !t) {
  cf.br ^define
^use:
  %b = "tf.Abs"(%a) : (!t) -> !t
  return
^define:
  %a = "tf.Neg"(%x) : (!t) -> !t
  cf.br ^use
}

// Only the unused tf.Identity ties the write to the true side of the Switch.
// CHECK-LABEL: func @graph
// CHECK: tf_executor.Switch
// CHECK-NEXT: tf_executor.island {
// CHECK-NEXT: tf.Identity
// CHECK-NEXT: tf.AssignVariableOp
// CHECK-NOT: tf_executor.island
func.func @graph(%p: tensor<i1>, %x: !t, %v: !h) {
  tf_executor.graph {
    %false, %true, %switched = tf_executor.Switch %x, %p : !t
    %written = tf_executor.island {
      %a = "tf.Identity"(%true) : (!t) -> !t
      %b = "tf.Neg"(%x) : (!t) -> !t
      "tf.AssignVariableOp"(%v, %x) : (!h, !t) -> ()
      tf_executor.yield
    }
    %c, %unused = tf_executor.island wraps "tf.Abs"(%false) : (!t) -> !t
    tf_executor.fetch %written : !tf_executor.control
  }
  return
}

// CHECK-LABEL: func private @pure
func.func private @pure(%x: !t) -> !t {
  return %x : !t
}

func.func private @writes(%v: !h, %x: !t) {
  "tf.AssignVariableOp"(%v, %x) : (!h, !t) -> ()
  return
}
