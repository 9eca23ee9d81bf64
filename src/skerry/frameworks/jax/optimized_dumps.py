"""XLA's dumps after optimization, in a form that XLA takes as input again."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.python_values import to_python
from skerry.ir.types import (
    TensorType,
    storage_size,
    tensor_type,
)
from skerry.rewrite.edits import move_body


def unoptimize(module: Module) -> None:
    """Remove fusions, on which XLA can abort, and bitcasts, which it refuses."""
    for fusion in module.walk("mhlo.fusion"):
        for argument, operand in zip(fusion.body.arguments, fusion.operands, strict=True):
            argument.replace_uses_with(operand)
        fusion.replace_with(move_body(fusion.body, fusion))
    for bitcast in module.walk("mhlo.bitcast"):
        _expand_bitcast(bitcast)


def _expand_bitcast(op: Operation) -> None:
    """Put the elements in their order in memory, reshape, and undo the result's layout."""
    builder, value = Builder.before(op), op.operands[0]
    old, new = value.type, op.result.type
    if not isinstance(old, TensorType) or not isinstance(new, TensorType):
        return
    if old.shape is None or new.shape is None or old.element_count != new.element_count:
        return
    if storage_size(old.element) != storage_size(new.element):
        return
    value = _transposed(builder, value, _major_to_minor(op, "source_layout", len(old.shape)))
    order = _major_to_minor(op, "result_layout", len(new.shape))
    in_memory = tensor_type([new.shape[axis] for axis in order], old.element)
    value = builder.create("stablehlo.reshape", [value], [in_memory]).result
    value = _transposed(builder, value, [order.index(axis) for axis in range(len(order))])
    if old.element is not new.element:
        value = builder.create("stablehlo.bitcast_convert", [value], [new]).result
    op.replace_with(value)


def _major_to_minor(op: Operation, name: str, rank: int) -> list[int]:
    layout = op.attrs.get(name)
    return list(range(rank)) if layout is None else [int(axis) for axis in to_python(layout)][::-1]


def _transposed(builder: Builder, value: Value, order: list[int]) -> Value:
    if order == sorted(order):
        return value
    return builder.create("stablehlo.transpose", [value], None, {"permutation": order}).result
