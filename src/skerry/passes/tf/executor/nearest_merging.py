"""Growing groups of linked ops, by moving each to its nearest neighbour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.dependences import DependenceGraph
from skerry.ir.core import Operation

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
        self._before = graph.before.copy()
        self._after = graph.after.copy()
        self._leaders = list(range(len(kinds)))
        self._groups = self._leaders.copy()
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
        for leader in self._groups:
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
        edges = self._after if downward else self._before
        kinds, leaders = self._kinds, self._leaders
        changed = False
        # An island that has taken in others represents its group for the rest of the sweep.
        for guest in self._groups[::-1] if downward else self._groups:
            if edges[guest] and kinds[guest] is not None:
                host = len(leaders) if downward else _NONE
                for edge in edges[guest]:
                    host = min(host, leaders[edge]) if downward else max(host, leaders[edge])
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
            for node in self._groups
            for user in self._after[node]
            if leaders[node] != leaders[user]
        }
        self._groups = [node for node in self._groups if leaders[node] == node]
        for node in self._groups:
            self._before[node], self._after[node] = [], []
        for node, user in edges:
            self._after[node].append(user)
            self._before[user].append(node)
