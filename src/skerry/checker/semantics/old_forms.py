"""MHLO, and operands that only old versions allowed, as the ops that say the same today.

The upgrade to StableHLO has a translator of its own, so that a mistake in either one shows.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Final

from skerry.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr, DictAttr, StringAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.records import UNREGISTERED, record_for
from skerry.ir.schema import AttributeKind
from skerry.ir.types import I1, I64, TensorType, Type, element_type, tensor_type
from skerry.syntax.file_parser import parse_attribute

Typed = tuple[int, Type]
Apply = Callable[[str, Sequence[Typed], Type, Mapping[str, Attribute]], Typed]
"""Gives the term of a StableHLO op from its short name, operands, result type and attributes."""

_STATIC_FORMS: Final = ("dynamic_broadcast_in_dim", "dynamic_iota", "dynamic_reshape")
_LISTS: Final = (AttributeKind.BOOLS, AttributeKind.INTS)
_FIRST_INDEX: Final = {"dynamic_slice": 1, "dynamic_update_slice": 2}
_BINARY: Final = frozenset(
    """
    add and atan2 compare complex divide maximum minimum multiply or power remainder shift_left
    shift_right_arithmetic shift_right_logical subtract xor
    """.split()  # noqa: SIM905
)


def as_stablehlo(op: Operation) -> tuple[str, DictAttr]:
    """The name and attributes of an MHLO op's namesake in StableHLO or CHLO, or else its own."""
    kind = op.name.partition(".")[2].replace("topk", "top_k")
    records = [record_for(f"{dialect}.{kind}") for dialect in ("stablehlo", "chlo")]
    record = next((one for one in records if not one.has(UNREGISTERED)), None)
    if op.dialect != "mhlo" or record is None:
        return op.name, op.attrs
    attrs: dict[str, Attribute] = {}
    for key, value in op.attrs.entries.items():
        spec = record.attributes.get(key)
        if spec is not None and spec.kind in _LISTS and isinstance(value, DenseAttr):
            attrs[key] = DenseArrayAttr(value.integers(), I1 if value.type.element is I1 else I64)
        # A dynamic convolution takes its padding from an operand.
        elif (kind, key) != ("dynamic_conv", "padding") and not _is_idle(key, value):
            attrs[key] = in_stablehlo(value)
    return record.name, DictAttr(attrs, op.attrs.properties)


def _is_idle(key: str, value: Attribute) -> bool:
    """Whether an attribute that only MHLO has asks for what the other dialects always do."""
    if key == "custom_call_schedule":
        return value.text.endswith(" NONE>")
    return key == "largest" and value.text == "true"


def in_stablehlo(value: Attribute) -> Attribute:
    """With MHLO's enums, structs and types in StableHLO's spelling, where it has one."""
    if isinstance(value, ArrayAttr):
        return ArrayAttr([in_stablehlo(element) for element in value.elements])
    if value.bulky or isinstance(value, StringAttr) or not re.search(r"[#!]mhlo\b", value.text):
        return value
    text = re.sub(r"#mhlo\.(rng_\w+)<", r"#mhlo<\1 ", value.text)
    try:
        return parse_attribute(re.sub(r"(?<=[#!])mhlo\b", "stablehlo", text))
    except Error:
        return value


def is_old_form(op: Operation) -> bool:
    dialect, _, name = op.name.partition(".")
    if dialect not in ("mhlo", "stablehlo") or len(op.results) != 1:
        return False
    types, result = op.operand_types, op.result.type
    if name in _STATIC_FORMS:
        return all(_is_static(type) for type in [*types[:-1], result])
    if name in _FIRST_INDEX:
        indices = types[_FIRST_INDEX[name] :]
        return len(set(indices)) > 1 or (len(indices) == 1 and len(_shape(indices[0])) == 1)
    if name in _BINARY:
        is_stated = "broadcast_dimensions" in op.attrs
        return is_stated or any(_is_broadcast(type, result) for type in types)
    return name == "unary_einsum" or (name == "dynamic_conv" and len(_shape(types[2])) == 1)


def modernize(op: Operation, terms: Sequence[int], apply: Apply) -> int:
    from skerry.dialects.hlo.structs import dimension_list

    name, result = op.name.partition(".")[2], op.result.type
    attrs = dict(as_stablehlo(op)[1].entries)
    operands = list(zip(terms, op.operand_types, strict=True))
    if name in _STATIC_FORMS:
        name, operands = name.removeprefix("dynamic_"), operands[:-1]
        attrs = {key: value for key, value in attrs.items() if "expanding" not in key}
    elif name in _FIRST_INDEX:
        first = _FIRST_INDEX[name]
        operands[first:] = _scalar_indices(operands[first:], len(_shape(operands[0][1])), apply)
    elif name == "dynamic_conv":
        pairs = tensor_type([len(_shape(result)) - 2, 2], element_type(operands[2][1]))
        operands[2] = apply("reshape", [operands[2]], pairs, {})
    elif name in _BINARY:
        stated = attrs.pop("broadcast_dimensions", None)
        listed = None if stated is None else dimension_list(stated)
        operands = [_broadcast(operand, result, listed, apply) for operand in operands]
    else:
        scalar = tensor_type((), I1)
        true = apply("constant", [], scalar, {"value": dense_numbers(scalar, [1])})
        operands.insert(0, apply("convert", [true], tensor_type((), element_type(result)), {}))
        name = "einsum"
        attrs["einsum_config"] = StringAttr("," + (op.string_attr("einsum_config") or ""))
    return apply(name, operands, result, attrs)[0]


def _scalar_indices(indices: list[Typed], rank: int, apply: Apply) -> list[Typed]:
    if len(indices) > 1:
        return [apply("convert", [index], tensor_type((), I64), {}) for index in indices]
    element, scalars = element_type(indices[0][1]), []
    for at in range(rank):
        bounds = {"start_indices": at, "limit_indices": at + 1, "strides": 1}
        attrs = {name: DenseArrayAttr([bound]) for name, bound in bounds.items()}
        one = apply("slice", indices, tensor_type([1], element), attrs)
        scalars.append(apply("reshape", [one], tensor_type((), element), {}))
    return scalars


def _broadcast(operand: Typed, result: Type, listed: Sequence[int] | None, apply: Apply) -> Typed:
    if not _is_broadcast(operand[1], result):
        return operand
    own, shape = _shape(operand[1]), _shape(result)
    trailing = list(range(len(shape) - len(own), len(shape)))
    dimensions = DenseArrayAttr(listed if listed and len(own) < len(shape) else trailing)
    type = tensor_type(shape, element_type(operand[1]))
    return apply("broadcast_in_dim", [operand], type, {"broadcast_dimensions": dimensions})


def _is_broadcast(operand: Type, result: Type) -> bool:
    return _is_static(operand) and _is_static(result) and _shape(operand) != _shape(result)


def _is_static(type: Type) -> bool:
    return isinstance(type, TensorType) and type.element_count is not None


def _shape(type: Type) -> tuple[int | None, ...]:
    return type.shape or () if isinstance(type, TensorType) else ()
