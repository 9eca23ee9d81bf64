"""Shaped values over the flat graph: the few operations that all dialects' ops are made of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skerry.checker.algebra import index_maps, kernels
from skerry.checker.algebra.evaluation import constant_value
from skerry.checker.algebra.graph import SMALL, Graph, Row, neutral_of, scalar
from skerry.checker.algebra.index_maps import Dims, coalesced
from skerry.checker.algebra.nodes import BOOLEAN, INDEX, Element, View

_ON_BOOLEANS = {"add": "or", "maximum": "or", "minimum": "and", "multiply": "and"}
_MIRRORED = {"GE": "LE", "GT": "LT"}


class UnreadableError(Exception):
    """An op has no meaning here, and stands for an unknown function of its operands."""


def require(condition: object) -> None:
    if not condition:
        raise UnreadableError


class Window(NamedTuple):
    """How a window slides along one axis, after that axis has been dilated and padded."""

    axis: int
    size: int
    stride: int = 1
    low: int = 0
    high: int = 0
    dilation: int = 1
    base_dilation: int = 1


class Tensor(NamedTuple):
    graph: Graph
    view: View
    shape: tuple[int, ...]

    @property
    def element(self) -> Element:
        return self.view.node.element

    @property
    def rank(self) -> int:
        return len(self.shape)

    def like(self, value: Any, element: Element | None = None) -> Tensor:
        """A constant of the same shape."""
        view = self.graph.constant(value, element or self.element)
        return Tensor(self.graph, view, ()).broadcast(self.shape, ())

    def integers(self) -> list[int]:
        """The values of a list of sizes or axes."""
        node = self.view.node
        require(
            not (node.inputs or self.element.is_float or self.element.is_opaque)
            and self.view.size <= SMALL
        )
        return [int(value) for value in constant_value(self.view)]

    # Moving

    def reshape(self, shape: Sequence[int]) -> Tensor:
        require(math.prod(shape) == math.prod(self.shape) and min(shape, default=1) > 0)
        return self._replace(shape=tuple(shape))

    def transpose(self, order: Sequence[int]) -> Tensor:
        require(sorted(order) == list(range(self.rank)))
        view, axes = self.axes()
        return self._over(view, [axes[axis] for axis in order])

    def broadcast(self, shape: Sequence[int], places: Sequence[int] | None = None) -> Tensor:
        """Without `places` for its axes, they are the last ones, as in NumPy."""
        if places is None:
            if tuple(shape) == self.shape:
                return self
            places = range(len(shape) - self.rank, len(shape))
        require(len(places) == self.rank <= len(shape) and min(shape, default=1) > 0)
        view, axes = self.axes()
        wider: list[Dims] = [((size, 0),) for size in shape]
        for place, size, dims in zip(places, self.shape, axes, strict=True):
            require(size in (1, shape[place]))
            wider[place] = dims or wider[place]
        return self._over(view, wider)

    def slice(self, axis: int, start: int, size: int, step: int = 1) -> Tensor:
        if (start, size, step) == (0, self.shape[axis], 1):
            return self
        ends = (start, start + (size - 1) * step)
        require(size > 0 and min(ends) >= 0 and max(ends) < self.shape[axis])
        view, axes = self.axes([axis])
        stride = axes[axis][0][1] if axes[axis] else 0
        axes[axis] = ((size, stride * step),)
        return self._over(view._replace(offset=view.offset + start * stride), axes)

    def reverse(self, axis: int) -> Tensor:
        return self.slice(axis, self.shape[axis] - 1, self.shape[axis], -1)

    def pad(self, fill: Tensor, axis: int, low: int, high: int, interior: int = 0) -> Tensor:
        def filler(shape: tuple[int, ...], at: int, size: int) -> list[Tensor]:
            return [fill.broadcast((*shape[:at], size, *shape[at + 1 :]), ())] if size > 0 else []

        x, size = self, self.shape[axis]
        if interior and size > 1:
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            x = x.reshape((*before, size, 1, *after))
            x = concatenate([x, *filler(x.shape, axis + 1, interior)], axis + 1)
            x = x.reshape((*before, size * (interior + 1), *after))
            x = x.slice(axis, 0, x.shape[axis] - interior)
        x = concatenate([*filler(x.shape, axis, low), x, *filler(x.shape, axis, high)], axis)
        return x.slice(axis, max(-low, 0), x.shape[axis] + min(low, 0) + min(high, 0))

    def windows(self, fill: Tensor, windows: Sequence[Window]) -> Tensor:
        """Each axis counts the places of its window, and a new last one runs within the window."""
        x = self
        for w in windows:
            x = x.pad(fill, w.axis, w.low, w.high, w.base_dilation - 1)
        view, axes = x.axes([w.axis for w in windows if (w.size, w.stride) != (1, 1)])
        for w in windows:
            places = (x.shape[w.axis] - (w.size - 1) * w.dilation - 1) // w.stride + 1
            require(places > 0)
            stride = axes[w.axis][0][1] if axes[w.axis] else 0
            if (w.size, w.stride) != (1, 1):
                axes[w.axis] = ((places, stride * w.stride),)
            axes.append(((w.size, stride * w.dilation),))
        return self._over(view, axes)

    def take(self, indices: Sequence[Tensor], kept: Sequence[int | None]) -> Tensor:
        """Index the axes for which `kept` has None. It has the result's axis for each other one."""
        shape = indices[0].shape
        picked = [axis for axis, place in enumerate(kept) if place is None]
        index = indices[0]
        for axis, inner in zip(picked[1:], indices[1:], strict=True):
            index = apply("add", apply("multiply", index, index.like(self.shape[axis])), inner)
        extra = iter(range(len(shape), len(shape) + len(picked)))
        places = [next(extra) if place is None else place for place in kept]
        table = self.broadcast((*shape, *[self.shape[axis] for axis in picked]), places)
        rows = [table.rows(range(len(shape), table.rank)), (index.view, ())]
        return Tensor(self.graph, self.graph.make("take", None, self.element, rows), shape)

    # Arithmetic

    def convert(self, element: Element) -> Tensor:
        require(element is self.element or not (element.is_opaque or self.element.is_opaque))
        return self._replace(view=self.graph.apply("convert", element, self.view))

    def reduce(self, kind: str, axes: Sequence[int], start: Tensor | None = None) -> Tensor:
        kind = _kind_for(kind, self.element)
        require(kind in ("add", "and", "maximum", "minimum", "multiply", "or", "xor"))
        view = self.graph.make("reduce", kind, self.element, [self.rows(axes)])
        found = Tensor(self.graph, view, self.without(axes))
        is_idle = start is None or scalar(start.view) == neutral_of(kind, self.element)
        return found if start is None or is_idle else apply(kind, found, start)

    def rows(self, axes: Sequence[int]) -> Row:
        """As an operand whose rows run along `axes`."""
        require(len(set(axes)) == len(axes) and all(0 <= axis < self.rank for axis in axes))
        view, parts = self.axes()
        others = [dim for axis, dims in enumerate(parts) if axis not in axes for dim in dims]
        own = [dim for axis in axes for dim in parts[axis]]
        return view._replace(dims=coalesced(others)), coalesced(own)

    def without(self, axes: Sequence[int]) -> tuple[int, ...]:
        return tuple([size for axis, size in enumerate(self.shape) if axis not in axes])

    def axes(self, simple: Sequence[int] = ()) -> tuple[View, list[Dims]]:
        """The dimensions of each axis. Those of `simple` axes have one stride."""
        view = self.view
        axes = index_maps.split(view.dims, self.shape)
        if axes is None or any(len(axes[axis]) > 1 for axis in simple):
            view = self.graph.copy(view)
            axes = index_maps.split(view.dims, self.shape) or []
        return view, axes

    def _over(self, view: View, axes: Sequence[Dims]) -> Tensor:
        dims = coalesced([dim for dims in axes for dim in dims])
        shape = tuple([index_maps.count(dims) for dims in axes])
        return Tensor(self.graph, View(view.node, dims, view.offset), shape)


