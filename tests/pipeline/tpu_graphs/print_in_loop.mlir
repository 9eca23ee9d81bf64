module attributes {tf.devices=["/job:localhost/replica:0/task:0/device:CPU:0","/job:localhost/replica:0/task:0/device:TPU:0","/job:localhost/replica:0/task:0/device:TPU:1","/job:localhost/replica:0/task:0/device:TPU_SYSTEM:0"], tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i1> {tf._user_specified_name = "p"}, %arg2: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "input_5"}) -> tensor<*xf32> attributes {allow_soft_placement = true, tf.entry_function = {control_outputs = "while,assert_less/Assert/AssertGuard", inputs = "x,p,while_input_5", outputs = "identity_1_RetVal"}} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %control_0 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_main", device = ""} : () -> ()
      %control_1 = tf_executor.island(%control_0) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %control_2 = tf_executor.island(%control_0) wraps "tf.TPUReplicateMetadata"() <{allow_soft_placement = true, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _tpu_replicate = "cluster_main", device = ""} : () -> ()
      %outputs_3, %control_4 = tf_executor.island(%control_2) wraps "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_5, %control_6 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<"Condition x < y did not hold element-wise:"> : tensor<!tf_type.string>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_7, %control_8 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<"x (strided_slice:0) = "> : tensor<!tf_type.string>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_9, %control_10 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<"y (assert_less/y:0) = "> : tensor<!tf_type.string>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<!tf_type.string>
      %outputs_11, %control_12 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_13, %control_14 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_15, %control_16 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_17, %control_18 = tf_executor.island wraps "tf.Range"(%outputs_15, %outputs_11, %outputs_13) {_tpu_replicate = "cluster_main", device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_19, %control_20 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<1.000000e+09> : tensor<f32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<f32>
      %outputs_21, %control_22 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_23, %control_24 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<3> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_25, %control_26 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_27, %control_28 = tf_executor.island wraps "tf.Range"(%outputs_25, %outputs_23, %outputs_21) {_tpu_replicate = "cluster_main", device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_29, %control_30 = tf_executor.island wraps "tf.Sub"(%outputs_23, %outputs_25) {_tpu_replicate = "cluster_main", device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_31, %control_32 = tf_executor.island wraps "tf.FloorDiv"(%outputs_29, %outputs_21) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %outputs_33, %control_34 = tf_executor.island wraps "tf.FloorMod"(%outputs_29, %outputs_21) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %outputs_35, %control_36 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<2xi32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<2xi32>
      %outputs_37, %control_38 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<1> : tensor<2xi32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<2xi32>
      %outputs_39, %control_40 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<1> : tensor<2xi32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<2xi32>
      %outputs_41, %control_42 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_43, %control_44 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_45, %control_46 = tf_executor.island wraps "tf.NotEqual"(%outputs_33, %outputs_43) <{incompatible_shape_error = true}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi1>
      %outputs_47, %control_48 = tf_executor.island wraps "tf.Cast"(%outputs_45) <{Truncate = false}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi32>
      %outputs_49, %control_50 = tf_executor.island wraps "tf.AddV2"(%outputs_31, %outputs_47) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
      %outputs_51, %control_52 = tf_executor.island(%control_2) wraps "tf.Const"() <{value = dense<0> : tensor<i32>}> {_tpu_replicate = "cluster_main", device = ""} : () -> tensor<i32>
      %outputs_53, %control_54 = tf_executor.island wraps "tf.Maximum"(%outputs_49, %outputs_51) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
      %outputs_55, %control_56 = tf_executor.island wraps "tf.TPUReplicatedInput"(%arg1) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<i1>) -> tensor<*xi1>
      %outputs_57, %control_58 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_55) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_59, %control_60 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %outputs_61, %control_62 = tf_executor.island wraps "tf.TPUReplicatedInput"(%outputs_59) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_63, %control_64 = tf_executor.island(%control_2) wraps "tf.Identity"(%outputs_61) {_tpu_input_identity = true, _tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_65:7, %control_66 = tf_executor.island wraps "tf.While"(%outputs_41, %outputs_53, %outputs_25, %outputs_63, %outputs_23, %arg2, %outputs_21) <{body = @while_body_5830, cond = @while_cond_5820, is_stateless = false, parallel_iterations = 10 : i64, shape_invariant}> {_num_original_outputs = 7 : i64, _read_only_resource_inputs = [], _tpu_replicate = "cluster_main", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<i32>, tensor<*xi32>, tensor<i32>, tensor<*xf32>, tensor<i32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<4x4xf32>, tensor<i32>, tensor<!tf_type.resource>, tensor<i32>)
      %outputs_67, %control_68 = tf_executor.island wraps "tf.StridedSlice"(%outputs_65#3, %outputs_35, %outputs_37, %outputs_39) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 3 : i64}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<4x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_69, %control_70 = tf_executor.island wraps "tf.Less"(%outputs_67, %outputs_19) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
      %outputs_71, %control_72 = tf_executor.island wraps "tf.All"(%outputs_69, %outputs_17) <{keep_dims = false}> {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>, tensor<*xi32>) -> tensor<*xi1>
      %outputs_73, %control_74 = tf_executor.island wraps "tf.If"(%outputs_71, %outputs_71, %outputs_67, %outputs_19) <{else_branch = @assert_less_Assert_AssertGuard_false_6420, is_stateless = false, then_branch = @assert_less_Assert_AssertGuard_true_6410}> {_read_only_resource_inputs = [], _tpu_replicate = "cluster_main", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<*xi1>, tensor<*xi1>, tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
      %control_75 = tf_executor.island(%control_66, %control_74) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_76, %control_77 = tf_executor.island wraps "tf.Identity"(%outputs_73) {_tpu_replicate = "cluster_main", device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      %outputs_78, %control_79 = tf_executor.island wraps "tf.Identity"(%outputs_65#3) {_tpu_output_identity = true, _tpu_replicate = "cluster_main", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<4x4xf32>) -> tensor<*xf32>
      %outputs_80, %control_81 = tf_executor.island wraps "tf.TPUReplicatedOutput"(%outputs_78) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_82, %control_83 = tf_executor.island(%control_1) wraps "tf.Identity"(%outputs_80) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_84, %control_85 = tf_executor.island(%control_75) wraps "tf.Identity"(%outputs_82) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.fetch %outputs_84, %control_66, %control_74 : tensor<*xf32>, !tf_executor.control, !tf_executor.control
    }
    return %0 : tensor<*xf32>
  }
  func.func private @while_body_5830(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "Maximum"}, %arg2: tensor<i32>, %arg3: tensor<4x4xf32>, %arg4: tensor<i32> {tf._user_specified_name = "range/limit"}, %arg5: tensor<!tf_type.resource<tensor<4x4xf32>>> {tf._user_specified_name = "resource"}, %arg6: tensor<i32> {tf._user_specified_name = "range/delta"}) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<i32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i32>) attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0:7 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<2xi32>}> {device = ""} : () -> tensor<2xi32>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<2xi32>}> {device = ""} : () -> tensor<2xi32>
      %outputs_6, %control_7 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<2xi32>}> {device = ""} : () -> tensor<2xi32>
      %outputs_8, %control_9 = tf_executor.island wraps "tf.AddV2"(%arg2, %arg6) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_10, %control_11 = tf_executor.island wraps "tf.Mul"(%arg3, %outputs_0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<*xf32>
      %control_12 = tf_executor.island wraps "tf.AssignAddVariableOp"(%arg5, %outputs_10) {device = ""} : (tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<*xf32>) -> ()
      %outputs_13, %control_14 = tf_executor.island wraps "tf.StridedSlice"(%outputs_10, %outputs_2, %outputs_4, %outputs_6) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 3 : i64}> {device = ""} : (tensor<*xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
      %outputs_15, %control_16 = tf_executor.island wraps "tf.StringFormat"(%arg2, %outputs_13) <{placeholder = "{}", strtemplate = "%s", summarize = 3 : i64}> {device = "", template = "{} {}"} : (tensor<i32>, tensor<*xf32>) -> tensor<*x!tf_type.string>
      %control_17 = tf_executor.island wraps "tf.PrintV2"(%outputs_15) <{end = "\0A", output_stream = "stderr"}> {device = ""} : (tensor<*x!tf_type.string>) -> ()
      %control_18 = tf_executor.island(%control_17, %control_12) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_19, %control_20 = tf_executor.island(%control_18) wraps "tf.Identity"(%arg1) {device = ""} : (tensor<i32>) -> tensor<*xi32>
      %outputs_21, %control_22 = tf_executor.island(%control_18) wraps "tf.Identity"(%outputs_8) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
      %outputs_23, %control_24 = tf_executor.island(%control_18) wraps "tf.Identity"(%outputs_10) {device = ""} : (tensor<*xf32>) -> tensor<*xf32>
      %outputs_25, %control_26 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi32>
      %outputs_27, %control_28 = tf_executor.island(%control_18) wraps "tf.Identity"(%outputs_25) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
      tf_executor.fetch %outputs_27, %outputs_19, %outputs_21, %outputs_23, %arg4, %arg5, %arg6, %control_17, %control_12 : tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<i32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i32>, !tf_executor.control, !tf_executor.control
    }
    return %0#0, %0#1, %0#2, %0#3, %0#4, %0#5, %0#6 : tensor<*xi32>, tensor<*xi32>, tensor<*xi32>, tensor<*xf32>, tensor<i32>, tensor<!tf_type.resource<tensor<4x4xf32>>>, tensor<i32>
  }
  func.func private @while_cond_5820(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "Maximum"}, %arg2: tensor<i32>, %arg3: tensor<4x4xf32>, %arg4: tensor<i32> {tf._user_specified_name = "range/limit"}, %arg5: tensor<!tf_type.resource<tensor<4x4xf32>>>, %arg6: tensor<*xi32>) -> tensor<*xi1> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Less"(%arg2, %arg4) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Less"(%arg0, %arg1) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<*xi1>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.LogicalAnd"(%outputs_0, %outputs) {device = ""} : (tensor<*xi1>, tensor<*xi1>) -> tensor<*xi1>
      %outputs_4, %control_5 = tf_executor.island wraps "tf.Identity"(%outputs_2) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      tf_executor.fetch %outputs_4 : tensor<*xi1>
    }
    return %0 : tensor<*xi1>
  }
  func.func private @assert_less_Assert_AssertGuard_false_6420(%arg0: tensor<i1> {tf._user_specified_name = "assert_less/All"}, %arg1: tensor<f32> {tf._user_specified_name = "strided_slice"}, %arg2: tensor<f32> {tf._user_specified_name = "assert_less/y"}) -> tensor<*xi1> attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<"Condition x < y did not hold element-wise:"> : tensor<!tf_type.string>}> {device = ""} : () -> tensor<!tf_type.string>
      %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<"x (strided_slice:0) = "> : tensor<!tf_type.string>}> {device = ""} : () -> tensor<!tf_type.string>
      %outputs_2, %control_3 = tf_executor.island wraps "tf.Const"() <{value = dense<"y (assert_less/y:0) = "> : tensor<!tf_type.string>}> {device = ""} : () -> tensor<!tf_type.string>
      %control_4 = tf_executor.island wraps "tf.Assert"(%arg0, %outputs, %outputs_0, %arg1, %outputs_2, %arg2) <{summarize = 3 : i64}> {_has_manual_control_dependencies = true, device = ""} : (tensor<i1>, tensor<!tf_type.string>, tensor<!tf_type.string>, tensor<f32>, tensor<!tf_type.string>, tensor<f32>) -> ()
      %outputs_5, %control_6 = tf_executor.island(%control_4) wraps "tf.Identity"(%arg0) {device = ""} : (tensor<i1>) -> tensor<*xi1>
      %control_7 = tf_executor.island(%control_4) wraps "tf.NoOp"() {device = ""} : () -> ()
      %outputs_8, %control_9 = tf_executor.island(%control_7) wraps "tf.Identity"(%outputs_5) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      tf_executor.fetch %outputs_8, %control_4 : tensor<*xi1>, !tf_executor.control
    }
    return %0 : tensor<*xi1>
  }
  func.func private @assert_less_Assert_AssertGuard_true_6410(%arg0: tensor<i1> {tf._user_specified_name = "assert_less/All"}, %arg1: tensor<f32>, %arg2: tensor<f32>) -> tensor<*xi1> attributes {tf._construction_context = "kEagerRuntime"} {
    %0 = tf_executor.graph {
      %control = tf_executor.island wraps "tf.NoOp"() {_has_manual_control_dependencies = true, device = ""} : () -> ()
      %outputs, %control_0 = tf_executor.island(%control) wraps "tf.Identity"(%arg0) {device = ""} : (tensor<i1>) -> tensor<*xi1>
      %outputs_1, %control_2 = tf_executor.island wraps "tf.Identity"(%outputs) {device = ""} : (tensor<*xi1>) -> tensor<*xi1>
      tf_executor.fetch %outputs_1 : tensor<*xi1>
    }
    return %0 : tensor<*xi1>
  }
}
