"""Reordering the ops of a block, within their dependences, to bring some of them together.

`gathered_order` does so for groups that are known. A `Schedule` finds out which ops can form
groups, and then uses it. `runs_by_kind` makes the fewest runs when every op has a kind.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from typing import Final, final

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.structure import may_be_terminator
from skerry.ir.attributes import NO_ATTRIBUTES
from skerry.ir.core import Block, Operation
from skerry.ir.records import OpRecord
from skerry.rewrite.sweeps import Sweeps, batch_size

_PLACE: Final = OpRecord("schedule.place")
_FORWARD: Final = 1
_BACKWARD: Final = -1


@final
class _Group:
    """Ops, by position, that will stand side by side.

    `place` is a stand-in op. The stand-ins of all groups fill a scratch block in an order that
    respects dependences, because a block compares and moves its ops in constant time.
    """

    __slots__ = ("landmarks", "members", "place")

    def __init__(self, position: int, order: Block) -> None:
        self.members = [position]
        self.place = Operation(_PLACE, (), (), NO_ATTRIBUTES)
        self.landmarks: dict[int, dict[int, int]] | None = None
        order.append(self.place)

    def __lt__(self, other: _Group) -> bool:
        return self.place.is_before(other.place)


@final
class _Search:
    """One end of a search for a chain between two groups.

    `landmarks` holds, for each path of the graph, the op nearest to `start` that it is known to be
    linked to, as its position times `direction`. Links never go, so the group keeps them.
    """

    def __init__(self, start: _Group, direction: int, edges: list[list[int]]) -> None:
        self.start = start
        self.direction = direction
        self.reached = [start]
        self.seen = {start}
        if start.landmarks is None:
            start.landmarks = {}
        self.landmarks = start.landmarks.setdefault(direction, {})
        self.steps = _edges_from(self.reached, edges)

    def note(self, path: int, position: int) -> None:
        distance = position * self.direction
        self.landmarks[path] = min(distance, self.landmarks.get(path, distance))

    def leads_to(self, path: int, position: int) -> bool:
        return path in self.landmarks and self.landmarks[path] <= position * self.direction


@final
class Schedule:
    """Groups of ops that will stand side by side. Each op starts in a group of its own.

    Two groups may join unless a chain of dependences leads from one to the other through a third,
    so groups never form a cycle. The block changes only in `apply`.

    Only the groups between two can link them. These are searched from both ends in step, until one
    end runs dry or both touch the same long path; so the cost follows the smaller side.
    Where that is still much, as in a dense graph, `join_all` goes on with `Sweeps`.
    """

    def __init__(self, graph: DependenceGraph) -> None:
        self.graph = graph
        self._order = Block()
        self._group_at = [_Group(position, self._order) for position in range(len(graph.ops))]
        self._paths: list[int] = []
        self._size = sum([1 + len(earlier) for earlier in graph.before])
        self._steps_left = self._size

    def join(self, first: Operation, second: Operation) -> bool:
        """Unite the groups of two ops if that is possible. Returns whether it was."""
        return self._join(self._group_of(first), self._group_of(second))

    def join_all(self, classes: Sequence[Sequence[Operation]]) -> list[list[Operation]]:
        """Unite the ops of each class in turn into as few groups as possible, and return those.

        Each op goes into the earliest group that can take it. No other join comes before or after.
        """
        positions = [sorted([self.graph.position[op] for op in ops]) for ops in classes]
        groups: list[list[int]] = []
        for done, members in enumerate(positions):
            found = self._join_by_searches(members)
            if found is None:
                rest = Sweeps(self.graph, groups).join_all(positions[done:], batch_size(self._size))
                for group in rest:
                    for member in group[1:]:
                        self._unite(self._group_at[group[0]], self._group_at[member])
                groups += rest
                break
            groups += found
        return [[self.graph.ops[position] for position in group] for group in groups]

    def apply(self) -> None:
        """Reorder the block. Each group stands where its last member stood, and the ops between
        its members that depend on it move below it, in their original order."""
        joined = [group for group in dict.fromkeys(self._group_at) if len(group.members) > 1]
        if joined:
            groups = {ops[-1]: ops for ops in map(self._ops_in, joined)}
            reorder(self.graph.block, gathered_order(self.graph, groups)[0])

    def _join_by_searches(self, members: list[int]) -> list[list[int]] | None:
        """None once searches have cost more than sweeps would have."""
        leaders: list[int] = []
        allowance = self._size // batch_size(self._size)
        for group in sorted([self._group_at[member] for member in members]):
            self._steps_left += allowance
            if self._steps_left < 0:
                return None
            position = group.members[0]
            first = self._first_open(leaders, group)
            if first == len(leaders) or not self._join(self._group_at[leaders[first]], group):
                leaders.append(position)
        return [sorted(self._group_at[leader].members) for leader in leaders]

    def _group_of(self, op: Operation) -> _Group:
        return self._group_at[self.graph.position[op]]

    def _ops_in(self, group: _Group) -> list[Operation]:
        return [self.graph.ops[position] for position in sorted(group.members)]

    def _first_open(self, leaders: list[int], group: _Group) -> int:
        """Which of the leaders to try. Each depends on the one before, so the closed come first."""

        def is_open(leader: int) -> bool:
            return self._can_join(self._group_at[leader], group)

        if len(leaders) <= 1:
            return 0
        if not is_open(leaders[-1]):
            return len(leaders)
        return bisect_left(leaders, True, hi=len(leaders) - 1, key=is_open)

    def _can_join(self, first: _Group, second: _Group) -> bool:
        if first is second:
            return True
        early, late = (first, second) if first < second else (second, first)
        return early.place.next is late.place or self._search(early, late) is not None

    def _join(self, first: _Group, second: _Group) -> bool:
        if first is second:
            return True
        early, late = (first, second) if first < second else (second, first)
        if early.place.next is not late.place:
            dry = self._search(early, late)
            if dry is None:
                return False
            # The side that ran dry crosses over, which leaves the two groups next to each other.
            before = late.place.next if dry.start is early else early.place
            for group in sorted(dry.reached):
                self._order.insert(group.place, before)
        self._unite(early, late)
        return True

    def _unite(self, first: _Group, second: _Group) -> None:
        if first is second:
            return
        is_smaller = len(first.members) < len(second.members)
        small, large = (first, second) if is_smaller else (second, first)
        small.place.detach()
        large.members += small.members
        for position in small.members:
            self._group_at[position] = large

    def _search(self, early: _Group, late: _Group) -> _Search | None:
        """The end that ran dry, or None if a chain through other groups links the two."""
        self._paths = self._paths or _long_paths(self.graph)
        this = _Search(late, _BACKWARD, self.graph.before)
        other = _Search(early, _FORWARD, self.graph.after)
        while True:
            self._steps_left -= 1
            step = next(this.steps, None)
            if step is None:
                return this
            if self._links_ends(step[0], step[1], this, other):
                return None
            this, other = other, this

    def _links_ends(self, source: int, target: int, this: _Search, other: _Search) -> bool:
        """Follow one edge for `this` end, and tell whether that completes a chain."""
        group = self._group_at[target]
        if group is other.start:
            other.note(self._paths[source], source)
            return self._group_at[source] is not this.start
        if group is this.start or (other.start < group) == (this.direction == _FORWARD):
            return False
        path = self._paths[target]
        this.note(path, target)
        if group not in this.seen:
            this.seen.add(group)
            this.reached.append(group)
        return group in other.seen or other.leads_to(path, target)


def _edges_from(groups: list[_Group], edges: list[list[int]]) -> Iterator[tuple[int, int]]:
    """The edges of each group, those of groups that are appended meanwhile too.

    Each member also gives a loop to itself, so that every step takes constant time.
    """
    for group in groups:
        for source in reversed(group.members):
            for target in edges[source] or (source,):
                yield source, target


def _long_paths(graph: DependenceGraph) -> list[int]:
    """Cut the graph into paths, as long as may be. Gives each op the last position on its path."""
    count = len(graph.ops)
    depth = [0] * count
    parent = [-1] * count
    for position, before in enumerate(graph.before):
        if before:
            parent[position] = max(before, key=depth.__getitem__)
            depth[position] = depth[parent[position]] + 1
    ends = list(range(count))
    for position in range(count - 1, -1, -1):
        above = parent[position]
        if above >= 0 and depth[ends[position]] > depth[ends[above]]:
            ends[above] = ends[position]
    return ends


def gathered_order(
    graph: DependenceGraph, groups: Mapping[Operation, Sequence[Operation]]
) -> tuple[list[Operation], list[Operation]]:
    """An order in which the members of each group stand side by side, or else a cycle.

    A group stands where its key does, which is one of its members, or as soon after that as its
    dependences allow. So does every other op. In a cycle, a group goes by its key.
    """
    key_of = list(range(len(graph.ops)))
    members_of: dict[int, list[int]] = {}
    for leader, members in groups.items():
        key = graph.position[leader]
        members_of[key] = [graph.position[op] for op in members]
        for position in members_of[key]:
            key_of[position] = key
    waiting = [0] * len(key_of)
    for position, before in enumerate(graph.before):
        for earlier in before:
            waiting[key_of[position]] += key_of[earlier] != key_of[position]
    ready = [key for key, count in enumerate(waiting) if not count and key_of[key] == key]
    order: list[Operation] = []
    while ready:
        key = heappop(ready)
        for position in members_of.get(key, [key]):
            order.append(graph.ops[position])
            for later in graph.after[position]:
                if key_of[later] != key:
                    waiting[key_of[later]] -= 1
                    if not waiting[key_of[later]]:
                        heappush(ready, key_of[later])
    if len(order) == len(graph.ops):
        return order, []

    # Cycle detection: each waiting group waits for another, so following them repeats one.
    path: list[int] = []
    seen: set[int] = set()
    key = next(key for key, count in enumerate(waiting) if count)
    while key not in seen:
        path.append(key)
        seen.add(key)
        inputs = [
            key_of[at] for member in members_of.get(key, [key]) for at in graph.before[member]
        ]
        key = min([other for other in inputs if other != key and waiting[other]])
    return [], [graph.ops[key] for key in sorted(path[path.index(key) :])]


def reorder(block: Block, ops: Sequence[Operation]) -> None:
    """Put `ops` in this order at the start of `block`."""
    place = block.first
    for op in ops:
        if op is place:
            place = op.next
        else:
            block.insert(op, place)


def runs_by_kind(
    graph: DependenceGraph, kind_of: Callable[[Operation], str | None], urgency: Sequence[int] = ()
) -> list[list[Operation]]:
    """An order for the ops, but for the terminator, as long runs of one kind each.

    A run takes every op of its kind that is or becomes ready. Ops of kind None go as soon as a run
    ends, so with one other kind there are as few runs of it as can be. Otherwise the ready op with
    the highest `urgency`, by position, or else the earliest, starts the next run.
    """
    count = len(graph.ops) - any(may_be_terminator(op) for op in graph.ops[-1:])
    kinds = [kind_of(op) for op in graph.ops[:count]]
    waiting = [len(before) for before in graph.before]
    ready: dict[str | None, list[int]] = {kind: [] for kind in kinds}
    starters: list[tuple[bool, int, int]] = []

    def release(position: int) -> None:
        kind = kinds[position]
        heappush(ready[kind], position)
        heappush(starters, (kind is not None, -urgency[position] if urgency else 0, position))

    for position in range(count):
        if not waiting[position]:
            release(position)
    runs: list[list[Operation]] = []
    done = [False] * count
    while starters:
        starter = heappop(starters)[2]
        if done[starter]:
            continue
        runs.append([])
        pending = ready[kinds[starter]]
        while pending:
            position = heappop(pending)
            done[position] = True
            runs[-1].append(graph.ops[position])
            for later in graph.after[position]:
                waiting[later] -= 1
                if not waiting[later] and later < count:
                    release(later)
    return runs
