"""Putting the bodies of functions into graphs."""

from __future__ import annotations

from skerry.dialects.tf_executor.graph import create_graph, create_island
from skerry.ir.core import Block, Module, Operation
from skerry.ir.nodes import is_control
from skerry.passes.tf.executor.islands import only_graph
from skerry.rewrite.dataflow import adapt_calls_to_graphs


def functional_to_executor(module: Module) -> None:
    """Put the body of each function into a `tf_executor.graph`, as one island.

    Functions that already are a graph, or that have several blocks, stay as they are. A graph runs
    only `tf` ops, so each `func.call` in an island becomes a `tf.PartitionedCall`, or a
    `tf.StatefulPartitionedCall` if it has effects. Follow it with `--tf-executor-break-up-islands`
    to get an island for each op.
    """
    for function in module.walk("func.func"):
        if _fits_in_an_island(function) and only_graph(function) is None:
            _convert(function)
    adapt_calls_to_graphs(module, module.descendants())


def _fits_in_an_island(function: Operation) -> bool:
    if len(function.regions[0].blocks) != 1:
        return False
    end = function.body.terminator
    return end.name == "func.return" and not any(is_control(value) for value in end.operands)


def _convert(function: Operation) -> None:
    *ops, end = function.body.ops
    contents, nodes = Block(), Block()
    for op in ops:
        contents.append(op)
    island = create_island(contents, end.operands, (), function)
    nodes.append(island)
    graph = create_graph(nodes, island.results[:-1] or island.results, function)
    function.body.insert(graph, end)
    end.set_operands(graph.results)
