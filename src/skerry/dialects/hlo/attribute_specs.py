"""The schema of HLO's attributes. A name means nearly the same on every op that has it."""

from __future__ import annotations

from typing import Final

from skerry.ir.schema import AttributeKind, AttributeSpec

# Between semicolons: a name, then `?` if it is optional, or `=` and its default.
_BY_KIND: Final = {
    "any": "backend_config?;entry_metadata;exit_metadata;kind;layout?;operand_layouts?;"
    "operandSegmentSizes?;replica_groups;result_layouts?;result_tilings?;resultSegmentSizes?",
    "unit": "has_dynamic_root?;use_global_device_ids?",
    "bool": "has_side_effect=false;indices_are_sorted=false;is_associative?;"
    "is_host_transfer=false;is_reverse=false;is_stable=false;largest=true;left_side;lower;"
    "unique_indices=false;unit_diagonal",
    "bools": "window_reversal?",
    "int": "all_gather_dim;api_version=1 : i32;batch_dims;batch_group_count;concat_dimension;"
    "cross_program_prefetch_index?;delta;dim;dimension;exponent_bits;feature_group_count;"
    "feature_index;index;iota_dimension;k;mantissa_bits;scan_dim_size?;scatter_dimension;"
    "split_count;split_dimension;version=0 : i32",
    "ints": "base_dilations?;broadcast_dimensions;broadcast_sizes;dimensions;edge_padding_high;"
    "edge_padding_low;fft_length;interior_padding;known_expanding_dimensions?;"
    "known_nonexpanding_dimensions?;lhs_dilation?;limit_indices;permutation;rhs_dilation?;"
    "slice_sizes;start_indices;strides;window_dilations?;window_dimensions;window_strides?",
    "float": "epsilon",
    "string": 'call_target_name;einsum_config;execution_thread;infeed_config="";name;'
    'outfeed_config="";tag',
    "symbol": "called_computation;decomposition",
    "symbols": "called_computations=[]",
    "enum": "compare_type?;comparison_direction;custom_call_schedule?;fft_type;fusion_kind?;"
    "rng_algorithm;rng_distribution;transpose_a",
    "enums": "precision_config?",
    "struct": "algorithm?;channel_handle?;dimension_numbers;dot_dimension_numbers;"
    "ragged_dot_dimension_numbers;result_accuracy?;scatter_dimension_numbers",
    "structs": "output_operand_aliases=[]",
    "tensor": "padding?;source_target_pairs?;value",
    "dictionary": "composite_attributes={}",
}
_ENTRIES: Final = {
    entry.partition("=")[0].rstrip("?"): (entry, AttributeKind(kind))
    for kind, entries in _BY_KIND.items()
    for entry in entries.split(";")
}

DIMENSION_LISTS: Final = frozenset(
    name for name, (_, kind) in _ENTRIES.items() if kind.value in ("ints", "bools")
)
# The enum that an attribute holds, where their names differ.
ENUM_KINDS: Final = {
    "compare_type": "comparison_type",
    "precision_config": "precision",
    "transpose_a": "transpose",
}
# Integers are `i64`, but for these.
I32_ATTRIBUTES: Final = (
    "api_version",
    "cross_program_prefetch_index",
    "exponent_bits",
    "index",
    "mantissa_bits",
    "version",
)


def attribute_spec(written: str) -> AttributeSpec:
    """The spec for a name. An op that differs from the table adds `!`, `?` or `=default` to it."""
    name = written.partition("=")[0].rstrip("?!")
    entry, kind = _ENTRIES.get(name, (f"{name}?", AttributeKind.ANY))
    head, has_default, default = (entry if written == name else written).partition("=")
    if not has_default:
        return AttributeSpec(name, kind, required=not head.endswith("?"))
    return AttributeSpec(name, kind, default=f"{default} : i64" if default == "-1" else default)
