"""Keeping the order between islands when a rewrite drops the use that gave it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from skerry.ir.builder import Builder
from skerry.ir.core import Operation, Value

_ISLAND: Final = "tf_executor.island"


def keep_waiting_for(place: Operation, values: Iterable[Value]) -> None:
    """Have the islands around `place`, which used `values`, wait for their nodes as they did."""
    for value in dict.fromkeys(values):
        node, graph = value.op, value.block
        if node is None or graph is None or node.parent is None:
            continue
        island = place.ancestor_in(graph) if node.parent.name == "tf_executor.graph" else None
        if island is None or any(user.ancestor_in(graph) is island for user in value.users):
            continue
        control = node.results[-1]
        if node.name != _ISLAND and value is not control:
            # Only the value itself says which way a Switch went.
            Builder.at_start(island.body).create("tf.Identity", [value], [value.type])
        elif control not in island.operands:
            island.set_operands([*island.operands, control])
