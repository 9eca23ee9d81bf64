"""The ops that StableHLO and MHLO share.

Where a count is `ANY` although today's op has a fixed one, the old op took or gave tuples.
"""

from __future__ import annotations

from typing import Final

from skerry.dialects.hlo import structure_checks
from skerry.dialects.hlo.constant_syntax import CONSTANT_SYNTAX
from skerry.dialects.hlo.kinds import ANY, MUST_EXECUTE, RANDOM, Kind, alike, named
from skerry.dialects.hlo.region_syntax import REDUCE_SYNTAX, WHILE_SYNTAX
from skerry.dialects.hlo.structure_checks import verify_two_factors
from skerry.ir.control import Branch, Call, Loop
from skerry.ir.records import COMMUTATIVE, CONSTANT, TERMINATOR, same_position

ELEMENTWISE: Final = " $inputs$attrs : $types"
FUNCTIONAL: Final = " $inputs$attrs : $signature"
ARROW: Final = " $inputs$attrs : $arrow_types"

CUSTOM_CALL_FORM: Final = " $symbol_name(call_target_name)($operands)$attrs : $signature"
CUSTOM_CALL_ATTRIBUTES: Final = (
    "api_version backend_config call_target_name called_computations has_side_effect "
    "operand_layouts output_operand_aliases result_layouts result_tilings"
)
CONVOLUTION_ATTRIBUTES: Final = (
    "batch_group_count dimension_numbers feature_group_count lhs_dilation "
    "precision_config rhs_dilation window_reversal window_strides"
)
_GROUPS: Final = "channel_handle replica_groups"
_TRANSFER: Final = "channel_handle! is_host_transfer source_target_pairs"
_WINDOW: Final = "padding window_dimensions window_strides"
_PRECISION: Final = "(?, precision = $precision?)"


def _labelled(operands: int | None, attributes: str, labels: str) -> Kind:
    """An op that StableHLO writes as its operands, then `labels`, and MHLO in generic form."""
    form = f" $operands{labels}$attrs : $signature"
    return Kind(operands, 1, attributes, form, generic_in_mhlo=True)


def _reducing_collective(attributes: str) -> Kind:
    return Kind(
        ANY,
        ANY,
        f"{_GROUPS} use_global_device_ids {attributes}",
        regions=1,
        effects=MUST_EXECUTE,
        verify_structure=structure_checks.verify_binary_computations,
    )


_ELEMENTWISE_OPS: Final = {
    **alike(
        "abs ceil count_leading_zeros floor imag negate not popcnt real round_nearest_afz "
        "round_nearest_even sign uniform_dequantize uniform_quantize",
        Kind(1, 1, "", ELEMENTWISE),
    ),
    **alike(
        "cbrt cosine exp2 exponential exponential_minus_one log log2 log_plus_one logistic rsqrt "
        "sine sqrt tan tanh",
        Kind(1, 1, "result_accuracy", ELEMENTWISE),
    ),
    **alike(
        "add and maximum minimum multiply or xor", Kind(2, 1, "", ELEMENTWISE, traits=COMMUTATIVE)
    ),
    **alike(
        "atan2 divide power remainder shift_left shift_right_arithmetic shift_right_logical "
        "subtract",
        Kind(2, 1, "", ELEMENTWISE),
    ),
    **alike("clamp fma", Kind(3, 1, "", ELEMENTWISE)),
    **alike("bitcast_convert is_finite", Kind(1, 1, "", FUNCTIONAL)),
    "convert": Kind(1, 1, "", ELEMENTWISE, forwards=same_position),
    "compare": Kind(
        2,
        1,
        "compare_type comparison_direction",
        " $enum(comparison_direction), $operands(?, $enum(compare_type, comparison_type)?)$attrs"
        " : $signature",
    ),
    "complex": Kind(2, 1, "", " $inputs$attrs : $complex_types"),
    "reduce_precision": Kind(
        1, 1, "exponent_bits mantissa_bits", " $operands, format = $float_format$attrs : $types"
    ),
    "select": Kind(3, 1, "", " $inputs$attrs : $select_types"),
}

