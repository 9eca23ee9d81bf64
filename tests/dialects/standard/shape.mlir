module {
  func.func @shape(%arg0: tensor<*xf32>, %arg1: tensor<?xindex>, %arg2: !shape.shape, %arg3: !shape.size, %arg4: index, %arg5: !shape.witness, %arg6: i1) {
    %0 = shape.add %arg4, %arg3 : index, !shape.size -> !shape.size
    %1 = shape.max %arg3, %arg3 : !shape.size, !shape.size -> !shape.size
    %2 = shape.min %arg3, %arg3 : !shape.size, !shape.size -> !shape.size
    %3 = shape.mul %arg4, %arg3 : index, !shape.size -> !shape.size
    %4 = shape.div %arg4, %arg3 : index, !shape.size -> !shape.size
    %5 = shape.dim %arg0, %arg4 : tensor<*xf32>, index -> index
    %6 = shape.get_extent %arg1, %arg4 : tensor<?xindex>, index -> index
    %7 = shape.num_elements %arg1 : tensor<?xindex> -> index
    %8 = shape.rank %arg2 : !shape.shape -> !shape.size
    %9 = shape.shape_of %arg0 : tensor<*xf32> -> tensor<?xindex>
    %10 = shape.to_extent_tensor %arg2 : !shape.shape -> tensor<?xindex>
    %11 = shape.value_as_shape %arg1 : tensor<?xindex> -> !shape.shape
    %12 = shape.any %arg1, %arg1 : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    %13 = shape.assuming_all %arg5, %arg5
    %14 = shape.is_broadcastable %arg1, %arg1 : tensor<?xindex>, tensor<?xindex>
    %15 = shape.shape_eq %arg1, %arg2 : tensor<?xindex>, !shape.shape
    %16 = shape.from_extent_tensor %arg1 : tensor<?xindex>
    %17 = shape.from_extents %arg4, %arg4 : index, index
    %18 = shape.index_to_size %arg4
    %19 = shape.size_to_index %arg3 : !shape.size
    %20 = shape.broadcast %arg1, %arg1 : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    %21 = shape.broadcast %arg2, %arg2 error = "no" : !shape.shape, !shape.shape -> !shape.shape
    %22 = shape.const_shape [2, 2] : tensor<2xindex>
    %23 = shape.const_shape [] : !shape.shape
    %24 = shape.const_shape  {note}[1] : tensor<1xindex>
    %25 = shape.const_witness true
    %c3 = shape.const_size 3
    %26 = shape.concat %arg2, %arg2 : !shape.shape, !shape.shape -> !shape.shape
    %27 = shape.cstr_broadcastable %arg1, %arg1 : tensor<?xindex>, tensor<?xindex>
    %28 = shape.cstr_eq %arg1, %arg1 : tensor<?xindex>, tensor<?xindex>
    %29 = shape.cstr_require %arg6, "why"
    %30 = shape.meet %arg2, %arg2, error = "no" : !shape.shape, !shape.shape -> !shape.shape
    %31 = shape.with_shape %arg0, %arg2 : tensor<*xf32>, !shape.shape
    %32 = shape.value_of %31 : tensor<*xf32>
    %head, %tail = "shape.split_at"(%arg2, %arg4) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
    %33 = shape.assuming %arg5 -> (index) {
      shape.assuming_yield %arg4 : index
    }
    shape.assuming %arg5 {
      %c1 = shape.const_size 1
    }
    %34 = shape.reduce(%arg1, %arg4) : tensor<?xindex> -> index {
    ^bb0(%arg7: index, %arg8: index, %arg9: index):
      shape.yield %arg9 : index
    }
    return
  }
}
