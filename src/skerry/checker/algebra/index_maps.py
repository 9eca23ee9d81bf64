"""Index maps: which element of a flat buffer stands at each place of a tensor, in row-major order.

A reshape leaves a map as it is, and transposes, broadcasts and slices only change its numbers. So
ops that move data are compared without any tensor, whatever their sizes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence

Dims = tuple[tuple[int, int], ...]
"""The size and the stride of each dimension, outermost first."""

Column = tuple[int, tuple[int, ...]]
"""The size of a dimension that several maps share, and its stride in each."""


def count(dims: Dims) -> int:
    return math.prod([size for size, _ in dims])


def row_major(sizes: Sequence[int], unit: int = 1) -> Dims:
    dims = []
    for size in reversed(sizes):
        dims.append((size, unit))
        unit *= size
    return tuple(dims[::-1])


def coalesced(dims: Iterable[tuple[int, int]]) -> Dims:
    """The same map in the fewest dimensions. Equal maps then have equal dimensions."""
    merged: list[tuple[int, int]] = []
    for size, stride in dims:
        if merged and merged[-1][1] == size * stride:
            merged[-1] = (merged[-1][0] * size, stride)
        elif size > 1:
            merged.append((size, stride))
    return tuple(merged)


def split(dims: Dims, shape: Sequence[int]) -> list[Dims] | None:
    """The dimensions that make up each axis of `shape`, unless an axis ends within a stride."""
    waiting, axes = list(dims[::-1]), []
    for rest in shape:
        own = []
        while rest > 1:
            size, stride = waiting.pop()
            if rest % size == 0:
                own.append((size, stride))
                rest //= size
            elif size % rest == 0:
                own.append((rest, stride * (size // rest)))
                waiting.append((size // rest, stride))
                rest = 1
            else:
                return None
        axes.append(tuple(own))
    return axes


def columns(maps: Sequence[Dims]) -> list[Column] | None:
    """Maps of as many elements, over dimensions that they all share, if there are such."""
    ends = {1}
    for dims in maps:
        ends.update(itertools.accumulate([size for size, _ in dims], int.__mul__))
    steps = list(itertools.pairwise(sorted(ends)))
    if any(outer % inner for inner, outer in steps):
        return None
    sizes = [outer // inner for inner, outer in steps]
    parts = [split(dims, sizes) or [] for dims in maps]
    return [(size, tuple([part[at][0][1] for part in parts])) for at, size in enumerate(sizes)]


def joined(shared: Iterable[Column]) -> list[Column]:
    """With neighbours merged wherever every map allows it."""
    merged: list[Column] = []
    for size, strides in shared:
        if merged and merged[-1][1] == tuple([size * stride for stride in strides]):
            merged[-1] = (merged[-1][0] * size, strides)
        else:
            merged.append((size, strides))
    return merged


def composed(parts: Sequence[Dims], offset: int, inner: Dims) -> tuple[list[Dims], int] | None:
    """The map that looks `parts` up in `inner`, unless a sum of their indices can carry."""
    places = [place for _, place in row_major([size for size, _ in inner])]
    digits = [offset // place % size for place, (size, _) in zip(places, inner, strict=True)]
    start = sum([digit * stride for digit, (_, stride) in zip(digits, inner, strict=True)])
    found = []
    for dims in parts:
        mapped: list[tuple[int, int]] = []
        for size, stride in dims[::-1]:
            while size > 1 and stride:
                at = next((at for at, place in enumerate(places) if place <= stride), None)
                if at is None or stride % places[at]:
                    return None
                step, room = stride // places[at], inner[at][0]
                taken = size if (size - 1) * step < room else room // step
                if taken < size and (room % step or size % taken):
                    return None
                digits[at] += (taken - 1) * step
                mapped.append((taken, step * inner[at][1]))
                size, stride = size // taken, stride * taken
            mapped.append((size, 0))
        found.append(coalesced(mapped[::-1]))
    is_inside = all(digit < size for digit, (size, _) in zip(digits, inner, strict=True))
    return (found, start) if is_inside else None


def inverse(dims: Dims, size: int) -> Dims | None:
    """Where each of `size` elements is found in a map that has them all, perhaps repeatedly."""
    places = row_major([length for length, _ in dims])
    pairs = sorted([pair for pair in zip(dims, places, strict=True) if pair[0][1]], key=_stride)
    is_whole = coalesced([pair[0] for pair in pairs]) == coalesced([(size, 1)])
    return coalesced([pair[1] for pair in pairs]) if is_whole else None


def _stride(pair: tuple[tuple[int, int], object]) -> int:
    return -pair[0][1]
