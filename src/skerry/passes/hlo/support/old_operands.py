"""Operands that MHLO allows or once allowed, and StableHLO does not."""

from __future__ import annotations

from typing import Final

from skerry.build.builder import Builder
from skerry.dialects.hlo.structs import dimension_list
from skerry.ir.attributes import DenseArrayAttr, StringAttr
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.types import I1, I64, INDEX, IntegerType, TensorType, element_type, tensor_type

_FIRST_INDEX: Final = {"dynamic_slice": 1, "dynamic_update_slice": 2}
_ONCE_BROADCASTING: Final = frozenset(
    """
    add and atan2 compare complex divide maximum minimum multiply or power remainder shift_left
    shift_right_arithmetic shift_right_logical subtract xor
    """.split()  # noqa: SIM905
)


def repair_operands(op: Operation) -> None:
    """Make the operands of a StableHLO op that was just an MHLO op such as StableHLO allows."""
    name = op.name.partition(".")[2]
    if name == "while":
        _make_scalar(op.body.terminator)
    elif name in ("if", "case", "select"):
        _make_scalar(op)
    elif op.record.shape_operands and name != "dynamic_conv":
        _state_ranks(op, op.record.shape_operands[0])
    elif name in _FIRST_INDEX:
        _separate_indices(op, _FIRST_INDEX[name])
    elif name in _ONCE_BROADCASTING:
        _broadcast_operands(op)
    elif name == "dynamic_conv":
        _pair_padding(op)
    elif name == "unary_einsum":
        _make_binary(op)
        return
    if name.endswith("broadcast_in_dim") and "broadcast_dimensions" not in op.attrs:
        op.set_attr("broadcast_dimensions", DenseArrayAttr(()))
    groups = op.attrs.get("replica_groups")
    if isinstance(groups, DenseAttr) and groups.type.shape == (0,):
        op.set_attr("replica_groups", dense_numbers(tensor_type((0, 0), I64), []))


def repair_constant(op: Operation) -> None:
    """Only `arith` has constants of `index`, and only StableHLO has unsigned ones."""
    type = op.result.type
    if not isinstance(type, TensorType):
        return
    is_unsigned = isinstance(type.element, IntegerType) and type.element.prefix == "ui"
    if type.element is INDEX:
        _rename(op, "arith.constant")
    elif is_unsigned or any(user.dialect == "stablehlo" for user in op.result.users):
        _rename(op, "stablehlo.constant")


def _rename(op: Operation, name: str) -> None:
    if op.name != name:
        op.replace_with(Builder.before(op).create(name, (), op.result_types, op.attrs))


def _shape_of(value: Value) -> tuple[int | None, ...]:
    return value.type.shape or () if isinstance(value.type, TensorType) else ()


def _state_ranks(op: Operation, first: int) -> None:
    """A shape operand must have a static length, which a rank gives."""
    rank = len(_shape_of(op.operands[0] if op.name.endswith("gather") else op.result))
    for index, operand in enumerate(op.operands[first:], first):
        if _shape_of(operand) == (None,):
            type = tensor_type([rank], element_type(operand.type))
            op.set_operand(
                index, Builder.before(op).create("tensor.cast", [operand], [type]).result
            )


def _pair_padding(op: Operation) -> None:
    """MHLO lists the low and high padding of all spatial dimensions in one vector."""
    padding = op.operands[2]
    if len(_shape_of(padding)) == 1:
        type = tensor_type([len(_shape_of(op.operands[0])) - 2, 2], element_type(padding.type))
        op.set_operand(2, Builder.before(op).create("stablehlo.reshape", [padding], [type]).result)


def _separate_indices(op: Operation, first: int) -> None:
    """Start indices were once one vector, and then scalars of any mix of types."""
    builder, indices = Builder.before(op), list(op.operands[first:])
    if len(indices) == 1 and _shape_of(indices[0]):
        vector, element = indices.pop(), element_type(op.operands[first].type)
        for at in range(len(_shape_of(op.operands[0]))):
            bounds = {"start_indices": at, "limit_indices": at + 1, "strides": 1}
            attrs = {name: DenseArrayAttr([bound]) for name, bound in bounds.items()}
            one = builder.create("stablehlo.slice", [vector], [tensor_type([1], element)], attrs)
            indices += builder.create(
                "stablehlo.reshape", one.results, [tensor_type((), element)]
            ).results
    if len({index.type for index in indices}) > 1:
        wide = [tensor_type((), I64)]
        indices = [builder.create("stablehlo.convert", [index], wide).result for index in indices]
    op.set_operands([*op.operands[:first], *indices])


def _broadcast_operands(op: Operation) -> None:
    """Until 2020 a binary op broadcast its operands itself."""
    shape, stated = _shape_of(op.result), op.attrs.get("broadcast_dimensions")
    for index, operand in enumerate(op.operands):
        own = _shape_of(operand)
        is_stretched = any(a == 1 and b not in (1, None) for a, b in zip(own, shape, strict=False))
        if len(own) == len(shape) and not is_stretched:
            continue
        if None in shape:
            raise op.error("broadcasts to a dynamic shape, for which StableHLO has no form")
        listed = dimension_list(stated) if stated and len(own) < len(shape) else None
        dimensions = DenseArrayAttr(listed or range(len(shape) - len(own), len(shape)))
        type = tensor_type(shape, element_type(operand.type))
        broadcast = Builder.before(op).create(
            "stablehlo.broadcast_in_dim", [operand], [type], {"broadcast_dimensions": dimensions}
        )
        op.set_operand(index, broadcast.result)
    op.set_attr("broadcast_dimensions", None)


def _make_scalar(user: Operation) -> None:
    """A condition was once any tensor with one element."""
    condition = user.operands[0]
    type = condition.type
    if isinstance(type, TensorType) and type.shape and type.element_count == 1:
        scalar = tensor_type((), type.element)
        reshape = Builder.before(user).create("stablehlo.reshape", [condition], [scalar])
        user.set_operand(0, reshape.result)


def _make_binary(einsum: Operation) -> None:
    """XLA no longer takes an einsum of one operand, so the other is the scalar 1."""
    builder, operand = Builder.before(einsum), einsum.operands[0]
    scalar = tensor_type((), I1)
    true = builder.create("stablehlo.constant", (), [scalar], {"value": dense_numbers(scalar, [1])})
    one = builder.create(
        "stablehlo.convert", true.results, [tensor_type((), element_type(operand.type))]
    )
    config = StringAttr("," + einsum.attr("einsum_config", StringAttr).value)
    attrs = einsum.attrs.updated({"einsum_config": config})
    einsum.replace_with(
        builder.create("stablehlo.einsum", [one.result, operand], einsum.result_types, attrs)
    )