def constant(graph: Graph, values: Any, element: Element) -> Tensor:
    require(np.size(values))
    return Tensor(graph, graph.constant(values, element), np.shape(values))


def iota(graph: Graph, shape: Sequence[int], axis: int) -> Tensor:
    return constant(graph, np.arange(shape[axis]), INDEX).broadcast(shape, [axis])


def apply(kind: str, *operands: Tensor, detail: Any = None) -> Tensor:
    """An elementwise function, whose operands broadcast as in NumPy."""
    shape, element = operands[0].shape, operands[-1].element
    if any(operand.shape != shape for operand in operands):
        rank = max([operand.rank for operand in operands])
        padded = [(1,) * (rank - operand.rank) + operand.shape for operand in operands]
        shape = tuple(map(max, zip(*padded, strict=True)))
    require(all(operand.element is element for operand in operands[kind == "select" :]))
    require(kind == "select" or not element.is_opaque)
    if kind == "compare" and detail in _MIRRORED:
        operands, detail = operands[::-1], _MIRRORED[detail]
    if kind not in ("compare", "select"):
        kind = _kind_for(kind, element)
    result = BOOLEAN if kind in ("compare", "is_finite") else element
    views = [operand.broadcast(shape).view for operand in operands]
    graph = operands[0].graph
    return Tensor(graph, graph.apply(kind, result, *views, detail=detail), shape)


