"""Giving each op an island of its own, without control edges."""

from __future__ import annotations

from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.core import Module, Operation
from skerry.ir.nodes import wrapped_op
from skerry.passes.tf.executor.islands import (
    fill_empty,
    forward_outputs,
    island_ops,
    only_graph,
    wrap,
)


def split_into_island_per_op(module: Module) -> None:
    """Give each op an island of its own, and leave no control edges at all.

    Each function must be a `tf_executor.graph` of one island.

    This pass can change what the program does. As in TensorFlow, effects lose their order, and one
    whose result is not fetched may no longer happen, so `--check` rejects it on such a function.
    It is for tools that add control edges of their own. To keep the behaviour, use
    `--tf-executor-break-up-islands`.
    """
    functions = [graph for graph in module.walk("func.func") if graph.regions[0].blocks]
    for graph in [_graph_of_one_island(function) for function in functions]:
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


def _split(island: Operation) -> None:
    ops = island_ops(island)
    if not ops:
        fill_empty(island)
    elif wrapped_op(island) is None:
        for op in ops:
            wrap(op, (), island).attrs = island.attrs
        forward_outputs(island)
        island.erase()
