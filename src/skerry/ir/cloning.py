"""Deep copies of ops and regions."""

from __future__ import annotations

from typing import final

from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.heavy_work import HeavyWork


def clone_op(op: Operation, mapping: dict[Value, Value]) -> Operation:
    """A detached copy of `op`. `mapping` replaces operands, and gains the copy of each value."""
    with HeavyWork():
        cloner = _Cloner(mapping)
        copy = cloner.op(op)
        cloner.connect()
    return copy


def clone_region(region: Region, mapping: dict[Value, Value]) -> Region:
    """A copy of `region` that no op holds, with `mapping` as for `clone_op`."""
    with HeavyWork():
        cloner = _Cloner(mapping)
        copy = cloner.region(region)
        cloner.connect()
    return copy


@final
class _Cloner:
    """A use may come before its definition, so what is unknown at first is looked up again."""

    def __init__(self, mapping: dict[Value, Value]) -> None:
        self._values = mapping
        self._blocks: dict[Block, Block] = {}
        self._unfinished: dict[Operation, Operation] = {}

    def op(self, op: Operation) -> Operation:
        is_finished, keeps_form = not op.successors, True
        operands = []
        for operand in op.operands:
            twin = self._values.get(operand)
            if twin is None:
                twin, is_finished = operand, False
            twin.require_alive()
            keeps_form = keeps_form and twin.type is operand.type
            operands.append(twin)
        if isinstance(op, Module):
            copy: Operation = Module(op.attrs)
        else:
            copy = Operation(op.record, tuple(operands), tuple(op.result_types), op.attrs)
        copy.copy_location(op)
        self._map(op.results, copy.results)
        for region in op.regions:
            copy.add_region(self.region(region))
        copy.form = op.form if keeps_form else None
        if not is_finished:
            self._unfinished[op] = copy
        return copy

    def region(self, region: Region) -> Region:
        only = region.only_block
        if only is not None:
            return Region(self._block(only))
        copy = Region()
        for block in region.blocks:
            copy.append(self._block(block))
        return copy

    def _block(self, block: Block) -> Block:
        twin = self._blocks[block] = Block()
        if block.arguments:
            twin.add_arguments([argument.type for argument in block.arguments])
            self._map(block.arguments, twin.arguments)
        if block.argument_locations:
            twin.argument_locations = {
                self._values[argument]: location
                for argument, location in block.argument_locations.items()
                if argument.block is block
            }
        op = block.first
        while op is not None:
            twin.append(self.op(op))
            op = op.next
        return twin

    def connect(self) -> None:
        for op, copy in self._unfinished.items():
            for index, operand in enumerate(op.operands):
                copy.set_operand(index, self._values.get(operand, operand))
            copy.successors = tuple([self._blocks.get(each, each) for each in op.successors])

    def _map(self, originals: tuple[Value, ...], copies: tuple[Value, ...]) -> None:
        for index, original in enumerate(originals):
            copies[index].name = original.name
            self._values[original] = copies[index]
