"""`--merge-conditionals`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from skerry.analysis.effects import Effects
from skerry.analysis.equivalence import computation_key, is_repeatable
from skerry.analysis.structure import blocks_of
from skerry.ir.core import Module, Operation, Value
from skerry.rewrite.conditionals import merge_in_block
from skerry.rewrite.dead_code import erase_dead

_CONDITIONALS: Final = frozenset(
    {"tf.IfRegion", "tf.CaseRegion", "mhlo.if", "mhlo.case", "stablehlo.if", "stablehlo.case"}
)
# Enough for what front ends wrap a predicate in: a comparison, conversions, and a clamp.
_DEPTH: Final = 6


def merge_conditionals(module: Module) -> None:
    """Merge the conditionals of each block that always take the same branch.

    This is `--tf-merge-control-flow` for every block, and for `tf.IfRegion`, `tf.CaseRegion` and
    HLO's `if` and `case`. Predicates are the same if the same few pure ops compute them from the
    same values, like the `convert` that JAX puts before each `case`. No other op is ever moved
    or copied into a branch, so conditionals stay apart if such an op lies on a chain between them.
    """
    effects = Effects(module)
    spare: list[Value] = []
    pending = blocks_of(module)
    while pending:
        block = pending.pop()
        spare += merge_in_block(block, effects, _Predicates(effects).of)
        pending += [inner for op in block.ops for inner in blocks_of(op)]
    erase_dead([value.op for value in spare if value.op is not None], effects)


class _Predicates:
    """Numbers predicates, so that those which are sure to be equal get the same number."""

    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[tuple[Value, int], int] = {}
        self._originals: dict[Value, Value] = {}

    def of(self, op: Operation) -> int | None:
        is_conditional = op.name in _CONDITIONALS and op.operands
        return self._number(op.operands[0], _DEPTH) if is_conditional else None

    def _number(self, value: Value, depth: int) -> int:
        value = self._original(value)
        if (value, depth) not in self._known:
            self._known[value, depth] = self._compute(value, depth)
        return self._known[value, depth]

    def _original(self, value: Value) -> Value:
        """What `value` is a copy of. Copies use up no depth, or the two would be cut unalike."""
        copies = []
        while value not in self._originals:
            self._originals[value] = value
            op = value.op
            if op is not None and op.name == "tf.Identity" and self._effects.is_pure(op):
                copies.append(value)
                value = op.operands[0] if op.operands[0].type is value.type else value
        self._originals.update(dict.fromkeys(copies, self._originals[value]))
        return self._originals[value]

    def _compute(self, value: Value, depth: int) -> int:
        op = value.op
        key: Hashable = value
        is_simple = op is not None and not op.regions and len(op.results) == 1
        if depth and op is not None and is_simple and is_repeatable(op, self._effects):
            key = computation_key(op, [self._number(each, depth - 1) for each in op.operands])
        return self._numbers.setdefault(key, len(self._numbers))
