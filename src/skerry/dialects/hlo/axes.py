"""Which axes HLO's ops only carry along, treating each position on them alike and by itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

from skerry.dialects.hlo.rules import elementwise_rules
from skerry.dialects.hlo.rules.typed_op import RULES
from skerry.ir.axes import AxisMap, Sources, axis_sizes, broadcast_axes, numbered
from skerry.ir.core import Operation
from skerry.ir.types import TupleType


def carried_axes(op: Operation) -> AxisMap | None:
    kind = op.name.partition(".")[2]
    rule = _RULES.get(kind)
    if rule is not None:
        return rule(op)
    if op.dialect == "chlo" and kind.startswith("broadcast_"):
        return None if "broadcast_dimensions" in op.attrs else broadcast_axes(op)
    typing = RULES.get(op.name) or RULES.get(kind)
    is_elementwise = typing is not None and typing[1].__module__ == elementwise_rules.__name__
    return _in_place(op) if is_elementwise else None


def resize(op: Operation, sizes: Mapping[int, int]) -> None:
    """Rewrite the attribute that restates these sizes of the result, if there is one."""
    name = "limit_indices" if "limit_indices" in op.record.attributes else "slice_sizes"
    if name in op.record.attributes:
        stated = op.attributes[name]
        axes = _gathered_window(op) if "dimension_numbers" in op.attrs else range(len(stated))
        op.attributes[name] = [
            old if axis is None else sizes.get(axis, old)
            for axis, old in zip(axes, stated, strict=True)
        ]


def _shape(op: Operation, index: int = 0) -> list[int | None]:
    return axis_sizes(op.operands[index].type)


def _rank(op: Operation) -> int:
    return len(axis_sizes(op.results[0].type))


def _in_place(op: Operation, touched: Sequence[int] = ()) -> AxisMap:
    """Each axis stays where it is, and the op works along the `touched` ones."""
    axes: Sources = [None if axis in touched else axis for axis in range(_rank(op))]
    operands = [axes if len(axis_sizes(type)) == len(axes) else [] for type in op.operand_types]
    return AxisMap(operands, [axes] * len(op.results))


def _onto_result(op: Operation, operands: list[Sources]) -> AxisMap:
    """The results have the axes that the operands give them, and no other may change."""
    given = {axis for axes in operands for axis in axes}
    result: Sources = [axis if axis in given else None for axis in range(_rank(op))]
    return AxisMap(operands, [result] * len(op.results))


def _broadcast_in_dim(op: Operation) -> AxisMap:
    result = axis_sizes(op.result.type)
    pairs = zip(_shape(op), op.attributes["broadcast_dimensions"], strict=True)
    operand: Sources = [axis if size == result[axis] else None for size, axis in pairs]
    return AxisMap([operand], [list(range(len(result)))], stretches=True)


def _transpose(op: Operation) -> AxisMap:
    permutation = list(op.attributes["permutation"])
    return _onto_result(op, [[permutation.index(axis) for axis in range(len(permutation))]])


def _reshape(op: Operation) -> AxisMap | None:
    """An axis is carried if it keeps its size, and as many elements come before it."""
    before, after = _shape(op), axis_sizes(op.result.type)
    if None in before or None in after:
        return None
    places = [(math.prod(filter(None, after[:axis])), size) for axis, size in enumerate(after)]
    operand: Sources = []
    for axis, size in enumerate(before):
        place = (math.prod(filter(None, before[:axis])), size)
        found = [at for at, other in enumerate(places) if other == place and at not in operand]
        operand.append(found[0] if found else None)
    return _onto_result(op, [operand])


def _reduce(op: Operation) -> AxisMap:
    axes = numbered(len(_shape(op)), list(op.attributes["dimensions"]))
    return _onto_result(op, [axes] * len(op.results))


def _reduce_window(op: Operation) -> AxisMap:
    names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations")
    touched = [axis for name in names for axis in _other_than(op.attributes.get(name, ()), 1)]
    padded = [any(pair) for pair in op.attributes.get("padding", ())]
    return _in_place(op, touched + _other_than(padded, False))


def _other_than(values: Sequence[Any], neutral: Any) -> list[int]:
    return [axis for axis, value in enumerate(values) if value != neutral]


def _dot_general(op: Operation) -> AxisMap:
    numbers = op.attributes["dot_dimension_numbers"]
    operands, start = [], len(numbers["lhs_batching_dimensions"])
    for index, side in enumerate(("lhs", "rhs")):
        batch = numbers[f"{side}_batching_dimensions"]
        bound = batch + numbers[f"{side}_contracting_dimensions"]
        axes = numbered(len(_shape(op, index)), bound, start)
        start += len(axes) - len(bound)
        for place, axis in enumerate(batch):
            axes[axis] = place
        operands.append(axes)
    return _onto_result(op, operands)


def _dot(op: Operation) -> AxisMap:
    rows = numbered(len(_shape(op)), [len(_shape(op)) - 1])
    return _onto_result(op, [rows, numbered(len(_shape(op, 1)), [0], len(rows) - 1)])


def _convolution(op: Operation) -> AxisMap | None:
    if op.int_attr("batch_group_count") != 1:
        return None
    numbers = op.attributes["dimension_numbers"]
    axes: Sources = [None] * _rank(op)
    axes[numbers["input_batch_dimension"]] = numbers["output_batch_dimension"]
    return _onto_result(op, [axes])


def _cut(op: Operation, part: list[int | None]) -> AxisMap:
    """Only an axis that is taken whole is carried."""
    return _in_place(op, [axis for axis, size in enumerate(_shape(op)) if size != part[axis]])


def _slice(op: Operation) -> AxisMap:
    strided = _other_than(op.attributes.get("strides", ()), 1)
    sizes = axis_sizes(op.result.type)
    return _cut(op, [-1 if axis in strided else size for axis, size in enumerate(sizes)])


def _pad(op: Operation) -> AxisMap:
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    return _in_place(op, [axis for name in names for axis in _other_than(op.attributes[name], 0)])


def _gathered_window(op: Operation) -> Sources:
    """The axis of a gather's result that each axis of its slices becomes."""
    numbers = op.attributes["dimension_numbers"]
    dropped = numbers["collapsed_slice_dims"] + numbers["operand_batching_dims"]
    places = numbered(len(op.attributes["slice_sizes"]), dropped)
    return [None if place is None else numbers["offset_dims"][place] for place in places]


