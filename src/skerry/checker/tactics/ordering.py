"""What graphs leave open: effects in no fixed order, and effects that no fetch needs.

The second program may settle an order, and may open none. So the first is run the way that the
second runs, and each pair of conflicting effects that the second leaves unordered must be so in the
first. TensorFlow prunes an effect that no fetch needs, so such a write runs in neither. Of an
unknown op, or of a mark that must run, nothing says that it would show: it may run or not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from skerry.checker.kernel.prover import Pair
from skerry.checker.kernel.state import Resource
from skerry.checker.kernel.terms import Terms
from skerry.checker.semantics.identities import node_name, place_of
from skerry.checker.semantics.runs import Choices, Event, Instance, Run
from skerry.checker.verdict import Difference, Site
from skerry.ir.core import Operation


def races(run: Run) -> list[tuple[Event, Event]]:
    """The pairs of events that conflict, and of which neither waits for the other."""
    found: list[tuple[Event, Event]] = []
    base = -1
    # By resource and by whether only writes count: the events on it, and those on or within it.
    on: dict[tuple[Resource, bool], int] = {}
    within: dict[tuple[Resource, bool], int] = {}
    for event in run.events:
        if event.base != base:
            base, on, within = event.base, {}, {}
        if base < 0:
            continue
        conflicts = 0
        for resource, is_write in event.accesses:
            conflicts |= within.get((resource, not is_write), 0)
            for ancestor in resource.ancestors:
                conflicts |= on.get((ancestor, not is_write), 0)
        conflicts &= ~event.past
        while conflicts:
            at = conflicts.bit_length() - 1
            found.append((run.events[base + at], event))
            conflicts ^= 1 << at
        bit = 1 << (event.index - base)
        for resource, is_write in event.accesses:
            for only_writes in (False, True) if is_write else (False,):
                on[resource, only_writes] = on.get((resource, only_writes), 0) | bit
                for around in [resource, *resource.ancestors]:
                    within[around, only_writes] = within.get((around, only_writes), 0) | bit
    return found


def unneeded(run: Run) -> list[Event]:
    return [event for event in run.events if event.is_kept and not event.is_needed]


def unneeded_writes(run: Run) -> set[Instance]:
    events = [event for event in unneeded(run) if event.op.record.effects is not None]
    return {event.instance for event in events if any(access[1] for access in event.accesses)}


def _graph_of(event: Event) -> object:
    return [(path, node.block) for path, node in event.nodes][-1]


def tied_effect(before: Run, after: Run) -> Difference | None:
    """An effect that fetching some node now runs too, as `train` must not run `init`."""
    olds, news = _effects_by_name(before), _effects_by_name(after)
    known = {node_name(event.op) for event in before.events if event.is_kept} - {""}
    for name, (op, effects) in news.items():
        added = [
            one for one in effects if one in known and name in olds and one not in olds[name][1]
        ]
        if added:
            message = f"fetching '{name}' now runs '{added[0]}' too"
            return Difference(f"an effect differs: {message}", olds[name][0], op)
    return None


def _effects_by_name(run: Run) -> dict[str, tuple[Operation, dict[str, None]]]:
    """Each named op that may be fetched, with the names of the effects that this runs."""
    kept = [(event.index, node_name(event.op)) for event in run.events if event.is_kept]
    by_past: dict[int, dict[str, None]] = {}
    found = {}
    for node, past in run.fetchable:
        if past not in by_past:
            by_past[past] = dict.fromkeys([name for index, name in kept if past >> index & 1])
        for op in node.body.ops[:-1] if node.regions else [node]:
            found[node_name(op)] = (op, by_past[past])
    found.pop("", None)
    return found


@final
class Pairing:
    """The event of the first run that each event of the second most likely is.

    It `is_guess` if some events could not be told apart.
    """

    def __init__(self, terms: Terms, before: Run, after: Run, by_terms: bool) -> None:
        self.is_guess = False
        self._terms = terms
        self._before = before
        self._after = after
        self._olds: dict[Event, Event] = {}
        self._news: dict[Event, Event] = {}
        likenesses: list[Callable[[Event], object]] = [
            lambda event: (self._skeleton(event), place_of(event.op), event.instance[0].places),
            lambda event: (event.key[0], place_of(event.op), event.instance[0].places),
            lambda event: (self._skeleton(event), place_of(event.op)),
            lambda event: (event.key[0], place_of(event.op)),
            lambda event: (self._skeleton(event), event.surroundings),
            lambda event: (event.key[0], event.surroundings),
            lambda event: event.key[0],
        ]
        if by_terms:
            likenesses[:0] = [
                lambda event: (event.key, place_of(event.op)),
                lambda event: event.key,
            ]
        for likeness in likenesses:
            self._pair(likeness)

    def _pair(self, likeness: Callable[[Event], object]) -> None:
        twins: dict[object, list[Event]] = {}
        for old in reversed(self._before.events):
            if old not in self._news:
                twins.setdefault(likeness(old), []).append(old)
        for new in self._after.events:
            free = None if new in self._olds else twins.get(likeness(new))
            if free:
                self.is_guess = self.is_guess or (len(free) > 1 and not free[-2].follows(free[-1]))
                self._olds[new] = free.pop()
                self._news[self._olds[new]] = new

    def _skeleton(self, event: Event) -> object:
        """An event's op and those of its operands, which the order of effects seldom changes."""
        operands = event.key[1 : len(event.key) - len(event.accesses)]
        return (event.key[0], *[self._terms.keys[operand][0] for operand in operands])

    def choices(self) -> Choices:
        """How the first program must run to do what the second does."""
        choices = Choices()
        for first, second in races(self._before):
            if first in self._news and second in self._news:
                if self._news[first].index > self._news[second].index:
                    first, second = second, first
                for early, late in zip(first.nodes, second.nodes, strict=False):
                    if early != late:
                        choices.waits.setdefault(late, []).append(early[1])
                        break
        optional = unneeded(self._before)
        awaited: dict[object, int] = {}
        for event in optional:
            if event in self._news:
                awaited[_graph_of(event)] = awaited.get(_graph_of(event), 0) | event.past
        for event in optional:
            is_awaited = awaited.get(_graph_of(event), 0) >> (event.index - event.base) & 1
            if event not in self._news and not is_awaited:
                choices.skipped.add(event.instance)
        return choices

    def check(
        self, racing: list[tuple[Event, Event]], is_same: Callable[[Pair], bool]
    ) -> Difference | None:
        """Whether the second program leaves open only what the first does."""
        verified: dict[Event, bool] = {}

        def original(new: Event) -> Event | None:
            old = self._olds.get(new)
            if old is not None and new not in verified:
                pair = (self._terms.intern(old.key), self._terms.intern(new.key))
                verified[new] = is_same(pair)
            return old if old is not None and verified[new] else None

        for first, second in racing:
            early, late = original(first), original(second)
            if early is None or late is None or late.follows(early) or early.follows(late):
                message = f"an effect differs: this op no longer waits for {Site(first.op)}"
                return Difference(message, None if late is None else late.op, second.op)
        for new in unneeded(self._after):
            old = original(new)
            if old is None or old.is_needed:
                message = "an effect may no longer happen, as no fetch waits for it"
                return Difference(message, None if old is None else old.op, new.op)
        return None

    def stamp_reads(
        self, racing: list[tuple[Event, Event]], before: Choices, after: Choices
    ) -> None:
        """A read that races is not the value that it finds in one order, so stamp it."""
        rivals: dict[Event, set[int]] = {}
        for pair in racing:
            for read, write in (pair, pair[::-1]):
                if not any(access[1] for access in read.accesses):
                    rivals.setdefault(read, set()).add(write.index)
        numbers: dict[frozenset[int], int] = {}
        twins: dict[tuple[int, ...], list[Event]] = {}
        for read, writes in rivals.items():
            stamp = numbers.setdefault(frozenset(writes), len(numbers))
            after.stamps[read.instance] = before.stamps[self._olds[read].instance] = stamp
            twins.setdefault(self._olds[read].key, []).append(read)
        # A read that was merged with its twin has no partner of its own.
        for old in self._before.events:
            for read in () if old in self._news else twins.get(old.key, []):
                writes_before = [self._olds[self._after.events[at]] for at in rivals[read]]
                if not any(old.follows(write) or write.follows(old) for write in writes_before):
                    before.stamps[old.instance] = after.stamps[read.instance]
