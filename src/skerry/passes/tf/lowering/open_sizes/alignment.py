"""Pairing the ops of lowerings of one program at different sizes."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.attributes import DenseArrayAttr
from skerry.ir.core import Block, Operation, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.records import CONSTANT
from skerry.ir.types import I64
from skerry.passes.tf.lowering.values import is_constant, named, static_shape

Row = list[Operation]
"""One op in each lowering."""


def varies(op: Operation, problem: str = "lowers differently at different sizes") -> Error:
    return Error(op.diagnostic(f"{named(op)} {problem}"))


def align(template: Operation, other: Operation) -> dict[Operation, Operation]:
    """The twin in the function `other` of each op of `template`, but for constants.

    Equal constants are merged by chance, so they are paired where they are used.
    """
    twins: dict[Operation, Operation] = {}
    values: dict[Value, Value] = {}

    def match(op: Operation, twin: Operation) -> bool:
        counts = [(one.name, len(one.operands), len(one.results)) for one in (op, twin)]
        return counts[0] == counts[1] and all(
            is_constant(second) if is_constant(first) else values[first] is second
            for first, second in zip(op.operands, twin.operands, strict=True)
        )

    def visit(block: Block, twin_block: Block) -> None:
        values.update(zip(block.arguments, twin_block.arguments, strict=True))
        pending = [op for op in reversed(twin_block.ops) if not op.record.has(CONSTANT)]
        for op in block.ops:
            if op.record.has(CONSTANT):
                continue
            if pending and match(op, pending[-1]):
                twin = twins[op] = pending.pop()
                values.update(zip(op.results, twin.results, strict=True))
                for region, twin_region in zip(op.regions, twin.regions, strict=True):
                    visit(region.entry, twin_region.entry)
            elif op.operands and op.operands[0] in values and op.name in _IDLE_FORMS:
                values[op.result] = values[op.operands[0]]
                twins[op] = _idle_twin(op, values[op.result])
            else:
                raise varies(op)

    visit(template.body, other.body)
    return twins


_IDLE_FORMS: dict[str, dict[str, int | None]] = {
    "stablehlo.slice": {"start_indices": 0, "limit_indices": None, "strides": 1},
    "stablehlo.pad": {"edge_padding_low": 0, "edge_padding_high": 0, "interior_padding": 0},
}


def _idle_twin(op: Operation, source: Value) -> Operation:
    """At some sizes a slice or a pad does nothing, and so it was folded away."""
    shape: Sequence[int] = static_shape(source) or ()
    attrs = {
        name: DenseArrayAttr(shape if fill is None else [fill] * len(shape), I64)
        for name, fill in _IDLE_FORMS[op.name].items()
    }
    stand_in = Block([source.type]).arguments[0]
    rest = [v.op.clone().result if v.op and is_constant(v) else stand_in for v in op.operands[1:]]
    return create_op(op.name, [stand_in, *rest], [source.type], attrs)