_SHAPE_OPS: Final = {
    "broadcast": _labelled(1, "broadcast_sizes", ", sizes = $ints(broadcast_sizes)"),
    "broadcast_in_dim": _labelled(
        1, "broadcast_dimensions", ", dims = $ints(broadcast_dimensions)"
    ),
    "concatenate": _labelled(ANY, "dimension", ", dim = $int(dimension)"),
    "constant": Kind(0, 1, "value", CONSTANT_SYNTAX, traits=CONSTANT),
    "dynamic_broadcast_in_dim": _labelled(
        2,
        "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions",
        ", dims = $ints(broadcast_dimensions)",
    ),
    "dynamic_gather": Kind(3, 1, "dimension_numbers indices_are_sorted"),
    "dynamic_iota": _labelled(1, "iota_dimension", ", dim = $int(iota_dimension)"),
    "dynamic_pad": Kind(5, 1, "", FUNCTIONAL),
    "dynamic_reshape": Kind(2, 1, "", FUNCTIONAL),
    "dynamic_slice": _labelled(ANY, "slice_sizes", ",$stray_comma sizes = $ints(slice_sizes)"),
    "dynamic_update_slice": Kind(ANY, 1, "", FUNCTIONAL),
    "gather": Kind(2, 1, "dimension_numbers indices_are_sorted slice_sizes"),
    "get_dimension_size": _labelled(1, "dimension", ", dim = $int(dimension)"),
    "iota": Kind(
        0,
        1,
        "iota_dimension",
        " dim = $int(iota_dimension)$attrs : $result_types",
        generic_in_mhlo=True,
    ),
    "pad": _labelled(
        2,
        "edge_padding_high edge_padding_low interior_padding",
        ", low = $ints(edge_padding_low), high = $ints(edge_padding_high)"
        ", interior = $ints(interior_padding)",
    ),
    "real_dynamic_slice": Kind(4, 1, "", FUNCTIONAL),
    "reshape": Kind(1, 1, "", FUNCTIONAL),
    "reverse": Kind(
        1,
        1,
        "dimensions",
        " $operands, dims = $ints(dimensions)$attrs : $types",
        generic_in_mhlo=True,
    ),
    "set_dimension_size": _labelled(2, "dimension", ", dim = $int(dimension)"),
    "slice": _labelled(1, "limit_indices start_indices strides", " $ranges"),
    "torch_index_select": Kind(2, 1, "batch_dims dim"),
    "transpose": _labelled(1, "permutation", ", dims = $ints(permutation)"),
}

_NUMERIC_OPS: Final = {
    "batch_norm_grad": Kind(
        5,
        ANY,
        "epsilon feature_index",
        result_names=named("grad_operand", "grad_scale", "grad_offset"),
    ),
    "batch_norm_inference": Kind(5, 1, "epsilon feature_index"),
    "batch_norm_training": Kind(
        3, ANY, "epsilon feature_index", result_names=named("output", "batch_mean", "batch_var")
    ),
    "cholesky": Kind(
        1,
        1,
        "lower=false",
        " $operands(?, lower = $bool(lower)?)$attrs : $types",
        generic_in_mhlo=True,
    ),
    "convolution": Kind(
        2,
        1,
        f"{CONVOLUTION_ATTRIBUTES} padding",
        "($operands) dim_numbers = $layouts, window = $window$attrs : $signature",
    ),
    "dot": _labelled(2, "precision_config", _PRECISION),
    "dot_general": Kind(
        ANY,
        1,
        "algorithm block_scaling_config dot_dimension_numbers precision_config sparsity_config",
        f" $operand, $operand(1)(?, [$operands(2)]?), $dot_dimensions{_PRECISION}"
        "(?, algorithm = $algorithm?)$attrs : $signature",
        generic_in_mhlo=True,
        verify=verify_two_factors,
    ),
    "dynamic_conv": Kind(3, 1, CONVOLUTION_ATTRIBUTES),
    "einsum": _labelled(2, "einsum_config", ", config = $string(einsum_config)"),
    "fft": _labelled(
        1, "fft_length fft_type", ", type = $enum(fft_type), length = $ints(fft_length)"
    ),
    "rng": Kind(
        3,
        1,
        "rng_distribution",
        " $operands, distribution = $enum(rng_distribution)$attrs : $signature",
        generic_in_mhlo=True,
        effects=RANDOM,
    ),
    "rng_bit_generator": Kind(
        1,
        ANY,
        "rng_algorithm",
        " $operands, algorithm = $enum(rng_algorithm)$attrs : $signature",
        generic_in_mhlo=True,
        result_names=named("output_state", "output"),
    ),
    "triangular_solve": Kind(2, 1, "left_side lower transpose_a unit_diagonal"),
    "unary_einsum": _labelled(1, "einsum_config", ", config = $string(einsum_config)"),
}

