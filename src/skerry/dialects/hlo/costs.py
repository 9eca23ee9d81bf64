"""What HLO's ops cost, counted as XLA's cost analysis does."""

from __future__ import annotations

from functools import cache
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
    window_taps,
)
from skerry.dialects.hlo.structs import dimension_list, fields
from skerry.ir.core import Operation
from skerry.ir.records import ELEMENTWISE, MOVES_DATA, READS_SHAPES, FlopRule, OpRecord

_fields: Final = cache(fields)


def flop_rule(record: OpRecord) -> FlopRule | None:
    name = record.name.partition(".")[2]
    if record.has(MOVES_DATA | READS_SHAPES):
        return no_flops
    if record.has(ELEMENTWISE) or name.startswith("broadcast_"):
        return elementwise
    return _FLOPS.get(name)


def _body(op: Operation, region: int = 0) -> int | None:
    """The FLOPs of one run of a region."""
    total = 0
    for inner in op.regions[region].entry.ops[:-1]:
        flops = inner.record.flops(inner) if inner.record.flops else None
        if flops is None:
            return None
        total += flops
    return total


def _list(op: Operation, name: str, default: list[int]) -> list[int]:
    return dimension_list(op.attrs.get(name)) or default


def _dot_general(op: Operation) -> int | None:
    shape, numbers = shape_of(op.operands[0]), op.attrs.get("dot_dimension_numbers")
    if shape is None or numbers is None:
        return None
    depth = prod(shape[axis] for axis in _fields(numbers)["lhs_contracting_dimensions"])
    return times(2, depth, elementwise(op))


def _dot(op: Operation) -> int | None:
    shape = shape_of(op.operands[0])
    return times(2, shape[-1], elementwise(op)) if shape else None


def _convolution(op: Operation) -> int | None:
    input, kernel, output = map(shape_of, (*op.operands[:2], op.results[0]))
    numbers = op.attrs.get("dimension_numbers")
    if input is None or kernel is None or output is None or numbers is None:
        return None
    axes = _fields(numbers)
    ones = [1] * (len(input) - 2)
    strides, padding = _list(op, "window_strides", ones), _list(op, "padding", [0, 0] * len(ones))
    gaps, dilations = _list(op, "lhs_dilation", ones), _list(op, "rhs_dilation", ones)
    flops = 2 * kernel[axes["kernel_input_feature_dimension"]]
    flops *= output[axes["output_batch_dimension"]] * output[axes["output_feature_dimension"]]
    for index, axis in enumerate(axes["input_spatial_dimensions"]):
        start, gap = padding[2 * index], gaps[index]
        flops *= window_taps(
            output[axes["output_spatial_dimensions"][index]],
            kernel[axes["kernel_spatial_dimensions"][index]],
            strides[index],
            dilations[index],
            range(start, start + input[axis] * gap, gap),
        )
    return int(flops)


def _window(op: Operation) -> int:
    return prod(_list(op, "window_dimensions", [1]))


def _select_and_scatter(op: Operation) -> int | None:
    select, scatter = times(_window(op) - 1, _body(op)), _body(op, 1)
    if select is None or scatter is None:
        return None
    return times(select + scatter, elements_of(op.operands[1]))


def _fft(op: Operation) -> int | None:
    stages = prod(length.bit_length() - 1 for length in _list(op, "fft_length", [1]))
    return times(8, stages, elements_of(op.operands[0]))


def _cholesky(op: Operation) -> int | None:
    shape = shape_of(op.operands[0])
    return shape[-1] * prod(shape) // 3 if shape else None


def _triangular_solve(op: Operation) -> int | None:
    shape = shape_of(op.operands[0])
    return times(2, shape[-1], elements_of(op.operands[1])) if shape else None


_FREE: Final = (
    "after_all all_gather all_to_all bitcast_convert collective_broadcast collective_permute "
    "create_token dynamic_iota get_tuple_element infeed iota optimization_barrier outfeed "
    "partition_id recv replica_id send set_dimension_size tuple"
)
_FLOPS: Final[dict[str, FlopRule]] = {
    **dict.fromkeys(_FREE.split(), no_flops),
    **dict.fromkeys(("all_reduce", "rng"), elementwise),
    "cholesky": _cholesky,
    "convolution": _convolution,
    "dot": _dot,
    "dot_general": _dot_general,
    "fft": _fft,
    "map": lambda op: times(elementwise(op), _body(op)),
    "reduce": lambda op: times(reduction(op), _body(op)),
    "reduce_scatter": reduction,
    "reduce_window": lambda op: times(elementwise(op), _window(op) - 1, _body(op)),
    "scatter": lambda op: times(elements_of(op.operands[-1]), _body(op)),
    "select_and_scatter": _select_and_scatter,
    "sort": sorting,
    "top_k": sorting,
    "triangular_solve": _triangular_solve,
}
