"""`--tf-executor-gather-clusters`."""

from __future__ import annotations

from skerry.analysis.annotations import cluster_name
from skerry.analysis.dependences import DependenceGraph
from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.captures import captured_values
from skerry.ir.core import Module, Operation
from skerry.ir.nodes import wrapped_op
from skerry.passes.tf.executor.islands import merge_islands
from skerry.passes.tf.executor.ordering import graphs_with_edges, is_fetched_in_parts
from skerry.passes.tf.executor.tpu_v1_island_coarsening import INPUT_PORTS, OUTPUT_PORTS
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import Schedule


def gather_cluster_islands(module: Module) -> None:
    """Merge the one-op islands of each TPU cluster, as far as the edges of the graph allow.

    Coarsening puts a graph's ops in one order. Run first, this keeps an unrelated side effect from
    landing between two ops of a cluster, which could then not be formed. It leaves graphs with
    version 1 control flow alone. Unlike `--tf-executor-tpu-v1-island-coarsening`, it never fails.

    In a graph that is fetched in parts, and so stays one, the ops that replicate and partition a
    cluster's inputs and outputs join its island.
    """
    for graph in graphs_with_edges(module):
        clusters = _clusters(graph)
        if clusters:
            with Rewriter(module) as rewriter:
                if is_fetched_in_parts(graph, rewriter.effects):
                    clusters = _with_ports(clusters)
            schedule = Schedule(DependenceGraph(graph.body, None))
            groups = schedule.join_all(clusters)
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


def _with_ports(clusters: list[list[Operation]]) -> list[list[Operation]]:
    taken = {island for islands in clusters for island in islands}
    for islands in clusters:
        for island in islands:  # The list grows as we go.
            inputs = [value.op for value in captured_values([island])]
            users = [user.parent for value in island.results[:-1] for user in value.users]
            for nodes, kinds in ((inputs, INPUT_PORTS), (users, OUTPUT_PORTS)):
                for node in nodes:
                    if node and node not in taken and (op := wrapped_op(node)) and op.name in kinds:
                        taken.add(node)
                        islands.append(node)
    return [sorted(islands, key=lambda island: island.order) for islands in clusters]
