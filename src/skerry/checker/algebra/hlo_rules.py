"""What the ops of StableHLO and CHLO compute. The reader has the reductions, which have bodies."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple

from skerry.checker.algebra import kernels, tensors
from skerry.checker.algebra.graph import Graph, scalar
from skerry.checker.algebra.nodes import INDEX, Element
from skerry.checker.algebra.tensors import Tensor, Window, apply, require
from skerry.ir.attributes import ArrayAttr


class Use(NamedTuple):
    """An op, with its attributes as Python values, and the shape and elements of its result.

    `stated` has the attributes that are not at their defaults, in canonical form.
    """

    graph: Graph
    operands: list[Tensor]
    attributes: Mapping[str, Any]
    stated: Mapping[str, object]
    shape: tuple[int, ...]
    element: Element

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        return [int(value) for value in self.attributes.get(name, ())] or list(default)


Rule = Callable[[Use], Tensor]


def _elementwise(kind: str) -> Rule:
    return lambda use: apply(kind, *use.operands)


def _compare(use: Use) -> Tensor:
    require("compare_type" not in use.stated)
    return apply("compare", *use.operands, detail=str(use.attributes["comparison_direction"]))


def _slice(use: Use) -> Tensor:
    (x,) = use.operands
    for axis, start in enumerate(use.integers("start_indices")):
        x = x.slice(axis, start, use.shape[axis], use.integers("strides")[axis])
    return x


def _reverse(use: Use) -> Tensor:
    (x,) = use.operands
    for axis in use.integers("dimensions"):
        x = x.reverse(axis)
    return x


def _pad(use: Use) -> Tensor:
    x, fill = use.operands
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    for axis, amounts in enumerate(zip(*map(use.integers, names), strict=True)):
        x = x.pad(fill, axis, *amounts)
    return x


def _start(index: Tensor, room: int) -> Tensor:
    """Where a slice starts, which is moved so that the slice fits."""
    index = index.convert(INDEX)
    return tensors.clamp(index.like(0), index, index.like(room)) if room else index.like(0)


def _dynamic_slice(use: Use) -> Tensor:
    x, *indices = use.operands
    for axis, (index, size) in enumerate(zip(indices, use.shape, strict=True)):
        start = _start(index, x.shape[axis] - size)
        known = scalar(start.view)
        if known is not None:
            x = x.slice(axis, int(known), size)
        else:
            shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
            x = _along(x, axis, apply("add", start, tensors.iota(use.graph, shape, axis)))
    return x


def _along(x: Tensor, axis: int, index: Tensor) -> Tensor:
    return x.take([index], [None if other == axis else other for other in range(x.rank)])


def _dynamic_update_slice(use: Use) -> Tensor:
    x, update, *indices = use.operands
    starts = [_start(one, x.shape[at] - update.shape[at]) for at, one in enumerate(indices)]

    def updated(x: Tensor, axis: int) -> Tensor:
        if axis == x.rank:
            return update
        size, whole, known = update.shape[axis], x.shape[axis], scalar(starts[axis].view)
        if known is not None:
            start, end = int(known), int(known) + size
            before = [x.slice(axis, 0, start)] if start else []
            after = [x.slice(axis, end, whole - end)] if end < whole else []
            middle = updated(x.slice(axis, start, size), axis + 1)
            return tensors.concatenate([*before, middle, *after], axis)
        shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
        old = _along(x, axis, apply("add", starts[axis], tensors.iota(use.graph, shape, axis)))
        places = apply("subtract", tensors.iota(use.graph, x.shape, axis), starts[axis])
        inside = _start(places, size - 1)
        new = _along(updated(old, axis + 1), axis, inside)
        return apply("select", apply("compare", inside, places, detail="EQ"), new, x)

    return updated(x, 0)


def _gather(use: Use) -> Tensor:
    table, indices = use.operands
    numbers, sizes = use.attributes["dimension_numbers"], use.integers("slice_sizes")
    vector, indexed = numbers["index_vector_dim"], list(numbers["start_index_map"])
    require(indexed and all(sizes))
    if vector == indices.rank:
        indices = indices.reshape((*indices.shape, 1))
    batch = [axis for axis in range(len(use.shape)) if axis not in numbers["offset_dims"]]
    own, paired = numbers["operand_batching_dims"], numbers["start_indices_batching_dims"]
    windowed = [
        at for at in range(table.rank) if at not in (*numbers["collapsed_slice_dims"], *own)
    ]
    places = dict(zip(windowed, numbers["offset_dims"], strict=True))
    places |= {axis: batch[at - (at > vector)] for axis, at in zip(own, paired, strict=True)}
    picks: list[Tensor] = []
    kept: list[int | None] = []
    for axis, size in enumerate(sizes):
        if axis in indexed or axis not in places:
            index = indices.slice(vector, indexed.index(axis) if axis in indexed else 0, 1)
            index = index.reshape(indices.without([vector])).broadcast(use.shape, batch)
            index = _start(index, table.shape[axis] - size if axis in indexed else 0)
            if axis in places:
                index = apply("add", index, tensors.iota(use.graph, use.shape, places[axis]))
            picks.append(index)
            kept.append(None)
        else:
            table = table if axis in own else table.slice(axis, 0, size)
            kept.append(places[axis])
    return table.take(picks, kept)


def _precisions(use: Use) -> tuple[object, ...] | None:
    """That of each operand, unless both have the default."""
    stated = use.stated.get("precision_config")
    if stated is None:
        return None
    require(isinstance(stated, ArrayAttr) and len(stated.elements) == 2)
    assert isinstance(stated, ArrayAttr)
    return tuple(stated.elements)


def _dot_general(use: Use) -> Tensor:
    numbers, names, free = use.attributes["dot_dimension_numbers"], [], []
    for side, operand in zip(("lhs", "rhs"), use.operands, strict=True):
        own: list[object] = [(side, axis) for axis in range(operand.rank)]
        bound = []
        for role in ("batching", "contracting"):
            for at, axis in enumerate(numbers[f"{side}_{role}_dimensions"]):
                own[axis] = (role, at)
                bound.append(axis)
        free += [name for axis, name in enumerate(own) if axis not in bound]
        names.append(own)
    batch = [("batching", at) for at in range(len(numbers["lhs_batching_dimensions"]))]
    (x, y), precision = use.operands, _precisions(use)
    return tensors.einsum(x, names[0], y, names[1], [*batch, *free], use.element, precision)


def _dot(use: Use) -> Tensor:
    (x, y), precision = use.operands, _precisions(use)
    left, right = "ik"[2 - x.rank :], "kj"[: y.rank]
    return tensors.einsum(x, left, y, right, left[:-1] + right[1:], use.element, precision)


def windows_of(use: Use, first: int, sizes: Sequence[int], *dilations: str) -> list[Window]:
    """The windows of the axes from `first` on. `dilations` name those of window and operand."""
    ones, padding = [1] * len(sizes), use.attributes.get("padding", ())
    strides, inner, outer = [use.integers(name, ones) for name in ("window_strides", *dilations)]
    edges = [[int(edge) for edge in pair] for pair in padding] or [[0, 0]] * len(sizes)
    return [
        Window(first + at, size, strides[at], edges[at][0], edges[at][1], inner[at], outer[at])
        for at, size in enumerate(sizes)
    ]


def _convolution(use: Use) -> Tensor:
    numbers = use.attributes["dimension_numbers"]
    require(use.attributes.get("batch_group_count", 1) == 1)

    def axes(part: str, *roles: str) -> list[int]:
        named = [numbers[f"{part}_{role}_dimension"] for role in roles]
        return [*named, *numbers[f"{part}_spatial_dimensions"]]

    x = use.operands[0].transpose(axes("input", "batch", "feature"))
    kernel = use.operands[1].transpose(axes("kernel", "output_feature", "input_feature"))
    for at, is_reversed in enumerate(use.integers("window_reversal")):
        kernel = kernel.reverse(2 + at) if is_reversed else kernel
    windows = windows_of(use, 2, kernel.shape[2:], "rhs_dilation", "lhs_dilation")
    groups, precision = (
        use.attributes.get("feature_group_count", 1),
        _precisions(use),
    )
    found = tensors.convolve(x, kernel, windows, groups, use.element, precision)
    order = axes("output", "batch", "feature")
    return found.transpose([order.index(axis) for axis in range(found.rank)])


def _batch_norm_inference(use: Use) -> Tensor:
    x, axis = use.operands[0], use.attributes["feature_index"]
    scale, shift, mean, variance = [one.broadcast(x.shape, [axis]) for one in use.operands[1:]]
    deviation = apply("sqrt", apply("add", variance, x.like(use.attributes["epsilon"])))
    normalized = apply("divide", apply("subtract", x, mean), deviation)
    return apply("add", apply("multiply", normalized, scale), shift)


ANY_SIZE: Final[dict[str, Rule]] = {
    **{kind: _elementwise(kind) for kind in (*kernels.ON_FLOATS, *kernels.ON_INTEGERS)},
    **{kind: _elementwise(kind) for kind in (*kernels.SHIFTS, "select")},
    "clamp": lambda use: tensors.clamp(*use.operands),
    "compare": _compare,
    "convert": lambda use: use.operands[0].convert(use.element),
    "square": lambda use: apply("multiply", use.operands[0], use.operands[0]),
    "transpose": lambda use: use.operands[0].transpose(use.integers("permutation")),
}
"""These treat every size alike, so one size can stand for an open one."""

RULES: Final[dict[str, Rule]] = {
    **ANY_SIZE,
    "batch_norm_inference": _batch_norm_inference,
    "broadcast": lambda use: use.operands[0].broadcast(use.shape),
    "broadcast_in_dim": lambda use: use.operands[0].broadcast(
        use.shape, use.integers("broadcast_dimensions")
    ),
    "concatenate": lambda use: tensors.concatenate(use.operands, use.attributes["dimension"]),
    "convolution": _convolution,
    "dot": _dot,
    "dot_general": _dot_general,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "fma": lambda use: apply("add", apply("multiply", *use.operands[:2]), use.operands[2]),
    "gather": _gather,
    "iota": lambda use: tensors.iota(
        use.graph, use.shape, use.attributes["iota_dimension"]
    ).convert(use.element),
    "pad": _pad,
    "reshape": lambda use: use.operands[0].reshape(use.shape),
    "reverse": _reverse,
    "slice": _slice,
}
COMPOUND: Final = frozenset(("batch_norm_inference", "fma"))
"""These are read by a formula that is right over the reals, but may round otherwise."""
