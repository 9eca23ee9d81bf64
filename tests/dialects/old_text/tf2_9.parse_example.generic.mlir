"builtin.module"() ({
  "func.func"() ({
  ^bb0(%arg0: tensor<?x!tf_type.string>):
    %0 = "tf.Const"() {value = dense<"b"> : tensor<1x!tf_type.string>} : () -> tensor<1x!tf_type.string>
    %1 = "tf.Const"() {value = dense<"c"> : tensor<1x!tf_type.string>} : () -> tensor<1x!tf_type.string>
    %2 = "tf.Const"() {value = dense<> : tensor<0x!tf_type.string>} : () -> tensor<0x!tf_type.string>
    %3 = "tf.Const"() {value = dense<"a"> : tensor<1x!tf_type.string>} : () -> tensor<1x!tf_type.string>
    %4 = "tf.Const"() {value = dense<> : tensor<0xf32>} : () -> tensor<0xf32>
    %5 = "tf.Const"() {value = dense<[1, 2]> : tensor<2xui32>} : () -> tensor<2xui32>
    %6 = "tf.Const"() {value = dense<(1.000000e+00,2.000000e+00)> : tensor<1xcomplex<f64>>} : () -> tensor<1xcomplex<f64>>
    %7 = "tf.Identity"(%6) {device = ""} : (tensor<1xcomplex<f64>>) -> tensor<1xcomplex<f64>>
    %8 = "tf.Identity"(%5) {device = ""} : (tensor<2xui32>) -> tensor<2xui32>
    %9:6 = "tf.ParseExampleV2"(%arg0, %2, %0, %3, %1, %4) {dense_shapes = [#tf_type.shape<2>], device = "", num_sparse = 1 : i64, result_segment_sizes = dense<1> : vector<6xi32>} : (tensor<?x!tf_type.string>, tensor<0x!tf_type.string>, tensor<1x!tf_type.string>, tensor<1x!tf_type.string>, tensor<1x!tf_type.string>, tensor<0xf32>) -> (tensor<?x2xi64>, tensor<?xi64>, tensor<2xi64>, tensor<?x2xf32>, tensor<?x!tf_type.string>, tensor<?xi32>)
    %10 = "tf.Identity"(%9#3) {device = ""} : (tensor<?x2xf32>) -> tensor<?x2xf32>
    %11 = "tf.Identity"(%9#1) {device = ""} : (tensor<?xi64>) -> tensor<?xi64>
    %12 = "tf.StringFormat"(%9#3) {device = "", placeholder = "{}", summarize = 3 : i64, template = "{}"} : (tensor<?x2xf32>) -> tensor<!tf_type.string>
    %13 = "tf.Identity"(%12) {device = ""} : (tensor<!tf_type.string>) -> tensor<!tf_type.string>
    "func.return"(%10, %11, %13, %7, %8) : (tensor<?x2xf32>, tensor<?xi64>, tensor<!tf_type.string>, tensor<1xcomplex<f64>>, tensor<2xui32>) -> ()
  }) {arg_attrs = [{tf._user_specified_name = "s"}], function_type = (tensor<?x!tf_type.string>) -> (tensor<?x2xf32>, tensor<?xi64>, tensor<!tf_type.string>, tensor<1xcomplex<f64>>, tensor<2xui32>), sym_name = "__inference_parse_587", tf.entry_function = {control_outputs = "", inputs = "s", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal"}} : () -> ()
}) {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 1087 : i32}} : () -> ()
