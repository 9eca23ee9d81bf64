"""Deep copies of ops and regions."""

from __future__ import annotations

from skerry.ir.core import Block, Operation, Region, Value, create_op


def clone_op(op: Operation, mapping: dict[Value, Value]) -> Operation:
    """A detached copy of `op`. `mapping` replaces operands, and gains the copy of each value."""
    cloner = _Cloner(mapping)
    copy = cloner.op(op)
    cloner.connect()
    return copy


def clone_region(region: Region, mapping: dict[Value, Value]) -> Region:
    """A copy of `region` that no op holds, with `mapping` as for `clone_op`."""
    cloner = _Cloner(mapping)
    copy = cloner.region(region)
    cloner.connect()
    return copy


class _Cloner:
    """Copies definitions first and operands afterwards, because a use may come first."""

    def __init__(self, mapping: dict[Value, Value]) -> None:
        self.values = mapping
        self.blocks: dict[Block, Block] = {}
        self.originals: list[Operation] = []
        self.copies: list[Operation] = []

    def op(self, op: Operation) -> Operation:
        copy = create_op(op.record, (), op.result_types, op.attrs, (), op)
        self._map(op.results, copy.results)
        for region in op.regions:
            copy.add_region(self.region(region))
        self.originals.append(op)
        self.copies.append(copy)
        return copy

    def region(self, region: Region) -> Region:
        copy = Region()
        for block in region.blocks:
            twin = copy.append(Block([argument.type for argument in block.arguments]))
            self.blocks[block] = twin
            self._map(block.arguments, twin.arguments)
            if block.argument_locations:
                twin.argument_locations = {
                    self.values[argument]: location
                    for argument, location in block.argument_locations.items()
                    if argument.block is block
                }
            for op in block.ops:
                twin.append(self.op(op))
        return copy

    def connect(self) -> None:
        for index, op in enumerate(self.originals):
            copy = self.copies[index]
            copy.set_operands([self.values.get(operand, operand) for operand in op.operands])
            if op.successors:
                copy.successors = tuple([self.blocks.get(each, each) for each in op.successors])
            if copy.operand_types == op.operand_types:
                copy.form = op.form

    def _map(self, originals: tuple[Value, ...], copies: tuple[Value, ...]) -> None:
        for index, original in enumerate(originals):
            copies[index].name = original.name
            self.values[original] = copies[index]
