"""Making nodes in a normal form, so that those which are equal by exact rules are one object.

A node leaves out the dimensions on which all its operands repeat, and orders the others as its
operands lie in memory. Transposes, reshapes and broadcasts thus sink through it into the view that
is returned, and it does not matter where a program has put them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Final

import numpy as np

from skerry.checker.algebra import index_maps
from skerry.checker.algebra.evaluation import Evaluator
from skerry.checker.algebra.index_maps import Column, Dims, coalesced, count
from skerry.checker.algebra.nodes import (
    BOOLEAN,
    COMMUTATIVE,
    CORRECTLY_ROUNDED,
    Element,
    Node,
    Operand,
    View,
    upstream,
)
from skerry.checker.algebra.ranges import bounds_of
from skerry.interpreter.numerics import float_info
from skerry.interpreter.runtime import Array

SMALL: Final = 64
"""Constants of up to this many elements are known by their values, and folded at once."""

Row = tuple[View, Dims]
"""An operand: where each of its rows starts, and the dimensions of one row."""


class Graph:
    def __init__(self) -> None:
        self.inputs: list[Node] = []
        self._nodes: dict[object, Node] = {}

    def input(self, name: object, element: Element, size: int) -> View:
        key = ("input", name, element, size)
        if key not in self._nodes:
            node = self._add(key, Node("input", name, element, (size,)))
            node.inputs, node.bounds = 1 << len(self.inputs), (element.low, element.high)
            self.inputs.append(node)
        return self._nodes[key].whole()

    def constant(self, values: Any, element: Element) -> View:
        array = element.held(np.asarray(values)).ravel()
        size = array.size
        if array.tobytes() == array[:1].tobytes() * size:
            array = array[:1]
        node = self.stored(array.tobytes(), element, array.size, lambda: array).node
        if not np.isnan(array).any():
            node.bounds = (array.min().item(), array.max().item())
        return View(node, coalesced([(size, int(array.size > 1))]))

    def stored(self, name: object, element: Element, size: int, load: Callable[[], Array]) -> View:
        """A constant that is loaded only when it is evaluated."""
        key = ("constant", name, element)
        if key not in self._nodes:
            node = self._add(key, Node("constant", None, element, (size,), load=load))
            node.bounds = (element.low, element.high)
        return self._nodes[key].whole()

    def copy(self, view: View) -> View:
        """The same elements in a buffer of their own, which any shape can index."""
        if view == view.node.whole():
            return view
        sizes, strides = [tuple([dim[at] for dim in view.dims]) for at in (0, 1)]
        operand = Operand(view.node, view.offset, strides, ())
        return self._intern(Node("copy", None, view.node.element, sizes, (operand,)))

    def apply(self, kind: str, element: Element, *views: View, detail: Any = None) -> View:
        """An elementwise function of views of as many elements."""
        return self.make(kind, detail, element, [(view, ()) for view in views])

    def make(self, kind: str, detail: Any, element: Element, rows: Sequence[Row]) -> View:
        simpler = self._simplified(kind, detail, element, rows)
        if simpler is not None:
            return simpler
        rows = self._aligned(kind, rows)
        orders = [rows]
        if kind in COMMUTATIVE or (kind == "compare" and detail in ("EQ", "NE")):
            first, second = [(not v.node.inputs, v.node.number, v.offset, v.dims) for v, _ in rows]
            is_tie = first[:3] == second[:3]
            orders = [rows, rows[::-1]] if is_tie else [rows if first < second else rows[::-1]]
        width = sum([count(own) for _, own in rows]) if kind == "concatenate" else 1
        forms = []
        for at, order in enumerate(orders):
            maps = tuple([(view.dims, own, not view.node.inputs) for view, own in order])
            forms.append((*_layout(maps, kind in ("dot", "reduce"), width), at))
        sizes, strides, owns, result, at = min(forms)
        operands = [
            Operand(view.node, view.offset, own_strides, own)
            for (view, _), own_strides, own in zip(orders[at], strides, owns, strict=True)
        ]
        if kind == "dot" and detail and orders[at] is not rows:
            # Each operand of a product has a precision of its own.
            detail = detail[::-1]
        made = self._intern(Node(kind, detail, element, sizes, tuple(operands), width))
        return self.through(made, [result], 0)[0]

    def remake(self, node: Node, images: Sequence[View]) -> View:
        """The elements of `node`, computed from a view in the place of each operand's node."""
        rows = []
        for operand, image in zip(node.operands, images, strict=True):
            starts = coalesced(zip(node.sizes, operand.strides, strict=True))
            rows.append(self.through(image, [starts, operand.own], operand.offset))
        return self.make(node.kind, node.detail, node.element, rows)

    def through(self, image: View, parts: Sequence[Dims], offset: int) -> Row:
        """A view, and a row if there are two `parts`, of the elements that `image` has."""
        if image != image.node.whole():
            found = index_maps.composed(parts, offset, image.dims)
            if found is None:
                return self.through(self.copy(image), parts, offset)
            parts, offset = found[0], found[1] + image.offset
        return View(image.node, parts[0], offset), parts[1] if len(parts) > 1 else ()

    def _aligned(self, kind: str, rows: Sequence[Row]) -> list[Row]:
        """The same operands, copied if their maps share no dimensions."""
        is_shared = _share(tuple([view.dims for view, _ in rows]))
        if is_shared and (kind != "dot" or _share((rows[0][1], rows[1][1]))):
            return list(rows)
        copies = []
        for view, own in rows:
            if any(stride for _, stride in view.dims + own):
                whole = self.copy(view._replace(dims=coalesced(view.dims + own)))
                starts, row = index_maps.row_major([view.size, count(own)])
                view, own = self.through(whole, [coalesced([starts]), coalesced([row])], 0)
            copies.append((view, own))
        return copies

    def _add(self, key: object, node: Node) -> Node:
        node.number, self._nodes[key] = len(self._nodes), node
        return node

    def _intern(self, node: Node) -> View:
        key = (node.kind, node.detail, node.element, node.sizes, node.operands)
        known = self._nodes.get(key)
        if known is None:
            known = self._add(key, node)
            for operand in node.operands:
                node.inputs |= operand.node.inputs
            node.bounds = bounds_of(node)
        return (None if known.inputs else self._folded(known)) or known.whole()

    def _folded(self, node: Node) -> View | None:
        """A small constant, unless it is rounded: the bound on that error is needed later."""
        operands = [operand.node for operand in node.operands]
        is_small = node.work <= SMALL and all(one.load and one.size <= SMALL for one in operands)
        if (
            not is_small
            or node.kind == "copy"
            or (node.rounds and node.kind not in CORRECTLY_ROUNDED)
        ):
            return None
        (sample,) = Evaluator(upstream([node])).run({}, [node])
        is_exact = np.array_equal(sample.exact, sample.rounded) or node.kind == "convert"
        return self.constant(sample.rounded, node.element) if is_exact else None

    def _simplified(
        self, kind: str, detail: Any, element: Element, rows: Sequence[Row]
    ) -> View | None:
        """The rules that change no bit of any result."""
        views = [view for view, _ in rows]
        first, last, size = views[0], views[-1], views[0].size
        if kind == "copy" or (kind == "reduce" and not rows[0][1]):
            return first
        if kind == "concatenate" and len(rows) == 1:
            return first._replace(dims=coalesced(first.dims + rows[0][1]))
        if kind == "select" and (scalar(first) is not None or views[1] == last):
            return views[1] if scalar(first) else last
        if kind in ("and", "maximum", "minimum", "or") and first == last:
            return first
        if kind == "convert" and first.node.element is element:
            return first
        if kind == first.node.kind and kind in ("convert", "negate", "not"):
            source = first.node.view_of(first.node.operands[0])
            inner = self.through(source, [first.dims], first.offset)[0]
            if kind != "convert":
                return inner
            if _converts_alike(inner.node.element, first.node.element, element):
                return self.apply(kind, element, inner)
        if kind == "compare" and not first.node.element.is_float:
            outcome = _compared(detail, first.node.bounds, last.node.bounds)
            if outcome is not None:
                return self.constant(outcome, BOOLEAN)._replace(dims=coalesced([(size, 0)]))
        if len(rows) == 2 and kind != "dot":
            neutral = neutral_of(kind, element)
            for kept, other in ((first, last), (last, first))[: 1 + (kind in COMMUTATIVE)]:
                # Adding zero makes a negative zero positive.
                is_signed = element.is_float and kind in ("add", "subtract")
                if neutral is not None and scalar(other) == neutral and not is_signed:
                    return kept
        return None


