"""What `tf` ops cost."""

from __future__ import annotations

from math import prod
from typing import Final

from skerry.dialects.flop_rules import (
    elements_of,
    elementwise,
    no_flops,
    reduction,
    shape_of,
    sorting,
    times,
)
from skerry.ir.attributes import ArrayAttr, IntegerAttr
from skerry.ir.core import Operation
from skerry.ir.records import ELEMENTWISE, MOVES_DATA, READS_SHAPES, REDUCES, FlopRule, OpRecord


def flop_rule(record: OpRecord) -> FlopRule | None:
    by_trait = [rule for trait, rule in _BY_TRAIT.items() if record.has(trait)]
    return _FLOPS.get(record.name.partition(".")[2]) or next(iter(by_trait), None)


def _matmul(op: Operation) -> int | None:
    shape = shape_of(op.operands[0])
    is_transposed = op.int_attr("transpose_a") or op.int_attr("adj_x")
    return times(2, shape[-2 if is_transposed else -1], elementwise(op)) if shape else None


def _convolution(kernel: int, image: int, skipped: int = 1) -> FlopRule:
    """The places of the kernel and of the convolved image among the operands, or -1 for the result.

    Each element of that image sums over all but the last `skipped` dimensions of the kernel.
    """

    def rule(op: Operation) -> int | None:
        values = (*op.operands, op.results[0])
        shape = shape_of(values[kernel])
        return times(2, prod(shape[:-skipped]), elements_of(values[image])) if shape else None

    return rule


def _pooling(op: Operation) -> int | None:
    sizes = op.attrs.get("ksize")
    if not isinstance(sizes, ArrayAttr):
        return None
    window = prod(size.value for size in sizes.elements if isinstance(size, IntegerAttr))
    return times(window - 1, elementwise(op))


def _einsum(op: Operation) -> int | None:
    """Twice the product of the sizes of all indices. The result has those of an ellipsis."""
    inputs, _, output = (op.string_attr("equation") or "").replace(" ", "").partition("->")
    summed: dict[str, int] = {}
    for indices, value in zip(inputs.split(","), op.operands, strict=False):
        shape = shape_of(value)
        if shape is None:
            return None
        first, _, last = indices.partition("...")
        summed.update(zip(first, shape, strict=False))
        summed.update(zip(reversed(last), reversed(shape), strict=False))
    depth = prod(size for index, size in summed.items() if index not in output)
    return times(len(op.operands), depth, elementwise(op))


def _per_element(flops: int) -> FlopRule:
    return lambda op: times(flops, elementwise(op))


def _alike(names: str, rule: FlopRule) -> dict[str, FlopRule]:
    return dict.fromkeys(names.split(), rule)


_BY_TRAIT: Final[dict[int, FlopRule]] = {
    MOVES_DATA | READS_SHAPES: no_flops,
    ELEMENTWISE: elementwise,
    REDUCES: reduction,
}
_FLOPS: Final = {
    **_alike("BiasAdd OneHot Select", elementwise),
    **_alike(
        "AssignVariableOp Bitcast BroadcastArgs BroadcastGradientArgs ConcatOffset "
        "InvertPermutation NoOp Range ReadVariableOp ResourceGather StridedSliceGrad VarHandleOp",
        no_flops,
    ),
    **_alike("BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul", _matmul),
    **_alike("AvgPool AvgPool3D MaxPool MaxPool3D", _pooling),
    **_alike("Conv2D Conv3D", _convolution(1, -1)),
    **_alike("Conv2DBackpropInput Conv3DBackpropInputV2", _convolution(1, 2)),
    **_alike("Conv2DBackpropFilter Conv3DBackpropFilterV2", _convolution(-1, 2)),
    **_alike("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", _per_element(2)),
    **_alike("LogSoftmax Softmax", _per_element(5)),
    **_alike("AssignAddVariableOp AssignSubVariableOp", lambda op: elements_of(op.operands[1])),
    "AddN": lambda op: times(len(op.operands) - 1, elementwise(op)),
    "DepthwiseConv2dNative": _convolution(1, -1, 2),
    "DepthwiseConv2dNativeBackpropFilter": _convolution(-1, 2, 2),
    "DepthwiseConv2dNativeBackpropInput": _convolution(1, 2, 2),
    "Einsum": _einsum,
    "TopKV2": sorting,
}
