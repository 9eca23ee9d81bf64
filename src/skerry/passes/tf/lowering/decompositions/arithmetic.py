"""Arithmetic, reductions and counts."""

from __future__ import annotations

from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import I32, I64, ComplexType, IntegerType, element_type
from skerry.passes.tf.lowering.decompositions.registry import counting, decomposes, like, size_of
from skerry.passes.tf.lowering.values import constant_of, made_by, rank_of, shape_of

_CLAMPED = "_clamped"


@decomposes("Mean")
def _mean(op: Operation, tf: Any) -> Any:
    """TensorFlow's kernel sums integers in 64 bits."""
    x, axes = op.operands
    element = element_type(x.type)
    if not isinstance(element, IntegerType):
        return None
    wide = element if element.width == 64 else I64
    total = tf.Sum(tf.Cast(x, wide), axes, keep_dims=_flag(op, "keep_dims"))
    count = tf.Maximum(tf.Size(x) / tf.Maximum(tf.Size(total), 1), 1)
    return tf.Cast(total / tf.Cast(count, wide), element)


def _flag(op: Operation, name: str) -> bool:
    return bool(op.int_attr(name))


@decomposes("Minimum")
def _fixed_length(op: Operation, tf: Any) -> Any:
    """`bincount` clamps its length between `minlength` and `maxlength`, which may be equal."""
    if rank_of(op.result) != 0 or not isinstance(element_type(op.result.type), IntegerType):
        return None
    for most, other in (op.operands, op.operands[::-1]):
        inner, upper = made_by(other, "tf.Maximum"), constant_of(most)
        lowers = map(constant_of, inner.operands if inner else ())
        if upper is not None and any(lower is not None and lower >= upper for lower in lowers):
            return most
    return None


@decomposes("ClipByValue")
def _clip(op: Operation, tf: Any) -> Any:
    """Where the bounds cross, the kernel gives the lower and `stablehlo.clamp` the upper."""
    x, least, most = op.operands
    return tf.Maximum(tf.Minimum(x, most), least)


@decomposes("ConjugateTranspose")
def _conjugate_transpose(op: Operation, tf: Any) -> Any:
    is_real = not isinstance(element_type(op.result.type), ComplexType)
    return tf.Transpose(*op.operands) if is_real else None


@decomposes("TopKV2")
def _top_k(op: Operation, tf: Any) -> Any:
    """Only indices of 32 bits lower."""
    if element_type(op.results[1].type) is I32:
        return None
    values, indices = tf.TopKV2(op.operands[0], tf.Cast(op.operands[1], I32))
    return values, like(tf, indices, op.results[1])


@decomposes("LeftShift", "RightShift")
def _shift(op: Operation, tf: Any) -> Any:
    """The kernels clamp the distance to the width of the type."""
    x, distance = op.operands
    known, most = constant_of(distance), getattr(element_type(x.type), "width", 0) - 1
    if _CLAMPED in op.attrs or (known is not None and ((known >= 0) & (known <= most)).all()):
        return None
    clamped = tf.Maximum(tf.Minimum(distance, most), 0)
    return getattr(tf, op.name[3:])(x, clamped, attributes={_CLAMPED: True})


@decomposes("InTopKV2")
def _in_top_k(op: Operation, tf: Any) -> Any:
    """The answer is no for a target out of range, and for a row that is not all finite."""
    scores, targets, count = op.operands
    classes = like(tf, counting(tf, size_of(tf, scores, 1)), targets)
    is_target = tf.Equal(classes, tf.ExpandDims(targets, 1))
    own = tf.Sum(tf.SelectV2(is_target, scores, 0), 1, keep_dims=True)
    better = tf.Sum(like(tf, tf.Greater(scores, own), targets), 1)
    return tf.Less(better, count) & tf.Any(is_target, 1) & tf.All(tf.IsFinite(scores), 1)


@decomposes("Roll")
def _roll(op: Operation, tf: Any) -> Any:
    x, shifts, axes = op.operands
    known, rank = constant_of(axes), rank_of(x)
    if known is None or not rank:
        return None
    for at, axis in enumerate(int(axis) % rank for axis in known.flat):
        size, shift = size_of(tf, x, axis), tf.GatherV2(tf.Reshape(shifts, [-1]), at, 0)
        x = tf.GatherV2(x, tf.FloorMod(counting(tf, size) - tf.Cast(shift, I32), size), axis)
    return x


@decomposes("Bincount", "DenseBincount")
def _bincount(op: Operation, tf: Any) -> Any:
    numbers, size, weights = op.operands
    rank, weight_shape = rank_of(numbers), shape_of(weights)
    if rank is None or weight_shape is None:
        return None
    is_binary, size = _flag(op, "binary_output"), tf.Cast(tf.Reshape(size, []), I32)
    if is_binary or 0 in weight_shape:
        weights = like(tf, tf.OnesLike(numbers), op.result)
    bins, shape = tf.Cast(numbers, I64), [size]
    count = size
    if op.name == "tf.DenseBincount" and rank == 2:
        shape = [size_of(tf, numbers, 0), size]
        starts = tf.Cast(tf.ExpandDims(counting(tf, shape[0]) * size, 1), I64)
        bins = tf.SelectV2(tf.Less(bins, tf.Cast(size, I64)), bins + starts, -1)
        count = shape[0] * size
    sums = tf.UnsortedSegmentSum(tf.Reshape(weights, [-1]), tf.Reshape(bins, [-1]), count)
    return tf.Reshape(tf.Minimum(sums, 1) if is_binary else sums, tf.Pack(shape))


_KINDS = ("Sum", "Prod", "Max", "Min")
_SPARSE = [f"SparseSegment{kind}" for kind in ("Sum", "Mean", "SqrtN")]


@decomposes(
    *[f"Segment{kind}{version}" for kind in _KINDS for version in ("", "V2")],
    *("SegmentMean", *_SPARSE, *[f"{name}WithNumSegments" for name in _SPARSE]),
)
def _segments(op: Operation, tf: Any) -> Any:
    data, *rest = op.operands
    rank = rank_of(data)
    if rank is None:
        return None
    if op.name.startswith("tf.Sparse"):
        data = tf.GatherV2(data, rest.pop(0), 0)
    ids, count = rest[0], rest[1] if rest[1:] else _segment_count(op, tf, rest[0])
    kind = next((kind for kind in _KINDS if kind in op.name), "Sum")
    reduced = getattr(tf, f"UnsortedSegment{kind}")(data, ids, count)
    if (kind in ("Prod", "Sum") and kind in op.name) or op.name.endswith("V2"):
        return reduced
    members = tf.UnsortedSegmentSum(tf.OnesLike(ids), ids, count)
    members = tf.Reshape(members, [-1] + [1] * (rank - 1))
    if kind != "Sum":
        return tf.SelectV2(tf.Greater(members, 0), reduced, 0)
    divisor = like(tf, tf.Maximum(members, 1), data)
    return reduced / (tf.Sqrt(divisor) if "SqrtN" in op.name else divisor)


def _segment_count(op: Operation, tf: Any, ids: Value) -> Any:
    """It follows from the last id, unless the program states it."""
    stated = [
        op.result,
        *[user.result for user in op.result.users if user.name == "tf.EnsureShape"],
    ]
    for value in stated:
        if (size := (shape_of(value) or (None,))[0]) is not None:
            return size
    return tf.Maximum(tf.Max(ids, 0), -1) + 1
