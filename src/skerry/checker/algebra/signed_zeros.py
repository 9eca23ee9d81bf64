"""Where the sign of a zero matters. Over the reals 0 - x is -x, but 1 / (0 - x) is not 1 / -x."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final

from skerry.checker.algebra.nodes import Node

NEAR: Final = 6
"""A cut can grow by so many elementwise steps, to take in the op that tells the zeros apart."""

_FORGETTING: Final = frozenset(
    ("abs", "cosine", "erfc", "exponential", "log", "logistic", "compare", "is_finite")
)


def steps_to_sign_reader(nodes: Sequence[Node], leaving: Iterable[Node]) -> dict[Node, int]:
    """For each node whose zeros can reach an op that tells -0 from 0, how far that op is.

    The `nodes` come after their operands. Those that are `leaving` go to ops that are not known.
    """
    steps = {node: NEAR for node in leaving if _may_be_zero(node)}
    for node in reversed(nodes):
        for at, operand in enumerate(node.operands):
            if not _may_be_zero(operand.node):
                continue
            if _reads_sign(node, at):
                steps[operand.node] = 0
            elif node in steps and _passes_sign(node):
                own = steps[node] + (NEAR if operand.own else 1)
                steps[operand.node] = min(own, steps.get(operand.node, own))
    return steps


def _may_be_zero(node: Node) -> bool:
    return node.element.is_float and node.bounds[0] <= 0 <= node.bounds[1]


def _reads_sign(node: Node, at: int) -> bool:
    if node.kind == "power":
        return at == 0 and node.operands[1].node.bounds[0] < 0
    return node.kind in ("atan2", "rsqrt") or (node.kind, at) == ("divide", 1)


def _passes_sign(node: Node) -> bool:
    is_square = node.kind == "multiply" and node.operands[0] == node.operands[1]
    return not is_square and node.kind not in _FORGETTING
