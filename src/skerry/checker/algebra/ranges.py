"""The values that a node can take. A subgraph is tried only on what earlier ops can give it."""

from __future__ import annotations

import math
from typing import Final

import numpy as np

from skerry.checker.algebra.index_maps import count
from skerry.checker.algebra.nodes import Node

Bounds = tuple[float, float]

_FIXED: Final[dict[str, Bounds]] = {
    "cosine": (-1, 1),
    "erf": (-1, 1),
    "erfc": (0, 2),
    "exponential_minus_one": (-1, math.inf),
    "logistic": (0, 1),
    "sign": (-1, 1),
    "sine": (-1, 1),
    "tanh": (-1, 1),
}


def bounds_of(node: Node) -> Bounds:
    """Bounds for all that is not NaN."""
    element = node.element
    found = _by_kind(node, [operand.node.bounds for operand in node.operands])
    if found is not None and node.rounds and found != (element.low, element.high):
        # Rounding keeps the order of numbers, and a later cancellation can magnify it.
        with np.errstate(all="ignore"):
            low, high = element.rounded(np.array(found, float)).tolist()
        found = low, high
    # An integer that leaves its type wraps, and so may be anything.
    is_within = found is not None and element.low <= found[0] <= found[1] <= element.high
    return found if found is not None and is_within else (element.low, element.high)


def _by_kind(node: Node, given: list[Bounds]) -> Bounds | None:
    kind, (low, high), (least, most) = node.operation, given[0], given[-1]
    is_float = node.element.is_float
    if kind in _FIXED:
        return _FIXED[kind]
    if kind in ("copy", "take") or (node.kind == "reduce" and kind in ("maximum", "minimum")):
        return low, high
    if kind in ("concatenate", "select"):
        return _union(given[kind == "select" :])
    if kind == "fold":
        parameters, results, chosen = node.detail
        body, own = results[chosen], parameters[chosen :: len(results)]
        is_choice = body.kind == "select" and all(one.node in own for one in body.operands[1:])
        return _union(given[chosen :: len(results)]) if is_choice else None
    if kind == "convert":
        is_kept = is_float or not node.operands[0].node.element.is_float
        return (low, high) if is_kept else None
    if node.kind == "reduce":
        terms = count(node.operands[0].own)
        # Each step of a sum of floats may round outward.
        drift = math.exp(min(terms * node.element.unit, 100)) if is_float else 1
        ends = [
            end * terms * by for end in (low, high) for by in (drift, 1 / drift if is_float else 1)
        ]
        return (min(ends), max(ends)) if kind == "add" else None
    if kind == "add":
        return low + least, high + most
    if kind == "subtract":
        return low - most, high - least
    if kind == "negate":
        return -high, -low
    if kind == "abs":
        return max(low, -high, 0), max(high, -low)
    if kind == "maximum":
        return max(low, least), max(high, most)
    if kind == "minimum":
        return min(low, least), min(high, most)
    if kind == "multiply":
        corners = [x * y if x and y else 0 for x in given[0] for y in given[1]]
        return 0 if node.operands[0] == node.operands[1] else min(corners), max(corners)
    if kind == "and" and max(low, least) >= 0:
        return 0, min([bounds[1] for bounds in given if bounds[0] >= 0])
    if not is_float:
        return None
    if kind == "exponential":
        return 0, 1 if high <= 0 else math.inf
    if kind == "sqrt":
        return math.sqrt(max(low, 0)), math.sqrt(max(high, 0))
    if kind == "rsqrt":
        return 0, 1 / math.sqrt(low) if low > 0 else math.inf
    is_even_power = kind == "power" and least == most and least % 2 == 0
    is_positive = kind in ("divide", "dot", "power") and low >= 0 and least >= 0
    return (0, math.inf) if is_even_power or is_positive else None


def _union(given: list[Bounds]) -> Bounds:
    return min([low for low, _ in given]), max([high for _, high in given])
