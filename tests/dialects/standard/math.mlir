module {
  func.func @math(%arg0: f32, %arg1: i32) {
    %0 = math.absf %arg0 : f32
    %1 = math.ceil %arg0 : f32
    %2 = math.erf %arg0 : f32
    %3 = math.exp %arg0 : f32
    %4 = math.log1p %arg0 : f32
    %5 = math.roundeven %arg0 : f32
    %6 = math.rsqrt %arg0 : f32
    %7 = math.tanh %arg0 : f32
    %8 = math.isnan %arg0 : f32
    %9 = math.powf %arg0, %arg0 fastmath<afn> : f32
    %10 = math.fpowi %arg0, %arg1 : f32, i32
    %11 = math.clampf %arg0 to [%arg0, %arg0] : f32
    %12 = math.fma %arg0, %arg0, %arg0 : f32
    %13 = math.ctpop %arg1 : i32
    %14 = math.ipowi %arg1, %arg1 : i32
    %sin, %cos = math.sincos %arg0 : f32
    return
  }
}
