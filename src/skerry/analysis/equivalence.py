"""When two ops compute the same values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Final

from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.ir.core import Block, Operation, Value

_FED_OPS: Final = frozenset({"tf.Placeholder", "tf.PlaceholderV2", "tf.PlaceholderWithDefault"})
"""These have no effects, but each stands for an input of its own."""


def is_repeatable(op: Operation, effects: Effects) -> bool:
    """Whether `op` has no effects and gives the same results whenever its inputs are the same."""
    if not effects.is_pure(op) or op.name in _FED_OPS:
        return False
    return not op.regions or not any(inner.name in _FED_OPS for inner in op.descendants())


def computation_key(op: Operation, inputs: Iterable[Hashable]) -> Hashable:
    """Equal for ops that are the same but for locations. `inputs` stand for the operands."""
    own = (op.name, op.attrs, tuple(inputs), tuple(op.result_types))
    return (own, _contents_key(op)) if op.regions else own


def _contents_key(holder: Operation) -> Hashable:
    """Blocks and values are known by number if they are inside `holder`, and else as themselves."""
    ops = holder.descendants()
    blocks = [block for op in (holder, *ops) for block in blocks_of(op)]
    inside: list[Block | Value] = [*blocks]
    inside += [argument for block in blocks for argument in block.arguments]
    inside += [result for op in ops for result in op.results]
    number = {each: index for index, each in enumerate(inside)}
    parts: list[Hashable] = [_region_sizes(holder)]
    for block in blocks:
        parts.append(tuple([argument.type for argument in block.arguments]))
        for op in block.ops:
            uses: list[Block | Value] = [*op.operands, *op.successors]
            inputs = tuple([number.get(each, each) for each in uses])
            parts.append((op.name, op.attrs, inputs, tuple(op.result_types), _region_sizes(op)))
    return tuple(parts)


def _region_sizes(op: Operation) -> tuple[int, ...]:
    return tuple([len(region.blocks) for region in op.regions])
