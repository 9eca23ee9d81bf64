// A valid instance of each op that StableHLO and MHLO share, with and without its optional
// attributes. test_against_jaxlib.py reads it as it stands, and as MHLO.
!f = tensor<f32>
!i = tensor<i32>
!b = tensor<i1>
!v = tensor<4xf32>
!n = tensor<4xi32>
!p = tensor<4xi1>
!m = tensor<4x4xf32>
!c = tensor<4xcomplex<f32>>
!dynamic = tensor<?xf32>
!bounded = tensor<?xf32, #stablehlo.type_extensions<bounds = [4]>>
!size = tensor<1xi32>
!image = tensor<1x4x4x1xf32>
!kernel = tensor<1x1x1x1xf32>
!token = !stablehlo.token
#groups = dense<[[0, 1]]> : tensor<1x2xi64>
#channel = #stablehlo.channel_handle<handle = 1, type = 0>
#layouts = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>
#rows = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
#product = #stablehlo.dot<lhs_batching_dimensions = [], rhs_contracting_dimensions = [0], lhs_contracting_dimensions = [1]>
#high = #stablehlo<precision HIGH>

func.func private @identity(!v) -> !v
func.func private @nothing()

func.func @unary(%v: !v, %n: !n, %c: !c, %bounded: !bounded) {
  "stablehlo.abs"(%v) : (!v) -> !v
  "stablehlo.cbrt"(%v) : (!v) -> !v
  "stablehlo.ceil"(%v) : (!v) -> !v
  "stablehlo.convert"(%v) : (!v) -> !v
  "stablehlo.cosine"(%v) : (!v) -> !v
  "stablehlo.exponential"(%v) : (!v) -> !v
  "stablehlo.exponential_minus_one"(%v) : (!v) -> !v
  "stablehlo.floor"(%v) : (!v) -> !v
  "stablehlo.imag"(%v) : (!v) -> !v
  "stablehlo.log"(%v) : (!v) -> !v
  "stablehlo.log_plus_one"(%v) : (!v) -> !v
  "stablehlo.logistic"(%v) : (!v) -> !v
  "stablehlo.negate"(%v) : (!v) -> !v
  "stablehlo.real"(%v) : (!v) -> !v
  "stablehlo.round_nearest_afz"(%v) : (!v) -> !v
  "stablehlo.round_nearest_even"(%v) : (!v) -> !v
  "stablehlo.rsqrt"(%v) : (!v) -> !v
  "stablehlo.sign"(%v) : (!v) -> !v
  "stablehlo.sine"(%v) : (!v) -> !v
  "stablehlo.sqrt"(%v) : (!v) -> !v
  "stablehlo.tan"(%v) : (!v) -> !v
  "stablehlo.tanh"(%v) : (!v) -> !v
  "stablehlo.count_leading_zeros"(%n) : (!n) -> !n
  "stablehlo.not"(%n) : (!n) -> !n
  "stablehlo.popcnt"(%n) : (!n) -> !n
  "stablehlo.abs"(%c) {note = 1} : (!c) -> !v
  "stablehlo.convert"(%v) : (!v) -> !n
  "stablehlo.bitcast_convert"(%v) : (!v) -> !n
  "stablehlo.is_finite"(%v) : (!v) -> !p
  "stablehlo.negate"(%bounded) : (!bounded) -> !bounded
  "stablehlo.exponential"(%v) {result_accuracy = #stablehlo.result_accuracy<atol = 1.0e-5, rtol = 0.0, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : (!v) -> !v
  "stablehlo.tanh"(%v) {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : (!v) -> !v
  "stablehlo.reduce_precision"(%v) {exponent_bits = 5 : i32, mantissa_bits = 10 : i32} : (!v) -> !v
  return
}

func.func @elementwise(%f: !f, %b: !b, %v: !v, %n: !n, %p: !p, %dynamic: !dynamic) {
  "stablehlo.add"(%v, %v) : (!v, !v) -> !v
  "stablehlo.atan2"(%v, %v) : (!v, !v) -> !v
  "stablehlo.divide"(%v, %v) : (!v, !v) -> !v
  "stablehlo.maximum"(%v, %v) : (!v, !v) -> !v
  "stablehlo.minimum"(%v, %v) : (!v, !v) -> !v
  "stablehlo.multiply"(%v, %v) : (!v, !v) -> !v
  "stablehlo.power"(%v, %v) : (!v, !v) -> !v
  "stablehlo.remainder"(%v, %v) : (!v, !v) -> !v
  "stablehlo.subtract"(%v, %v) : (!v, !v) -> !v
  "stablehlo.and"(%n, %n) : (!n, !n) -> !n
  "stablehlo.or"(%n, %n) : (!n, !n) -> !n
  "stablehlo.shift_left"(%n, %n) : (!n, !n) -> !n
  "stablehlo.shift_right_arithmetic"(%n, %n) : (!n, !n) -> !n
  "stablehlo.shift_right_logical"(%n, %n) : (!n, !n) -> !n
  "stablehlo.xor"(%n, %n) : (!n, !n) -> !n
  "stablehlo.add"(%v, %dynamic) : (!v, !dynamic) -> !v
  "stablehlo.clamp"(%v, %v, %v) : (!v, !v, !v) -> !v
  "stablehlo.clamp"(%f, %v, %f) : (!f, !v, !f) -> !v
  "stablehlo.complex"(%v, %v) : (!v, !v) -> !c
  "stablehlo.complex"(%v, %v) : (!v, !v) -> tensor<?xcomplex<f32>>
  "stablehlo.select"(%p, %v, %v) : (!p, !v, !v) -> !v
  "stablehlo.select"(%b, %v, %dynamic) : (!b, !v, !dynamic) -> !v
  "stablehlo.compare"(%v, %v) {comparison_direction = #stablehlo<comparison_direction GE>} : (!v, !v) -> !p
  "stablehlo.compare"(%v, %v) {comparison_direction = #stablehlo<comparison_direction EQ>, compare_type = #stablehlo<comparison_type TOTALORDER>} : (!v, !v) -> !p
  return
}

func.func @shapes(%f: !f, %i: !i, %v: !v, %n: !n, %m: !m, %size: !size, %groups: tensor<2xi32>) {
  "stablehlo.constant"() {value = dense<1> : !i} : () -> !i
  "stablehlo.constant"() {value = dense<true> : !b, note} : () -> !b
  "stablehlo.constant"() {value = dense<(1.0, 2.0)> : !c} : () -> !c
  "stablehlo.iota"() {iota_dimension = 0} : () -> !n
  "stablehlo.dynamic_iota"(%size) {iota_dimension = 0} : (!size) -> !dynamic
  "stablehlo.broadcast"(%v) {broadcast_sizes = array<i64: 4>} : (!v) -> !m
  "stablehlo.broadcast_in_dim"(%f) {broadcast_dimensions = array<i64>} : (!f) -> !m
  "stablehlo.dynamic_broadcast_in_dim"(%v, %size) {broadcast_dimensions = array<i64: 0>} : (!v, !size) -> !dynamic
  "stablehlo.dynamic_broadcast_in_dim"(%v, %size) {broadcast_dimensions = array<i64: 0>, known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (!v, !size) -> !dynamic
  "stablehlo.concatenate"(%v, %v) {dimension = 0} : (!v, !v) -> tensor<8xf32>
  "stablehlo.reshape"(%m) : (!m) -> !image
  "stablehlo.dynamic_reshape"(%m, %size) : (!m, !size) -> !dynamic
  "stablehlo.reverse"(%m) {dimensions = array<i64: 0, 1>} : (!m) -> !m
  "stablehlo.transpose"(%m) {permutation = array<i64: 1, 0>} : (!m) -> !m
  "stablehlo.pad"(%v, %f) {edge_padding_low = array<i64: -1>, edge_padding_high = array<i64: 1>, interior_padding = array<i64: 1>} : (!v, !f) -> tensor<7xf32>
  "stablehlo.dynamic_pad"(%v, %f, %size, %size, %size) : (!v, !f, !size, !size, !size) -> !dynamic
  "stablehlo.slice"(%m) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 2, 4>, strides = array<i64: 1, 2>} : (!m) -> tensor<1x2xf32>
  "stablehlo.slice"(%f) {start_indices = array<i64>, limit_indices = array<i64>, strides = array<i64>} : (!f) -> !f
  "stablehlo.dynamic_slice"(%m, %i, %i) {slice_sizes = array<i64: 4, 4>} : (!m, !i, !i) -> !m
  "stablehlo.dynamic_update_slice"(%v, %v, %i) : (!v, !v, !i) -> !v
  "stablehlo.real_dynamic_slice"(%v, %size, %size, %size) : (!v, !size, !size, !size) -> !dynamic
  "stablehlo.get_dimension_size"(%v) {dimension = 0} : (!v) -> !i
  "stablehlo.set_dimension_size"(%v, %i) {dimension = 0} : (!v, !i) -> !bounded
  "stablehlo.gather"(%m, %n) {dimension_numbers = #rows, slice_sizes = array<i64: 1, 4>} : (!m, !n) -> !m
  "stablehlo.gather"(%m, %n) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, indices_are_sorted = true, slice_sizes = array<i64: 1, 1>} : (!m, !n) -> !v
  "stablehlo.dynamic_gather"(%m, %n, %groups) {dimension_numbers = #rows, indices_are_sorted = false} : (!m, !n, tensor<2xi32>) -> tensor<4x?xf32>
  "stablehlo.torch_index_select"(%m, %n) {dim = 0, batch_dims = 0} : (!m, !n) -> !m
  return
}

func.func @numeric(%f: !f, %v: !v, %m: !m, %c: !c, %size: !size, %image: !image, %kernel: !kernel, %edges: tensor<2x2xi32>, %state: tensor<2xui64>) {
  "stablehlo.batch_norm_grad"(%m, %v, %v, %v, %m) {epsilon = 1.0e-3 : f32, feature_index = 0} : (!m, !v, !v, !v, !m) -> (!m, !v, !v)
  "stablehlo.batch_norm_inference"(%m, %v, %v, %v, %v) {epsilon = 1.0e-3 : f32, feature_index = 0} : (!m, !v, !v, !v, !v) -> !m
  "stablehlo.batch_norm_training"(%m, %v, %v) {epsilon = 1.0e-3 : f32, feature_index = 0} : (!m, !v, !v) -> (!m, !v, !v)
  "stablehlo.cholesky"(%m) : (!m) -> !m
  "stablehlo.cholesky"(%m) {lower = true} : (!m) -> !m
  "stablehlo.convolution"(%image, %kernel) {dimension_numbers = #layouts, batch_group_count = 1, feature_group_count = 1} : (!image, !kernel) -> !image
  "stablehlo.convolution"(%image, %kernel) {dimension_numbers = #layouts, batch_group_count = 1, feature_group_count = 1, window_strides = array<i64: 2, 1>, padding = dense<[[0, 1], [0, 0]]> : tensor<2x2xi64>, lhs_dilation = array<i64: 1, 1>, rhs_dilation = array<i64: 1, 2>, window_reversal = array<i1: true, false>, precision_config = [#high, #high]} : (!image, !kernel) -> tensor<1x3x4x1xf32>
  "stablehlo.convolution"(%m, %m) {dimension_numbers = #stablehlo.conv<raw input_feature_dimension = 1, kernel_input_feature_dimension = 1, output_feature_dimension = 1>, batch_group_count = 1, feature_group_count = 1, window_strides = array<i64>, padding = dense<> : tensor<0x2xi64>} : (!m, !m) -> !m
  "stablehlo.dynamic_conv"(%image, %kernel, %edges) {dimension_numbers = #layouts, batch_group_count = 1, feature_group_count = 1, window_strides = array<i64: 1, 1>} : (!image, !kernel, tensor<2x2xi32>) -> tensor<1x?x?x1xf32>
  "stablehlo.dot"(%m, %v) : (!m, !v) -> !v
  "stablehlo.dot"(%m, %v) {precision_config = []} : (!m, !v) -> !v
  "stablehlo.dot"(%m, %v) {precision_config = [#high, #stablehlo<precision DEFAULT>]} : (!m, !v) -> !v
  "stablehlo.dot_general"(%m, %m) {dot_dimension_numbers = #product} : (!m, !m) -> !m
  "stablehlo.dot_general"(%f, %f) {dot_dimension_numbers = #stablehlo.dot<>} : (!f, !f) -> !f
  "stablehlo.dot_general"(%m, %m) {dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [1], lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#high, #high]} : (!m, !m) -> !v
  "stablehlo.dot_general"(%m, %m) {dot_dimension_numbers = #product, algorithm = #stablehlo.dot_algorithm<lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>} : (!m, !m) -> !m
  "stablehlo.einsum"(%m, %v) {einsum_config = "ij,j->i"} : (!m, !v) -> !v
  "stablehlo.fft"(%c) {fft_type = #stablehlo<fft_type IFFT>, fft_length = array<i64: 4>} : (!c) -> !c
  "stablehlo.rng"(%f, %f, %size) {rng_distribution = #stablehlo<rng_distribution UNIFORM>} : (!f, !f, !size) -> !dynamic
  "stablehlo.rng_bit_generator"(%state) {rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>} : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4xui32>)
  "stablehlo.triangular_solve"(%m, %m) {left_side = true, lower = false, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>} : (!m, !m) -> !m
  return
}

func.func @structure(%f: !f, %i: !i, %b: !b, %v: !v, %n: !n, %m: !m, %token: !token, %pair: tuple<!f, tuple<!v>>) {
  "stablehlo.if"(%b) ({
    stablehlo.return %v : !v
  }, {
    stablehlo.return %v : !v
  }) : (!b) -> !v
  "stablehlo.case"(%i) ({
    stablehlo.return %v : !v
  }, {
    stablehlo.return %v : !v
  }, {
    stablehlo.return %v : !v
  }) : (!i) -> !v
  "stablehlo.case"(%i) ({
    stablehlo.return
  }) : (!i) -> ()
  "stablehlo.while"(%b, %v) ({
  ^bb0(%x: !b, %y: !v):
    stablehlo.return %x : !b
  }, {
  ^bb0(%x: !b, %y: !v):
    stablehlo.return %x, %y {note} : !b, !v
  }) {note} : (!b, !v) -> (!b, !v)
  "stablehlo.while"() ({
    stablehlo.return %b : !b
  }, {
    stablehlo.return
  }) : () -> ()
  "stablehlo.map"(%v, %v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {dimensions = array<i64: 0>} : (!v, !v) -> !v
  "stablehlo.reduce"(%m, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.maximum %x, %y : !f
    stablehlo.return %r : !f
  }) {dimensions = array<i64: 1>, note} : (!m, !f) -> !v
  "stablehlo.reduce"(%m, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.subtract %x, %y : !f
    stablehlo.return %r : !f
  }) {dimensions = array<i64: 0, 1>} : (!m, !f) -> !f
  "stablehlo.reduce"(%v, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %y, %x : !f
    stablehlo.return %r : !f
  }) {dimensions = array<i64>} : (!v, !f) -> !v
  "stablehlo.reduce"(%v, %n, %f, %i) ({
  ^bb0(%w: !f, %x: !i, %y: !f, %z: !i):
    stablehlo.return %w, %z : !f, !i
  }) {dimensions = array<i64: 0>} : (!v, !n, !f, !i) -> (!f, !i)
  "stablehlo.reduce_window"(%v, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {window_dimensions = array<i64: 1>} : (!v, !f) -> !v
  "stablehlo.reduce_window"(%v, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 1>, base_dilations = array<i64: 1>, window_dilations = array<i64: 1>, padding = dense<[[1, 0]]> : tensor<1x2xi64>} : (!v, !f) -> !v
  "stablehlo.scatter"(%m, %n, %m) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (!m, !n, !m) -> !m
  "stablehlo.scatter"(%m, %n, %v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>, indices_are_sorted = false, unique_indices = true} : (!m, !n, !v) -> !m
  "stablehlo.select_and_scatter"(%v, %v, %f) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.compare LT, %x, %y : (!f, !f) -> !b
    stablehlo.return %r : !b
  }, {
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {window_dimensions = array<i64: 1>, window_strides = array<i64: 1>, padding = dense<0> : tensor<1x2xi64>} : (!v, !v, !f) -> !v
  "stablehlo.sort"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.compare LT, %x, %y : (!f, !f) -> !b
    stablehlo.return %r : !b
  }) : (!v) -> !v
  "stablehlo.sort"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.compare LT, %x, %y : (!f, !f) -> !b
    stablehlo.return %r : !b
  }) {dimension = 0, is_stable = true} : (!v) -> !v
  "stablehlo.tuple"() : () -> tuple<>
  "stablehlo.tuple"(%f, %v) {note} : (!f, !v) -> tuple<!f, !v>
  "stablehlo.get_tuple_element"(%pair) {index = 1 : i32} : (tuple<!f, tuple<!v>>) -> tuple<!v>
  "stablehlo.optimization_barrier"() : () -> ()
  "stablehlo.optimization_barrier"(%f, %token) {note} : (!f, !token) -> (!f, !token)
  "stablehlo.composite"(%v) {name = "my.op", decomposition = @identity} : (!v) -> !v
  "stablehlo.composite"(%v) {name = "my.op", decomposition = @identity, version = 2 : i32, composite_attributes = {k = 1}} : (!v) -> !v
  "stablehlo.composite"() {name = "my.nothing", decomposition = @nothing} : () -> ()
  "stablehlo.custom_call"() {call_target_name = "not an identifier"} : () -> ()
  "stablehlo.custom_call"(%v) {call_target_name = "f", has_side_effect = true, api_version = 4 : i32, backend_config = {k = 1}, called_computations = [@identity], operand_layouts = [dense<0> : tensor<1xindex>], result_layouts = [dense<0> : tensor<1xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (!v) -> !v
  return
}

func.func @communication(%v: !v, %m: !m, %token: !token) {
  "stablehlo.after_all"() : () -> !token
  "stablehlo.after_all"(%token, %token) : (!token, !token) -> !token
  "stablehlo.create_token"() : () -> !token
  "stablehlo.partition_id"() : () -> tensor<ui32>
  "stablehlo.replica_id"() : () -> tensor<ui32>
  "stablehlo.all_gather"(%v) {replica_groups = #groups, all_gather_dim = 0} : (!v) -> tensor<8xf32>
  "stablehlo.all_gather"(%v, %v) {replica_groups = #groups, channel_handle = #channel, all_gather_dim = 0, use_global_device_ids} : (!v, !v) -> (tensor<8xf32>, tensor<8xf32>)
  "stablehlo.all_reduce"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {replica_groups = #groups} : (!v) -> !v
  "stablehlo.all_reduce"(%v, %m) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {replica_groups = #groups, channel_handle = #channel, use_global_device_ids} : (!v, !m) -> (!v, !m)
  "stablehlo.all_to_all"(%m) {replica_groups = #groups, channel_handle = #channel, split_dimension = 0, concat_dimension = 1, split_count = 2} : (!m) -> tensor<2x8xf32>
  "stablehlo.collective_broadcast"(%v) {replica_groups = #groups, channel_handle = #channel} : (!v) -> !v
  "stablehlo.collective_permute"(%v) {source_target_pairs = #groups, channel_handle = #channel} : (!v) -> !v
  "stablehlo.cross-replica-sum"(%v) {replica_groups = #groups} : (!v) -> !v
  "stablehlo.reduce_scatter"(%v) ({
  ^bb0(%x: !f, %y: !f):
    %r = stablehlo.add %x, %y : !f
    stablehlo.return %r : !f
  }) {replica_groups = #groups, channel_handle = #channel, scatter_dimension = 0, use_global_device_ids} : (!v) -> tensor<2xf32>
  "stablehlo.infeed"(%token) : (!token) -> (!m, !token)
  "stablehlo.infeed"(%token) {infeed_config = "c", layout = [[0, 1]]} : (!token) -> (!m, !token)
  "stablehlo.outfeed"(%v, %token) : (!v, !token) -> !token
  "stablehlo.send"(%v, %token) {channel_handle = #stablehlo.channel_handle<handle = 2, type = 2>, is_host_transfer = true} : (!v, !token) -> !token
  "stablehlo.recv"(%token) {channel_handle = #stablehlo.channel_handle<handle = 3, type = 1>, source_target_pairs = #groups} : (!token) -> (!v, !token)
  return
}
