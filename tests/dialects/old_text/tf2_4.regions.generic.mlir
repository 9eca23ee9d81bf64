"module"() ( {
  "func"() ( {
  ^bb0(%arg0: tensor<4x4xf32>, %arg1: tensor<i32>, %arg2: tensor<*x!tf.resource>):  // no predecessors
    %0 = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
    %1 = "tf.Const"() {value = dense<4> : tensor<2xi32>} : () -> tensor<2xi32>
    %2 = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
    %3 = "tf.Const"() {value = dense<0.000000e+00> : tensor<f32>} : () -> tensor<f32>
    %4 = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
    %5 = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
    %6 = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
    %7 = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %8 = "tf.Const"() {value = dense<""> : tensor<!tf.string>} : () -> tensor<!tf.string>
    %9 = "tf.Const"() {value = dense<"Condition x > 0 did not hold element-wise:"> : tensor<!tf.string>} : () -> tensor<!tf.string>
    %10 = "tf.Const"() {value = dense<"x (switch_case/indexed_case/Identity:0) = "> : tensor<!tf.string>} : () -> tensor<!tf.string>
    %11 = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %12 = "tf.TensorListReserve"(%7, %5) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<!tf.variant<tensor<*xf32>>>
    %13 = "tf.Greater"(%arg1, %6) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %14 = "tf.IfRegion"(%13) ( {
      %30 = "tf.ReadVariableOp"(%arg2) {device = ""} : (tensor<*x!tf.resource>) -> tensor<*xf32>
      %31 = "tf.MatMul"(%arg0, %30) {device = "", transpose_a = false, transpose_b = false} : (tensor<4x4xf32>, tensor<*xf32>) -> tensor<4x?xf32>
      %32 = "tf.Identity"(%31) {device = ""} : (tensor<4x?xf32>) -> tensor<4x?xf32>
      "tf.Yield"(%32) : (tensor<4x?xf32>) -> ()
    },  {
      %30 = "tf.Neg"(%arg0) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
      %31 = "tf.Identity"(%30) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
      "tf.Yield"(%31) : (tensor<4x4xf32>) -> ()
    }) {_lower_using_switch_merge = true, _read_only_resource_inputs = [1], device = "", is_stateless = false} : (tensor<i1>) -> tensor<4x4xf32>
    %15 = "tf.Identity"(%14) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %16 = "tf.Case"(%arg1, %15) {Tin = [f32], Tout = [f32], _lower_using_switch_merge = true, _read_only_resource_inputs = [], branches = [@switch_case_indexed_case_branch0_5980, @switch_case_indexed_case_branch1_5990], device = "", is_stateless = true} : (tensor<i32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %17 = "tf.Identity"(%16) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %18 = "tf.Reshape"(%17, %0) {device = ""} : (tensor<4x4xf32>, tensor<1xi32>) -> tensor<16xf32>
    %y, %idx = "tf.Unique"(%18) {device = ""} : (tensor<16xf32>) -> (tensor<?xf32>, tensor<16xi32>)
    %19 = "tf.StringFormat"(%17) {device = "", placeholder = "{}", summarize = 3 : i64, template = "{}"} : (tensor<4x4xf32>) -> tensor<!tf.string>
    "tf.PrintV2"(%19) {device = "", end = "\0A", output_stream = "stderr"} : (tensor<!tf.string>) -> ()
    %values, %indices = "tf.TopKV2"(%17, %2) {device = "", sorted = true} : (tensor<4x4xf32>, tensor<i32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
    %20 = "tf.Less"(%3, %17) {device = ""} : (tensor<f32>, tensor<4x4xf32>) -> tensor<4x4xi1>
    %21 = "tf.All"(%20, %4) {device = "", keep_dims = false} : (tensor<4x4xi1>, tensor<2xi32>) -> tensor<i1>
    %22 = "tf.IfRegion"(%21) ( {
      %30 = "tf.Identity"(%21) {device = ""} : (tensor<i1>) -> tensor<i1>
      %31 = "tf.Identity"(%30) {device = ""} : (tensor<i1>) -> tensor<i1>
      "tf.Yield"(%31) : (tensor<i1>) -> ()
    },  {
      "tf.Assert"(%21, %8, %9, %10, %17) {device = "", summarize = 3 : i64} : (tensor<i1>, tensor<!tf.string>, tensor<!tf.string>, tensor<!tf.string>, tensor<4x4xf32>) -> ()
      %30 = "tf.Identity"(%21) {device = ""} : (tensor<i1>) -> tensor<i1>
      %31 = "tf.Identity"(%30) {device = ""} : (tensor<i1>) -> tensor<i1>
      "tf.Yield"(%31) : (tensor<i1>) -> ()
    }) {_lower_using_switch_merge = true, _read_only_resource_inputs = [], device = "", is_stateless = false} : (tensor<i1>) -> tensor<i1>
    %23:4 = "tf.WhileRegion"(%6, %7, %6, %12) ( {
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<!tf.variant<tensor<*xf32>>>):  // no predecessors
      %30 = "tf.Less"(%arg5, %5) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %31 = "tf.Identity"(%30) {device = ""} : (tensor<i1>) -> tensor<i1>
      "tf.Yield"(%31) : (tensor<i1>) -> ()
    },  {
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<!tf.variant<tensor<*xf32>>>):  // no predecessors
      %30 = "tf.AddV2"(%arg5, %11) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
      "tf.AssignAddVariableOp"(%arg2, %17) {device = ""} : (tensor<*x!tf.resource>, tensor<4x4xf32>) -> ()
      %31 = "tf.Identity"(%30) {device = ""} : (tensor<i32>) -> tensor<i32>
      %32 = "tf.TensorListSetItem"(%arg6, %arg5, %17) {device = ""} : (tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>) -> tensor<!tf.variant<tensor<*xf32>>>
      %33 = "tf.Identity"(%32) {device = ""} : (tensor<!tf.variant<tensor<*xf32>>>) -> tensor<!tf.variant<tensor<*xf32>>>
      %34 = "tf.AddV2"(%arg3, %11) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %35 = "tf.Identity"(%34) {device = ""} : (tensor<i32>) -> tensor<i32>
      %36 = "tf.Identity"(%arg4) {device = ""} : (tensor<i32>) -> tensor<i32>
      "tf.Yield"(%35, %36, %31, %33) : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>) -> ()
    }) {_lower_using_switch_merge = true, _num_original_outputs = 8 : i64, _read_only_resource_inputs = [], device = "", is_stateless = false, parallel_iterations = 10 : i64} : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>)
    %24 = "tf.Identity"(%values) {device = ""} : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %25 = "tf.Identity"(%indices) {device = ""} : (tensor<4x2xi32>) -> tensor<4x2xi32>
    %26 = "tf.Identity"(%y) {device = ""} : (tensor<?xf32>) -> tensor<?xf32>
    %27 = "tf.Identity"(%idx) {device = ""} : (tensor<16xi32>) -> tensor<16xi32>
    %28 = "tf.TensorListStack"(%23#3, %1) {device = "", num_elements = 3 : i64} : (tensor<!tf.variant<tensor<*xf32>>>, tensor<2xi32>) -> tensor<3x4x4xf32>
    %29 = "tf.Identity"(%28) {device = ""} : (tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
    "std.return"(%29, %24, %25, %26, %27) : (tensor<3x4x4xf32>, tensor<4x2xf32>, tensor<4x2xi32>, tensor<?xf32>, tensor<16xi32>) -> ()
  }) {arg0 = {tf._user_specified_name = "x"}, arg1 = {tf._user_specified_name = "i"}, sym_name = "__inference_flow_706", tf.entry_function = {control_outputs = "cond,while,PrintV2,assert_positive/assert_less/Assert/AssertGuard", inputs = "x,i,cond_input_0", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal"}, type = (tensor<4x4xf32>, tensor<i32>, tensor<*x!tf.resource>) -> (tensor<3x4x4xf32>, tensor<4x2xf32>, tensor<4x2xi32>, tensor<?xf32>, tensor<16xi32>)} : () -> ()
  "func"() ( {
  ^bb0(%arg0: tensor<4x4xf32>):  // no predecessors
    %0 = "tf.Const"() {value = dense<1.000000e+00> : tensor<f32>} : () -> tensor<f32>
    %1 = "tf.AddV2"(%arg0, %0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    "std.return"(%2) : (tensor<4x4xf32>) -> ()
  }) {sym_name = "switch_case_indexed_case_branch0_5980", sym_visibility = "private", type = (tensor<4x4xf32>) -> tensor<4x4xf32>} : () -> ()
  "func"() ( {
  ^bb0(%arg0: tensor<4x4xf32>):  // no predecessors
    %0 = "tf.Mul"(%arg0, %arg0) {device = ""} : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    "std.return"(%1) : (tensor<4x4xf32>) -> ()
  }) {sym_name = "switch_case_indexed_case_branch1_5990", sym_visibility = "private", type = (tensor<4x4xf32>) -> tensor<4x4xf32>} : () -> ()
  "module_terminator"() : () -> ()
}) {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} : () -> ()
