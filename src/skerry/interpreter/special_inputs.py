"""Inputs that random ones would miss: the ends of the ordinary range, ties, NaN and the like.

The ordinary range is 1e-8 to 1e8 in magnitude as far as a type holds it, zero, every integer, and
NaN and the infinities in any place. The most telling sets come first, so a caller may stop early.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple

import ml_dtypes
import numpy as np

from skerry.interpreter.numerics import converted, float_info, is_inexact
from skerry.interpreter.runtime import Array

LARGEST_COUNT: Final = 1000
"""The most that an integer may be where it could count trips, or the elements of a tensor."""

OVERFLOW: Final = "the first program does not overflow on the way, as it can"
INFINITY: Final = "no result is infinite: it may be NaN in the other program"
SIGNED_ZERO: Final = "no later op tells -0 from 0, as a division by it does"

_SMALLEST: Final = 1e-8
LARGEST: Final = 1e8
_MOST_SINGLED_OUT: Final = 8
_FAR: Final = (1e12, 1e20, 1e30, 3e38, 1e-12, 1e-25, 1e-36)


class Slot(NamedTuple):
    """An input of `size` elements. A weight has the `fan_in` of the sums that it takes part in."""

    dtype: np.dtype[Any]
    size: int
    fan_in: int = 1


class InputSet(NamedTuple):
    """An array for each slot, with a row for each repeat. It `is_far` beyond the ordinary range."""

    name: str
    arrays: list[Array]
    is_far: bool = False


def beyond_range(name: str) -> str:
    """The assumption that a far set of inputs has shown."""
    return f"values stay between 1e-8 and 1e8: the programs part on {name}"


_Floats = Callable[[Slot], Any]


class SpecialInputs:
    """`constants` and `sizes` are those of the programs, whose thresholds lie at such numbers."""

    def __init__(
        self,
        slots: Sequence[Slot],
        constants: Iterable[float],
        sizes: Iterable[int],
        seed: int,
        repeats: int = 1,
        has_counts: bool = False,
    ) -> None:
        self._slots, self._repeats, self._has_counts = slots, repeats, has_counts
        self._constants = sorted({0, 1, *[one for one in constants if math.isfinite(one)]})
        self._sizes = sorted({*sizes} or {1})
        self._random = np.random.default_rng([abs(seed), len(slots)])

    def sets(self, rounds: int = 1) -> Iterator[InputSet]:
        """Values next to thresholds are drawn in as many `rounds`, as few fit in a small input."""
        floats = [at for at, slot in enumerate(self._slots) if is_inexact(slot.dtype)]
        singled = floats[:_MOST_SINGLED_OUT]
        yield self._set("ordinary values", self._weights, "index")
        yield self._set("positive values", lambda s: abs(self._normal(s)) / s.fan_in, "index")
        yield self._set("zeros", lambda s: 0.0, "small")
        yield self._set("values of all sizes", self._spread, "signed")
        yield self._set("tiny values", self._scaled(10 * _SMALLEST), "extremes")
        yield self._set("large values", self._scaled(200), "any")
        yield self._set("mostly zeros", lambda s: self._normal(s) * self._chance(s, 0.05), "edges")
        for at in singled:
            yield self._alone("a NaN", at, self._one_of(np.nan, self._weights))
        yield self._set("huge values", self._scaled(LARGEST / 4), "neighbours")
        yield self._set("ties", lambda s: np.rint(self._normal(s)), "small")
        yield self._set("negative values", lambda s: -abs(self._normal(s)), "signed")
        for at in singled:
            yield self._alone("an infinity", at, self._one_of(np.inf, self._weights))
            yield self._alone("an infinity", at, self._one_of(-np.inf, self._weights))
        for size in _FAR[1::4] if floats else ():
            yield self._set(f"values near {size:g}", self._scaled(size), "index", True)
        yield from self._patterns(singled)
        for _ in range(rounds):
            for integers in ("edges", "extremes", "neighbours", "edges"):
                yield self._set("values at thresholds", self._thresholds, integers)
        for size in _FAR if floats else ():
            yield self._set(f"values near {size:g}", self._scaled(size), "index", True)
        if floats and max(map(abs, self._constants)) > LARGEST:
            yield self._set(
                "huge constants", lambda s: self._thresholds(s, math.inf), "edges", True
            )

    def _patterns(self, singled: list[int]) -> Iterator[InputSet]:
        def spike(slot: Slot) -> Array:
            values = np.ones(self._shape(slot))
            values[:, 0] = min(2 / float(float_info(slot.dtype).eps), LARGEST)
            return values

        def only(place: int) -> _Floats:
            return lambda slot: np.arange(slot.size) == place % slot.size

        for scale in (1e-4, 1e-2, 4, 20, 60, 1e4):
            yield self._set(f"values near {scale:g}", self._scaled(scale), "signed")
        yield self._set("ones", lambda s: 1.0, "true")
        yield self._set("ordinary values, and false", self._weights, "false")
        yield self._set("ordinary values, and true", self._weights, "true")
        yield self._set("halves", lambda s: np.rint(4 * self._normal(s)) + 0.5, "small")
        yield self._set("a large mean", lambda s: 1000 + self._normal(s) / 100, "index")
        yield self._set("one large value among ones", spike, "index")
        yield self._set("only the last element", only(-1), "only last")
        yield self._set("only the first element", only(0), "all but last")
        masks = [at for at, slot in enumerate(self._slots) if slot.dtype.kind == "b"]
        for at in masks[:_MOST_SINGLED_OUT]:
            for style in ("false", "true", "only last", "all but last"):
                yield self._alone(f"a mask that is {style}", at, self._weights, integers=style)
        for style in ("only last", "all but last") if masks and singled else ():
            yield self._set("huge negative values, mostly masked", lambda s: -LARGEST / 2, style)
        for at in singled:
            yield self._alone("NaNs", at, lambda s: np.where(self._chance(s, 0.3), np.nan, 1.0))
            if len(singled) > 1:
                yield self._alone("a NaN among zeros", at, self._one_of(np.nan), lambda s: 0.0)
                yield self._alone("one input of zeros", at, lambda s: 0.0)
                yield self._alone("one tiny input", at, self._scaled(1e-6))
                yield self._alone("one large input", at, self._scaled(1e4))

    def _set(self, name: str, floats: _Floats, integers: str, is_far: bool = False) -> InputSet:
        arrays = [self._array(slot, floats, integers) for slot in self._slots]
        if integers == "neighbours":
            firsts: dict[object, Array] = {}
            for at, slot in enumerate(self._slots):
                if slot.dtype.kind in "iu":
                    first = firsts.setdefault(slot[:2], arrays[at])
                    arrays[at] = first + converted(self._chance(slot, 0.5), slot.dtype)
        return InputSet(name, arrays, is_far)

    def _alone(
        self,
        name: str,
        at: int,
        own: _Floats,
        others: _Floats | None = None,
        integers: str = "index",
    ) -> InputSet:
        found = self._set(name, others or self._weights, "index")
        found.arrays[at] = self._array(self._slots[at], own, integers)
        return found

    def _array(self, slot: Slot, floats: _Floats, integers: str) -> Array:
        shape = self._shape(slot)
        if slot.dtype.kind == "O":
            words = [str(number).encode() for number in self._random.integers(0, 10, shape).flat]
            return np.array(words, object).reshape(shape)
        if not slot.size:
            return np.zeros(shape, slot.dtype)
        if not is_inexact(slot.dtype):
            return converted(np.broadcast_to(self._integers(slot, integers), shape), slot.dtype)
        largest = float(float_info(slot.dtype).max)
        values = np.broadcast_to(np.asarray(floats(slot), float), shape)
        values = np.where(np.isinf(values), values, np.clip(values, -largest, largest))
        if slot.dtype.kind == "c":
            values = values + 1j * np.nan_to_num(values[:, ::-1], posinf=0, neginf=0)
        return converted(values, slot.dtype)

    def _shape(self, slot: Slot) -> tuple[int, int]:
        return self._repeats, slot.size

    def _chance(self, slot: Slot, chance: float) -> Array:
        return self._random.random(self._shape(slot)) < chance

    def _normal(self, slot: Slot) -> Array:
        return self._random.standard_normal(self._shape(slot))

    def _weights(self, slot: Slot) -> Array:
        return self._normal(slot) / math.sqrt(slot.fan_in)

    def _spread(self, slot: Slot) -> Array:
        return self._normal(slot) * 10 ** self._random.uniform(-4, 4, self._shape(slot))

    def _scaled(self, scale: float) -> _Floats:
        return lambda slot: self._normal(slot) * scale

    def _one_of(self, value: float, others: _Floats = lambda slot: 0.0) -> _Floats:
        def draw(slot: Slot) -> Array:
            places = self._random.integers(0, slot.size, (self._repeats, 1))
            places[0] = 0
            return np.where(np.arange(slot.size) == places, value, others(slot))

        return draw

    def _thresholds(self, slot: Slot, largest: float = LARGEST) -> Array:
        """The constants, the ends of integer types and of exact integers, and their neighbours."""
        info, shape = float_info(slot.dtype), self._shape(slot)
        step = float(info.eps)
        own = [one for one in self._constants if abs(one) <= largest]
        usual = [0.5, 1.5, 2.5, 1 / step, 2 / step, 2.0**7, 2.0**8, 2.0**15, 2.0**16, 40_000]
        usual = [one for one in usual if one <= min(largest, float(info.max))]
        choices = [self._random.choice(np.array(pool, float), shape) for pool in (own, usual)]
        factors = self._random.choice([1, 1, 1, 1 + step, 1 - step / 2, 0.5, 2], shape)
        signs = np.where(self._chance(slot, 0.25), -1, 1)
        return np.asarray(np.where(self._chance(slot, 0.6), *choices) * factors * signs)

    def _integers(self, slot: Slot, style: str) -> Any:
        shape, random = self._shape(slot), self._random
        if style in ("false", "true"):
            return style == "true"
        if style in ("only last", "all but last"):
            return (np.arange(slot.size) == slot.size - 1) == (style == "only last")
        if slot.dtype.kind == "b":
            return self._chance(slot, 0.5)
        info = ml_dtypes.iinfo(slot.dtype)
        least, most, wide = int(info.min), int(info.max), np.int64 if info.min else np.uint64
        if self._has_counts:
            least, most = max(least, -LARGEST_COUNT), min(most, LARGEST_COUNT)
        size = int(random.choice(self._sizes))
        ranges = {"any": (least, most), "index": (0, size - 1), "signed": (-size - 1, size + 1)}
        if style in ranges or style == "small":
            low, high = ranges.get(style, (0, 3))
            return random.integers(max(low, least), min(high, most), shape, wide, endpoint=True)
        if style == "edges":
            centres = [*map(int, self._constants), *self._sizes]
        else:
            powers = [1 << bits for bits in (7, 8, 15, 16, 24, 31, 32, 53)]
            centres = [least, most] * 2 + [0] if style == "extremes" else [least, most, *powers]
        near = [centre + step for centre in centres for step in (-1, 0, 0, 1)]
        return random.choice(np.array([n for n in near if least <= n <= most], wide), shape)
