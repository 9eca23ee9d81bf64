"""What an op reads and writes, and the order that this imposes on a sequence of ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.resources import ANY_RESOURCE, NO_RESOURCES, UNKNOWN, Resource

ALLOCATES: Final = 1
"""Makes a new resource, so two such ops are not one."""
MUST_EXECUTE: Final = 2
"""May not be deleted, though it orders nothing."""
UNFAMILIAR: Final = 4
"""Runs an op on which there are no facts."""
OWNS_STATE: Final = 8
"""Runs an op that stands for something of its own, such as an input. That is no effect."""

# A read of an unknown resource follows and precedes every write, which can take quadratically many
# edges. Past this many it is ordered like a write, which takes few and is as safe.
_MOST_EDGES_FOR_UNKNOWN_READS: Final = 32


@final
class Accesses:
    """The resources that an op reads and writes. `marks` are the effects that order nothing."""

    __slots__ = ("marks", "reads", "writes")

    def __init__(
        self,
        reads: frozenset[Resource] = NO_RESOURCES,
        writes: frozenset[Resource] = NO_RESOURCES,
        marks: int = 0,
    ) -> None:
        self.reads = reads
        self.writes = writes
        self.marks = marks

    @property
    def unknown(self) -> bool:
        """Whether the op may do anything."""
        return UNKNOWN in self.writes

    @property
    def is_pure(self) -> bool:
        return not self.reads and not self.writes and not self.marks & ~OWNS_STATE

    def conflicts_with(self, other: Accesses) -> bool:
        return (
            _overlap(self.writes, other.writes)
            or _overlap(self.writes, other.reads)
            or _overlap(self.reads, other.writes)
        )

    def covers(self, other: Accesses) -> bool:
        return (
            (UNKNOWN in self.reads or self.reads >= other.reads)
            and (UNKNOWN in self.writes or self.writes >= other.writes)
            and not other.marks & ~self.marks
        )

    def __repr__(self) -> str:
        parts = [
            f"{verb} {', '.join(sorted([_describe(resource) for resource in resources]))}"
            for verb, resources in (("reads", self.reads), ("writes", self.writes))
            if resources
        ]
        marks = ((ALLOCATES, "allocates"), (MUST_EXECUTE, "must execute"))
        parts += [text for mark, text in marks if self.marks & mark]
        return f"<Accesses: {'; '.join(parts) or 'none'}>"


NO_ACCESSES: Final = Accesses()
UNKNOWN_ACCESSES: Final = Accesses(NO_RESOURCES, ANY_RESOURCE)


def combine(parts: Sequence[Accesses]) -> Accesses:
    if len(parts) <= 1:
        return parts[0] if parts else NO_ACCESSES
    reads: set[Resource] = set()
    writes: set[Resource] = set()
    marks = 0
    for part in set(parts):
        reads.update(part.reads)
        writes.update(part.writes)
        marks |= part.marks
    return (
        Accesses(frozenset(reads), frozenset(writes), marks)
        if reads or writes or marks
        else (NO_ACCESSES)
    )


def _overlap(first: frozenset[Resource], second: frozenset[Resource]) -> bool:
    if not first or not second:
        return False
    return UNKNOWN in first or UNKNOWN in second or not first.isdisjoint(second)


def _describe(resource: Resource) -> str:
    if isinstance(resource, str):
        return resource
    return resource.name or (
        f"argument {resource.index}" if resource.op is None else "a new handle"
    )


@final
class AccessHistory:
    """Takes numbered accesses in program order, and tells which earlier ones each must follow."""

    def __init__(self) -> None:
        self._barrier: int | None = None
        self._last_writer: dict[Resource, int] = {}
        self._readers: dict[Resource, list[int]] = {}
        self._unfollowed: set[int] = set()

    def add(self, number: int, accesses: Accesses) -> list[int]:
        """The direct predecessors, ascending. All other conflicts follow from those in chains."""
        if self._is_barrier(accesses):
            earlier, self._unfollowed = self._unfollowed, set()
            self._barrier, self._last_writer, self._readers = number, {}, {}
        else:
            earlier = self._conflicts(accesses)
            self._record(number, accesses)
            if not earlier and self._barrier is not None:
                earlier.add(self._barrier)
            self._unfollowed -= earlier
        self._unfollowed.add(number)
        return sorted(earlier)

    def _is_barrier(self, accesses: Accesses) -> bool:
        if UNKNOWN not in accesses.reads:
            return accesses.unknown
        edges = len(self._last_writer) + len(self._readers.get(UNKNOWN, ()))
        return accesses.unknown or edges > _MOST_EDGES_FOR_UNKNOWN_READS

    def _conflicts(self, accesses: Accesses) -> set[int]:
        writers = self._last_writer
        earlier = {writers[read] for read in accesses.reads if read in writers}
        if UNKNOWN in accesses.reads:
            earlier.update(writers.values())
        if accesses.writes:
            earlier.update(self._readers.get(UNKNOWN, ()))
        for resource in accesses.writes:
            if resource in self._readers:
                earlier.update(self._readers[resource])
            elif resource in writers:
                earlier.add(writers[resource])
        return earlier

    def _record(self, number: int, accesses: Accesses) -> None:
        for resource in accesses.reads:
            self._readers.setdefault(resource, []).append(number)
        for resource in accesses.writes:
            self._last_writer[resource] = number
            self._readers.pop(resource, None)
