

module attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 561 : i32}, tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializer = @NoOp} : () -> ()
  func @NoOp() attributes {tf_saved_model.exported_names = ["__tf_saved_model_session_initializer"]} {
    %0 = "tf.Const"() {value = dense<["a", "b"]> : tensor<2x!tf.string>} : () -> tensor<2x!tf.string>
    %1 = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
    %2 = "tf.HashTableV2"() {container = "", device = "", key_dtype = !tf.string, shared_name = "9", use_node_name_sharing = false, value_dtype = i32} : () -> tensor<!tf.resource>
    %3 = "tf.StatefulPartitionedCall"(%2, %0, %1) {_collective_manager_ids = [], _read_only_resource_inputs = [], config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00", device = "", executor_type = "", f = @"__inference_<lambda>_27850"} : (tensor<!tf.resource>, tensor<2x!tf.string>, tensor<2xi32>) -> tensor<f32>
    return
  }
  func @serving_default(%arg0: tensor<?x!tf.string> {tf_saved_model.index_path = ["k"]}) -> (tensor<*xi32> {tf_saved_model.index_path = ["output_0"]}) attributes {tf.entry_function = {control_outputs = "", inputs = "serving_default_k:0", outputs = "StatefulPartitionedCall_1:0"}, tf_saved_model.exported_names = ["serving_default"]} {
    %0 = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %1 = "tf.HashTableV2"() {container = "", device = "", key_dtype = !tf.string, shared_name = "9", use_node_name_sharing = false, value_dtype = i32} : () -> tensor<!tf.resource>
    %2 = "tf.StatefulPartitionedCall"(%arg0, %1, %0) {_collective_manager_ids = [], _read_only_resource_inputs = [], config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00", device = "", executor_type = "", f = @__inference_signature_wrapper_27520} : (tensor<?x!tf.string>, tensor<!tf.resource>, tensor<i32>) -> tensor<*xi32>
    return %2 : tensor<*xi32>
  }
  func @"__inference_<lambda>_27410"(%arg0: tensor<?x!tf.string> {tf._user_specified_name = "k"}, %arg1: tensor<!tf.resource>, %arg2: tensor<i32>) -> tensor<*xi32> attributes {sym_visibility = "private", tf._input_shapes = [#tf.shape<?>, #tf.shape<*>, #tf.shape<>], tf.signature.is_stateful} {
    %0 = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %1 = "tf.LookupTableFindV2"(%arg1, %arg0, %0) {device = ""} : (tensor<!tf.resource>, tensor<?x!tf.string>, tensor<i32>) -> tensor<*xi32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    return %2 : tensor<*xi32>
  }
  func @"__inference_<lambda>_27850"(%arg0: tensor<!tf.resource>, %arg1: tensor<2x!tf.string>, %arg2: tensor<2xi32>) -> tensor<f32> attributes {sym_visibility = "private", tf._input_shapes = [#tf.shape<*>, #tf.shape<2>, #tf.shape<2>], tf.signature.is_stateful} {
    %0 = "tf.Const"() {value = dense<["a", "b"]> : tensor<2x!tf.string>} : () -> tensor<2x!tf.string>
    %1 = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
    %2 = "tf.Const"() {value = dense<1.000000e+00> : tensor<f32>} : () -> tensor<f32>
    "tf.LookupTableImportV2"(%arg0, %0, %1) {device = ""} : (tensor<!tf.resource>, tensor<2x!tf.string>, tensor<2xi32>) -> ()
    %3 = "tf.Identity"(%2) {device = ""} : (tensor<f32>) -> tensor<f32>
    return %3 : tensor<f32>
  }
  func @__inference_signature_wrapper_27520(%arg0: tensor<?x!tf.string> {tf._user_specified_name = "k"}, %arg1: tensor<!tf.resource>, %arg2: tensor<i32>) -> tensor<*xi32> attributes {sym_visibility = "private", tf._input_shapes = [#tf.shape<?>, #tf.shape<*>, #tf.shape<>], tf.signature.is_stateful} {
    %0 = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %1 = "tf.StatefulPartitionedCall"(%arg0, %arg1, %0) {_collective_manager_ids = [], _read_only_resource_inputs = [], config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00", device = "", executor_type = "", f = @"__inference_<lambda>_27410"} : (tensor<?x!tf.string>, tensor<!tf.resource>, tensor<i32>) -> tensor<*xi32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    return %2 : tensor<*xi32>
  }
}