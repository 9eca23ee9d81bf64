"""Exact rules for the ops that move, choose or convert elements."""

from __future__ import annotations

import operator
from typing import Any

from skerry.build.builder import Builder
from skerry.ir.attributes import wrap_integer
from skerry.ir.core import Value
from skerry.ir.elements import dense_attr
from skerry.ir.types import (
    I1,
    FloatType,
    IntegerType,
    TensorType,
    Type,
    element_type,
)
from skerry.passes.hlo.rule_sets import (
    RuleSet,
    integer_constant,
    is_static,
    shape_of,
    splat_constant,
)
from skerry.rewrite.rewrite_rules import Match
from skerry.rewrite.tracing import PatternBuilder, Term

MOVEMENT_RULES = _rule = RuleSet()
"""Each leaves no more ops than it found, even if the inner one is needed elsewhere."""

_WIDER_FLOATS = {"f16": ("f32", "f64"), "bf16": ("f32", "f64"), "f32": ("f64",)}


def _any_move(b: PatternBuilder, x: Term) -> Term:
    h = b.stablehlo
    return b.either(h.reshape(x), h.broadcast_in_dim(x), h.transpose(x), h.slice(x), h.reverse(x))


# Ops that do nothing


@_rule(lambda b, x: b.stablehlo.convert(x))
def convert_to_same_type(b: Builder, x: Value, match: Match) -> Value | None:
    return x if x.type is match.root.result.type else None


@_rule(lambda b, x: b.either(b.stablehlo.reshape(x), b.stablehlo.slice(x)))
def whole_reshape_or_slice(b: Builder, x: Value, match: Match) -> Value | None:
    return x if x.type is match.root.result.type and None not in shape_of(x) else None


@_rule(
    lambda b, x, axes: b.either(
        b.stablehlo.transpose(x, axes), b.stablehlo.broadcast_in_dim(x, None, axes)
    )
)
def axes_in_place(b: Builder, x: Value, axes: list[int], match: Match) -> Value | None:
    return x if x.type is match.root.result.type and axes == sorted(axes) else None


@_rule(lambda b, x: b.either(b.stablehlo.concatenate([x]), b.stablehlo.reverse(x, [])))
def nothing_to_join_or_reverse(b: Builder, x: Value, match: Match) -> Value | None:
    return x if x.type is match.root.result.type else None


@_rule(lambda b, parts, axis: b.stablehlo.concatenate(parts, axis))
def empty_parts(b: Builder, parts: list[Value], axis: int) -> Value | None:
    kept = [x for x in parts if shape_of(x)[axis] != 0]
    is_shorter = 0 < len(kept) < len(parts) and is_static(*parts)
    return b.stablehlo.concatenate(kept, axis) if is_shorter else None


@_rule(lambda b, x, fill, low, high, inside: b.stablehlo.pad(x, fill, low, high, inside))
def no_padding(
    b: Builder, x: Value, low: list[int], high: list[int], inside: list[int]
) -> Value | None:
    return None if any(low + high + inside) else x


# Constants


@_rule(_any_move)
def moved_splat(b: Builder, x: Value, match: Match) -> Value | None:
    splat, type = splat_constant(x), match.root.result.type
    assert isinstance(type, TensorType)
    if splat is None or not type.element_count:
        return None
    return b.stablehlo.constant(dense_attr(type, splat.data))


@_rule(lambda b, x, axis: b.stablehlo.get_dimension_size(x, axis))
def static_size(b: Builder, x: Value, axis: int, match: Match) -> Value | None:
    size = shape_of(x)[axis]
    return (
        None if size is None or size >> 31 else b.stablehlo.constant(size, match.root.result.type)
    )


@_rule(lambda b, x, element: b.stablehlo.convert(x, element))
def converted_integer(b: Builder, x: Value, element: Type) -> Value | None:
    number = integer_constant(x)
    if number is None or not isinstance(element, IntegerType) or None in shape_of(x):
        return None
    fits = wrap_integer(number, element) == number
    return b.stablehlo.constant(number, element, shape_of(x)) if fits else None


@_rule(lambda b, x, y, direction: b.stablehlo.compare(x, y, direction))
def compared_integers(b: Builder, x: Value, y: Value, direction: str) -> Value | None:
    first, second = integer_constant(x), integer_constant(y)
    if first is None or second is None or None in shape_of(x):
        return None
    return b.stablehlo.constant(
        getattr(operator, direction.lower())(first, second), I1, shape_of(x)
    )


@_rule(lambda b, low, x, high: b.stablehlo.clamp(low, x, high))
def clamped_integer(b: Builder, low: Value, x: Value, high: Value) -> Value | None:
    """JAX clamps the index of a `case`."""
    least, number, most = map(integer_constant, (low, x, high))
    if least is None or number is None or most is None or None in shape_of(x):
        return None
    return b.stablehlo.constant(min(max(number, least), most), x.type)


@_rule(lambda b, pred, x, y: b.stablehlo.select(pred, x, y))
def constant_select(b: Builder, pred: Value, x: Value, y: Value) -> Value | None:
    chosen = integer_constant(pred)
    return None if chosen is None else x if chosen else y


@_rule(lambda b, x, starts, sizes: b.stablehlo.dynamic_slice(x, starts, sizes))
def constant_starts(b: Builder, x: Value, starts: list[Value], sizes: list[int]) -> Value | None:
    if None in shape_of(x) or len(starts) != len(sizes):
        return None
    firsts = []
    for start, size, whole in zip(starts, sizes, shape_of(x), strict=True):
        first = 0 if size == whole else integer_constant(start)
        if first is None:
            return None
        firsts.append(max(0, min(first, whole - size)))
    return b.stablehlo.slice(
        x, firsts, [first + size for first, size in zip(firsts, sizes, strict=True)]
    )


