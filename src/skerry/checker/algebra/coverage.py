"""Whether trials have reached every case of a cut, since their agreement says nothing of others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from skerry.checker.algebra import kernels
from skerry.checker.algebra.nodes import CHOOSING, Node
from skerry.checker.algebra.ranges import Bounds
from skerry.interpreter.runtime import Array

_FEW: Final = 64
"""An integer that has stayed within so few values may be a condition in disguise."""


class Coverage:
    """What the nodes of a cut have given. Any integer or boolean among them may be a condition."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        varying = [node for node in nodes if node.inputs and node.operands]
        self._untaken = {(node, way) for node in varying for way in _ways(node)}
        self._discrete = [
            node
            for node in varying
            if not node.element.is_float and node.bounds[0] < node.bounds[1]
        ]
        self._seen: dict[Node, Bounds] = {node: node.bounds[::-1] for node in self._discrete}
        self._never_zero = {node for node in self._discrete if _allows_zero(node)}

    @property
    def doubt(self) -> str:
        kinds = [node.kind for node, _ in self._untaken]
        kinds += [node.kind for node, (low, high) in self._seen.items() if low >= high]
        return f"no input made '{min(kinds)}' go both ways" if kinds else ""

    def note(self, node: Node, operands: list[Array], value: Array) -> None:
        if node in self._seen:
            low, high = self._seen[node]
            self._seen[node] = min(low, value.min().item()), max(high, value.max().item())
        if node in self._never_zero and not value.all():
            self._never_zero.remove(node)
        for way in (0, 1):
            if (node, way) in self._untaken:
                taken = kernels.flat(node, operands[way]) if node.kind in CHOOSING else way
                if (value == taken).any():
                    self._untaken.remove((node, way))

    def goals(self) -> Iterator[tuple[Node, Bounds]]:
        """Values that an integer has not had so far: zero, and any beyond its usual few."""
        for node in self._discrete:
            if node in self._never_zero:
                yield node, (0, 0)
            low, high = self._seen[node]
            for beyond in ((node.bounds[0], low - 1), (high + 1, node.bounds[1])):
                if 0 <= high - low < _FEW and beyond[0] <= beyond[1]:
                    yield node, beyond


def _allows_zero(node: Node) -> bool:
    return node.bounds[0] <= 0 <= node.bounds[1]


def _ways(node: Node) -> list[int]:
    """The operands of a choice, or the zero of a sign, that a test must have seen."""
    bounds = [operand.node.bounds for operand in node.operands]
    if node.kind == "maximum":
        return [at for at in (0, 1) if bounds[at][1] > bounds[1 - at][0]]
    if node.kind == "minimum":
        return [at for at in (0, 1) if bounds[at][0] < bounds[1 - at][1]]
    return [0] if node.kind == "sign" and _allows_zero(node.operands[0].node) else []
