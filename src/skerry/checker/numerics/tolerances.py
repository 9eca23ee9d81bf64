"""How far two results may differ by rounding alone.

No fixed figure suits both one subtraction and a deep network. So rounding error is measured: the
program runs again with each computed float moved by about one unit in its last place, and what
that does to a result is the yardstick for it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.interpreter.numerics import converted, epsilon, float_info, is_inexact, widened
from skerry.interpreter.runtime import Array, Event, Variable, arrays_in
from skerry.ir.core import Operation
from skerry.ir.records import CONSTANT

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_EXACT_KINDS = """
    abs broadcast broadcast_in_dim clamp compare concatenate dynamic_slice dynamic_update_slice
    gather get_tuple_element maximum minimum negate optimization_barrier pad reshape return reverse
    select sharding_constraint slice transpose
    Abs AssignVariableOp BroadcastTo ConcatV2 EnsureShape ExpandDims Fill GatherV2 Identity
    IdentityN Max MaxPool Maximum Min Minimum Neg Pack Pad ReadVariableOp Relu Reshape
    ResourceGather Select SelectV2 Slice Split Squeeze StopGradient StridedSlice Tile Transpose
    Unpack
"""
_EXACT = frozenset(_EXACT_KINDS.split())
"""The commonest ops that only move or choose their operands' elements."""
_SATURATING = frozenset({"erf", "erfc", "logistic", "sigmoid", "tanh"})
_SUMS = frozenset({"add", "addv2", "sub", "subtract"})
_SAMPLE = 8
_FAR = 16
_NARROW = 1e-4
"""A type with a larger epsilon is narrow: its sums are made in a wider one, and rounded once."""


