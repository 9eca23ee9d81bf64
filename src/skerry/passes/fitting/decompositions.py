"""The table of ways to say one op in others. None of them costs accuracy."""

from __future__ import annotations

import math
from typing import Any

from skerry.build.builder import Builder
from skerry.ir.core import Value
from skerry.ir.diagnostics import Error
from skerry.ir.types import F32, F64, FloatType, IntegerType
from skerry.passes.hlo.rule_sets import (
    RuleSet,
    constant_array,
    element_of,
    is_static,
    rebuilt,
    reshaped,
    shape_of,
)
from skerry.passes.layers.patterns import rational_erf
from skerry.rewrite.rewrite_rules import Match, Rule

DECOMPOSITIONS = rule = RuleSet()
USERS_DECOMPOSITIONS: list[Rule] = []

_MOST_PIECES = 32
_LONGEST_SHAPE = 16


def register_decomposition(decomposition: Rule) -> Rule:
    """Let `--fit` try this `Rule`, before its own, on each op that the back end lacks.

    It is kept only if the back end has all the ops that it builds, or they can be fitted in turn.
    """
    if not isinstance(decomposition, Rule):
        raise Error(f"a decomposition is a skerry.Rule, not {type(decomposition).__name__}")
    USERS_DECOMPOSITIONS.append(decomposition)
    return decomposition


def _is_float(x: Value) -> bool:
    """The smallest floats lack infinities or a sign."""
    element = element_of(x)
    return isinstance(element, FloatType) and element.width >= 16 and is_static(x)


def _is_signed(x: Value) -> bool:
    """A few integers may be part of a shape, which XLA can refine only through certain ops."""
    element = element_of(x)
    is_whole = isinstance(element, IntegerType) and element.prefix != "ui" and element.width > 1
    return _is_float(x) or (is_whole and is_static(x) and math.prod(shape_of(x)) > _LONGEST_SHAPE)


# Arithmetic


@rule(lambda b, x: b.stablehlo.logistic(x))
def logistic(b: Builder, x: Value) -> Value | None:
    return 1 / (1 + b.stablehlo.exponential(-x)) if _is_float(x) else None


@rule(lambda b, x: b.stablehlo.rsqrt(x))
def rsqrt(b: Builder, x: Value) -> Value | None:
    return 1 / b.stablehlo.sqrt(x) if _is_float(x) else None


@rule(lambda b, x: b.stablehlo.sqrt(x))
def sqrt(b: Builder, x: Value) -> Value | None:
    return 1 / b.stablehlo.rsqrt(x) if _is_float(x) else None


@rule(lambda b, x: b.chlo.erf(x))
def erf(b: Builder, x: Value) -> Any:
    if not _is_float(x) or element_of(x) is F64:
        return None
    if element_of(x) is F32:
        return rational_erf(b, x)
    return b.stablehlo.convert(rational_erf(b, b.stablehlo.convert(x, F32)), element_of(x))


@rule(lambda b, x: b.chlo.square(x))
def square(b: Builder, x: Value) -> Value | None:
    return b.stablehlo.multiply(x, x) if _is_signed(x) else None


@rule(lambda b, x, exponent: b.stablehlo.power(x, b.constant(exponent)))
def small_power(b: Builder, x: Value, exponent: float) -> Value | None:
    if not _is_float(x) or exponent not in (-1, 1, 2, 3, 4):
        return None
    power = 1 / x if exponent == -1 else x
    for _ in range(int(exponent) - 1):
        power = b.stablehlo.multiply(power, x)
    return power


@rule(lambda b, x: b.stablehlo.negate(x))
def negate(b: Builder, x: Value) -> Value | None:
    return b.stablehlo.multiply(x, -1) if _is_signed(x) else None


@rule(lambda b, x: b.stablehlo.negate(x))
def negate_by_subtracting(b: Builder, x: Value) -> Value | None:
    return b.stablehlo.subtract(-0.0, x) if _is_float(x) else None


@rule(lambda b, x, y: b.stablehlo.subtract(x, y))
def subtract(b: Builder, x: Value, y: Value) -> Value | None:
    return b.stablehlo.add(x, b.stablehlo.negate(y)) if _is_signed(x) else None


@rule(lambda b, x, divisor: b.stablehlo.divide(x, b.constant(divisor)))
def divide_by_constant(b: Builder, x: Value, divisor: float) -> Value | None:
    is_safe = _is_float(x) and element_of(x) in (F32, F64) and 1e-37 < abs(divisor) < 1e37
    return b.stablehlo.multiply(x, 1 / divisor) if is_safe else None


@rule(lambda b, x: b.stablehlo.abs(x))
def absolute(b: Builder, x: Value) -> Value | None:
    return b.stablehlo.maximum(x, b.stablehlo.negate(x)) if _is_signed(x) else None


