"""What `tf` ops cost, and which of their operands give shapes, axes and paddings."""

from __future__ import annotations

from collections.abc import Callable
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
from skerry.ir.records import OpRecord

_Rule = Callable[[Operation], int | None]


def add_costs(record: OpRecord) -> None:
    record.flops = _FLOPS.get(record.name.partition(".")[2])
    positions, after_run = [], False
    for index, spec in enumerate(record.inputs):
        if spec.name in _SHAPE_INPUTS and not spec.size:
            positions.append(index - len(record.inputs) if after_run else index)
        after_run = after_run or bool(spec.size)
    record.shape_operands = tuple(positions)


def _matmul(op: Operation) -> int | None:
    shape = shape_of(op.operands[0])
    is_transposed = op.int_attr("transpose_a") or op.int_attr("adj_x")
    return times(2, shape[-2 if is_transposed else -1], elementwise(op)) if shape else None


def _convolution(kernel: int, image: int, skipped: int = 1) -> _Rule:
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


def _per_element(flops: int) -> _Rule:
    return lambda op: times(flops, elementwise(op))


def _alike(names: str, rule: _Rule) -> dict[str, _Rule]:
    return dict.fromkeys(names.split(), rule)


_FLOPS: Final = {
    **_alike(
        "Abs Add AddV2 Atan2 BiasAdd BitwiseAnd BitwiseOr BitwiseXor Cast Ceil ClipByValue Cos Div "
        "DivNoNan Elu Equal Erf Erfc Exp Expm1 Floor FloorDiv FloorMod Greater GreaterEqual "
        "IsFinite IsNan LeakyRelu LeftShift Less LessEqual Log Log1p LogicalAnd LogicalNot "
        "LogicalOr Maximum Minimum Mod Mul MulNoNan Neg NotEqual OneHot Pow RealDiv Reciprocal "
        "Relu Relu6 Relu6Grad ReluGrad RightShift Round Rsqrt RsqrtGrad Select SelectV2 Selu "
        "Sigmoid SigmoidGrad Sign Sin Softplus Sqrt SqrtGrad Square SquaredDifference Sub Tan Tanh "
        "TanhGrad",
        elementwise,
    ),
    **_alike(
        "AssignVariableOp Bitcast BroadcastArgs BroadcastGradientArgs BroadcastTo Concat "
        "ConcatOffset ConcatV2 DynamicStitch EnsureShape InvertPermutation "
        "ExpandDims Fill Gather GatherNd GatherV2 Identity IdentityN MirrorPad NoOp OnesLike Pack "
        "Pad PadV2 Range Rank ReadVariableOp Reshape ResourceGather ReverseV2 Shape ShapeN Size "
        "Slice Split SplitV Squeeze StopGradient StridedSlice StridedSliceGrad Tile Transpose "
        "Unpack VarHandleOp ZerosLike",
        no_flops,
    ),
    **_alike("All Any ArgMax ArgMin BiasAddGrad Max Mean Min Prod Sum", reduction),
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
_SHAPE_NAMES: Final = (
    "axis begin block_shape concat_dim crops depth dim dimension dims end filter_sizes input_shape "
    "input_sizes k ksize multiples num_segments orig_input_shape paddings perm reduction_indices "
    "shape size size_splits split_dim strides"
)
_SHAPE_INPUTS: Final = frozenset(_SHAPE_NAMES.split())
"""The names in TensorFlow's op registry of inputs that a compiler must know."""
