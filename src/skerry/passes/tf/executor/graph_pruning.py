"""Deleting the nodes of a graph that nothing fetched depends on."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from skerry.dialects.tf_executor.v1_nodes import SOURCE, sink_of
from skerry.ir.captures import captured_values
from skerry.ir.core import Module, Operation, erase_ops
from skerry.ir.dialect import EXPOSED, exposes_all
from skerry.ir.records import MUST_EXECUTE
from skerry.ir.symbols import symbol_name
from skerry.passes.tf.executor.ordering import graphs_with_edges
from skerry.rewrite.dataflow import keep_waiting_for


def graph_pruning(
    module: Module, *, ops_to_preserve: Sequence[str] = (), keep_fetchable: bool = False
) -> None:
    """Delete the nodes of each `tf_executor.graph` that its fetch does not depend on.

    As when TensorFlow runs a graph, an op with effects goes too if no edge leads from it to the
    fetch, unless it is of a kind that must always execute. A `@main` without `tf.entry_function`
    is left alone: it was imported without saying what to fetch. So is a function that has taken
    over its nodes.

    `ops-to-preserve` names ops that stay, with all that they depend on. `keep-fetchable` also
    leaves a `@main` alone whose `tf.entry_function` names nothing to fetch.
    """
    preserved = frozenset(ops_to_preserve)
    for graph in graphs_with_edges(module):
        function = graph.enclosing("func.func")
        if _has_fetches(function) and not (keep_fetchable and function and exposes_all(function)):
            _prune(graph, preserved)


def _has_fetches(function: Operation | None) -> bool:
    if function is None or "tf.entry_function" in function.attrs:
        return True
    return symbol_name(function) != "main" and EXPOSED not in function.attrs


def _prune(graph: Operation, preserved: Collection[str]) -> None:
    nodes = graph.body.ops
    live: set[Operation] = set()
    for node in reversed(nodes):
        if node not in live and _must_stay(node, preserved):
            _mark_live(node, live)
    dead = [node for node in nodes if node not in live]
    outer = [value for value in captured_values(dead) if value.block is not graph.body]
    erase_ops(dead)
    keep_waiting_for(graph, outer)


def _mark_live(root: Operation, live: set[Operation]) -> None:
    live.add(root)
    pending = [root]
    while pending:
        node = pending.pop()
        inputs = [value.op for value in captured_values([node])]
        for needed in [sink_of(node)] if node.name == SOURCE else inputs:
            if needed is not None and needed.block is root.block and needed not in live:
                live.add(needed)
                pending.append(needed)


def _must_stay(node: Operation, preserved: Collection[str]) -> bool:
    if node.is_terminator or node.name in preserved:
        return True
    return any(op.name in preserved or _must_execute(op) for op in node.descendants())


def _must_execute(op: Operation) -> bool:
    effects = op.record.effects
    if not effects or op.dialect == "tf_executor":
        return False
    return any(effect.resource == MUST_EXECUTE for effect in effects)
