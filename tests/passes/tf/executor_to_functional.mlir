// RUN: skerry-opt %s --tf-executor-to-functional-conversion | FileCheck %s

!t = tensor<f32>

// CHECK-LABEL: func @nested_graphs
// CHECK-NEXT: %[[SIN:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT: "tf.Log"(%[[SIN]])
// CHECK-NEXT: %[[OUT:.*]] = "tf_device.cluster"
// CHECK-NEXT:   %[[COS:.*]] = "tf.Cos"(%[[SIN]])
// CHECK-NEXT:   tf_device.return %[[COS]]
// CHECK:      return %[[OUT]], %arg0
func.func @nested_graphs(%x: !t) -> (!t, !t) {
  %results:2 = tf_executor.graph {
    %sin, %c0 = tf_executor.island wraps "tf.Sin"(%x) : (!t) -> !t
    %passed, %c1 = tf_executor.island { tf_executor.yield %sin : !t }
    %unfetched, %c2 = tf_executor.island wraps "tf.Log"(%passed) : (!t) -> !t
    %out, %c3 = tf_executor.island wraps "tf_device.cluster"() ({
      %inner = tf_executor.graph {
        %cos, %c4 = tf_executor.island(%c0) wraps "tf.Cos"(%passed) : (!t) -> !t
        tf_executor.fetch %cos : !t
      }
      tf_device.return %inner : !t
    }) : () -> !t
    tf_executor.fetch %out, %x, %c1 : !t, !t, !tf_executor.control
  }
  return %results#0, %results#1 : !t, !t
}
