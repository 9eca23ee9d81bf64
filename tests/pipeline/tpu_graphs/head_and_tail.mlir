module attributes {tf.devices=["/job:localhost/replica:0/task:0/device:CPU:0","/job:localhost/replica:0/task:0/device:TPU:0","/job:localhost/replica:0/task:0/device:TPU:1","/job:localhost/replica:0/task:0/device:TPU_SYSTEM:0"], tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "resource"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = true, tf.entry_function = {control_outputs = "matmul/ReadVariableOp", inputs = "x,p,matmul_readvariableop_resource", outputs = "identity_1_RetVal,identity_2_RetVal"}} {
    %0:2 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_2 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_main", device = ""} : () -> ()
      %control_3 = tf_executor.island(%control_2) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %control_4 = tf_executor.island(%control_2) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = true, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 2 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %outputs_5, %control_6 = tf_executor.island(%control_4) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_7, %control_8 = tf_executor.island(%control_4) wraps "tf.ReadVariableOp"(%arg2) {_tpu_replicate = "cluster_main", device = ""} : (tensor<!tf_type.resource<tensor<4x4xf32>>>) -> tensor<*xf32>
      %control_9 = tf_executor.island(%control_8) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_10, %control_11 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1, %arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>, tensor<i1>) -> tensor<*xi1>
      %outputs_12, %control_13 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_10) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_14, %control_15 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_16, %control_17 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs_0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_18, %control_19 = tf_executor.island wraps "tf.TPUReplicatedInput"(%outputs_14, %outputs_16) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_20, %control_21 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_18) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_22, %control_23 = tf_executor.island wraps "tf.Cos"(%outputs_20) {_tpu_replicate = "cluster_main", _xla_outside_compilation = "0", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_24, %control_25 = tf_executor.island wraps "tf.MatMul"(%outputs_22, %outputs_7) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_26, %control_27 = tf_executor.island wraps "tf.Exp"(%outputs_24) {_tpu_replicate = "cluster_main", _xla_outside_compilation = "1", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_28, %control_29 = tf_executor.island wraps "tf.Identity"(%outputs_26) {_tpu_output_identity = true, _tpu_replicate = "cluster_main", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_30:2, %control_31 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_28) {device = ""} : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
      %outputs_32, %control_33 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_30#0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_34, %control_35 = tf_executor.island(%control_9) wraps "tf.Identity"(%outputs_32) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_36, %control_37 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_30#1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_38, %control_39 = tf_executor.island(%control_9) wraps "tf.Identity"(%outputs_36) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_34, %outputs_38, %control_8 : tensor<*xf32>, tensor<*xf32>, !tf_executor.control
    }
    return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
  }
}
