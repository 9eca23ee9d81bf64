"""What supporting each of the ops that stay on the host would save."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Final

from skerry.analysis.costs import Costs, known_bytes
from skerry.analysis.dependences import DependenceGraph
from skerry.ir.captures import with_descendants
from skerry.ir.core import Operation, Value
from skerry.ir.records import DATAFLOW, NODE
from skerry.passes.partition.op_conditions import CALL_TARGET
from skerry.passes.partition.targets import Targets, runs_plain_code

Explain = Callable[[Operation], str]
"""Why an op is not supported, if that is known."""

_MOST_GROUPS: Final = 32


@dataclass
class MissingOp:
    """`count` ops called `name` stay on the host. With a kernel for them there would be this many
    `partitions` fewer, `bytes` would no longer go to the host or back, and `flops` leave it.

    `reason` is why the list refuses most of them.
    """

    name: str
    count: int = 0
    partitions: int = 0
    bytes: int = 0
    flops: int = 0
    reason: str = ""


class MissingOps:
    def __init__(
        self, targets: Targets, costs: Costs, constants: Container[Operation], explain: Explain
    ) -> None:
        self.together: Counter[tuple[str, ...]] = Counter()
        """The partitions that each group of ops saves, where no part of the group does as well."""
        self._explain = explain
        self._reasons: dict[str, Counter[str]] = {}
        self._targets = targets
        self._costs = costs
        self._constants = constants
        self._found: dict[str, MissingOp] = {}

    def ranked(self) -> list[MissingOp]:
        for name, reasons in self._reasons.items():
            self._found[name].reason = reasons.most_common(1)[0][0]
        return sorted(
            self._found.values(),
            key=lambda op: (-op.partitions, -op.bytes, -op.flops, -op.count, op.name),
        )

    def add(
        self, graph: DependenceGraph, kinds: Sequence[str | None], host: list[Operation]
    ) -> None:
        """Count a block whose ops have the targets `kinds`, and of which `host` are left out."""
        blockers: dict[Operation, str] = {}
        needs: dict[Operation, frozenset[str]] = {}
        for op in host:
            lacking = {} if kinds[graph.position[op]] else self._lacking(op)
            for name, refused in lacking.items():
                self._found.setdefault(name, MissingOp(name)).count += 1
                self._reasons.setdefault(name, Counter())[self._explain(refused)] += 1
            if lacking and self._would_move(op):
                needs[op] = frozenset(lacking)
            if len(needs.get(op, ())) == 1:
                (blockers[op],) = lacking
                self._found[blockers[op]].flops += self._costs.of_op(op).flops
        self._add_bytes(graph, blockers, set(host))
        if needs:
            self._add_partitions(graph, kinds, needs)

    def _add_partitions(
        self,
        graph: DependenceGraph,
        kinds: Sequence[str | None],
        needs: dict[Operation, frozenset[str]],
    ) -> None:
        """Each name alone, and then those that the host needs together between two partitions."""
        singles = list(dict.fromkeys(names for names in needs.values() if len(names) == 1))
        turns = self._turns(graph, kinds, needs, singles)
        saved = dict(zip(singles, _savings(turns), strict=True))
        for (name,), count in saved.items():
            self._found[name].partitions += count
        by_turn: dict[int, frozenset[str]] = {}
        for op, names in needs.items():
            turn = turns[graph.position[op]][0]
            by_turn[turn] = by_turn.get(turn, names) | names
        commonest = Counter(names for turn, names in by_turn.items() if turn and len(names) > 1)
        groups = sorted([names for names, _ in commonest.most_common(_MOST_GROUPS)], key=len)
        counts = _savings(self._turns(graph, kinds, needs, groups)) if groups else []
        for group, count in zip(groups, counts, strict=True):
            if count > max([n for names, n in saved.items() if names < group], default=0):
                saved[group] = count
                self.together[tuple(sorted(group))] += count

    def _lacking(self, op: Operation) -> dict[str, Operation]:
        """Plain code is counted in its own block."""
        if op.record.has(DATAFLOW | NODE):
            return {}
        ops = [op] if runs_plain_code(op) else with_descendants([op])
        refused = [op for op in ops if not op.is_terminator and not self._targets.policy(op)]
        return {_label(op): op for op in refused}

    def _would_move(self, op: Operation) -> bool:
        inner = op.descendants() if runs_plain_code(op) else []
        callees = [callee for user in [op, *inner] for callee in self._targets.callees(user)]
        if any(None in self._targets.inside(callee) for callee in callees):
            return False
        return all(op.is_terminator or self._targets.policy(op) for op in inner)

    def _add_bytes(
        self, graph: DependenceGraph, blockers: dict[Operation, str], host: set[Operation]
    ) -> None:
        def is_on_device(op: Operation | None) -> bool:
            return op in graph.position and op not in host and op not in self._constants

        def users(value: Value) -> list[Operation]:
            return [user.ancestor_in(graph.block) or user for user in value.users]

        counted: set[Value] = set()
        for op, name in blockers.items():
            spared = [value for value in op.results if any(map(is_on_device, users(value)))]
            for value in op.operands:
                if value not in counted and is_on_device(value.op):
                    counted.add(value)
                    if all(
                        is_on_device(user) or blockers.get(user) == name for user in users(value)
                    ):
                        spared.append(value)
            self._found[name].bytes += sum(known_bytes([value.type]) or 0 for value in spared)

    def _turns(
        self,
        graph: DependenceGraph,
        kinds: Sequence[str | None],
        needs: dict[Operation, frozenset[str]],
        groups: list[frozenset[str]],
    ) -> list[tuple[int, ...]]:
        """The turn of each op as things are, and then with each of `groups` supported.

        Host and device take turns, the device the odd ones, and each op runs in its first turn.
        Few ops differ in their turns, so each step is worked out once.
        """
        start = (0,) * (1 + len(groups))
        turns: list[tuple[int, ...]] = []
        steps: dict[object, tuple[int, ...]] = {}
        for position, op in enumerate(graph.ops):
            if op in self._constants:
                turns.append(start)
                continue
            earlier = frozenset([turns[before] for before in graph.before[position]])
            is_taken, names = bool(kinds[position]), needs.get(op)
            key = (earlier, is_taken, names)
            if key not in steps:
                freed = [names is not None and names <= group for group in groups]
                sides = [is_taken, *[is_taken or is_freed for is_freed in freed]]
                ready = map(max, zip(start, *earlier, strict=True))
                steps[key] = tuple(
                    turn + (turn + side) % 2 for turn, side in zip(ready, sides, strict=True)
                )
            turns.append(steps[key])
        return turns


def _savings(turns: list[tuple[int, ...]]) -> list[int]:
    now, *then = [(max(column) + 1) // 2 for column in zip(*set(turns), strict=True)]
    return [max(now - count, 0) for count in then]


def _label(op: Operation) -> str:
    target = op.string_attr(CALL_TARGET)
    return f"{op.name} @{target}" if target else op.name
