"""Keeping the order between islands when a rewrite drops the use that gave it."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.ir.builder import Builder
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import dialect_of
from skerry.ir.nodes import control_of, is_island
from skerry.ir.records import NODE


def keep_waiting_for(place: Operation, values: Iterable[Value]) -> None:
    """Have the islands around `place`, which used `values`, wait for their nodes as they did."""
    for value in dict.fromkeys(values):
        node, graph = value.op, value.block
        if node is None or graph is None:
            continue
        island = place.ancestor_in(graph) if node.record.has(NODE) else None
        if island is None or any(user.ancestor_in(graph) is island for user in value.users):
            continue
        control = control_of(node)
        if not is_island(node) and value is not control:
            # Only the value itself says which way a Switch went.
            Builder.at_start(island.body).create(dialect_of(node).identity, [value], [value.type])
        elif control not in island.operands:
            island.set_operands([*island.operands, control])
