// The ops that only one of StableHLO, MHLO and CHLO has.
!f = tensor<f32>
!i = tensor<i32>
!b = tensor<i1>
!v = tensor<4xf32>
!n = tensor<4xi32>
!p = tensor<4xi1>
!m = tensor<4x4xf32>
!c = tensor<4xcomplex<f32>>
!image = tensor<1x4x4x1xf32>
#groups = dense<[[0, 1]]> : tensor<1x2xi64>

func.func private @identity(!v) -> !v attributes {execution_thread = "t"}

func.func @stablehlo(%v: !v, %m: !m, %future: !stablehlo.future<tensor<4xf32>>) {
  "stablehlo.unary_einsum"(%m) {einsum_config = "ij->i"} : (!m) -> !v
  "stablehlo.async_start"(%v) ({
  ^bb0(%x: !v):
    %r = "stablehlo.collective_permute"(%x) {source_target_pairs = #groups} : (!v) -> !v
    stablehlo.return %r : !v
  }) : (!v) -> !stablehlo.future<tensor<4xf32>>
  "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<4xf32>>) -> !v
  "stablehlo.composite"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }, {
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {name = "my.op", decomposition = @identity} : (!v) -> !v
  return
}

func.func @mhlo(%v: !v, %n: !n, %m: !m, %cube: tensor<2x4x4xf32>, %s: tensor<2xindex>, %groups: tensor<2xi32>, %mhlo_token: !mhlo.token, %bits: tensor<4xui32>) {
  "mhlo.acos"(%v) : (!v) -> !v
  "mhlo.acosh"(%v) : (!v) -> !v
  "mhlo.asin"(%v) : (!v) -> !v
  "mhlo.asinh"(%v) : (!v) -> !v
  "mhlo.atanh"(%v) : (!v) -> !v
  "mhlo.copy"(%v) : (!v) -> !v
  "mhlo.cosh"(%v) : (!v) -> !v
  "mhlo.erf"(%v) : (!v) -> !v
  "mhlo.sinh"(%v) : (!v) -> !v
  "mhlo.add_dependency"(%v, %mhlo_token) : (!v, !mhlo.token) -> !v
  "mhlo.bitcast"(%m) : (!m) -> !image
  "mhlo.copy"(%v) {cross_program_prefetch_index = 0 : i32} : (!v) -> !v
  "mhlo.mulhi"(%n, %n) : (!n, !n) -> !n
  %started = "mhlo.async_start"(%v) {called_computation = @identity, execution_thread = "t"} : (!v) -> !mhlo.async_bundle<tensor<4xf32>, tensor<4xf32>>
  %updated = "mhlo.async_update"(%started) : (!mhlo.async_bundle<tensor<4xf32>, tensor<4xf32>>) -> !mhlo.async_bundle<tensor<4xf32>, tensor<4xf32>>
  "mhlo.async_done"(%updated) : (!mhlo.async_bundle<tensor<4xf32>, tensor<4xf32>>) -> !v
  "mhlo.custom_call"() {call_target_name = "f", has_side_effect = true, custom_call_schedule = #mhlo<custom_call_schedule LATEST>} : () -> ()
  "mhlo.fusion"(%v) ({
  ^bb0(%x: !v):
    mhlo.return %x : !v
  }) {fusion_kind = #mhlo<fusion_kind kLoop>} : (!v) -> !v
  "mhlo.minimum_broadcast_shapes"(%s, %s) : (tensor<2xindex>, tensor<2xindex>) -> (tensor<2xindex>, tensor<2xindex>)
  "mhlo.stochastic_convert"(%v, %bits) : (!v, tensor<4xui32>) -> !n
  "mhlo.ragged_dot"(%m, %cube, %groups) {ragged_dot_dimension_numbers = #mhlo.ragged_dot<dot_dimension_numbers = #mhlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>, lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (!m, tensor<2x4x4xf32>, tensor<2xi32>) -> !m
  "mhlo.topk"(%v) {k = 4} : (!v) -> (!v, !n)
  "mhlo.topk"(%v) {k = 4, largest = false, note} : (!v) -> (!v, !n)
  "mhlo.trace"(%v) {tag = "t"} : (!v) -> ()
  "mhlo.xla.rng_get_and_update_state"() {delta = 1} : () -> tensor<2xui64>
  "mhlo.scan"(%m, %v) ({
  ^bb0(%x: !v, %y: !v):
    mhlo.return %x, %y : !v, !v
  }) {dimension = 0, operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>} : (!m, !v) -> (!m, !v)
  return
}

func.func @chlo(%f: !f, %i: !i, %b: !b, %v: !v, %n: !n, %m: !m, %c: !c, %cube: tensor<2x4x4xf32>, %groups: tensor<2xi32>) {
  "chlo.acos"(%v) : (!v) -> !v
  "chlo.acosh"(%v) : (!v) -> !v
  "chlo.asin"(%v) : (!v) -> !v
  "chlo.asinh"(%v) : (!v) -> !v
  "chlo.atan"(%v) : (!v) -> !v
  "chlo.atanh"(%v) : (!v) -> !v
  "chlo.bessel_i1e"(%v) : (!v) -> !v
  "chlo.conj"(%v) : (!v) -> !v
  "chlo.cosh"(%v) : (!v) -> !v
  "chlo.digamma"(%v) : (!v) -> !v
  "chlo.erf"(%v) : (!v) -> !v
  "chlo.erf_inv"(%v) : (!v) -> !v
  "chlo.erfc"(%v) : (!v) -> !v
  "chlo.lgamma"(%v) : (!v) -> !v
  "chlo.sinh"(%v) : (!v) -> !v
  "chlo.square"(%v) : (!v) -> !v
  "chlo.tan"(%v) : (!v) -> !v
  "chlo._asin_acos_kernel"(%c) : (!c) -> !c
  "chlo.is_inf"(%v) : (!v) -> !p
  "chlo.is_neg_inf"(%v) : (!v) -> !p
  "chlo.is_pos_inf"(%v) : (!v) -> !p
  "chlo.next_after"(%v, %v) : (!v, !v) -> !v
  "chlo.polygamma"(%v, %v) : (!v, !v) -> !v
  "chlo.zeta"(%v, %v) : (!v, !v) -> !v
  "chlo.mulhi"(%n, %n) : (!n, !n) -> !n
  "chlo.broadcast_add"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_atan2"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_divide"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_maximum"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_minimum"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_multiply"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_next_after"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_polygamma"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_power"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_remainder"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_subtract"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_zeta"(%v, %f) : (!v, !f) -> !v
  "chlo.broadcast_and"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_or"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_shift_left"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_shift_right_arithmetic"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_shift_right_logical"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_xor"(%n, %i) : (!n, !i) -> !n
  "chlo.broadcast_add"(%m, %v) {broadcast_dimensions = array<i64: 1>} : (!m, !v) -> !m
  "chlo.broadcast_complex"(%v, %f) : (!v, !f) -> !c
  "chlo.broadcast_select"(%b, %v, %v) : (!b, !v, !v) -> !v
  "chlo.broadcast_compare"(%v, %f) {comparison_direction = #chlo<comparison_direction NE>, compare_type = #chlo<comparison_type FLOAT>} : (!v, !f) -> !p
  "chlo.constant"() {value = dense<1.0> : !f, note} : () -> !f
  "chlo.constant_like"(%v) {value = 1.0 : f32} : (!v) -> !v
  "chlo.top_k"(%v) {k = 4} : (!v) -> (!v, !n)
  "chlo.ragged_dot"(%m, %cube, %groups) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>, precision_config = [#chlo<precision HIGH>, #chlo<precision HIGH>]} : (!m, tensor<2x4x4xf32>, tensor<2xi32>) -> !m
  "chlo.scan"(%m, %m, %v) ({
  ^bb0(%x: !v, %y: !v, %z: !v):
    stablehlo.return %x, %y, %z : !v, !v, !v
  }) {dimension = 0, is_reverse = true, operandSegmentSizes = array<i32: 2, 1>, resultSegmentSizes = array<i32: 2, 1>} : (!m, !m, !v) -> (!m, !m, !v)
  return
}
