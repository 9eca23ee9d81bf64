"""Finds the op at which two runs part, by values alone, so the programs need not look alike.

A value agrees if the other run has one like it. From a result that differs, the search goes back
through operands that do not agree, and blames the earliest op that it reaches. Programs may lay
out their values differently, so a second search lets the elements be in any order.
"""

from __future__ import annotations

import math
import weakref
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skerry.checker.numerics.pairing import are_comparable
from skerry.checker.numerics.tolerances import Mismatch, last_places, mismatch
from skerry.interpreter.numerics import converted, is_inexact, is_numpys, widened
from skerry.interpreter.runtime import Array, Context, Event, arrays_in
from skerry.ir.core import Operation

_MOST_ELEMENTS_KEPT = 4096
_HUGE = 1e100
_MUCH_NEARER = 4


@dataclass(eq=False)
class Computed:
    """A value of a run, of which a large one keeps only some elements. An argument has no `op`."""

    op: Operation | None
    context: Context
    time: int
    size: int
    sample: Array
    sorted_sample: Array
    sources: list[Computed] = field(default_factory=list)
    follows_inputs: bool = False
    slack: float = 0.0

    def elements(self, in_any_order: bool) -> Array:
        return self.sorted_sample if in_any_order else self.sample

    def last_source(self) -> Computed | None:
        """The latest of the operands that follow from the inputs."""
        own = [source for source in self.sources if source.follows_inputs]
        return max(own, key=lambda source: source.time, default=None)


class Recording:
    """An observer that notes each value, and the values that it was computed from.

    A value is like another if they differ by no more than `step` times its size.
    """

    def __init__(self, arguments: Sequence[Array], step: float) -> None:
        self._step = step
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

    def _note_input(self, array: Array, event: Event) -> Computed:
        value = self._note(array, None, event.context, [])
        value.follows_inputs = True
        return value

    def _note(
        self, array: Array, op: Operation | None, context: Context, sources: list[Computed]
    ) -> Computed:
        samples = _sample(array), _sample(_sorted(array))
        value = Computed(op, context, len(self.values), array.size, *samples, sources)
        value.follows_inputs = any(source.follows_inputs for source in sources)
        numbers = abs(_numbers(value.sample))
        value.slack = self._step * _norm(numbers[numbers < 1e30]) * is_inexact(array.dtype)
        self.values.append(value)
        self._origins[id(array)] = weakref.ref(array), value
        return value


class Divergence(NamedTuple):
    """The first value of each run that the other lacks, and the last on which they agreed.

    If they agreed only with their elements in another order, `reordered` is where that began.
    """

    before: Computed | None
    after: Computed | None
    agreed: Computed | None
    error: Mismatch | None
    reordered: Computed | None = None


def find_divergence(
    before: Recording, after: Recording, old: Computed | None, new: Computed | None
) -> Divergence:
    """`old` and `new` are the two sides of a result that differs."""
    strict = _search(_Lookup(before, False), _Lookup(after, False), old, new)
    unordered = _Lookup(before, True), _Lookup(after, True)
    if new is None or unordered[0].match(new) is not None:
        return strict
    loose = _search(*unordered, old, new)
    # If one and the same op gives other numbers, the order of its operands' elements is at fault.
    if loose.after is strict.after or _are_alike(loose.before, loose.after):
        return strict
    return loose._replace(reordered=strict.after)


def _search(
    before: _Lookup, after: _Lookup, old: Computed | None, new: Computed | None
) -> Divergence:
    old, new = _earliest(old, after), _earliest(new, before)
    blamed = new or old
    source = blamed.last_source() if blamed else None
    agreed = source if source and source.op else None
    order = before.in_any_order
    # An op that only one side has is measured against its own operand.
    if new is not None and source is not None:
        twin = before.match(source) or source
        if _gap(twin, new, order) * _MUCH_NEARER < _gap(old, new, order):
            return Divergence(twin if twin.op else old, new, agreed, _error(twin, new, order))
    return Divergence(old, new, agreed, _error(old, new or source, order))


def _gap(old: Computed | None, new: Computed, in_any_order: bool) -> float:
    if old is None or old.size != new.size:
        return math.inf
    return _norm(_numbers(old.elements(in_any_order)) - _numbers(new.elements(in_any_order)))


def _error(old: Computed | None, new: Computed | None, in_any_order: bool) -> Mismatch | None:
    if old is None or new is None or old.size != new.size:
        return None
    first, second = old.elements(in_any_order), new.elements(in_any_order)
    if not are_comparable(first.dtype, second.dtype):
        return None
    return mismatch(first, second, last_places(first, second))


def _are_alike(old: Computed | None, new: Computed | None) -> bool:
    ops = [value.op for value in (old, new) if value and value.op]
    forms = [(op.name, [value.type for value in op.operands]) for op in ops]
    return len(forms) == 2 and forms[0] == forms[1]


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
                if other.match(source) is None:
                    pending.append(source)
    return earliest


class _Lookup:
    """The values of a run, by their sizes."""

    def __init__(self, recording: Recording, in_any_order: bool) -> None:
        self.in_any_order = in_any_order
        self._values: dict[int, list[Computed]] = defaultdict(list)
        self._figures: dict[int, Array] = {}
        for value in recording.values:
            self._values[value.size].append(value)

    def match(self, value: Computed) -> Computed | None:
        """The last value that is like `value` up to rounding."""
        candidates, order = self._values[value.size], self.in_any_order
        if value.size not in self._figures:
            figures = [(_norm(_numbers(c.elements(order))), c.slack) for c in candidates]
            self._figures[value.size] = np.array(figures).reshape(-1, 2).T
        norms, slacks = self._figures[value.size]
        limits = slacks + value.slack
        # Values whose norms lie too far apart cannot be near each other.
        near = np.flatnonzero(abs(norms - _norm(_numbers(value.elements(order)))) <= limits)
        alike = (at for at in near[::-1] if _gap(candidates[at], value, order) <= limits[at])
        return next((candidates[at] for at in alike), None)


def _numbers(sample: Array) -> Array:
    """Finite reals that are near each other where the elements are."""
    if sample.dtype == object:
        return np.array([hash(item) % (1 << 40) for item in sample], float)
    wide = widened(sample)
    numbers = wide.real + wide.imag if wide.dtype.kind == "c" else wide
    return np.clip(np.nan_to_num(numbers, nan=_HUGE / 3), -_HUGE, _HUGE)


def _sorted(array: Array) -> Array:
    # NumPy sorts only its own types fast, and float32 holds all the others.
    sortable = array if is_numpys(array.dtype) else array.astype(np.float32)
    return converted(np.sort(sortable, axis=None), array.dtype)


def _sample(array: Array) -> Array:
    return array.flat[:: (array.size // _MOST_ELEMENTS_KEPT) | 1]


def _norm(numbers: Array) -> float:
    return float(np.linalg.norm(numbers))