class Jitter:
    """An observer that moves results as other rounding might, in types up to epsilon `limit`."""

    def __init__(self, seed: int, limit: float) -> None:
        self._salt = np.uint64(np.random.default_rng(seed).integers(1 << 62))
        self._limit = limit

    def __call__(self, event: Event) -> None:
        if event.op.record.control is not None or event.op.record.has(CONSTANT):
            return
        operands = [*arrays_in(event.operands), *event.read]
        for index, result in enumerate(event.results):
            if isinstance(result, np.ndarray) and _is_computed(event.op, result, operands):
                event.results[index] = self._moved(result, operands)
        variables = [item for item in event.operands if isinstance(item, Variable)]
        for variable in variables:
            value = event.context.read(variable)
            is_written = any(value is new for new in event.written)
            if value is not None and is_written and _is_computed(event.op, value, operands):
                event.context.write(variable, self._moved(value, operands))

    def _moved(self, array: Array, operands: list[Array]) -> Array:
        if array.dtype.kind == "c":
            real, imaginary = (self._moved(part, operands) for part in (array.real, array.imag))
            return converted(real + 1j * imaginary, array.dtype)
        step = epsilon(array.dtype)
        if step > self._limit:
            return array
        if step < _NARROW:
            # The error of a long sum grows with the root of its length.
            terms = max((operand.size for operand in operands), default=1) / array.size
            step *= max(1.0, math.sqrt(terms) / 4)
        bits = array.view(f"u{array.itemsize}").astype(np.uint64)
        with np.errstate(all="ignore"):
            # The direction follows from the value, so that equal values stay equal.
            mixed = (bits ^ self._salt) * _MIXER
            is_up = ((mixed ^ (mixed >> np.uint64(29))) * _MIXER) >> np.uint64(63)
            moved = converted(widened(array) * np.where(is_up, 1 + step, 1 - step), array.dtype)
        # A value whose last digits are all zero, such as a count, was most likely not rounded.
        last_digits = np.uint64((1 << (float_info(array.dtype).nmant + 1) // 2) - 1)
        return np.where(((bits & last_digits) == 0) | ~np.isfinite(moved), array, moved)


class Unsaturate:
    """An observer that moves what only looks exact, and which `Jitter` therefore leaves alone.

    A tanh that was rounded to -1 makes `1 + tanh(x)` zero, where another formula gives 1e-20.
    """

    def __init__(self, limit: float) -> None:
        self._limit = limit

    def __call__(self, event: Event) -> None:
        kind = event.op.name.partition(".")[2].lower()
        if kind not in _SATURATING and kind not in _SUMS:
            return
        (result,) = event.results
        step = epsilon(result.dtype)
        if not 0 < step <= self._limit:
            return
        size = magnitude(result)
        if kind in _SUMS:
            first, second = map(magnitude, event.operands)
            is_rounded = (size == np.maximum(first, second)) & (np.minimum(first, second) > 0)
        else:
            is_rounded = size == (2 if kind == "erfc" else 1)
        moved = converted(widened(result) * (1 - step), result.dtype)
        event.results[0] = np.where(is_rounded, moved, result)


def _is_computed(op: Operation, result: Array, operands: list[Array]) -> bool:
    """Whether `result` has floats that are more than copies of its operands' elements."""
    if not is_inexact(result.dtype) or not result.size:
        return False
    if epsilon(result.dtype) > _NARROW:
        # These types have so few values that a computed one is often among the operands'.
        kinds = [inner.name.partition(".")[2] for inner in op.descendants() or [op]]
        return not _EXACT.issuperset(kinds)
    sample = abs(result.flat[:: max(result.size // _SAMPLE, 1) | 1])
    sources = [abs(array) for array in operands if array.dtype == result.dtype]
    sample = sample[sample != 0]
    return not sample.size or not all(any((s == x).any() for s in sources) for x in sample)


@dataclass
class Mismatch:
    """How two arrays differ. The errors are the largest among the `count` elements that do."""

    count: int
    size: int
    index: tuple[int, ...]
    before: str
    after: str
    absolute: float
    relative: float

    @property
    def change(self) -> str:
        """What happens to the element that differs most."""
        text = f"{self.before} becomes {self.after}"
        if math.isfinite(self.absolute):
            text += f" (error {self.absolute:.3g}, or {self.relative:.3g} of the largest value)"
        return text

    def __str__(self) -> str:
        where = f"in {self.count:,} of {self.size:,} elements, most at {list(self.index)}"
        return f"{where if self.index else 'in value'}: {self.change}"


def coarser(first: np.dtype[Any], second: np.dtype[Any]) -> np.dtype[Any]:
    return first if epsilon(first) >= epsilon(second) else second


def margin(step: float) -> float:
    """How many times the measured noise two results may lie apart."""
    return 8.0 if step < _NARROW else 2.0


def distance(first: Array, second: Array) -> Array:
    """Zero where two elements are the same, NaN included, and infinite where just one is finite."""
    if not is_inexact(first.dtype):
        return np.where(first == second, 0.0, np.inf)
    a, b = widened(first), widened(second)
    with np.errstate(all="ignore"):
        apart: Array = np.nan_to_num(abs(a - b), nan=np.inf, posinf=np.inf)
    same: Array = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0.0, apart)


def magnitude(array: Array) -> Array:
    """Zero for what is not finite."""
    return np.asarray(np.nan_to_num(abs(widened(array)), nan=0.0, posinf=0.0))


def stated(before: Array, rtol: float | None, atol: float | None) -> Array:
    """What the user allows, which is only for floats."""
    if not is_inexact(before.dtype):
        return np.zeros(before.shape)
    return np.asarray((atol or 0.0) + (rtol or 0.0) * magnitude(before))


def last_places(before: Array, after: Array) -> Array:
    """The least tolerance: a few units in the last place, and what is too small to be normal."""
    if not is_inexact(before.dtype):
        return np.zeros(before.shape)
    info = float_info(coarser(before.dtype, after.dtype))
    units = 16 if float(info.eps) < _NARROW else 2
    return np.asarray(units * float(info.eps) * magnitude(before) + float(info.tiny))


def noise_tolerance(noise: Sequence[Array], step: float) -> Array:
    """From how far each element moved in a few runs. By chance some hardly move in any."""
    largest = np.max(noise, axis=0)
    usual = largest[np.isfinite(largest)]
    return np.asarray(margin(step) * np.maximum(largest, np.median(usual) if usual.size else 0))


def mismatch(before: Array, after: Array, tolerance: Array) -> Mismatch | None:
    dtype = coarser(before.dtype, after.dtype)
    apart = distance(converted(before, dtype), converted(after, dtype))
    wrong = apart > tolerance
    if not wrong.any():
        return None
    if dtype.kind in "iu":
        apart = abs(widened(before) - widened(after))
    worst = np.unravel_index(np.argmax(np.where(wrong, apart, -1)), before.shape)
    error = float(apart[worst])
    scale = max(magnitude(before).max(), magnitude(after).max()) if math.isfinite(error) else 1
    index = tuple(map(int, worst))
    values = str(before[worst]), str(after[worst])
    return Mismatch(int(wrong.sum()), before.size, index, *values, error, error / float(scale or 1))


def is_far(before: Array, after: Array, tolerance: Array) -> bool:
    """Whether so many elements are so far out that more samples of the noise would not matter."""
    found = mismatch(before, after, tolerance * _FAR)
    return found is not None and found.count > max(before.size / 2, _SAMPLE)


def shows_something(array: Array, tolerance: Array) -> bool:
    """Whether a wrong result would have stood out: from zero, from NaN and from the noise."""
    if array.dtype == object:
        return True
    sizes = magnitude(array)
    return bool(2 * (sizes > 2 * tolerance).sum() > (sizes > 0).sum())
