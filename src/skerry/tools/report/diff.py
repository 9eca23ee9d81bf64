"""Aligning two listings, in time near their length. Indentation is no difference."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

_MOST_COMPARED = 200 * 200
"""The product of two lengths, up to which it is cheap to compare every pair."""

_OP_NAME = re.compile(
    r'\s*(?:(%[\w.$-]+)[^=]*= )?(?:tf_executor\.island(?:\(.*?\))? wraps )?"?([\w.]*)'
)


class Line(NamedTuple):
    """A "moved" line is on the other side too, but somewhere else."""

    number: int
    text: str
    change: Literal["same", "moved", "changed"]


Row = tuple[Line | None, Line | None]
_Pair = tuple[int, int]
_Key = Callable[[str], str]


def align(before: Sequence[str], after: Sequence[str]) -> list[Row]:
    """Every line of both listings, side by side."""
    old, new = [line.strip() for line in before], [line.strip() for line in after]
    matches = _matches(old, new)
    same_old, same_new = {i for i, _ in matches}, {j for _, j in matches}
    moved = _unmatched_once(old, same_old) & _unmatched_once(new, same_new)
    left, right = _lines(before, same_old, moved), _lines(after, same_new, moved)
    rows: list[Row] = []
    for old_gap, new_gap, match in _gaps(matches, len(old), len(new)):
        rows += _side_by_side(left[old_gap], right[new_gap], (_result_and_op_name, op_name))
        if match is not None:
            rows.append((left[match[0]], right[match[1]]))
    return rows


def op_name(line: str) -> str:
    found = _OP_NAME.match(line)
    return found[2] if found else ""


def _matches(old: list[str], new: list[str]) -> list[_Pair]:
    """Patience diff: lines that occur once on each side are anchors, and the gaps are small."""
    matches: list[_Pair] = []
    for old_gap, new_gap, anchor in _gaps(_anchors(old, new), len(old), len(new)):
        inner = _common(old[old_gap], new[new_gap])
        matches += [(old_gap.start + i, new_gap.start + j) for i, j in inner]
        if anchor is not None:
            matches.append(anchor)
    return matches


def _anchors(old: list[str], new: list[str]) -> list[_Pair]:
    """The longest run of unique lines that is in the same order on both sides."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if new_counts[line] == old_counts[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[_Pair] = []
    previous: dict[_Pair, _Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(last)
        last = previous[last]
    return run[::-1]


def _common(old: list[str], new: list[str]) -> list[_Pair]:
    """Equal items in order: a careful choice in short lists, and a greedy one in long lists."""
    if not old or not new:
        return []
    if len(old) * len(new) <= _MOST_COMPARED:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(i + step, j + step) for i, j, size in blocks for step in range(size)]
    old_left, new_left = Counter(old), Counter(new)
    pairs, i, j = [], 0, 0
    while i < len(old) and j < len(new):
        is_match = old[i] == new[j]
        if is_match:
            pairs.append((i, j))
        skips_old = is_match or old_left[old[i]] > new_left[old[i]]
        if skips_old:
            old_left[old[i]] -= 1
            i += 1
        if is_match or not skips_old:
            new_left[new[j]] -= 1
            j += 1
    return pairs


def _gaps(
    pairs: list[_Pair], old_length: int, new_length: int
) -> Iterator[tuple[slice, slice, _Pair | None]]:
    """What lies before each pair on either side, and then what lies after the last."""
    old_start = new_start = 0
    for i, j in pairs:
        yield slice(old_start, i), slice(new_start, j), (i, j)
        old_start, new_start = i + 1, j + 1
    yield slice(old_start, old_length), slice(new_start, new_length), None


def _unmatched_once(lines: list[str], matched: set[int]) -> set[str]:
    counts = Counter(line for index, line in enumerate(lines) if index not in matched)
    return {line for line, count in counts.items() if count == 1}


def _lines(texts: Sequence[str], same: set[int], moved: set[str]) -> list[Line]:
    return [
        Line(
            at + 1, text, "same" if at in same else "moved" if text.strip() in moved else "changed"
        )
        for at, text in enumerate(texts)
    ]


def _side_by_side(left: list[Line], right: list[Line], keys: Sequence[_Key]) -> list[Row]:
    """Lines that differ, opposite those with the same first key, or else the same next key."""
    if not (left and right and keys):
        return list(zip_longest(left, right))
    old, new = (
        [keys[0](line.text) if line.change == "changed" else side for line in lines]
        for lines, side in ((left, "moved away"), (right, "moved here"))
    )
    rows: list[Row] = []
    for old_gap, new_gap, pair in _gaps(_common(old, new), len(left), len(right)):
        rows += _side_by_side(left[old_gap], right[new_gap], keys[1:])
        if pair is not None:
            rows.append((left[pair[0]], right[pair[1]]))
    return rows


def _result_and_op_name(line: str) -> str:
    found = _OP_NAME.match(line)
    return f"{found[1]} {found[2]}" if found else ""
