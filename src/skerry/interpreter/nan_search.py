"""Stops a run at the first op that makes a NaN, or an infinity, from inputs that have none."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from skerry.interpreter.execution import Entry, Outcome
from skerry.interpreter.numerics import is_inexact, range_text, type_text
from skerry.interpreter.places import details_of
from skerry.interpreter.runtime import Array, Event, Variable, arrays_in, leaves
from skerry.interpreter.tasks import failure
from skerry.ir.records import CONSTANT

_TESTS: dict[str, Any] = {"a NaN": np.isnan, "an infinity": np.isinf}


class NanSearch:
    """A constant may hold either on purpose, so it is blamed only if the results have one."""

    def __init__(self, nan: bool = True, infinity: bool = False) -> None:
        self.sought = [kind for kind, is_on in zip(_TESTS, (nan, infinity), strict=True) if is_on]
        self._constants: dict[str, Event] = {}
        self._mixed: dict[str, Event] = {}

    def observe(self, event: Event) -> None:
        op = event.op
        if op.record.control is not None:
            return
        outputs = [*arrays_in(event.results), *event.written]
        for kind in self.sought:
            if not _holds(kind, outputs):
                continue
            if op.record.has(CONSTANT):
                self._constants.setdefault(kind, event)
            elif not _holds(kind, [*arrays_in(event.operands), *event.read]):
                raise failure(op, "\n  ".join([f"makes {kind}", *_report(event)]))
            elif kind in self._constants and kind not in self._mixed and _mixes(kind, event):
                self._mixed[kind] = event

    def check_outcome(self, entry: Entry, arrays: list[Array], outcome: Outcome) -> None:
        """Raise if the run ends with what was sought, although no op made it."""
        outputs = [*arrays_in(outcome.results), *outcome.variables.values()]
        for kind in self.sought:
            if not _holds(kind, outputs):
                continue
            given = [p.label for p in entry.parameters if _holds(kind, [arrays[p.place]])]
            if given or kind not in self._constants:
                origin = given[0] if given else "a variable of the module"
                raise failure(entry.function, f"gives {kind} that no op made: {origin} has one")
            event = self._mixed.get(kind, self._constants[kind])
            lead = f"brings in {kind} from a constant, and the results have one"
            raise failure(event.op, "\n  ".join([lead, *_report(event)]))


def _holds(kind: str, arrays: Iterable[Array]) -> bool:
    return any(is_inexact(array.dtype) and _TESTS[kind](array).any() for array in arrays)


def _mixes(kind: str, event: Event) -> bool:
    """Whether an op has clean data too, as the select that fills in what a gather missed."""
    floats = [array for array in arrays_in(event.operands) if is_inexact(array.dtype)]
    return not all(_holds(kind, [array]) for array in floats)


def _report(event: Event) -> list[str]:
    lines = details_of(event.op, event.context)
    before = iter(event.read)
    for index, value in enumerate(leaves(event.operands)):
        array = next(before, None) if isinstance(value, Variable) else value
        if isinstance(array, np.ndarray):
            lines.append(f"operand {index}: {type_text(array)}, {range_text(array)}")
    for index, array in enumerate([*arrays_in(event.results), *event.written]):
        lines.append(f"result {index}: {type_text(array)}, {range_text(array)}")
    return lines
