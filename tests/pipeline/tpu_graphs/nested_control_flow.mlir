module attributes {tf.devices=["/job:localhost/replica:0/task:0/device:CPU:0","/job:localhost/replica:0/task:0/device:TPU:0","/job:localhost/replica:0/task:0/device:TPU:1","/job:localhost/replica:0/task:0/device:TPU_SYSTEM:0"], tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "input_4"}) -> (tensor<*xf32>, tensor<*xf32>) attributes {allow_soft_placement = true, tf.entry_function = {control_outputs = "while", inputs = "x,p,while_input_4", outputs = "identity_1_RetVal,identity_2_RetVal"}} {
    %0:2 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_2 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_main", device = ""} : () -> ()
      %control_3 = tf_executor.island(%control_2) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %control_4 = tf_executor.island(%control_2) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = true, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 2 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %outputs_5, %control_6 = tf_executor.island(%control_4) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_7, %control_8 = tf_executor.island(%control_4) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_9, %control_10 = tf_executor.island(%control_4) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_11, %control_12 = tf_executor.island(%control_4) wraps "tf.Const"() <{value = dense<-1> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_13, %control_14 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1, %arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>, tensor<i1>) -> tensor<*xi1>
      %outputs_15, %control_16 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_13) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_17, %control_18 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_19, %control_20 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs_0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_21, %control_22 = tf_executor.island wraps "tf.TPUReplicatedInput"(%outputs_17, %outputs_19) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_23, %control_24 = tf_executor.island(%control_4) wraps "tf.Identity"(%outputs_21) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_25:6, %control_26 = tf_executor.island wraps "tf.While"(%outputs_9, %outputs_11, %outputs_5, %outputs_23, %arg2, %outputs_15) <{body = @while_body_1030, cond = @while_cond_1020, is_stateless = false, parallel_iterations = 10 : i64, shape_invariant}> {_num_original_outputs = 6 : i64, _read_only_resource_inputs = [4], _tpu_replicate = "cluster_main", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<*xf32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<*xi1>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<4x4xf32>, tensor<!tf_type.resource>, tensor<i1>)
      %control_27 = tf_executor.island(%control_26) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_28, %control_29 = tf_executor.island wraps "tf.Identity"(%outputs_25#3) {_tpu_output_identity = true, _tpu_replicate = "cluster_main", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<4x4xf32>) -> tensor<*xf32>
      %outputs_30:2, %control_31 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_28) {device = ""} : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
      %outputs_32, %control_33 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_30#0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_34, %control_35 = tf_executor.island(%control_27) wraps "tf.Identity"(%outputs_32) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_36, %control_37 = tf_executor.island(%control_3) wraps "tf.Identity"(%outputs_30#1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_38, %control_39 = tf_executor.island(%control_27) wraps "tf.Identity"(%outputs_36) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_34, %outputs_38, %control_26 : tensor<*xf32>, tensor<*xf32>, !tf_executor.control
    }
    return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
  }
  func.func private @while_body_1030(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<4x4xf32>, %arg4: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "input_2"}, %arg5: tensor<i1> {tf._user_specified_name = "replicated_input_1"}) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i1>) attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0:6 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.AddV2"(%arg2, %outputs) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.If"(%arg5, %arg2, %arg3, %arg4) <{else_branch = @while_cond_false_1200, is_stateless = false, then_branch = @while_cond_true_1190}> {_read_only_resource_inputs = [3], _xla_propagate_compile_time_consts = true, device = ""} : (tensor<i1>, tensor<i32>, tensor<4x4xf32>, tensor<!tf_type.resource<tensor<4x4xf32>>>) -> tensor<*xf32>
      %control_6 = tf_executor.island(%control_5) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_7, %control_8 = tf_executor.island(%control_6) wraps "tf.Identity"(%outputs_2) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
      %outputs_9, %control_10 = tf_executor.island wraps "tf.Identity"(%outputs_4) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_11, %control_12 = tf_executor.island(%control_6) wraps "tf.Identity"(%outputs_9) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_13, %control_14 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs_0) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_15, %control_16 = tf_executor.island(%control_6) wraps "tf.Identity"(%outputs_13) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
      %outputs_17, %control_18 = tf_executor.island(%control_6) wraps "tf.Identity"(%arg1) {device = ""} : (tensor<i32>) -> tensor<*xi32>
      tf_executor.fetch %outputs_15, %outputs_17, %outputs_7, %outputs_11, %arg4, %arg5, %control_5 : tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i1>, !tf_executor.control
    }
    return %0#0, %0#1, %0#2, %0#3, %0#4, %0#5 : tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i1>
  }
  func.func private @while_cond_1020(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<4x4xf32>, %arg4: tensor<!tf_type.resource<tensor<4x4xf32>>>, %arg5: tensor<*xi1>) -> tensor<*xi1> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<3> : tensor<i32>}> {device = ""} : () -> tensor<i32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Less"(%arg2, %outputs) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Identity"(%outputs_0) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      tf_executor.fetch %outputs_2 : tensor<*xi1>
    }
    return %0 : tensor<*xi1>
  }
  func.func private @while_cond_false_1200(%arg0: tensor<i32>, %arg1: tensor<4x4xf32> {tf._user_specified_name = "while/Placeholder_1"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "resource"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.ReadVariableOp"(%arg2) {device = ""} : (tensor<!tf_type.resource<tensor<4x4xf32>>>) -> tensor<*xf32>
      %control_0 = tf_executor.island(%control) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_1, %control_2 = tf_executor.island wraps "tf.MatMul"(%arg1, %outputs) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {device = ""} : (tensor<4x4xf32>, tensor<*xf32>) -> tensor<*xf32>
      %outputs_3, %control_4 = tf_executor.island(%control_0) wraps "tf.Identity"(%outputs_1) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_3, %control : tensor<*xf32>, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
  func.func private @while_cond_true_1190(%arg0: tensor<i32> {tf._user_specified_name = "while/Placeholder"}, %arg1: tensor<4x4xf32> {tf._user_specified_name = "while/Placeholder_1"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>>) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {device = ""} : () -> tensor<i32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Greater"(%arg0, %outputs) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.If"(%outputs_0, %arg1) <{else_branch = @while_cond_cond_false_1260, is_stateless = true, then_branch = @while_cond_cond_true_1250}> {Tcond = i1, Tin = [f32], Tout = [f32], _read_only_resource_inputs = [], _xla_propagate_compile_time_consts = true, device = "", output_shapes = [#tf_type.shape<4x4>]} : (tensor<*xi1>, tensor<4x4xf32>) -> tensor<*xf32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.Identity"(%outputs_2) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_6, %control_7 = tf_executor.island wraps "tf.Identity"(%outputs_4) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_6 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @while_cond_cond_false_1260(%arg0: tensor<4x4xf32> {tf._user_specified_name = "while/Placeholder_1"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Identity"(%outputs_0) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_2 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @while_cond_cond_true_1250(%arg0: tensor<4x4xf32> {tf._user_specified_name = "while/Placeholder_1"}) -> tensor<*xf32> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Mul"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Sin"(%outputs_0) {_xla_outside_compilation = "0", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.EnsureShape"(%outputs_2) <{shape = #tf_type.shape<4x4>}> {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_6, %control_7 = tf_executor.island wraps "tf.Identity"(%outputs_4) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_6 : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
}
