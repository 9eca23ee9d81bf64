// Valid ops of dynamic, bounded and quantized types.
!q = !quant.uniform<i8:f32, 0.5:3>
!r = !quant.uniform<i8:f32, 2.0>
!rows = !quant.uniform<i8:f32:0, {0.5, 0.25}>
!columns = !quant.uniform<i8:f32:1, {0.5, 0.25}>
#five = #stablehlo.bounds<5, ?>

func.func @bounded(%a: tensor<?x3xf32, #five>, %b: tensor<2x3xf32>, %c: tensor<?x3xf32>, %zero: tensor<f32>, %size: tensor<i32>) {
  %0 = stablehlo.add %a, %c : (tensor<?x3xf32, #five>, tensor<?x3xf32>) -> tensor<?x3xf32, #five>
  %1 = stablehlo.multiply %a, %b : (tensor<?x3xf32, #five>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = stablehlo.concatenate %a, %b, dim = 0 : (tensor<?x3xf32, #five>, tensor<2x3xf32>) -> tensor<?x3xf32, #stablehlo.bounds<7, ?>>
  %3 = stablehlo.concatenate %a, %c, dim = 0 : (tensor<?x3xf32, #five>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %4 = stablehlo.transpose %a, dims = [1, 0] : (tensor<?x3xf32, #five>) -> tensor<3x?xf32, #stablehlo.bounds<?, 5>>
  %5 = stablehlo.pad %a, %zero, low = [1, 0], high = [0, -1], interior = [1, 0] : (tensor<?x3xf32, #five>, tensor<f32>) -> tensor<?x2xf32, #stablehlo.bounds<10, ?>>
  %6 = stablehlo.set_dimension_size %b, %size, dim = 0 : (tensor<2x3xf32>, tensor<i32>) -> tensor<?x3xf32, #stablehlo.bounds<2, ?>>
  %7 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<?x3xf32, #five>, tensor<f32>) -> tensor<?xf32, #stablehlo.bounds<5>>
  %8 = stablehlo.slice %a [1:5:3, 0:2] : (tensor<?x3xf32, #five>) -> tensor<2x2xf32>
  %9 = stablehlo.dot_general %c, %b, contracting_dims = [1] x [1] : (tensor<?x3xf32>, tensor<2x3xf32>) -> tensor<?x2xf32>
  return
}

func.func @quantized(%x: tensor<2x2x!q>, %w: tensor<2x2x!columns>, %f: tensor<2x2xf32>, %v: tensor<2x!rows>) {
  %0 = stablehlo.abs %x : tensor<2x2x!q>
  %1 = stablehlo.add %w, %x : (tensor<2x2x!columns>, tensor<2x2x!q>) -> tensor<2x2x!columns>
  %2 = stablehlo.transpose %w, dims = [1, 0] : (tensor<2x2x!columns>) -> tensor<2x2x!rows>
  %3 = stablehlo.broadcast_in_dim %v, dims = [1] : (tensor<2x!rows>) -> tensor<3x2x!columns>
  %4 = stablehlo.reshape %v : (tensor<2x!rows>) -> tensor<1x2x!columns>
  %5 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<2x2x!q>, tensor<2x2x!columns>) -> tensor<2x2x!r>
  %6 = stablehlo.dot_general %f, %w, contracting_dims = [1] x [0] : (tensor<2x2xf32>, tensor<2x2x!columns>) -> tensor<2x2xf32>
  %7 = stablehlo.uniform_quantize %f : (tensor<2x2xf32>) -> tensor<2x2x!q>
  %8 = stablehlo.uniform_dequantize %w : (tensor<2x2x!columns>) -> tensor<2x2xf32>
  %9 = stablehlo.slice %x [0:1, 0:2] : (tensor<2x2x!q>) -> tensor<1x2x!q>
  return
}
