"""Putting the bodies of functions into graphs."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.ir.dialect import STANDARD
from skerry.passes.tf.executor.islands import put_in_graph
from skerry.rewrite.dataflow import adapt_calls_to_graphs


def functional_to_executor(module: Module) -> None:
    """Put the body of each function into a `tf_executor.graph`, as one island.

    Functions that already are a graph, or that have several blocks, stay as they are. A graph runs
    only `tf` ops, so each `func.call` in an island becomes a `tf.PartitionedCall`, or a
    `tf.StatefulPartitionedCall` if it has effects. Follow it with `--tf-executor-break-up-islands`
    to get an island for each op.
    """
    calls = list(module.walk(STANDARD.call.name))
    for function in module.walk("func.func"):
        put_in_graph(function)
    adapt_calls_to_graphs(module, calls)
