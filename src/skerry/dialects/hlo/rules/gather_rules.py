"""Gathering and scattering, which mirror each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from skerry.dialects.hlo.rules.reduction_rules import accumulated_elements
from skerry.dialects.hlo.rules.sizes import (
    UNKNOWN,
    Shape,
    Size,
    check_dimension,
    check_dimensions,
    check_one_each,
    check_sorted,
    common_shape,
    differ,
    shapes_differ,
    spell,
    without,
)
from skerry.dialects.hlo.rules.slice_rules import check_slice_sizes
from skerry.dialects.hlo.rules.typed_op import TypedOp, rule
from skerry.ir.diagnostics import Error
from skerry.ir.types import Type

_GATHER = (
    "offset_dims",
    "collapsed_slice_dims",
    "operand_batching_dims",
    "start_indices_batching_dims",
    "start_index_map",
)
_SCATTER = (
    "update_window_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "scatter_dims_to_operand_dims",
)


class _Indexing:
    """Checked dimension numbers. `names` are the op's own for the fields in `_GATHER`.

    The windows are the result of a gather, or the updates of a scatter. Their dimensions `offsets`
    run along the operand's, but for those `dropped`. Their others have the sizes `batch`.
    """

    def __init__(
        self, numbers: Mapping[str, Any], names: Sequence[str], operand: Shape, indices: Shape
    ) -> None:
        offsets, collapsed, batching, paired, index_map = [numbers[name] for name in names]
        vector = numbers["index_vector_dim"]
        if vector != len(indices):
            check_dimension("index_vector_dim", vector, indices)
        for name in names[:3]:
            check_sorted(name, numbers[name])
        check_dimensions(f"{names[1]} and {names[2]}", collapsed + batching, operand)
        check_dimensions(f"{names[4]} and {names[2]}", index_map + batching, operand)
        check_dimensions(names[3], paired, indices)
        if len(offsets) + len(collapsed) + len(batching) != len(operand):
            raise Error(
                f"needs {names[0]}, {names[1]} and {names[2]} to count the dimensions of "
                f"{spell(operand)}, but has {offsets}, {collapsed} and {batching}"
            )
        length = indices[vector] if vector < len(indices) else 1
        if differ(length, len(index_map)):
            raise Error(f"has index vectors of length {length}, but {names[4]} {index_map}")
        if vector in paired:
            raise Error(f"has index_vector_dim {vector} among {names[3]} {paired}")
        if shapes_differ([operand[at] for at in batching], [indices[at] for at in paired]):
            raise Error(
                f"batches dimensions {batching} of {spell(operand)} with dimensions {paired} of "
                f"{spell(indices)}"
            )
        self.offsets: list[int] = offsets
        self.dropped: list[int] = collapsed + batching
        self.batch = without(indices, [vector])
        self.rank = len(offsets) + len(self.batch)
        if len({at for at in offsets if 0 <= at < self.rank}) != len(offsets):
            raise Error(f"needs {names[0]} to be distinct and below {self.rank}: has {offsets}")


@rule("gather", "tensor int -> tensor")
def _gather(op: TypedOp) -> Type:
    return _gathered(op, op.integers("slice_sizes"))


@rule("dynamic_gather", "tensor int int[1,static] -> tensor")
def _dynamic_gather(op: TypedOp) -> Type:
    shape, (length,) = op.shape(0), op.shape(2)
    if differ(length, len(shape)):
        raise Error(f"needs a slice size for each dimension of {spell(shape)}, but has {length}")
    return _gathered(op, op.constant(2) or [UNKNOWN] * len(shape))


def _gathered(op: TypedOp, sizes: Shape) -> Type:
    operand, indices = op.shapes(0, 2)
    check_one_each("slice_sizes", sizes, operand)
    indexing = _Indexing(op.struct("dimension_numbers", "gather"), _GATHER, operand, indices)
    check_slice_sizes("slice_sizes", sizes, operand)
    for dimension in indexing.dropped:
        if differ(sizes[dimension], 0) and differ(sizes[dimension], 1):
            raise Error(f"drops dimension {dimension} of slices of shape {spell(sizes)}")
    window, batch = iter(without(sizes, indexing.dropped)), iter(indexing.batch)
    shape = [next(window if at in indexing.offsets else batch) for at in range(indexing.rank)]
    return op.tensor(shape, op.element(0))


@rule("scatter", "tensor|index* -> tensor*")
def _scatter(op: TypedOp) -> list[Type]:
    count = len(op.operands) // 2
    if not count or len(op.operands) % 2 == 0:
        raise Error("expects inputs, indices, and updates for each input")
    op.check_operand(count, "index|bool|int")
    operand = common_shape("inputs", op.shapes(0, count))
    updates, indices = common_shape("updates", op.shapes(count + 1)), op.shape(count)
    numbers = op.struct("scatter_dimension_numbers", "scatter")
    indexing = _Indexing(numbers, _SCATTER, operand, indices)
    if len(updates) != indexing.rank:
        raise Error(f"needs updates of rank {indexing.rank}, but has {spell(updates)}")
    if shapes_differ(without(updates, indexing.offsets), indexing.batch):
        raise Error(
            f"needs updates that are {spell(indexing.batch)} like its indices, but for dimensions "
            f"{indexing.offsets}: has {spell(updates)}"
        )
    window: list[Size] = [updates[at] for at in indexing.offsets]
    check_slice_sizes("update windows", window, without(operand, indexing.dropped))
    accumulated_elements(op, op.operands[count + 1 :])
    elements = accumulated_elements(op, op.operands[:count])
    return [op.tensor(op.shape(at), element) for at, element in enumerate(elements)]


@rule("torch_index_select", "tensor tensor -> tensor")
def _torch_index_select(op: TypedOp) -> Type:
    return op.result()
