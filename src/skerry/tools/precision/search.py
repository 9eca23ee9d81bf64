"""The search for the fewest FLOPs to keep in f32, in far fewer runs than there are layers.

It is adaptive group testing. Groups of parts are measured, and those that matter are halved. The
groups with the most error for their FLOPs are then kept, and bisection finds how many.

A choice that just meets the bound on a few inputs owes that partly to luck. So the search looks for
one whose forecast for other inputs meets it too, as long as nine tenths of the FLOPs stay narrow.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from skerry.ir.diagnostics import Error
from skerry.passes.precision.layers import Part
from skerry.tools.precision.accuracy import Accuracy
from skerry.tools.precision.study import Choice, Study

_SLACK = 0.9
"""The switches and the real module add up in different orders, so their errors differ a little."""
_LEAST_NARROW = 0.9
"""The margin for other inputs leaves this share of the FLOPs narrow."""
_CHEAP = 0.002
"""A share of the FLOPs that a margin may cost in any case, even if no spread calls for it."""
_WORTHWHILE = 0.85
"""A margin that falls short of the forecast's must still lower the error by this factor."""


class _Group(NamedTuple):
    parts: list[Part]
    flops: int
    energy: float

    @property
    def density(self) -> float:
        return self.energy / (self.flops or 1)


def search(study: Study, bound: float, runs: int) -> Choice:
    """A choice whose own module has an error of at most `bound`, found in about `runs` runs."""
    last, whole = study.runs - 1 + runs, study.narrowing_only(study.flops)
    if (study.forecast(whole) or whole.error * _SLACK) <= bound:
        choice = study.keeping(())
        if choice.accuracy.error <= bound:
            return choice
    target, spare = bound * _SLACK, len(study.flops).bit_length() + 3
    # Those spare runs are for the bisection, the margin, and the chosen module, twice.
    groups = _tested_groups(study, target, last - spare)
    chooser = _Chooser(study, groups, last - 3)
    while (kept := chooser.next_choice(target, bound)) is not None:
        choice = study.keeping(kept)
        if choice.accuracy.error <= bound:
            return choice
        target *= max(0.5, _SLACK * bound / choice.accuracy.error)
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


class _Chooser:
    """Keeps the first parts of the `groups` in f32, and with each choice more than before."""

    def __init__(self, study: Study, groups: list[_Group], last_run: int) -> None:
        self._study, self._groups, self._last_run = study, groups, last_run
        self._order = [part for group in groups for part in group.parts]
        flops = [study.flops[part] for part in self._order]
        # The share that stays narrow if so many parts are kept. Keeping all is no choice.
        self._shares = [study.share(total) for total in accumulate(reversed(flops))][::-1]
        self._count = -1

    def next_choice(self, target: float, bound: float) -> Collection[Part] | None:
        """Parts to keep for an error within `target`, and if possible a forecast within `bound`."""

        def fits(accuracy: Accuracy) -> bool:
            return accuracy.error <= target

        def is_safe(accuracy: Accuracy) -> bool:
            """With one set of inputs there is no forecast, and twice the error stands for it."""
            return (
                fits(accuracy) and (self._study.forecast(accuracy) or 2 * accuracy.error) <= bound
            )

        most = self._most_kept(_LEAST_NARROW) if len(self._study.inputs) > 1 else -1
        if most > self._count and is_safe(self._keeping(self._order[:most])):
            return self._fewest(is_safe, most)
        kept = self._fewest(fits, len(self._order))
        if len(kept) == len(self._order):
            return None
        accuracy, more = self._keeping(kept), set(self._order[:most])
        if most <= self._count:
            cheap = self._most_kept(self._shares[self._count] - _CHEAP)
            more = kept.union(self._order[self._count : cheap])
        if is_safe(accuracy) or not fits(better := self._keeping(more)):
            return kept
        return more if better.typical_error < _WORTHWHILE * accuracy.typical_error else kept

    def _most_kept(self, narrow_share: float) -> int:
        return sum(share >= narrow_share for share in self._shares) - 1

    def _keeping(self, parts: Collection[Part]) -> Accuracy:
        return self._study.narrowing_only(self._study.flops.keys() - parts)

    def _fewest(self, is_enough: Callable[[Accuracy], bool], most: int) -> set[Part]:
        """The fewest first parts that are enough, or else the `most`."""
        self._count = bisect_left(
            range(most),
            True,
            self._count + 1,
            key=lambda n: is_enough(self._keeping(self._order[:n])),
        )
        kept = set(self._order[: self._count])
        if not 0 < self._count < len(self._order):
            return kept
        # With the runs that are left, narrow groups that a later, larger one has made room for.
        for group in sorted(self._groups, key=lambda group: -group.flops):
            is_earlier = group.parts[0] in kept and self._order[self._count - 1] not in group.parts
            fewer = kept.difference(group.parts)
            if is_earlier and self._study.runs < self._last_run and is_enough(self._keeping(fewer)):
                kept = fewer
        return kept
