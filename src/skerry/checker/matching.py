"""Comparing two runs of a program that leaves some choices open, such as the order of two writes.

The second program may settle those either way, so the state that an event sees cannot name it.
Events are paired by the way their values are used instead, and then their orders are compared.
"""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import Final, final

from skerry.checker.comparison import UNFETCHED
from skerry.checker.divergence import Explainer, lost_order
from skerry.checker.machine import MOST_UNORDERED_EVENTS, UndecidedError
from skerry.checker.terms import Terms
from skerry.checker.trace import KEPT, SHAREABLE, Event, Trace
from skerry.checker.verdict import Difference, Site

_MOST_CANDIDATES: Final = 64


def compare_events(terms: Terms, before: Trace, after: Trace) -> Difference | None:
    if len(before.events) > MOST_UNORDERED_EVENTS:
        raise UndecidedError(f"there are over {MOST_UNORDERED_EVENTS:,} effects to pair")
    matching = _Matching(terms, before, after)
    difference = (
        matching.pair_results()
        or matching.pair_effects()
        or matching.check_sharing()
        or matching.check_order()
    )
    if difference is not None and matching.guess is not None and _may_pair(terms, before, after):
        raise UndecidedError(
            f"{Site(matching.guess.op)} cannot be told from an identical, unordered effect"
        )
    return difference


def _may_pair(terms: Terms, before: Trace, after: Trace) -> bool:
    """Whether each run has a twin for every effect of the other that needs one."""

    def count(events: list[Event]) -> Counter[int]:
        return Counter([terms.skeleton(event.outcome) for event in events])

    needed = [event for event in before.kept() if before.is_needed(event)]
    return count(needed) <= count(after.kept()) <= count(before.events)


@final
class _Matching:
    """`guess` is an event that was paired with one of several that fit equally well."""

    def __init__(self, terms: Terms, before: Trace, after: Trace) -> None:
        self.guess: Event | None = None
        self._terms = terms
        self._before = before
        self._after = after
        self._explain = Explainer(terms, before, after, by_state=False)
        self._events = {event.term: event for event in before.events + after.events}
        self._partners: dict[Event, list[Event]] = {}
        self._unified: set[tuple[int, int]] = set()

    def pair_results(self) -> Difference | None:
        for index, old in enumerate(self._before.results):
            new = self._after.results[index]
            if self._terms.skeleton(old) != self._terms.skeleton(new):
                return self._explain.results(index)
            self._unify(old, new)
        return None

    def pair_effects(self) -> Difference | None:
        """Pair the events that no result uses: the last first, since they may use the others."""
        twins: dict[int, list[Event]] = {}
        for event in self._before.events:
            twins.setdefault(self._terms.skeleton(event.outcome), []).append(event)
        gained: list[Event] = []
        latest_first = self._after.events[::-1]
        for new in sorted(latest_first, key=lambda event: event.role != KEPT):
            if new not in self._partners:
                old = self._choose(new, twins.get(self._terms.skeleton(new.outcome), []))
                if old is not None:
                    self._unify(old.outcome, new.outcome)
                elif new.role == KEPT:
                    gained.append(new)
        unpaired = [event for event in self._before.kept() if event not in self._partners]
        lost = next((event for event in unpaired if self._before.is_needed(event)), None)
        if gained or lost is not None:
            return self._explain.effects(lost or next(iter(unpaired), None), gained[::-1])
        return None

    def _choose(self, new: Event, twins: list[Event]) -> Event | None:
        while twins and twins[-1] in self._partners:
            twins.pop()
        if not twins or (new.role != KEPT and len(twins) > _MOST_CANDIDATES):
            return None
        free = [old for old in twins[-_MOST_CANDIDATES:] if old not in self._partners]
        # A pass leaves ops their places in the input, which is the best hint that there is.
        at_same_place = [
            old for old in free if old.op.source is new.op.source and old.op.offset == new.op.offset
        ]
        free = (
            [old for old in at_same_place if old.call_site == new.call_site]
            or at_same_place
            or free
        )
        if len(free) > 1 and new.role != KEPT:
            return None
        needed = [old for old in free if self._before.is_needed(old)]
        is_chain = all(later.follows(earlier) for earlier, later in pairwise(free))
        if len(free) > 1 and not (is_chain and len(needed) == len(free)):
            self.guess = new
        return (needed if needed and self._after.is_needed(new) else free)[-1]

    def _unify(self, old: int, new: int) -> None:
        """Pair the events in two terms of one skeleton."""
        waiting = [(old, new)]
        while waiting:
            pair = waiting.pop()
            if pair[0] == pair[1] or pair in self._unified:
                continue
            self._unified.add(pair)
            if pair[0] in self._events:
                first, second = self._events[pair[0]], self._events[pair[1]]
                self._partners.setdefault(first, []).append(second)
                self._partners.setdefault(second, []).append(first)
                if self._terms.skeleton(first.outcome) == self._terms.skeleton(second.outcome):
                    waiting.append((first.outcome, second.outcome))
            waiting.extend(zip(self._terms.parts(pair[0]), self._terms.parts(pair[1]), strict=True))

    def check_sharing(self) -> Difference | None:
        for old in self._before.events:
            news = self._partners.get(old, [])
            if old.role == SHAREABLE or not news:
                continue
            new = news[0]
            if len(news) > 1 or len(self._partners[new]) > 1:
                return Difference("two runs of this op are confused", old.op, new.op)
            if self._terms.skeleton(old.outcome) != self._terms.skeleton(new.outcome):
                return self._explain.effects(old, [new])
            if old.role == KEPT and new.role != KEPT:
                return Difference("an effect is now inside an op marked stateless", old.op, new.op)
            if old.role == KEPT and self._before.is_needed(old) and not self._after.is_needed(new):
                return Difference(UNFETCHED, old.op, new.op)
        return None

    def check_order(self) -> Difference | None:
        events = self._before.events
        paired = 0
        # For each event, those that are known to precede it in the second run too.
        preceding: dict[Event, int] = {}
        for old, conflicting in self._before.conflicts():
            if old not in self._partners:
                continue
            known = 0
            required = conflicting & old.past & paired
            while required:
                earlier = events[required.bit_length() - 1]
                for first in self._partners[earlier]:
                    for second in self._partners[old]:
                        if not second.follows(first):
                            return lost_order(first, second, old.op)
                known |= preceding[earlier] | 1 << earlier.index
                required &= ~known
            preceding[old] = known
            paired |= 1 << old.index
        return None
