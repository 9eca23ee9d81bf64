

module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 561 : i32}} {
  func @__inference_dyn_639(%arg0: tensor<?x?xf32> {tf._user_specified_name = "x"}, %arg1: tensor<?x?xf32> {tf._user_specified_name = "y"}) -> (tensor<?x?xf32>, tensor<2xi32>, tensor<?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?xi32>, tensor<1x?x?xf32>, tensor<i32>) attributes {tf.entry_function = {control_outputs = "", inputs = "x,y", outputs = "identity_RetVal,identity_1_RetVal,identity_2_RetVal,identity_3_RetVal,identity_4_RetVal,identity_5_RetVal,identity_6_RetVal,identity_7_RetVal,identity_8_RetVal,identity_9_RetVal"}} {
    %0 = mhlo.constant dense<1.000000e+00> : tensor<f64>
    %1 = mhlo.constant dense<0> : tensor<i32>
    %2 = mhlo.constant dense<0> : tensor<1xi32>
    %3 = mhlo.constant dense<1> : tensor<1xi32>
    %4 = mhlo.constant dense<5.000000e-01> : tensor<f32>
    %5 = mhlo.constant dense<1> : tensor<i32>
    %6 = mhlo.constant dense<0xFF800000> : tensor<f32>
    %7 = mhlo.constant dense<0.000000e+00> : tensor<f32>
    %c0 = constant 0 : index
    %c1 = constant 1 : index
    %8 = dim %arg0, %c0 : tensor<?x?xf32>
    %9 = dim %arg0, %c1 : tensor<?x?xf32>
    %10 = shape.from_extents %c1, %8, %9
    %11 = shape.to_extent_tensor %10 : !shape.shape -> tensor<3xindex>
    %12 = "mhlo.dynamic_reshape"(%arg0, %11) : (tensor<?x?xf32>, tensor<3xindex>) -> tensor<1x?x?xf32>
    %13 = dim %arg0, %c0 : tensor<?x?xf32>
    %14 = dim %arg0, %c1 : tensor<?x?xf32>
    %15 = tensor_from_elements %13, %14 : tensor<2xindex>
    %16 = tensor_cast %15 : tensor<2xindex> to tensor<?xindex>
    %17 = tensor_from_elements  : tensor<0xindex>
    %18 = tensor_cast %17 : tensor<0xindex> to tensor<?xindex>
    %19 = shape.cstr_broadcastable %16, %18 : tensor<?xindex>, tensor<?xindex>
    %20 = shape.assuming %19 -> (tensor<?x?xi1>) {
      %96 = dim %arg0, %c0 : tensor<?x?xf32>
      %97 = dim %arg0, %c1 : tensor<?x?xf32>
      %98 = tensor_from_elements %96, %97 : tensor<2xindex>
      %99 = "mhlo.dynamic_broadcast_in_dim"(%arg0, %98) {broadcast_dimensions = dense<[0, 1]> : tensor<2xi64>} : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %100 = "mhlo.dynamic_broadcast_in_dim"(%7, %98) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<f32>, tensor<2xindex>) -> tensor<?x?xf32>
      %101 = "mhlo.compare"(%99, %100) {comparison_direction = "GT"} : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xi1>
      shape.assuming_yield %101 : tensor<?x?xi1>
    }
    %21 = "tf.Mean"(%arg0, %1) {device = "", keep_dims = false} : (tensor<?x?xf32>, tensor<i32>) -> tensor<?xf32>
    %22 = tensor_from_elements  : tensor<0xindex>
    %23 = tensor_cast %22 : tensor<0xindex> to tensor<?xindex>
    %24 = dim %arg0, %c0 : tensor<?x?xf32>
    %25 = dim %arg0, %c1 : tensor<?x?xf32>
    %26 = tensor_from_elements %24, %25 : tensor<2xindex>
    %27 = tensor_cast %26 : tensor<2xindex> to tensor<?xindex>
    %28 = shape.cstr_broadcastable %23, %27 : tensor<?xindex>, tensor<?xindex>
    %29 = shape.assuming %28 -> (tensor<?x?xf32>) {
      %96 = tensor_from_elements  : tensor<0xindex>
      %97 = tensor_cast %96 : tensor<0xindex> to tensor<?xindex>
      %98 = dim %arg0, %c0 : tensor<?x?xf32>
      %99 = dim %arg0, %c1 : tensor<?x?xf32>
      %100 = tensor_from_elements %98, %99 : tensor<2xindex>
      %101 = tensor_cast %100 : tensor<2xindex> to tensor<?xindex>
      %102 = dim %97, %c0 : tensor<?xindex>
      %103 = dim %101, %c0 : tensor<?xindex>
      %104 = cmpi "ule", %102, %103 : index
      %105 = select %104, %102, %103 : index
      %106 = select %104, %103, %102 : index
      %107 = select %104, %97, %101 : tensor<?xindex>
      %108 = select %104, %101, %97 : tensor<?xindex>
      %109 = alloca(%106) : memref<?xindex>
      %110 = subi %106, %105 : index
      scf.for %arg2 = %c0 to %110 step %c1 {
        %116 = extract_element %108[%arg2] : tensor<?xindex>
        store %116, %109[%arg2] : memref<?xindex>
      }
      scf.for %arg2 = %110 to %106 step %c1 {
        %116 = extract_element %108[%arg2] : tensor<?xindex>
        %117 = cmpi "eq", %116, %c1 : index
        %118 = scf.if %117 -> (index) {
          %119 = subi %arg2, %110 : index
          %120 = extract_element %107[%119] : tensor<?xindex>
          scf.yield %120 : index
        } else {
          scf.yield %116 : index
        }
        store %118, %109[%arg2] : memref<?xindex>
      }
      %111 = tensor_load %109 : memref<?xindex>
      %112 = tensor_cast %111 : tensor<?xindex> to tensor<2xindex>
      %113 = "mhlo.dynamic_broadcast_in_dim"(%7, %112) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<f32>, tensor<2xindex>) -> tensor<?x?xf32>
      %114 = "mhlo.dynamic_broadcast_in_dim"(%arg0, %112) {broadcast_dimensions = dense<[0, 1]> : tensor<2xi64>} : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %115 = mhlo.maximum %113, %114 : tensor<?x?xf32>
      shape.assuming_yield %115 : tensor<?x?xf32>
    }
    %30 = dim %arg0, %c0 : tensor<?x?xf32>
    %31 = dim %arg0, %c1 : tensor<?x?xf32>
    %32 = tensor_from_elements %30, %31 : tensor<2xindex>
    %33 = index_cast %32 : tensor<2xindex> to tensor<2xi32>
    %34 = "mhlo.slice"(%33) {limit_indices = dense<1> : tensor<1xi64>, start_indices = dense<0> : tensor<1xi64>, strides = dense<1> : tensor<1xi64>} : (tensor<2xi32>) -> tensor<1xi32>
    %35 = "mhlo.reshape"(%34) : (tensor<1xi32>) -> tensor<i32>
    %36 = mhlo.subtract %35, %1 : tensor<i32>
    %37 = "mhlo.abs"(%36) : (tensor<i32>) -> tensor<i32>
    %38 = "mhlo.convert"(%37) : (tensor<i32>) -> tensor<f64>
    %39 = mhlo.divide %38, %0 : tensor<f64>
    %40 = "mhlo.ceil"(%39) : (tensor<f64>) -> tensor<f64>
    %41 = "mhlo.convert"(%40) : (tensor<f64>) -> tensor<i64>
    %42 = "mhlo.reshape"(%41) : (tensor<i64>) -> tensor<1xi64>
    %43 = "mhlo.dynamic_iota"(%42) {iota_dimension = 0 : i64} : (tensor<1xi64>) -> tensor<?xi32>
    %44 = dim %43, %c0 : tensor<?xi32>
    %45 = tensor_from_elements %44 : tensor<1xindex>
    %46 = tensor_cast %45 : tensor<1xindex> to tensor<?xindex>
    %47 = tensor_from_elements  : tensor<0xindex>
    %48 = tensor_cast %47 : tensor<0xindex> to tensor<?xindex>
    %49 = shape.cstr_broadcastable %46, %48 : tensor<?xindex>, tensor<?xindex>
    %50 = shape.assuming %49 -> (tensor<?xi32>) {
      %96 = dim %43, %c0 : tensor<?xi32>
      %97 = tensor_from_elements %96 : tensor<1xindex>
      %98 = "mhlo.dynamic_broadcast_in_dim"(%43, %97) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<?xi32>, tensor<1xindex>) -> tensor<?xi32>
      %99 = "mhlo.dynamic_broadcast_in_dim"(%5, %97) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<i32>, tensor<1xindex>) -> tensor<?xi32>
      %100 = mhlo.multiply %98, %99 : tensor<?xi32>
      shape.assuming_yield %100 : tensor<?xi32>
    }
    %51 = dim %50, %c0 : tensor<?xi32>
    %52 = tensor_from_elements %51 : tensor<1xindex>
    %53 = tensor_cast %52 : tensor<1xindex> to tensor<?xindex>
    %54 = tensor_from_elements  : tensor<0xindex>
    %55 = tensor_cast %54 : tensor<0xindex> to tensor<?xindex>
    %56 = shape.cstr_broadcastable %53, %55 : tensor<?xindex>, tensor<?xindex>
    %57 = shape.assuming %56 -> (tensor<?xi32>) {
      %96 = dim %50, %c0 : tensor<?xi32>
      %97 = tensor_from_elements %96 : tensor<1xindex>
      %98 = "mhlo.dynamic_broadcast_in_dim"(%50, %97) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<?xi32>, tensor<1xindex>) -> tensor<?xi32>
      %99 = "mhlo.dynamic_broadcast_in_dim"(%1, %97) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<i32>, tensor<1xindex>) -> tensor<?xi32>
      %100 = mhlo.add %98, %99 : tensor<?xi32>
      shape.assuming_yield %100 : tensor<?xi32>
    }
    %58 = dim %arg0, %c0 : tensor<?x?xf32>
    %59 = dim %arg0, %c1 : tensor<?x?xf32>
    %60 = tensor_from_elements %58, %59 : tensor<2xindex>
    %61 = "mhlo.dynamic_broadcast_in_dim"(%4, %60) {broadcast_dimensions = dense<> : tensor<0xi64>} : (tensor<f32>, tensor<2xindex>) -> tensor<?x?xf32>
    %62 = mhlo.multiply %arg0, %61 : tensor<?x?xf32>
    %63 = "mhlo.tanh"(%62) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %64 = mhlo.multiply %63, %61 : tensor<?x?xf32>
    %65 = mhlo.add %64, %61 : tensor<?x?xf32>
    %66 = "tf.SelectV2"(%20, %arg0, %arg1) {device = ""} : (tensor<?x?xi1>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    %67 = dim %arg0, %c0 : tensor<?x?xf32>
    %68 = dim %arg0, %c1 : tensor<?x?xf32>
    %69 = tensor_from_elements %67, %68 : tensor<2xindex>
    %70 = tensor_cast %69 : tensor<2xindex> to tensor<?xindex>
    %71 = dim %arg1, %c0 : tensor<?x?xf32>
    %72 = dim %arg1, %c1 : tensor<?x?xf32>
    %73 = tensor_from_elements %71, %72 : tensor<2xindex>
    %74 = tensor_cast %73 : tensor<2xindex> to tensor<?xindex>
    %75 = shape.cstr_broadcastable %70, %74 : tensor<?xindex>, tensor<?xindex>
    %76 = shape.assuming %75 -> (tensor<?x?xf32>) {
      %96 = dim %arg0, %c0 : tensor<?x?xf32>
      %97 = dim %arg0, %c1 : tensor<?x?xf32>
      %98 = tensor_from_elements %96, %97 : tensor<2xindex>
      %99 = tensor_cast %98 : tensor<2xindex> to tensor<?xindex>
      %100 = dim %arg1, %c0 : tensor<?x?xf32>
      %101 = dim %arg1, %c1 : tensor<?x?xf32>
      %102 = tensor_from_elements %100, %101 : tensor<2xindex>
      %103 = tensor_cast %102 : tensor<2xindex> to tensor<?xindex>
      %104 = dim %99, %c0 : tensor<?xindex>
      %105 = dim %103, %c0 : tensor<?xindex>
      %106 = cmpi "ule", %104, %105 : index
      %107 = select %106, %104, %105 : index
      %108 = select %106, %105, %104 : index
      %109 = select %106, %99, %103 : tensor<?xindex>
      %110 = select %106, %103, %99 : tensor<?xindex>
      %111 = alloca(%108) : memref<?xindex>
      %112 = subi %108, %107 : index
      scf.for %arg2 = %c0 to %112 step %c1 {
        %118 = extract_element %110[%arg2] : tensor<?xindex>
        store %118, %111[%arg2] : memref<?xindex>
      }
      scf.for %arg2 = %112 to %108 step %c1 {
        %118 = extract_element %110[%arg2] : tensor<?xindex>
        %119 = cmpi "eq", %118, %c1 : index
        %120 = scf.if %119 -> (index) {
          %121 = subi %arg2, %112 : index
          %122 = extract_element %109[%121] : tensor<?xindex>
          scf.yield %122 : index
        } else {
          scf.yield %118 : index
        }
        store %120, %111[%arg2] : memref<?xindex>
      }
      %113 = tensor_load %111 : memref<?xindex>
      %114 = tensor_cast %113 : tensor<?xindex> to tensor<2xindex>
      %115 = "mhlo.dynamic_broadcast_in_dim"(%arg0, %114) {broadcast_dimensions = dense<[0, 1]> : tensor<2xi64>} : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %116 = "mhlo.dynamic_broadcast_in_dim"(%arg1, %114) {broadcast_dimensions = dense<[0, 1]> : tensor<2xi64>} : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      %117 = mhlo.add %115, %116 : tensor<?x?xf32>
      shape.assuming_yield %117 : tensor<?x?xf32>
    }
    %77 = "mhlo.reduce"(%76, %6) ( {
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):  // no predecessors
      %96 = mhlo.maximum %arg2, %arg3 : tensor<f32>
      "mhlo.return"(%96) : (tensor<f32>) -> ()
    }) {dimensions = dense<1> : tensor<1xi64>} : (tensor<?x?xf32>, tensor<f32>) -> tensor<?xf32>
    %78 = dim %76, %c0 : tensor<?x?xf32>
    %79 = dim %76, %c1 : tensor<?x?xf32>
    %80 = tensor_from_elements %78, %79 : tensor<2xindex>
    %81 = "mhlo.dynamic_broadcast_in_dim"(%77, %80) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    %82 = mhlo.subtract %76, %81 : tensor<?x?xf32>
    %83 = "mhlo.exponential"(%82) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %84 = "mhlo.reduce"(%83, %7) ( {
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):  // no predecessors
      %96 = mhlo.add %arg2, %arg3 : tensor<f32>
      "mhlo.return"(%96) : (tensor<f32>) -> ()
    }) {dimensions = dense<1> : tensor<1xi64>} : (tensor<?x?xf32>, tensor<f32>) -> tensor<?xf32>
    %85 = dim %76, %c0 : tensor<?x?xf32>
    %86 = dim %76, %c1 : tensor<?x?xf32>
    %87 = tensor_from_elements %85, %86 : tensor<2xindex>
    %88 = "mhlo.dynamic_broadcast_in_dim"(%84, %87) {broadcast_dimensions = dense<0> : tensor<1xi64>} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    %89 = mhlo.divide %83, %88 : tensor<?x?xf32>
    %90 = "tf.StridedSlice"(%arg1, %2, %3, %3) {begin_mask = 0 : i64, device = "", ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64} : (tensor<?x?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    %91 = dim %arg0, %c0 : tensor<?x?xf32>
    %92 = dim %arg0, %c1 : tensor<?x?xf32>
    %93 = tensor_from_elements %91, %92 : tensor<2xindex>
    %94 = "mhlo.dynamic_broadcast_in_dim"(%90, %93) {broadcast_dimensions = dense<1> : tensor<1xi64>} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    %95 = mhlo.add %arg0, %94 : tensor<?x?xf32>
    return %89, %33, %21, %29, %95, %66, %65, %57, %12, %5 : tensor<?x?xf32>, tensor<2xi32>, tensor<?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?xi32>, tensor<1x?x?xf32>, tensor<i32>
  }
}