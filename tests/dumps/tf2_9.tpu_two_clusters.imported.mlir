module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} {
  func @__inference_f_312(%arg0: tensor<2x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<*x!tf_type.resource>, %arg2: tensor<*x!tf_type.resource>) -> tensor<*xf32> attributes {tf.entry_function = {control_outputs = "matmul/ReadVariableOp,add/ReadVariableOp,CrossReplicaSum,AssignSubVariableOp,CrossReplicaSum_1,AssignSubVariableOp_1,PrintV2,StatefulPartitionedCall", inputs = "x,matmul_readvariableop_resource,add_readvariableop_resource", outputs = "identity_2_RetVal"}} {
    %0 = tf_executor.graph {
      %control = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_f", device = ""} : () -> ()
      %control_0 = tf_executor.island(%control) wraps "tf.NoOp"() {_tpu_replicate = "cluster_f", device = ""} : () -> ()
      %control_1 = tf_executor.island(%control) wraps "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster_f", allow_soft_placement = false, computation_shape = [], device = "", device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", use_spmd_for_xla_partitioning = true, use_tpu = true} : () -> ()
      %outputs, %control_2 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
      %outputs_3, %control_4 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<0> : tensor<1x1xi32>} : () -> tensor<1x1xi32>
      %outputs_5, %control_6 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<0> : tensor<1x1xi32>} : () -> tensor<1x1xi32>
      %outputs_7, %control_8 = tf_executor.island(%control_1) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_f", device = ""} : () -> tensor<!tf_type.string>
      %outputs_9, %control_10 = tf_executor.island(%control_1) wraps "tf.ReadVariableOp"(%arg2) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_11, %control_12 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<[2, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
      %outputs_13, %control_14 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>
      %outputs_15, %control_16 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<[2, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
      %outputs_17, %control_18 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_19:2, %control_20 = tf_executor.island wraps "tf.BroadcastGradientArgs"(%outputs_15, %outputs_17) {_tpu_replicate = "cluster_f", device = ""} : (tensor<2xi32>, tensor<1xi32>) -> (tensor<*xi32>, tensor<*xi32>)
      %outputs_21, %control_22 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_23, %control_24 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_25, %control_26 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<1.000000e-01> : tensor<f32>} : () -> tensor<f32>
      %outputs_27, %control_28 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<1.000000e-01> : tensor<f32>} : () -> tensor<f32>
      %outputs_29, %control_30 = tf_executor.island(%control_1) wraps "tf.Const"() {_tpu_replicate = "cluster_f", device = "", value = dense<1.000000e+00> : tensor<f32>} : () -> tensor<f32>
      %outputs_31, %control_32 = tf_executor.island wraps "tf.Reshape"(%outputs_29, %outputs_13) {_tpu_replicate = "cluster_f", device = ""} : (tensor<f32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_33, %control_34 = tf_executor.island wraps "tf.Tile"(%outputs_31, %outputs_11) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
      %control_35 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_f_1", device = ""} : () -> ()
      %control_36 = tf_executor.island(%control_35) wraps "tf.NoOp"() {_tpu_replicate = "cluster_f_1", device = ""} : () -> ()
      %control_37 = tf_executor.island(%control_35) wraps "tf.TPUReplicateMetadata"() {_tpu_replicate = "cluster_f_1", allow_soft_placement = false, computation_shape = [], device = "", device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", use_spmd_for_xla_partitioning = true, use_tpu = true} : () -> ()
      %outputs_38, %control_39 = tf_executor.island(%control_37) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_f_1", device = ""} : () -> tensor<!tf_type.string>
      %outputs_40, %control_41 = tf_executor.island(%control_1) wraps "tf.ReadVariableOp"(%arg1) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_42, %control_43 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg0) {device = "", index = 0 : i64, is_mirrored_variable = false, is_packed = false} : (tensor<2x4xf32>) -> tensor<*xf32>
      %outputs_44, %control_45 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_42) {_tpu_input_identity = true, _tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_46, %control_47 = tf_executor.island wraps "tf.MatMul"(%outputs_44, %outputs_40) {_tpu_replicate = "cluster_f", device = "", transpose_a = false, transpose_b = false} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_48, %control_49 = tf_executor.island wraps "tf.AddV2"(%outputs_46, %outputs_9) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_50, %control_51 = tf_executor.island wraps "tf.Tanh"(%outputs_48) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_52, %control_53 = tf_executor.island wraps "tf.Sum"(%outputs_50, %outputs) {_tpu_replicate = "cluster_f", device = "", keep_dims = false} : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_54, %control_55 = tf_executor.island wraps "tf.Identity"(%outputs_52) {_tpu_output_identity = true, _tpu_replicate = "cluster_f", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_56, %control_57 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_54) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_58, %control_59 = tf_executor.island(%control_0) wraps "tf.Identity"(%outputs_56) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_60, %control_61 = tf_executor.island wraps "tf.StringFormat"(%outputs_58) {device = "", placeholder = "{}", summarize = 3 : i64, template = "[{}]"} : (tensor<*xf32>) -> tensor<*x!tf_type.string>
      %control_62 = tf_executor.island wraps "tf.PrintV2"(%outputs_60) {device = "", end = "\0A", output_stream = "stderr"} : (tensor<*x!tf_type.string>) -> ()
      %outputs_63, %control_64 = tf_executor.island wraps "tf.TanhGrad"(%outputs_50, %outputs_33) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_65, %control_66 = tf_executor.island wraps "tf.Sum"(%outputs_63, %outputs_23) {_tpu_replicate = "cluster_f", device = "", keep_dims = false} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
      %outputs_67, %control_68 = tf_executor.island wraps "tf.Reshape"(%outputs_65, %outputs_21) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32>
      %outputs_69, %control_70 = tf_executor.island wraps "tf.CrossReplicaSum"(%outputs_67, %outputs_5) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<1x1xi32>) -> tensor<*xf32>
      %outputs_71, %control_72 = tf_executor.island wraps "tf.Mul"(%outputs_27, %outputs_69) {_tpu_replicate = "cluster_f", device = ""} : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
      %control_73 = tf_executor.island(%control_10) wraps "tf.AssignSubVariableOp"(%arg2, %outputs_71) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*x!tf_type.resource>, tensor<*xf32>) -> ()
      %outputs_74, %control_75 = tf_executor.island wraps "tf.MatMul"(%outputs_44, %outputs_63) {_tpu_replicate = "cluster_f", device = "", transpose_a = true, transpose_b = false} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_76, %control_77 = tf_executor.island wraps "tf.CrossReplicaSum"(%outputs_74, %outputs_3) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<1x1xi32>) -> tensor<*xf32>
      %outputs_78, %control_79 = tf_executor.island wraps "tf.Mul"(%outputs_25, %outputs_76) {_tpu_replicate = "cluster_f", device = ""} : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
      %control_80 = tf_executor.island(%control_41) wraps "tf.AssignSubVariableOp"(%arg1, %outputs_78) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*x!tf_type.resource>, tensor<*xf32>) -> ()
      %outputs_81, %control_82 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg0) {device = "", index = 0 : i64, is_mirrored_variable = false, is_packed = false} : (tensor<2x4xf32>) -> tensor<*xf32>
      %outputs_83, %control_84 = tf_executor.island(%control_37) wraps "tf.Identity"(%outputs_81) {_tpu_input_identity = true, _tpu_replicate = "cluster_f_1", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_85, %control_86 = tf_executor.island(%control_80, %control_73) wraps "tf.StatefulPartitionedCall"(%outputs_83, %arg2, %arg1) {_collective_manager_ids = [], _read_only_resource_inputs = [2], _tpu_replicate = "cluster_f_1", config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00", device = "", executor_type = "", f = @__inference_inner_3020} : (tensor<*xf32>, tensor<*x!tf_type.resource>, tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %control_87 = tf_executor.island(%control_41, %control_10, %control_77, %control_80, %control_70, %control_73, %control_62, %control_86) wraps "tf.NoOp"() {_acd_function_control_output = true, device = ""} : () -> ()
      %outputs_88, %control_89 = tf_executor.island wraps "tf.Mul"(%outputs_85, %outputs_58) {_tpu_replicate = "cluster_f_1", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_90, %control_91 = tf_executor.island wraps "tf.Identity"(%outputs_88) {_tpu_output_identity = true, _tpu_replicate = "cluster_f_1", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_92, %control_93 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_90) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_94, %control_95 = tf_executor.island(%control_36) wraps "tf.Identity"(%outputs_92) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_96, %control_97 = tf_executor.island(%control_87) wraps "tf.Identity"(%outputs_94) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_96, %control_41, %control_10, %control_77, %control_80, %control_70, %control_73, %control_62, %control_86 : tensor<*xf32>, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
  func private @__inference_inner_3020(%arg0: tensor<2x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<*x!tf_type.resource>, %arg2: tensor<*x!tf_type.resource>) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.ReadVariableOp"(%arg2) {device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.Const"() {device = "", value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
      %outputs_6, %control_7 = tf_executor.island wraps "tf.MatMul"(%arg0, %outputs) {device = "", transpose_a = false, transpose_b = false} : (tensor<2x4xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_8, %control_9 = tf_executor.island wraps "tf.StridedSlice"(%arg0, %outputs_0, %outputs_2, %outputs_4) {begin_mask = 0 : i64, device = "", ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64} : (tensor<2x4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
      %control_10 = tf_executor.island wraps "tf.AssignAddVariableOp"(%arg1, %outputs_8) {device = ""} : (tensor<*x!tf_type.resource>, tensor<*xf32>) -> ()
      %control_11 = tf_executor.island(%control_10, %control) wraps "tf.NoOp"() {_acd_function_control_output = true, device = ""} : () -> ()
      %outputs_12, %control_13 = tf_executor.island(%control_11) wraps "tf.Identity"(%outputs_6) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_12, %control_10, %control : tensor<*xf32>, !tf_executor.control, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
}
