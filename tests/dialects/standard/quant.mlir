module {
  func.func @quant(%arg0: tensor<2xf32>) {
    %0 = quant.qcast %arg0 : tensor<2xf32> to tensor<2x!quant.uniform<i8:f32, 5.000000e-01>>
    %1 = quant.dcast %0 : tensor<2x!quant.uniform<i8:f32, 5.000000e-01>> to tensor<2xf32>
    %2 = quant.scast %0 : tensor<2x!quant.uniform<i8:f32, 5.000000e-01>> to tensor<2xi8>
    return
  }
  func.func private @type0(!quant.uniform<i8:f32, 5.000000e-01>)
  func.func private @type1(!quant.uniform<u8:f32, 3.400000e+01:16>)
  func.func private @type2(!quant.uniform<i8<-127:127>:f32, 0.0039215686274509803:-3>)
  func.func private @type3(!quant.uniform<u8:bf16, 1.000000e-03>)
  func.func private @type4(!quant.uniform<si4:f16:1, {2.000000e+00:1,2.500000e-01}>)
  func.func private @type5(!quant.uniform<i8:f32:{0:1, 1:2}, {{1.000000e+00:1, 2.000000e+00}, {3.000000e+00, 4.000000e+00:2}}>)
  func.func private @type6(!quant.uniform<i32:f32, 1.000000e+00>)
  func.func private @type7(!quant.any<i8<-8:7>:f32>)
  func.func private @type8(!quant.any<u16>)
  func.func private @type9(!quant.calibrated<f32<-0.998:1.232100e+00>>)
  func.func private @type10(!quant.uniform<f8E5M2:f32, 5.000000e-01>)
}
