// Sums log(x + 2), log(x + 1) and log(x), as jax.lax.fori_loop would.
func.func @main(%x: tensor<4xf32> loc("x")) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %zeros = stablehlo.constant dense<0.0> : tensor<4xf32>
  %ones = stablehlo.constant dense<1.0> : tensor<4xf32>
  %threes = stablehlo.constant dense<3.0> : tensor<4xf32>
  %start = stablehlo.add %x, %threes : tensor<4xf32>
  %loop:3 = stablehlo.while(%i = %zero, %y = %start, %sum = %zeros) : tensor<i32>, tensor<4xf32>, tensor<4xf32>
  cond {
    %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %less = stablehlo.subtract %y, %ones : tensor<4xf32>
    %log = stablehlo.log %less : tensor<4xf32> loc("jit(f)/Scores/while/body/log"("model.py":12:8))
    %total = stablehlo.add %sum, %log : tensor<4xf32>
    stablehlo.return %next, %less, %total : tensor<i32>, tensor<4xf32>, tensor<4xf32>
  }
  return %loop#2 : tensor<4xf32>
}
