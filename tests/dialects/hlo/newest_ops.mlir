// What jaxlib 0.12.2 has and 0.10 lacks.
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

func.func @scaled_and_sparse(%a: tensor<2x8xf32>, %b: tensor<8x3xf32>, %s: tensor<2x2xf32>, %i: tensor<2x2xi32>) {
  stablehlo.dot_general %a, %b, [%s], contracting_dims = [1] x [0] {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2>>} : (tensor<2x8xf32>, tensor<8x3xf32>, tensor<2x2xf32>) -> tensor<2x3xf32>
  stablehlo.dot_general %s, %b, [%i], contracting_dims = [1] x [0] {sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 1, idx = 2>>} : (tensor<2x2xf32>, tensor<8x3xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
  return
}
