module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @"__inference_<lambda>_242"(%arg0: tensor<i32> {tf._user_specified_name = "i"}, %arg1: tensor<3xf32> {tf._user_specified_name = "x"}) -> (tensor<3xf32>, tensor<3xf32>) attributes {tf.entry_function = {control_outputs = "", inputs = "i,x", outputs = "identity_RetVal,identity_1_RetVal"}} {
    %0 = mhlo.constant dense<1.000000e+00> : tensor<3xf32>
    %1 = "mhlo.tuple"(%arg1) : (tensor<3xf32>) -> tuple<tensor<3xf32>>
    %2:2 = "mhlo.case"(%arg0, %1, %1, %1) ( {
    ^bb0(%arg2: tuple<tensor<3xf32>>):  // no predecessors
      %3 = "mhlo.get_tuple_element"(%arg2) {index = 0 : i32} : (tuple<tensor<3xf32>>) -> tensor<3xf32>
      %4 = mhlo.add %3, %0 : tensor<3xf32>
      "mhlo.return"(%4, %3) : (tensor<3xf32>, tensor<3xf32>) -> ()
    },  {
    ^bb0(%arg2: tuple<tensor<3xf32>>):  // no predecessors
      %3 = "mhlo.get_tuple_element"(%arg2) {index = 0 : i32} : (tuple<tensor<3xf32>>) -> tensor<3xf32>
      %4 = "mhlo.negate"(%3) : (tensor<3xf32>) -> tensor<3xf32>
      %5 = mhlo.multiply %3, %3 : tensor<3xf32>
      "mhlo.return"(%5, %4) : (tensor<3xf32>, tensor<3xf32>) -> ()
    },  {
    ^bb0(%arg2: tuple<tensor<3xf32>>):  // no predecessors
      %3 = "mhlo.get_tuple_element"(%arg2) {index = 0 : i32} : (tuple<tensor<3xf32>>) -> tensor<3xf32>
      %4 = "mhlo.tanh"(%3) : (tensor<3xf32>) -> tensor<3xf32>
      "mhlo.return"(%4, %3) : (tensor<3xf32>, tensor<3xf32>) -> ()
    }) : (tensor<i32>, tuple<tensor<3xf32>>, tuple<tensor<3xf32>>, tuple<tensor<3xf32>>) -> (tensor<3xf32>, tensor<3xf32>)
    return %2#0, %2#1 : tensor<3xf32>, tensor<3xf32>
  }
}