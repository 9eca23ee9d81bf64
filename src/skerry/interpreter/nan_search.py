"""Finds the op that made the NaN, or the infinity, that a run ends with.

Each bad element is labelled with its origin. No op is known by name: to see which elements it
passes on, it is run again with the bad elements of some origins replaced by ones.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry, RunResult
from skerry.interpreter.numerics import is_inexact, range_text, type_text
from skerry.interpreter.places import details_of
from skerry.interpreter.runtime import Array, Event, Frame, Step, Variable, arrays_in, leaves
from skerry.interpreter.tasks import RunError, failure
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import CONSTANT, PURE

_TESTS: dict[str, Any] = {"a NaN": np.isnan, "an infinity": np.isinf}
_MOST_COMPARISONS = 1_000
"""A loop that waits for a NaN to converge never ends, so one op may compare only so many."""

# A label is an origin's number plus its rank, so that the least label is the one to blame.
_MADE, _UNTRACED, _GIVEN, _MIXED, _CONSTANT, _CLEAN = (rank << 28 for rank in range(6))


class _Origin(NamedTuple):
    """`site` is the op with the calls around it, and `time` counts the ops that ran before."""

    op: Operation
    lines: list[str]
    site: tuple[Operation, ...] = ()
    time: int = 0

    def error(self, *notes: str) -> RunError:
        return failure(self.op, "\n  ".join([*self.lines, *notes]))


class NanSearch:
    def __init__(self, entry: Entry, nan: bool = True, infinity: bool = False) -> None:
        self.sought = [kind for kind, is_on in zip(_TESTS, (nan, infinity), strict=True) if is_on]
        self._entry = entry

    def run(self, arrays: Sequence[Array], hooks: Hooks) -> RunResult:
        """Run the entry, and raise if an op makes what is sought or the results hold it."""
        traces = [_Trace(self._entry, kind, arrays) for kind in self.sought]

        def observe(event: Event) -> None:
            for trace in traces if event.op.record.control is None else ():
                trace.observe(event)

        try:
            outcome = self._entry.run(arrays, replace(hooks, observe=observe))
        except _EndlessError:
            raise
        except Error as error:
            made = _earliest(trace.first_made for trace in traces)
            if made is None:
                raise
            raise RunError([*made.error().diagnostics, *error.diagnostics]) from None
        written = [array for name, array in outcome.state.items() if name not in outcome.unwritten]
        outputs = [*arrays_in(outcome.results), *outcome.variables.values(), *written]
        if reaching := _earliest(trace.blamed_for(outputs) for trace in traces):
            raise reaching.error()
        if made := _earliest(trace.first_made for trace in traces):
            raise made.error("no result has it: it is thrown away, compared or converted")
        return outcome


def stop_at_nan(event: Event) -> None:
    """An observer that ends a run at the first op that makes a NaN from operands without one."""
    op, kind = event.op, "a NaN"
    if op.record.control is not None or op.record.has(CONSTANT):
        return
    if _holding(kind, _outputs(event)) and not _holding(kind, _inputs(event)):
        raise _Origin(op, [f"makes {kind}", *_report(event)]).error()


class _EndlessError(RunError):
    pass


class _Trace:
    """The origins of one kind of bad value, and the labels of the live arrays that have any."""

    def __init__(self, entry: Entry, kind: str, arrays: Sequence[Array]) -> None:
        self.first_made: _Origin | None = None
        self._entry, self._kind = entry, kind
        self._origins: dict[int, _Origin] = {}
        self._labels: dict[int, Array] = {}
        self._comparisons: Counter[Operation] = Counter()
        self._untraced = self._given("a variable of the module")
        for parameter in entry.parameters:
            for array in _holding(kind, [arrays[parameter.place]]):
                self._fill(array, self._add(_GIVEN, self._given(parameter.label)))

    def blamed_for(self, arrays: Iterable[Array]) -> _Origin | None:
        bad = _holding(self._kind, arrays)
        return self._origin(self._least(bad)) if bad else None

    def observe(self, event: Event) -> None:
        op, inputs = event.op, _holding(self._kind, _inputs(event))
        if inputs and any(array.dtype == bool for array in _outputs(event)):
            self._count_comparison(op, inputs)
        outputs = [a for a in _holding(self._kind, _outputs(event)) if id(a) not in self._labels]
        if not outputs:
            return
        if op.record.has(CONSTANT):
            label = self._add(_CONSTANT, self._from_constant(event))
        elif not inputs:
            label = (
                _UNTRACED if self.first_made and _has_hidden_inputs(event) else self._made(event)
            )
        elif self._follow(event, inputs):
            return
        else:
            label = self._least(inputs)
        for array in outputs:
            self._fill(array, label)

    def _follow(self, event: Event, inputs: list[Array]) -> bool:
        """Label the results of an op that was given bad elements, if it can be run again."""
        own = self._rerun(event, [])
        if own is None:
            return False
        results = arrays_in(event.results)
        bad = [self._bad(array) for array in results]
        labels = [np.full(array.shape, _CLEAN, np.int32) for array in results]

        def assign(masks: list[Array], label: int) -> None:
            for known, mask, is_bad in zip(labels, masks, bad, strict=True):
                known[mask & is_bad & (known == _CLEAN)] = label

        if any((mask & is_bad).any() for mask, is_bad in zip(own, bad, strict=True)):
            assign(own, self._made(event))
        groups = self._by_site(inputs)
        for group in groups:
            masks = bad if group is groups[-1] else self._rerun(event, group)
            assign(masks or bad, self._passed_on(event, group[0]))
        for array, known in zip(results, labels, strict=True):
            if (known != _CLEAN).any() and id(array) not in self._labels:
                self._keep(array, known)
        return True

    def _by_site(self, inputs: list[Array]) -> list[list[int]]:
        """The labels in `inputs`. The trips of a loop go together, which bounds the runs."""
        groups: dict[object, list[int]] = {}
        for label in sorted({int(x) for a in inputs for x in np.unique(self._labels_of(a))}):
            if label != _CLEAN:
                site = self._origins[label].site if label in self._origins else ()
                groups.setdefault(site or label, []).append(label)
        return list(groups.values())

    def _rerun(self, event: Event, kept: list[int]) -> list[Array] | None:
        """Where the results are bad if only the elements with the `kept` labels are."""
        if event.op.record.effects != PURE or event.read or _has_hidden_inputs(event):
            return None

        def healed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(healed, value))
            if not isinstance(value, np.ndarray) or not self._bad(value).any():
                return value
            copy = value.copy()
            copy[self._bad(value) & ~np.isin(self._labels_of(value), kept)] = 1
            return copy

        evaluator, operands = self._entry.evaluator, list(map(healed, event.operands))
        try:
            step = Step(event.op, operands, Frame(event.context), evaluator.session)
            results = evaluator.leaf_ops.run(step)
        except Error:
            return None
        if not isinstance(results, list):
            return None
        masks = [self._bad(array) for array in arrays_in(results)]
        fits = [mask.shape for mask in masks] == [a.shape for a in arrays_in(event.results)]
        return masks if fits else None

    def _passed_on(self, event: Event, label: int) -> int:
        """A constant is blamed where it meets clean data, as in the select after a gather."""
        floats = [array for array in arrays_in(event.operands) if is_inexact(array.dtype)]
        if label >= _CONSTANT and len(_holding(self._kind, floats)) < len(floats):
            return self._add(_MIXED, self._from_constant(event))
        return label

    def _count_comparison(self, op: Operation, inputs: list[Array]) -> None:
        label = self._least(inputs)
        self._comparisons[op] += label < _GIVEN and self._kind == "a NaN"
        if self._comparisons[op] > _MOST_COMPARISONS:
            note = f"the run was stopped when '{op.name}' had compared {_MOST_COMPARISONS:,} NaNs"
            raise _EndlessError(self._origin(label).error(note).diagnostics)

    def _made(self, event: Event) -> int:
        origin = self._at(event, f"makes {self._kind}")
        self.first_made = self.first_made or origin
        return self._add(_MADE, origin)

    def _from_constant(self, event: Event) -> _Origin:
        return self._at(event, f"brings in {self._kind} from a constant, and the results have one")

    def _at(self, event: Event, lead: str) -> _Origin:
        site = (*event.context.calls, event.op)
        return _Origin(event.op, [lead, *_report(event)], site, self._entry.evaluator.executed)

    def _given(self, holder: str) -> _Origin:
        lead = f"gives {self._kind} that no op made: {holder} has one"
        return _Origin(self._entry.function, [lead])

    def _add(self, rank: int, origin: _Origin) -> int:
        label = rank + len(self._origins)
        self._origins[label + 1] = origin
        return label + 1

    def _origin(self, label: int) -> _Origin:
        """What could not be followed is put down to the likeliest origin of all."""
        if label == _UNTRACED:
            label = min(self._origins, default=label)
        return self._origins.get(label, self._untraced)

    def _bad(self, array: Array) -> Array:
        is_float = is_inexact(array.dtype)
        return np.asarray(_TESTS[self._kind](array)) if is_float else np.zeros(array.shape, bool)

    def _labels_of(self, array: Array) -> Array:
        known = self._labels.get(id(array))
        return np.where(self._bad(array), _UNTRACED, _CLEAN) if known is None else known

    def _least(self, arrays: list[Array]) -> int:
        return min(int(self._labels_of(array).min()) for array in arrays)

    def _fill(self, array: Array, label: int) -> None:
        self._keep(array, np.where(self._bad(array), label, _CLEAN).astype(np.int32))

    def _keep(self, array: Array, labels: Array) -> None:
        self._labels[id(array)] = labels
        weakref.finalize(array, self._labels.pop, id(array), None)


def _earliest(origins: Iterable[_Origin | None]) -> _Origin | None:
    return min(filter(None, origins), key=lambda origin: origin.time, default=None)


def _inputs(event: Event) -> list[Array]:
    return [*arrays_in(event.operands), *event.read]


def _outputs(event: Event) -> list[Array]:
    return [*arrays_in(event.results), *event.written]


def _holding(kind: str, arrays: Iterable[Array]) -> list[Array]:
    return [array for array in arrays if is_inexact(array.dtype) and _TESTS[kind](array).any()]


def _has_hidden_inputs(event: Event) -> bool:
    """Whether an op may get data that is in no array: from other replicas, or a tensor list."""
    if event.context.group is not None and event.op.record.effects != PURE:
        return True
    seen = (np.ndarray, Variable, type(None))
    return not all(isinstance(value, seen) for value in leaves(event.operands))


def _report(event: Event) -> list[str]:
    lines = details_of(event.op, event.context)
    before = iter(event.read)
    for index, value in enumerate(leaves(event.operands)):
        array = next(before, None) if isinstance(value, Variable) else value
        if isinstance(array, np.ndarray):
            lines.append(f"operand {index}: {type_text(array)}, {range_text(array)}")
    for index, array in enumerate(_outputs(event)):
        lines.append(f"result {index}: {type_text(array)}, {range_text(array)}")
    return lines
