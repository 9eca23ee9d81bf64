"""How far apart two results are, and how far rounding alone may part them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.interpreter.numerics import converted, epsilon, float_info, is_inexact, widened
from skerry.interpreter.runtime import Array

NARROW = 1e-4
"""A type with a larger epsilon is narrow: its sums are made in a wider one, and rounded once."""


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


def distance(first: Array, second: Array) -> Array:
    """Zero where two elements are the same, NaN included, and infinite where just one is finite."""
    if not is_inexact(first.dtype):
        return np.where(first == second, 0.0, np.inf)
    a, b = widened(first), widened(second)
    with np.errstate(all="ignore"):
        apart: Array = np.nan_to_num(abs(a - b), nan=np.inf, posinf=np.inf)
    same: Array = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0.0, apart)


def flips_zero(first: Array, second: Array) -> bool:
    """Whether one has -0 where the other has 0."""
    if not is_inexact(first.dtype):
        return False
    a, b = widened(first).real, widened(second).real
    return bool(((a == b) & (np.signbit(a) != np.signbit(b))).any())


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
    units = 16 if float(info.eps) < NARROW else 2
    return np.asarray(units * float(info.eps) * magnitude(before) + float(info.tiny))


def pooled(errors: Array, values: Array) -> Array:
    """The largest error among the elements that are not much larger than each.

    One element may be rounded luckily, and the error of a huge one says nothing of a small one.
    """
    sizes, errors = magnitude(values).ravel(), magnitude(errors).ravel()
    if not sizes.size:
        return np.zeros(values.shape)
    order = np.argsort(sizes)
    ranked, largest = sizes[order], np.maximum.accumulate(errors[order])
    reach = np.maximum(sizes, ranked[3 * sizes.size // 4])
    places = np.searchsorted(ranked / 4, reach, "right") - 1
    return np.asarray(largest[places]).reshape(values.shape)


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


def shows_something(array: Array, tolerance: Array) -> bool:
    """Whether a wrong result would have stood out: from zero, from NaN and from the noise."""
    if array.dtype == object:
        return True
    sizes = magnitude(array)
    return bool(2 * (sizes > 2 * tolerance).sum() > (sizes > 0).sum())
