// RUN: skerry-opt %s --tf-functional-to-executor-conversion | FileCheck %s
// RUN: skerry-opt %s --tf-functional-to-executor-conversion --tf-functional-to-executor-conversion | FileCheck %s

// CHECK-LABEL: func @results
// CHECK-NEXT: %[[GRAPH:.*]]:2 = tf_executor.graph {
// CHECK-NEXT:   %[[OUT:.*]]:2, %{{.*}} = tf_executor.island {
// CHECK-NEXT:     %[[SIN:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT:     tf_executor.yield %arg0, %[[SIN]] :
// CHECK-NEXT:   }
// CHECK-NEXT:   tf_executor.fetch %[[OUT]]#0, %[[OUT]]#1 :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[GRAPH]]#0, %[[GRAPH]]#1
func.func @results(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %sin = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %x, %sin : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func @only_effects
// CHECK: %[[DONE:.*]] = tf_executor.island
// CHECK: tf_executor.fetch %[[DONE]] : !tf_executor.control
module {
  func.func @only_effects(%text: tensor<!tf_type.string>) {
    "tf.PrintV2"(%text) : (tensor<!tf_type.string>) -> ()
    return
  }
}

// CHECK-LABEL: func private @declared()
// CHECK-NOT: tf_executor
func.func private @declared()

func.func @two_blocks() {
  cf.br ^end
^end:
  return
}
