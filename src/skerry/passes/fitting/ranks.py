"""Decompositions that lower the rank of an op, by merging the axes that it treats alike.

Each leaves reshapes from and to the old rank, which cancel against those of its neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

from skerry.build.builder import Builder
from skerry.dialects.hlo.axes import carried_axes
from skerry.ir.core import Operation, Value
from skerry.ir.records import ELEMENTWISE
from skerry.passes.fitting.decompositions import transposed
from skerry.passes.hlo.rule_sets import is_plain, is_static, rebuilt, reshaped, shape_of

_Groups = list[list[int]]

_BY_AXIS: dict[str, dict[str, int | None]] = {
    "stablehlo.slice": {"start_indices": 0, "strides": 1, "limit_indices": None},
    "stablehlo.pad": {"edge_padding_low": 0, "edge_padding_high": 0, "interior_padding": 0},
}
"""The attributes with an entry for each axis, and that for an axis that the op leaves alone."""
_ALONG_AXES = ("stablehlo.concatenate", "stablehlo.reduce", "stablehlo.reverse", *_BY_AXIS)


def merge_axes(op: Operation, b: Builder) -> Value | None:
    if not _is_static(op):
        return None
    if op.name == "stablehlo.transpose":
        merged = _transpose(b, op.operands[0], op.attributes["permutation"])
    elif op.name == "stablehlo.broadcast_in_dim":
        merged = _broadcast(b, op.operands[0], _broadcast_sizes(op), shape_of(op.result))
    elif op.name == "stablehlo.dot_general":
        merged = _matrix_product(b, op)
    elif op.record.has(ELEMENTWISE) or op.name in _ALONG_AXES:
        merged = _along_axes(b, op)
    else:
        return None
    return None if merged is None else reshaped(b, merged, shape_of(op.result))


def one_axis_at_a_time(op: Operation, b: Builder) -> Value | None:
    """Any transpose is a few of rank 4, and any broadcast a few of rank 3."""
    if not _is_static(op) or len(shape_of(op.result)) < 4:
        return None
    x, shape = op.operands[0], shape_of(op.result)
    if op.name == "stablehlo.transpose":
        waiting, sizes = list(range(len(shape))), shape_of(x)
        for done, axis in enumerate(op.attributes["permutation"]):
            at = waiting.index(axis)
            blocks = (waiting[:at], [axis], waiting[at + 1 :])
            four = [math.prod(shape[:done]), *[math.prod(sizes[n] for n in one) for one in blocks]]
            if four[1] > 1 and four[2] > 1:
                x = b.stablehlo.transpose(reshaped(b, x, four), [0, 2, 1, 3])
            del waiting[at]
        return reshaped(b, x, shape)
    own = _broadcast_sizes(op) if op.name == "stablehlo.broadcast_in_dim" else None
    if own is None:
        return None
    for axis in [axis for axis, size in enumerate(shape) if size != own[axis]]:
        outer, inner = math.prod(shape[:axis]), math.prod(own[axis + 1 :])
        flat = reshaped(b, x, [outer, inner])
        x = b.stablehlo.broadcast_in_dim(flat, [outer, shape[axis], inner], [0, 2])
    return reshaped(b, x, shape)


def _is_static(op: Operation) -> bool:
    if len(op.results) != 1 or not op.operands or not is_plain(op):
        return False
    return all(is_static(x) and all(shape_of(x)) for x in (*op.operands, op.result))


def _groups(shape: Sequence[int], alone: Collection[int]) -> _Groups:
    """Runs of neighbouring axes, but for those that stay `alone`. Other axes of size 1 go."""
    groups: _Groups = []
    for axis, size in enumerate(shape):
        if axis in alone or (size != 1 and (not groups or groups[-1][0] in alone)):
            groups.append([axis])
        elif size != 1:
            groups[-1].append(axis)
    return groups


def _sizes(shape: Sequence[int], groups: _Groups) -> list[int]:
    return [math.prod(shape[axis] for axis in group) for group in groups]


def _along_axes(b: Builder, op: Operation) -> Value | None:
    shape, carried = max(map(shape_of, op.operands), key=len), carried_axes(op)
    targets = max(carried.operands, key=len) if carried else range(len(shape))
    touched = [axis for axis, target in enumerate(targets) if target is None]
    groups = _groups(shape, touched)
    if len(groups) == len(shape) or (carried is None and not op.record.has(ELEMENTWISE)):
        return None
    operands = [
        reshaped(b, x, _sizes(shape_of(x), groups)) if shape_of(x) else x for x in op.operands
    ]
    given, places = op.attributes, {group[0]: at for at, group in enumerate(groups)}
    changed: dict[str, Any] = {}
    for name, neutral in _BY_AXIS.get(op.name, {}).items():
        others = _sizes(shape, groups) if neutral is None else [neutral] * len(groups)
        changed[name] = [given[name][n] if n in touched else others[at] for n, at in places.items()]
    if "dimension" in given:
        changed["dimension"] = places[given["dimension"]]
    if "dimensions" in given:
        changed["dimensions"] = [places[axis] for axis in given["dimensions"]]
    if op.name == "stablehlo.reduce":
        result = _sizes(shape, [group for group in groups if group[0] not in touched])
    else:
        result = _sizes(shape_of(op.result), groups)
    return rebuilt(b, op, operands, result, **changed)


def _transpose(b: Builder, x: Value, order: list[int]) -> Value | None:
    shape = shape_of(x)
    kept = [axis for axis, size in enumerate(shape) if size != 1]
    runs: _Groups = []
    for axis in filter(kept.__contains__, order):
        follows = runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1
        runs.append([*runs.pop(), axis] if follows else [axis])
    if len(runs) == len(shape):
        return None
    groups = sorted(runs)
    return transposed(b, reshaped(b, x, _sizes(shape, groups)), [*map(groups.index, runs)])


def _broadcast_sizes(op: Operation) -> list[int] | None:
    """The operand's size along each axis of the result, unless its axes change places."""
    axes = op.attributes["broadcast_dimensions"]
    sizes = dict(zip(axes, shape_of(op.operands[0]), strict=True))
    in_order = [sizes.get(axis, 1) for axis in range(len(shape_of(op.result)))]
    return in_order if axes == sorted(axes) else None


