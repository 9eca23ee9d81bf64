"""Where two programs differ: the smallest changed subgraphs, and the terms that correspond.

This is a search, and nothing is taken on its word. It walks both programs back from their results.
Where two terms differ, it goes on from the nearest terms before them that look alike again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Final, final

from skerry.checker.kernel.prover import Assumptions, Pair, Prover, without_common
from skerry.checker.kernel.state import Resource, corresponding_parts
from skerry.checker.kernel.terms import Kind, Terms

_MOST_TERMS: Final = 400
_MOST_PARTNERS: Final = 4
_MOST_PREDICATES: Final = 12
_OVERRUN: Final = 6
_SOURCES: Final = (Kind.INPUT, Kind.PART, Kind.CARRIED, Kind.TRIP)


@final
class Change:
    """Two terms that should be equal, and how the search came to them.

    `subject` names what they flow into, and `resource` is the resource if they are what it holds.
    `users` are the nearest ops that take them. `olds` and `news` are the changed subgraphs.
    """

    def __init__(self, before: int, after: int, subject: str, assumptions: Assumptions) -> None:
        self.before = before
        self.after = after
        self.subject = subject
        self.assumptions = assumptions
        self.resource: Resource | None = None
        self.users: Pair | None = None
        self.olds: list[int] = []
        self.news: list[int] = []

    def leading_to(self, before: int, after: int) -> Change:
        inner = Change(before, after, self.subject, self.assumptions)
        inner.users = self.users
        return inner


@final
class InputBits:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._bits: list[int] = []
        self._count = 0

    def of(self, term: int) -> int:
        """A bit for each input that `term` depends on. A constant expression has none."""
        terms, known = self._terms, self._bits
        for at in range(len(known), term + 1):
            bits, kind = 0, terms.kind(at)
            if kind is Kind.CARRIED or kind is Kind.TRIP:
                bits = 1
            elif kind in _SOURCES and (kind is Kind.INPUT or self._is_initial(at)):
                self._count += 1
                bits = 1 << self._count
            for child in terms.children(at):
                bits |= known[child]
            known.append(bits | 1 if kind is Kind.EFFECT else bits)
        return known[term]

    def _is_initial(self, term: int) -> bool:
        while self._terms.kind(term) is Kind.PART:
            term = self._terms.children(term)[0]
        return self._terms.kind(term) is Kind.INPUT


@final
class Alignment:
    """`candidates` are the pairs that should be equal and are not, each after those it uses.

    `skip` may take over all the arithmetic that leads to a pair, and give the pairs to go on from.
    """

    def __init__(
        self,
        terms: Terms,
        prover: Prover,
        roots: Sequence[Change],
        skip: Callable[[Alignment, Change], list[Pair] | None] | None = None,
    ) -> None:
        self._skip = skip
        self.changes: list[Change] = []
        self._terms = terms
        self._prover = prover
        self.olds = terms.reachable([root.before for root in roots])
        self.news = terms.reachable([root.after for root in roots])
        self._bits = InputBits(terms)
        old_counts = Counter([terms.keys[term][0] for term in self.olds])
        new_counts = Counter([terms.keys[term][0] for term in self.news])
        self._stable = {label for label, count in old_counts.items() if new_counts[label] == count}
        self._seen: set[tuple[int, int, Pair | None]] = set()
        self._visits: Counter[int] = Counter()
        self._waiting = list(roots[::-1])
        prover.start_search(CarriedValues(terms, self.olds, self.news).are_mismatched)
        while self._waiting:
            change = self._waiting.pop()
            self._visit(change)
            for pair in prover.take_assumed():
                self._look_inside(change, pair)
        self.candidates = sorted(
            {seen[:2] for seen in self._seen}, key=lambda pair: (max(pair), pair)
        )
        self.changes.sort(key=lambda change: max(change.olds, default=change.before))

    def inputs(self, term: int) -> int:
        return self._bits.of(term)

    def _look_inside(self, outer: Change, pair: Pair) -> None:
        following, assumptions = self._prover.next_trip(pair)
        change = Change(following[0], following[1], outer.subject, assumptions)
        change.users = pair
        self._waiting.append(change)

    def _visit(self, change: Change) -> None:
        terms, known = self._terms, change.assumptions.known
        before = change.before = terms.resolve(change.before, known)
        after = change.after = terms.resolve(change.after, known)
        # Many ops share one constant or argument, and each of them has changed.
        users = change.users if self._is_leaf(before) and self._is_leaf(after) else None
        if (before, after, users) in self._seen:
            return
        if self._prover.seems_equal(before, after, change.assumptions):
            return
        self._seen.add((before, after, users))
        old, new = terms.kind(before), terms.kind(after)
        if old is Kind.STATE or new is Kind.STATE:
            self._states(change)
        elif old is Kind.SET and new is Kind.SET:
            self._sets(change)
        elif not (old is Kind.GATE and new is Kind.GATE) and self._skips(change):
            pass
        elif not self._is_worth_following(before, after):
            self._report(change, [before], [after])
        elif (old is Kind.GATE or new is Kind.GATE) and self._gates(change):
            pass
        elif self._prover.have_same_label(before, after) and old is not Kind.PART:
            self._operands(change)
        else:
            self._resynchronize(change)

    def _skips(self, change: Change) -> bool:
        pairs = None if self._skip is None else self._skip(self, change)
        for before, after in pairs or ():
            inner = change.leading_to(before, after)
            inner.users = (change.before, change.after)
            self._waiting.append(inner)
        return pairs is not None

    def _is_worth_following(self, before: int, after: int) -> bool:
        """A term that is paired again and again shows that the search has lost its way."""
        if not (self.inputs(before) and self.inputs(after)) or before in self.news:
            return True
        self._visits[before] += 1
        return self._visits[before] <= _MOST_PARTNERS

    def _report(self, change: Change, olds: list[int], news: list[int]) -> None:
        change.olds, change.news = sorted(olds), sorted(news)
        self.changes.append(change)

    def _states(self, change: Change) -> None:
        parts = corresponding_parts(self._terms, change.before, change.after)
        for resource, before, after in reversed(parts):
            inner = change.leading_to(before, after)
            inner.resource = resource
            self._waiting.append(inner)

    def _sets(self, change: Change) -> None:
        terms = self._terms
        olds, news = without_common(terms.children(change.before), terms.children(change.after))
        for likeness in (self._prover.seems_equal, self._prover.have_same_label):
            for before in list(olds):
                after = next((one for one in news[:64] if likeness(before, one)), None)
                if after is not None:
                    olds.remove(before)
                    news.remove(after)
                    self._waiting.append(change.leading_to(before, after))
        for at in range(max(len(olds), len(news))):
            before = olds[at] if at < len(olds) else terms.nothing
            after = news[at] if at < len(news) else terms.nothing
            self._waiting.append(change.leading_to(before, after))

    def _gates(self, change: Change) -> bool:
        """Go on in each branch, if both programs have the predicate."""
        terms, before, after = self._terms, change.before, change.after
        old = terms.keys[before][1] if terms.kind(before) is Kind.GATE else None
        new = terms.keys[after][1] if terms.kind(after) is Kind.GATE else None
        if old is not None and new is not None:
            if self._prover.seems_equal(old, new, change.assumptions):
                if terms.keys[before][0] != terms.keys[after][0]:
                    return False
            elif old in self.news and new in self.olds:
                new = None
            else:
                return False
        outer = change.assumptions
        if len(outer.known) >= _MOST_PREDICATES:
            outer = self._prover.nothing_known
        for way in (False, True):
            inner = change.leading_to(before, after)
            inner.assumptions, inner.resource = outer.adding(old, new, way), change.resource
            self._waiting.append(inner)
        return True

    def _operands(self, change: Change) -> None:
        terms, before, after = self._terms, change.before, change.after
        olds, news = terms.children(before), terms.children(after)
        if terms.label_of(before).commutes and len(olds) == 2:
            straight = self._likeness(olds[0], news[0]) + self._likeness(olds[1], news[1])
            if self._likeness(olds[0], news[1]) + self._likeness(olds[1], news[0]) > straight:
                news = news[::-1]
        kind = terms.kind(before)
        if kind is Kind.CARRIED:
            self._look_inside(change, (before, after))
        is_op = kind is Kind.OP or kind is Kind.EFFECT or kind is Kind.GATE
        for old, new in reversed(list(zip(olds, news, strict=True))):
            inner = change.leading_to(old, new)
            if kind is Kind.BODY:
                inner.assumptions = change.assumptions.without(terms.local_predicates)
            if is_op and (self.inputs(before) or change.users is None):
                inner.users = (before, after)
            self._waiting.append(inner)

    def _is_leaf(self, term: int) -> bool:
        return not self.inputs(term) or self._terms.kind(term) is Kind.INPUT

    def _likeness(self, before: int, after: int) -> int:
        keys = self._terms.keys
        is_alike = keys[before][0] == keys[after][0]
        same_inputs = self.inputs(before) == self.inputs(after)
        same_sort = bool(self.inputs(before)) == bool(self.inputs(after))
        return 8 * (before == after) + 3 * same_inputs + 2 * is_alike + same_sort

    def _resynchronize(self, change: Change) -> None:
        """Widen both subgraphs, a step at a time, until all their inputs have partners."""
        roots = (change.before, change.after)
        pairs: dict[Pair, None] = {}
        cones: tuple[list[int], list[int]] = ([], [])
        overrun = 0
        for radius in range(_MOST_TERMS):
            stops = ({pair[0] for pair in pairs}, {pair[1] for pair in pairs})
            old, old_is_open = self._cone(roots[0], radius, stops[0], self.news)
            new, new_is_open = self._cone(roots[1], radius, stops[1], self.olds)
            cones = (old, new)
            found = self._match(old, new, stops, roots)
            pairs.update(dict.fromkeys(found))
            overrun += not (old_is_open and new_is_open)
            is_done = not (old_is_open or new_is_open) or overrun > _OVERRUN
            if not found and (is_done or len(old) + len(new) > _MOST_TERMS):
                break
        reached = (set(cones[0]), set(cones[1]))
        inputs = [pair for pair in pairs if pair[0] in reached[0] or pair[1] in reached[1]]
        stops = ({pair[0] for pair in inputs}, {pair[1] for pair in inputs})
        self._report(
            change,
            self._changed(cones[0], stops[0], self.news, reached[1], roots[0]),
            self._changed(cones[1], stops[1], self.olds, reached[0], roots[1]),
        )
        for before, after in inputs:
            inner = change.leading_to(before, after)
            inner.users = roots
            self._waiting.append(inner)

    def _changed(
        self, cone: list[int], stops: set[int], shared: set[int], other: set[int], root: int
    ) -> list[int]:
        return [
            term
            for term in cone
            if term not in stops
            and term not in other
            and (term == root or term not in shared or not self.inputs(term))
        ]

    def _cone(
        self, root: int, radius: int, stops: set[int], shared: set[int]
    ) -> tuple[list[int], bool]:
        """The terms within `radius` of `root`, nearest first, and whether more lie beyond."""
        terms, found, level = self._terms, {root: None}, [root]
        for distance in range(radius + 1):
            level = [
                child
                for term in level
                if term not in stops
                and not (term in shared and self.inputs(term))
                and terms.kind(term) not in _SOURCES
                and terms.kind(term) is not Kind.STATE
                for child in terms.children(term)
                if child not in found
            ]
            level = list(dict.fromkeys(level))
            if distance < radius:
                found.update(dict.fromkeys(level))
        return list(found), len(level) > 0

    def _match(
        self, olds: list[int], news: list[int], stops: tuple[set[int], set[int]], roots: Pair
    ) -> list[Pair]:
        """The nearest pair that looks alike, if any."""
        waiting: dict[object, int] = {}
        for term in reversed(news):
            if term not in stops[1] and term not in self.olds and self.inputs(term):
                waiting[self._fingerprint(term)] = term
        for term in olds:
            if term not in stops[0] and term not in self.news and self.inputs(term):
                partner = waiting.get(self._fingerprint(term))
                if partner is not None and (term, partner) != roots:
                    return [(term, partner)]
        return []

    def _fingerprint(self, term: int) -> object:
        """An op's label, and its operands' too if ops of its kind have come or gone."""
        keys = self._terms.keys
        label = keys[term][0]
        if label in self._stable:
            return (label, self.inputs(term))
        return (label, self.inputs(term), tuple(sorted([keys[one][0] for one in keys[term][1:]])))


# Which carried values of two programs not to pair in a search for changes.
# Many start alike, as the zeroed buffers of a scan do. A proof drops each wrong pair once a trip
# separates it, but a search would report that as a change.


_DEPTH: Final = 12


@final
class CarriedValues:
    """Tells them apart by a hash of the ops that give their next values, to each depth."""

    def __init__(self, terms: Terms, olds: set[int], news: set[int]) -> None:
        self._terms = terms
        self._hashes: dict[tuple[int, int], int] = {}
        self._sides = [
            [term for term in side if terms.kind(term) is Kind.CARRIED] for side in (olds, news)
        ]
        self._present: dict[tuple[int, int], set[int]] = {}

    def are_mismatched(self, before: int, after: int) -> bool:
        """Whether the two differ, and each has a likelier partner in the other program."""
        for depth in range(1, _DEPTH):
            old, new = self._hash(before, depth), self._hash(after, depth)
            if old != new:
                return old in self._hashes_in(1, depth) and new in self._hashes_in(0, depth)
        return False

    def _hashes_in(self, side: int, depth: int) -> set[int]:
        if (side, depth) not in self._present:
            self._present[side, depth] = {self._hash(term, depth) for term in self._sides[side]}
        return self._present[side, depth]

    def _hash(self, term: int, depth: int) -> int:
        terms = self._terms
        if depth == 0:
            return terms.keys[term][0]
        found = self._hashes.get((term, depth))
        if found is None:
            following = terms.following.get(term)
            children = terms.children(term) if following is None else (following,)
            hashes = sorted([self._hash(child, depth - 1) for child in children])
            found = self._hashes[term, depth] = hash((terms.keys[term][0], *hashes))
        return found
