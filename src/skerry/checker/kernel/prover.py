"""Whether two terms are equal where hash-consing alone does not show it.

Carried values of two loops are assumed to correspond if they start alike. What the next trip gives
is proved afterwards, and a pair that fails is refuted and the proof begun again. What is left holds
for every number of trips.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, final

from skerry.checker.kernel.state import corresponding_parts
from skerry.checker.kernel.terms import Kind, Task, Terms, finish
from skerry.ir.types import Type

Pair = tuple[int, int]
"""A term of the first program, and one of the second."""

_STEPS_UNDER_ASSUMPTIONS: Final = 200_000
_MOST_CANDIDATES: Final = 64


@final
class Assumptions:
    """The predicates that are known, as each program spells them, and the results under them."""

    def __init__(self, before: dict[int, bool], after: dict[int, bool]) -> None:
        self.before = before
        self.after = after
        self.known = {**before, **after}
        self.results: dict[Pair, bool] = {}

    def adding(self, before: int | None, after: int | None, way: bool) -> Assumptions:
        return Assumptions(
            self.before if before is None else {**self.before, before: way},
            self.after if after is None else {**self.after, after: way},
        )

    def without(self, predicates: set[int]) -> Assumptions:
        if not any(one in predicates for one in self.known):
            return self
        return Assumptions(
            {one: way for one, way in self.before.items() if one not in predicates},
            {one: way for one, way in self.after.items() if one not in predicates},
        )


@final
class Prover:
    """`lemmas` are pairs that tests found equal, each with the pairs that it took to be equal.

    `partners` has the first program's term for each of the second's that was found equal to one.
    `are_compatible` tells whether one value could have two types.
    """

    def __init__(self, terms: Terms, are_compatible: Callable[[Type, Type], bool]) -> None:
        self._are_compatible = are_compatible
        self.lemmas: dict[Pair, list[Pair]] = {}
        self.partners: dict[int, int] = {}
        self.nothing_known = Assumptions({}, {})
        self._terms = terms
        self._assumed: list[Pair] = []
        self._refuted: set[Pair] = set()
        self._is_unlikely: Callable[[int, int], bool] | None = None
        self._failed: list[Pair] = []
        self._steps = 0

    def prove(self, pairs: Sequence[Pair]) -> bool:
        self._is_unlikely = None
        while True:
            self._forget()
            if not all(self.seems_equal(pair[0], pair[1]) for pair in pairs):
                return False
            count = len(self._refuted)
            while self._assumed:
                pair = self._assumed.pop()
                following, assumptions = self.next_trip(pair)
                if not self.seems_equal(following[0], following[1], assumptions):
                    self._refuted.add(pair)
            if count == len(self._refuted):
                return True

    def seems_equal(self, before: int, after: int, assumptions: Assumptions | None = None) -> bool:
        """Whether the terms are equal if the loops in them correspond."""
        if before == after:
            return True
        return bool(finish(self._equal(before, after, assumptions or self.nothing_known)))

    def start_search(self, is_unlikely: Callable[[int, int], bool]) -> None:
        """Let a search look inside loops: assume again that likely carried values correspond."""
        self._is_unlikely = is_unlikely
        self._refuted.clear()
        self._forget()

    def take_assumed(self) -> list[Pair]:
        assumed, self._assumed = self._assumed, []
        return assumed

    def add_lemma(self, pair: Pair, premises: list[Pair]) -> None:
        self.lemmas[pair] = premises
        for failed in self._failed:
            self.nothing_known.results.pop(failed, None)
        self._failed.clear()
        self._steps = 0

    def next_trip(self, pair: Pair) -> tuple[Pair, Assumptions]:
        terms = self._terms
        paths = [terms.paths.get((*terms.children(term), term)[0], {}) for term in pair]
        following = [terms.following.get(term, terms.nothing) for term in pair]
        assumptions = Assumptions(paths[0], paths[1]) if any(paths) else self.nothing_known
        return (following[0], following[1]), assumptions

    def have_same_label(self, before: int, after: int) -> bool:
        terms = self._terms
        old, new = terms.label_of(before), terms.label_of(after)
        if len(terms.keys[before]) != len(terms.keys[after]):
            return False
        return old is new or (
            old.kind is new.kind
            and old.name == new.name
            and old.detail == new.detail
            and old.where == new.where
            and len(old.types) == len(new.types)
            and all(map(self._are_compatible, old.types, new.types))
        )

    def _forget(self) -> None:
        self.nothing_known.results.clear()
        self.partners.clear()
        self._assumed.clear()
        self._failed.clear()
        self._steps = 0

    def _equal(self, before: int, after: int, assumptions: Assumptions) -> Task:
        if assumptions.known:
            before = self._terms.resolve(before, assumptions.known)
            after = self._terms.resolve(after, assumptions.known)
        if before == after:
            return True
        pair = (before, after)
        result = self.nothing_known.results.get(pair)
        if result is None:
            result = yield self._compare(before, after, self.nothing_known)
            self.nothing_known.results[pair] = bool(result)
            if result:
                self.partners.setdefault(after, before)
            else:
                self._failed.append(pair)
        if result or not assumptions.known:
            return result
        if pair not in assumptions.results:
            self._steps += 1 + len(assumptions.known) // 16
            if self._steps > _STEPS_UNDER_ASSUMPTIONS:
                return False
            assumptions.results[pair] = yield self._compare(before, after, assumptions)
        return assumptions.results[pair]

    def _all(self, pairs: Sequence[Pair], assumptions: Assumptions) -> Task:
        for before, after in pairs:
            if before != after:
                is_equal = yield self._equal(before, after, assumptions)
                if not is_equal:
                    return False
        return True

    def _compare(self, before: int, after: int, assumptions: Assumptions) -> Task:
        terms = self._terms
        if (before, after) in self.lemmas:
            holds = yield self._all(self.lemmas[before, after], assumptions)
            if holds:
                return True
        old, new = terms.kind(before), terms.kind(after)
        if old is Kind.STATE or new is Kind.STATE:
            parts = corresponding_parts(terms, before, after)
            return (yield self._all([(part[1], part[2]) for part in parts], assumptions))
        if old is Kind.GATE or new is Kind.GATE:
            return (yield self._gates(before, after, assumptions))
        if not self.have_same_label(before, after) or (before, after) in self._refuted:
            return False
        is_unlikely = self._is_unlikely
        if old is Kind.CARRIED and is_unlikely is not None and is_unlikely(before, after):
            return False
        olds, news = terms.children(before), terms.children(after)
        if old is Kind.BODY:
            # All bodies name their arguments alike, but what is known of one's is not of another's.
            assumptions = assumptions.without(terms.local_predicates)
        if old is Kind.SET:
            return (yield self._sets(olds, news, assumptions))
        is_equal = yield self._all(list(zip(olds, news, strict=True)), assumptions)
        if not is_equal and terms.label_of(before).commutes and len(olds) == 2:
            is_equal = yield self._all([(olds[0], news[1]), (olds[1], news[0])], assumptions)
        if is_equal and (old is Kind.TRIP or old is Kind.CARRIED):
            self._assumed.append((before, after))
        return is_equal

    def _gates(self, before: int, after: int, assumptions: Assumptions) -> Task:
        terms = self._terms
        old = terms.keys[before][1] if terms.kind(before) is Kind.GATE else None
        new = terms.keys[after][1] if terms.kind(after) is Kind.GATE else None
        # A predicate may be known under the other program's spelling of it.
        for predicate, way in assumptions.after.items():
            if old is not None and self.nothing_known.results.get((old, predicate)):
                return (yield self._equal(before, after, assumptions.adding(old, None, way)))
        for predicate, way in assumptions.before.items():
            if new is not None and self.nothing_known.results.get((predicate, new)):
                return (yield self._equal(before, after, assumptions.adding(None, new, way)))
        if old is not None and new is not None:
            is_same_test = yield self._equal(old, new, assumptions)
            if not is_same_test:
                new = None
            elif terms.keys[before][0] != terms.keys[after][0]:
                return False
        for way in (True, False):
            is_equal = yield self._equal(before, after, assumptions.adding(old, new, way))
            if not is_equal:
                return False
        return True

    def _sets(self, olds: Sequence[int], news: Sequence[int], assumptions: Assumptions) -> Task:
        lost, free = without_common(olds, news)
        for before in lost:
            for after in free[:_MOST_CANDIDATES]:
                is_equal = yield self._equal(before, after, assumptions)
                if is_equal:
                    free.remove(after)
                    break
            else:
                return False
        return True


def without_common(olds: Sequence[int], news: Sequence[int]) -> tuple[list[int], list[int]]:
    """Both lists without the members that they share, counting repeats."""
    counts: dict[int, int] = {}
    for term in news:
        counts[term] = counts.get(term, 0) + 1
    lost: list[int] = []
    for term in olds:
        if counts.get(term, 0):
            counts[term] -= 1
        else:
            lost.append(term)
    return lost, [term for term, count in counts.items() for _ in range(count)]
