"""`--tf-executor-gather-clusters`."""

from __future__ import annotations

from skerry.analysis.annotations import cluster_name
from skerry.analysis.dependences import DependenceGraph
from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.core import Module, Operation
from skerry.ir.nodes import wrapped_op
from skerry.passes.tf.executor.islands import graphs_in, merge_islands
from skerry.rewrite.schedule import Schedule


def gather_cluster_islands(module: Module) -> None:
    """Merge the one-op islands of each TPU cluster, as far as the edges of the graph allow.

    Coarsening puts a graph's ops in one order. Run first, this keeps an unrelated side effect from
    landing between two ops of a cluster, which could then not be formed. It leaves graphs with
    version 1 control flow alone. Unlike `--tf-executor-tpu-v1-island-coarsening`, it never fails.
    """
    for graph in graphs_in(module):
        clusters = _clusters(graph)
        if clusters:
            schedule = Schedule(DependenceGraph(graph.body, None))
            groups = [group for islands in clusters for group in schedule.join_all(islands)]
            schedule.apply()
            for group in groups:
                merge_islands(group, group[-1])


def _clusters(graph: Operation) -> list[list[Operation]]:
    named: dict[str, list[Operation]] = {}
    for node in graph.body.ops[:-1]:
        if node.record is not ISLAND:
            return []
        op = wrapped_op(node)
        name = None if op is None else cluster_name(op)
        if name:
            named.setdefault(name, []).append(node)
    return list(named.values())
