"""Dataflow graphs: regions whose ops, the nodes, are ordered by their edges alone.

An island is a node that runs a region.
"""

from __future__ import annotations

from typing import Final

from skerry.ir.core import Operation, Value
from skerry.ir.records import NODE
from skerry.ir.roles import Role, role_of

IN_ORDER: Final = "skerry.in_order"
"""Marks a graph whose nodes all run, in the order that they stand in, though no edges say so."""


def is_control(value: Value) -> bool:
    return role_of(value.type) is Role.CONTROL


def control_of(node: Operation) -> Value:
    """The control result of an island, or of any other node that has results."""
    return node.results[-1]


def is_island(op: Operation) -> bool:
    return op.record.has(NODE) and op.record.control is not None


def enclosing_island(op: Operation) -> Operation | None:
    parent = op.parent
    while parent is not None and not is_island(parent):
        parent = parent.parent
    return parent


def wrapped_op(island: Operation) -> Operation | None:
    """The op of an island that holds just one, and yields exactly its results."""
    region = island.only_region
    body = None if region is None else region.only_block
    op = None if body is None else body.first
    end = None if op is None else op.next
    if op is None or end is None or end.next is not None or not end.is_terminator:
        return None
    if end.operand_count != op.result_count:
        return None
    for index in range(op.result_count):
        if end.operand_at(index) is not op.result_at(index):
            return None
    return op
