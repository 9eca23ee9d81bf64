"""Two differing subgraphs over the same inputs, shrunk along the axes that they only carry.

If every node treats all places along some axis alike, and both sides move along each input at the
same pace, then they agree everywhere if they agree at the first place. So a batch costs nothing.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Final

from skerry.checker.algebra import index_maps
from skerry.checker.algebra.graph import Graph
from skerry.checker.algebra.nodes import CHOOSING, Node, Operand, View, upstream

_OLD: Final = 1
_NEW: Final = 2
_BOTH: Final = 3

_Digit = tuple[int, int]
"""An axis of a flat tensor: its stride and its size."""


class Cut:
    """Copies of the nodes of both sides, each after its operands. `top` reads the two results.

    `olds` and `news` are those that only one side has. `originals` has the node of each copy.
    It `hides_values` if its inputs reach the differing nodes through arithmetic, which a test
    could not steer. A constant factor hides only the thresholds of later comparisons.
    """

    def __init__(self, top: Node, sides: dict[Node, int], inner: set[Node]) -> None:
        copies: dict[Node, Node] = {}
        inputs = 0
        for node in [*sorted(sides, key=lambda node: node.number), top]:
            if node in inner or node is top:
                operands = [one._replace(node=copies[one.node]) for one in node.operands]
                copies[node] = replace(node, operands=tuple(operands))
            else:
                copies[node] = Node("input", inputs, node.element, (node.size,), inputs=1)
                copies[node].number, copies[node].bounds = node.number, node.bounds
                inputs += 1
        self.top = copies.pop(top)
        self.nodes = list(copies.values())
        self.originals = {copy: node for node, copy in copies.items()}
        self.inputs = [node for node in self.nodes if node.kind == "input"]
        self.olds = {copies[node] for node, side in sides.items() if side == _OLD}
        self.news = {copies[node] for node, side in sides.items() if side == _NEW}
        shared = [node for node in inner if sides[node] == _BOTH and node.inputs]
        rounding = {node for node in shared if node.rounds and node.kind != "convert"}
        scaled = {node for node in rounding if _is_scaling(node)}
        steering = upstream([node for node in inner if node.decides], sides.keys() - inner)
        self.hides_values = rounding != scaled or not scaled.isdisjoint(steering)

    @property
    def work(self) -> int:
        return sum([node.work for node in self.nodes])

    @property
    def largest(self) -> int:
        """The most elements that one lane takes in any node."""
        return max([node.size for node in self.nodes if node.inputs] + [self.top.size])

    @cached_property
    def key(self) -> object:
        """Equal for cuts that compute the same."""
        places = {node: at for at, node in enumerate(self.nodes)}

        def spelled(node: Node) -> object:
            operands = tuple([(places[one.node], *one[1:]) for one in node.operands])
            own = self.originals[node] if node.load else node.detail
            return (node.kind, own, node.element, node.sizes, node.bounds, operands)

        return tuple(map(spelled, [*self.nodes, self.top]))

    def shrink(self) -> None:
        is_shrinking = True
        while is_shrinking:
            is_shrinking = any(self._remove(digit) for digit in _digits(self.top.sizes))
        for node in self.inputs:
            self._pack(node)

    def _remove(self, digit: _Digit) -> bool:
        """Keep only the first place along an axis of the result, if all the others are like it."""
        size = digit[1]
        wanted: dict[Node, int] = {self.top: digit[0]}
        changed: dict[Node, Node] = {}
        overlapping: set[Node] = set()
        for node in [self.top, *self.nodes[::-1]]:
            stride = wanted[node]
            if stride and not node.inputs and node is not self.top:
                return False
            if not node.operands:
                continue
            found = _without(node, (stride, size)) if stride else (node, [0] * len(node.operands))
            if found is None:
                return False
            changed[node] = smaller = found[0]
            for operand, step in zip(smaller.operands, found[1], strict=True):
                if step < 0 or wanted.setdefault(operand.node, step) != step:
                    return False
                if step and not _is_apart(smaller, operand, (step, size)):
                    if operand.node.operands:
                        return False
                    overlapping.add(operand.node)
        packed = {node: step for node, step in wanted.items() if step and node not in overlapping}
        for node, smaller in changed.items():
            operands = [
                _closed_up(one, (packed[one.node], size)) if one.node in packed else one
                for one in smaller.operands
            ]
            node.sizes, node.operands = smaller.sizes, tuple(operands)
        for node in packed.keys() & self.inputs:
            node.sizes = (node.size // size,)
        return True

    def _pack(self, given: Node) -> None:
        """Leave out the elements of an input that nothing reads, if all read the same ones."""
        users = [
            node for node in [*self.nodes, self.top] if any(x.node is given for x in node.operands)
        ]
        views = [node.view_of(one) for node in users for one in node.operands if one.node is given]
        patterns = {
            (view.offset, tuple(sorted([d[::-1] for d in view.dims if d[1]]))) for view in views
        }
        if len(patterns) > 1:
            return
        dims = patterns.pop()[1]
        reach, size, steps = 0, 1, []
        for stride, length in dims:
            if stride <= reach:
                return
            steps.append((stride, size))
            reach, size = reach + stride * (length - 1), size * length

        def packed(stride: int) -> int:
            old, new = max([step for step in steps if step[0] <= stride], default=(1, 0))
            return stride // old * new

        for node in users:
            node.operands = tuple(
                [_restrided(one, 0, packed) if one.node is given else one for one in node.operands]
            )
        given.sizes = (size,)


def cut_between(graph: Graph, old: View, new: View, reach: int, most_nodes: int) -> Cut | None:
    """The nodes back to those that both sides use, and `reach` steps further."""
    shared = index_maps.columns([old.dims, new.dims])
    if shared is None:
        return cut_between(graph, graph.copy(old), graph.copy(new), reach, most_nodes)
    shared = [column for column in shared if any(column[1])]
    shared = index_maps.joined(sorted(shared, key=lambda column: -abs(column[1][0])))
    operands = [
        Operand(view.node, view.offset, tuple([strides[at] for _, strides in shared]), ())
        for at, view in enumerate((old, new))
    ]
    sizes = tuple([size for size, _ in shared])
    top = Node("pair", None, old.node.element, sizes, tuple(operands))
    sides: dict[Node, int] = {}
    steps: dict[Node, int] = {}
    inner: set[Node] = set()
    waiting: list[tuple[int, Node]] = []

    def need(node: Node, side: int, left: int) -> None:
        if node not in sides:
            heapq.heappush(waiting, (-node.number, node))
        sides[node], steps[node] = sides.get(node, 0) | side, max(steps.get(node, 0), left)

    need(old.node, _OLD, reach)
    need(new.node, _NEW, reach)
    while waiting:
        node = heapq.heappop(waiting)[1]
        is_needed = sides[node] != _BOTH or not node.inputs or _is_from_integers(node)
        if node.kind != "input" and (is_needed or steps[node]):
            inner.add(node)
            for operand in node.operands:
                need(operand.node, sides[node], steps[node] - (not is_needed))
        if len(sides) > most_nodes:
            return None
    return Cut(top, sides, inner)


def _is_scaling(node: Node) -> bool:
    return node.kind == "multiply" and any(
        one.node.load and one.node.size == 1 for one in node.operands
    )


def _is_from_integers(node: Node) -> bool:
    """Such a float takes few of the values within its bounds, and is never NaN."""
    sources = [operand.node for operand in node.operands if operand.node.inputs]
    is_kept = node.kind == "convert" or (node.kind in CHOOSING and node.kind != "take")
    return is_kept and node.element.is_float and not any(one.element.is_float for one in sources)


def _digits(sizes: tuple[int, ...]) -> list[_Digit]:
    """Each whole dimension, and then its factors at either end, since it may be several axes."""
    dims = index_maps.row_major(sizes)
    found = [(stride, size) for size, stride in dims]
    for size, stride in dims:
        for factor in _factors(size):
            found += [(stride * size // factor, factor), (stride, factor)]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1024)
def _factors(size: int) -> list[int]:
    primes, rest = [], size
    for prime in range(2, min(math.isqrt(size), 1 << 16) + 1):
        if rest % prime == 0:
            primes.append(prime)
            while rest % prime == 0:
                rest //= prime
        if rest == 1:
            break
    return [16] * (size % 16 == 0) + primes + [rest] * (rest > 1)


def _without(node: Node, digit: _Digit) -> tuple[Node, list[int]] | None:
    """`node` at the first place along `digit`, and the stride of that axis in each operand."""
    stride, size = digit
    for at, (length, place) in enumerate(index_maps.row_major(node.sizes, node.width)):
        inner = stride // place
        if inner and stride % place == 0 and length % (inner * size) == 0:
            parts = [(length // (inner * size), inner * size), (inner, 1)]
            parts = [part for part in parts if part[0] > 1]
            sizes = (*node.sizes[:at], *[part[0] for part in parts], *node.sizes[at + 1 :])
            operands = []
            for one in node.operands:
                own = [one.strides[at] * part[1] for part in parts]
                operands.append(
                    one._replace(strides=(*one.strides[:at], *own, *one.strides[at + 1 :]))
                )
            smaller = Node(node.kind, None, node.element, sizes, tuple(operands), node.width)
            return smaller, [one.strides[at] * inner for one in node.operands]
    return None


def _is_apart(node: Node, operand: Operand, digit: _Digit) -> bool:
    """Whether all that `node` still reads of an operand lies at the first place along `digit`."""
    period = digit[0] * digit[1]
    dims = [*zip(node.sizes, operand.strides, strict=True), *operand.own]
    spans = [(size - 1) * stride for size, stride in dims if stride % period]
    low = operand.offset % period + sum([span for span in spans if span < 0])
    return operand.node.size % period == 0 and 0 <= low < digit[0] - sum(map(abs, spans))


def _closed_up(operand: Operand, digit: _Digit) -> Operand:
    """`operand` once its node has lost an axis."""
    period = digit[0] * digit[1]
    offset = operand.offset // period * digit[0] + operand.offset % period
    return _restrided(operand, offset, lambda step: step if step % period else step // digit[1])


def _restrided(operand: Operand, offset: int, change: Callable[[int], int]) -> Operand:
    own = tuple([(size, change(stride)) for size, stride in operand.own])
    return Operand(operand.node, offset, tuple(map(change, operand.strides)), own)
