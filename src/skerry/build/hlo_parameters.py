"""The parameters of HLO's typed functions: names for operands, and an order for the rest."""

from __future__ import annotations

from typing import Final

from skerry.build.vocabulary import Parameter, Takes
from skerry.dialects.hlo.codec import struct_name
from skerry.dialects.hlo.structs import field_names
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeKind

# The positional parameters. A word is an attribute if the op has one of that name, a region after
# `@`, the result's `shape` or `element`, or else an operand. `*` takes several, and `?` none. After
# a colon stands what a Python number becomes, if not a splat like the first operand: a `scalar` or
# an `array` of its element type, an `index`, a `predicate`, or a constant of its `own` type.
_PARAMETERS: Final = {
    "after_all create_token": "*inputs?",
    "all_gather all_to_all collective_broadcast": "*operands:own",
    "all_reduce collective_reduce reduce_scatter": "*operands:own @body",
    "async_start": "*operands:own @body",
    "batch_norm_grad": "operand scale:array mean:array variance:array grad_output",
    "batch_norm_inference": "operand scale:array offset:array mean:array variance:array",
    "batch_norm_training": "operand scale:array offset:array",
    "bitcast_convert convert uniform_quantize": "operand element",
    "broadcast_compare compare": "lhs rhs comparison_direction compare_type",
    "broadcast_in_dim": "operand shape broadcast_dimensions",
    "broadcast_select select": "pred:predicate on_true on_false",
    "case": "index:index *@branches",
    "clamp": "min:scalar operand max:scalar",
    "composite": "*inputs:own name decomposition",
    "concatenate": "*inputs:array dimension",
    "constant": "value element? shape?",
    "convolution": "lhs:array rhs:array dimension_numbers?",
    "custom_call": "*inputs:own call_target_name",
    "dot einsum": "lhs:array rhs:array",
    "dot_general": "lhs:array rhs:array dot_dimension_numbers? element?",
    "dynamic_broadcast_in_dim": "operand output_dimensions:index broadcast_dimensions shape?",
    "dynamic_conv": "lhs:array rhs:array padding:index dimension_numbers?",
    "dynamic_gather": "operand start_indices:index slice_sizes:index dimension_numbers?",
    "dynamic_iota": "output_shape:index iota_dimension",
    "dynamic_pad": "operand padding_value:scalar edge_padding_low:index edge_padding_high:index "
    "interior_padding:index",
    "dynamic_reshape": "operand output_shape:index shape?",
    "dynamic_slice": "operand *start_indices:index slice_sizes",
    "dynamic_update_slice": "operand update:array *start_indices:index",
    "fft": "operand fft_type fft_length",
    "fma": "lhs rhs addend",
    "gather": "operand start_indices:index dimension_numbers? slice_sizes",
    "if": "pred:predicate @true_branch @false_branch",
    "infeed recv": "token",
    "iota": "shape iota_dimension element?",
    "map": "*inputs dimensions @body",
    "optimization_barrier return tuple": "*operands:own",
    "outfeed send": "*inputs:own token",
    "pad": "operand padding_value:scalar edge_padding_low edge_padding_high interior_padding?",
    "ragged_dot": "lhs:array rhs:array group_sizes:index ragged_dot_dimension_numbers?",
    "real_dynamic_slice": "operand start_indices:index limit_indices:index strides:index",
    "reduce": "*inputs *init_values:scalar dimensions @body",
    "reduce_window": "*inputs *init_values:scalar window_dimensions @body",
    "reshape": "operand shape",
    "rng": "a:scalar b:scalar output_shape:index rng_distribution",
    "scan": "*inputs *inits:own dimension @body",
    "scatter": "*inputs scatter_indices:index *updates:array scatter_dimension_numbers? @body",
    "select_and_scatter": "operand source:array init_value:scalar @select @scatter",
    "set_dimension_size": "operand size:index dimension",
    "slice": "operand start_indices limit_indices strides?",
    "sort": "*inputs @comparator dimension",
    "torch_index_select": "operand index:index",
    "triangular_solve": "a:array b:array",
    "while": "*operands:own @cond @body",
}
_BY_NAME: Final = {name: words for names, words in _PARAMETERS.items() for name in names.split()}
_BY_COUNT: Final = {0: "", 1: "operand", 2: "lhs rhs"}

DEFAULT_ONE: Final = ("batch_group_count", "feature_group_count")


def parameters_of(record: OpRecord) -> list[Parameter]:
    """Those of the table, then the other required attributes, then keywords."""
    short_name = record.name.partition(".")[2]
    words = _BY_NAME.get(short_name, _BY_COUNT.get(record.operands or 0, "*operands:own"))
    if short_name not in _BY_NAME and record.operands is None:
        words = "*operands:own"
    found = [_parameter(record, word) for word in words.split()]
    named = {parameter.name for parameter in found}
    others = [spec for spec in record.attributes.values() if spec.name not in named]
    for spec in sorted(others, key=lambda spec: not spec.required or spec.name in DEFAULT_ONE):
        is_required = spec.required and spec.name not in DEFAULT_ONE
        found.append(Parameter(spec.name, Takes.ATTRIBUTE, is_required, is_required))
    for spec in record.attributes.values():
        if spec.kind is AttributeKind.STRUCT and spec.name.endswith("dimension_numbers"):
            fields = field_names(struct_name(record, spec.name))
            found += [Parameter(name, Takes.FIELD, False, False, spec.name) for name in fields]
    return found


def _parameter(record: OpRecord, word: str) -> Parameter:
    name, _, detail = word.strip("*@?").partition(":")
    is_run, is_required = word.startswith("*"), not word.endswith("?")
    if "@" in word:
        return Parameter(name, Takes.REGIONS if is_run else Takes.REGION)
    if name in record.attributes and not detail:
        return Parameter(name, Takes.ATTRIBUTE, is_required and record.attributes[name].required)
    if name in ("shape", "element"):
        return Parameter(name, Takes(name), is_required)
    return Parameter(name, Takes.OPERANDS if is_run else Takes.OPERAND, is_required, True, detail)
