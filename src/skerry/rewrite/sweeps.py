"""The groups that a `Schedule` would find, from sweeps of the graph in place of searches.

In a dense graph each search visits much of it. One sweep answers for a whole batch of ops, with a
bit for each. No method is known that is linear on all graphs: this one grows as n to the power 1.5.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import isqrt
from typing import final

from skerry.analysis.dependences import DependenceGraph


def batch_size(graph_size: int) -> int:
    """Larger batches need fewer sweeps, but each op is compared with all groups of its batch."""
    return 2 * isqrt(graph_size)


@final
class _Joined:
    """A group made since the last sweep: its own bits, and those of all that it follows."""

    def __init__(self, bits: int, above: int) -> None:
        self.bits = bits
        self.above = above


@final
class Sweeps:
    """Ops are positions in `graph`. A group is known by its first op, which is its key.

    An op's group is its level: the most times that a chain to it leaves its class and comes back.
    """

    def __init__(self, graph: DependenceGraph, groups: Sequence[list[int]]) -> None:
        self._before = graph.before.copy()
        self._key_of = list(range(len(graph.ops)))
        for group in groups:
            self._contract(group)

    def join_all(self, classes: Sequence[list[int]], most: int) -> list[list[int]]:
        """The groups of each class in turn. A batch has at most `most` ops, or is one class."""
        groups: list[list[int]] = []
        for batch in _batches(classes, most):
            found = self._join_large(batch[0]) if len(batch[0]) > most else self._join_batch(batch)
            for group in found:
                self._contract(group)
            groups += found
        return groups

    def _contract(self, group: list[int]) -> None:
        self._before[group[0]] = [earlier for member in group for earlier in self._before[member]]
        for member in group:
            self._key_of[member] = group[0]

    def _sweep(self, ends: Sequence[int], compute: Callable[[int, list[int]], None]) -> None:
        """Call `compute` for each group that leads to `ends`, after those that it gets with it."""
        key_of, state = self._key_of, [0] * len(self._key_of)
        pending = list(ends)
        while pending:
            key = pending.pop()
            if key < 0:
                compute(~key, self._before[~key])
            elif not state[key]:
                state[key] = 1
                pending.append(~key)
                for earlier in self._before[key]:
                    if not state[key_of[earlier]]:
                        pending.append(key_of[earlier])

    def _join_large(self, members: list[int]) -> list[list[int]]:
        inside, key_of = set(members), self._key_of
        levels = [0] * len(key_of)

        def find_level(key: int, before: list[int]) -> None:
            for earlier in before:
                is_leaving = earlier in inside and key not in inside
                levels[key] = max(levels[key], levels[key_of[earlier]] + is_leaving)

        self._sweep(members, find_level)
        groups: list[list[int]] = [[] for _ in range(1 + max([levels[at] for at in members]))]
        for member in members:
            groups[levels[member]].append(member)
        return groups

    def _join_batch(self, batch: list[list[int]]) -> list[list[int]]:
        key_of = self._key_of
        bits = {op: 1 << at for at, op in enumerate([op for members in batch for op in members])}
        above = [0] * len(key_of)

        def gather(key: int, before: list[int]) -> None:
            found = bits.get(key, 0)
            for earlier in before:
                more = above[key_of[earlier]]
                if more:
                    found = found | more if found else more
            above[key] = found

        self._sweep(list(bits), gather)
        joined: list[_Joined] = []
        return [group for ops in batch for group in self._join_class(ops, bits, above, joined)]

    def _join_class(
        self, members: list[int], bits: dict[int, int], above: list[int], joined: list[_Joined]
    ) -> list[list[int]]:
        # What each member follows through an op outside the class, and in any way.
        far: dict[int, int] = {}
        follows: dict[int, int] = {}
        own = 0
        for member in members:
            outside, near = 0, bits[member]
            for earlier in self._before[member]:
                if earlier in follows:
                    near |= follows[earlier]
                else:
                    outside |= above[self._key_of[earlier]]
            far[member] = _through(joined, outside)
            follows[member] = far[member] | near
            own |= bits[member]
        levels: dict[int, int] = {}
        made: list[_Joined] = []
        for member in sorted(members, key=lambda member: (follows[member] & own).bit_count()):
            level = len(made)
            while level and not made[level - 1].bits & far[member]:
                level -= 1
            for earlier in self._before[member]:
                level = max(level, levels.get(earlier, 0))
            if level == len(made):
                made.append(_Joined(0, 0))
            levels[member] = level
            made[level].bits |= bits[member]
            made[level].above |= follows[member]
        groups: list[list[int]] = [[] for _ in made]
        for member in members:
            groups[levels[member]].append(member)
        for level, group in enumerate(made):
            if level:
                group.above |= made[level - 1].above
            if len(groups[level]) > 1:
                for other in joined:
                    if other.above & group.bits:
                        other.above |= group.above
                joined.append(group)
        return groups


def _through(joined: list[_Joined], above: int) -> int:
    """What follows one member of a group follows all that any member does."""
    found = above
    for group in joined:
        if group.bits & above:
            found |= group.above
    return found


def _batches(classes: Sequence[list[int]], most: int) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    size = 0
    for members in classes:
        if batch and size + len(members) > most:
            yield batch
            batch, size = [], 0
        batch.append(members)
        size += len(members)
    if batch:
        yield batch
