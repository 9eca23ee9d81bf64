"""Whether two modules do the same: restructuring is proved, and other arithmetic is tested."""

from __future__ import annotations

from collections.abc import Iterator
from typing import final

from skerry.checker.comparison import Comparison
from skerry.checker.entries import Entry, Interface
from skerry.checker.runs import World
from skerry.checker.terms import UndecidedError
from skerry.checker.testing import Tester
from skerry.checker.verdict import (
    DIFFERENT,
    EQUIVALENT,
    PROVED,
    TESTED,
    UNDECIDED,
    Difference,
    Verdict,
    counted,
)
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.heavy_work import HeavyWork
from skerry.ir.symbols import symbol_name

__all__ = ["Verdict", "check"]


def check(
    before: Module, after: Module, *, seed: int = 0, paths: int = 256, test: bool = True
) -> Verdict:
    """Compare two valid modules, neither of which is changed.

    `seed` chooses the inputs of tests. Without `test` nothing is run, and a difference in
    arithmetic is a difference. `paths` has no effect, since every path is covered.
    """
    if paths < 1:
        raise Error("the number of paths to check must be at least 1")
    with HeavyWork():
        verdict = _verdict(before, after, seed, test)
        return verdict or _after_folding(before, after, seed, test, verdict)


def _after_folding(before: Module, after: Module, seed: int, test: bool, first: Verdict) -> Verdict:
    """Compare again without the checks and conditions that types or constants decide.

    This comes second, since one side may not yet have the types or constants that decide them.
    """
    from skerry.checker.constant_conditions import constant_conditions, decide_conditions
    from skerry.checker.idle_checks import drop_idle_checks, idle_checks

    old = len(idle_checks(before)) + (len(constant_conditions(before)) if test else 0)
    new = len(idle_checks(after)) + (len(constant_conditions(after)) if test else 0)
    if not old and not new:
        return first
    copies, runs = [before.clone(), after.clone()], 0
    for copy in copies:
        drop_idle_checks(copy)
        runs += decide_conditions(copy) if test else 0
    second = _verdict(copies[0], copies[1], seed, test)
    if second and runs:
        second.basis = TESTED
        second.summary = f"tested on {counted(runs, 'constant condition')}, then {second.summary}"
    return second if second or old > new else first


def _verdict(before: Module, after: Module, seed: int, test: bool) -> Verdict:
    verdict = _Check(before, after, seed, test).verdict()
    if verdict or next(after.walk("tf_device.*"), None) is None:
        return verdict
    from skerry.checker.host.rejoining import check_rejoined

    rejoined = check_rejoined(
        before, after, lambda old, new: _Check(old, new, seed, test).verdict()
    )
    return verdict if rejoined is None else rejoined


@final
class Agenda:
    """The functions to compare: the public ones, then those that these do not reach or re-enter."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._entered: set[Operation] = set()
        self._reentered: set[Operation] = set()
        self._new_reentered: set[Operation] = set()

    def entries(self) -> Iterator[Entry]:
        interface = self._interface
        yield from interface.public
        for entry in interface.private:
            is_reached = entry.before in self._entered or entry.after in self._entered
            if not is_reached and not entry.signature_changes():
                yield entry
        done: set[Operation] = set()
        while self._reentered - done:
            function = min(self._reentered - done, key=lambda op: op.offset)
            done.add(function)
            name = symbol_name(function)
            twins = [one for one in self._new_reentered if symbol_name(one) == name]
            if not twins:
                raise UndecidedError(f"the recursive function @{name} has been renamed")
            for twin in twins:
                entry = Entry(f"@{name}", function, twin)
                entry.is_recursive = True
                yield entry

    def note(self, comparison: Comparison) -> None:
        self._entered |= comparison.before.entered | comparison.after.entered
        self._reentered |= comparison.before.reentered
        self._new_reentered |= comparison.after.reentered


@final
class _Check:
    def __init__(self, before: Module, after: Module, seed: int, test: bool) -> None:
        self._modules = (before, after)
        self._world = World(before, after)
        self._tester = Tester(self._world, seed, test)
        self._doubts: list[str] = []
        self._notes: list[str] = []
        names = ("functions", "sampled_functions", "paths", "branches", "branches_taken", "loops")
        self._coverage = dict.fromkeys(names, 0)

    def verdict(self) -> Verdict:
        interface = Interface(self._world, self._modules[0], self._modules[1])
        difference = interface.differences[0] if interface.differences else None
        try:
            difference = difference or self._first_difference(Agenda(interface))
        except UndecidedError as error:
            self._doubts.append(str(error))
        coverage, notes = self._coverage, self._notes
        tested = coverage["subgraphs_tested"] = self._tester.passed
        paired = self._world.meanings.speller.paired_by_position
        if paired:
            notes.append(f"{counted(paired, 'elided constant')} paired by position")
        if difference is not None:
            return Verdict(DIFFERENT, difference.message, coverage, notes, difference)
        if self._doubts and not paired and str(self._modules[0]) == str(self._modules[1]):
            return Verdict(
                EQUIVALENT, "proved: the modules are identical", coverage, [], None, PROVED
            )
        if self._doubts:
            return Verdict(UNDECIDED, self._doubts[0], coverage, notes + self._doubts[1:4])
        if not coverage["functions"] and not interface.compared:
            return Verdict(
                UNDECIDED, "the modules have nothing in common to compare", coverage, notes
            )
        functions = counted(coverage["functions"], "function")
        if not tested:
            summary = f"proved for {functions}, on every path and for any number of trips"
            return Verdict(EQUIVALENT, summary, coverage, notes, None, PROVED)
        if self._tester.guessed_shapes:
            notes.append("sizes that the types leave open were tested with a few values")
        summary = (
            f"tested on {counted(tested, 'subgraph')} whose arithmetic differs, "
            f"and proved for the rest of {functions}"
        )
        return Verdict(EQUIVALENT, summary, coverage, notes, None, TESTED)

    def _first_difference(self, agenda: Agenda) -> Difference | None:
        for entry in agenda.entries():
            changes = entry.signature_changes() or entry.attribute_changes(self._world)
            if changes:
                return entry.difference(changes[0])
            try:
                comparison = Comparison(self._world, entry)
                agenda.note(comparison)
                difference = comparison.first_difference(self._tester)
            except UndecidedError as error:
                self._doubts.append(f"in {entry.name}, {error}")
                continue
            if difference is not None:
                difference.function = entry.name
                self._notes += comparison.notes
                return difference
            if comparison.sees_nothing() and comparison.has_new_ops():
                self._doubts.append(
                    f"ops have changed in {entry.name}, which has no result or effect to compare"
                )
            # One symbolic run of each function covers all its branches.
            run = comparison.before
            for name, count in (("functions", 1), ("paths", 1), ("loops", run.loops)):
                self._coverage[name] += count
            self._coverage["branches"] += run.branches
            self._coverage["branches_taken"] += run.branches
        return None
