"""Deleting the nodes of a graph that nothing fetched depends on."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.v1_nodes import SOURCE, sink_of
from skerry.ir.captures import captured_values
from skerry.ir.core import Module, Operation, erase_ops
from skerry.ir.dialect import EXPOSED, exposes_all
from skerry.ir.nodes import IN_ORDER, is_island
from skerry.ir.records import MUST_EXECUTE
from skerry.ir.symbols import symbol_name
from skerry.passes.tf.executor.islands import island_ops, unused_nodes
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
    erase_nodes(graph, [node for node in nodes if node not in live])


def unfetched_writes(
    graph: Operation, effects: Effects, only_known: bool = False
) -> list[Operation]:
    """The nodes that may write and that TensorFlow never runs, with all that depend on them.

    With `only_known`, an op without a record is not taken to write.
    """
    if IN_ORDER in graph.attrs or effects.is_exposed(graph):
        return []
    idle = _unfetched(graph)
    users: dict[Operation, list[Operation]] = {node: [] for node in idle}
    for node in idle:
        for needed in _needed_by(node):
            users.get(needed, []).append(node)
    pending = [node for node in idle if _may_write(node, effects, only_known)]
    found = set(pending)
    while pending:
        later = set(users[pending.pop()]) - found
        found |= later
        pending += later
    return [node for node in idle if node in found]


def _may_write(node: Operation, effects: Effects, only_known: bool) -> bool:
    """The settings of a TPU cluster do not count: passes read them, whatever waits for them."""
    ops = island_ops(node) if is_island(node) else [node]
    return any(
        effects.is_known_to_write(op) if only_known else effects.accesses(op).writes
        for op in ops
        if op.record.primitive != "cluster_metadata"
    )


def _unfetched(graph: Operation) -> list[Operation]:
    """Without loops, the search starts at the few unused nodes, and need not mark all the rest."""
    *nodes, fetch = graph.body.ops
    if any(node.record.name == SOURCE for node in nodes):
        live: set[Operation] = set()
        _mark_live(fetch, live)
        return [node for node in nodes if node not in live]
    idle: set[Operation] = set()
    suspects = set(unused_nodes(nodes))
    for node in filter(suspects.__contains__, reversed(nodes)):
        users = [user for result in node.results for user in result.users]
        if all(user.ancestor_in(graph.body) in idle for user in users):
            idle.add(node)
            suspects.update(_needed_by(node))
    return [node for node in nodes if node in idle]


def erase_nodes(graph: Operation, dead: Sequence[Operation]) -> None:
    outer = [value for value in captured_values(dead) if value.block is not graph.body]
    erase_ops(dead)
    keep_waiting_for(graph, outer)


def _mark_live(root: Operation, live: set[Operation]) -> None:
    live.add(root)
    pending = [root]
    while pending:
        for needed in _needed_by(pending.pop()):
            if needed not in live:
                live.add(needed)
                pending.append(needed)


def _needed_by(node: Operation) -> list[Operation]:
    inputs = [value.op for value in captured_values([node])]
    nodes = [sink_of(node)] if node.name == SOURCE else inputs
    return [needed for needed in nodes if needed is not None and needed.block is node.block]


def _must_stay(node: Operation, preserved: Collection[str]) -> bool:
    if node.is_terminator or node.name in preserved:
        return True
    return any(op.name in preserved or _must_execute(op) for op in node.descendants())


def _must_execute(op: Operation) -> bool:
    effects = op.record.effects
    if not effects or op.dialect == "tf_executor":
        return False
    return any(effect.resource == MUST_EXECUTE for effect in effects)