@rule(lambda b, low, x, high: b.stablehlo.clamp(low, x, high))
def clamp(b: Builder, low: Value, x: Value, high: Value) -> Value | None:
    h = b.stablehlo
    if not is_static(x):
        return None
    low, high = (y if y.type is x.type else h.broadcast_in_dim(y, x.type, []) for y in (low, high))
    return h.minimum(h.maximum(x, low), high)


@rule(lambda b, x, y: b.stablehlo.maximum(x, y))
def maximum_as_clamp(b: Builder, x: Value, y: Value) -> Value | None:
    return b.stablehlo.clamp(y, x, math.inf) if _is_float(x) else None


@rule(lambda b, x, y: b.stablehlo.minimum(x, y))
def minimum_as_clamp(b: Builder, x: Value, y: Value) -> Value | None:
    return b.stablehlo.clamp(-math.inf, x, y) if _is_float(x) else None


@rule(lambda b, x, y: b.stablehlo.maximum(x, y))
def maximum(b: Builder, x: Value, y: Value) -> Value | None:
    return -b.stablehlo.minimum(-x, -y) if _is_float(x) else None


@rule(lambda b, x, y: b.stablehlo.minimum(x, y))
def minimum(b: Builder, x: Value, y: Value) -> Value | None:
    return -b.stablehlo.maximum(-x, -y) if _is_float(x) else None


@rule(lambda b, x, scale, bias, mean, v: b.stablehlo.batch_norm_inference(x, scale, bias, mean, v))
def batch_norm(
    b: Builder, x: Value, scale: Value, bias: Value, mean: Value, v: Value, match: Match
) -> Value | None:
    given = match.root.attributes

    def spread(y: Value) -> Value:
        return b.stablehlo.broadcast_in_dim(y, shape_of(x), [given["feature_index"]])

    if not _is_float(x) or any(y.type is not v.type for y in (scale, bias, mean)):
        return None
    factor = scale * b.stablehlo.rsqrt(v + given["epsilon"])
    return (x - spread(mean)) * spread(factor) + spread(bias)


# Convolutions and dots


@rule(lambda b, x, kernel: b.stablehlo.convolution(x, kernel))
def pointwise_convolution(b: Builder, x: Value, kernel: Value, match: Match) -> Value | None:
    """A 1x1 convolution is a dot, after a slice if it has strides."""
    op, h = match.root, b.stablehlo
    given, numbers = op.attributes, op.attributes["dimension_numbers"]
    features = [numbers[f"kernel_{side}_feature_dimension"] for side in ("input", "output")]
    spatial, shape = numbers["input_spatial_dimensions"], shape_of(x)
    if given["feature_group_count"] * given["batch_group_count"] != 1 or not is_static(x, kernel):
        return None
    if any(shape_of(kernel)[axis] != 1 for axis in numbers["kernel_spatial_dimensions"]):
        return None
    if any(map(any, given.get("padding", ()))) or set(given.get("lhs_dilation", ())) - {1}:
        return None
    steps = dict(zip(spatial, given.get("window_strides", ()), strict=False))
    if set(steps.values()) - {1}:
        x = h.slice(x, [0] * len(shape), shape, [steps.get(n, 1) for n in range(len(shape))])
    matrix = reshaped(b, kernel, [shape_of(kernel)[axis] for axis in sorted(features)])
    product = h.dot_general(
        x,
        matrix,
        element=element_of(op.result),
        lhs_contracting_dimensions=[numbers["input_feature_dimension"]],
        rhs_contracting_dimensions=[int(features[0] > features[1])],
        attributes={name: op.attrs.get(name) for name in ["precision_config"] if name in op.attrs},
    )
    places = dict(zip(spatial, numbers["output_spatial_dimensions"], strict=True))
    places[numbers["input_batch_dimension"]] = numbers["output_batch_dimension"]
    targets = [*[places[axis] for axis in sorted(places)], numbers["output_feature_dimension"]]
    return transposed(b, product, [targets.index(axis) for axis in range(len(shape))])


@rule(lambda b, x, kernel: b.stablehlo.convolution(x, kernel))
def convolution_of_one_more_axis(b: Builder, x: Value, kernel: Value, match: Match) -> Value | None:
    """Many back ends convolve only images, and a signal is an image of width 1."""
    op, shape = match.root, shape_of(match.root.result)
    if len(shape) != 3 or not is_static(x, kernel):
        return None
    neutral = {"padding": [0, 0], "window_reversal": False}
    windows = ("window_strides", "lhs_dilation", "rhs_dilation", *neutral)
    given = {name: op.attributes[name] for name in windows if name in op.attrs}
    changed: dict[str, Any] = {
        name: [*(value.tolist() if name == "padding" else value), neutral.get(name, 1)]
        for name, value in given.items()
    }
    numbers = op.attributes["dimension_numbers"]
    changed["dimension_numbers"] = {n: [*v, 3] if "spatial" in n else v for n, v in numbers.items()}
    operands = [reshaped(b, y, (*shape_of(y), 1)) for y in (x, kernel)]
    return reshaped(b, rebuilt(b, op, operands, (*shape, 1), **changed), shape)


