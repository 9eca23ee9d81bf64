"""Values that follow from constants in a few cheap steps, and so are better copied than passed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, final

from skerry.analysis.captures import captured_values
from skerry.analysis.costs import Costs, flops_of
from skerry.analysis.effects import Effects
from skerry.ir.core import Block, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import CONSTANT, PLACES
from skerry.ir.types import ShapedType

_MOST_STEPS: Final = 16
_LONGEST_SHAPE_CHAIN: Final = 64
_MOST_SMALL_ELEMENTS: Final = 16


@final
class ConstantValues:
    """Constants, and pure ops that broadcast, rearrange or map them, such as a causal mask."""

    def __init__(self, effects: Effects, costs: Costs) -> None:
        self._effects = effects
        self._costs = costs
        self.steps: dict[Operation, int] = {}
        """For each such op, the steps that it takes. Definitions come before users."""
        self._numbers: dict[Operation, int] = {}
        self._shape_chains: dict[Operation, int] = {}

    def add(self, block: Block) -> None:
        """Look at the ops of a block, after those of the blocks around it."""
        for op in block.ops:
            steps = 1
            for operand in op.operands:
                definer = operand.op
                steps += _MOST_STEPS if definer is None else self.steps.get(definer, _MOST_STEPS)
            chain = self._shape_chain(op)
            if chain and self._may_repeat(op):
                self._shape_chains[op], self.steps[op] = chain, 1
            elif steps <= _MOST_STEPS and self._may_repeat(op) and self._is_cheap(op):
                self.steps[op] = steps
            else:
                continue
            self._numbers[op] = len(self._numbers)

    def needed_by(
        self, ops: Sequence[Operation], may_copy: Callable[[Operation, Value], bool]
    ) -> list[Operation]:
        """The ops to copy in front of `ops`, in order, so that they capture fewer constants."""
        found: set[Operation] = set()
        pending, block = captured_values(ops), ops[0].require_block()
        while pending:
            value = pending.pop()
            op = value.op
            if op is None or op not in self.steps or op in found or not may_copy(op, value):
                continue
            if op.record.has(CONSTANT) or not _changes_device(op, block):
                found.add(op)
                pending += op.operands
        return sorted(found, key=lambda op: self._numbers[op])

    def _shape_chain(self, op: Operation) -> int:
        """The longest chain of ops up to `op`, if all compute short lists of integers, or else 0.

        That is how shapes are computed. They must stay constant, so they count as one step.
        """
        if len(op.results) != 1 or not _is_index_list(op.results[0]):
            return 0
        longest = 0
        for operand in op.operands:
            if operand.op is None or operand.op not in self._shape_chains:
                return 0
            longest = max(longest, self._shape_chains[operand.op])
        is_arithmetic = op.record.has(CONSTANT) or op.record.flops is not None
        return longest + 1 if is_arithmetic and longest < _LONGEST_SHAPE_CHAIN else 0

    def _may_repeat(self, op: Operation) -> bool:
        if op.regions or len(op.results) != 1 or op.record.control is not None:
            return False
        return self._effects.is_repeatable(op) and not self._effects.is_exposed(op)

    def _is_cheap(self, op: Operation) -> bool:
        if op.record.has(CONSTANT):
            return True
        type, cost = op.results[0].type, self._costs.of_op(op)
        count = type.element_count if isinstance(type, ShapedType) else None
        if op.record.flops is None or cost.flops > (count or 0):
            return False
        return not cost.uncounted or flops_of(op) == 0


def is_weight(op: Operation) -> bool:
    """Whether `op` is a constant that is neither small nor one number repeated."""
    value = op.attrs.get("value")
    if not op.record.has(CONSTANT) or not isinstance(value, ElementsAttr):
        return False
    return value.count > _MOST_SMALL_ELEMENTS and not value.is_splat


def is_shape_operand(op: Operation, index: int) -> bool:
    positions = op.record.shape_operands
    return index in positions or index - len(op.operands) in positions


def gives_shape(value: Value, depth: int = 3) -> bool:
    """Whether `value` is a shape, an axis or a padding to some op, or a constant part of one."""
    for user, index in value.uses:
        if is_shape_operand(user, index):
            return True
        if not depth or len(user.results) != 1 or not _is_index_list(value):
            continue
        if _is_index_list(user.results[0]) and gives_shape(user.results[0], depth - 1):
            return True
    return False


def _is_index_list(value: Value) -> bool:
    type = value.type
    if not isinstance(type, ShapedType) or type.element.text not in ("i32", "i64", "index"):
        return False
    return (type.element_count or 0) <= _MOST_SMALL_ELEMENTS


def _changes_device(op: Operation, block: Block) -> bool:
    """Whether a cluster or a launch lies between `op` and a block inside its own."""
    inner: Block | None = block
    while inner is not None and inner is not op.block:
        parent = inner.parent
        if parent is None or parent.record.has(PLACES):
            return True
        inner = parent.block
    return False
