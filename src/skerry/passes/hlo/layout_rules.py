"""Rules that sink, cancel and absorb transposes, reshapes and broadcasts.

Sinking never adds an op, and each other rule removes one, so together they settle.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skerry.build.builder import Builder
from skerry.dialects.hlo.axes import carried_axes
from skerry.ir.core import Operation, Value
from skerry.ir.elements import dense_attr
from skerry.ir.records import ELEMENTWISE
from skerry.ir.types import tensor_type
from skerry.passes.hlo.rule_sets import (
    RuleSet,
    element_of,
    is_plain,
    is_static,
    rebuilt,
    reshaped,
    shape_of,
    splat_constant,
)
from skerry.rewrite.rewrite_rules import Match

LAYOUT_RULES = rule = RuleSet()

_MOVES = ("stablehlo.transpose", "stablehlo.reshape", "stablehlo.broadcast_in_dim")
_LARGEST_REGION = 128


@rule(lambda b, x, order: b.stablehlo.transpose(x, order))
def transpose_of_unit_axes(b: Builder, x: Value, order: list[int], match: Match) -> Value | None:
    moved = [axis for axis in order if shape_of(x)[axis] != 1]
    is_reshape = moved == sorted(moved) and is_static(x)
    return b.stablehlo.reshape(x, shape_of(match.root.result)) if is_reshape else None


def _dot_of_transpose(b: Any, x: Any, order: Any, other: Any) -> Any:
    h, moved = b.stablehlo, b.named("moved", b.stablehlo.transpose(x, order))
    return b.either(h.dot_general(moved, other), h.dot_general(other, moved))


@rule(_dot_of_transpose)
def dot_of_transpose(b: Builder, match: Match) -> Value | None:
    """A dot can sum and batch over any axes. Only its free axes must stay in their order."""
    dot = match.root
    if not is_static(*dot.operands):  # With open sizes, the checker could only guess and test.
        return None
    operands, numbers = list(dot.operands), dict(dot.attributes["dot_dimension_numbers"])
    for index, side in enumerate(("lhs", "rhs")):
        move = operands[index].op
        if move is None or move.name != "stablehlo.transpose" or not is_plain(move):
            continue
        order = move.attributes["permutation"]
        roles = [f"{side}_batching_dimensions", f"{side}_contracting_dimensions"]
        bound = {role: [order[axis] for axis in numbers[role]] for role in roles}
        free = [axis for axis in order if not any(axis in axes for axes in bound.values())]
        if free == sorted(free):
            operands[index], numbers = move.operands[0], numbers | bound
    if operands == list(dot.operands):
        return None
    return rebuilt(b, dot, operands, shape_of(dot.result), dot_dimension_numbers=numbers)


def sink_move(op: Operation, b: Builder) -> Value | None:
    """If the same move gives an elementwise op all its operands, it may as well come after it."""
    if not _is_elementwise(op):
        return None
    shape = shape_of(op.result)
    moves = [x.op for x in op.operands if shape_of(x) == shape and not splat_constant(x)]
    first = moves[0] if moves else None
    if first is None or first.name not in _MOVES or not is_plain(first) or not shape:
        return None
    before = shape_of(first.operands[0])
    for move in moves:
        if move is None or (move.name, move.attrs, move.block) != (
            first.name,
            first.attrs,
            op.block,
        ):
            return None
        if shape_of(move.operands[0]) != before or set(move.result.users) != {op} or None in before:
            return None
    operands = [
        x if not shape_of(x) else _splat(b, x, before) or x.op.operands[0]  # type: ignore[union-attr]
        for x in op.operands
    ]
    return _moved(b, first, rebuilt(b, op, operands, before))


def hoist_move(move: Operation, b: Builder) -> Value | None:
    """Take a transpose or a reshape up through elementwise ops, if fewer ops are left that way."""
    if not is_plain(move) or not is_static(move.operands[0]) or not all(shape_of(move.result)):
        return None
    region, inputs = _elementwise_region(move)
    inside = {move, *region}
    ways = {x: _way_to_move(move, x, inside.issuperset(x.users)) for x in inputs}
    if sum(way.added_ops for way in ways.values()) > 0:
        return None
    moved = {x: way.build(b) for x, way in ways.items()}
    for op in region:
        operands = [moved.get(x, x) for x in op.operands]
        moved[op.result] = rebuilt(b, op, operands, shape_of(move.result))
    return moved[move.operands[0]]


class _Way(NamedTuple):
    added_ops: int
    build: Callable[[Builder], Value]


def _is_elementwise(op: Operation) -> bool:
    is_one = op.record.has(ELEMENTWISE) and len(op.results) == 1
    return is_one and is_plain(op) and is_static(op.result, *op.operands)


def _elementwise_region(move: Operation) -> tuple[list[Operation], list[Value]]:
    """The elementwise ops that only `move` needs, in order, and what they take of their shape."""
    inside, inputs = {move}, {move.operands[0]: None}
    shape = shape_of(move.operands[0])
    while shape and len(inside) < _LARGEST_REGION:
        ready = [
            x.op
            for x in inputs
            if x.op and x.op.block is move.block and _is_elementwise(x.op)
            if inside.issuperset(x.users)
        ]
        if not ready:
            break
        for op in ready:
            inside.add(op)
            del inputs[op.result]
            inputs.update(dict.fromkeys(x for x in op.operands if shape_of(x) == shape))
    return sorted(inside - {move}, key=lambda op: op.order), list(inputs)


def _way_to_move(move: Operation, x: Value, is_private: bool) -> _Way:
    """A shared value counts as one more op even where two moves cancel, to keep layers whole."""
    source, shape = x.op, shape_of(move.result)
    if splat_constant(x):
        return _Way(0, lambda b: _splat(b, x, shape) or x)
    way = None
    if is_private and source is not None and source.block is move.block and is_plain(source):
        if source.name == move.name:
            way = _merged(move, source)
        elif source.name == "stablehlo.broadcast_in_dim":
            way = _moved_broadcast(move, source)
        elif source.name == "stablehlo.dot_general" and move.name == "stablehlo.reshape":
            way = _split_dot(source, shape)
    return way or _Way(1, lambda b: _moved(b, move, x))


def _merged(move: Operation, earlier: Operation) -> _Way | None:
    x, shape = earlier.operands[0], shape_of(move.result)
    if move.name == "stablehlo.reshape":
        return _Way(-(shape_of(x) == shape), lambda b: reshaped(b, earlier.result, shape))
    order = [earlier.attributes["permutation"][axis] for axis in move.attributes["permutation"]]
    if order == sorted(order):
        return _Way(-1, lambda b: x)
    return _Way(0, lambda b: b.stablehlo.transpose(x, order))


def _moved_broadcast(move: Operation, broadcast: Operation) -> _Way | None:
    carried = carried_axes(move)
    targets = carried.operands[0] if carried else []
    axes: Any = [targets[axis] for axis in broadcast.attributes["broadcast_dimensions"]]
    if None in axes or axes != sorted(axes):
        return None
    x, shape = broadcast.operands[0], shape_of(move.result)
    return _Way(0, lambda b: b.stablehlo.broadcast_in_dim(x, shape, axes))


def _split_dot(dot: Operation, shape: Sequence[int]) -> _Way | None:
    """PyTorch merges the leading axes of the operands, and splits them again in the result."""
    groups, carried = _split_axes(shape_of(dot.result), shape), carried_axes(dot)
    if groups is None or carried is None or not is_static(*dot.operands):
        return None
    numbers, shapes, added = dict(dot.attributes["dot_dimension_numbers"]), [], 0
    for side, x, targets in zip(("lhs", "rhs"), dot.operands, carried.operands, strict=True):
        pairs = zip(shape_of(x), targets, strict=True)
        sizes = [[size] if target is None else groups[target] for size, target in pairs]
        starts = [sum(map(len, sizes[:axis])) for axis in range(len(sizes) + 1)]
        for role in (f"{side}_batching_dimensions", f"{side}_contracting_dimensions"):
            numbers[role] = [n for a in numbers[role] for n in range(starts[a], starts[a + 1])]
        shapes.append(tuple(size for group in sizes for size in group))
        if shapes[-1] != shape_of(x):
            if x.op is None or x.op.name != "stablehlo.reshape" or not is_plain(x.op):
                return None
            added += (shape_of(x.op.operands[0]) != shapes[-1]) - (x.use_count == 1)

    def build(b: Builder) -> Value:
        operands = [reshaped(b, x, own) for x, own in zip(dot.operands, shapes, strict=True)]
        return rebuilt(b, dot, operands, shape, dot_dimension_numbers=numbers)

    return _Way(added, build)


def _split_axes(old: Sequence[int], new: Sequence[int]) -> list[list[int]] | None:
    """The sizes that each axis becomes, if a reshape merges none."""
    rest, groups = list(new), []
    for size in old:
        group = [rest.pop(0)] if size == 1 and rest[:1] == [1] else []
        while math.prod(group) < size and rest:
            group.append(rest.pop(0))
        if math.prod(group) != size:
            return None
        groups.append(group)
    return [*groups[:-1], groups[-1] + rest] if groups else None


def _moved(b: Builder, move: Operation, x: Value) -> Value:
    type = tensor_type(shape_of(move.result), element_of(x))
    return b.create(move.name, [x], [type], move.attrs).result


def _splat(b: Builder, x: Value, shape: Sequence[int]) -> Value | None:
    splat = splat_constant(x)
    return splat and b.stablehlo.constant(dense_attr(tensor_type(shape, element_of(x)), splat.data))
