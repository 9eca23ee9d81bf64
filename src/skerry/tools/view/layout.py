"""Hints without which Graphviz sets boxes beside their inputs, and all functions in one row."""

from __future__ import annotations

from itertools import pairwise

from skerry.ir.records import ISOLATED
from skerry.tools.view.picture import Box, Edge, Graph, Node

_ROW_WIDTH = 0.6
"""As a share of the side of a square that holds all nodes."""

_Ordering = tuple[Box | Node, Box | Node]


def orderings(graph: Graph) -> list[_Ordering]:
    """Pairs of which the first belongs above the second. A box stands for its top."""
    inputs = [(edge.source, box) for edge in graph.edges for box in entered_boxes(edge)]
    tops = [*inputs, *_rows(graph)]
    # Long hints are costly, so a box with nothing above it gets none.
    lowered = {box for _, box in tops}
    contents = [pair for pair in _contents_below_tops(graph) if pair[0] in lowered]
    return list(dict.fromkeys([*tops, *contents]))


def entered_boxes(edge: Edge) -> list[Box]:
    """The boxes of ops that `edge` enters, innermost first."""
    left = set(_op_boxes(edge.source.box))
    return [box for box in _op_boxes(edge.target.box) if box not in left]


def _contents_below_tops(graph: Graph) -> list[_Ordering]:
    fed = {edge.target for edge in graph.edges if not entered_boxes(edge)}
    pairs: list[_Ordering] = []
    for node in graph.nodes:
        if node not in fed:
            nest: list[Box | Node] = [node, *_op_boxes(node.box)]
            pairs += pairwise(reversed(nest))
    return pairs


def _rows(graph: Graph) -> list[_Ordering]:
    members: dict[Box, list[Node]] = {}
    for node in graph.nodes:
        for box in _op_boxes(node.box)[-1:]:
            if box.op is not None and box.op.record.has(ISOLATED):
                members.setdefault(box, []).append(node)
    rows: list[list[Box]] = []
    room = 0.0
    for box, nodes in members.items():
        if room <= 0:
            rows.append([])
            room = _ROW_WIDTH * len(graph.nodes) ** 0.5
        rows[-1].append(box)
        room -= len(nodes) ** 0.5
    sources = {edge.source for edge in graph.edges}
    pairs: list[_Ordering] = []
    for upper, (first, *others) in pairwise(rows):
        ends = [node for box in upper for node in members[box] if node not in sources]
        pairs += [(end, first) for end in ends] + [(first, box) for box in others]
    return pairs


def _op_boxes(box: Box | None) -> list[Box]:
    boxes = []
    while box is not None:
        if box.op is not None:
            boxes.append(box)
        box = box.parent
    return boxes
