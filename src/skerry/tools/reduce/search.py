"""The search: delta debugging over each reduction in turn, until a whole round gains nothing."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.ir.gc_pause import GcPause
from skerry.ir.strings import to_bytes
from skerry.ir.type_faults import KnownFaults
from skerry.ir.verifier import type_faults, verify_structure
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import chunks_of, to_pieces
from skerry.tools.reduce.interest import Interest
from skerry.tools.reduce.reductions import Reduction
from skerry.tools.reduce.stand_ins import is_placeholder
from skerry.tools.reduce.subjects import Subject
from skerry.tools.reduce.trials import TIMED_OUT, Trial


class Candidate:
    """A valid module and its text. Every step lowers `size`, so the search ends."""

    def __init__(self, subject: Subject, options: PrintOptions) -> None:
        self.subject = subject
        self.module = module = subject.module
        self.options = options
        self.places = cache(subject.places)
        self._pieces = to_pieces(module, options)
        length = sum(len(p) if isinstance(p, str) else 2 * p.byte_count for p in self._pieces)
        ops = module.descendants()
        self.op_count = len(ops)
        placeholders = sum(map(is_placeholder, ops))
        edges = sum(len(op.successors) for op in ops)
        self.size = (len(ops) - placeholders, edges, placeholders, length)

    def chunks(self) -> Iterator[bytes]:
        return (to_bytes(chunk) for piece in self._pieces for chunk in chunks_of(piece))

    @cached_property
    def inputs(self) -> bytes | None:
        return self.subject.inputs()

    @cached_property
    def digest(self) -> bytes:
        hashed = hashlib.sha256(self.inputs or b"")
        for chunk in self.chunks():
            hashed.update(chunk)
        return hashed.digest()


class _Attempt(NamedTuple):
    start: int
    candidate: Candidate
    trial: Trial


class Reducer:
    """Holds the `best` candidate so far, which is at first `subject` itself.

    Up to `jobs` candidates are tested at once, on the guess that the earlier ones will fail. The
    first in order that passes is taken, so the result does not depend on `jobs`. Their files go
    in `folder`. Raises `Error` if `subject` is not interesting.
    """

    def __init__(
        self, subject: Subject, interest: Interest, folder: str, timeout: float, jobs: int
    ) -> None:
        self.tries = 0
        self._interest = interest
        self._folder = folder
        self._timeout = timeout
        self._jobs = jobs
        self._rejected: set[bytes] = set()
        self.best, self.symptom = self._find_symptom(subject)

    def run(self, on_try: Callable[[Reduction], object]) -> None:
        """Shrink `best` as far as it goes, calling `on_try` after each test."""
        at_start = None
        while self.best is not at_start:
            at_start = self.best
            reductions = self.best.subject.reductions
            for _, stage in groupby(reductions, lambda one: one.stage or one.name):
                lengths = {reduction: len(self.best.places(reduction)) for reduction in stage}
                while any(lengths.values()):
                    for reduction, length in lengths.items():
                        if length:
                            self._sweep(reduction, length, on_try)
                        lengths[reduction] = (length + 1) // 2 if length > 1 else 0

    def _find_symptom(self, subject: Subject) -> tuple[Candidate, str]:
        """The plainest printing of `subject` that is interesting, and how the test ends on it."""
        outcomes = []
        for options in _print_styles(subject.module):
            candidate = Candidate(subject, options)
            trial = self._start(candidate)
            try:
                outcomes.append(trial.outcome())
            finally:
                trial.stop()
            if self._interest.accepts(outcomes[-1].kind):
                return candidate, outcomes[-1].kind
            if outcomes[-1] == TIMED_OUT:
                raise Error(f"the test takes over {self._timeout:g} s on the input: see --timeout")
        kind, detail = outcomes[0]
        raise Error(f"the input is not interesting, as Skerry prints it: {kind}\n{detail}".strip())

    def _sweep(
        self, reduction: Reduction, length: int, on_try: Callable[[Reduction], object]
    ) -> None:
        """Try each run of `length` places, last first: users go before what they use."""
        end = len(self.best.places(reduction))
        while end:
            end = self._improve(reduction, end, length, on_try)

    def _improve(
        self, reduction: Reduction, end: int, length: int, on_try: Callable[[Reduction], object]
    ) -> int:
        """Take the first run before `end` that keeps the symptom. Returns its start, or else 0."""
        waiting = self._attempts(reduction, end, length)
        running: deque[_Attempt] = deque()
        try:
            while True:
                while len(running) < self._jobs and (attempt := next(waiting, None)):
                    running.append(attempt)
                if not running:
                    return 0
                start, candidate, trial = running[0]
                is_interesting = trial.outcome().kind == self.symptom
                running.popleft()
                self.tries += 1
                if is_interesting:
                    self.best = candidate
                on_try(reduction)
                if is_interesting:
                    return start
                self._rejected.add(candidate.digest)
        finally:
            for attempt in running:
                attempt.trial.stop()

    def _attempts(self, reduction: Reduction, end: int, length: int) -> Iterator[_Attempt]:
        places = self.best.places(reduction)
        failed: set[object] = set()
        for stop in range(min(end, len(places)), 0, -length):
            start = max(0, stop - length)
            if reduction.scope is not None:
                scopes = set(map(reduction.scope, places[start:stop]))
                if scopes & failed:
                    continue
                # If this attempt succeeds, the search starts afresh.
                failed |= scopes if len(scopes) == 1 else set()
            candidate = self._shrunk(reduction, slice(start, stop))
            if candidate is not None and candidate.digest not in self._rejected:
                yield _Attempt(start, candidate, self._start(candidate))

    def _shrunk(self, reduction: Reduction, places: slice) -> Candidate | None:
        """The best module with `reduction` applied at `places`, if that is valid and smaller."""
        with GcPause():
            copy = self.best.subject.copy()
            try:
                known = KnownFaults(copy.module, type_faults(copy.module))
                copy.apply(reduction, places)
                known.refuse_others(verify_structure(copy.module))
            except Error:
                return None
            candidate = Candidate(copy, self.best.options)
        return candidate if candidate.size < self.best.size else None

    def _start(self, candidate: Candidate) -> Trial:
        test = self._interest.test
        return Trial(test, candidate.chunks(), candidate.inputs, self._folder, self._timeout)


def _print_styles(module: Module) -> list[PrintOptions]:
    has_locations = any(op.written_location is not None for op in module.descendants())
    return [
        PrintOptions(generic, debug_info)
        for debug_info in ((False, True) if has_locations else (False,))
        for generic in (False, True)
    ]