def scalar(view: View) -> float | None:
    """The value of a constant that has one throughout."""
    node = view.node
    is_scalar = node.load is not None and node.bounds[0] == node.bounds[1]
    return node.bounds[0] if is_scalar else None


def neutral_of(kind: str, element: Element) -> float | None:
    """The second operand with which a function gives its first."""
    if kind in ("add", "or", "subtract", "xor"):
        return 0
    if kind in ("divide", "multiply"):
        return 1
    all_ones = -1 if element.low else element.high
    return {"and": all_ones, "maximum": element.low, "minimum": element.high}.get(kind)


def _compared(
    direction: str, first: tuple[float, float], second: tuple[float, float]
) -> bool | None:
    if first[1] < second[0]:
        return direction != "EQ"
    if first[0] > second[1]:
        return direction == "NE"
    if direction == "LE" and first[1] == second[0]:
        return True
    return False if direction == "LT" and first[0] == second[1] else None


def _converts_alike(source: Element, middle: Element, target: Element) -> bool:
    """Whether converting by way of `middle` gives what converting at once does."""
    if not middle.is_float:
        return not source.is_float and middle.low <= source.low and source.high <= middle.high
    wide = float_info(middle.dtype)
    if source.is_float:
        narrow = float_info(source.dtype)
        return bool(middle.bits >= 32 and narrow.nmant <= wide.nmant and narrow.nexp <= wide.nexp)
    # A float saturates where an integer wraps.
    fits = target is BOOLEAN or (target.low <= source.low and source.high <= target.high)
    return fits and max(-source.low, source.high) <= min(1 / middle.unit, float(wide.max))


