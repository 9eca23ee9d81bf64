"""Dropping unused arguments and results, together with everything that must match them.

A port is such a group: say a loop's operand, the argument and the yielded value in each of its
regions, and its result. Records say what belongs together. For other ops, ports are guessed by
position, and where the guess is wrong, the verifier refuses the candidate.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import exits
from skerry.ir.control import OPERANDS, Control, Port
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.functions import is_function, signature_of
from skerry.ir.nodes import is_control
from skerry.rewrite.edits import change_signature, drop_operands, with_results, without
from skerry.tools.reduce.stand_ins import is_placeholder


class _Position(NamedTuple):
    """An "operand" of an op, or an "input" or "output" in the signature of a function."""

    kind: str
    op: Operation
    at: int


_Slot = Value | _Position
_Group = list[_Slot]


def unused_ports(module: Module) -> list[_Group]:
    links, calls = _Links(), CallGraph(module)
    for op in module.descendants():
        if is_function(op):
            _link_function(links, op)
        elif op.successors:
            arguments = [argument for block in op.successors for argument in block.arguments]
            links.join_trailing(arguments, _operands(op))
        elif is_placeholder(op):
            links.add(op.results)
        else:
            if op.record.control is None:
                _link_by_position(links, op, calls)
            else:
                _link_control_flow(links, op, op.record.control, calls)
            links.add([slot for slot in _operands(op) if is_control(op.operands[slot.at])])
    return [port for port in links.groups() if _is_unused(port)]


def drop_ports(module: Module, ports: Sequence[_Group]) -> None:
    positions: dict[Operation, dict[str, set[int]]] = {}
    arguments: dict[Block, list[Value]] = {}
    results: dict[Operation, set[int]] = {}
    for slot in [slot for port in ports for slot in port]:
        if isinstance(slot, _Position):
            positions.setdefault(slot.op, {}).setdefault(slot.kind, set()).add(slot.at)
        elif slot.op is not None:
            results.setdefault(slot.op, set()).add(slot.index)
        elif slot.block is not None:
            arguments.setdefault(slot.block, []).append(slot)
    for op, dropped in positions.items():
        if "operand" in dropped:
            drop_operands(op, dropped["operand"])
        else:
            inputs, outputs = dropped.get("input", ()), dropped.get("output", ())
            change_signature(op, drop_inputs=inputs, drop_results=outputs)
    for block, unused in arguments.items():
        block.erase_arguments(unused)
    for op, indices in results.items():
        _drop_results(op, indices)


class _Links:
    """Slots, in groups that grow by joining."""

    def __init__(self) -> None:
        self._group_of: dict[_Slot, _Group] = {}

    def add(self, slots: Iterable[_Slot]) -> None:
        for slot in slots:
            self._group_of.setdefault(slot, [slot])

    def join(self, firsts: Sequence[_Slot], seconds: Sequence[_Slot]) -> None:
        """Join slots in pairs, for as long as both lists last."""
        for pair in zip(firsts, seconds, strict=False):
            self.add(pair)
            small, large = sorted([self._group_of[slot] for slot in pair], key=len)
            if small is not large:
                large += small
                self._group_of.update(dict.fromkeys(small, large))

    def join_trailing(self, firsts: Sequence[_Slot], seconds: Sequence[_Slot]) -> None:
        count = min(len(firsts), len(seconds))
        self.join(firsts[len(firsts) - count :], seconds[len(seconds) - count :])

    def groups(self) -> list[_Group]:
        return list({id(group): group for group in self._group_of.values()}.values())


def _link_function(links: _Links, function: Operation) -> None:
    inputs, outputs = _signature_slots(function)
    links.add([*inputs, *outputs])
    region = function.regions[0]
    if region.blocks:
        links.join(inputs, region.entry.arguments)
    for end in exits(region):
        links.join(outputs, _operands(end))


def _link_control_flow(links: _Links, op: Operation, control: Control, calls: CallGraph) -> None:
    """Link each argument and result of the bodies of `op` to where its record says it is from."""
    arguments: list[Sequence[_Slot]] = []
    given: dict[int, list[Sequence[_Slot]]] = {OPERANDS: [_operands(op)]}
    for body, function in enumerate(calls.bodies(op)):
        inputs, outputs = ([], []) if function is None else _signature_slots(function)
        arguments.append(inputs)
        given[body] = [outputs]
    for body, region in enumerate(() if control.callees else op.regions):
        arguments.append(region.entry.arguments if region.blocks else ())
        given[body] = [_operands(end) for end in exits(region)]
    flows: list[tuple[_Slot, list[Port]]] = [
        (result, control.result_sources(op, result.index)) for result in op.results
    ]
    for body, slots in enumerate(arguments):
        flows += [(slot, control.argument_sources(op, body, at)) for at, slot in enumerate(slots)]
    for slot, sources in flows:
        for source in sources:
            for slots in given.get(source.body, ()):
                links.join([slot], slots[source.index : source.index + 1])


def _link_by_position(links: _Links, op: Operation, calls: CallGraph) -> None:
    """Link an op whose record says nothing to its regions, and to the functions that it names."""
    operands = _operands(op)
    for region in op.regions:
        if region.blocks:
            links.add(region.entry.arguments)
            links.join_trailing(region.entry.arguments, operands)
        for end in exits(region):
            links.join(_operands(end), op.results)
    for function in calls.callees(op):
        inputs, outputs = _signature_slots(function)
        links.join_trailing(inputs, operands)
        links.join(outputs, op.results)


def _operands(op: Operation) -> list[_Position]:
    return [_Position("operand", op, index) for index in range(len(op.operands))]


def _signature_slots(function: Operation) -> tuple[list[_Position], list[_Position]]:
    signature = signature_of(function)
    return (
        [_Position("input", function, index) for index in range(len(signature.inputs))],
        [_Position("output", function, index) for index in range(len(signature.results))],
    )


def _is_unused(port: _Group) -> bool:
    own = {(slot.op, slot.at) for slot in port if isinstance(slot, _Position)}
    return all(own.issuperset(slot.uses) for slot in port if isinstance(slot, Value))


def _drop_results(op: Operation, indices: Collection[int]) -> None:
    kept = without(op.results, indices)
    if kept or not is_placeholder(op):
        with_results(op, kept)
    else:
        op.erase()
