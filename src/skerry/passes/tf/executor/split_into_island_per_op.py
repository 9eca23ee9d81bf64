"""Giving each op an island of its own, without control edges."""

from __future__ import annotations

from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.attributes import UNIT
from skerry.ir.core import Module, Operation
from skerry.ir.nodes import IN_ORDER, wrapped_op
from skerry.passes.tf.executor.islands import (
    fill_empty,
    forward_outputs,
    island_ops,
    only_graph,
    wrap,
)
from skerry.rewrite.rewriter import Rewriter


def split_into_island_per_op(module: Module) -> None:
    """Give each op an island of its own, and leave no control edges at all.

    Each function must be a `tf_executor.graph` of one island.

    As in TensorFlow, the order of effects is then only that of the islands. A graph with effects is
    marked `skerry.in_order`, so later passes, running and export keep that order. Other tools do
    not know the mark: for them, use `--tf-executor-break-up-islands`.
    """
    functions = [graph for graph in module.walk("func.func") if graph.regions[0].blocks]
    graphs = [_graph_of_one_island(function) for function in functions]
    with Rewriter(module) as rewriter:
        ordered = [graph for graph in graphs if _runs_effects(graph, rewriter.effects)]
    for graph in ordered:
        graph.set_attr(IN_ORDER, UNIT)
    for graph in graphs:
        island, fetch = graph.body.ops
        fetch.set_operands(fetch.operands[: len(graph.results)])
        _split(island)


def _graph_of_one_island(function: Operation) -> Operation:
    graph = only_graph(function)
    if graph is None:
        raise function.error(
            "expected function to contain only a graph_op: "
            "run --tf-functional-to-executor-conversion first"
        )
    nodes = graph.body.ops
    if len(nodes) != 2 or nodes[0].record is not ISLAND:
        raise graph.error(
            "expected graph op to contain only a single island_op and a single fetch_op: "
            "use --tf-executor-break-up-islands for other graphs"
        )
    return graph


def _runs_effects(graph: Operation, effects: Effects) -> bool:
    """Whether the graph's island runs, and holds an op that needs an edge to run in its turn."""
    island, fetch = graph.body.ops
    is_run = any(value.op is island for value in fetch.operands) or effects.is_exposed(island)
    return is_run and not all(map(effects.is_removable, island_ops(island)))


def _split(island: Operation) -> None:
    ops = island_ops(island)
    if not ops:
        fill_empty(island)
    elif wrapped_op(island) is None:
        for op in ops:
            wrap(op, (), island).attrs = island.attrs
        forward_outputs(island)
        island.erase()
