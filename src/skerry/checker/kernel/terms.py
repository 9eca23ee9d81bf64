"""The hash-consed graph that holds both programs. A term is a number, and equal terms are one."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from enum import Enum
from typing import Any, Final, final

from skerry.ir.types import Type

Task = Generator[Any, Any, Any]
"""A computation that yields each task whose result it needs, so that nesting uses no stack."""


def finish(task: Task) -> Any:
    stack, result = [task], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as stop:
            stack.pop()
            result = stop.value
    return result


class UndecidedError(Exception):
    """The checker cannot tell, for the reason given."""


class Kind(Enum):
    """What a term stands for, and what its children are."""

    TUPLE = "tuple"  # its leaves
    INPUT = "input"  # an argument, or the state at the start
    CONSTANT = "constant"
    OP = "op"  # a pure op: its operands, then its bodies
    EFFECT = "effect"  # any other op: the same, then the state that it sees
    RESULT = "result"  # one result of the child
    MARKED = "marked"  # the child, with attributes that do not change its value
    GATE = "gate"  # a predicate, the value if it is true, and the value if not
    TRIP = "trip"  # the trip that a loop is on
    CARRIED = "carried"  # a value on that trip: the trip, and the value on the first one
    STATE = "state"  # a resource as a whole, then each part of it that was written since
    PART = "part"  # what one resource holds in the child
    STORED = "stored"  # the child, as each replica writes it through a handle
    SET = "set"  # members in no order
    BODY = "body"  # what a region gives and does, for any arguments
    OTHER = "other"  # a function of its children


@final
class Label:
    """The function that a term applies. `detail` tells apart those of one name."""

    def __init__(
        self, kind: Kind, name: str, detail: Any, where: Any, types: tuple[Type, ...]
    ) -> None:
        self.kind = kind
        self.name = name
        self.detail = detail
        self.where = where
        self.types = types
        self.commutes = False


TUPLE: Final = 0


@final
class Terms:
    """`keys[term]` is the number of its label, then its children, which are all older than it.

    Loops close through `following`: a carried value on the next trip, or whether a trip happens.
    `paths` has the predicates that are known wherever a loop runs. `local_predicates` are tested
    in the body of an uninterpreted op, and may stand for something else in another body.
    """

    def __init__(self) -> None:
        self.keys: list[tuple[int, ...]] = []
        self.labels: list[Label] = []
        self.following: dict[int, int] = {}
        self.paths: dict[int, dict[int, bool]] = {}
        self.local_predicates: set[int] = set()
        self.integers: dict[int, int] = {}
        self._terms: dict[tuple[int, ...], int] = {}
        self._labels: dict[object, int] = {}
        self._gates: set[int] = set()
        self.label(Kind.TUPLE, "tuple")
        self.nothing = self.make(Kind.OTHER, "nothing")

    def label(
        self,
        kind: Kind,
        name: str,
        detail: object = None,
        where: object = None,
        types: tuple[Type, ...] = (),
    ) -> int:
        key = (kind._value_, name, detail, where, types)  # `value` is a slow property
        number = self._labels.get(key)
        if number is None:
            number = self._labels[key] = len(self.labels)
            self.labels.append(Label(kind, name, detail, where, types))
        return number

    def intern(self, key: tuple[int, ...]) -> int:
        term = self._terms.get(key)
        if term is None:
            term = self._terms[key] = len(self.keys)
            self.keys.append(key)
        return term

    def make(
        self, kind: Kind, name: str, children: Sequence[int] = (), detail: object = None
    ) -> int:
        return self.intern((self.label(kind, name, detail), *children))

    def fresh(
        self, kind: Kind, name: str, children: Sequence[int] = (), detail: object = None
    ) -> int:
        """A term that equals no other until the prover pairs it with one."""
        self.keys.append((self.label(kind, name, detail), *children))
        return len(self.keys) - 1

    def label_of(self, term: int) -> Label:
        return self.labels[self.keys[term][0]]

    def kind(self, term: int) -> Kind:
        return self.labels[self.keys[term][0]].kind

    def children(self, term: int) -> tuple[int, ...]:
        return self.keys[term][1:]

    def result(self, term: int, index: int) -> int:
        return self.intern((self.label(Kind.RESULT, "result", index), term))

    def unmarked(self, term: int) -> int:
        while self.kind(term) is Kind.MARKED:
            term = self.keys[term][1]
        return term

    def gate(self, label: int, predicate: int, if_true: int, if_false: int) -> int:
        if if_true == if_false:
            return if_true
        term = self.intern((label, predicate, if_true, if_false))
        self._gates.add(term)
        return term

    def resolve(self, term: int, known: dict[int, bool]) -> int:
        """`term`, without the gates at its top whose predicates are `known`."""
        while term in self._gates:
            key = self.keys[term]
            way = known.get(key[1])
            if way is None:
                break
            term = key[2] if way else key[3]
        return term

    def reachable(self, roots: Sequence[int]) -> set[int]:
        found, waiting = set(roots), list(roots)
        while waiting:
            term = waiting.pop()
            for child in [*self.keys[term][1:], self.following.get(term, term)]:
                if child not in found:
                    found.add(child)
                    waiting.append(child)
        return found
