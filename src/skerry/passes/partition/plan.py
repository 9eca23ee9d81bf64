"""Deciding which ops go into which partition, without changing anything."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from typing import NamedTuple

from skerry.analysis.cheap_constants import CheapConstants, gives_shape, is_weight
from skerry.analysis.costs import Costs, known_bytes
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.structure import blocks_of
from skerry.ir.captures import captured_values, escaping_values
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.records import CONSTANT, DATAFLOW
from skerry.passes.partition.missing_ops import Explain, MissingOps
from skerry.passes.partition.targets import (
    TARGET,
    Policy,
    Targets,
    entry_points,
    runs_plain_code,
)
from skerry.rewrite.outline import can_outline
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import runs_by_kind


class Run(NamedTuple):
    """The `ops` of one partition, and the constants of which it gets `copies`.

    `cut_by` counts the ops that part it from the one before.
    """

    target: str
    ops: list[Operation]
    copies: list[Operation]
    cut_by: Counter[str]


class Limits(NamedTuple):
    min_size: int
    min_intensity: float
    embeds_weights: bool


class Plan:
    """The partitions, the order that makes each contiguous, and what is left out.

    It starts at the entry points, and goes on into whatever the ops that are left out run.
    """

    def __init__(
        self, module: Module, rewriter: Rewriter, policy: Policy, limits: Limits, explain: Explain
    ) -> None:
        self._calls, self._effects, self._limits = rewriter.calls, rewriter.effects, limits
        self._targets = Targets(self._calls, policy)
        self._costs = Costs(self._calls)
        self.constants = CheapConstants(self._effects, self._costs)
        self.runs: list[Run] = []
        self.orders: dict[Block, list[Operation]] = {}
        self.left_out: Counter[str] = Counter()
        self.missing = MissingOps(self._targets, self._costs, self.constants.ops, explain)
        owners = deque(entry_points(module, self._calls))
        seen = set(owners)
        while owners:
            owner = owners.popleft()
            for block in () if TARGET in owner.attrs else blocks_of(owner):
                for op in self._add_block(block):
                    fresh = [code for code in self._code_run_by(op) if code not in seen]
                    seen.update(fresh)
                    owners += fresh

    def _code_run_by(self, op: Operation) -> list[Operation]:
        if op.record.control is not None and op.record.control.callees:
            return self._targets.callees(op)
        if op.record.has(DATAFLOW) and any(map(_feeds_an_island, op.body.ops)):
            op.warn(
                "is partitioned island by island: run --tf-executor-island-coarsening first "
                "for fewer partitions"
            )
        return [op] if runs_plain_code(op) else []

    def _add_block(self, block: Block) -> list[Operation]:
        """Returns the ops that are left out."""
        graph = DependenceGraph(block, self._effects)
        if graph.uses_later_values:
            self.left_out.update([op.name for op in graph.ops if can_outline(op)])
            return graph.ops
        self.constants.add(block)
        # Constants wait for nothing, so on the host they come first and cut no partition.
        kinds = [None if op in self.constants.ops else self._targets.of(op) for op in graph.ops]
        runs = _runs(graph, kinds) if any(kinds) else []
        taken: set[int] = set()
        between: set[int] = set()
        for members in runs:
            target = kinds[members[0]]
            run = self._run_of(target, [graph.ops[at] for at in members]) if target else None
            if run is None:
                between.update(members)
                continue
            waited_for = {at for member in members for at in graph.before[member] if at in between}
            cuts = [graph.ops[at] for at in sorted(waited_for) if taken and kinds[at] != target]
            run.cut_by.update([op.name for op in cuts if op not in self.constants.ops])
            self.runs.append(run)
            taken.update(members)
            between = set(members)
        if taken:
            self.orders[block] = [graph.ops[at] for members in runs for at in members]
        left_out = [op for position, op in enumerate(graph.ops) if position not in taken]
        host = [op for op in left_out if can_outline(op) and not self._follows_users(op)]
        self.left_out.update([op.name for op in host])
        self.missing.add(graph, kinds, host)
        return left_out

    def _follows_users(self, op: Operation) -> bool:
        if op not in self.constants.ops:
            return False
        return bool(self._targets.policy(op)) or gives_shape(op.results[0])

    def _run_of(self, target: str, ops: list[Operation]) -> Run | None:
        """The partition of `ops`, if it is worth a call."""

        def may_copy(op: Operation, value: Value) -> bool:
            if self._targets.policy(op) != target:
                return op.record.has(CONSTANT) and not is_weight(op) and gives_shape(value)
            return self._limits.embeds_weights or not is_weight(op) or gives_shape(value)

        copies = self.constants.needed_by(ops, may_copy)
        if len(ops) + len(copies) < self._limits.min_size or self._only_gives_constants(ops):
            return None
        if all(map(self._effects.is_pure, ops)) and (all(map(_forwards, ops)) or _are_dead(ops)):
            return None
        if self._limits.min_intensity:
            crossing = captured_values([*copies, *ops]) + escaping_values(ops)
            moved, cost = known_bytes([value.type for value in crossing]), self._costs.of_ops(ops)
            is_known = moved is not None and not cost.uncounted
            if is_known and cost.flops < self._limits.min_intensity * (moved or 0):
                return None
        return Run(target, ops, copies, Counter())

    def _only_gives_constants(self, ops: list[Operation]) -> bool:
        """Such as a call of a function that returns a table."""
        inside = set(ops)
        for op in ops:
            for value in captured_values([op]):
                if value.op is None or (
                    value.op not in inside and value.op not in self.constants.ops
                ):
                    return False
        cost = self._costs.of_ops(ops)
        return not cost.flops and not cost.uncounted and all(map(self._effects.is_pure, ops))


def _forwards(op: Operation) -> bool:
    """Whether each result is just an operand, as that of an identity is."""
    forwards = op.record.forwards
    return forwards is not None and None not in [forwards(op, value.index) for value in op.results]


def _are_dead(ops: list[Operation]) -> bool:
    return not any(result.is_used for result in ops[-1].results) and not escaping_values(ops)


def _feeds_an_island(node: Operation) -> bool:
    users = [user for result in node.results for user in result.users]
    return bool(node.regions) and any(user.block is not node.block for user in users)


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
    for at, number in enumerate(run_of):
        members[number].append(at)
    return [run for run in members[:-1] if run]


def _changes_ahead(graph: DependenceGraph, kinds: list[str | None]) -> list[int]:
    """For each op, the most changes of target on any chain that starts at it."""
    ahead = [0] * len(kinds)
    for position in range(len(kinds) - 1, -1, -1):
        for later in graph.after[position]:
            ahead[position] = max(ahead[position], ahead[later] + (kinds[later] != kinds[position]))
    return ahead


def _sink_towards_users(graph: DependenceGraph, kinds: list[str | None], run_of: list[int]) -> None:
    """Runs take ops early. Those that give more than they take, such as broadcasts,
    do better as late as possible: fewer bytes cross, and for less long."""
    runs_of_kind: dict[str | None, list[int]] = {}
    for number, kind in sorted(dict(zip(run_of, kinds, strict=True)).items()):
        runs_of_kind.setdefault(kind, []).append(number)
    for position in range(len(kinds) - 1, -1, -1):
        op, kind = graph.ops[position], kinds[position]
        if kind is None or op.regions or not graph.after[position]:
            continue
        first_need = min([run_of[later] for later in graph.after[position]])
        if first_need > run_of[position] and _gives_no_less_than_it_takes(op):
            choices = runs_of_kind[kind]
            run_of[position] = choices[bisect_right(choices, first_need) - 1]


def _gives_no_less_than_it_takes(op: Operation) -> bool:
    taken, given = known_bytes(op.operand_types), known_bytes(op.result_types)
    return not op.operands or (taken is not None and given is not None and given >= taken)
