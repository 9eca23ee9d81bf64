// RUN: skerry-opt %s --tf-device-cluster-outlining | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-NEXT: %[[R:.*]] = "tf_device.cluster_func"(%arg1, %arg0) <{func = @main_0}> {device = "d"}
// CHECK-NEXT: return %[[R]]
// CHECK: func.func private @_func(%arg0: tensor<f32>, %arg1: tensor<f32>)
// CHECK-NEXT: "tf.Sub"(%arg0, %arg1)
// CHECK: func.func private @main_0(%arg0: tensor<f32>, %arg1: tensor<f32>)
// CHECK-NEXT: %[[NEG:.*]] = "tf.Neg"(%arg0)
// CHECK-NEXT: "tf_device.cluster_func"(%[[NEG]], %arg1) <{func = @_func}>
func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %outer = "tf_device.cluster"() ({
    %n = "tf.Neg"(%y) : (tensor<f32>) -> tensor<f32>
    %inner = "tf_device.cluster"() ({
      %d = "tf.Sub"(%n, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tf_device.return %d : tensor<f32>
    }) : () -> tensor<f32>
    tf_device.return %inner : tensor<f32>
  }) {_cluster_outlined_function_name = "main", device = "d"} : () -> tensor<f32>
  return %outer : tensor<f32>
}
