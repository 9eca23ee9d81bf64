"""Deciding which ops go into which partition, without changing anything."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from skerry.analysis.calls import CallGraph
from skerry.analysis.captures import with_descendants
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.structure import blocks_of, has_open_regions, may_be_terminator
from skerry.ir.core import Block, Module, Operation
from skerry.ir.functions import has_body, is_function
from skerry.ir.records import DATAFLOW
from skerry.ir.symbols import visibility
from skerry.passes.general.support.partition_summary import known_bytes
from skerry.rewrite.outline import can_outline
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import runs_by_kind

TARGET: Final = "skerry.target"
"""The attribute that names the target of a partition's function."""

_Policy = Callable[[Operation], str | None]


class Run(NamedTuple):
    """The ops of one partition. `cut_by` counts the ops that part it from the one before."""

    target: str
    ops: list[Operation]
    cut_by: Counter[str]


class Plan:
    """The partitions, the order that makes each contiguous, and a count of the ops left out."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.orders: dict[Block, list[Operation]] = {}
        self.left_out: Counter[str] = Counter()


def calls_worth_inlining(module: Module, policy: _Policy) -> Callable[[Operation, Operation], bool]:
    """Picks the calls that no partition can hold, of private functions that have ops for one."""
    targets = _Targets(CallGraph(module), policy)
    functions = [op for op in module.descendants() if is_function(op) and TARGET not in op.attrs]
    inside = {function: targets.inside(function) for function in functions}

    def is_worth_it(call: Operation, callee: Operation) -> bool:
        found = inside.get(callee, set())
        return any(found) and visibility(callee) != "public" and found != {policy(call)}

    return is_worth_it


def plan_partitions(module: Module, rewriter: Rewriter, policy: _Policy, min_size: int) -> Plan:
    """Start at the entry points, and go on into whatever the ops that are left out run."""
    calls, effects, plan = rewriter.calls, rewriter.effects, Plan()
    targets = _Targets(calls, policy)
    functions = [op for op in module.descendants() if is_function(op)]
    owners = deque([op for op in functions if visibility(op) == "public" or not calls.callers(op)])
    seen = set(owners)
    while owners:
        owner = owners.popleft()
        for block in () if TARGET in owner.attrs else blocks_of(owner):
            left_out = _plan_block(DependenceGraph(block, effects), targets, min_size, plan)
            for op in left_out:
                fresh = [each for each in _code_run_by(op, calls) if each not in seen]
                seen.update(fresh)
                owners += fresh
    return plan


def _code_run_by(op: Operation, calls: CallGraph) -> list[Operation]:
    """The ops whose regions `op` runs as plain code, unlike the body of a reduction."""
    if op.record.control is not None and op.record.control.callees:
        return calls.callees(op)
    if op.record.has(DATAFLOW) and sum(bool(each.regions) for each in op.body.ops) > 1:
        op.warn(
            "is partitioned island by island: run --tf-executor-island-coarsening first "
            "for fewer partitions"
        )
    return [op] if op.regions and has_open_regions(op) else []


class _Targets:
    """The target of each op: the one that the policy gives it and all that it runs, or None."""

    def __init__(self, calls: CallGraph, policy: _Policy) -> None:
        self._calls = calls
        self._policy = policy
        self._in_function: dict[Operation, set[str | None]] = {}

    def of(self, op: Operation) -> str | None:
        if not can_outline(op) or may_be_terminator(op) or self._policy(op) is None:
            return None
        ops = with_descendants([op])
        verdicts = self._verdicts_on(ops).union(
            *[self.inside(callee) for inner in ops for callee in self._calls.callees(inner)]
        )
        return verdicts.pop() if len(verdicts) == 1 else None

    def inside(self, function: Operation) -> set[str | None]:
        """The targets of all the ops that `function` runs."""
        for cycle in self._calls.bottom_up(function, self._in_function):
            self._summarize(cycle)
        return self._in_function[function]

    def _summarize(self, cycle: list[Operation]) -> None:
        verdicts = self._verdicts_on([op for function in cycle for op in function.descendants()])
        for function in cycle:
            if TARGET in function.attrs or not has_body(function):
                verdicts.add(None)
            for callee in self._calls.called_by(function):
                verdicts.update(self._in_function.get(callee, ()))
        self._in_function.update(dict.fromkeys(cycle, verdicts))

    def _verdicts_on(self, ops: Sequence[Operation]) -> set[str | None]:
        return {self._policy(op) for op in ops if not op.is_terminator}


def _plan_block(
    graph: DependenceGraph, targets: _Targets, min_size: int, plan: Plan
) -> list[Operation]:
    """Add the partitions of one block to `plan`. Returns the ops that are left out."""
    kinds = [None if graph.uses_later_values else targets.of(op) for op in graph.ops]
    runs = _runs(graph, kinds) if any(kinds) else []
    taken: set[int] = set()
    between: set[int] = set()
    for run in runs:
        target = kinds[run[0]]
        if target is None or len(run) < min_size:
            between.update(run)
            continue
        waited_for = {each for member in run for each in graph.before[member] if each in between}
        cuts = [each for each in sorted(waited_for) if taken and kinds[each] != target]
        cut_by = Counter([graph.ops[each].name for each in cuts])
        plan.runs.append(Run(target, [graph.ops[each] for each in run], cut_by))
        taken.update(run)
        between = set(run)
    if taken:
        plan.orders[graph.block] = [graph.ops[each] for run in runs for each in run]
    left_out = [op for position, op in enumerate(graph.ops) if position not in taken]
    plan.left_out.update([op.name for op in left_out if can_outline(op)])
    return left_out


def _runs(graph: DependenceGraph, kinds: list[str | None]) -> list[list[int]]:
    """As few runs as can be, as positions."""
    position = graph.position
    runs = runs_by_kind(graph, lambda op: kinds[position[op]], _changes_ahead(graph, kinds))
    run_of = [len(runs)] * len(graph.ops)
    for number, run in enumerate(runs):
        for op in run:
            run_of[position[op]] = number
    _sink_towards_users(graph, kinds, run_of)
    members: list[list[int]] = [[] for _ in range(len(runs) + 1)]
    for each, number in enumerate(run_of):
        members[number].append(each)
    return [run for run in members[:-1] if run]


def _changes_ahead(graph: DependenceGraph, kinds: list[str | None]) -> list[int]:
    """For each op, the most changes of target on any chain that starts at it."""
    ahead = [0] * len(kinds)
    for position in range(len(kinds) - 1, -1, -1):
        for each in graph.after[position]:
            ahead[position] = max(ahead[position], ahead[each] + (kinds[each] != kinds[position]))
    return ahead


def _sink_towards_users(graph: DependenceGraph, kinds: list[str | None], run_of: list[int]) -> None:
    """Runs take ops early. Those that give more than they take, such as constants and
    broadcasts, do better as late as possible: fewer bytes cross, and for less long."""
    runs_of_kind: dict[str | None, list[int]] = {}
    for number, kind in sorted(dict(zip(run_of, kinds, strict=True)).items()):
        runs_of_kind.setdefault(kind, []).append(number)
    for position in range(len(kinds) - 1, -1, -1):
        op, kind = graph.ops[position], kinds[position]
        if kind is None or op.regions or not graph.after[position]:
            continue
        first_need = min([run_of[each] for each in graph.after[position]])
        if first_need > run_of[position] and _gives_no_less_than_it_takes(op):
            choices = runs_of_kind[kind]
            run_of[position] = choices[bisect_right(choices, first_need) - 1]


def _gives_no_less_than_it_takes(op: Operation) -> bool:
    taken, given = known_bytes(op.operand_types), known_bytes(op.result_types)
    return not op.operands or (taken is not None and given is not None and given >= taken)
