"""Following an axis through a function, to find every value that shares its size."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import exits
from skerry.ir.axes import AxisMap, axis_sizes, is_unranked
from skerry.ir.control import OPERANDS, Control, Port
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import has_body, is_function

_Place: TypeAlias = tuple[Value, Operation | None]
"""A value of the function, or an argument or returned value of a callee together with the call."""
Axis: TypeAlias = tuple[Value, Operation | None, int]
_Links: TypeAlias = dict[Value, list[Value]]
_SOMEWHERE: Final = -1
"""In place of the number of an axis, in a tensor whose rank is unknown."""


@final
class Reach:
    """The `axes` that change with one, each with the op that ties it to them.

    `dependents` are the ops that do more with that size than carry it along. `callees` are how far
    the axis reaches inside the functions that are called.
    """

    def __init__(self) -> None:
        self.axes: dict[Axis, Operation | None] = {}
        self.dependents: dict[Operation, None] = {}
        self.callees: list[Reach] = []

    def values(self) -> list[Value]:
        """All that carry the axis, in callees too."""
        reaches, seen = [self], {self}
        for reach in reaches:
            reaches += [inner for inner in dict.fromkeys(reach.callees) if inner not in seen]
            seen.update(reach.callees)
        return list(dict.fromkeys(value for reach in reaches for value, _, _ in reach.axes))


@final
class CarriedSizes:
    """It looks into a callee once for each axis, however often that is called."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._reaches: dict[tuple[Value, int], Reach] = {}
        self._maps: dict[Operation, AxisMap | None] = {}
        self._passed: dict[Operation, dict[_Place, list[_Place]]] = {}

    def reach(self, value: Value, axis: int) -> Reach:
        reach = self._reaches.get((value, axis))
        if reach is None:
            reach = self._reaches[value, axis] = Reach()
            pending: list[Axis] = [(value, None, axis)]
            reach.axes[pending[0]] = None
            while pending:
                for op, tied in self._ties(pending.pop(), reach):
                    if tied not in reach.axes:
                        reach.axes[tied] = op
                        pending.append(tied)
        return reach

    def axis_map(self, op: Operation) -> AxisMap | None:
        if op not in self._maps:
            rule = dialect_of(op).carried_axes
            self._maps[op] = rule(op) if rule else None
        return self._maps[op]

    def _ties(self, start: Axis, reach: Reach) -> list[tuple[Operation, Axis]]:
        value, call, axis = start
        ties: list[tuple[Operation, Axis]] = []
        if call is not None:
            inner, ports = self.reach(value, axis), self._passed_by(call)
            reach.dependents.update(inner.dependents)
            reach.callees.append(inner)
            for other, site, at in inner.axes:
                if site is None and (other, call) in ports:
                    ties.append((call, (other, call, at)))
        for op in _ops_at(value) if call is None else [call]:
            if op.record.control is None:
                ties += [(op, tied) for tied in self._across(op, value, axis, reach)]
                continue
            for other, site in self._passed_by(op).get((value, call), []):
                if is_unranked(other.type):
                    ties.append((op, (other, site, _SOMEWHERE)))
                elif 0 <= axis < len(axis_sizes(other.type)):
                    ties.append((op, (other, site, axis)))
                elif not any(own is other for own, _, _ in reach.axes):
                    reach.dependents[op] = None
        return ties

    def _across(self, op: Operation, value: Value, axis: int, reach: Reach) -> list[Axis]:
        mapped = self.axis_map(op) or AxisMap([], [])
        if mapped.is_elementwise and is_unranked(op.results[0].type):
            return [(op.results[0], None, _SOMEWHERE)]
        if axis == _SOMEWHERE and value.op is op and reach.axes[value, None, axis] is op:
            return []  # The axis came here from an operand, whose ties have been followed.
        operands = list(zip(op.operands, mapped.operands, strict=False))
        labelled = operands + list(zip(op.results, mapped.results, strict=False))
        labels = [axes[axis] for own, axes in labelled if own is value and 0 <= axis < len(axes)]
        if None in labels or len(labels) < max(1, op.operands.count(value)):
            reach.dependents[op] = None
        tied: list[Axis] = []
        for index, (other, axes) in enumerate(labelled):
            if (
                index >= len(operands)
                and is_unranked(other.type)
                and set(labels) & set(axes) - {None}
            ):
                tied.append((other, None, _SOMEWHERE))
            may_stay = mapped.stretches and index < len(operands)
            for at, size in enumerate(axis_sizes(other.type)[: len(axes)]):
                if axes[at] is not None and axes[at] in labels and not (may_stay and size == 1):
                    tied.append((other, None, at))
        return tied

    def _passed_by(self, op: Operation) -> dict[_Place, list[_Place]]:
        """For each value that a call, loop or branch passes on, where it comes from and goes to."""
        if op not in self._passed:
            control = op.record.control
            assert control is not None
            passed = self._passed[op] = {}
            for target, source in self._flows(op, control):
                passed.setdefault(target, []).append(source)
                passed.setdefault(source, []).append(target)
        return self._passed[op]

    def links(self, ops: list[Operation]) -> tuple[_Links, _Links]:
        """What the calls, loops and branches among `ops` pass on: by target, and by source."""
        sources: _Links = {}
        targets: _Links = {}
        for op in ops:
            if op.record.control is not None:
                for (target, _), (source, _) in self._flows(op, op.record.control):
                    sources.setdefault(target, []).append(source)
                    targets.setdefault(source, []).append(target)
        return sources, targets

    def _flows(self, op: Operation, control: Control) -> list[tuple[_Place, _Place]]:
        site = op if control.callees else None
        regions = list(op.regions)
        if control.callees:
            bodies = self._calls.bodies(op)
            regions = [body.regions[0] for body in bodies if body is not None and has_body(body)]
        targets: list[tuple[_Place, list[Port]]] = [
            ((result, None), control.result_sources(op, result.index)) for result in op.results
        ]
        yields: dict[int, list[Operation]] = {OPERANDS: [op]}
        for body, region in enumerate(regions):
            yields[body] = exits(region)
            for argument in region.entry.arguments if region.blocks else ():
                sources = control.argument_sources(op, body, argument.index)
                targets.append(((argument, site), sources))
        return [
            (target, (end.operands[port.index], None if end is op else site))
            for target, ports in targets
            for port in ports
            for end in yields.get(port.body, [])
            if port.index < len(end.operands)
        ]


def _ops_at(value: Value) -> list[Operation]:
    """The ops that give or take `value`. A terminator stands for the op around it."""
    block = value.block
    ops = [value.op or (None if block is None else block.parent)]
    for user in value.users:
        ops.append(user.parent if user.is_terminator and not user.successors else user)
    return [op for op in ops if op is not None and not is_function(op)]