# Chains


@_rule(lambda b, x, shape: b.stablehlo.reshape(b.stablehlo.reshape(x), shape))
def two_reshapes(b: Builder, x: Value, shape: tuple[int, ...]) -> Value:
    return b.stablehlo.reshape(x, shape)


@_rule(lambda b, x, first, second: b.stablehlo.transpose(b.stablehlo.transpose(x, first), second))
def two_transposes(b: Builder, x: Value, first: list[int], second: list[int]) -> Value:
    return b.stablehlo.transpose(x, [first[axis] for axis in second])


def _two_broadcasts(b: PatternBuilder, x: Term, first: Term, shape: Term, second: Term) -> Any:
    return b.stablehlo.broadcast_in_dim(b.stablehlo.broadcast_in_dim(x, None, first), shape, second)


@_rule(_two_broadcasts)
def two_broadcasts(
    b: Builder, x: Value, first: list[int], shape: tuple[int, ...], second: list[int]
) -> Value:
    return b.stablehlo.broadcast_in_dim(x, shape, [second[axis] for axis in first])


@_rule(
    lambda b, x, axes, order: b.stablehlo.transpose(
        b.stablehlo.broadcast_in_dim(x, None, axes), order
    )
)
def transposed_broadcast(
    b: Builder, x: Value, axes: list[int], order: list[int], match: Match
) -> Value | None:
    moved = [order.index(axis) for axis in axes]
    if moved != sorted(moved):
        return None
    return b.stablehlo.broadcast_in_dim(x, shape_of(match.root.result), moved)


@_rule(
    lambda b, x, middle, shape, axes: b.stablehlo.broadcast_in_dim(
        b.stablehlo.reshape(x, middle), shape, axes
    )
)
def broadcast_of_added_axes(
    b: Builder, x: Value, middle: tuple[int, ...], shape: tuple[int, ...], axes: list[int]
) -> Value | None:
    """The reshape only adds axes of size 1, which the broadcast can do too."""
    waiting, kept = list(shape_of(x)), []
    for size, axis in zip(middle, axes, strict=True):
        if waiting and waiting[0] == size:
            kept.append(axis)
            del waiting[0]
        elif size != 1:
            return None
    return None if waiting else b.stablehlo.broadcast_in_dim(x, shape, kept)


@_rule(
    lambda b, x, middle, axes, shape: b.stablehlo.reshape(
        b.stablehlo.broadcast_in_dim(x, middle, axes), shape
    )
)
def reshape_of_added_axes(
    b: Builder, x: Value, middle: tuple[int, ...], axes: list[int], shape: tuple[int, ...]
) -> Value | None:
    if not axes:
        return b.stablehlo.broadcast_in_dim(x, shape, [])
    sizes = [[size for size in listed if size != 1] for listed in (shape_of(x), middle)]
    return b.stablehlo.reshape(x, shape) if axes == sorted(axes) and sizes[0] == sizes[1] else None


def _two_slices(
    b: PatternBuilder, x: Term, starts: Term, steps: Term, offsets: Term, strides: Term
) -> Any:
    return b.stablehlo.slice(b.stablehlo.slice(x, starts, None, steps), offsets, None, strides)


@_rule(_two_slices)
def two_slices(
    b: Builder,
    x: Value,
    starts: list[int],
    steps: list[int],
    offsets: list[int],
    strides: list[int],
    match: Match,
) -> Value | None:
    sizes, axes = shape_of(match.root.result), range(len(starts))
    if not all(sizes):
        return None
    firsts = [starts[axis] + offsets[axis] * steps[axis] for axis in axes]
    both = [steps[axis] * strides[axis] for axis in axes]
    limits = [firsts[axis] + (sizes[axis] - 1) * both[axis] + 1 for axis in axes]
    return b.stablehlo.slice(x, firsts, limits, both)


@_rule(lambda b, x, middle, element: b.stablehlo.convert(b.stablehlo.convert(x, middle), element))
def two_converts(b: Builder, x: Value, middle: Type, element: Type, match: Match) -> Value | None:
    if shape_of(x) != shape_of(match.root.result):  # One of them is a cast between shapes.
        return None
    source = element_type(x.type)
    # A float that is too large for an integer type saturates, where an integer wraps.
    saturates = isinstance(middle, FloatType) and isinstance(source, IntegerType)
    if saturates and isinstance(element, IntegerType) and not _is_lossless(source, element):
        return None
    # XLA reaches the narrowest floats by another way from each type, and treats NaNs and
    # subnormal numbers differently on them.
    if isinstance(source, FloatType) and isinstance(element, FloatType) and element.width < 16:
        return None
    return b.stablehlo.convert(x, element) if _is_lossless(source, middle) else None


def _is_lossless(source: Type, target: Type) -> bool:
    """Whether `target` has every value of `source`."""
    if not isinstance(source, IntegerType) or source is target:
        return source is target or target.text in _WIDER_FLOATS.get(source.text, ())
    is_signed = source.prefix != "ui" and source is not I1
    if isinstance(target, IntegerType):
        return source.width < target.width and not (is_signed and target.prefix == "ui")
    if not isinstance(target, FloatType) or target.width < 16:
        return False
    return source.width - is_signed <= target.format.mantissa_bits + 1
