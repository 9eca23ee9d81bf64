func.func @main(%go: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %start = mhlo.tuple %go, %x : tuple<tensor<i1>, tensor<f32>>
  %end = mhlo.while(%state = %start) : tuple<tensor<i1>, tensor<f32>>
  cond {
    %more = mhlo.get_tuple_element %state[0] : (tuple<tensor<i1>, tensor<f32>>) -> tensor<i1>
    mhlo.return %more : tensor<i1>
  } do {
    %old = mhlo.get_tuple_element %state[1] : (tuple<tensor<i1>, tensor<f32>>) -> tensor<f32>
    %new = mhlo.sine %old : tensor<f32>
    %more = mhlo.compare NE, %new, %old : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %next = mhlo.tuple %more, %new : tuple<tensor<i1>, tensor<f32>>
    mhlo.return %next : tuple<tensor<i1>, tensor<f32>>
  }
  %result = mhlo.get_tuple_element %end[1] : (tuple<tensor<i1>, tensor<f32>>) -> tensor<f32>
  return %result : tensor<f32>
}
