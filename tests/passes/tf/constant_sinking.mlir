// RUN: skerry-opt %s --tf-device-constant-sinking | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-NEXT: %[[KEPT:.*]] = "tf.Const"() <{value = dense<2.0
// CHECK-NEXT: "tf_device.cluster"
// CHECK-NEXT: %[[ONE:.*]] = "tf.Const"() <{value = dense<1.0
// CHECK-NEXT: "tf_device.launch"
// CHECK-NEXT: "tf.Mul"(%[[ONE]], %[[ONE]])
// CHECK: "tf_device.cluster"
// CHECK-NEXT: %[[TWO:.*]] = "tf.Const"() <{value = dense<2.0
// CHECK-NEXT: tf_device.return %[[TWO]]
// CHECK: return %[[KEPT]]
func.func @main() -> tensor<f32> {
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  "tf_device.cluster"() ({
    "tf_device.launch"() ({
      %m = "tf.Mul"(%one, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tf_device.return
    }) {device = "d"} : () -> ()
    tf_device.return
  }) : () -> ()
  %r = "tf_device.cluster"() ({
    tf_device.return %two : tensor<f32>
  }) : () -> tensor<f32>
  return %two : tensor<f32>
}
