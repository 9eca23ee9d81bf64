

module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @__inference_flow_706(%arg0: tensor<4x4xf32> {tf._user_specified_name = "x"}, %arg1: tensor<i32> {tf._user_specified_name = "i"}, %arg2: tensor<*x!tf.resource>) -> (tensor<3x4x4xf32>, tensor<4x2xf32>, tensor<4x2xi32>, tensor<?xf32>, tensor<16xi32>) attributes {tf.entry_function = {control_outputs = "cond,while,PrintV2,assert_positive/assert_less/Assert/AssertGuard", inputs = "x,i,cond_input_0", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal"}} {
    %0 = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
    %1 = "tf.Const"() {value = dense<4> : tensor<2xi32>} : () -> tensor<2xi32>
    %2 = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
    %3 = "tf.Const"() {value = dense<0.000000e+00> : tensor<f32>} : () -> tensor<f32>
    %4 = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
    %5 = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %6 = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
    %7 = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
    %8 = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %9 = "tf.TensorListReserve"(%8, %6) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<!tf.variant<tensor<*xf32>>>
    %10 = "tf.Greater"(%arg1, %7) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %11 = "tf.ToBool"(%10) : (tensor<i1>) -> tensor<i1>
    %12 = extract_element %11[] : tensor<i1>
    cond_br %12, ^bb1, ^bb2
  ^bb1:  // pred: ^bb0
    %13 = call @cond_true_5820(%arg2, %arg0) : (tensor<*x!tf.resource>, tensor<4x4xf32>) -> tensor<4x?xf32>
    %14 = "tf.Cast"(%13) {Truncate = false} : (tensor<4x?xf32>) -> tensor<4x4xf32>
    br ^bb3(%14 : tensor<4x4xf32>)
  ^bb2:  // pred: ^bb0
    %15 = call @cond_false_5830(%arg2, %arg0) : (tensor<*x!tf.resource>, tensor<4x4xf32>) -> tensor<4x4xf32>
    br ^bb3(%15 : tensor<4x4xf32>)
  ^bb3(%16: tensor<4x4xf32>):  // 2 preds: ^bb1, ^bb2
    %17 = "tf.Identity"(%16) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %18 = "tf.Case"(%arg1, %17) {Tin = [f32], Tout = [f32], _lower_using_switch_merge = true, _read_only_resource_inputs = [], branches = [@switch_case_indexed_case_branch0_5980, @switch_case_indexed_case_branch1_5990], device = "", is_stateless = true} : (tensor<i32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %19 = "tf.Identity"(%18) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %20 = "tf.Reshape"(%19, %0) {device = ""} : (tensor<4x4xf32>, tensor<1xi32>) -> tensor<16xf32>
    %y, %idx = "tf.Unique"(%20) {device = ""} : (tensor<16xf32>) -> (tensor<?xf32>, tensor<16xi32>)
    %21 = "tf.StringFormat"(%19) {device = "", placeholder = "{}", summarize = 3 : i64, template = "{}"} : (tensor<4x4xf32>) -> tensor<!tf.string>
    "tf.PrintV2"(%21) {device = "", end = "\0A", output_stream = "stderr"} : (tensor<!tf.string>) -> ()
    %values, %indices = "tf.TopKV2"(%19, %2) {device = "", sorted = true} : (tensor<4x4xf32>, tensor<i32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
    %22 = "tf.Less"(%3, %19) {device = ""} : (tensor<f32>, tensor<4x4xf32>) -> tensor<4x4xi1>
    %23 = "tf.All"(%22, %4) {device = "", keep_dims = false} : (tensor<4x4xi1>, tensor<2xi32>) -> tensor<i1>
    %24 = "tf.ToBool"(%23) : (tensor<i1>) -> tensor<i1>
    %25 = extract_element %24[] : tensor<i1>
    cond_br %25, ^bb4, ^bb5
  ^bb4:  // pred: ^bb3
    %26 = call @assert_positive_assert_less_Assert_AssertGuard_true_6750(%23, %19) : (tensor<i1>, tensor<4x4xf32>) -> tensor<i1>
    br ^bb6(%26 : tensor<i1>)
  ^bb5:  // pred: ^bb3
    %27 = call @assert_positive_assert_less_Assert_AssertGuard_false_6760(%23, %19) : (tensor<i1>, tensor<4x4xf32>) -> tensor<i1>
    br ^bb6(%27 : tensor<i1>)
  ^bb6(%28: tensor<i1>):  // 2 preds: ^bb4, ^bb5
    br ^bb7(%7, %8, %7, %9, %6, %19, %arg2, %5 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>)
  ^bb7(%29: tensor<i32>, %30: tensor<i32>, %31: tensor<i32>, %32: tensor<!tf.variant<tensor<*xf32>>>, %33: tensor<i32>, %34: tensor<4x4xf32>, %35: tensor<*x!tf.resource>, %36: tensor<i32>):  // 2 preds: ^bb6, ^bb8
    %37 = call @while_cond_6270(%29, %30, %31, %32, %33, %34, %35, %36) : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>) -> tensor<i1>
    %38 = "tf.ToBool"(%37) : (tensor<i1>) -> tensor<i1>
    %39 = extract_element %38[] : tensor<i1>
    cond_br %39, ^bb8(%29, %30, %31, %32, %33, %34, %35, %36 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>), ^bb9(%29, %30, %31, %32, %33, %34, %35, %36 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>)
  ^bb8(%40: tensor<i32>, %41: tensor<i32>, %42: tensor<i32>, %43: tensor<!tf.variant<tensor<*xf32>>>, %44: tensor<i32>, %45: tensor<4x4xf32>, %46: tensor<*x!tf.resource>, %47: tensor<i32>):  // pred: ^bb7
    %48:8 = call @while_body_6280(%40, %41, %42, %43, %44, %45, %46, %47) : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>)
    br ^bb7(%48#0, %48#1, %48#2, %48#3, %48#4, %48#5, %48#6, %48#7 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>)
  ^bb9(%49: tensor<i32>, %50: tensor<i32>, %51: tensor<i32>, %52: tensor<!tf.variant<tensor<*xf32>>>, %53: tensor<i32>, %54: tensor<4x4xf32>, %55: tensor<*x!tf.resource>, %56: tensor<i32>):  // pred: ^bb7
    %57 = "tf.Identity"(%values) {device = ""} : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %58 = "tf.Identity"(%indices) {device = ""} : (tensor<4x2xi32>) -> tensor<4x2xi32>
    %59 = "tf.Identity"(%y) {device = ""} : (tensor<?xf32>) -> tensor<?xf32>
    %60 = "tf.Identity"(%idx) {device = ""} : (tensor<16xi32>) -> tensor<16xi32>
    %61 = "tf.TensorListStack"(%52, %1) {device = "", num_elements = 3 : i64} : (tensor<!tf.variant<tensor<*xf32>>>, tensor<2xi32>) -> tensor<3x4x4xf32>
    %62 = "tf.Identity"(%61) {device = ""} : (tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
    return %62, %57, %58, %59, %60 : tensor<3x4x4xf32>, tensor<4x2xf32>, tensor<4x2xi32>, tensor<?xf32>, tensor<16xi32>
  }
  func @cond_false_5830(%arg0: tensor<*x!tf.resource>, %arg1: tensor<4x4xf32>) -> tensor<4x4xf32> attributes {sym_visibility = "private"} {
    %0 = "tf.Neg"(%arg1) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    return %1 : tensor<4x4xf32>
  }
  func @cond_true_5820(%arg0: tensor<*x!tf.resource>, %arg1: tensor<4x4xf32>) -> tensor<4x?xf32> attributes {sym_visibility = "private", tf.signature.is_stateful} {
    %0 = "tf.ReadVariableOp"(%arg0) {device = ""} : (tensor<*x!tf.resource>) -> tensor<*xf32>
    %1 = "tf.MatMul"(%arg1, %0) {device = "", transpose_a = false, transpose_b = false} : (tensor<4x4xf32>, tensor<*xf32>) -> tensor<4x?xf32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<4x?xf32>) -> tensor<4x?xf32>
    return %2 : tensor<4x?xf32>
  }
  func @switch_case_indexed_case_branch0_5980(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> attributes {sym_visibility = "private"} {
    %0 = "tf.Const"() {value = dense<1.000000e+00> : tensor<f32>} : () -> tensor<f32>
    %1 = "tf.AddV2"(%arg0, %0) {device = ""} : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    return %2 : tensor<4x4xf32>
  }
  func @switch_case_indexed_case_branch1_5990(%arg0: tensor<4x4xf32>) -> tensor<4x4xf32> attributes {sym_visibility = "private"} {
    %0 = "tf.Mul"(%arg0, %arg0) {device = ""} : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<4x4xf32>) -> tensor<4x4xf32>
    return %1 : tensor<4x4xf32>
  }
  func @assert_positive_assert_less_Assert_AssertGuard_false_6760(%arg0: tensor<i1>, %arg1: tensor<4x4xf32>) -> tensor<i1> attributes {sym_visibility = "private", tf.signature.is_stateful} {
    %0 = "tf.Const"() {value = dense<""> : tensor<!tf.string>} : () -> tensor<!tf.string>
    %1 = "tf.Const"() {value = dense<"Condition x > 0 did not hold element-wise:"> : tensor<!tf.string>} : () -> tensor<!tf.string>
    %2 = "tf.Const"() {value = dense<"x (switch_case/indexed_case/Identity:0) = "> : tensor<!tf.string>} : () -> tensor<!tf.string>
    "tf.Assert"(%arg0, %0, %1, %2, %arg1) {device = "", summarize = 3 : i64} : (tensor<i1>, tensor<!tf.string>, tensor<!tf.string>, tensor<!tf.string>, tensor<4x4xf32>) -> ()
    %3 = "tf.Identity"(%arg0) {device = ""} : (tensor<i1>) -> tensor<i1>
    %4 = "tf.Identity"(%3) {device = ""} : (tensor<i1>) -> tensor<i1>
    return %4 : tensor<i1>
  }
  func @assert_positive_assert_less_Assert_AssertGuard_true_6750(%arg0: tensor<i1>, %arg1: tensor<4x4xf32>) -> tensor<i1> attributes {sym_visibility = "private"} {
    %0 = "tf.Identity"(%arg0) {device = ""} : (tensor<i1>) -> tensor<i1>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<i1>) -> tensor<i1>
    return %1 : tensor<i1>
  }
  func @while_body_6280(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<i32>, %arg3: tensor<!tf.variant<tensor<*xf32>>>, %arg4: tensor<i32>, %arg5: tensor<4x4xf32>, %arg6: tensor<*x!tf.resource>, %arg7: tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>) attributes {sym_visibility = "private", tf.signature.is_stateful} {
    %0 = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %1 = "tf.AddV2"(%arg2, %arg7) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.AssignAddVariableOp"(%arg6, %arg5) {device = ""} : (tensor<*x!tf.resource>, tensor<4x4xf32>) -> ()
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<i32>) -> tensor<i32>
    %3 = "tf.TensorListSetItem"(%arg3, %arg2, %arg5) {device = ""} : (tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>) -> tensor<!tf.variant<tensor<*xf32>>>
    %4 = "tf.Identity"(%3) {device = ""} : (tensor<!tf.variant<tensor<*xf32>>>) -> tensor<!tf.variant<tensor<*xf32>>>
    %5 = "tf.AddV2"(%arg0, %0) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %6 = "tf.Identity"(%5) {device = ""} : (tensor<i32>) -> tensor<i32>
    %7 = "tf.Identity"(%arg1) {device = ""} : (tensor<i32>) -> tensor<i32>
    return %6, %7, %2, %4, %arg4, %arg5, %arg6, %arg7 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf.variant<tensor<*xf32>>>, tensor<i32>, tensor<4x4xf32>, tensor<*x!tf.resource>, tensor<i32>
  }
  func @while_cond_6270(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<i32>, %arg3: tensor<!tf.variant<tensor<*xf32>>>, %arg4: tensor<i32>, %arg5: tensor<4x4xf32>, %arg6: tensor<*x!tf.resource>, %arg7: tensor<i32>) -> tensor<i1> attributes {sym_visibility = "private"} {
    %0 = "tf.Less"(%arg2, %arg4) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<i1>) -> tensor<i1>
    return %1 : tensor<i1>
  }
}