"""Whether two modules do the same, judged by running both on symbolic values."""

from __future__ import annotations

from typing import Final, final

from skerry.checker.comparison import compare_nodes, compare_settings, compare_terms
from skerry.checker.entries import Entry, Interface
from skerry.checker.interpreter import MOST_TRIPS, EndlessPathError, Interpreter
from skerry.checker.machine import Machine, UndecidedError, World
from skerry.checker.matching import compare_events
from skerry.checker.paths import Decision, Explorer, Path
from skerry.checker.trace import Trace
from skerry.checker.verdict import (
    DIFFERENT,
    EQUIVALENT,
    UNDECIDED,
    Difference,
    Site,
    Verdict,
    counted,
)
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.heavy_work import HeavyWork

__all__ = ["Verdict", "check"]

_STEPS: Final = 2_000_000
_STEPS_PER_OP: Final = 40
_LEAST_PATHS: Final = 3


def check(before: Module, after: Module, *, seed: int = 0, paths: int = 256) -> Verdict:
    """Compare two valid modules, neither of which is changed.

    A function with at most `paths` combinations of branches is run on all of them, and any other
    on a sample that `seed` chooses.
    """
    if paths < 1:
        raise Error("the number of paths to check must be at least 1")
    with HeavyWork():
        return _Check(before, after, seed, paths).verdict()


class _OpenChoiceError(Exception):
    """The runs differ, but perhaps only where the first program leaves a choice open."""


class _CutError(Exception):
    """The runs differ, but they may have stopped following a recursion at different calls."""