def _broadcast(b: Builder, x: Value, own: list[int] | None, shape: Sequence[int]) -> Value | None:
    if own is None:
        return None
    groups: _Groups = []
    for axis in [axis for axis, size in enumerate(shape) if size != 1]:
        is_alike = groups and (own[axis] == 1) == (own[groups[-1][0]] == 1)
        groups.append([*groups.pop(), axis] if is_alike else [axis])
    kept = [at for at, group in enumerate(groups) if own[group[0]] != 1]
    if len(groups) == len(shape):
        return None
    flat = reshaped(b, x, _sizes(shape, [groups[at] for at in kept]))
    if len(kept) == len(groups):
        return flat
    return b.stablehlo.broadcast_in_dim(flat, _sizes(shape, groups), kept)


def _matrix_product(b: Builder, op: Operation) -> Value | None:
    """One axis each for the batch, the rows, the columns and the sum."""
    numbers, operands = op.attributes["dot_dimension_numbers"], []
    first = int(bool(numbers["lhs_batching_dimensions"]))
    if max(len(shape_of(x)) for x in (*op.operands, op.result)) <= 2 + first:
        return None
    summed, free_sizes = {}, []
    for side, x in zip(("lhs", "rhs"), op.operands, strict=True):
        batch, inner = (
            numbers[f"{side}_{role}_dimensions"] for role in ("batching", "contracting")
        )
        free = [axis for axis in range(len(shape_of(x))) if axis not in batch + inner]
        is_inner_first = inner < free if inner and free else side == "rhs"
        groups = [batch] * first + ([inner, free] if is_inner_first else [free, inner])
        ordered = transposed(b, x, [axis for group in groups for axis in group])
        operands.append(reshaped(b, ordered, _sizes(shape_of(x), groups)))
        summed[f"{side}_batching_dimensions"] = [0] * first
        summed[f"{side}_contracting_dimensions"] = [first + (not is_inner_first)]
        free_sizes += _sizes(shape_of(x), [free])
    shape = [*shape_of(operands[0])[:first], *free_sizes]
    return rebuilt(b, op, operands, shape, dot_dimension_numbers=summed)
