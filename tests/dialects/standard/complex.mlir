module {
  func.func @complex(%arg0: f32, %arg1: complex<f32>) {
    %cst = complex.constant [1.000000e+00 : f32, 2.000000e+00 : f32] : complex<f32>
    %0 = complex.create %arg0, %arg0 : complex<f32>
    %1 = complex.abs %arg1 : complex<f32>
    %2 = complex.re %arg1 : complex<f32>
    %3 = complex.exp %arg1 fastmath<fast> : complex<f32>
    %4 = complex.mul %arg1, %arg1 : complex<f32>
    %5 = complex.eq %arg1, %arg1 : complex<f32>
    %6 = complex.bitcast %arg1 : complex<f32> to i64
    return
  }
}
