"""Merging the islands of a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.graph import ISLAND, create_island
from skerry.ir.core import Block, Module, Operation
from skerry.passes.tf.executor.deadness import Condition, Deadness
from skerry.passes.tf.executor.islands import merge_islands
from skerry.passes.tf.executor.ordering import graphs_with_edges, is_fetched_in_parts
from skerry.rewrite.rewriter import Rewriter


def island_coarsening(module: Module) -> None:
    """Merge the connected islands of each tf_executor.graph into as few as possible.

    An island joins the nearest one that it depends on, or that depends on it, until none can. All
    that is fetched counts as connected, so a graph without Switch and Merge usually becomes one
    island. Islands in different branches or loops of TensorFlow 1 control flow stay apart.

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
    conditions = [deadness.of_node(node) if node.record is ISLAND else None for node in nodes]
    if deadness.is_trivial:
        return conditions
    for position in reversed(range(len(nodes))):
        # An island without effects need run only when its users do.
        needed = {conditions[user] for user in dependences.after[position]}
        if len(needed) == 1 and None not in needed and effects.is_removable(nodes[position]):
            conditions[position] = needed.pop()
    return conditions


# Growing groups of linked ops, by moving each to its nearest neighbour.


Group = tuple[Operation, list[Operation]]
"""A leader, at whose place the group can stand, and all members in an order that they can run."""

_NONE: Final = -1


def coarse_groups(graph: DependenceGraph, kinds: Sequence[object]) -> list[Group]:
    """Groups of several ops whose `kinds`, given by position, are equal and not None.

    Unlike those of a `Schedule`, these need no op outside them to move.
    """
    groups = _Groups(graph, kinds)
    groups.coarsen()
    return groups.merged()


@final
class _Groups:
    """Ops go by position, and a group by that of its leader.

    A group may move to its nearest neighbour, as nothing that it is linked to lies between. Each
    group that can merge does so in every round, so that few rounds are needed.
    """

    def __init__(self, graph: DependenceGraph, kinds: Sequence[object]) -> None:
        self._ops = graph.ops
        self._kinds = kinds
        self._before = dict(enumerate(graph.before))
        self._after = dict(enumerate(graph.after))
        self._leaders = list(range(len(kinds)))
        # The members of each group, in the order that they will run, as a linked list.
        self._first = self._leaders.copy()
        self._last = self._leaders.copy()
        self._next = [_NONE] * len(kinds)

    def coarsen(self) -> None:
        changed = True
        while changed:
            changed = self._sweep(downward=True)
            changed = self._sweep(downward=False) or changed

    def merged(self) -> list[Group]:
        """The groups that have several members."""
        found: list[Group] = []
        for leader in self._after:
            members = []
            member = self._first[leader]
            while member != _NONE:
                members.append(self._ops[member])
                member = self._next[member]
            if len(members) > 1:
                found.append((self._ops[leader], members))
        return found

    def _sweep(self, downward: bool) -> bool:
        """Move each group down to its nearest user, or up to its nearest input, if it can join."""
        edges, nearest = (self._after, min) if downward else (self._before, max)
        kinds, leaders = self._kinds, self._leaders
        changed = False
        # An island that has taken in others represents its group for the rest of the sweep.
        for guest in reversed(edges) if downward else edges:
            if edges[guest] and kinds[guest] is not None:
                host = nearest([leaders[edge] for edge in edges[guest]])
                if kinds[host] == kinds[guest]:
                    self._join(host, guest)
                    changed = True
        if changed:
            self._contract()
        return changed

    def _join(self, host: int, guest: int) -> None:
        early, late = (host, guest) if host < guest else (guest, host)
        self._next[self._last[early]] = self._first[late]
        self._first[host], self._last[host] = self._first[early], self._last[late]
        self._leaders[guest] = host

    def _contract(self) -> None:
        """Keep only the edges between groups."""
        leaders = self._leaders
        edges = {
            (leaders[node], leaders[user])
            for node, users in self._after.items()
            for user in users
            if leaders[node] != leaders[user]
        }
        self._after = {node: [] for node in self._after if leaders[node] == node}
        self._before = {node: [] for node in self._after}
        for node, user in edges:
            self._after[node].append(user)
            self._before[user].append(node)
