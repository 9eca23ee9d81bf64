"""Ops that are more than their text: which op of the second program is which of the first."""

from __future__ import annotations

import re
from typing import final

from skerry.ir.core import Operation


@final
class Identities:
    """Numbers the ops that own state or make it, and remembers which unknown ops were trusted."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._twins: dict[object, list[tuple[Operation, int]]] = {}
        self._taken: set[int] = set()
        self._trusted: dict[object, bool] = {}

    def number(self, key: object, op: Operation, label: object, is_before: bool) -> int:
        """Each `key` of the second program takes the number of one twin in the first.

        That is the twin from the same place in the input if there is one, and else the next.
        """
        number = self._numbers.get((key, is_before))
        if number is not None:
            return number
        number = len(self._numbers)
        twins = self._twins.setdefault(label, [])
        if is_before:
            twins.append((op, number))
        else:
            free = [twin for twin in twins if twin[1] not in self._taken]
            for likeness in (place_of, node_name):
                alike = [twin for twin in free if likeness(twin[0]) == likeness(op)]
                free = alike or free
            if free and not _are_other_inputs(free[0][0], op):
                number = free[0][1]
                self._taken.add(number)
        self._numbers[key, is_before] = number
        return number

    def trusts(self, op: Operation, key: tuple[int, ...], is_marked: bool, is_before: bool) -> bool:
        """Whether an unknown op is pure. It stays so when it leaves the op marked stateless."""
        place = place_of(op)
        likenesses = [(place, key), (place, key[0]), key]
        if is_before:
            for likeness in likenesses:
                self._trusted[likeness] = is_marked and self._trusted.get(likeness, True)
            return is_marked
        verdicts = [self._trusted[one] for one in likenesses if one in self._trusted]
        return is_marked or (len(verdicts) > 0 and verdicts[0])


def place_of(op: Operation) -> tuple[object, int]:
    """Where an op stands in the input. Passes keep that when they move or copy it."""
    return (op.source, op.offset)


def node_name(op: Operation) -> str:
    """The name that the location of an op gives it, if any."""
    if op.written_location is None:
        return ""
    names = re.findall(r'"((?:[^"\\]|\\.)*)"(?!:\d)', op.location.text)
    return next((name for name in names if not name.endswith(":")), "")


def _are_other_inputs(first: Operation, second: Operation) -> bool:
    """A placeholder is fed by its name."""
    names = (node_name(first), node_name(second))
    return first.record.effects == () and "" not in names and names[0] != names[1]
