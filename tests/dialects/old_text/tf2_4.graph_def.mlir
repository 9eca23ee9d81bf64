

module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @main() {
    tf_executor.graph {
      %output, %token, %control = tf_executor.NextIteration.Source : tensor<*xi32> {T = i32, device = ""}
      %outputs, %control_0 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<1.000000e+00> : tensor<1xf32>} : () -> tensor<1xf32>
      %outputs_1, %control_2 = tf_executor.island wraps "tf.VariableV2"() {container = "", device = "", shape = #tf.shape<1>, shared_name = ""} : () -> tensor<1x!tf.f32ref>
      %outputs_3, %control_4 = tf_executor.island wraps "tf.AssignAdd"(%outputs_1, %outputs) {T = f32, _class = ["loc:@Variable"], device = "", use_locking = false} : (tensor<1x!tf.f32ref>, tensor<1xf32>) -> tensor<1x!tf.f32ref>
      %outputs_5, %control_6 = tf_executor.island wraps "tf.Identity"(%outputs_1) {_class = ["loc:@Variable"], device = ""} : (tensor<1x!tf.f32ref>) -> tensor<1xf32>
      %outputs_7, %control_8 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<1.000000e+00> : tensor<1xf32>} : () -> tensor<1xf32>
      %outputs_9, %control_10 = tf_executor.island wraps "tf.Assign"(%outputs_1, %outputs_7) {T = f32, _class = ["loc:@Variable"], device = "", use_locking = true, validate_shape = true} : (tensor<1x!tf.f32ref>, tensor<1xf32>) -> tensor<1x!tf.f32ref>
      %outputs_11, %control_12 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<0> : tensor<i32>} : () -> tensor<i32>
      %output_13, %control_14 = tf_executor.Enter %outputs_11 frame "while/while_context" : (tensor<i32>) -> (tensor<*xi32>, !tf_executor.control) {T = i32, device = ""}
      %output_15, %value_index, %control_16 = tf_executor.Merge %output_13, %output : tensor<*xi32> {N = 2 : i64, T = i32, device = ""}
      %outputs_17, %control_18 = tf_executor.island(%control_16) wraps "tf.Const"() {device = "", value = dense<3> : tensor<i32>} : () -> tensor<i32>
      %outputs_19, %control_20 = tf_executor.island wraps "tf.Less"(%output_15, %outputs_17) {device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
      %output_21, %control_22 = tf_executor.LoopCond %outputs_19 : (tensor<*xi1>) -> (tensor<i1>, !tf_executor.control) {device = ""}
      %falseOutput, %trueOutput, %control_23 = tf_executor.Switch %output_15, %output_21 : tensor<*xi32> {T = i32, _class = ["loc:@while/Merge"], device = ""}
      %output_24, %control_25 = tf_executor.Exit %falseOutput : tensor<*xi32> {T = i32, device = ""}
      %outputs_26, %control_27 = tf_executor.island wraps "tf.Identity"(%trueOutput) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
      %outputs_28, %control_29 = tf_executor.island(%control_27) wraps "tf.Const"() {device = "", value = dense<1> : tensor<i32>} : () -> tensor<i32>
      %outputs_30, %control_31 = tf_executor.island wraps "tf.Greater"(%outputs_26, %outputs_28) {device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
      %falseOutput_32, %trueOutput_33, %control_34 = tf_executor.Switch %outputs_30, %outputs_30 : (tensor<*xi1>, tensor<*xi1>) -> (tensor<*xi1>, tensor<*xi1>, !tf_executor.control) {T = i1, device = ""}
      %outputs_35, %control_36 = tf_executor.island wraps "tf.Identity"(%falseOutput_32) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_37, %control_38 = tf_executor.island(%control_36) wraps "tf.Const"() {device = "", value = dense<2> : tensor<i32>} : () -> tensor<i32>
      %outputs_39, %control_40 = tf_executor.island wraps "tf.Identity"(%trueOutput_33) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_41, %control_42 = tf_executor.island(%control_40) wraps "tf.Const"() {device = "", value = dense<1> : tensor<i32>} : () -> tensor<i32>
      %outputs_43, %control_44 = tf_executor.island wraps "tf.Identity"(%outputs_30) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %falseOutput_45, %trueOutput_46, %control_47 = tf_executor.Switch %outputs_26, %outputs_43 : (tensor<*xi32>, tensor<*xi1>) -> (tensor<*xi32>, tensor<*xi32>, !tf_executor.control) {T = i32, _class = ["loc:@while/Identity"], device = ""}
      %outputs_48, %control_49 = tf_executor.island wraps "tf.AddV2"(%trueOutput_46, %outputs_41) {device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %falseOutput_50, %trueOutput_51, %control_52 = tf_executor.Switch %outputs_26, %outputs_43 : (tensor<*xi32>, tensor<*xi1>) -> (tensor<*xi32>, tensor<*xi32>, !tf_executor.control) {T = i32, _class = ["loc:@while/Identity"], device = ""}
      %outputs_53, %control_54 = tf_executor.island wraps "tf.AddV2"(%falseOutput_50, %outputs_37) {device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %output_55, %value_index_56, %control_57 = tf_executor.Merge %outputs_53, %outputs_48 : tensor<*xi32> {N = 2 : i64, T = i32, device = ""}
      tf_executor.NextIteration.Sink[%token] %output_55 : tensor<*xi32> {T = i32, device = ""}
      tf_executor.fetch
    }
    return
  }
}