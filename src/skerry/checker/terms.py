"""Symbolic values. A term is a small integer, and equal terms are equal values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.ir.types import TupleType, Type

# The labels of terms that no op computes.
TUPLE: Final = 0
TRUTH: Final = 1
"""A tensor taken as a condition."""
PER_REPLICA: Final = 2
"""A value that is its first part in the first replica, and so on."""


@final
class Terms:
    """The terms of both programs.

    A term's key is a label, then the terms that it is made of. That of an op with effects ends
    in a negative *stamp*, which tells its runs apart. `constants` has the values of those terms
    that are known integers, and `widened` the boolean that a term is as a number.
    """

    def __init__(self) -> None:
        self.keys: list[tuple[int, ...]] = []
        self.labels: list[object] = ["tuple", "truth", "per replica"]
        self.constants: dict[int, int] = {}
        self.widened: dict[int, int] = {}
        self._terms: dict[tuple[int, ...], int] = {}
        self._labels: dict[object, int] = {}
        self._skeletons: list[int] = []
        self._skeleton_numbers: dict[tuple[int, ...], int] = {}
        self._offsets: dict[Type, list[int]] = {}

    def label(self, content: object) -> int:
        label = self._labels.get(content)
        if label is None:
            label = self._labels[content] = len(self.labels)
            self.labels.append(content)
        return label

    def intern(self, key: tuple[int, ...]) -> int:
        count = len(self.keys)
        term = self._terms.setdefault(key, count)
        if term == count:
            self.keys.append(key)
        return term

    def make(self, content: object, parts: Sequence[int] = ()) -> int:
        return self.intern((self.label(content), *parts))

    def parts(self, term: int) -> list[int]:
        return [part for part in self.keys[term][1:] if part >= 0]

    def skeleton(self, term: int) -> int:
        """A number that terms share if they differ in stamps alone."""
        skeletons, numbers = self._skeletons, self._skeleton_numbers
        for key in self.keys[len(skeletons) : term + 1]:
            bare = (key[0], *[skeletons[part] for part in key[1:] if part >= 0])
            skeletons.append(numbers.setdefault(bare, len(numbers)))
        return skeletons[term]

    def truth(self, term: int) -> int:
        return term if self.keys[term][0] == TRUTH else self.intern((TRUTH, term))

    def predicate(self, term: int) -> int:
        """The term that decides a branch on `term`."""
        key = self.keys[term]
        return key[1] if key[0] == TRUTH else term

    # A tuple is held as its leaves, so that nesting is no part of its meaning.

    def flatten(self, terms: Sequence[int]) -> list[int]:
        leaves: list[int] = []
        for term in terms:
            key = self.keys[term]
            if key[0] == TUPLE:
                leaves.extend(key[1:])
            else:
                leaves.append(term)
        return leaves

    def regroup(self, leaves: Sequence[int], types: Sequence[Type]) -> list[int] | None:
        """A term for each of `types`, or None unless they have as many leaves."""
        if sum([self._leaf_count(type) for type in types]) != len(leaves):
            return None
        terms, start = [], 0
        for type in types:
            end = start + self._leaf_count(type)
            terms.append(self._group(leaves[start:end], type))
            start = end
        return terms

    def element(self, term: int, type: TupleType, index: int) -> int:
        offsets = self._leaf_offsets(type)
        leaves = self.keys[term][1 + offsets[index] : 1 + offsets[index + 1]]
        return self._group(leaves, type.elements[index])

    def leaf_range(self, type: Type, path: Sequence[int]) -> range:
        """The leaves of the element that the indices of `path` lead to."""
        start = 0
        for index in path:
            if isinstance(type, TupleType) and 0 <= index < len(type.elements):
                start += self._leaf_offsets(type)[index]
                type = type.elements[index]
        return range(start, start + self._leaf_count(type))

    def _group(self, leaves: Sequence[int], type: Type) -> int:
        return self.intern((TUPLE, *leaves)) if isinstance(type, TupleType) else leaves[0]

    def _leaf_count(self, type: Type) -> int:
        return self._leaf_offsets(type)[-1] if isinstance(type, TupleType) else 1

    def _leaf_offsets(self, type: TupleType) -> list[int]:
        offsets = self._offsets.get(type)
        if offsets is None:
            offsets = self._offsets[type] = [0]
            for element in type.elements:
                offsets.append(offsets[-1] + self._leaf_count(element))
        return offsets
