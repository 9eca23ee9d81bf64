"""What supporting each of the ops that stay on the host would save."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass

from skerry.analysis.costs import Costs, known_bytes
from skerry.analysis.dependences import DependenceGraph
from skerry.ir.captures import with_descendants
from skerry.ir.core import Operation, Value
from skerry.ir.records import DATAFLOW, NODE
from skerry.passes.partition.op_conditions import CALL_TARGET
from skerry.passes.partition.targets import Targets, runs_plain_code


@dataclass
class MissingOp:
    """`count` ops called `name` stay on the host. With a kernel for them there would be this many
    `partitions` fewer, `bytes` would no longer go to the host or back, and `flops` leave it."""

    name: str
    count: int = 0
    partitions: int = 0
    bytes: int = 0
    flops: int = 0


class MissingOps:
    def __init__(self, targets: Targets, costs: Costs, constants: Container[Operation]) -> None:
        self._targets = targets
        self._costs = costs
        self._constants = constants
        self._found: dict[str, MissingOp] = {}

    def ranked(self) -> list[MissingOp]:
        return sorted(
            self._found.values(),
            key=lambda op: (-op.partitions, -op.bytes, -op.flops, -op.count, op.name),
        )

    def add(
        self, graph: DependenceGraph, kinds: Sequence[str | None], host: list[Operation]
    ) -> None:
        """Count a block whose ops have the targets `kinds`, and of which `host` are left out."""
        blockers: dict[Operation, str] = {}
        for op in host:
            names = [] if kinds[graph.position[op]] else self._lacking(op)
            for name in names:
                self._found.setdefault(name, MissingOp(name)).count += 1
            if len(names) == 1 and self._would_move(op):
                blockers[op] = names[0]
                self._found[names[0]].flops += self._costs.of_op(op).flops
        self._add_bytes(graph, blockers, set(host))
        names = list(dict.fromkeys(blockers.values()))
        now, *then = self._stretches(graph, kinds, blockers, names) if names else [0]
        for name, count in zip(names, then, strict=True):
            self._found[name].partitions += max(now - count, 0)

    def _lacking(self, op: Operation) -> list[str]:
        """Plain code is counted in its own block."""
        if op.record.has(DATAFLOW | NODE):
            return []
        ops = [op] if runs_plain_code(op) else with_descendants([op])
        refused = [op for op in ops if not op.is_terminator and not self._targets.policy(op)]
        return list(dict.fromkeys(map(_label, refused)))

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

    def _stretches(
        self,
        graph: DependenceGraph,
        kinds: Sequence[str | None],
        blockers: dict[Operation, str],
        names: list[str],
    ) -> list[int]:
        """The fewest partitions as things are, and then with each of `names` supported.

        Host and device take turns, the device the odd ones, and each op runs in its first turn.
        Few ops differ in their turns, so each step is worked out once.
        """
        start = (0,) * (1 + len(names))
        turns: list[tuple[int, ...]] = []
        steps: dict[object, tuple[int, ...]] = {}
        for position, op in enumerate(graph.ops):
            if op in self._constants:
                turns.append(start)
                continue
            earlier = frozenset([turns[before] for before in graph.before[position]])
            key = (earlier, kinds[position], blockers.get(op))
            if key not in steps:
                sides = [bool(key[1]), *[bool(key[1]) or name == key[2] for name in names]]
                ready = map(max, zip(start, *earlier, strict=True))
                steps[key] = tuple(
                    turn + (turn + side) % 2 for turn, side in zip(ready, sides, strict=True)
                )
            turns.append(steps[key])
        return [(max(column) + 1) // 2 for column in zip(start, *steps.values(), strict=True)]


def _label(op: Operation) -> str:
    target = op.string_attr(CALL_TARGET)
    return f"{op.name} @{target}" if target else op.name
