

module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @__inference_data_783() -> (tensor<i64>, tensor<*xi32>) attributes {tf.entry_function = {control_outputs = "RangeDataset,DummySeedGenerator,ShuffleDatasetV3,TensorDataset,ReduceDataset,AnonymousIteratorV2,MakeIterator,IteratorGetNext,DeleteIterator", inputs = "", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = "tf.Const"() {value = dense<2> : tensor<i64>} : () -> tensor<i64>
    %1 = "tf.Const"() {value = dense<3> : tensor<i64>} : () -> tensor<i64>
    %2 = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
    %3 = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
    %4 = "tf.Const"() {value = dense<["noop_elimination", "shuffle_and_repeat_fusion", "map_and_batch_fusion"]> : tensor<3x!tf.string>} : () -> tensor<3x!tf.string>
    %5 = "tf.Const"() {value = dense<> : tensor<0x!tf.string>} : () -> tensor<0x!tf.string>
    %6 = "tf.Const"() {value = dense<0> : tensor<i64>} : () -> tensor<i64>
    %7 = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
    %8 = "tf.Const"() {value = dense<5> : tensor<i64>} : () -> tensor<i64>
    %9 = "tf.RangeDataset"(%6, %8, %7) {device = "", output_shapes = [#tf.shape<>], output_types = [i64]} : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<!tf.variant>
    %10 = "tf.DummySeedGenerator"() {device = ""} : () -> tensor<!tf.resource>
    %11 = "tf.TensorDataset"(%3) {Toutput_types = [i32], device = "", output_shapes = [#tf.shape<>]} : (tensor<i32>) -> tensor<!tf.variant>
    %handle, %deleter = "tf.AnonymousIteratorV2"() {_class = ["loc:@FlatMapDataset"], device = "", output_shapes = [#tf.shape<*>], output_types = [i32]} : () -> (tensor<!tf.resource>, tensor<!tf.variant>)
    %12 = "tf.FlatMapDataset"(%11) {Targuments = [], device = "", f = @__inference_Dataset_flat_map_flat_map_fn_7560, f._tf_data_function = true, output_shapes = [#tf.shape<*>], output_types = [i32]} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    %13 = "tf.ModelDataset"(%12) {_class = ["loc:@FlatMapDataset"], algorithm = 0 : i64, cpu_budget = 0 : i64, device = "", output_shapes = [#tf.shape<*>], output_types = [i32], ram_budget = 0 : i64} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    %14 = "tf.OptimizeDatasetV2"(%13, %5, %5, %4) {_class = ["loc:@FlatMapDataset"], device = "", optimization_configs = ["autotune_buffer_sizes:autotune:true", "disable_prefetch_legacy_autotune:autotune:true", "enable_gradient_descent:autotune:true", "map_parallelization:autotune:true"], output_shapes = [#tf.shape<*>], output_types = [i32]} : (tensor<!tf.variant>, tensor<0x!tf.string>, tensor<0x!tf.string>, tensor<3x!tf.string>) -> tensor<!tf.variant>
    "tf.MakeIterator"(%14, %handle) {_class = ["loc:@FlatMapDataset"], device = ""} : (tensor<!tf.variant>, tensor<!tf.resource>) -> ()
    %15 = "tf.IteratorGetNext"(%handle) {_class = ["loc:@FlatMapDataset"], device = ""} : (tensor<!tf.resource>) -> tensor<*xi32>
    "tf.DeleteIterator"(%handle, %deleter) {device = ""} : (tensor<!tf.resource>, tensor<!tf.variant>) -> ()
    %16 = "tf.MapDataset"(%9) {device = "", f = @__inference_Dataset_map_lambda_7180, f._tf_data_function = true, output_shapes = [#tf.shape<>], output_types = [i64], preserve_cardinality = true, use_inter_op_parallelism = true} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    %17 = "tf.FilterDataset"(%16) {Targuments = [], device = "", output_shapes = [#tf.shape<>], output_types = [i64], predicate = @__inference_Dataset_filter_lambda_7250, predicate._tf_data_function = true} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    %18 = "tf.ShuffleDatasetV3"(%17, %1, %6, %6, %10) {device = "", output_shapes = [#tf.shape<>], output_types = [i64], reshuffle_each_iteration = true} : (tensor<!tf.variant>, tensor<i64>, tensor<i64>, tensor<i64>, tensor<!tf.resource>) -> tensor<!tf.variant>
    %19 = "tf.BatchDatasetV2"(%18, %0, %2) {device = "", output_shapes = [#tf.shape<?>], output_types = [i64], parallel_copy = false} : (tensor<!tf.variant>, tensor<i64>, tensor<i1>) -> tensor<!tf.variant>
    %20 = "tf.ModelDataset"(%19) {algorithm = 0 : i64, cpu_budget = 0 : i64, device = "", output_shapes = [#tf.shape<?>], output_types = [i64], ram_budget = 0 : i64} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    %21 = "tf.OptimizeDatasetV2"(%20, %5, %5, %4) {device = "", optimization_configs = ["autotune_buffer_sizes:autotune:true", "disable_prefetch_legacy_autotune:autotune:true", "enable_gradient_descent:autotune:true", "map_parallelization:autotune:true"], output_shapes = [#tf.shape<?>], output_types = [i64]} : (tensor<!tf.variant>, tensor<0x!tf.string>, tensor<0x!tf.string>, tensor<3x!tf.string>) -> tensor<!tf.variant>
    %22 = "tf.ReduceDataset"(%21, %6) {Targuments = [], Tstate = [i64], device = "", f = @__inference_reduce_lambda_7660, f._tf_data_function = true, output_shapes = [#tf.shape<>], output_types = [i64], use_inter_op_parallelism = true} : (tensor<!tf.variant>, tensor<i64>) -> tensor<i64>
    %23 = "tf.Identity"(%22) {device = ""} : (tensor<i64>) -> tensor<i64>
    %24 = "tf.Identity"(%15) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    return %23, %24 : tensor<i64>, tensor<*xi32>
  }
  func @__inference_Dataset_flat_map_flat_map_fn_7560(%arg0: tensor<i32> {tf._user_specified_name = "args_0"}) -> tensor<!tf.variant> attributes {sym_visibility = "private", tf._tf_data_function = true, tf.signature.is_stateful} {
    %0 = "tf.GeneratorDataset"(%arg0) {Tfinalize_func_args = [], Tinit_func_args = [i32], Tnext_func_args = [], device = "", finalize_func = @__inference_Dataset_from_generator_finalize_fn_7530, finalize_func._tf_data_function = true, init_func = @__inference_Dataset_from_generator_get_iterator_id_fn_7430, init_func._tf_data_function = true, next_func = @__inference_Dataset_from_generator_generator_next_fn_7480, next_func._tf_data_function = true, output_shapes = [#tf.shape<*>], output_types = [i32]} : (tensor<i32>) -> tensor<!tf.variant>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<!tf.variant>) -> tensor<!tf.variant>
    return %1 : tensor<!tf.variant>
  }
  func @__inference_Dataset_from_generator_finalize_fn_7530(%arg0: tensor<*xi64> {tf._user_specified_name = "args_0"}) -> tensor<*xi64> attributes {sym_visibility = "private", tf._tf_data_function = true, tf.signature.is_stateful} {
    %0 = "tf.PyFunc"(%arg0) {Tin = [i64], Tout = [i64], device = "/job:localhost/replica:0/task:0", token = "pyfunc_2"} : (tensor<*xi64>) -> tensor<*xi64>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<*xi64>) -> tensor<*xi64>
    return %1 : tensor<*xi64>
  }
  func @__inference_Dataset_from_generator_get_iterator_id_fn_7430(%arg0: tensor<i32> {tf._user_specified_name = "args_0"}) -> tensor<*xi64> attributes {sym_visibility = "private", tf._tf_data_function = true, tf.signature.is_stateful} {
    %0 = "tf.PyFunc"() {Tin = [], Tout = [i64], device = "/job:localhost/replica:0/task:0", token = "pyfunc_0"} : () -> tensor<*xi64>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<*xi64>) -> tensor<*xi64>
    return %1 : tensor<*xi64>
  }
  func @__inference_Dataset_from_generator_generator_next_fn_7480(%arg0: tensor<*xi64> {tf._user_specified_name = "args_0"}) -> tensor<*xi32> attributes {sym_visibility = "private", tf._tf_data_function = true, tf.signature.is_stateful} {
    %0 = "tf.EagerPyFunc"(%arg0) {Tin = [i64], Tout = [i32], device = "/job:localhost/replica:0/task:0", is_async = false, token = "pyfunc_1"} : (tensor<*xi64>) -> tensor<*xi32>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<*xi32>) -> tensor<*xi32>
    return %1 : tensor<*xi32>
  }
  func @__inference_Dataset_map_lambda_7180(%arg0: tensor<i64> {tf._user_specified_name = "args_0"}) -> tensor<i64> attributes {sym_visibility = "private", tf._tf_data_function = true} {
    %0 = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
    %1 = "tf.AddV2"(%arg0, %0) {device = ""} : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<i64>) -> tensor<i64>
    return %2 : tensor<i64>
  }
  func @__inference_Dataset_filter_lambda_7250(%arg0: tensor<i64> {tf._user_specified_name = "args_0"}) -> tensor<i1> attributes {sym_visibility = "private", tf._tf_data_function = true} {
    %0 = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
    %1 = "tf.Greater"(%arg0, %0) {device = ""} : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<i1>) -> tensor<i1>
    return %2 : tensor<i1>
  }
  func @__inference_reduce_lambda_7660(%arg0: tensor<i64> {tf._user_specified_name = "args_0"}, %arg1: tensor<?xi64> {tf._user_specified_name = "args_1"}) -> tensor<i64> attributes {sym_visibility = "private", tf._tf_data_function = true} {
    %0 = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
    %1 = "tf.Sum"(%arg1, %0) {device = "", keep_dims = false} : (tensor<?xi64>, tensor<1xi32>) -> tensor<i64>
    %2 = "tf.AddV2"(%arg0, %1) {device = ""} : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %3 = "tf.Identity"(%2) {device = ""} : (tensor<i64>) -> tensor<i64>
    return %3 : tensor<i64>
  }
}