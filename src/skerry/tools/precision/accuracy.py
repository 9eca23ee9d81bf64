"""How far the results of a run are from the reference's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from skerry.interpreter.numerics import widened
from skerry.interpreter.runtime import Array

_DEVIATIONS = 3
_FAR_DOWN = -(2.0**15)
"""A masked value must stay below this, which even f16 can hold."""


class ResultError(NamedTuple):
    """`error` is the largest difference over the largest value, and `correlation` Pearson's.

    For indices and booleans, `error` is the share of the elements that differ.
    """

    error: float
    correlation: float


class Accuracy(NamedTuple):
    """The worst that each result does on any set of inputs.

    `energy` is the mean square of the differences, on the scale of the errors. It is steadier
    than they are, and that of several layers is about the sum of theirs. `errors` has the
    error of the worst result for each set of inputs.
    """

    results: tuple[ResultError, ...]
    energy: float
    errors: tuple[float, ...]

    @property
    def error(self) -> float:
        return max(self.errors)

    @property
    def typical_error(self) -> float:
        """The geometric mean, which owes less to luck than the worst does."""
        logarithms = [math.log(error) for error in self.errors if error]
        return math.exp(sum(logarithms) / len(logarithms)) if logarithms else 0.0

    @property
    def correlation(self) -> float:
        return min(result.correlation for result in self.results)


class Expected:
    """One result of the reference, prepared for many comparisons.

    A value under `masked_below` is a mask. As the largest value, it would hide every error.
    """

    def __init__(self, array: Array, masked_below: float = -math.inf) -> None:
        self._shape, values = array.shape, _numbers(array)
        # Class 998 is no nearer to 999 than to 0. Narrow integers are amounts, such as pixels.
        self._are_labels = array.dtype == bool or (array.dtype.kind in "iu" and array.itemsize > 2)
        self._is_masked = values < masked_below
        self._is_special = ~np.isfinite(values) & ~self._is_masked
        self._is_plain = ~(self._is_masked | self._is_special)
        self._special, self._values = values[self._is_special], values[self._is_plain]
        self.has_numbers = bool(self._values.size)
        self._largest = float(abs(self._values).max(initial=0))
        centred = self._values - (self._values.mean() if self._values.size else 0)
        self._length = math.sqrt(_dot(centred, centred))
        self._direction = centred / (self._length or 1)

    def compare(self, array: Array) -> tuple[ResultError, float]:
        """The error of `array`, and its energy. A NaN or an infinity must stay where it is."""
        lost = ResultError(math.inf, 0.0), math.inf
        if array.shape != self._shape:
            return lost
        values = _numbers(array)
        if values.size != self._values.size:
            is_kept = np.array_equal(values[self._is_special], self._special, equal_nan=True)
            if not (is_kept and (values[self._is_masked] < _FAR_DOWN).all()):
                return lost
            values = values[self._is_plain]
        differences = values - self._values
        most = float(np.maximum(differences.max(initial=0), -differences.min(initial=0)))
        if most == 0:
            return ResultError(0.0, 1.0), 0.0
        if not self._are_labels and (not math.isfinite(most) or self._largest == 0):
            return lost
        values -= values.mean()
        length = math.sqrt(_dot(values, values))
        # One number, or one repeated, has no pattern that could be lost.
        correlation = min(_dot(values, self._direction) / (length or 1), 1) if self._length else 1
        if self._are_labels:
            share = np.count_nonzero(differences) / values.size
            return ResultError(float(share), float(correlation)), float(share) ** 2
        energy = _dot(differences, differences) / values.size / self._largest / self._largest
        return ResultError(most / self._largest, float(correlation)), energy


def accuracy_of(expected: Sequence[Sequence[Expected]], found: Sequence[list[Array]]) -> Accuracy:
    """Both have the results for each set of inputs."""
    runs = [
        [reference.compare(array) for reference, array in zip(*pair, strict=True)]
        for pair in zip(expected, found, strict=True)
    ]
    results = [
        ResultError(max(one.error for one, _ in sets), min(one.correlation for one, _ in sets))
        for sets in zip(*runs, strict=True)
    ]
    errors = tuple(max(one.error for one, _ in run) for run in runs)
    return Accuracy(tuple(results), sum(energy for run in runs for _, energy in run), errors)


def forecast(accuracy: Accuracy, measured: Iterable[Accuracy]) -> float | None:
    """An error that other inputs should seldom exceed. None if no spread has been `measured`.

    It is the upper prediction limit of a log-normal error. A few sets of inputs tell little of its
    spread, so that is pooled over all the choices that ran on them.
    """
    count = len(accuracy.errors)
    usable = [one.errors for one in measured if 0 < min(one.errors) <= one.error < math.inf]
    if count < 2 or not usable:
        return None
    variance = float(np.log(usable).var(axis=1, ddof=1).mean()) * (1 + 1 / count)
    return max(accuracy.error, accuracy.typical_error * math.exp(_DEVIATIONS * math.sqrt(variance)))


def _dot(first: Array, second: Array) -> float:
    """BLAS would start threads, which then spin and take the cores from XLA."""
    return float(np.einsum("i,i", first, second))


def _numbers(array: Array) -> Array:
    """A flat copy in f64, with two numbers for a complex element."""
    return widened(array).reshape(-1).view(np.float64)
