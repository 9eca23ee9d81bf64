"""Merging the islands of a graph."""

from __future__ import annotations

from typing import Final, final

from skerry.analysis.deadness import Condition, Deadness
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.graph import ISLAND, create_island
from skerry.ir.core import Block, Module, Operation
from skerry.rewrite.islands import graphs_in, merge_islands

_NONE: Final = -1
_Group = tuple[Operation, list[Operation]]
"""A leader, where the merged island will stand, and all members in the order that they run."""


def island_coarsening(module: Module) -> None:
    """Merge the connected islands of each tf_executor.graph into as few as possible.

    An island joins the nearest one that it depends on, or that depends on it, until none can. All
    that is fetched counts as connected, so a graph without Switch and Merge usually becomes one
    island. Islands in different branches or loops of TensorFlow 1 control flow stay apart.
    """
    effects = Effects(module)
    graphs = graphs_in(module)
    for graph in graphs:
        _gather_fetches(graph)
    # Effects are read off the whole module, so all is planned before anything merges.
    for groups in [_plan(graph, effects) for graph in graphs]:
        for leader, islands in groups:
            merge_islands(islands, leader)


def _plan(graph: Operation, effects: Effects) -> list[_Group]:
    dependences = DependenceGraph(graph.body, None)
    groups = _Groups(dependences, _merge_conditions(graph, dependences, effects))
    groups.coarsen()
    return groups.merged()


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


@final
class _Groups:
    """The islands that will merge. Nodes go by position, and a group by that of its leader.

    A group may move to its nearest neighbour, as nothing that it is linked to lies between. Each
    group that can merge does so in every round, so that few rounds are needed.
    """

    def __init__(self, graph: DependenceGraph, conditions: list[Condition | None]) -> None:
        self._nodes = graph.ops
        self._conditions = conditions
        self._before = dict(enumerate(graph.before))
        self._after = dict(enumerate(graph.after))
        self._leaders = list(range(len(conditions)))
        # The members of each group, in the order that they will run, as a linked list.
        self._first = self._leaders.copy()
        self._last = self._leaders.copy()
        self._next = [_NONE] * len(conditions)

    def coarsen(self) -> None:
        changed = True
        while changed:
            changed = self._sweep(downward=True)
            changed = self._sweep(downward=False) or changed

    def merged(self) -> list[_Group]:
        """The groups that have several members."""
        found: list[_Group] = []
        for leader in self._after:
            members = []
            member = self._first[leader]
            while member != _NONE:
                members.append(self._nodes[member])
                member = self._next[member]
            if len(members) > 1:
                found.append((self._nodes[leader], members))
        return found

    def _sweep(self, downward: bool) -> bool:
        """Move each group down to its nearest user, or up to its nearest input, if it can join."""
        edges, nearest = (self._after, min) if downward else (self._before, max)
        conditions, leaders = self._conditions, self._leaders
        changed = False
        # Hosts have had their turn, so they stay leaders for the rest of the sweep.
        for guest in reversed(edges) if downward else edges:
            if edges[guest] and conditions[guest] is not None:
                host = nearest([leaders[each] for each in edges[guest]])
                if conditions[host] == conditions[guest]:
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
