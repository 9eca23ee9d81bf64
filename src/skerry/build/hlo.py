"""The vocabulary of StableHLO, MHLO and CHLO."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Final

from skerry.build.vocabulary import Create, Operands, Parameter, Takes, Vocabulary
from skerry.dialects.hlo.codec import struct_name
from skerry.dialects.hlo.kinds import OP_NAMES
from skerry.dialects.hlo.structs import field_names
from skerry.ir.attributes import DenseArrayAttr, DictAttr, IntegerAttr, float_attr
from skerry.ir.core import Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import dialect_named
from skerry.ir.inference import infer_result_types
from skerry.ir.literals import as_element_type, literal_attr
from skerry.ir.python_values import to_attribute
from skerry.ir.records import CONSTANT, OpRecord, load_dialect
from skerry.ir.schema import AttributeKind
from skerry.ir.types import (
    I1,
    I32,
    FloatType,
    IntegerType,
    TensorType,
    Type,
    element_type,
    tensor_type,
)
from skerry.syntax.segments import OPERAND_SEGMENTS

# The parameters of HLO's typed functions: names for operands, and an order for the rest.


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


class HloVocabulary(Vocabulary):
    def op_names(self, dialect: str) -> list[str]:
        load_dialect(dialect)
        return sorted(OP_NAMES[dialect])

    def parameters(self, record: OpRecord) -> list[Parameter]:
        return parameters_of(record)

    def operand_values(self, create: Create, record: OpRecord, given: Operands) -> list[Value]:
        values: list[Value] = []
        for position, (parameter, item) in enumerate(given):
            if not isinstance(item, Value):
                peer = _peer(given, position)
                if peer is None and not parameter.detail:
                    item = _among_numbers(create, record, item, given)
                else:
                    item = _constant(create, record, parameter.detail, item, peer)
            values.append(item)
        return values

    def complete(self, record: OpRecord, given: Operands, attributes: dict[str, Any]) -> None:
        name = record.name.partition(".")[2]
        for count in DEFAULT_ONE:
            if count in record.attributes:
                attributes.setdefault(count, 1)
        if name == "slice":
            attributes.setdefault("strides", [1] * _rank(given[0][1]))
        elif name == "pad":
            attributes.setdefault("interior_padding", [0] * _rank(given[0][1]))
        elif name == "constant_like":
            attributes["value"] = _scalar_attr(attributes["value"], element_type(given[0][1].type))
        elif name == "scan":
            inputs = sum(parameter.name == "inputs" for parameter, _ in given)
            sizes = DenseArrayAttr([inputs, len(given) - inputs], I32)
            attributes.setdefault(OPERAND_SEGMENTS, sizes)
        elif record.has(CONSTANT):
            shape, element = _stated_type(attributes)
            attributes.pop("shape", None)
            attributes.pop("element", None)
            value = attributes["value"] = literal_attr(attributes["value"], element, shape or ())
            if shape is not None and value.type.shape != shape:
                raise Error(f"the constant has the shape {value.type.shape}, not {shape}")

    def argument_types(self, record: OpRecord, operands: Sequence[Type]) -> list[Type]:
        name = record.name.partition(".")[2]
        scalars: list[Type] = [tensor_type((), element_type(type)) for type in operands]
        half = len(scalars) // 2
        if name in ("reduce", "reduce_window"):
            return scalars[half:] * 2
        if name == "scatter":
            return scalars[:half] * 2
        if name == "sort":
            return [scalar for scalar in scalars for _ in range(2)]
        if name in ("if", "case"):
            return []
        if name == "scan":
            raise Error(f"'{record.name}' op takes its body as a Region")
        if name in ("while", "async_start", "map"):
            return scalars if name == "map" else list(operands)
        return scalars[:1] * 2

    def terminator(self, record: OpRecord) -> str:
        return "mhlo.return" if record.dialect == "mhlo" else "stablehlo.return"

    def result_types(
        self, record: OpRecord, operands: Sequence[Type], attrs: DictAttr, stated: Mapping[str, Any]
    ) -> list[Type] | None:
        if not stated:
            return None
        if isinstance(stated.get("shape"), Type):
            return [stated["shape"]]
        name, (shape, element) = record.name.partition(".")[2], _stated_type(stated)
        like = operands[0] if operands else tensor_type((), I32)
        if name == "dot_general":
            like = (infer_result_types(record, operands, attrs) or [like])[0]
        if not isinstance(like, TensorType):
            raise Error(f"'{record.name}' op takes a tensor, not {clip(like.text)}")
        if shape is None:
            shape = _bitcast_shape(like, element) if name == "bitcast_convert" else like.shape
            return [tensor_type(shape, element or like.element, like.encoding)]
        if shape.count(-1) == 1 and name == "reshape" and like.element_count is not None:
            rest = -math.prod(size or 0 for size in shape) or 1
            shape = tuple(like.element_count // rest if size == -1 else size for size in shape)
        return [tensor_type(shape, element or like.element)]


def _rank(operand: Value) -> int:
    return len(getattr(operand.type, "shape", None) or ())


def _stated_type(stated: Mapping[str, Any]) -> tuple[tuple[int | None, ...] | None, Type | None]:
    """The shape and element of a call. A whole type may stand for either."""
    shape, element = stated.get("shape"), stated.get("element")
    whole = shape if isinstance(shape, TensorType) else element
    if isinstance(whole, TensorType):
        return whole.shape, whole.element
    try:
        sizes = (
            None if shape is None else tuple(None if n is None else n.__index__() for n in shape)
        )
    except (AttributeError, TypeError):
        raise Error(f"a shape is a list of sizes, not {clip(repr(shape))}") from None
    return sizes, None if element is None else as_element_type(element)


def _bitcast_shape(type: TensorType, element: Type | None) -> tuple[int | None, ...] | None:
    old, new = getattr(type.element, "width", 0), getattr(element, "width", 0)
    if type.shape is None or old == new or not old or not new:
        return type.shape
    return (*type.shape, old // new) if old > new else type.shape[:-1]


def _scalar_attr(value: Any, element: Type) -> Any:
    if isinstance(element, FloatType):
        return to_attribute(value, float_attr(0, element))
    return to_attribute(
        value, IntegerAttr(0, element) if isinstance(element, IntegerType) else None
    )


def _peer(given: Operands, position: int) -> Value | None:
    """The operand that a constant takes its type from. Initial values pair off with the inputs."""
    parameter = given[position][0]
    kinds = ("index",) if parameter.detail == "index" else ("", "scalar", "array")
    peers = [
        item
        for other, item in given
        if isinstance(item, Value)
        and other.detail in kinds
        and (other is parameter or parameter.detail != "index")
    ]
    if parameter.takes is Takes.OPERANDS and parameter.name in ("init_values", "updates"):
        peers = peers[sum(other is parameter for other, _ in given[:position]) :]
    return peers[0] if peers else None


def _among_numbers(create: Create, record: OpRecord, item: Any, given: Operands) -> Value:
    """A constant where no value gives an element type. A predicate may still give a shape."""
    predicates = [other for parameter, other in given if parameter.detail == "predicate"]
    shape = getattr(getattr(predicates[0], "type", None), "shape", None) if predicates else None
    is_filled = shape and None not in shape and isinstance(item, (int, float))
    value = literal_attr(item, None, shape if shape and is_filled else ())
    return create(dialect_named(record.dialect).constant, (), [value.type], {"value": value}).result


def _constant(create: Create, record: OpRecord, kind: str, item: Any, peer: Value | None) -> Value:
    type = None if peer is None or kind in ("own", "predicate") else peer.type
    element = I1 if kind == "predicate" else None if type is None else element_type(type)
    fills = not kind and not record.name.startswith("chlo.broadcast_")
    shape = type.shape if fills and isinstance(type, TensorType) else ()
    if peer is not None and element is not None and (shape is None or None in shape):
        if not isinstance(item, (int, float)):
            raise Error(f"only a number can become a constant of type {peer.type.text}")
        literal_attr(item, element)
        attributes = {"value": _scalar_attr(item, element)}
        return create("chlo.constant_like", [peer], [peer.type], attributes).result
    value = literal_attr(item, element, shape or ())
    name = dialect_named(record.dialect).constant
    constant = create(name, (), [value.type], DictAttr({"value": value})).result
    if not shape or value.type.shape == shape:
        return constant
    # As in NumPy, the last dimensions of an array line up.
    last = range(len(shape) - len(value.type.shape or ()), len(shape))
    broadcast = f"{name.partition('.')[0]}.broadcast_in_dim"
    type = tensor_type(shape, value.type.element)
    attributes = {"broadcast_dimensions": list(last)}
    op = create(broadcast, [constant], [type], attributes)
    infer_result_types(op.record, op.operand_types, op.attrs, (), op.result_types)
    return op.result
