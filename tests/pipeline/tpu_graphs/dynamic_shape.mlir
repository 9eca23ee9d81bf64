module attributes {tf.devices=["/job:localhost/replica:0/task:0/device:CPU:0","/job:localhost/replica:0/task:0/device:TPU:0","/job:localhost/replica:0/task:0/device:TPU:1","/job:localhost/replica:0/task:0/device:TPU_SYSTEM:0"], tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}) -> tensor<*xf32> attributes {allow_soft_placement = true, tf.entry_function = {control_outputs = "", inputs = "x,p", outputs = "identity_1_RetVal"}} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_0 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_main", device = ""} : () -> ()
      %control_1 = tf_executor.island(%control_0) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %control_2 = tf_executor.island(%control_0) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = true, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %outputs_3, %control_4 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<1xi32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<1xi32>
      %outputs_5, %control_6 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<-1> : tensor<1xi32>}> {_tpu_replicate = "cluster_main", _xla_outside_compilation = "0", device = ""} : () -> tensor<1xi32>
      %outputs_7, %control_8 = tf_executor.island(%control_2) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_9, %control_10 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<f32>
      %outputs_11, %control_12 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>) -> tensor<*xi1>
      %outputs_13, %control_14 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_11) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_15, %control_16 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_17, %control_18 = tf_executor.island wraps "tf.TPUReplicatedInput"(%outputs_15) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_19, %control_20 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_17) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_21, %control_22 = tf_executor.island wraps "tf.Mul"(%outputs_19, %outputs_9) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_23, %control_24 = tf_executor.island wraps "tf.Reshape"(%outputs_21, %outputs_5) {_tpu_replicate = "cluster_main", _xla_outside_compilation = "0", device = ""} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
      %outputs_25:2, %control_26 = tf_executor.island wraps "tf.Unique"(%outputs_23) {_tpu_replicate = "cluster_main", _xla_outside_compilation = "0", device = ""} : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xi32>)
      %outputs_27, %control_28 = tf_executor.island wraps "tf.Sum"(%outputs_25#0, %outputs_3) <{keep_dims = false}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
      %outputs_29, %control_30 = tf_executor.island wraps "tf.AddV2"(%outputs_27, %outputs_19) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_31, %control_32 = tf_executor.island wraps "tf.Identity"(%outputs_29) {_tpu_output_identity = true, _tpu_replicate = "cluster_main", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_33, %control_34 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_31) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_35, %control_36 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_33) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_37, %control_38 = tf_executor.island wraps "tf.Identity"(%outputs_35) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_37 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
}