@rule(lambda b, x, y: b.stablehlo.dot(x, y))
def dot(b: Builder, x: Value, y: Value, match: Match) -> Value:
    summed = {
        "lhs_contracting_dimensions": [len(shape_of(x)) - 1],
        "rhs_contracting_dimensions": [0],
    }
    attributes = {**match.root.attrs.entries, "dot_dimension_numbers": summed}
    return b.create("stablehlo.dot_general", [x, y], match.root.result_types, attributes).result


def transposed(b: Builder, x: Value, order: list[int]) -> Value:
    return x if order == sorted(order) else b.stablehlo.transpose(x, order)


# Moving elements


@rule(lambda b, x, fill, low, high, inside: b.stablehlo.pad(x, fill, low, high, inside))
def pad(
    b: Builder, x: Value, fill: Value, low: list[int], high: list[int], inside: list[int]
) -> Value | None:
    if any(inside) or min(low + high, default=0) < 0 or not is_static(x):
        return None
    for axis, sizes in enumerate(zip(low, high, strict=True)):
        shapes = [(*shape_of(x)[:axis], size, *shape_of(x)[axis + 1 :]) for size in sizes]
        ends = [[b.stablehlo.broadcast_in_dim(fill, s, [])] if s[axis] else [] for s in shapes]
        x = b.stablehlo.concatenate([*ends[0], x, *ends[1]], axis) if any(sizes) else x
    return x


@rule(lambda b, x, axes: b.stablehlo.reverse(x, axes))
def reverse(b: Builder, x: Value, axes: list[int]) -> Value | None:
    if not is_static(x) or not all(0 < shape_of(x)[axis] <= _MOST_PIECES for axis in axes):
        return None
    for axis in axes:
        x = _joined(b, x, axis, [range(n, n + 1) for n in reversed(range(shape_of(x)[axis]))])
    return x


@rule(lambda b, x, indices: b.stablehlo.gather(x, indices))
def gather_at_constants(b: Builder, x: Value, indices: Value, match: Match) -> Value | None:
    """Taking whole slices along one axis, as a roll or a reflection does, in a few runs."""
    import numpy as np

    op, array, shape = match.root, constant_array(indices), shape_of(x)
    numbers, result = op.attributes["dimension_numbers"], shape_of(op.result)
    if array is None or len(numbers["start_index_map"]) != 1 or not is_static(x, op.result):
        return None
    (axis,) = numbers["start_index_map"]
    count = len(result) - len(shape) + 1
    is_take = (
        numbers["collapsed_slice_dims"] == [axis]
        and numbers["offset_dims"] == [*range(axis), *range(axis + count, len(result))]
        and op.attributes["slice_sizes"] == [*shape[:axis], 1, *shape[axis + 1 :]]
    )
    runs: list[range] = []
    for index in np.broadcast_to(array, shape_of(indices)).ravel().tolist() if is_take else ():
        at = min(max(index, 0), shape[axis] - 1)
        start = runs.pop().start if runs and runs[-1].stop == at else at
        runs.append(range(start, at + 1))
    return reshaped(b, _joined(b, x, axis, runs), result) if 0 < len(runs) <= _MOST_PIECES else None


def _joined(b: Builder, x: Value, axis: int, runs: list[range]) -> Value:
    before, after, pieces = shape_of(x)[:axis], shape_of(x)[axis + 1 :], []
    for run in runs:
        starts = [*[0] * len(before), run.start, *[0] * len(after)]
        pieces.append(b.stablehlo.slice(x, starts, [*before, run.stop, *after]))
    return b.stablehlo.concatenate(pieces, axis) if len(pieces) > 1 else pieces[0]


@rule(lambda b, x: b.either(b.stablehlo.transpose(x), b.stablehlo.broadcast_in_dim(x)))
def move_of_unit_axes(b: Builder, x: Value, match: Match) -> Value | None:
    op = match.root
    order = op.attributes.get("permutation") or op.attributes.get("broadcast_dimensions", [])
    sizes = shape_of(op.result if "permutation" in op.attrs else x)
    moved = [axis for axis, size in zip(order, sizes, strict=True) if size != 1]
    is_same = is_static(x, op.result) and math.prod(shape_of(x)) == math.prod(shape_of(op.result))
    return reshaped(b, x, shape_of(op.result)) if is_same and moved == sorted(moved) else None
