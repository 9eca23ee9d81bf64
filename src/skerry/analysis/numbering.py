"""Value numbering: which values are sure to be equal."""

from __future__ import annotations

from collections.abc import Hashable
from typing import final

from skerry.analysis.annotations import is_placed
from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.ir.captures import captured_values
from skerry.ir.core import Block, Operation, Value
from skerry.ir.records import CONSTANT


@final
class ValueNumbering:
    """Gives the same number to ops that compute the same, each when it is first asked for.

    Two ops do if their names, attributes, result types, regions and the numbers of their inputs
    are equal, and they either have no effects and run in the same place, or only read, in one
    block and with no write between. With `through_copies`, a copy has the number of its original.

    Equal numbers say nothing on dominance. They stay true under rewrites that keep the values.
    """

    def __init__(self, effects: Effects, *, through_copies: bool = False) -> None:
        self._effects = effects
        self._through_copies = through_copies
        self._of_key: dict[Hashable, int] = {}
        self._of_op: dict[Operation, int] = {}
        self._places: dict[Block, Hashable] = {}
        self._originals: dict[Value, Value] = {}
        self._writes_before: dict[Block, dict[Operation, list[Operation]]] = {}

    def of_value(self, value: Value) -> Hashable:
        value = self.original(value)
        return value if value.op is None else (self.of_op(value.op), value.index)

    def of_op(self, root: Operation) -> int:
        # Chains are as long as the function, so this keeps a stack of its own.
        pending = [root]
        waiting: dict[Operation, Hashable] = {}
        while pending:
            op = pending.pop()
            if op not in self._of_op:
                # This number stays if the op is like no other, or is its own input in a cycle.
                self._of_op[op] = len(self._of_op)
                context = self._context(op)
                needed = [] if context is None else self._unnumbered_inputs(op)
                if needed:
                    waiting[op] = context
                    pending += [op, *needed]
                elif context is not None:
                    self._look_up(op, context)
            elif op in waiting:
                self._look_up(op, waiting.pop(op))
        return self._of_op[root]

    def _unnumbered_inputs(self, op: Operation) -> list[Operation]:
        needed = []
        for value in captured_values([op]) if op.regions else op.operands:
            definer = self.original(value).op
            if definer is not None and definer not in self._of_op:
                needed.append(definer)
        return needed

    def original(self, value: Value) -> Value:
        """What `value` is a copy of, or else itself."""
        if not self._through_copies:
            return value
        copies = []
        while value not in self._originals:
            self._originals[value] = value
            op = value.op
            forwards = None if op is None else op.record.forwards
            if op is not None and forwards is not None and self._effects.is_repeatable(op):
                copies.append(value)
                value = forwards(op, value.index) or value
        original = self._originals[value]
        for copy in copies:
            self._originals[copy] = original
        return original

    def _look_up(self, op: Operation, context: Hashable) -> None:
        inputs = tuple([self.of_value(operand) for operand in op.operands])
        contents = self._contents_key(op) if op.regions else None
        key = (context, op.record, op.attrs, inputs, tuple(op.result_types), contents)
        self._of_op[op] = self._of_key.setdefault(key, self._of_op[op])

    def _place_of(self, block: Block) -> Hashable:
        """The nearest op around `block` that says where it runs, or else the outermost op."""
        if block not in self._places:
            parent = block.parent
            outer = None if parent is None or is_placed(parent) else parent.block
            self._places[block] = (parent or block) if outer is None else self._place_of(outer)
        return self._places[block]

    def _context(self, op: Operation) -> Hashable:
        """What else two such ops must share to be equal. None if nothing is enough."""
        declared, block = op.record.effects, op.require_block()
        if self._effects.is_repeatable(op):
            # Another device may round differently.
            return "anywhere" if op.record.has(CONSTANT) else self._place_of(block)
        if not declared or op.regions or not self._effects.is_removable(op):
            return None
        if any(effect.action != "read" for effect in declared):
            return None
        if block not in self._writes_before:
            self._writes_before[block] = self._effects.predecessors(block)
        writes = self._writes_before[block].get(op)
        return None if writes is None else (block, tuple(writes))

    def _contents_key(self, outer: Operation) -> Hashable:
        """The blocks and values inside `outer` go by their position."""
        ops = outer.descendants()
        blocks = [block for op in (outer, *ops) for block in blocks_of(op)]
        inside: list[Block | Value] = [*blocks]
        inside += [argument for block in blocks for argument in block.arguments]
        inside += [result for op in ops for result in op.results]
        position = {item: index for index, item in enumerate(inside)}
        parts: list[Hashable] = [_region_sizes(outer)]
        for block in blocks:
            parts.append(tuple([argument.type for argument in block.arguments]))
            for op in block.ops:
                inputs = [position[v] if v in position else self.of_value(v) for v in op.operands]
                inputs += [position.get(successor) for successor in op.successors]
                types = tuple(op.result_types)
                parts.append((op.record, op.attrs, tuple(inputs), types, _region_sizes(op)))
        return tuple(parts)


def _region_sizes(op: Operation) -> tuple[int, ...]:
    return tuple([len(region.blocks) for region in op.regions])
