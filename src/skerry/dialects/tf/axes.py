"""Which axes `tf` ops only carry along, treating each position on them alike and by itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Final

from skerry.dialects.tf.tf_type import broadcast_shape
from skerry.ir.axes import AxisMap, Sources, axis_sizes, broadcast_axes, is_unranked, numbered
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.nodes import is_island
from skerry.ir.primitives import Primitive
from skerry.ir.records import CONSTANT, ELEMENTWISE
from skerry.ir.types import DialectType, TensorType, element_type

_Rule = Callable[[Operation], AxisMap | None]
_SCALING: Final[dict[str, Primitive]] = {
    "DivNoNan": "divide",
    "FloorDiv": "divide",
    "MulNoNan": "multiply",
}


def carried_axes(op: Operation) -> AxisMap | None:
    name = op.name.removeprefix("tf.")
    if op.record.has(ELEMENTWISE):
        mapped = broadcast_axes(op)
        mapped.scales_like = _SCALING.get(name, "")
        return mapped
    rule = _RULES.get(name)
    is_whole = bool(op.results) and len(op.operands) >= max(len(op.record.inputs), 1)
    return rule(op) if rule is not None and is_whole else None


def result_shape(op: Operation) -> list[int | None] | None:
    """The rank of the first result, and the sizes that come unchanged from an operand."""
    if op.record.primitive == "load" and op.operands:
        return _held_shape(op.operands[0])
    if op.record.has(ELEMENTWISE) or op.name in ("tf.Softmax", "tf.LogSoftmax"):
        common: tuple[int | None, ...] | None = ()
        for operand in op.operands:
            if common is None or _rank(operand) is None:
                return None
            common = broadcast_shape(common, tuple(axis_sizes(operand.type)))
        return None if common is None else list(common)
    mapped = carried_axes(op)
    if mapped is None:
        return None
    sizes: dict[int | None, int | None] = {}
    for type, labels in zip(op.operand_types, mapped.operands, strict=False):
        for size, label in zip(axis_sizes(type), labels, strict=False):
            if label is not None and sizes.get(label, 1) == 1:
                sizes[label] = size
    return [sizes.get(label) for label in mapped.results[0]]


def _held_shape(handle: Value) -> list[int | None] | None:
    element = element_type(handle.type)
    held = element.subtypes if isinstance(element, DialectType) else ()
    return axis_sizes(held[0]) if len(held) == 1 and not is_unranked(held[0]) else None


def _rank(value: Value) -> int | None:
    type = value.type
    return len(type.shape) if isinstance(type, TensorType) and type.shape is not None else None


def _integers(value: Value) -> list[int] | None:
    """The elements of a constant list of axes or sizes, which may come from another island."""
    op = value.op
    while op is not None and (is_island(op) or op.record.primitive == "copy"):
        given = op.body.terminator.operands if is_island(op) else op.operands
        if value.index >= len(given):
            return None
        value = given[value.index]
        op = value.op
    constant = op.attrs.get("value") if op is not None and op.record.has(CONSTANT) else None
    return constant.integers() if isinstance(constant, DenseAttr) else None


def _first_only(operand: Sources, rank: int) -> AxisMap:
    """The labels of the first operand are axes of the result, which has this `rank`."""
    return AxisMap([operand], [[axis if axis in operand else None for axis in range(rank)]])


def _matmul(op: Operation) -> AxisMap | None:
    """The axes before the last two are a batch, which is broadcast."""
    is_plain = op.name == "tf.MatMul"
    ranks = [2 if is_plain else _rank(operand) or 0 for operand in op.operands[:2]]
    if min(ranks) < 2:
        return None
    rank, operands = max(ranks), []
    result = axis_sizes(op.results[0].type)
    flags = ("transpose_a", "transpose_b") if is_plain else ("adj_x", "adj_y")
    for index, flag in enumerate(flags):
        batch = enumerate(axis_sizes(op.operands[index].type)[:-2], rank - ranks[index])
        axes: Sources = [
            None if size == 1 and result[at : at + 1] not in ([], [1]) else at for at, size in batch
        ]
        matrix: Sources = [None, rank - 1] if index else [rank - 2, None]
        operands.append(axes + (matrix[::-1] if op.int_attr(flag) else matrix))
    return AxisMap(operands, [list(range(rank))], stretches=op.name.endswith(("V2", "V3")))


def _bias_add(op: Operation) -> AxisMap | None:
    rank = _rank(op.operands[0])
    if rank is None:
        return None
    channel = 1 if op.string_attr("data_format") == "NCHW" else rank - 1
    return AxisMap([list(range(rank)), [channel]], [list(range(rank))])


def _images(op: Operation) -> AxisMap | None:
    """Each image of a batch is treated by itself, unless a window reaches across the batch."""
    batch = (op.string_attr("data_format") or "N").find("N")
    for name in ("ksize", "strides", "dilations", "rates"):
        if name in op.attrs and list(op.attributes[name])[batch : batch + 1] != [1]:
            return None
    rank = _rank(op.operands[0]) or 0
    axes: Sources = [axis if axis == batch else None for axis in range(rank)]
    return AxisMap([axes], [axes]) if batch in axes else None


def _batch_norm(op: Operation) -> AxisMap | None:
    """In training, which is the default, it takes the mean of the batch."""
    return _images(op) if op.int_attr("is_training") == 0 else None


def _with_constant(rule: Callable[[Operation, int, list[int]], AxisMap | None], at: int) -> _Rule:
    """`rule` gets the rank of the first operand, and the integers of the operand `at`."""

    def apply(op: Operation) -> AxisMap | None:
        rank, integers = _rank(op.operands[0]), _integers(op.operands[at])
        return None if not rank or integers is None else rule(op, rank, integers)

    return apply


def _in_place(rank: int, touched: Sequence[int], operands: int = 1) -> AxisMap:
    worked = {axis % rank for axis in touched}
    axes: Sources = [None if axis in worked else axis for axis in range(rank)]
    return AxisMap([axes] * operands, [axes])


def _without(rank: int, dropped: Sequence[int]) -> AxisMap:
    axes = {axis % rank for axis in dropped}
    return _first_only(numbered(rank, list(axes)), rank - len(axes))


def _reduction(op: Operation, rank: int, axes: list[int]) -> AxisMap:
    return _in_place(rank, axes) if op.int_attr("keep_dims") else _without(rank, axes)


def _squeeze(op: Operation) -> AxisMap | None:
    """Without a list of axes it drops any of size 1, so the rank depends on each size."""
    rank = _rank(op.operands[0])
    axes = list(op.attributes["squeeze_dims"]) if "squeeze_dims" in op.attrs else []
    return _without(rank, axes) if rank and axes else None


def _expand_dims(op: Operation, rank: int, axes: list[int]) -> AxisMap:
    new = [axis % (rank + 1) for axis in axes]
    return _first_only([axis for axis in range(rank + 1) if axis not in new], rank + 1)


def _reshape(op: Operation, rank: int, shape: list[int]) -> AxisMap:
    """Only a leading -1 follows, and only if it stands for the first axis alone."""
    rest = axis_sizes(op.operands[0].type)[1:]
    is_carried = shape[:1] == [-1] and math.prod(size or 0 for size in rest) == math.prod(shape[1:])
    return _first_only([0] if is_carried else [], len(shape))


def _transpose(op: Operation, rank: int, permutation: list[int]) -> AxisMap:
    return AxisMap([list(range(rank))], [[axis % rank for axis in permutation]])


def _pad(op: Operation, rank: int, paddings: list[int]) -> AxisMap:
    return _in_place(rank, [at // 2 for at, size in enumerate(paddings) if size])


def _concat(op: Operation, rank: int, axes: list[int]) -> AxisMap:
    return _in_place(rank, axes, len(op.operands) - 1)


def _gather(op: Operation) -> AxisMap | None:
    """The axes of the indices take the place of the one that they index, as in an embedding."""
    rank, axes = _rank(op.operands[1]), _integers(op.operands[2]) if op.operands[2:] else [0]
    table = op.operands[0]
    held = len((_held_shape(table) or ()) if "Resource" in op.name else axis_sizes(table.type))
    if rank is None or not held or not axes or op.int_attr("batch_dims"):
        return None
    start = axes[0] % held
    rest: Sources = [
        None if axis == start else axis + (rank - 1) * (axis > start) for axis in range(held)
    ]
    operands = [[] if "Resource" in op.name else rest, numbered(rank, (), start)]
    return AxisMap(operands, [list(range(held + rank - 1))])


def _softmax(op: Operation) -> AxisMap:
    return broadcast_axes(op, touched=len(axis_sizes(op.results[0].type)) - 1)


def _each(names: str, rule: _Rule) -> dict[str, _Rule]:
    return dict.fromkeys(names.split(), rule)


_RULES: Final[dict[str, _Rule]] = {
    **_each("All Any ArgMax ArgMin Max Mean Min Prod Sum", _with_constant(_reduction, 1)),
    **_each("AvgPool AvgPool3D MaxPool MaxPool3D LRN DepthToSpace SpaceToDepth", _images),
    **_each("BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul", _matmul),
    **_each("BiasAdd BiasAddV1", _bias_add),
    **_each("Conv2D Conv3D DepthwiseConv2dNative Dilation2D", _images),
    **_each("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", _batch_norm),
    **_each("Gather GatherV2 ResourceGather", _gather),
    **_each("LogSoftmax Softmax", _softmax),
    **_each("MirrorPad Pad PadV2", _with_constant(_pad, 1)),
    **_each("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor", _images),
    "ConcatV2": _with_constant(_concat, -1),
    "ExpandDims": _with_constant(_expand_dims, 1),
    "Reshape": _with_constant(_reshape, 1),
    "Squeeze": _squeeze,
    "Transpose": _with_constant(_transpose, 1),
}
