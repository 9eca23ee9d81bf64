// RUN: skerry-opt %s --tf-merge-control-flow | FileCheck %s

!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!any = tensor<*x!tf_type.resource>

// An empty device is no device. Shapes follow the results that are kept.
// CHECK-LABEL: func @attributes
// CHECK: %[[IF:.*]] = "tf.IfRegion"(%arg0) <{_then_func_name = "first", is_stateless = false}>
// CHECK: }) {_output_shapes = [#tf_type.shape<2>], device = "", note = 1 : i64, other} : (tensor<i1>) -> tensor<2xf32>
// CHECK-NEXT: tf_device.return %[[IF]]
func.func @attributes(%p: tensor<i1>, %x: !t, %y: tensor<2xf32>) -> tensor<2xf32> {
  %out = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({ "tf.Yield"(%x) : (!t) -> () }, { "tf.Yield"(%x) : (!t) -> () })
      {_output_shapes = [#tf_type.shape<>], _then_func_name = "first", device = "", is_stateless = true, note = 1} : (tensor<i1>) -> !t
    %b = "tf.IfRegion"(%p) ({ "tf.Yield"(%y) : (tensor<2xf32>) -> () }, { "tf.Yield"(%y) : (tensor<2xf32>) -> () })
      {_else_func_name = "second", _output_shapes = [#tf_type.shape<2>], is_stateless = false, note = 2, other} : (tensor<i1>) -> tensor<2xf32>
    tf_device.return %b : tensor<2xf32>
  }) : () -> tensor<2xf32>
  return %out : tensor<2xf32>
}

// The second conditional writes through the handle that the first chose, so the read sinks.
// CHECK-LABEL: func @chosen_handle
// CHECK: "tf.IfRegion"
// CHECK-NEXT: %[[CAST:.*]] = "tf.Cast"(%arg2)
// CHECK-NEXT: "tf.AssignVariableOp"(%[[CAST]], %arg1)
// CHECK-NOT: "tf.IfRegion"
// CHECK: }) : (tensor<i1>) -> ()
// CHECK-NEXT: "tf.ReadVariableOp"(%arg3)
func.func @chosen_handle(%p: tensor<i1>, %x: !t, %v: !h, %w: !h) -> !t {
  %out = "tf_device.cluster"() ({
    %h = "tf.IfRegion"(%p) ({ "tf.Yield"(%v) : (!h) -> () }, { "tf.Yield"(%w) : (!h) -> () }) {is_stateless = true} : (tensor<i1>) -> !any
    "tf.IfRegion"(%p) ({
      "tf.AssignVariableOp"(%h, %x) : (!any, !t) -> ()
      "tf.Yield"() : () -> ()
    }, { "tf.Yield"() : () -> () }) {is_stateless = false} : (tensor<i1>) -> ()
    %r = "tf.ReadVariableOp"(%w) : (!h) -> !t
    "tf.IfRegion"(%p) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
    tf_device.return %r : !t
  }) : () -> !t
  return %out : !t
}

// A value that is only handed on passes through every member, and a member's operands stay above.
// CHECK-LABEL: func @handed_on
// CHECK: %[[ABS:.*]] = "tf.Abs"
// CHECK-NEXT: "tf.IfRegion"
// CHECK-NEXT: "tf.Yield"(%arg1)
// CHECK-NEXT: }, {
// CHECK-NEXT: "tf.Yield"(%[[ABS]])
// CHECK-NOT: "tf.IfRegion"
func.func @handed_on(%p: tensor<i1>, %x: !t, %y: !t) -> !t {
  %out = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({ "tf.Yield"(%x) : (!t) -> () }, { "tf.Yield"(%y) : (!t) -> () }) {is_stateless = true} : (tensor<i1>) -> !t
    %b = "tf.IfRegion"(%p) ({ "tf.Yield"(%a) : (!t) -> () }, { "tf.Yield"(%a) : (!t) -> () }) {is_stateless = true} : (tensor<i1>) -> !t
    %abs = "tf.Abs"(%y) : (!t) -> !t
    %c = "tf.IfRegion"(%p) ({ "tf.Yield"(%b) : (!t) -> () }, { "tf.Yield"(%abs) : (!t) -> () }) {is_stateless = true} : (tensor<i1>) -> !t
    tf_device.return %c : !t
  }) : () -> !t
  return %out : !t
}

// CHECK-LABEL: func @outside_a_cluster
// CHECK: "tf.IfRegion"
// CHECK: "tf.IfRegion"
func.func @outside_a_cluster(%p: tensor<i1>) {
  "tf.IfRegion"(%p) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  "tf.IfRegion"(%p) ({ "tf.Yield"() : () -> () }, { "tf.Yield"() : () -> () }) {is_stateless = true} : (tensor<i1>) -> ()
  return
}
