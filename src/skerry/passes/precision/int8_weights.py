"""Storing the weights of dots and convolutions as int8, with a scale for each channel."""

from __future__ import annotations

from collections.abc import Collection
from itertools import accumulate, pairwise
from operator import mul

import numpy as np

from skerry.build.builder import Builder
from skerry.dialects.hlo.structs import fields
from skerry.ir.arrays import from_array, to_array
from skerry.ir.axes import axis_sizes
from skerry.ir.core import Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.types import F32
from skerry.passes.precision.flow import Flow, Role
from skerry.passes.precision.layers import kind_of

_STEPS = 127


def quantize_weights(flow: Flow, kept: Collection[Operation]) -> int:
    """Returns the number of weights that changed. One that a `kept` op takes or is stays."""
    pinned = flow.upstream(
        [
            value
            for op in kept
            if op in flow.roles or not op.operands
            for value in op.operands or op.results
        ]
    )
    summed: dict[Value, set[int]] = {}
    for op, role in flow.roles.items():
        for at in range(2) if role is Role.MATRIX and op not in kept else ():
            _trace(flow, op.operands[at], _summed_axes(op, at), summed)
    weights = [value for value in flow.constants if value in summed and value not in pinned]
    return sum(_quantize(value, flow.constants[value], summed[value]) for value in weights)


def _summed_axes(op: Operation, at: int) -> set[int]:
    """The axes of an operand that one element of the result sums over. The others are channels."""
    axes = range(len(axis_sizes(op.operands[at].type)))
    if kind_of(op) == "dot":
        return {0 if at else axes[-1]}
    if kind_of(op) == "dot_general":
        numbers = fields(op.attrs.entries["dot_dimension_numbers"])
        return set(numbers["rhs_contracting_dimensions" if at else "lhs_contracting_dimensions"])
    numbers = fields(op.attrs.entries["dimension_numbers"])
    return set(axes) - {
        numbers["kernel_output_feature_dimension" if at else "input_batch_dimension"]
    }


def _trace(flow: Flow, start: Value, axes: set[int], summed: dict[Value, set[int]]) -> None:
    """Note these axes of `start`, and the same axes of all that it is carried from."""
    pending = [(start, axes)]
    while pending:
        value, axes = pending.pop()
        if value not in summed:
            summed[value] = axes
            for op, at in flow.sources.get(value, ()):
                if (earlier := _axes_before(op, axes)) is not None:
                    pending.append((op.operands[at], earlier))


def _axes_before(op: Operation, axes: set[int]) -> set[int] | None:
    kind = kind_of(op)
    if kind == "transpose":
        return {op.attributes["permutation"][axis] for axis in axes}
    if op.record.primitive == "broadcast":
        placed = op.attributes.get("broadcast_dimensions")
        return None if placed is None else {at for at, axis in enumerate(placed) if axis in axes}
    if op.record.primitive == "reshape":
        spans = _spans(op.result)
        return {
            at
            for at, (start, end) in enumerate(_spans(op.operands[0]))
            if any(max(start, spans[axis][0]) < min(end, spans[axis][1]) for axis in axes)
        }
    return None if "gather" in kind or kind == "torch_index_select" else axes


def _spans(value: Value) -> list[tuple[int, int]]:
    """For each axis, the product of the sizes before it, and of those up to it."""
    products = list(accumulate([size or 1 for size in axis_sizes(value.type)], mul, initial=1))
    return list(pairwise(products))


def _quantize(value: Value, constant: ElementsAttr, summed: set[int]) -> bool:
    op, array = value.op, to_array(constant)
    assert op is not None
    if constant.is_splat or not array.size or value.type is not constant.type:
        return False
    largest = abs(array).max(axis=tuple(summed), keepdims=True)
    if largest.size == array.size or not np.isfinite(largest).all():
        return False
    scales = np.maximum(largest / _STEPS, np.finfo(np.float32).smallest_normal)
    channels = [axis for axis in range(array.ndim) if axis not in summed]
    builder = Builder.before(op)
    ops = builder.mhlo if op.dialect == "mhlo" else builder.stablehlo
    integers = ops.constant(from_array(np.rint(array / scales).astype(np.int8)))
    scale = ops.constant(from_array(scales.reshape([array.shape[axis] for axis in channels])))
    spread = ops.broadcast_in_dim(scale, array.shape, channels)
    product = ops.multiply(ops.convert(integers, F32), spread)
    assert product.op is not None
    product.op.attrs = op.attrs.updated({"value": None})
    op.replace_with(product)
    return True
