"""What TensorFlow's commonest ops compute, and the shapes that some others give.

Its types often leave shapes open, so they follow from the operands here. An op that could raise on
some values has no rule: a rule would not show that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Final

from skerry.checker.algebra import tensors
from skerry.checker.algebra.hlo_rules import Rule, Use
from skerry.checker.algebra.nodes import BOOLEAN
from skerry.checker.algebra.tensors import Tensor, Window, apply, require

_KINDS: Final = """
    Abs:abs Add:add AddV2:add BitwiseAnd:and BitwiseOr:or BitwiseXor:xor Ceil:ceil Cos:cosine
    Erf:erf Erfc:erfc Exp:exponential Expm1:exponential_minus_one Floor:floor Invert:not
    IsFinite:is_finite Log:log Log1p:log_plus_one LogicalAnd:and LogicalNot:not LogicalOr:or
    Maximum:maximum Minimum:minimum Mul:multiply Neg:negate Pow:power Rsqrt:rsqrt SelectV2:select
    Sigmoid:logistic Sin:sine Sqrt:sqrt Sub:subtract Tanh:tanh
"""
_DIRECTIONS: Final = "Equal:EQ Greater:GT GreaterEqual:GE Less:LT LessEqual:LE NotEqual:NE"
_REDUCTIONS: Final = "All:and Any:or Prod:multiply Sum:add"


def _table(text: str, rule: Callable[[str, Use], Tensor]) -> dict[str, Rule]:
    pairs = [entry.split(":") for entry in text.split()]
    return {name: partial(rule, word) for name, word in pairs}


def _axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank)
    return axis % rank


def _reduction(kind: str, use: Use) -> Tensor:
    x, listed = use.operands
    # Some kernels sum narrow floats in float32, and others do not.
    require(not x.element.is_narrow)
    axes = [_axis(axis, x.rank) for axis in listed.integers()]
    found = x.reduce(kind, axes)
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return found.reshape(kept) if use.attributes.get("keep_dims") else found


def _mean(use: Use) -> Tensor:
    require(use.element.is_float)
    total = _reduction("add", use)
    return apply("divide", total, total.like(use.operands[0].view.size // total.view.size))


def _divide(use: Use) -> Tensor:
    x, y = use.operands
    require(x.element.is_float or (x.view.node.bounds[0] >= 0 and y.view.node.bounds[0] > 0))
    return apply("divide", x, y)


def _floor_divide(use: Use) -> Tensor:
    require(not use.element.is_float)
    return _divide(use)


def _cast(use: Use) -> Tensor:
    (x,) = use.operands
    # What a float outside an integer type becomes depends on the processor.
    require(use.element.is_float or use.element is BOOLEAN or not x.element.is_float)
    return x.convert(use.element)


def _square(x: Tensor) -> Tensor:
    return apply("multiply", x, x)


def _reshape(use: Use) -> Tensor:
    x, sizes = use.operands[0], use.operands[1].integers()
    rest = x.view.size // max(1, -math.prod(sizes))
    return x.reshape([rest if size == -1 else size for size in sizes])


def _expand(x: Tensor, axis: int) -> Tensor:
    axis = _axis(axis, x.rank + 1)
    return x.reshape((*x.shape[:axis], 1, *x.shape[axis:]))


def _squeeze(use: Use) -> Tensor:
    (x,) = use.operands
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    return x.reshape(
        x.without([_axis(axis, x.rank) for axis in use.integers("squeeze_dims", ones)])
    )


def _tile(use: Use) -> Tensor:
    x, counts = use.operands[0], use.operands[1].integers()
    require(len(counts) == x.rank)
    pairs = list(zip(counts, x.shape, strict=True))
    wide = x.broadcast([size for pair in pairs for size in pair], range(1, 2 * x.rank, 2))
    return wide.reshape([count * size for count, size in pairs])


def _concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    require(len({part.rank for part in parts}) == 1)
    return tensors.concatenate(parts, _axis(axis, parts[0].rank))


def _pack(use: Use) -> Tensor:
    axis = use.attributes.get("axis", 0)
    return _concatenate([_expand(one, axis) for one in use.operands], axis)


def _slice(use: Use) -> Tensor:
    x, starts, sizes = use.operands[0], use.operands[1].integers(), use.operands[2].integers()
    require(len(starts) == len(sizes) == x.rank)
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        x = x.slice(axis, start, x.shape[axis] - start if size == -1 else size)
    return x


def _pad(use: Use) -> Tensor:
    x, amounts = use.operands[0], use.operands[1].integers()
    require(len(amounts) == 2 * x.rank and min(amounts) >= 0)
    for axis in range(x.rank):
        x = x.pad(
            tensors.constant(use.graph, 0, x.element), axis, *amounts[2 * axis : 2 * axis + 2]
        )
    return x


def _is_channels_last(use: Use) -> bool:
    return bool(use.attributes.get("data_format", "NHWC") == "NHWC")


def _bias_add(use: Use) -> Tensor:
    x, bias = use.operands
    require(x.rank >= 2 and bias.shape == (x.shape[-1 if _is_channels_last(use) else 1],))
    return apply("add", x, bias.broadcast(x.shape, [x.rank - 1 if _is_channels_last(use) else 1]))


def _matmul(use: Use) -> Tensor:
    x, y = use.operands
    left = "ki" if use.attributes.get("transpose_a") else "ik"
    right = "jk" if use.attributes.get("transpose_b") else "kj"
    return tensors.einsum(x, left, y, right, "ij", use.element)


def _windows(use: Use, shape: Sequence[int], sizes: Sequence[int]) -> list[Window]:
    """For an image whose `shape` has the channels last, once they come second."""
    padding = use.attributes.get("padding")
    strides, dilations = use.integers("strides"), use.integers("dilations", [1] * 4)
    require(_is_channels_last(use) and padding in ("SAME", "VALID"))
    require(len(shape) == len(strides) == len(dilations) == 4 and len(sizes) == 2)
    require(strides[::3] == dilations[::3] == [1, 1] and min(strides + dilations) > 0)
    windows = []
    for at, size in enumerate(sizes, 1):
        reach = (size - 1) * dilations[at] + 1
        extra = max(0, reach - 1 - (shape[at] - 1) % strides[at]) if padding == "SAME" else 0
        windows.append(Window(at + 1, size, strides[at], extra // 2, -(-extra // 2), dilations[at]))
    return windows


def _conv2d(use: Use) -> Tensor:
    x, kernel = use.operands
    windows = _windows(use, x.shape, kernel.shape[:-2])
    x, kernel = x.transpose([0, 3, 1, 2]), kernel.transpose([3, 2, 0, 1])
    return tensors.convolve(x, kernel, windows, 1, use.element).transpose([0, 2, 3, 1])


def _pooled_shape(use: Use) -> Sequence[int]:
    (x,), sizes = use.operands, use.integers("ksize")
    require(sizes[::3] == [1, 1])
    windows = _windows(use, x.shape, sizes[1:3])
    places = [(x.shape[w.axis - 1] + w.low + w.high - w.size) // w.stride + 1 for w in windows]
    return (x.shape[0], *places, x.shape[3])


def _unary(rule: Callable[[Tensor], Tensor]) -> Rule:
    return lambda use: rule(use.operands[0])


RULES: Final[dict[str, Rule]] = {
    **_table(_KINDS, lambda kind, use: apply(kind, *use.operands)),
    **_table(_DIRECTIONS, lambda way, use: apply("compare", *use.operands, detail=way)),
    **_table(_REDUCTIONS, _reduction),
    "AddN": lambda use: reduce(partial(apply, "add"), use.operands),
    "BiasAdd": _bias_add,
    "BroadcastTo": lambda use: use.operands[0].broadcast(use.operands[1].integers()),
    "Cast": _cast,
    "ConcatV2": lambda use: _concatenate(use.operands[:-1], use.operands[-1].integers()[0]),
    "Conv2D": _conv2d,
    "Div": _divide,
    "ExpandDims": lambda use: _expand(use.operands[0], use.operands[1].integers()[0]),
    "Fill": lambda use: use.operands[1].broadcast(use.operands[0].integers(), ()),
    "FloorDiv": _floor_divide,
    "MatMul": _matmul,
    "Mean": _mean,
    "OnesLike": _unary(lambda x: x.like(1)),
    "Pack": _pack,
    "Pad": _pad,
    "RealDiv": _divide,
    "Reciprocal": lambda use: _divide(
        use._replace(operands=[use.operands[0].like(1), *use.operands])
    ),
    "Relu": _unary(lambda x: apply("maximum", x, x.like(0))),
    "Relu6": _unary(lambda x: tensors.clamp(x.like(0), x, x.like(6))),
    "Reshape": _reshape,
    "Shape": lambda use: tensors.constant(use.graph, use.operands[0].shape, use.element),
    "Slice": _slice,
    "Square": _unary(_square),
    "SquaredDifference": lambda use: _square(apply("subtract", *use.operands)),
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": lambda use: use.operands[0].transpose(use.operands[1].integers()),
    "ZerosLike": _unary(lambda x: x.like(0)),
}

_LIKE_FIRST: Final = """
    CheckNumerics Elu EluGrad LeakyRelu LeakyReluGrad LogSoftmax MaxPoolGrad PreventGradient
    Relu6Grad ReluGrad RsqrtGrad Selu SigmoidGrad Softmax Softplus SqrtGrad StopGradient TanhGrad
"""
SHAPES: Final[dict[str, Callable[[Use, int], Sequence[int]]]] = {
    **dict.fromkeys(_LIKE_FIRST.split(), lambda use, at: use.operands[0].shape),
    "AvgPool": lambda use, at: _pooled_shape(use),
    "BiasAddGrad": lambda use, at: [use.operands[0].shape[-1 if _is_channels_last(use) else 1]],
    "Conv2DBackpropFilter": lambda use, at: use.operands[1].integers(),
    "Conv2DBackpropInput": lambda use, at: use.operands[0].integers(),
    "MaxPool": lambda use, at: _pooled_shape(use),
    "SparseSoftmaxCrossEntropyWithLogits": lambda use, at: use.operands[0].shape[: 1 + at],
}
"""The shape of each result of an op that has no rule, so that the ops after it can be read."""