@lru_cache(maxsize=4096)
def _share(maps: tuple[Dims, ...]) -> bool:
    return index_maps.columns(maps) is not None


@lru_cache(maxsize=4096)
def _layout(
    maps: tuple[tuple[Dims, Dims, bool], ...], is_unordered: bool, width: int
) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...], tuple[Dims, ...], Dims]:
    """The sizes of a node, the strides and rows of its operands, and the view of its result."""
    shared = index_maps.columns([dims for dims, _, _ in maps]) or []
    covered = [math.prod([size for size, stride in dims if stride]) for dims, _, _ in maps]
    # Folding changes the layout of constants, so the other operands set the order.
    ranking = sorted(range(len(maps)), key=lambda at: (maps[at][2], -covered[at]))
    varying = [at for at in ranking if not maps[at][2]]

    def outer_first(column: Column) -> list[int]:
        # Where only constants vary, as for a table under a mask, the program's own order stays.
        if varying and not is_unordered and not any(column[1][at] for at in varying):
            return [0] * (len(ranking) + 1)
        return [*[-abs(column[1][at]) for at in ranking], column[0]]

    kept = [at for at, column in enumerate(shared) if any(column[1])]
    kept.sort(key=lambda at: outer_first(shared[at]))
    places = dict(
        zip(kept, index_maps.row_major([shared[at][0] for at in kept], width), strict=True)
    )
    result = [places.get(at, (size, 0)) for at, (size, _) in enumerate(shared)]
    outer = index_maps.joined([shared[at] for at in kept])
    owns = [own for _, own, _ in maps]
    if is_unordered:
        inner = index_maps.joined(sorted(index_maps.columns(owns) or [], key=outer_first))
        owns = [tuple([(size, steps[at]) for size, steps in inner]) for at in range(len(maps))]
    strides = tuple([tuple([steps[at] for _, steps in outer]) for at in range(len(maps))])
    sizes = tuple([size for size, _ in outer])
    return sizes, strides, tuple(owns), coalesced([*result, (width, 1)])