def _kind_for(kind: str, element: Element) -> str:
    require(not element.is_opaque)
    if element is BOOLEAN:
        kind = _ON_BOOLEANS.get(kind, kind)
        require(kind in ("and", "not", "or", "xor"))
    is_known = kind in kernels.ON_INTEGERS or kind in kernels.SHIFTS
    require(kind in kernels.ON_FLOATS if element.is_float else is_known)
    return kind


def clamp(low: Tensor, x: Tensor, high: Tensor) -> Tensor:
    return apply("minimum", apply("maximum", x, low), high)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    first = parts[0]
    others = first.without([axis])
    require(all((one.without([axis]), one.element) == (others, first.element) for one in parts))
    view = first.graph.make("concatenate", None, first.element, [one.rows([axis]) for one in parts])
    joined = Tensor(first.graph, view, (*others, sum([one.shape[axis] for one in parts])))
    return joined.transpose([*range(axis), len(others), *range(axis, len(others))])


def einsum(
    x: Tensor,
    x_axes: Sequence[object],
    y: Tensor,
    y_axes: Sequence[object],
    result: Sequence[object],
    element: Element,
    precision: object = None,
) -> Tensor:
    """Axes go by any names. Those that the result lacks are summed over."""
    require(not any(one is BOOLEAN or one.is_opaque for one in (x.element, y.element, element)))
    require(x.element.is_float == y.element.is_float == element.is_float)
    require(len(x_axes) == x.rank and len(y_axes) == y.rank)
    sizes = dict(zip(x_axes, x.shape, strict=True))
    require(all(sizes.setdefault(*pair) == pair[1] for pair in zip(y_axes, y.shape, strict=True)))
    names = [*result, *[name for name in sizes if name not in result]]
    shape = [sizes[name] for name in names]
    rows = [
        one.broadcast(shape, [names.index(name) for name in axes]).rows(
            range(len(result), len(names))
        )
        for one, axes in ((x, x_axes), (y, y_axes))
    ]
    view = x.graph.make("dot", precision, element, rows)
    return Tensor(x.graph, view, tuple(shape[: len(result)]))


def convolve(
    x: Tensor,
    kernel: Tensor,
    windows: Sequence[Window],
    groups: int,
    element: Element,
    precision: object = None,
) -> Tensor:
    """The axes are batch, features and space, and those of the kernel outputs, inputs and space."""
    patches = x.windows(constant(x.graph, 0, x.element), windows)
    batch, features, *rest = patches.shape
    patches = patches.reshape((batch, groups, features // groups, *rest))
    kernel = kernel.reshape((groups, kernel.shape[0] // groups, *kernel.shape[1:]))
    places, within = [[(name, w.axis) for w in windows] for name in ("place", "within")]
    x_axes, kernel_axes = [*"bgi", *places, *within], [*"goi", *within]
    found = einsum(patches, x_axes, kernel, kernel_axes, [*"bgo", *places], element, precision)
    return found.reshape((batch, groups * kernel.shape[1], *found.shape[3:]))
