// RUN: skerry-opt %s --tf-group-by-dialect=top-level=a,b --tf-group-by-dialect=top-level=a,b | FileCheck %s

// CHECK: "a.holder"
// CHECK-NEXT: func.call @[[GLUE:glue[0-9]+]]()
// CHECK-NEXT: "b.end"
// CHECK: func.func @[[GLUE]]()
// CHECK-NOT: func.func
func.func @main() {
  "a.holder"() ({
    "glue.op"() : () -> ()
    "b.end"() : () -> ()
  }) : () -> ()
  return
}
