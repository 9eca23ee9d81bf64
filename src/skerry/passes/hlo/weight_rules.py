"""Rules that fold batch norms, scales and shifts into the weights of convolutions and dots."""

from __future__ import annotations

from typing import Any

import numpy as np

from skerry.build.builder import Builder
from skerry.dialects.hlo.axes import carried_axes
from skerry.ir.arrays import dtype_of
from skerry.ir.core import Operation, Value
from skerry.ir.types import F32, F64
from skerry.passes.hlo.rule_sets import (
    RuleSet,
    constant_array,
    element_of,
    is_static,
    rebuilt,
    shape_of,
    spread_constant,
)
from skerry.rewrite.rewrite_rules import Match

WEIGHT_RULES = rule = RuleSet()

_LEAST_FACTOR = 1e-15
"""With less, the weights could underflow."""


def _product(b: Any, x: Any, w: Any) -> Any:
    return b.named("y", b.either(b.stablehlo.convolution(x, w), b.stablehlo.dot_general(x, w)))


def _shifted(b: Any, y: Any, shift: Any) -> Any:
    return b.named("shifted", b.either(b.stablehlo.add(y, shift), b.stablehlo.subtract(y, shift)))


def _scaled_product(b: Any, x: Any, w: Any, shift: Any, scale: Any) -> Any:
    y = _product(b, x, w)
    inner = b.either(y, _shifted(b, y, shift))
    return b.either(b.stablehlo.multiply(inner, scale), b.stablehlo.divide(inner, scale))


@rule(_scaled_product, copy=False)
def scaled_product(
    b: Builder, y: Value, shift: Value | None, shifted: Value | None, scale: Value, match: Match
) -> Value | None:
    factor = _wide(scale)
    if factor is not None and match.root.name == "stablehlo.divide":
        factor = 1 / factor if factor.all() else None
    offset = np.zeros(()) if shifted is None else _signed(shifted, shift)
    if factor is None or offset is None or np.abs(factor).max() < _LEAST_FACTOR:
        return None
    return _affine(b, y, factor, None if shift is None else offset * factor, shift)


def _shifted_twice(b: Any, x: Any, w: Any, shift: Any, more: Any) -> Any:
    inner = _shifted(b, _product(b, x, w), shift)
    return b.either(b.stablehlo.add(inner, more), b.stablehlo.subtract(inner, more))


@rule(_shifted_twice, copy=False)
def shifted_twice(
    b: Builder, y: Value, shift: Value, shifted: Value, more: Value, match: Match
) -> Value | None:
    first, second = _signed(shifted, shift), _signed(match.root.result, more)
    if first is None or second is None or (first + second).size > max(first.size, second.size):
        return None
    # Adding a large number and taking it away again is a way to round.
    cancels = np.abs(first + second).max() < 1e-3 * np.abs(first).max()
    return None if cancels else _plus(b, y, first + second, more)


def _batch_norm(
    b: Any, x: Any, w: Any, shift: Any, scale: Any, bias: Any, mean: Any, var: Any
) -> Any:
    y = _product(b, x, w)
    return b.stablehlo.batch_norm_inference(
        b.either(y, _shifted(b, y, shift)), scale, bias, mean, var
    )


@rule(_batch_norm, copy=False)
def batch_norm(
    b: Builder, y: Value, shift: Value | None, shifted: Value | None, match: Match
) -> Value | None:
    op, axis = match.root, match.root.attributes["feature_index"]
    arrays = [_wide(operand) for operand in op.operands[1:]]
    offset = np.zeros(()) if shifted is None else _signed(shifted, shift)
    if offset is None or any(array is None for array in arrays):
        return None
    along = [-1 if other == axis else 1 for other in range(len(shape_of(y)))]
    scale, bias, mean, variance = (array.reshape(along) for array in arrays)
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + op.attributes["epsilon"])
        return _affine(b, y, factor, (offset - mean) * factor + bias, op.operands[2])


def _wide(value: Value | None) -> Any:
    """In a 16-bit type, rounding the weights again would cost accuracy."""
    is_wanted = value is not None and element_of(value) in (F32, F64)
    array = constant_array(value) if value is not None and is_wanted else None
    is_usable = array is not None and array.size and np.isfinite(array).all()
    return array.astype(float) if array is not None and is_usable else None


def _signed(shifted: Value, shift: Value | None) -> Any:
    array = _wide(shift)
    is_subtracted = shifted.op is not None and shifted.op.name == "stablehlo.subtract"
    return -array if array is not None and is_subtracted else array


def _affine(b: Builder, y: Value, factor: Any, offset: Any, named_as: Value | None) -> Value | None:
    """`y * factor + offset`, with the factor in a weight of the op that gives `y`."""
    op = y.op
    assert op is not None
    varying = [axis for axis, size in enumerate(factor.shape) if size != 1]
    for index in (1, 0):
        weight, sources = op.operands[index], _result_axes(op, index)
        is_own = weight.use_count == 1 and element_of(weight) is element_of(y)
        array = constant_array(weight) if is_own and set(varying) <= set(sources) else None
        if array is None or not is_static(y):
            continue
        order = [axis for axis in sources if axis in varying]
        spread = factor.squeeze().transpose([varying.index(axis) for axis in order])
        along = [factor.shape[axis] if axis in varying else 1 for axis in sources]
        scaled = _constant(b, array * spread.reshape(along), weight, weight)
        if scaled is not None:
            operands = [scaled if at == index else x for at, x in enumerate(op.operands)]
            product = rebuilt(b, op, operands, shape_of(y))
            return product if offset is None else _plus(b, product, offset, named_as)
    return None


def _result_axes(op: Operation, index: int) -> list[Any]:
    """The axis of the result that each axis of an operand becomes, or None."""
    if op.name == "stablehlo.dot_general":
        carried = carried_axes(op)
        return list(carried.operands[index]) if carried else []
    numbers = op.attributes["dimension_numbers"]
    axes: list[Any] = [None] * len(shape_of(op.result))
    if index == 1:
        axes[numbers["kernel_output_feature_dimension"]] = numbers["output_feature_dimension"]
    return axes


def _plus(b: Builder, y: Value, offset: Any, named_as: Value | None) -> Value | None:
    bias = _constant(b, offset, y, named_as) if is_static(y) else None
    return None if bias is None else b.stablehlo.add(y, bias)


def _constant(b: Builder, array: Any, like: Value, named_as: Value | None) -> Value | None:
    """None if it overflows. It keeps the name of the weight that it replaces."""
    with np.errstate(over="ignore"):
        array = array.astype(dtype_of(element_of(like)))
    if not np.isfinite(array).all():
        return None
    value = spread_constant(b, array, shape_of(like), element_of(like))
    if named_as is not None:
        _stored(value).copy_location(_stored(named_as))
    return value


def _stored(value: Value) -> Operation:
    assert value.op is not None
    return _stored(value.op.operands[0]) if value.op.operands else value.op