_STRUCTURAL_OPS: Final = {
    "case": Kind(
        ANY,
        ANY,
        regions=ANY,
        control=Branch(selector="index"),
        verify_structure=structure_checks.verify_branches,
    ),
    "composite": Kind(
        ANY,
        ANY,
        "composite_attributes decomposition name version",
        " $string(name) $operands$regions$attrs : $signature",
        regions=ANY,
        control=Call("decomposition", inlinable=False),
        verify_symbols=structure_checks.verify_decomposition,
    ),
    "custom_call": Kind(ANY, ANY, CUSTOM_CALL_ATTRIBUTES, CUSTOM_CALL_FORM),
    "get_tuple_element": Kind(
        1,
        1,
        "index",
        " $operands[$int(index, 32)]$attrs : $signature",
        verify=structure_checks.verify_get_tuple_element,
    ),
    "if": Kind(
        ANY, ANY, regions=2, control=Branch(), verify_structure=structure_checks.verify_branches
    ),
    "map": Kind(ANY, 1, "dimensions", regions=1, verify_structure=structure_checks.verify_map),
    "optimization_barrier": Kind(
        ANY, ANY, "", "$attrs(? $operands : $pairwise_types?)$no_operands"
    ),
    "reduce": Kind(
        ANY,
        ANY,
        "dimensions",
        REDUCE_SYNTAX,
        regions=1,
        verify_structure=structure_checks.verify_reduction,
    ),
    "reduce_window": Kind(
        ANY,
        ANY,
        f"{_WINDOW} base_dilations window_dilations",
        regions=1,
        verify_structure=structure_checks.verify_reduction,
    ),
    "return": Kind(ANY, 0, "", " $inputs$attrs(? : $operand_types?)", traits=TERMINATOR),
    "scatter": Kind(
        ANY,
        ANY,
        "indices_are_sorted scatter_dimension_numbers unique_indices",
        regions=1,
        verify_structure=structure_checks.verify_scatter,
    ),
    "select_and_scatter": Kind(
        3,
        1,
        "padding window_dimensions? window_strides",
        regions=2,
        verify_structure=structure_checks.verify_binary_computations,
    ),
    "sort": Kind(
        ANY, ANY, "dimension=-1 is_stable", regions=1, verify_structure=structure_checks.verify_sort
    ),
    "tuple": Kind(ANY, 1, "", " $inputs$attrs : $tuple_type", verify=structure_checks.verify_tuple),
    "while": Kind(
        ANY,
        ANY,
        "",
        WHILE_SYNTAX,
        regions=2,
        control=Loop(),
        argument_name=lambda argument: "iterArg",
        verify_structure=structure_checks.verify_while,
    ),
}

_COMMUNICATION_OPS: Final = {
    "after_all": Kind(ANY, 1, "", ELEMENTWISE),
    "all_gather": Kind(
        ANY, ANY, f"{_GROUPS} all_gather_dim use_global_device_ids", effects=MUST_EXECUTE
    ),
    "all_reduce": _reducing_collective(""),
    "all_to_all": Kind(
        ANY, ANY, f"{_GROUPS} concat_dimension split_count split_dimension", effects=MUST_EXECUTE
    ),
    "collective_broadcast": Kind(ANY, ANY, f"{_GROUPS} has_dynamic_root", effects=MUST_EXECUTE),
    "collective_permute": Kind(1, 1, "channel_handle source_target_pairs!", effects=MUST_EXECUTE),
    "collective_reduce": _reducing_collective("has_dynamic_root"),
    **alike("create_token partition_id replica_id", Kind(0, 1, "", "$attrs : $result_types")),
    "cross-replica-sum": Kind(1, 1, "replica_groups", effects=MUST_EXECUTE),
    "infeed": Kind(1, ANY, "infeed_config layout", effects=MUST_EXECUTE),
    "outfeed": Kind(ANY, 1, "outfeed_config", effects=MUST_EXECUTE),
    "recv": Kind(1, ANY, _TRANSFER, effects=MUST_EXECUTE),
    "reduce_scatter": _reducing_collective("scatter_dimension"),
    "send": Kind(ANY, 1, _TRANSFER, effects=MUST_EXECUTE),
}

RETIRED_OPS: Final = {
    **alike(
        "compute_reshape_shape cstr_reshapable", Kind(2, 1, "", " $inputs$attrs : $reshape_types")
    ),
    "trace": Kind(1, 0, "tag", " $operands, $string(tag)$attrs : $operand_types", effects=None),
}
"""Ops that StableHLO once had."""

SHARED_OPS: Final = {
    **_ELEMENTWISE_OPS,
    **_SHAPE_OPS,
    **_NUMERIC_OPS,
    **_STRUCTURAL_OPS,
    **_COMMUNICATION_OPS,
}
