"""HLO ops whose operands only old versions allowed, as the ops that say the same today."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Final

from skerry.ir.attributes import Attribute, DenseArrayAttr, StringAttr
from skerry.ir.core import Operation
from skerry.ir.elements import dense_numbers
from skerry.ir.types import I1, I64, TensorType, Type, element_type, tensor_type

Typed = tuple[int, Type]
Apply = Callable[[str, Sequence[Typed], Type, Mapping[str, Attribute]], Typed]
"""Gives the term of a StableHLO op from its short name, operands, result type and attributes."""

_STATIC_FORMS: Final = ("dynamic_broadcast_in_dim", "dynamic_iota", "dynamic_reshape")
_FIRST_INDEX: Final = {"dynamic_slice": 1, "dynamic_update_slice": 2}
_BINARY: Final = frozenset(
    """
    add and atan2 compare complex divide maximum minimum multiply or power remainder shift_left
    shift_right_arithmetic shift_right_logical subtract xor
    """.split()  # noqa: SIM905
)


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
    from skerry.dialects.hlo.conversion import stablehlo_form
    from skerry.dialects.hlo.structs import dimension_list

    name, result = op.name.partition(".")[2], op.result.type
    form = stablehlo_form(op)
    attrs = dict((op.attrs if form is None else form[1]).entries)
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