@final
class _Check:
    def __init__(self, before: Module, after: Module, seed: int, paths: int) -> None:
        self._modules = (before, after)
        self._world = World(before, after)
        self._seed = seed
        self._paths = paths
        self._entered: set[Operation] = set()
        self._last_step = _STEPS + _STEPS_PER_OP * len(before.descendants())
        self._entries_left = 0
        self._doubts: list[str] = []
        self._notes: dict[str, None] = {}
        self._coverage = dict.fromkeys(
            ("functions", "sampled_functions", "paths", "branches", "branches_taken"), 0
        )

    def verdict(self) -> Verdict:
        interface = Interface(self._world, self._modules[0], self._modules[1])
        difference = interface.difference or self._first_difference(interface)
        paired = self._world.meanings.speller.paired_by_position
        if paired:
            self._notes[f"{counted(paired, 'elided constant')} paired by position"] = None
        coverage, notes = self._coverage, list(self._notes)
        if difference is not None:
            return Verdict(DIFFERENT, difference.message, coverage, notes, difference)
        if not self._doubts:
            return Verdict(EQUIVALENT, self._summary(), coverage, notes)
        if not paired and str(self._modules[0]) == str(self._modules[1]):
            return Verdict(EQUIVALENT, "the modules are identical", coverage, [])
        return Verdict(UNDECIDED, self._doubts[0], coverage, notes + self._doubts[1:4])

    def _first_difference(self, interface: Interface) -> Difference | None:
        self._entries_left = len(interface.public)
        for entry in interface.public:
            self._entries_left -= 1
            difference = entry.compare_signatures(self._world) or self._function(entry)
            if difference is not None:
                return difference
        for entry in interface.private:
            is_reached = entry.before in self._entered or entry.after in self._entered
            if not is_reached and entry.compare_signatures(self._world) is None:
                difference = self._function(entry)
                if difference is not None:
                    return difference
        return None

    def _function(self, entry: Entry) -> Difference | None:
        try:
            try:
                return self._explore(entry, by_state=True)
            except _OpenChoiceError:
                return self._explore(entry, by_state=False)
        except UndecidedError as error:
            self._doubts.append(f"in {entry.name}, {error}")
            return None

    def _explore(self, entry: Entry, by_state: bool) -> Difference | None:
        world, explorer = self._world, Explorer(self._paths, self._seed)
        allowance = (self._last_step - world.steps) // (self._entries_left + 2)
        first_step, compared, doubt = world.steps, 0, ""
        for tried, path in enumerate(explorer.paths(), 1):
            try:
                difference = self._compare(entry, path, by_state)
            except EndlessPathError:
                doubt = (
                    doubt
                    if path.in_before
                    else "a loop or recursion goes on for longer than it did"
                )
                self._notes[
                    f"paths that recurse or jump back over {MOST_TRIPS} times were skipped"
                ] = None
            except _CutError:
                doubt = "the runs differ after an endless recursion was cut"
            else:
                compared += 1
                if difference is not None:
                    difference.function = entry.name
                    difference.predicates = [
                        self._describe(each) for each in path.decisions.values()
                    ]
                    return difference
            spent = world.steps - first_step
            if explorer.is_exhaustive and spent > allowance // 4:
                explorer.is_exhaustive = False
            elif spent > allowance and tried >= _LEAST_PATHS:
                break
        if doubt or not compared:
            raise UndecidedError(doubt or "no path that was tried ends within the bounds")
        self._count(explorer, compared)
        return None

    def _compare(self, entry: Entry, path: Path, by_state: bool) -> Difference | None:
        terms = self._world.terms
        before = self._run(entry, entry.before, path, by_state)
        path.in_before = False
        after = self._run(entry, entry.after, path, by_state)
        if len(before.results) != len(after.results):
            return Difference("the number of results changes", before.exit, after.exit)
        difference = (compare_terms if by_state else compare_events)(terms, before, after)
        if difference is not None and by_state and not before.is_determinate():
            raise _OpenChoiceError
        if difference is None and entry.is_open:
            difference = compare_nodes(terms, before, after)
        if before.is_cut or after.is_cut:
            self._notes["an endless recursion was followed once"] = None
            if difference is not None:
                raise _CutError
        return difference or compare_settings(before, after)

    def _run(self, entry: Entry, function: Operation, path: Path, by_state: bool) -> Trace:
        machine = Machine(self._world, by_state)
        types = [argument.type for argument in function.body.arguments]
        arguments = machine.regroup(entry.arguments(self._world), types)
        machine.trusts_flag = "ignore_side_effects_for_testing" in entry.before.attrs
        interpreter = Interpreter(machine, path, self._entered, self._last_step, entry.is_open)
        return interpreter.run(function, arguments)

    def _describe(self, decision: Decision) -> tuple[str, Site, bool | int]:
        op = decision.op
        name = "the condition"
        if "while" not in op.name.lower() and op.operands:
            tested = op.operands[0]
            if (
                decision.is_boolean
                and tested.op is not None
                and tested.op.name.endswith(".convert")
            ):
                tested = tested.op.operands[0]
            name = f"%{tested.name.lstrip('%')}" if tested.name else "the predicate"
        return name, Site(op), bool(decision.value) if decision.is_boolean else decision.value

    def _count(self, explorer: Explorer, paths: int) -> None:
        coverage = self._coverage
        untaken = sum([len(ways) for ways in explorer.untaken.values()])
        coverage["functions"] += 1
        coverage["sampled_functions"] += not explorer.is_exhaustive
        coverage["paths"] += paths
        coverage["branches"] += explorer.ways
        coverage["branches_taken"] += explorer.ways - untaken
        if any("while" in op.name.lower() for op in explorer.untaken):
            self._notes[f"loops ran 0 to {MOST_TRIPS} times"] = None

    def _summary(self) -> str:
        coverage = self._coverage
        paths = counted(coverage["paths"], "path")
        through = f"through {counted(coverage['functions'], 'function')}"
        if not coverage["sampled_functions"]:
            return f"no difference on any combination of branches: {paths} {through}"
        return (
            f"no difference on a sample of {paths} {through} (seed {self._seed}), which took "
            f"{coverage['branches_taken']:,} of the {coverage['branches']:,} branches that it met"
        )
