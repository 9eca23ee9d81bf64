"""Formulas over the open sizes of the inputs, and finding the one behind some numbers.

A number of the static lowerings, with one value in each sample, is taken to be a polynomial of
known formulas. Every step that is no polynomial, such as a minimum, must be told to `learn`. If
the samples cannot tell it from a polynomial and other sizes can, that is a `Doubt`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from skerry.passes.tf.lowering.values import Array

Numbers = tuple[int, ...]
"""The values of one quantity, one for each sample."""

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "//": lambda a, b: a // np.where(b == 0, 1, b),
    "min": np.minimum,
    "max": np.maximum,
    "<": lambda a, b: np.less(a, b).astype(np.int64),
}
_GRID_POINTS = 4000
_MOST_FACTORS = 4
_MOST_PRODUCTS = 20_000
_LARGEST_DIVISOR = 4096


@dataclass(frozen=True)
class Formula:
    """An operator on two formulas, or else "size" or "number" with an integer."""

    operator: str
    operands: tuple[Any, ...]

    def __add__(self, other: Formula | int) -> Formula:
        return self if other in (0, number(0)) else apply("+", self, other)

    def __sub__(self, other: Formula | int) -> Formula:
        return self if other in (0, number(0)) else apply("-", self, other)

    def __mul__(self, other: Formula | int) -> Formula:
        return self if other == 1 else apply("*", self, other)

    def __floordiv__(self, other: Formula | int) -> Formula:
        return self if other == 1 else apply("//", self, other)

    def __mod__(self, other: Formula | int) -> Formula:
        return self - self // other * other

    def at(self, points: Array) -> Array:
        """Its value for each row of sizes."""
        if self.operator == "size":
            return points[:, self.operands[0]]
        if self.operator == "number":
            return np.full(len(points), self.operands[0], np.int64)
        return np.asarray(_OPERATORS[self.operator](*[part.at(points) for part in self.operands]))

    def numbers(self) -> Iterator[int]:
        if self.operator == "number":
            yield self.operands[0]
        elif self.operator != "size":
            for part in self.operands:
                yield from part.numbers()

    def compares(self) -> bool:
        parts = [part for part in self.operands if isinstance(part, Formula)]
        return self.operator == "<" or any(part.compares() for part in parts)

    def text(self, names: Sequence[str], is_inner: bool = False) -> str:
        if self.operator in ("size", "number"):
            return str(names[self.operands[0]] if self.operator == "size" else self.operands[0])
        first, second = (part.text(names, not self.operator.isalpha()) for part in self.operands)
        if self.operator.isalpha():
            return f"{self.operator}({first}, {second})"
        return (
            f"({first} {self.operator} {second})"
            if is_inner
            else f"{first} {self.operator} {second}"
        )


def size(symbol: int) -> Formula:
    return Formula("size", (symbol,))


def number(value: int) -> Formula:
    return Formula("number", (int(value),))


def apply(operator: str, *operands: Formula | int) -> Formula:
    parts = tuple(part if isinstance(part, Formula) else number(part) for part in operands)
    if all(part.operator == "number" for part in parts):
        return number(_OPERATORS[operator](*[np.int64(part.operands[0]) for part in parts]))
    if operator in ("<", "max") and parts[1] == number(0) and _is_never_negative(parts[0]):
        return number(0) if operator == "<" else parts[0]
    return Formula(operator, parts)


def _is_never_negative(formula: Formula) -> bool:
    if formula.operator in ("size", "number"):
        return bool(formula.operands[0] >= 0)
    return formula.operator != "-" and all(map(_is_never_negative, formula.operands))


class NoFormulaError(Exception):
    """Some numbers follow no formula that is known so far."""


class Doubt(NamedTuple):
    """Two formulas that the module takes to be equal, and the sizes at which they are not."""

    exact: Formula
    assumed: Formula
    witnesses: Array


class Solver:
    """`samples` has a row of sizes for each static lowering."""

    def __init__(self, samples: Sequence[Numbers]) -> None:
        self.samples = np.array(samples, np.int64)
        self.doubts: dict[tuple[Formula, Formula], Doubt] = {}
        self._factors = {self._numbers(size(at)): size(at) for at in range(len(samples[0]))}
        self._found: dict[Numbers, Formula] = {}
        self._learned: set[Formula] = set()

    def formula(self, numbers: Iterable[Any]) -> Formula:
        key = tuple(map(int, numbers))
        if len(set(key)) == 1:
            return number(key[0])
        if key not in self._found:
            found = self._multiple(key) or self._shifted(key) or self._fraction(key)
            if found is None:
                raise NoFormulaError
            self._found[key] = found
        return self._found[key]

    def learn(self, exact: Formula) -> None:
        """Note that the program computes this."""
        if exact in self._learned or exact.operator == "number":
            return
        self._learned.add(exact)
        numbers = self._numbers(exact)
        try:
            self.assume_equal(exact, self.formula(numbers))
        except NoFormulaError:
            self._factors[numbers] = exact
        else:
            self.note(numbers)

    def note(self, numbers: Numbers) -> None:
        """A size such as `n - 1` may be a factor of later ones."""
        if len(set(numbers)) > 1 and numbers not in self._factors:
            found = self.formula(numbers)
            if found.operator != "*" and found.operator != "size":
                self._factors[numbers] = found

    def assume_equal(self, exact: Formula, assumed: Formula) -> None:
        if exact != assumed:
            grid = self._grid([*exact.numbers(), *assumed.numbers()])
            witnesses = grid[exact.at(grid) != assumed.at(grid)]
            # A test for equality may hold at a single size, which the grid can miss.
            if len(witnesses) or exact.compares():
                self.doubts[exact, assumed] = Doubt(exact, assumed, witnesses)

    def _numbers(self, formula: Formula) -> Numbers:
        return tuple(formula.at(self.samples).tolist())

    def _grid(self, constants: Sequence[int]) -> Array:
        """Sizes around each place where a formula with these constants may bend."""
        bends = {abs(constant) for constant in constants}
        pairs = list(combinations_with_replacement(bends, 2))
        bends |= {first * second for first, second in pairs if first * second < 1 << 24}
        bends |= {abs(first + sign * second) for first, second in pairs for sign in (1, -1)}
        near = {
            factor * bend + step for bend in bends for factor in (1, 2) for step in range(-2, 3)
        }
        sizes = np.array(
            sorted({*range(300), 1021, 1 << 16, *[n for n in near if 0 < n < 1 << 31]})
        )
        count = self.samples.shape[1]
        alike = np.repeat(sizes[:, None], count, 1)
        if count == 1:
            return alike
        return np.concatenate(
            [alike, np.random.default_rng(0).choice(sizes, (_GRID_POINTS, count))]
        )

    def _products(self) -> Iterator[tuple[Numbers, Sequence[Formula]]]:
        factors = list(self._factors.items())
        for degree in range(1, _MOST_FACTORS + 1):
            if math.comb(len(factors) + degree - 1, degree) > _MOST_PRODUCTS:
                return
            for chosen in combinations_with_replacement(factors, degree):
                columns = zip(*[numbers for numbers, _ in chosen], strict=True)
                yield tuple(map(math.prod, columns)), [formula for _, formula in chosen]

    def _multiple(self, numbers: Numbers) -> Formula | None:
        for values, factors in self._products():
            scale = max(numbers, key=abs) // (max(values, key=abs) or 1)
            if all(value * scale == wanted for value, wanted in zip(values, numbers, strict=True)):
                return _product(factors) * scale
        return None

    def _shifted(self, numbers: Numbers) -> Formula | None:
        """A multiple of a product, a sum or a difference, plus a constant."""
        candidates = [(values, factors) for values, factors in self._products() if len(factors) < 3]
        for (first, left), (second, right) in combinations(self._factors.items(), 2):
            candidates.append((tuple(np.add(first, second).tolist()), [left + right]))
            candidates.append((tuple(np.subtract(first, second).tolist()), [left - right]))
        for values, factors in candidates:
            low, high = values.index(min(values)), values.index(max(values))
            scale = (numbers[high] - numbers[low]) // (values[high] - values[low] or 1)
            shift = numbers[0] - scale * values[0]
            if all(v * scale + shift == wanted for v, wanted in zip(values, numbers, strict=True)):
                return _product(factors) * scale + shift
        return None

    def _fraction(self, numbers: Numbers) -> Formula | None:
        """It holds only where the division leaves nothing over."""
        for values, factors in self._products():
            ratios = {Fraction(n, v) if v else None for n, v in zip(numbers, values, strict=True)}
            if (
                len(ratios) == 1
                and (ratio := ratios.pop())
                and ratio.denominator <= _LARGEST_DIVISOR
            ):
                whole = _product(factors) * ratio.numerator
                self.assume_equal(whole % ratio.denominator, number(0))
                return whole // ratio.denominator
        return None


def _product(factors: Sequence[Formula]) -> Formula:
    return factors[0] if len(factors) == 1 else _product(factors[:-1]) * factors[-1]
