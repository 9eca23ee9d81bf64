"""Replacing graphs with the ops that they hold."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf_executor.graph import FETCH, ISLAND
from skerry.ir.attributes import UNIT
from skerry.ir.core import Module, Operation
from skerry.ir.dialect import EXPOSED, exposes_all
from skerry.ir.nodes import control_of
from skerry.passes.tf.executor.graph_pruning import erase_nodes, unfetched_writes
from skerry.passes.tf.executor.islands import graphs_in, move_contents
from skerry.passes.tf.executor.ordering import is_fetched_in_parts
from skerry.rewrite.rewriter import Rewriter


def executor_to_functional(module: Module) -> None:
    """Replace each `tf_executor.graph` with the ops of its islands, in the order they stand in.

    That order takes over from the control edges. TensorFlow never runs a write that no fetch waits
    for, so such an island is deleted, with all that depend on it. TensorFlow 1 control flow
    (Switch, Merge, Enter and the like) has no such form, and is an error.

    A session may fetch any node of a graph that was imported without fetches. If one order would
    change what such a fetch runs, as with an `init` and a `train` node, the graph stays. To get a
    function of it, name its outputs when you read it.
    """
    graphs = graphs_in(module)
    for graph in reversed(graphs):
        _require_only_islands(graph)
    with Rewriter(module) as rewriter:
        staying = {graph for graph in graphs if is_fetched_in_parts(graph, rewriter.effects)}
        dead = {graph: unfetched_writes(graph, rewriter.effects) for graph in graphs}
    for graph, nodes in dead.items():
        erase_nodes(graph, nodes)
    graphs = [graph for graph in graphs_in(module) if graph not in staying]
    exposing = list(filter(exposes_all, module.walk("func.func")))
    for graph in graphs:
        *islands, fetch = graph.body.ops
        inner = move_contents(islands, Builder.before(graph).block, graph)
        graph.replace_with(
            [inner.get(operand, operand) for operand in fetch.operands[: len(graph.results)]]
        )
    for function in exposing:
        if not exposes_all(function):
            function.set_attr(EXPOSED, UNIT)


def _require_only_islands(graph: Operation) -> None:
    if graph.body.arguments:
        raise graph.error("has block arguments, which nothing would give a value outside it")
    for node in graph.body.ops:
        if node.record is ISLAND:
            _require_only_nodes_wait(node)
        elif node.record is not FETCH:
            raise node.error(
                "is not supported for lifting out of tf_executor.graph, expected "
                "tf_executor.island: have TensorFlow turn version 1 control flow into tf.If and "
                "tf.While first"
            )


def _require_only_nodes_wait(island: Operation) -> None:
    for user, _ in control_of(island).uses:
        if user.dialect != "tf_executor":
            raise user.error("uses the control of an island, which has no form outside a graph")
