"""Results whose length depends on values, as those of `tf.where` and `tf.unique` do.

Such a result becomes the first rows of a tensor of the greatest length that it can have. Taking
those rows is then put off past each user, until a reduction or a scatter can leave out the rest.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from skerry.build.builder import Builder
from skerry.dialects.tf.xla_support import is_elementwise
from skerry.ir.arrays import dtype_of
from skerry.ir.attributes import FALSE
from skerry.ir.core import Module, Operation, Value
from skerry.ir.records import ELEMENTWISE
from skerry.ir.types import F32, I32, I64, FloatType, IntegerType, element_type, tensor_type
from skerry.passes.tf.lowering.decompositions.registry import (
    counting,
    like,
    rewrite,
    size_of,
    tf_builder,
)
from skerry.passes.tf.lowering.values import (
    BY_VALUES,
    UnsupportedError,
    constant_of,
    made_by,
    named,
    origin,
    rank_of,
    shape_of,
)
from skerry.rewrite.edits import drop_operands, with_results, without

_ROWS = "tf.SkerryFirstRows"
"""It takes a tensor and a count. Its location is that of the op whose length varies."""

_REDUCTIONS = ("tf.Sum", "tf.Mean", "tf.Prod", "tf.Max", "tf.Min", "tf.All", "tf.Any")
_BY_ROW = ("tf.Softmax", "tf.LogSoftmax", "tf.BiasAdd", "tf.MatMul")
_LOSSES = ("tf.SoftmaxCrossEntropyWithLogits", "tf.SparseSoftmaxCrossEntropyWithLogits")
_SCATTERS = ("tf.TensorScatter", "tf.ResourceScatter", "tf.ScatterNd", "tf.UnsortedSegment")
_BRANCHES = ("tf.IfRegion", "tf.CaseRegion")


def pad_results(module: Module) -> bool:
    """Returns whether anything changed. With shapes inferred again, more may follow."""
    changes = [_pad(op) for op in module.walk("tf.Where", "tf.Unique")]
    if not any(module.walk(_ROWS)):
        return False
    changes += [_put_off(op) for op in module.descendants() if not op.is_erased]
    if not any(changes):
        # Only now is it clear that these sizes are wanted as numbers, and not as shapes.
        changes = [rewrite(op, _true_size) for op in module.walk("tf.Shape", "tf.Size")]
    for op in module.walk(_ROWS):
        if not op.result.is_used:
            op.erase()
    return any(changes)


def require_padded(module: Module) -> None:
    if left := {op.offset: op for op in module.walk(_ROWS)}:
        raise UnsupportedError(
            [
                op.diagnostic(f"{named(op)} would not lower to StableHLO: {BY_VALUES}")
                for op in left.values()
            ]
        )


def _first_rows(
    before: Operation, padded: Value, count: Value, model: Value, source: Operation
) -> Value:
    shape = shape_of(model)
    type = tensor_type(None if shape is None else (None, *shape[1:]), element_type(model.type))
    return (
        Builder(before.require_block(), before, source)
        .create(_ROWS, [padded, count], [type])
        .result
    )


def _pad(op: Operation) -> bool:
    x, is_unique = op.operands[0], op.name == "tf.Unique"
    if not rank_of(x) or _is_ragged(x) or (is_unique and element_type(x.type) not in (I32, I64)):
        return False

    def padded(op: Operation, tf: Any) -> list[Value]:
        (first, *rest), count = (_unique if is_unique else _where)(op, tf)
        return [_first_rows(op, first, count, op.results[0], op), *rest]

    return rewrite(op, padded)


def _where(op: Operation, tf: Any) -> tuple[list[Value], Value]:
    x = op.operands[0]
    marks = tf.Cast(tf.NotEqual(tf.Reshape(x, [-1]), 0), I32)
    places, columns = tf.TopKV2(marks, tf.Size(x))[1], []
    for axis in range((rank_of(x) or 0) - 1, 0, -1):
        columns.append(tf.FloorMod(places, size_of(tf, x, axis)))
        places = places / size_of(tf, x, axis)
    return [tf.Cast(tf.Pack([places, *columns[::-1]], axis=1), I64)], tf.Sum(marks, 0)


def _unique(op: Operation, tf: Any) -> tuple[list[Value], Value]:
    """Sorting brings equal values together, and each group then finds its first occurrence."""
    x = op.operands[0]
    size = tf.Size(x)
    places = counting(tf, size)
    ordered, order = tf.TopKV2(x, size)
    is_new = tf.NotEqual(ordered, tf.GatherV2(ordered, tf.Maximum(places - 1, 0), 0))
    groups = tf.Cumsum(tf.Cast(is_new, I32), 0)
    firsts = tf.GatherV2(tf.UnsortedSegmentMin(order, groups, size), groups, 0)
    firsts = tf.UnsortedSegmentSum(firsts, order, size)
    marks = tf.Cast(tf.Equal(firsts, places), I32)
    numbers = tf.GatherV2(tf.Cumsum(marks, 0), firsts, 0) - 1
    values = tf.UnsortedSegmentSum(x * like(tf, marks, x), numbers, size)
    return [values, like(tf, numbers, op.results[1])], tf.Sum(marks, 0)


def _is_ragged(value: Value) -> bool:
    """Whether it is some first rows, or a branch gives such for it."""
    source = origin(value)
    if source.op is not None and source.op.name in _BRANCHES:
        return any(
            _is_ragged(region.entry.terminator.operands[source.index])
            for region in source.op.regions
        )
    return made_by(value, _ROWS) is not None


def _put_off(op: Operation) -> bool:
    if op.name in _BRANCHES:
        return _take_in_user(op)
    if op.name in ("tf.Fill", "tf.UnsortedSegmentSum") and _fill_all_rows(op):
        return True
    places = [at for at, value in enumerate(op.operands) if made_by(value, _ROWS)]
    if not places or op.is_terminator or any(rank_of(value) is None for value in op.operands):
        return False
    if sum(map(_is_ragged, op.operands)) > len(places):
        return False  # The branch will take it in.
    if op.name in _REDUCTIONS and 0 in (_axes(op.operands[1], rank_of(op.operands[0])) or ()):
        return rewrite(op, _reduce)
    if op.name.startswith(_SCATTERS):
        return _skip_added_rows(op, places)
    rows, source = _row_operands(op, places), made_by(op.operands[places[0]], _ROWS)
    if rows is None or source is None:
        return False
    with tf_builder(Builder.before(op)) as builder:
        count = _align(builder.tf, op, rows)
        twin = builder.insert(op.clone())
    for value in twin.results:
        value.type = tensor_type((None, *(shape_of(value) or ())[1:]), element_type(value.type))
    new = [_first_rows(op, value, count, value, source) for value in twin.results]
    return rewrite(op, lambda op, tf: new)


def _align(tf: Any, op: Operation, places: Sequence[int]) -> Any:
    """Give `op` whole tensors of one length at these places. Returns how many rows are real."""
    markers = [made_by(op.operands[at], _ROWS) for at in places]
    pairs = [
        marker.operands if marker else (op.operands[at], size_of(tf, op.operands[at], 0))
        for at, marker in zip(places, markers, strict=True)
    ]
    wholes, counts = zip(*pairs, strict=True)
    if len(set(counts)) > 1:
        rows = counting(tf, reduce(tf.Maximum, [size_of(tf, whole, 0) for whole in wholes]))
        # Repeating the last row also broadcasts a single one.
        wholes = tuple(
            tf.GatherV2(whole, tf.Maximum(tf.Minimum(rows, count - 1), 0), 0)
            for whole, count in pairs
        )
    for at, whole in zip(places, wholes, strict=True):
        op.set_operand(at, whole)
    return reduce(lambda a, b: a if a is b else tf.SelectV2(tf.Equal(a, 1), b, a), counts)


def _axes(value: Value, rank: int | None) -> list[int] | None:
    axes = constant_of(value)
    return None if axes is None or not rank else [int(axis) % rank for axis in axes.flat]


def _row_operands(op: Operation, places: list[int]) -> list[int] | None:
    """If each row of the results follows from that row of some operands, their places."""
    first, rank = op.operands[0], rank_of(op.results[0]) if op.results else None
    if not rank:
        return None
    if op.record.has(ELEMENTWISE) or is_elementwise(op.name):
        shapes = [shape_of(value) or () for value in op.operands]
        rows = [at for at, shape in enumerate(shapes) if len(shape) == rank and shape[0] != 1]
    elif op.name in _LOSSES or (op.name == "tf.GatherV2" and op.int_attr("batch_dims")):
        rows = [0, 1]
    elif op.name == "tf.GatherV2" and (axis := _axes(op.operands[2], rank_of(first))):
        rows = [1 if axis == [0] else 0]
    elif op.name == "tf.GatherNd":
        rows = [1] * (rank_of(op.operands[1]) == 2)
    else:
        rows = [0] * _keeps_rows(op, rank)
    return rows if set(places) <= set(rows) else None


def _keeps_rows(op: Operation, rank: int) -> bool:
    shape = shape_of(op.operands[0]) or ()
    if op.name in (*_REDUCTIONS, "tf.ArgMax", "tf.ArgMin"):
        return 0 not in (_axes(op.operands[1], len(shape)) or [0])
    if op.name == "tf.ExpandDims":
        return _axes(op.operands[1], rank) not in (None, [0])
    if op.name == "tf.Squeeze":
        return all(axis % len(shape) for axis in op.attributes.get("squeeze_dims") or [0])
    if op.name == "tf.StridedSlice":
        masks = [
            (op.int_attr(f"{name}_mask") or 0) & 1
            for name in ("begin", "end", "new_axis", "shrink_axis")
        ]
        steps = constant_of(op.operands[3])
        return steps is not None and steps[0] == 1 and masks == [1, 1, 0, 0]
    if op.name == "tf.Reshape":
        sizes, row = constant_of(op.operands[1]), math.prod(size or 0 for size in shape[1:])
        return sizes is not None and sizes[0] == -1 and sizes[1:].prod() == row
    return op.name in _BY_ROW and rank > 1 and not op.int_attr("transpose_a")


def _fill_all_rows(op: Operation) -> bool:
    """For an op that is told to make as many rows as are real."""
    at = 0 if op.name == "tf.Fill" else 2
    source = _counted_by(op.operands[at])
    if source is None:
        return False
    with tf_builder(Builder.before(op)) as builder:
        length = size_of(builder.tf, source.operands[0], 0)
        length = length if at else builder.tf.Pack([length])
        twin = builder.insert(op.clone())
    twin.set_operand(at, length)
    return rewrite(
        op, lambda op, tf: _first_rows(op, twin.result, source.operands[1], op.result, source)
    )


def _counted_by(size: Value) -> Operation | None:
    """The first rows whose number is all that `size` holds."""
    op = size.op
    if op is None or not op.operands:
        return None
    if op.name in ("tf.Reshape", "tf.Cast") or (op.name == "tf.Pack" and len(op.operands) == 1):
        return _counted_by(op.operands[0])
    if op.name == "tf.StridedSlice" and rank_of(size) == 0 and constant_of(op.operands[1]) == 0:
        shape = made_by(op.operands[0], "tf.Shape")
        return made_by(shape.operands[0], _ROWS) if shape else None
    is_length = op.name in ("tf.Shape", "tf.Size") and rank_of(op.operands[0]) == 1
    return made_by(op.operands[0], _ROWS) if is_length else None


def _take_in_user(branch: Operation) -> bool:
    """Bodies may pad to different lengths, so each gets its own copy of what follows."""
    users = [
        user.ancestor_in(branch.require_block()) for value in branch.results for user in value.users
    ]
    if not any(value.is_used and _is_ragged(value) for value in branch.results):
        return False
    user = min(filter(None, users), key=lambda op: op.order)
    is_pure = all(
        op.record.effects == () or op.name in (_ROWS, "tf.Yield", *_BRANCHES)
        for op in branch.descendants()
    )
    if user.is_terminator or not (is_pure or branch.next is user):
        return False
    branch.move_before(user)
    for region in branch.regions:
        end = region.entry.terminator
        copy = Builder.before(end).insert(
            user.clone(dict(zip(branch.results, end.operands, strict=True)))
        )
        end.set_operands([*end.operands, *copy.results])
    count = len(branch.results)
    branch = with_results(branch, branch.results, user.result_types)
    if user.record.effects != ():
        branch.set_attr("is_stateless", FALSE)
    user.replace_with(branch.results[count:])
    unused = [value.index for value in branch.results if not value.is_used]
    for region in branch.regions:
        drop_operands(region.entry.terminator, unused)
    with_results(branch, without(branch.results, unused))
    return True


def _is_real(tf: Any, whole: Value, count: Value, rank: int | None) -> Any:
    rows = tf.Less(counting(tf, size_of(tf, whole, 0)), count)
    return tf.Reshape(rows, [-1] + [1] * ((rank or 1) - 1))


def _true_size(op: Operation, tf: Any) -> Any:
    source = made_by(op.operands[0], _ROWS)
    if source is None:
        return None
    whole, count = source.operands
    sizes = tf.ConcatV2([tf.Pack([count]), tf.Slice(tf.Shape(whole), [1], [-1])], 0)
    return like(tf, sizes if op.name == "tf.Shape" else tf.Prod(sizes, 0), op.result)


def _reduce(op: Operation, tf: Any) -> Any:
    rank, count = rank_of(op.operands[0]), _align(tf, op, [0])
    (x, axes), keep_dims = op.operands, bool(op.int_attr("keep_dims"))
    element, is_real, kind = element_type(x.type), _is_real(tf, x, count, rank), op.name[3:]
    if kind == "Mean":
        is_half = isinstance(element, FloatType) and element.width < 32
        wide = tf.Cast(x, I64 if isinstance(element, IntegerType) else F32 if is_half else element)
        total, members = (
            tf.Sum(tf.SelectV2(is_real, value, 0), axes, keep_dims=keep_dims)
            for value in (wide, tf.OnesLike(wide))
        )
        return like(tf, total / members, x)
    neutral: float = kind in ("Prod", "All")
    if kind in ("Max", "Min"):
        limits = None if isinstance(element, FloatType) else np.iinfo(dtype_of(element))
        least, most = (-math.inf, math.inf) if limits is None else (limits.min, limits.max)
        neutral = least if kind == "Max" else most
    return getattr(tf, kind)(tf.SelectV2(is_real, x, neutral), axes, keep_dims=keep_dims)


def _skip_added_rows(op: Operation, places: list[int]) -> bool:
    """StableHLO skips an update whose index is out of range."""
    indices, updates = (
        (0, 1) if op.name == "tf.ScatterNd" else (1, 0 if "Segment" in op.name else 2)
    )
    rank = rank_of(op.operands[indices])
    is_one_index = rank == 1 and ("Nd" in op.name or "Tensor" in op.name)
    if not set(places) <= {indices, updates} or is_one_index or not rank:
        return False
    with tf_builder(Builder.before(op)) as builder:
        count = _align(
            builder.tf, op, [indices, updates] if rank_of(op.operands[updates]) else [indices]
        )
        whole = op.operands[indices]
        op.set_operand(
            indices, builder.tf.SelectV2(_is_real(builder.tf, whole, count, rank), whole, -1)
        )
    return True
