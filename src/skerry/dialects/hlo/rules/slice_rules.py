"""Ops that cut, update and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.sizes import (
    UNKNOWN,
    Shape,
    Size,
    check_at_least,
    check_one_each,
    differ,
    limit_of,
    resized,
    spell,
)
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, rule
from skerry.ir.diagnostics import Error
from skerry.ir.types import Type

_INDICES = "index|int[1,static]"
_PADDINGS = ("edge_padding_low", "edge_padding_high", "interior_padding")


@rule("slice", "tensor -> tensor")
def _slice(op: TypedOp) -> Type:
    shape = op.shape(0)
    starts, limits, strides = _one_each(op, ("start_indices", "limit_indices", "strides"))
    check_at_least("strides", strides, 1)
    sizes = []
    for dimension, (start, limit) in enumerate(zip(starts, limits, strict=True)):
        most = limit_of(shape[dimension])
        if limit == -1 and most is None:
            raise OldFormError("cannot have -1 as the limit of a dynamic dimension")
        if not 0 <= start <= limit or (most is not None and limit > most):
            raise Error(f"takes {start}:{limit} from dimension {dimension} of {spell(shape)}")
        sizes.append(-((start - limit) // strides[dimension]))
    return op.tensor(sizes, op.kept(op.element(0)))


def _one_each(op: TypedOp, names: Sequence[str]) -> list[list[int]]:
    lists = [op.integers(name) for name in names]
    for name, values in zip(names, lists, strict=True):
        check_one_each(name, values, op.shape(0))
    return lists


@rule("dynamic_slice", "tensor int* -> tensor")
def _dynamic_slice(op: TypedOp) -> Type:
    _check_start_indices(op, 1)
    sizes = op.integers("slice_sizes")
    check_slice_sizes("slice_sizes", sizes, op.shape(0))
    return op.tensor(sizes, op.kept(op.element(0)))


@rule("dynamic_update_slice", "tensor tensor int* -> tensor")
def _dynamic_update_slice(op: TypedOp) -> Type:
    _check_start_indices(op, 2)
    op.common_element("an operand and an update", (0, 1))
    check_slice_sizes("the update's sizes", op.shape(1), op.shape(0))
    return op.operands[0]


def check_slice_sizes(what: str, sizes: Shape, shape: Shape) -> None:
    check_one_each(what, sizes, shape)
    for size, whole in zip(sizes, shape, strict=True):
        if isinstance(size, int) and (size < 0 or (isinstance(whole, int) and size > whole)):
            raise Error(f"has {what} {spell(sizes)}, which do not fit in {spell(shape)}")


def _check_start_indices(op: TypedOp, first: int) -> None:
    starts = op.shapes(first)
    if [len(shape) for shape in starts] == [1] and op.dialect == "mhlo":
        raise OldFormError("has its start indices in one vector")
    for shape in starts:
        if shape:
            raise Error(f"needs scalars as start indices, but has {spell(shape)}")
    check_one_each("the start indices", starts, op.shape(0))
    if starts and op.dialect != "mhlo":  # old MHLO mixed them
        op.common_element("start indices", range(first, len(op.operands)))


@rule("real_dynamic_slice", f"tensor {_INDICES} {_INDICES} {_INDICES} -> tensor")
def _real_dynamic_slice(op: TypedOp) -> Type:
    _check_index_vectors(op, 1)
    return op.tensor(op.result_shape(), op.element(0))


def _check_index_vectors(op: TypedOp, first: int) -> None:
    shape = op.shape(0)
    for (length,) in op.shapes(first):
        if differ(length, len(shape)):
            raise Error(f"needs an index for each dimension of {spell(shape)}, but has {length}")
    op.common_element("indices", range(first, len(op.operands)))


@rule("pad", "tensor tensor[0] -> tensor")
def _pad(op: TypedOp) -> Type:
    return _padded(op, *_one_each(op, _PADDINGS))


@rule("dynamic_pad", f"tensor tensor[0] {_INDICES} {_INDICES} {_INDICES} -> tensor")
def _dynamic_pad(op: TypedOp) -> Type:
    _check_index_vectors(op, 2)
    low, high, interior = op.constant(2), op.constant(3), op.constant(4)
    if low is not None and high is not None and interior is not None:
        return _padded(op, low, high, interior)
    check_at_least("interior_padding", interior or (), 0)
    element = op.common_element("an operand and a padding value", (0, 1))
    return op.tensor([UNKNOWN] * len(op.shape(0)), element)


def _padded(op: TypedOp, lows: list[int], highs: list[int], interiors: list[int]) -> Type:
    shape, element = op.shape(0), op.common_element("an operand and a padding value", (0, 1))
    check_at_least("interior_padding", interiors, 0)
    sizes: list[Size] = []
    for size, low, high, interior in zip(shape, lows, highs, interiors, strict=True):
        limit = limit_of(size)
        total = 0 if limit is None else low + limit + max(limit - 1, 0) * interior + high
        if total < 0:
            raise Error(f"pads dimension {len(sizes)} of {spell(shape)} to the size {total}")
        sizes.append(size if limit is None else resized(size, total))
    return op.tensor(sizes, op.kept(element))
