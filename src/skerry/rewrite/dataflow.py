"""What a rewrite owes a dataflow graph: the order between its islands, and calls it can run."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.build.builder import Builder
from skerry.ir.attributes import SymbolRef
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import STANDARD, OpTemplate, dialect_of
from skerry.ir.nodes import control_of, enclosing_island, is_island
from skerry.ir.records import NODE
from skerry.ir.types import TensorType
from skerry.rewrite.edits import create_call
from skerry.rewrite.rewriter import Rewriter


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


def adapt_calls_to_graphs(root: Operation, ops: Iterable[Operation]) -> None:
    """Turn the plain calls among `ops` that stand in islands into their graph's own calls."""
    name = STANDARD.call.name
    plain = [op for op in ops if op.name == name and not op.is_erased]
    kinds: dict[Operation, OpTemplate] = {}
    with Rewriter(root) as rewriter:
        for call in plain:
            island = enclosing_island(call)
            if island is not None:
                dialect = dialect_of(island)
                kinds[call] = dialect.pure_call if rewriter.effects.is_pure(call) else dialect.call
    for call, kind in kinds.items():
        if all(isinstance(type, TensorType) for type in call.operand_types + call.result_types):
            callee = call.attr("callee", SymbolRef)
            new = create_call(Builder.before(call), kind, callee, call.operands, call.result_types)
            new.attrs = new.attrs.updated({**call.attrs.entries, "callee": None})
            call.replace_with(new)
        else:
            call.warn("stays in an island, though a graph passes only tensors")
