module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @__inference_f_137(%arg0: tensor<2x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}, %arg2: tensor<*x!tf_type.resource> {tf._user_specified_name = "input_0"}, %arg3: tensor<*x!tf_type.resource> {tf._user_specified_name = "input_0"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = false, tf.entry_function = {control_outputs = "cond,cond_1", inputs = "x,p,cond_input_0,cond_1_input_0", outputs = "identity_1_RetVal,identity_2_RetVal"}} {
    %0:2 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_0 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_f", device = ""} : () -> ()
      %control_1 = tf_executor.island(%control_0) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_f", device = ""} : () -> ()
      %control_2 = tf_executor.island(%control_0) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = false, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 2 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_f", device = ""} : () -> ()
      %outputs_3, %control_4 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> {_tpu_replicate = "cluster_f", device = ""} : () -> tensor<2xi32>
      %outputs_5, %control_6 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> {_tpu_replicate = "cluster_f", device = ""} : () -> tensor<2xi32>
      %outputs_7, %control_8 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_tpu_replicate = "cluster_f", device = ""} : () -> tensor<f32>
      %outputs_9, %control_10 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_tpu_replicate = "cluster_f", device = ""} : () -> tensor<f32>
      %outputs_11, %control_12 = tf_executor.island(%control_2) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_f", device = ""} : () -> tensor<!tf_type.string>
      %outputs_13, %control_14 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1, %arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>, tensor<i1>) -> tensor<*xi1>
      %outputs_15, %control_16 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_13) {_tpu_input_identity = true, _tpu_replicate = "cluster_f", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_17, %control_18 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<2x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_19, %control_20 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg0, %outputs_17) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<2x4xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_21, %control_22 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_19) {_tpu_input_identity = true, _tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_23, %control_24 = tf_executor.island wraps "tf.Sum"(%outputs_21, %outputs_3) <{keep_dims = false}> {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_25, %control_26 = tf_executor.island wraps "tf.Greater"(%outputs_23, %outputs_7) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
      %outputs_27, %control_28 = tf_executor.island wraps "tf.If"(%outputs_25, %outputs_21) <{else_branch = @cond_2_false_1000, is_stateless = true, then_branch = @cond_2_true_990}> {Tcond = i1, Tin = [f32], Tout = [f32], _read_only_resource_inputs = [], _tpu_replicate = "cluster_f", _xla_propagate_compile_time_consts = true, device = "", output_shapes = [#tf_type.shape<2x4>]} : (tensor<*xi1>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_29, %control_30 = tf_executor.island wraps "tf.Identity"(%outputs_27) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_31, %control_32 = tf_executor.island wraps "tf.Sum"(%outputs_21, %outputs_5) <{keep_dims = false}> {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_33, %control_34 = tf_executor.island wraps "tf.Greater"(%outputs_31, %outputs_9) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
      %outputs_35, %control_36 = tf_executor.island wraps "tf.If"(%outputs_33, %outputs_21) <{else_branch = @cond_3_false_1170, is_stateless = true, then_branch = @cond_3_true_1160}> {Tcond = i1, Tin = [f32], Tout = [f32], _read_only_resource_inputs = [], _tpu_replicate = "cluster_f", _xla_propagate_compile_time_consts = true, device = "", output_shapes = [#tf_type.shape<2x4>]} : (tensor<*xi1>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_37, %control_38 = tf_executor.island wraps "tf.Identity"(%outputs_35) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_39, %control_40 = tf_executor.island wraps "tf.If"(%outputs_15, %arg2, %outputs_21) <{else_branch = @cond_false_640, is_stateless = false, then_branch = @cond_true_630}> {_read_only_resource_inputs = [1], _tpu_replicate = "cluster_f", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<*xi1>, tensor<*x!tf_type.resource>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_41, %control_42 = tf_executor.island wraps "tf.Identity"(%outputs_39) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_43, %control_44 = tf_executor.island wraps "tf.If"(%outputs_15, %arg3, %outputs_21) <{else_branch = @cond_1_false_790, is_stateless = false, then_branch = @cond_1_true_780}> {_read_only_resource_inputs = [1], _tpu_replicate = "cluster_f", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<*xi1>, tensor<*x!tf_type.resource>, tensor<*xf32>) -> tensor<*xf32>
      %control_45 = tf_executor.island(%control_40, %control_44) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_46, %control_47 = tf_executor.island wraps "tf.Identity"(%outputs_43) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_48, %control_49 = tf_executor.island wraps "tf.AddV2"(%outputs_41, %outputs_46) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_50, %control_51 = tf_executor.island wraps "tf.AddV2"(%outputs_48, %outputs_29) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_52, %control_53 = tf_executor.island wraps "tf.AddV2"(%outputs_50, %outputs_37) {_tpu_replicate = "cluster_f", device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_54, %control_55 = tf_executor.island wraps "tf.Identity"(%outputs_52) {_tpu_output_identity = true, _tpu_replicate = "cluster_f", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_56:2, %control_57 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_54) {device = ""} : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
      %outputs_58, %control_59 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_56#0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_60, %control_61 = tf_executor.island(%control_45) wraps "tf.Identity"(%outputs_58) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_62, %control_63 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_56#1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_64, %control_65 = tf_executor.island(%control_45) wraps "tf.Identity"(%outputs_62) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_60, %outputs_64, %control_40, %control_44 : tensor<*xf32>, tensor<*xf32>, !tf_executor.control, !tf_executor.control
    }
    return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
  }
  func.func private @cond_2_false_1000(%arg0: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Identity"(%arg0) {device = ""} : (tensor<2x4xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_2_true_990(%arg0: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Mul"(%arg0, %outputs) {device = ""} : (tensor<2x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Identity"(%outputs_0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_2 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_3_false_1170(%arg0: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Identity"(%arg0) {device = ""} : (tensor<2x4xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_3_true_1160(%arg0: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<3.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Mul"(%arg0, %outputs) {device = ""} : (tensor<2x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Identity"(%outputs_0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_2 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_false_640(%arg0: tensor<*x!tf_type.resource>, %arg1: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Identity"(%arg1) {device = ""} : (tensor<2x4xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_true_630(%arg0: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg1: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.ReadVariableOp"(%arg0) {device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %control_0 = tf_executor.island(%control) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_1, %control_2 = tf_executor.island wraps "tf.MatMul"(%arg1, %outputs) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {device = ""} : (tensor<2x4xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_3, %control_4 = tf_executor.island(%control_0) wraps "tf.Identity"(%outputs_1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_3, %control : tensor<*xf32>, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_1_false_790(%arg0: tensor<*x!tf_type.resource>, %arg1: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Neg"(%arg1) {device = ""} : (tensor<2x4xf32>) -> tensor<*xf32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Identity"(%outputs) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_0 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @cond_1_true_780(%arg0: tensor<*x!tf_type.resource> {tf._user_specified_name = "resource"}, %arg1: tensor<2x4xf32> {tf._user_specified_name = "replicated_input_0"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.ReadVariableOp"(%arg0) {device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
      %control_0 = tf_executor.island(%control) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_1, %control_2 = tf_executor.island wraps "tf.AddV2"(%arg1, %outputs) {device = ""} : (tensor<2x4xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_3, %control_4 = tf_executor.island(%control_0) wraps "tf.Identity"(%outputs_1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_3, %control : tensor<*xf32>, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
}
