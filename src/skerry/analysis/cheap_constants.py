"""Values that follow from constants in a few cheap steps, and so are better copied than passed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple, final

from skerry.analysis.costs import Costs, flops_of
from skerry.analysis.effects import Effects
from skerry.ir.captures import captured_values
from skerry.ir.constants import Constants
from skerry.ir.core import Block, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import CONSTANT, PLACES
from skerry.ir.types import ShapedType

_MOST_STEPS: Final = 16
_LONGEST_SHAPE_CHAIN: Final = 64
_MOST_SMALL_ELEMENTS: Final = 16


class _Cost(NamedTuple):
    """How many `steps` a constant takes, and its longest `chain` of ops that compute a shape."""

    steps: int
    chain: int


@final
class CheapConstants:
    """Constants, and pure ops that broadcast, rearrange or map them, such as a causal mask."""

    def __init__(self, effects: Effects, costs: Costs) -> None:
        self._effects = effects
        self._costs = costs
        self._constants: Constants[_Cost] = Constants(self._cost)
        self.ops: dict[Operation, _Cost] = self._constants.facts
        """Definitions come before users."""

    def add(self, block: Block) -> None:
        """Look at the ops of a block, after those of the blocks around it."""
        self._constants.add([op for op in block.ops if not op.has_regions])

    def needed_by(
        self, ops: Sequence[Operation], may_copy: Callable[[Operation, Value], bool]
    ) -> list[Operation]:
        """The ops to copy in front of `ops`, in order, so that they capture fewer constants."""
        block = ops[0].require_block()

        def follows(op: Operation, value: Value) -> bool:
            return may_copy(op, value) and (
                op.record.has(CONSTANT) or not _changes_device(op, block)
            )

        return self._constants.ops_for(captured_values(ops), follows)

    def _cost(self, op: Operation, inputs: list[_Cost]) -> _Cost | None:
        if len(op.results) != 1 or op.record.control is not None:
            return None
        if not self._effects.is_repeatable(op) or self._effects.is_exposed(op):
            return None
        # Shapes are computed on short lists of integers. They must stay constant however long
        # their chain is, so it counts as one step.
        chains = [cost.chain for cost in inputs]
        is_arithmetic = op.record.has(CONSTANT) or op.record.flops is not None
        is_shape = is_arithmetic and _is_index_list(op.results[0]) and 0 not in chains
        if is_shape and max(chains, default=0) < _LONGEST_SHAPE_CHAIN:
            return _Cost(1, max(chains, default=0) + 1)
        steps = 1 + sum([cost.steps for cost in inputs])
        return _Cost(steps, 0) if steps <= _MOST_STEPS and self._is_cheap(op) else None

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
