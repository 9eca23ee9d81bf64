module attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 2474 : i32}} {
  func.func @main() {
    tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.Placeholder"() {device = "", shape = #tf_type.shape<8x128>} : () -> tensor<8x128xf32>
      %control_0 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster", device = ""} : () -> ()
      %control_1 = tf_executor.island wraps "tf.NoOp"() {_pivot_for_cluster = "cluster_1", device = ""} : () -> ()
      %outputs_2, %control_3 = tf_executor.island wraps "tf.VarHandleOp"() <{container = "", shared_name = "w"}> {_class = ["loc:@w"], allowed_devices = [], debug_name = "w/", device = ""} : () -> tensor<!tf_type.resource<tensor<128x10xf32>>>
      %outputs_4, %control_5 = tf_executor.island(%control_1) wraps "tf.StatefulPartitionedCall"(%outputs, %outputs_2) <{config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_relay}> : (tensor<8x128xf32>, tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<8x10xf32>
      %outputs_6, %control_7 = tf_executor.island(%control_0) wraps "tf.StatefulPartitionedCall"(%outputs_2) <{config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_relay_0}> : (tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<f32>
      %outputs_8, %control_9 = tf_executor.island wraps "tf.VarIsInitializedOp"(%outputs_2) {device = ""} : (tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<i1>
      %outputs_10, %control_11 = tf_executor.island wraps "tf.ReadVariableOp"(%outputs_2) {device = ""} : (tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<128x10xf32>
      %outputs_12, %control_13 = tf_executor.island wraps "tf.Const"() <{value = dense<0.208514407> : tensor<f32>}> {_class = ["loc:@w"], device = ""} : () -> tensor<f32>
      %outputs_14, %control_15 = tf_executor.island wraps "tf.Const"() <{value = dense<-0.208514407> : tensor<f32>}> {_class = ["loc:@w"], device = ""} : () -> tensor<f32>
      %outputs_16, %control_17 = tf_executor.island wraps "tf.Sub"(%outputs_12, %outputs_14) {_class = ["loc:@w"], device = ""} : (tensor<f32>, tensor<f32>) -> tensor<f32>
      %outputs_18, %control_19 = tf_executor.island wraps "tf.Const"() <{value = dense<[128, 10]> : tensor<2xi32>}> {_class = ["loc:@w"], device = ""} : () -> tensor<2xi32>
      %outputs_20, %control_21 = tf_executor.island wraps "tf.RandomUniform"(%outputs_18) <{seed = 0 : i64, seed2 = 0 : i64}> {_class = ["loc:@w"], device = ""} : (tensor<2xi32>) -> tensor<128x10xf32>
      %outputs_22, %control_23 = tf_executor.island wraps "tf.Mul"(%outputs_20, %outputs_16) {_class = ["loc:@w"], device = ""} : (tensor<128x10xf32>, tensor<f32>) -> tensor<128x10xf32>
      %outputs_24, %control_25 = tf_executor.island wraps "tf.AddV2"(%outputs_22, %outputs_14) {_class = ["loc:@w"], device = ""} : (tensor<128x10xf32>, tensor<f32>) -> tensor<128x10xf32>
      %control_26 = tf_executor.island wraps "tf.AssignVariableOp"(%outputs_2, %outputs_24) <{validate_shape = false}> {device = ""} : (tensor<!tf_type.resource<tensor<128x10xf32>>>, tensor<128x10xf32>) -> ()
      %outputs_27, %control_28 = tf_executor.island(%control_5) wraps "tf.Identity"(%outputs_4) {device = ""} : (tensor<8x10xf32>) -> tensor<8x10xf32>
      %outputs_29, %control_30 = tf_executor.island(%control_7) wraps "tf.Identity"(%outputs_6) {device = ""} : (tensor<f32>) -> tensor<f32>
      tf_executor.fetch
    }
    return
  }
  func.func private @_tpu_v1_compat_relay(%arg0: tensor<8x128xf32>, %arg1: tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<8x10xf32> attributes {_tpu_v1_compat_relay, tf._noinline = true} {
    %0 = "tf.PartitionedCall"(%arg0, %arg1) <{config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func0}> : (tensor<8x128xf32>, tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<8x10xf32>
    return %0 : tensor<8x10xf32>
  }
  func.func private @_tpu_v1_compat_relay_0(%arg0: tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<f32> attributes {_tpu_v1_compat_relay, tf._noinline = true} {
    %0 = "tf.PartitionedCall"(%arg0) <{config = "", config_proto = "", executor_type = "", f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func1}> : (tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  module @_tpu_v1_compat_outlined attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 2474 : i32}} {
    func.func nested @_tpu_v1_compat_outlined_func0(%arg0: tensor<8x128xf32>, %arg1: tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<8x10xf32> {
      %0 = "tf.TPUReplicatedInput"(%arg0) <{index = -1 : i64, is_mirrored_variable = false, is_packed = false}> {device = ""} : (tensor<8x128xf32>) -> tensor<8x128xf32>
      "tf.NoOp"() {_has_manual_control_dependencies = true, _replication_info = "cluster_1", _xla_compile_device_type = "TPU", device = ""} : () -> ()
      "tf.TPUReplicateMetadata"() <{allow_soft_placement = false, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _replication_info = "cluster_1", _xla_compile_device_type = "TPU", device = ""} : () -> ()
      %1 = "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster_1", device = ""} : () -> tensor<!tf_type.string>
      %2 = "tf.Identity"(%0) {_replication_info = "cluster_1", _tpu_input_identity = true, _xla_compile_device_type = "TPU", device = ""} : (tensor<8x128xf32>) -> tensor<8x128xf32>
      %3 = "tf.ReadVariableOp"(%arg1) {_replication_info = "cluster_1", _xla_compile_device_type = "TPU", device = ""} : (tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<128x10xf32>
      %4 = "tf.MatMul"(%2, %3) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {_replication_info = "cluster_1", _xla_compile_device_type = "TPU", device = ""} : (tensor<8x128xf32>, tensor<128x10xf32>) -> tensor<8x10xf32>
      %5 = "tf.Softmax"(%4) {_replication_info = "cluster_1", _xla_compile_device_type = "TPU", device = ""} : (tensor<8x10xf32>) -> tensor<8x10xf32>
      %6 = "tf.Identity"(%5) {_replication_info = "cluster_1", _tpu_output_identity = true, _xla_compile_device_type = "TPU", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<8x10xf32>) -> tensor<8x10xf32>
      %7 = "tf.TPUReplicatedOutput"(%6) {device = ""} : (tensor<8x10xf32>) -> tensor<8x10xf32>
      return %7 : tensor<8x10xf32>
    }
    func.func nested @_tpu_v1_compat_outlined_func1(%arg0: tensor<!tf_type.resource<tensor<128x10xf32>>>) -> tensor<f32> {
      "tf.NoOp"() {_has_manual_control_dependencies = true, _replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> ()
      "tf.TPUReplicateMetadata"() <{allow_soft_placement = false, computation_shape = [], device_assignment = [], host_compute_core = [], num_cores_per_replica = 1 : i64, num_replicas = 1 : i64, padding_map = [], step_marker_location = "STEP_MARK_AT_ENTRY", topology = "", tpu_compile_options_proto = "", use_shardy_partitioner = false, use_spmd_for_xla_partitioning = true, use_tpu = true}> {_has_manual_control_dependencies = true, _replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> ()
      %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> tensor<i32>
      %cst_0 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> tensor<f32>
      %0 = "tf.TPUCompilationResult"() {_tpu_compilation_status = "cluster", device = ""} : () -> tensor<!tf_type.string>
      %cst_1 = "tf.Const"() <{value = dense<0> : tensor<i32>}> {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> tensor<i32>
      %cst_2 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : () -> tensor<i32>
      %1:5 = "tf.While"(%cst_1, %cst_2, %cst, %cst_0, %arg0) <{body = @while_body_5550, cond = @while_cond_5540, is_stateless = false, parallel_iterations = 1 : i64, shape_invariant}> {_num_original_outputs = 5 : i64, _read_only_resource_inputs = [], _replication_info = "cluster", _xla_compile_device_type = "TPU", _xla_propagate_compile_time_consts = true, device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<!tf_type.resource<tensor<128x10xf32>>>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<!tf_type.resource>)
      %2 = "tf.Identity"(%1#0) {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : (tensor<i32>) -> tensor<i32>
      %3 = "tf.Identity"(%1#1) {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : (tensor<i32>) -> tensor<i32>
      %4 = "tf.Identity"(%1#2) {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : (tensor<i32>) -> tensor<i32>
      %5 = "tf.Identity"(%1#3) {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : (tensor<f32>) -> tensor<f32>
      %6 = "tf.Identity"(%1#4) {_replication_info = "cluster", _xla_compile_device_type = "TPU", device = ""} : (tensor<!tf_type.resource>) -> tensor<!tf_type.resource>
      %7 = "tf.Identity"(%5) {_replication_info = "cluster", _tpu_output_identity = true, _xla_compile_device_type = "TPU", device = "/device:TPU_REPLICATED_CORE:0"} : (tensor<f32>) -> tensor<f32>
      %8 = "tf.TPUReplicatedOutput"(%7) {device = ""} : (tensor<f32>) -> tensor<f32>
      return %8 : tensor<f32>
    }
    func.func private @while_body_5550(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<f32>, %arg4: tensor<*x!tf_type.resource> {tf._user_specified_name = "w"}) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<*x!tf_type.resource>) attributes {tf._construction_context = "kEagerRuntime", tf.signature.is_stateful} {
      %0:5 = tf_executor.graph {
        %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<0> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
        %outputs_0, %control_1 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e-01> : tensor<f32>}> {device = ""} : () -> tensor<f32>
        %outputs_2:2, %control_3 = tf_executor.island wraps "tf.InfeedDequeueTuple"() {device = ""} : () -> (tensor<32x128xf32>, tensor<32xi32>)
        %outputs_4, %control_5 = tf_executor.island wraps "tf.Const"() <{value = dense<32> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
        %outputs_6, %control_7 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
        %outputs_8, %control_9 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
        %outputs_10, %control_11 = tf_executor.island wraps "tf.Const"() <{value = dense<0.000000e+00> : tensor<32x10xf32>}> {device = ""} : () -> tensor<32x10xf32>
        %outputs_12, %control_13 = tf_executor.island wraps "tf.Const"() <{value = dense<32> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
        %outputs_14, %control_15 = tf_executor.island wraps "tf.Const"() <{value = dense<3.200000e+01> : tensor<f32>}> {device = ""} : () -> tensor<f32>
        %outputs_16, %control_17 = tf_executor.island wraps "tf.Const"() <{value = dense<1> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
        %outputs_18, %control_19 = tf_executor.island wraps "tf.Const"() <{value = dense<> : tensor<0xi32>}> {device = ""} : () -> tensor<0xi32>
        %outputs_20, %control_21 = tf_executor.island wraps "tf.Const"() <{value = dense<-1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
        %outputs_22, %control_23 = tf_executor.island wraps "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
        %outputs_24, %control_25 = tf_executor.island wraps "tf.Fill"(%outputs_18, %outputs_22) {device = ""} : (tensor<0xi32>, tensor<f32>) -> tensor<f32>
        %outputs_26, %control_27 = tf_executor.island wraps "tf.Reshape"(%outputs_24, %outputs_16) {device = ""} : (tensor<f32>, tensor<1xi32>) -> tensor<1xf32>
        %outputs_28, %control_29 = tf_executor.island wraps "tf.Tile"(%outputs_26, %outputs_12) {device = ""} : (tensor<1xf32>, tensor<1xi32>) -> tensor<32xf32>
        %outputs_30, %control_31 = tf_executor.island wraps "tf.RealDiv"(%outputs_28, %outputs_14) {device = ""} : (tensor<32xf32>, tensor<f32>) -> tensor<32xf32>
        %outputs_32, %control_33 = tf_executor.island wraps "tf.ExpandDims"(%outputs_30, %outputs_20) {device = ""} : (tensor<32xf32>, tensor<i32>) -> tensor<32x1xf32>
        %outputs_34, %control_35 = tf_executor.island wraps "tf.ReadVariableOp"(%arg4) {device = ""} : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
        %outputs_36, %control_37 = tf_executor.island wraps "tf.MatMul"(%outputs_2#0, %outputs_34) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {device = ""} : (tensor<32x128xf32>, tensor<*xf32>) -> tensor<32x?xf32>
        %outputs_38:2, %control_39 = tf_executor.island wraps "tf.SparseSoftmaxCrossEntropyWithLogits"(%outputs_36, %outputs_2#1) {device = ""} : (tensor<32x?xf32>, tensor<32xi32>) -> (tensor<32xf32>, tensor<32x?xf32>)
        %outputs_40, %control_41 = tf_executor.island wraps "tf.Mean"(%outputs_38#0, %outputs) <{keep_dims = false}> {device = ""} : (tensor<32xf32>, tensor<1xi32>) -> tensor<f32>
        %outputs_42, %control_43 = tf_executor.island wraps "tf.Mul"(%outputs_32, %outputs_38#1) {device = ""} : (tensor<32x1xf32>, tensor<32x?xf32>) -> tensor<32x?xf32>
        %outputs_44, %control_45 = tf_executor.island wraps "tf.MatMul"(%outputs_42, %outputs_34) <{grad_a = true, grad_b = false, transpose_a = false, transpose_b = true}> {_has_manual_control_dependencies = true, device = ""} : (tensor<32x?xf32>, tensor<*xf32>) -> tensor<32x?xf32>
        %outputs_46, %control_47 = tf_executor.island wraps "tf.MatMul"(%outputs_2#0, %outputs_42) <{grad_a = false, grad_b = true, transpose_a = true, transpose_b = false}> {_has_manual_control_dependencies = true, device = ""} : (tensor<32x128xf32>, tensor<32x?xf32>) -> tensor<128x?xf32>
        %control_48 = tf_executor.island(%control_45, %control_47) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, device = ""} : () -> ()
        %outputs_49, %control_50 = tf_executor.island(%control_48) wraps "tf.Identity"(%outputs_44) {_class = ["loc:@gradients/matmul_grad/MatMul"], device = ""} : (tensor<32x?xf32>) -> tensor<32x?xf32>
        %outputs_51, %control_52 = tf_executor.island(%control_48) wraps "tf.Identity"(%outputs_46) {_class = ["loc:@gradients/matmul_grad/MatMul_1"], device = ""} : (tensor<128x?xf32>) -> tensor<128x?xf32>
        %control_53 = tf_executor.island wraps "tf.ResourceApplyGradientDescent"(%arg4, %outputs_0, %outputs_51) <{use_locking = false}> {_class = ["loc:@matmul/ReadVariableOp/w"], _has_manual_control_dependencies = true, device = ""} : (tensor<*x!tf_type.resource>, tensor<f32>, tensor<128x?xf32>) -> ()
        %control_54 = tf_executor.island(%control_53) wraps "tf.NoOp"() {_has_manual_control_dependencies = true, device = ""} : () -> ()
        %outputs_55, %control_56 = tf_executor.island(%control_54) wraps "tf.Identity"(%outputs_40) {device = ""} : (tensor<f32>) -> tensor<f32>
        %outputs_57, %control_58 = tf_executor.island wraps "tf.AddV2"(%arg2, %outputs_6) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
        %outputs_59, %control_60 = tf_executor.island wraps "tf.AddV2"(%arg0, %outputs_8) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
        tf_executor.fetch %outputs_59, %arg1, %outputs_57, %outputs_55, %arg4 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<*x!tf_type.resource>
      }
      return %0#0, %0#1, %0#2, %0#3, %0#4 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<*x!tf_type.resource>
    }
    func.func private @while_cond_5540(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<i32>, %arg3: tensor<f32>, %arg4: tensor<*x!tf_type.resource>) -> tensor<i1> attributes {tf._construction_context = "kEagerRuntime"} {
      %0 = tf_executor.graph {
        %outputs, %control = tf_executor.island wraps "tf.Const"() <{value = dense<10> : tensor<i32>}> {device = ""} : () -> tensor<i32>
        %outputs_0, %control_1 = tf_executor.island wraps "tf.Less"(%arg2, %outputs) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i1>
        tf_executor.fetch %outputs_0 : tensor<i1>
      }
      return %0 : tensor<i1>
    }
  }
}
