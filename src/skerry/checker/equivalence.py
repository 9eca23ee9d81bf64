"""Whether two modules do the same: restructuring is proved, and changed arithmetic is decided."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import final

from skerry.checker.comparison import Comparison
from skerry.checker.contract import Contract
from skerry.checker.entries import Entry, Interface
from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.numerics.testing import Tester
from skerry.checker.semantics.context import Clock, Context
from skerry.checker.verdict import (
    ALGEBRA,
    DIFFERENT,
    EQUIVALENT,
    PROVED,
    TESTED,
    UNDECIDED,
    Difference,
    Verdict,
    counted,
    under_contract,
)
from skerry.ir.core import Module, Operation
from skerry.ir.gc_pause import GcPause
from skerry.ir.symbols import symbol_name


def check(
    before: Module,
    after: Module,
    *,
    contract: Contract | None = None,
    seed: int = 0,
    test: bool = True,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verdict:
    """Compare two valid modules, neither of which is changed, but for what `contract` allows.

    `seed` chooses the inputs of tests. Without `test` nothing is run, and a difference in
    arithmetic is a difference. `progress` hears what the check is doing.
    """
    if not isinstance(contract, Contract | None):
        raise TypeError(f"a contract is a skerry.Contract, not {type(contract).__name__}")
    return Checker(seed, test, time_limit, progress).check(before, after, contract)


@final
class Checker:
    """Checks pair after pair. A module that was the second of a pair must not change any more.

    If it comes again as the first of the next pair, it is not translated again.
    """

    def __init__(
        self,
        seed: int = 0,
        test: bool = True,
        time_limit: float | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self._time_limit = time_limit
        self._progress = progress
        self._clock = Clock(time_limit)
        self._seed = seed
        self._test = test
        self._previous: Context | None = None

    def check(self, before: Module, after: Module, contract: Contract | None = None) -> Verdict:
        clauses = [] if contract is None else contract.clauses()
        self._clock = Clock(self._time_limit, self._progress)
        with GcPause():
            if contract is None or not clauses:
                return self._strictly(before, after)
            from skerry.checker.allowances import check_under

            verdict = check_under(contract, before, after, self._strictly, self._clock)
        verdict.contract = clauses
        verdict.assumptions += [under_contract(clause) for clause in clauses if verdict]
        return verdict

    def _strictly(self, before: Module, after: Module) -> Verdict:
        verdict = self._with_hosts(before, after)
        verdict = verdict or self._on_one_device(before, after, verdict)
        return verdict or self._after_folding(before, after, verdict)

    def _on_one_device(self, before: Module, after: Module, first: Verdict) -> Verdict:
        """Compare again, with the work of all devices in each manual computation written out."""
        if not any(any(module.walk("sdy.manual_computation")) for module in (before, after)):
            return first
        from skerry.checker.tactics.unsharding import on_one_device

        verdicts = []
        for old, new in on_one_device(before, after):
            verdicts.append(self._as_written(old, new))
            if not verdicts[-1]:
                return verdicts[-1]
        if not verdicts:
            return first
        weakest = max(verdicts, key=lambda one: [PROVED, ALGEBRA, TESTED].index(one.basis or ""))
        weakest.assumptions = sorted({said for one in verdicts for said in one.assumptions})
        weakest.notes.append("how the work is divided among devices is not compared")
        return weakest

    def _after_folding(self, before: Module, after: Module, first: Verdict) -> Verdict:
        """Compare again without the checks and conditions that types or constants decide.

        This comes second, since one side may not yet have the types or constants that decide them.
        """
        from skerry.checker.tactics import decided_checks

        old, new = [decided_checks.count(module, self._test) for module in (before, after)]
        if not old and not new:
            return first
        copies, runs = [before.clone(), after.clone()], 0
        for copy in copies:
            decided_checks.drop_redundant_shape_assertions(copy)
            runs += decided_checks.decide_conditions(copy) if self._test else 0
        second = self._with_hosts(copies[0], copies[1])
        if second and runs:
            second.basis = TESTED
            ran = counted(runs, "constant condition")
            second.summary = f"tested on {ran}, then {second.summary}"
        return second if second or old > new else first

    def _with_hosts(self, before: Module, after: Module) -> Verdict:
        verdict = self._as_written(before, after)
        if verdict or next(after.walk("tf_device.*"), None) is None:
            return verdict
        from skerry.checker.tactics.host.rejoining import check_rejoined

        rejoined = check_rejoined(before, after, self._as_written)
        return verdict if rejoined is None else rejoined

    def _as_written(self, before: Module, after: Module) -> Verdict:
        context = self._previous = Context(before, after, self._previous)
        context.clock = self._clock
        return _Check(context, self._seed, self._test).verdict()


@final
class Worklist:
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
    def __init__(self, context: Context, seed: int, test: bool) -> None:
        self._modules = (context.before.module, context.after.module)
        self._context = context
        self._tester = Tester(self._context, seed, test)
        self._doubts: list[str] = []
        self._notes: list[str] = []
        self._coverage = {"functions": 0, "branches": 0, "loops": 0}

    def verdict(self) -> Verdict:
        interface = Interface(self._context, self._modules[0], self._modules[1])
        difference = interface.differences[0] if interface.differences else None
        try:
            difference = difference or self._first_difference(Worklist(interface))
        except UndecidedError as error:
            self._doubts.append(str(error))
        coverage, notes = self._coverage, self._notes
        coverage["translations"] = self._context.runs
        evidence = self._tester.evidence
        tested = coverage["subgraphs_tested"] = len(evidence.subgraphs[TESTED])
        by_algebra = coverage["subgraphs_by_algebra"] = len(evidence.subgraphs[ALGEBRA])
        paired = self._context.semantics.canonicalizer.paired_by_position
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
        parts = [f"tested on {counted(tested, 'subgraph')}"] if tested else []
        parts += [f"equal by algebra in {counted(by_algebra, 'subgraph')}"] if by_algebra else []
        summary = f"proved for {functions}, on every path and for any number of trips"
        if parts:
            decided = f"{' and '.join(parts)} whose arithmetic differs"
            summary = f"{decided}, and proved for the rest of {functions}"
        verdict = Verdict(EQUIVALENT, summary, coverage, notes, None, evidence.basis)
        verdict.assumptions = sorted(evidence.assumptions)
        return verdict

    def _first_difference(self, worklist: Worklist) -> Difference | None:
        for entry in worklist.entries():
            changes = entry.signature_changes() or entry.attribute_changes(self._context)
            if changes:
                return entry.difference(changes[0])
            try:
                self._context.clock.report(f"comparing {entry.name}")
                comparison = Comparison(self._context, entry)
                worklist.note(comparison)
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
            comparison.keep_translation()
            self._coverage["functions"] += 1
            self._coverage["branches"] += comparison.before.branches
            self._coverage["loops"] += comparison.before.loops
        return None
