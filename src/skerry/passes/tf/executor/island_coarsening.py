"""Merging the islands of a graph."""

from __future__ import annotations

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.graph import ISLAND, create_island
from skerry.ir.core import Block, Module, Operation
from skerry.passes.tf.executor.deadness import Condition, Deadness
from skerry.passes.tf.executor.graph_pruning import unfetched_writes
from skerry.passes.tf.executor.islands import merge_islands
from skerry.passes.tf.executor.nearest_merging import Group, coarse_groups
from skerry.passes.tf.executor.ordering import graphs_with_edges, is_fetched_in_parts
from skerry.rewrite.rewriter import Rewriter


def island_coarsening(module: Module) -> None:
    """Merge the connected islands of each tf_executor.graph into as few as possible.

    An island joins the nearest one that it depends on, or that depends on it, until none can. All
    that is fetched counts as connected, so a graph without Switch and Merge usually becomes one
    island. Islands in different branches or loops of TensorFlow 1 control flow stay apart. So
    does a write that no fetch waits for, which TensorFlow never runs. An op that Skerry does not
    know is merged like any other, as in TensorFlow's pass.

    A session may fetch any node of a graph that was imported without fetches. If merging would
    change what such a fetch runs, as with an `init` and a `train` node, the graph stays as it is.
    """
    graphs = graphs_with_edges(module)
    with Rewriter(module) as rewriter:
        graphs = [graph for graph in graphs if not is_fetched_in_parts(graph, rewriter.effects)]
    for graph in graphs:
        _gather_fetches(graph)
    with Rewriter(module) as rewriter:
        plans = [_plan(graph, rewriter.effects) for graph in graphs]
    for groups in plans:
        for leader, islands in groups:
            merge_islands(islands, leader)


def _plan(graph: Operation, effects: Effects) -> list[Group]:
    dependences = DependenceGraph(graph.body, None)
    return coarse_groups(dependences, _merge_conditions(graph, dependences, effects))


def _gather_fetches(graph: Operation) -> None:
    """Pass all that is fetched through one island, unless a part of it could be dead alone."""
    fetch = graph.body.terminator
    fetched, count = fetch.operands, len(graph.results)
    deadness = Deadness(graph)
    if len({deadness.of_value(value) for value in fetched}) <= 1:
        island = create_island(Block(), fetched[:count], fetched[count:], fetch)
        graph.body.insert(island, fetch)
        fetch.set_operands(island.results[: len(fetched)])


def _merge_conditions(
    graph: Operation, dependences: DependenceGraph, effects: Effects
) -> list[Condition | None]:
    """For each island, what those that it merges with must have too. None for other nodes."""
    nodes, deadness = dependences.ops, Deadness(graph)
    apart = set(unfetched_writes(graph, effects, only_known=True))
    conditions = [
        deadness.of_node(node) if node.record is ISLAND and node not in apart else None
        for node in nodes
    ]
    if deadness.is_trivial:
        return conditions
    for position in reversed(range(len(nodes))):
        # An island without effects need run only when its users do.
        needed = {conditions[user] for user in dependences.after[position]}
        is_free = nodes[position] not in apart and effects.is_removable(nodes[position])
        if len(needed) == 1 and None not in needed and is_free:
            conditions[position] = needed.pop()
    return conditions
