// Ops whose custom form in MLIR drops something, or cannot be read back.
!f = tensor<f32>
!v = tensor<4xf32>

func.func @main(%f: !f, %v: !v, %m: tensor<4x4xf32>, %b: tensor<i1>) {
  "stablehlo.custom_call"() {call_target_name = "f", has_side_effect = false, api_version = 1 : i32, called_computations = []} : () -> ()
  "stablehlo.cholesky"(%m) {lower = false} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  "stablehlo.dynamic_slice"(%f) {slice_sizes = array<i64>} : (!f) -> !f
  "stablehlo.reduce"(%v, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y {note} : !f
    stablehlo.return %r : !f
  }) {dimensions = array<i64: 0>} : (!v, !f) -> !f
  "stablehlo.while"(%v) ({
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %b : tensor<i1>
  }, {
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %x : tensor<?xf32>
  }) : (!v) -> !v
  return
}