def _gather(op: Operation) -> AxisMap:
    numbers, sizes = op.attributes["dimension_numbers"], op.attributes["slice_sizes"]
    batch = [axis for axis in range(_rank(op)) if axis not in numbers["offset_dims"]]
    places = numbered(len(_shape(op, 1)), [numbers["index_vector_dim"]])
    indices: Sources = [None if place is None else batch[place] for place in places]
    operand = [
        target
        if sizes[axis] == _shape(op)[axis] and axis not in numbers["start_index_map"]
        else None
        for axis, target in enumerate(_gathered_window(op))
    ]
    for place, axis in enumerate(numbers["operand_batching_dims"]):
        operand[axis] = indices[numbers["start_indices_batching_dims"][place]]
    return _onto_result(op, [operand, indices])


def _one_after_another(op: Operation) -> list[Sources]:
    operands: list[Sources] = []
    for type in op.operand_types:
        operands.append(numbered(len(axis_sizes(type)), (), sum(map(len, operands))))
    return operands


def _get_tuple_element(op: Operation) -> AxisMap:
    whole, index = op.operands[0].type, op.attributes["index"]
    assert isinstance(whole, TupleType)
    start = sum(len(axis_sizes(type)) for type in whole.elements[:index])
    return AxisMap(_one_after_another(op), [numbered(_rank(op), (), start)])


def _along(name: str) -> Callable[[Operation], AxisMap]:
    return lambda op: _in_place(op, [op.attributes.get(name, -1) % _rank(op)])


_RULES: Final[dict[str, Callable[[Operation], AxisMap | None]]] = {
    **dict.fromkeys(("constant_like", "copy", "map"), _in_place),
    **dict.fromkeys(("dynamic_slice", "slice"), _slice),
    **dict.fromkeys(("top_k", "topk"), lambda op: _in_place(op, [_rank(op) - 1])),
    "batch_norm_inference": _along("feature_index"),
    "broadcast_in_dim": _broadcast_in_dim,
    "concatenate": _along("dimension"),
    "convolution": _convolution,
    "dot": _dot,
    "dot_general": _dot_general,
    "dynamic_update_slice": lambda op: _cut(op, _shape(op, 1)),
    "gather": _gather,
    "get_tuple_element": _get_tuple_element,
    "iota": _along("iota_dimension"),
    "optimization_barrier": lambda op: AxisMap(_one_after_another(op), _one_after_another(op)),
    "pad": _pad,
    "reduce": _reduce,
    "reduce_window": _reduce_window,
    "reshape": _reshape,
    "reverse": lambda op: _in_place(op, list(op.attributes["dimensions"])),
    "sort": _along("dimension"),
    "transpose": _transpose,
    "tuple": lambda op: _onto_result(op, _one_after_another(op)),
}
