module attributes {tf.devices=["/job:localhost/replica:0/task:0/device:CPU:0","/job:localhost/replica:0/task:0/device:TPU:0","/job:localhost/replica:0/task:0/device:TPU:1","/job:localhost/replica:0/task:0/device:TPU_SYSTEM:0"], tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "resource"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = true, tf.entry_function = {control_outputs = "PrintV2,AssignAddVariableOp,add_2/ReadVariableOp", inputs = "x,p,assignaddvariableop_resource", outputs = "identity_1_RetVal,identity_2_RetVal"}} {
    %0:2 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_2 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_main", device = ""} : () -> ()
      %control_3 = tf_executor.island(%control_2) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %control_4 = tf_executor.island(%control_2) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = true, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 2 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %outputs_5, %control_6 = tf_executor.island(%control_4) wraps "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<2xi32>
      %outputs_7, %control_8 = tf_executor.island(%control_4) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_9, %control_10 = tf_executor.island(%control_4) wraps "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<f32>
      %outputs_11, %control_12 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1, %arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>, tensor<i1>) -> tensor<*xi1>
      %outputs_13, %control_14 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_11) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_15, %control_16 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_17, %control_18 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs_0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_19, %control_20 = tf_executor.island wraps "tf.TPUReplicatedInput"(%outputs_15, %outputs_17) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_21, %control_22 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_19) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_23, %control_24 = tf_executor.island wraps "tf.Mul"(%outputs_21, %outputs_9) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_25, %control_26 = tf_executor.island wraps "tf.AsString"(%outputs_23) <{fill = "", precision = 2 : i64, scientific = false, shortest = false, width = -1 : i64}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*x!tf_type.string>
      %outputs_27, %control_28 = tf_executor.island wraps "tf.StringToNumber"(%outputs_25) {_tpu_replicate = "cluster_main", device = "", out_type = f32} : (tensor<*x!tf_type.string>) -> tensor<*xf32>
      %control_29 = tf_executor.island wraps "tf.AssignAddVariableOp"(%arg2, %outputs_27) {_tpu_replicate = "cluster_main", device = ""} : (tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<*xf32>) -> ()
      %outputs_30, %control_31 = tf_executor.island(%control_4, %control_29) wraps "tf.ReadVariableOp"(%arg2) {_tpu_replicate = "cluster_main", device = ""} : (tensor<!tf_type.resource<tensor<4x4xf32>>>) -> tensor<*xf32>
      %outputs_32, %control_33 = tf_executor.island wraps "tf.AddV2"(%outputs_27, %outputs_30) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_34, %control_35 = tf_executor.island wraps "tf.Sum"(%outputs_27, %outputs_5) <{keep_dims = false}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_36, %control_37 = tf_executor.island wraps "tf.StringFormat"(%outputs_34) <{placeholder = "{}", strtemplate = "%s", summarize = 3 : i64}> {_tpu_replicate = "cluster_main", device = "", template = "sum {}"} : (tensor<*xf32>) -> tensor<*x!tf_type.string>
      %control_38 = tf_executor.island wraps "tf.PrintV2"(%outputs_36) <{end = "\0A", output_stream = "stderr"}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*x!tf_type.string>) -> ()
      %control_39 = tf_executor.island(%control_38, %control_29, %control_31) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_40, %control_41 = tf_executor.island wraps "tf.Identity"(%outputs_32) {_tpu_output_identity = true, _tpu_replicate = "cluster_main", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_42:2, %control_43 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_40) {device = ""} : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
      %outputs_44, %control_45 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_42#0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_46, %control_47 = tf_executor.island(%control_39) wraps "tf.Identity"(%outputs_44) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_48, %control_49 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_42#1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_50, %control_51 = tf_executor.island(%control_39) wraps "tf.Identity"(%outputs_48) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_46, %outputs_50, %control_38, %control_29, %control_31 : tensor<*xf32>, tensor<*xf32>, !tf_executor.control, !tf_executor.control, !tf_executor.control
    }
    return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
  }
}
