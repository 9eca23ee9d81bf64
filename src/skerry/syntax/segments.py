"""Operands and results that come in groups, whose sizes an attribute gives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from skerry.ir.attributes import DenseArrayAttr
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.types import I32
from skerry.syntax.custom import OpState

OPERAND_SEGMENTS: Final = "operandSegmentSizes"
RESULT_SEGMENTS: Final = "resultSegmentSizes"
_OLD_NAMES: Final = {
    "operand_segment_sizes": OPERAND_SEGMENTS,
    "result_segment_sizes": RESULT_SEGMENTS,
}


def set_operand_segments(state: OpState, sizes: Iterable[int]) -> None:
    state.set_attr(OPERAND_SEGMENTS, DenseArrayAttr(sizes, I32))


def operand_groups(op: Operation, count: int) -> list[tuple[Value, ...]]:
    """The operands of `op`, which must come in `count` groups."""
    sizes = op.attr(OPERAND_SEGMENTS, DenseArrayAttr).values
    if len(sizes) != count or min(sizes) < 0 or sum(sizes) != len(op.operands):
        raise op.error(
            f"attribute '{OPERAND_SEGMENTS}' must split {len(op.operands)} operands "
            f"into {count} groups"
        )
    return split(op.operands, sizes)


def split(values: tuple[Value, ...], sizes: Iterable[int]) -> list[tuple[Value, ...]]:
    groups, start = [], 0
    for size in sizes:
        groups.append(values[start : start + size])
        start += size
    return groups


def upgrade_segments(state: OpState) -> None:
    """Until 2023 the sizes had other names, and until 2022 they were a `dense` vector."""
    for old_name, name in _OLD_NAMES.items():
        if old_name in state.attrs:
            state.attrs = state.attrs.updated({old_name: None, name: state.attrs.get(old_name)})
            upgrade_sizes(state, name)


def upgrade_sizes(state: OpState, name: str) -> None:
    """Turn the attribute `name` into an `array<i32>`, if it is a `dense` constant."""
    sizes = state.attrs.get(name)
    if isinstance(sizes, DenseAttr):
        state.set_attr(name, DenseArrayAttr(sizes.integers(), I32))
