"""Finds the op at which two runs part, by values alone, so the programs need not look alike.

A value agrees if the other run has one like it. From a result that differs, the search goes back
through operands that do not agree, and blames the earliest op that it reaches.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skerry.interpreter.numerics import epsilon, widened
from skerry.interpreter.runtime import Array, Context, Event, arrays_in
from skerry.interpreter.tolerances import Mismatch, last_places, margin, mismatch
from skerry.ir.core import Operation

_MOST_ELEMENTS_KEPT = 4096
_HUGE = 1e100


@dataclass(eq=False)
class Computed:
    """A value of a run, of which a large one keeps only some elements. An argument has no `op`."""

    op: Operation | None
    context: Context
    time: int
    size: int
    sample: Array
    sources: list[Computed] = field(default_factory=list)
    follows_inputs: bool = False
    noise: float = 0.0

    def numbers(self) -> Array:
        if self.sample.dtype == object:
            return np.array([hash(item) % (1 << 40) for item in self.sample], float)
        wide = widened(self.sample)
        numbers = wide.real + wide.imag if wide.dtype.kind == "c" else wide
        return np.clip(np.nan_to_num(numbers, nan=_HUGE / 3), -_HUGE, _HUGE)


class Recording:
    """An observer that notes each value, and the values that it was computed from."""

    def __init__(self, arguments: Sequence[Array]) -> None:
        self.values: list[Computed] = []
        self._origins: dict[int, tuple[weakref.ref[Array], Computed]] = {}
        for array in arguments:
            self._note(array, None, Context(), []).follows_inputs = True

    def __call__(self, event: Event) -> None:
        inputs = [*arrays_in(event.operands), *event.read]
        # What no op made is an argument, or a shard of a value.
        sources = [self.origin(array) or self._note_input(array, event) for array in inputs]
        for array in [*arrays_in(event.results), *event.written]:
            if self.origin(array) is None:
                self._note(array, event.op, event.context, sources)

    def origin(self, array: Array) -> Computed | None:
        reference, value = self._origins.get(id(array), (None, None))
        return value if reference is not None and reference() is array else None

    def result(self, array: Array, replicas: int) -> Computed | None:
        """The value that a result of the run is. That of several replicas is a copy of theirs."""
        if replicas == 1 or self.origin(array):
            return self.origin(array)
        last = array[-1, ...]
        wanted = _sample(last).tobytes()
        same = (v for v in reversed(self.values) if v.size == last.size)
        return next((value for value in same if value.sample.tobytes() == wanted), None)

    def measure_noise(self, jittered: Recording) -> None:
        """Learn each value's rounding error from a run of the same program with other rounding."""
        for value, other in zip(self.values, jittered.values, strict=False):
            if value.op is not other.op or value.size != other.size:
                return
            apart = abs(value.numbers() - other.numbers())
            value.noise = _norm(apart[apart < _HUGE / 10])

    def _note_input(self, array: Array, event: Event) -> Computed:
        value = self._note(array, None, event.context, [])
        value.follows_inputs = True
        return value

    def _note(
        self, array: Array, op: Operation | None, context: Context, sources: list[Computed]
    ) -> Computed:
        value = Computed(op, context, len(self.values), array.size, _sample(array), sources)
        value.follows_inputs = any(source.follows_inputs for source in sources)
        self.values.append(value)
        self._origins[id(array)] = weakref.ref(array), value
        return value


class Divergence(NamedTuple):
    """The first value of each run that the other lacks, and the last on which they agreed."""

    before: Computed | None
    after: Computed | None
    agreed: Computed | None
    error: Mismatch | None


def find_divergence(
    before: Recording, after: Recording, old: Computed | None, new: Computed | None
) -> Divergence:
    """`old` and `new` are the two sides of a result that differs."""
    old, new = _earliest(old, _Lookup(after)), _earliest(new, _Lookup(before))
    sources = new.sources if new else (old.sources if old else [])
    own = [source for source in sources if source.follows_inputs and source.op is not None]
    agreed = max(own, key=lambda source: source.time, default=None)
    error = None
    if old and new and old.size == new.size and old.sample.dtype.kind == new.sample.dtype.kind:
        error = mismatch(old.sample, new.sample, last_places(old.sample, new.sample))
    return Divergence(old, new, agreed, error)


def _earliest(result: Computed | None, other: _Lookup) -> Computed | None:
    """Constants are passed over: the op that first uses a changed one says more."""
    if result is None or result.op is None:
        return None
    earliest, pending, seen = result, [result], {result}
    while pending:
        value = pending.pop()
        earliest = min(earliest, value, key=lambda candidate: candidate.time)
        for source in value.sources:
            if source not in seen and source.follows_inputs and source.op is not None:
                seen.add(source)
                if not other.has(source):
                    pending.append(source)
    return earliest


class _Lookup:
    """The values of a run, by their sizes."""

    def __init__(self, recording: Recording) -> None:
        self._values: dict[int, list[Computed]] = defaultdict(list)
        self._figures: dict[int, Array] = {}
        for value in recording.values:
            self._values[value.size].append(value)

    def has(self, value: Computed) -> bool:
        candidates, numbers = self._values[value.size], value.numbers()
        if value.size not in self._figures:
            figures = [(_norm(c.numbers()), _slack(c)) for c in candidates]
            self._figures[value.size] = np.array(figures).reshape(-1, 2).T
        norms, slacks = self._figures[value.size]
        limits = slacks + _slack(value)
        # Values whose norms lie too far apart cannot be near each other.
        near = np.flatnonzero(abs(norms - _norm(numbers)) <= limits)
        return any(_norm(candidates[at].numbers() - numbers) <= limits[at] for at in near)


def _sample(array: Array) -> Array:
    return array.flat[:: (array.size // _MOST_ELEMENTS_KEPT) | 1]


def _slack(value: Computed) -> float:
    step, numbers = epsilon(value.sample.dtype), abs(value.numbers())
    return margin(step) * value.noise + step * _norm(numbers[numbers < 1e30])


def _norm(numbers: Array) -> float:
    return float(np.linalg.norm(numbers))
