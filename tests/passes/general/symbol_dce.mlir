// RUN: skerry-opt %s --symbol-dce | FileCheck %s

// CHECK-NOT: @dead
// CHECK: func.func @main(
// CHECK-NEXT: x.op
// CHECK-NEXT: return
// CHECK-NEXT: }
// CHECK-NEXT: func.func private @in_dictionary(
// CHECK-NEXT: func.func private @in_dialect_attribute(
// CHECK-NEXT: module @library
// CHECK-NEXT: func.func nested @used(
// CHECK-NEXT: func.func private @through_used(
// CHECK-NEXT: }
// CHECK-NOT: @dead
func.func private @dead_ping() attributes {x.next = @dead_pong}
func.func private @dead_pong() attributes {x.next = @dead_ping}
ml_program.global private @dead_global(dense<1.0> : tensor<f32>) : tensor<f32>
func.func @main() {
  "x.op"() {a = {b = [@in_dictionary]}, c = #tf_type.func<@in_dialect_attribute, {}>, d = @library::@used} : () -> ()
  return
}
func.func private @in_dictionary()
func.func private @in_dialect_attribute()
module @library attributes {sym_visibility = "private"} {
  func.func nested @used() attributes {x.next = @through_used}
  func.func private @through_used()
  func.func nested @dead_nested()
}
module @dead_module attributes {sym_visibility = "private"} {
  func.func @dead_public() {
    return
  }
}
