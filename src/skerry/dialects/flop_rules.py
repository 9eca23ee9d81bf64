"""The ways to count an op's FLOPs that dialects share. A rule gives None if shapes do not tell."""

from __future__ import annotations

from skerry.ir.core import Operation, Value
from skerry.ir.types import ShapedType


def shape_of(value: Value) -> list[int] | None:
    """The shape of a tensor, if it is static."""
    type = value.type
    if not isinstance(type, ShapedType) or type.shape is None or None in type.shape:
        return None
    return [size or 0 for size in type.shape]


def elements_of(value: Value) -> int | None:
    return value.type.element_count if isinstance(value.type, ShapedType) else None


def times(*factors: int | None) -> int | None:
    product = 1
    for factor in factors:
        if factor is None:
            return None
        product *= factor
    return product


def no_flops(op: Operation) -> int:
    """For an op that only moves data."""
    return 0


def elementwise(op: Operation) -> int | None:
    return elements_of(op.results[0]) if op.results else None


def reduction(op: Operation) -> int | None:
    """One for each element that the op folds into another."""
    taken, given = elements_of(op.operands[0]), elements_of(op.results[0])
    return None if taken is None or given is None else max(taken - given, 0)


def sorting(op: Operation) -> int | None:
    count = elements_of(op.operands[0])
    return None if count is None else count * max(count - 1, 0).bit_length()


def window_taps(outputs: int, window: int, stride: int, dilation: int, reads: range) -> int:
    """How often a sliding window meets real input, which is at `reads`, and not padding."""
    places = range(0, outputs * stride, stride)
    offsets = range(0, window * dilation, dilation)
    if reads.step > 1:
        return sum(place + offset in reads for place in places for offset in offsets)

    def before(limit: int) -> int:
        return min(max(-(-limit // stride), 0), outputs)

    return sum(before(reads.stop - offset) - before(reads.start - offset) for offset in offsets)
