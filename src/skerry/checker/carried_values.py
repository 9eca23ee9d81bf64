"""Which carried values of two programs not to pair in a search for changes.

Many start alike, as the zeroed buffers of a scan do. A proof drops each wrong pair once a trip
separates it, but a search would report that as a change.
"""

from __future__ import annotations

from typing import Final, final

from skerry.checker.terms import Kind, Terms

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
