"""The search for the fewest FLOPs to keep in f32, in far fewer runs than there are layers.

It is adaptive group testing. Groups of parts are measured, and those that matter are halved. The
groups with the most error for their FLOPs are then kept, and bisection finds how many.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skerry.ir.diagnostics import Error
from skerry.passes.precision.layers import Part
from skerry.tools.precision.study import Choice, Study

_MARGIN = 0.9
"""The switches and the real module add up in different orders, so their errors differ a little."""
_CHEAP = 0.002
"""A share of the FLOPs that is worth spending on room for inputs that the search does not see."""


class _Group(NamedTuple):
    parts: list[Part]
    flops: int
    energy: float

    @property
    def density(self) -> float:
        return self.energy / (self.flops or 1)


def search(study: Study, bound: float, runs: int) -> Choice:
    """A choice whose own module has an error of at most `bound`, found in about `runs` runs."""
    last = study.runs - 1 + runs
    if study.narrowing_only(study.flops).error * _MARGIN <= bound:
        choice = study.keeping(())
        if choice.accuracy.error <= bound:
            return choice
    target, spare = bound * _MARGIN, len(study.flops).bit_length() + 3
    # Those spare runs are for the bisection, the headroom, and the chosen module, twice.
    groups = _tested_groups(study, target, last - spare)
    order, least = [part for group in groups for part in group.parts], 1
    while (count := _shortest_prefix(study, order, least, target)) < len(order):
        kept = _pruned(study, order[:count], groups, target, last - 3)
        choice = study.keeping(_with_headroom(study, kept, order[count:-1], bound))
        if choice.accuracy.error <= bound:
            return choice
        least, target = count + 1, target * max(0.5, _MARGIN * bound / choice.accuracy.error)
    raise Error(
        f"no choice that computes anything in {study.type} was found with an error of at most "
        f"{bound:g}; in f32 the error is {study.narrowing_only(()).error:.3g}"
    )


def _tested_groups(study: Study, target: float, last_run: int) -> list[_Group]:
    """All parts in groups, those first that are most worth keeping."""
    whole = _measured(study, list(study.flops))
    groups, calibration = [whole], study.narrowing_only(whole.parts)
    while len(groups) == 1 or study.runs < last_run:
        if not 0 < calibration.energy < math.inf:
            finite = [group for group in groups if 0 < group.energy < math.inf]
            calibration = study.narrowing_only(finite[0].parts) if finite else calibration
        is_known = 0 < calibration.energy < math.inf
        allowed = calibration.energy * (target / calibration.error) ** 2 if is_known else 0
        group = _most_promising(groups, allowed)
        if group is None:
            break
        groups.remove(group)
        groups += _halves(study, group)
        groups.sort(key=lambda group: -group.density)
    return groups


def _most_promising(groups: list[_Group], allowed: float) -> _Group | None:
    """The group that costs the most, in FLOPs kept or in the FLOPs that its error makes us keep."""
    price = math.inf
    for group in reversed(groups):
        allowed -= group.energy
        if allowed < 0:
            price = group.density
            break

    def cost(group: _Group) -> float:
        return group.flops if group.density >= price else group.energy / price

    return max([group for group in groups if len(group.parts) > 1], key=cost, default=None)


def _halves(study: Study, group: _Group) -> Iterator[_Group]:
    """Parts that are alike, such as the norms of all blocks, are the last to be separated."""
    for key in (lambda part: part.unit, lambda part: re.sub(r"\d+", "", part.layer), tuple):
        kinds = list(dict.fromkeys(map(key, group.parts)))
        if len(kinds) > 1:
            break
    chosen = set(kinds[: len(kinds) // 2])
    first = _measured(study, [part for part in group.parts if key(part) in chosen])
    rest = [part for part in group.parts if key(part) not in chosen]
    yield first
    # Subtracting spares a run, unless the difference would be mostly noise.
    if first.energy < 0.7 * group.energy < math.inf:
        yield _Group(rest, group.flops - first.flops, group.energy - first.energy)
    else:
        yield _measured(study, rest)


def _measured(study: Study, parts: list[Part]) -> _Group:
    flops = sum(study.flops[part] for part in parts)
    return _Group(parts, flops, study.narrowing_only(parts).energy)


def _shortest_prefix(study: Study, order: list[Part], least: int, target: float) -> int:
    """How many of the first parts must be kept. All of them, if no fewer are enough."""

    def is_enough(count: int) -> bool:
        return study.narrowing_only(order[count:]).error <= target

    return bisect_left(range(len(order)), True, least, key=is_enough)


def _pruned(
    study: Study, prefix: list[Part], groups: list[_Group], target: float, last_run: int
) -> set[Part]:
    """With the runs that are left, narrow groups that a later, larger one has made room for."""
    kept = set(prefix)
    for group in sorted(groups, key=lambda group: -group.flops):
        if study.runs < last_run and prefix[-1] not in group.parts and group.parts[0] in kept:
            fewer = kept.difference(group.parts)
            if study.narrowing_only(study.flops.keys() - fewer).error <= target:
                kept = fewer
    return kept


def _with_headroom(study: Study, kept: set[Part], following: list[Part], bound: float) -> set[Part]:
    """A choice that just meets the bound owes that partly to luck, which other inputs lack."""
    error = study.narrowing_only(study.flops.keys() - kept).error
    totals = accumulate(study.flops[part] for part in following)
    more = kept.union(following[: sum(study.share(total) <= _CHEAP for total in totals)])
    if error > bound / 2 and study.narrowing_only(study.flops.keys() - more).error < 0.85 * error:
        return more
    return kept
