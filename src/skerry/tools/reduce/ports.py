"""Dropping unused arguments and results, together with everything that must match them.

A port is such a group: say a loop's operand, the argument and the yielded value in each of its
regions, and its result. Ports are found by position, the way nearly all ops lay them out, so this
serves unknown ops too. Where the guess is wrong, the verifier refuses the candidate.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

from skerry.analysis.calls import CallGraph
from skerry.dialects.func import set_signature
from skerry.dialects.function_syntax import argument_attrs, result_attrs, signature_of
from skerry.dialects.tf_executor.graph import is_control
from skerry.ir.builder import Builder
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.tools.reduce.stand_ins import drop_operands, is_placeholder

_T = TypeVar("_T")


class _Position(NamedTuple):
    """An "operand" of an op, or an "input" or "output" in the signature of a function."""

    kind: str
    op: Operation
    at: int


_Slot = Value | _Position
Port = list[_Slot]


def unused_ports(module: Module) -> list[Port]:
    links, calls = _Links(), CallGraph(module)
    for op in module.descendants():
        if op.name == "func.func":
            _link_function(links, op)
        elif op.successors:
            arguments = [each for block in op.successors for each in block.arguments]
            links.join_trailing(arguments, _operands(op))
        elif is_placeholder(op):
            links.add(op.results)
        else:
            _link_bodies(links, op, calls)
            links.add([slot for slot in _operands(op) if is_control(op.operands[slot.at])])
    return [port for port in links.groups() if _is_unused(port)]


def drop_ports(module: Module, ports: Sequence[Port]) -> None:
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
            _shorten_signature(op, dropped.get("input", ()), dropped.get("output", ()))
    for block, unused in arguments.items():
        block.erase_arguments(unused)
    for op, indices in results.items():
        _drop_results(op, indices)


class _Links:
    """Slots, in groups that grow by joining."""

    def __init__(self) -> None:
        self._group_of: dict[_Slot, Port] = {}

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

    def groups(self) -> list[Port]:
        return list({id(group): group for group in self._group_of.values()}.values())


def _link_function(links: _Links, function: Operation) -> None:
    inputs, outputs = _signature_slots(function)
    links.add([*inputs, *outputs])
    region = function.regions[0]
    if region.blocks:
        links.join(inputs, region.entry.arguments)
    for exit in _exits(region):
        links.join(outputs, _operands(exit))


def _link_bodies(links: _Links, op: Operation, calls: CallGraph) -> None:
    """Link `op` to its regions, and to the functions that it names."""
    operands, results = _operands(op), op.results
    is_loop = "while" in op.name.lower() or op.name == "scf.for"
    if is_loop:
        links.join_trailing(operands, results)
    for region in op.regions:
        if region.blocks:
            links.add(region.entry.arguments)
            links.join_trailing(region.entry.arguments, operands)
        is_condition = is_loop and region is not op.regions[-1]
        for exit in _exits(region):
            # After its predicate, a condition may pass the loop's values on.
            links.join(_operands(exit)[1 if is_condition else 0 :], results)
    for function in calls.callees(op):
        inputs, outputs = _signature_slots(function)
        links.join_trailing(inputs, operands)
        if function is not calls.callee(op, "cond"):
            links.join(outputs, results)


def _operands(op: Operation) -> list[_Position]:
    return [_Position("operand", op, index) for index in range(len(op.operands))]


def _signature_slots(function: Operation) -> tuple[list[_Position], list[_Position]]:
    signature = signature_of(function)
    return (
        [_Position("input", function, index) for index in range(len(signature.inputs))],
        [_Position("output", function, index) for index in range(len(signature.results))],
    )


def _exits(region: Region) -> list[Operation]:
    ends = [block.last for block in region.blocks if block.last is not None]
    return [op for op in ends if not op.successors and not op.results]


def _is_unused(port: Port) -> bool:
    own = {(slot.op, slot.at) for slot in port if isinstance(slot, _Position)}
    return all(own.issuperset(slot.uses) for slot in port if isinstance(slot, Value))


def _shorten_signature(
    function: Operation, inputs: Collection[int], outputs: Collection[int]
) -> None:
    signature = signature_of(function)
    set_signature(
        function,
        _without(signature.inputs, inputs),
        _without(signature.results, outputs),
        _without(argument_attrs(function), inputs),
        _without(result_attrs(function), outputs),
    )


def _drop_results(op: Operation, indices: Collection[int]) -> None:
    kept = _without(op.results, indices)
    if kept or not is_placeholder(op):
        types = [result.type for result in kept]
        twin = Builder.before(op).create(op.name, op.operands, types, op.attrs, op.take_regions())
        twin.record = op.record
        for old, new in zip(kept, twin.results, strict=True):
            old.replace_uses_with(new)
    op.erase()


def _without(items: Sequence[_T], indices: Collection[int]) -> list[_T]:
    return [item for index, item in enumerate(items) if index not in indices]
