"""What one run of one program did: its results, its effects, and the order between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, final

from skerry.checker.state import Access, Resource
from skerry.ir.core import Operation

ALL: Final = -1
"""A set of events is the bits of an integer. This one has every event so far."""

# What a rewrite may do with an event.
SHAREABLE: Final = 0  # a read: drop it, or use it for its twin
UNIQUE: Final = 1  # an allocation: drop it
KEPT: Final = 2  # a write: nothing


@final
class Event:
    """One run of an op with effects. `past` holds the events that must have finished by then.

    `outcome` is `term` together with what the op's regions and functions compute.
    """

    def __init__(
        self,
        index: int,
        op: Operation,
        term: int,
        accesses: list[Access],
        role: int,
        past: int,
        call_site: int,
    ) -> None:
        self.index = index
        self.op = op
        self.term = term
        self.outcome = term
        self.accesses = accesses
        self.role = role
        self.past = past
        self.call_site = call_site

    def follows(self, other: Event) -> bool:
        return other.index < self.index and contains(self.past, other)

    def conflicts_with(self, other: Event) -> bool:
        return any(
            (writes or other_writes) and resource.overlaps(other_resource)
            for resource, writes in self.accesses
            for other_resource, other_writes in other.accesses
        )


@final
class Trace:
    """The record of a run.

    `origins` has an op that computed each term. `needed` holds the events that the results wait
    for: the others are graph nodes that need not run. `settings` has, for each subject, the values
    that it was given and where, and `enclosing_devices` are those of the ops that hold or call
    others. A run is `ambiguous` if an event's term may differ after a valid
    rewrite. It `is_cut` if a recursion without end was not followed.
    """

    def __init__(self) -> None:
        self.results: list[int] = []
        self.exit: Operation | None = None
        self.events: list[Event] = []
        self.needed = ALL
        self.origins: dict[int, Operation] = {}
        self.settings: dict[tuple[object, str], dict[object, Operation]] = {}
        self.enclosing_devices: set[object] = set()
        self.ambiguous = False
        self.is_cut = False

    def note(self, subject: object, name: str, value: object, op: Operation) -> None:
        self.settings.setdefault((subject, name), {}).setdefault(value, op)

    def is_needed(self, event: Event) -> bool:
        return contains(self.needed, event)

    def kept(self) -> list[Event]:
        return [event for event in self.events if event.role == KEPT]

    def conflicts(self) -> Iterator[tuple[Event, int]]:
        """Each event, with the earlier ones that touch what it does, one of the two writing."""
        touches, writes = Ledger(), Ledger()
        for event in self.events:
            earlier = 0
            for resource, is_write in event.accesses:
                for events in (touches if is_write else writes).overlapping(resource):
                    earlier |= events
            yield event, earlier
            for resource, is_write in event.accesses:
                touches.include(resource, 1 << event.index)
                if is_write:
                    writes.include(resource, 1 << event.index)

    def first_race(self) -> tuple[Event, Event] | None:
        """Two conflicting events that may run in either order."""
        if any(event.past != ALL for event in self.events):
            for event, earlier in self.conflicts():
                unordered = earlier & ~event.past
                if unordered:
                    return self.events[unordered.bit_length() - 1], event
        return None

    def is_determinate(self) -> bool:
        """Whether every valid rewrite gives the very terms of this run."""
        all_needed = all(self.is_needed(event) for event in self.kept())
        return all_needed and not self.ambiguous and self.first_race() is None


@final
class Ledger:
    """Integers filed under resources, so that those of all that overlap one are quick to find."""

    def __init__(self) -> None:
        self._own: dict[Resource, int] = {}
        self._below: dict[Resource, int] = {}

    def overlapping(self, resource: Resource) -> list[int]:
        found = [self._own.get(ancestor, 0) for ancestor in resource.ancestors]
        found.append(self._own.get(resource, 0))
        found.append(self._below.get(resource, 0))
        return found

    def include(self, resource: Resource, bits: int) -> None:
        self._own[resource] = self._own.get(resource, 0) | bits
        for ancestor in resource.ancestors:
            self._below[ancestor] = self._below.get(ancestor, 0) | bits

    def add(self, resource: Resource, amount: int) -> None:
        self._own[resource] = self._own.get(resource, 0) + amount
        for ancestor in resource.ancestors:
            self._below[ancestor] = self._below.get(ancestor, 0) + amount


def contains(events: int, event: Event) -> bool:
    return events == ALL or (events >> event.index) & 1 == 1
