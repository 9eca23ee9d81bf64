"""Ops that are more than their text: which op of the second program is which of the first."""

from __future__ import annotations

import re
from typing import final

from skerry.ir.core import Operation


@final
class Identities:
    """Numbers the ops that own state or make it, and remembers which unknown ops were trusted.

    It `has_lent_trust` if an op of the second program was trusted only because its twin was.
    """

    def __init__(self) -> None:
        self.has_lent_trust = False
        self._count = 0
        self._taken: set[int] = set()
        self._before = _Seen()
        self._after = _Seen()

    def for_next_program(self) -> Identities:
        """As if the second program had just been run as the first."""
        following = Identities()
        following._count, following._before = self._count, self._after
        return following

    def number(self, key: object, op: Operation, label: object, is_before: bool) -> int:
        """Each `key` of the second program takes the number of one twin in the first.

        That is the twin from the same place in the input if there is one, and else the next.
        """
        seen = self._before if is_before else self._after
        number = seen.numbers.get(key)
        if number is None:
            number = None if is_before else self._take_twin(op, label)
            if number is None:
                number, self._count = self._count, self._count + 1
            seen.numbers[key] = number
            seen.ops.setdefault(label, []).append((op, number))
        return number

    def trusts(self, op: Operation, key: tuple[int, ...], is_marked: bool, is_before: bool) -> bool:
        """Whether an unknown op is pure. It stays so when it leaves the op marked stateless."""
        place = place_of(op)
        likenesses = [(place, key), (place, key[0]), key]
        trusted = (self._before if is_before else self._after).trusted
        for likeness in likenesses:
            trusted[likeness] = is_marked and trusted.get(likeness, True)
        if is_before or is_marked:
            return is_marked
        verdicts = [self._before.trusted[one] for one in likenesses if one in self._before.trusted]
        is_lent = len(verdicts) > 0 and verdicts[0]
        self.has_lent_trust = self.has_lent_trust or is_lent
        return is_lent

    def _take_twin(self, op: Operation, label: object) -> int | None:
        free = [twin for twin in self._before.ops.get(label, []) if twin[1] not in self._taken]
        for likeness in (place_of, node_name):
            alike = [twin for twin in free if likeness(twin[0]) == likeness(op)]
            free = alike or free
        if not free or _are_other_inputs(free[0][0], op):
            return None
        self._taken.add(free[0][1])
        return free[0][1]


@final
class _Seen:
    """What the run of one program has met."""

    def __init__(self) -> None:
        self.numbers: dict[object, int] = {}
        self.ops: dict[object, list[tuple[Operation, int]]] = {}
        self.trusted: dict[object, bool] = {}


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
