"""Collecting rules for StableHLO, and what most of them ask of a value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from skerry.build.builder import Builder
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr, ResourceAttr
from skerry.ir.records import CONSTANT
from skerry.ir.types import ComplexType, FloatType, IntegerType, TensorType, Type, tensor_type
from skerry.rewrite.rewrite_rules import Match, Rule

_F = TypeVar("_F", bound=Callable[..., Any])


class RuleSet(list[Rule]):
    """`@rules(pattern)` adds a `Rule` whose replacement is the decorated function.

    Unless `copy` is off, the rule also applies if an inner op is needed elsewhere.
    """

    def __call__(self, pattern: Callable[..., Any], copy: bool = True) -> Callable[[_F], _F]:
        def add(replacement: _F) -> _F:
            self.append(
                Rule(pattern, replacement, _all_plain, copy=copy, name=replacement.__name__)
            )
            return replacement

        return add


def _all_plain(match: Match) -> bool:
    return all(map(_has_plain_types, match.ops))


def _has_plain_types(op: Operation) -> bool:
    """Quantization and bounds belong to single axes, which the rules do not follow."""
    return all(
        isinstance(type, TensorType)
        and type.shape is not None
        and not type.encoding
        and isinstance(type.element, (IntegerType, FloatType, ComplexType))
        for type in (*op.operand_types, *op.result_types)
    )


def has_own_attributes(op: Operation) -> bool:
    """Whether `op` has none that a rewrite would lose, such as a sharding."""
    return op.attrs.entries.keys() <= op.record.attributes.keys()


def is_plain(op: Operation) -> bool:
    return op.dialect in ("stablehlo", "chlo") and has_own_attributes(op) and _has_plain_types(op)


def is_static(*values: Value) -> bool:
    return all(None not in shape_of(value) for value in values)


def shape_of(value: Value) -> tuple[Any, ...]:
    assert isinstance(value.type, TensorType)
    return value.type.shape or ()


def element_of(value: Value) -> Type:
    assert isinstance(value.type, TensorType)
    return value.type.element


def reshaped(b: Builder, x: Value, shape: Any) -> Value:
    """`x` in this shape, with no reshape that does nothing, and no two in a row."""
    if shape_of(x) != tuple(shape) and x.op and x.op.name == "stablehlo.reshape" and is_plain(x.op):
        x = x.op.operands[0]
    return x if shape_of(x) == tuple(shape) else b.stablehlo.reshape(x, shape)


def rebuilt(b: Builder, op: Operation, operands: list[Value], shape: Any, **changed: Any) -> Value:
    """An op like `op`, on other operands, and with this shape and these other attributes."""
    copy = b.insert(op.clone())
    copy.set_operands(operands)
    copy.attributes.update(changed)
    copy.result.type = tensor_type(shape, element_of(op.result))
    return copy.result


def splat_constant(value: Value) -> DenseAttr | None:
    """The attribute of a constant op with one element throughout."""
    op = value.op
    stated = op.attrs.get("value") if op is not None and op.record.has(CONSTANT) else None
    return stated if isinstance(stated, DenseAttr) and stated.is_splat else None


def integer_constant(value: Value) -> int | None:
    splat = splat_constant(value)
    return splat.numbers()[0] if splat and isinstance(splat.type.element, IntegerType) else None


def constant_array(value: Value) -> Any:
    """The values of a constant, or of a broadcast of one, with size 1 where they only repeat."""
    op = value.op
    if op is None or not is_plain(op):
        return None
    if op.name == "stablehlo.broadcast_in_dim":
        array = constant_array(op.operands[0])
        if array is None:
            return None
        axes = op.attributes["broadcast_dimensions"]
        sizes = dict(zip(axes, array.shape, strict=True))
        in_order = array.transpose(sorted(range(len(axes)), key=axes.__getitem__))
        return in_order.reshape([sizes.get(axis, 1) for axis in range(len(shape_of(value)))])
    stated = op.attrs.get("value") if op.record.has(CONSTANT) else None
    if not isinstance(stated, DenseAttr) and (
        not isinstance(stated, ResourceAttr) or stated.is_elided
    ):
        return None
    array = op.attributes["value"]
    return array[(..., *[slice(1)] * array.ndim)] if stated.is_splat else array


def spread_constant(b: Builder, array: Any, shape: tuple[int, ...], element: Type) -> Value:
    """The reverse of `constant_array`."""
    if array.size == 1:
        return b.stablehlo.constant(array.reshape(()), element, shape)
    if array.shape == shape:
        return b.stablehlo.constant(array, element)
    axes = [axis for axis, size in enumerate(array.shape) if size != 1]
    return b.stablehlo.broadcast_in_dim(b.stablehlo.constant(array.squeeze(), element), shape, axes)
