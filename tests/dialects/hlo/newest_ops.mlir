// What jaxlib 0.12 has and 0.10 lacks.
!f = tensor<f32>
!v = tensor<4xf32>
!n = tensor<4xi32>
#groups = dense<[[0, 1]]> : tensor<1x2xi64>

func.func @newest(%v: !v) {
  "stablehlo.exp2"(%v) : (!v) -> !v
  "stablehlo.log2"(%v) : (!v) -> !v
  "stablehlo.fma"(%v, %v, %v) : (!v, !v, !v) -> !v
  "stablehlo.collective_reduce"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {replica_groups = #groups, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>} : (!v) -> !v
  "mhlo.exp2"(%v) : (!v) -> !v
  "mhlo.log2"(%v) : (!v) -> !v
  "mhlo.fma"(%v, %v, %v) : (!v, !v, !v) -> !v
  "mhlo.collective_reduce"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = mhlo.add %x, %y : !f
    mhlo.return %r : !f
  }) {replica_groups = #groups, channel_handle = #mhlo.channel_handle<handle = 1, type = 0>} : (!v) -> !v
  "mhlo.topk"(%v) {k = 4, largest = false, is_stable = false} : (!v) -> (!v, !n)
  "chlo.top_k"(%v) {k = 4, is_stable = false} : (!v) -> (!v, !n)
  return
}

sdy.mesh @mesh = <["a"=2]>
func.func @reductions(%v: !v {sdy.sharding = #sdy.sharding<@mesh, [{}], unreduced=max{"a"}>}) {
  sdy.all_reduce max {"a"} %v out_sharding=<@mesh, [{}]> : !v
  sdy.reduce_scatter max [{"a"}] %v out_sharding=<@mesh, [{"a"}]> : !v
  return
}
