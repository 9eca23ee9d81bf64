"""Choosing the way that both programs take through their branches."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Final, final

from skerry.ir.core import Operation

_RANDOM_PATHS: Final = 32

# How a path makes the choices that it was not given.
_FIRST: Final = 0
_LAST: Final = 1
_NOVEL: Final = 2


@final
class Decision:
    """The value of a predicate, which `op` was the first to test.

    False is 0 and true 1. As in a case, the last of `count` values stands for all that are higher.
    `position` is that of the choice that gave the value, which added to `base`.
    """

    def __init__(self, op: Operation, term: int, is_boolean: bool, in_before: bool) -> None:
        self.op = op
        self.term = term
        self.is_boolean = is_boolean
        self.in_before = in_before
        self.value = 0
        self.count = 1
        self.base = 0
        self.position = 0


@final
class Path:
    """A value for each predicate, chosen when first tested. `given` fixes the first choices."""

    def __init__(self, explorer: Explorer, given: list[int], policy: int) -> None:
        self.decisions: dict[int, Decision] = {}
        self.choices: list[int] = []
        self.widths: list[int] = []
        self.in_before = True
        self._explorer = explorer
        self._given = given
        self._policy = policy

    def decide(self, op: Operation, key: int, term: int, count: int, is_boolean: bool) -> int:
        """Which of `count` ways `op` takes. Predicates with one `key` have one value."""
        decision = self.decisions.get(key)
        if decision is None:
            decision = self.decisions[key] = Decision(op, term, is_boolean, self.in_before)
        if decision.value == decision.count - 1 and count > decision.count:
            decision.base, decision.position = decision.value, len(self.choices)
            decision.value += self._choose(op, decision.base, count)
            decision.count = count
        way = min(decision.value, count - 1)
        self._explorer.visit(op, way, count, self, decision)
        return way

    def _choose(self, op: Operation, base: int, count: int) -> int:
        width = count - base
        if len(self.choices) < len(self._given):
            choice = min(self._given[len(self.choices)], width - 1)
        elif self._policy == _NOVEL:
            choice = self._explorer.novel_way(op, base, count) - base
        else:
            # In a sample, a predicate that only the second program has goes against all others.
            is_contrary = not (self.in_before or self._explorer.is_exhaustive)
            choice = width - 1 if (self._policy == _LAST) != is_contrary else 0
        self.choices.append(choice)
        self.widths.append(width)
        return choice


@final
class Explorer:
    """The paths through one function: all if there are at most `limit`, or else a sample.

    Clearing `is_exhaustive` makes it go on with a sample.
    """

    def __init__(self, limit: int, seed: int) -> None:
        self.is_exhaustive = True
        self.untaken: dict[Operation, set[int]] = {}
        self.ways = 0
        self._limit = limit
        self._seed = seed
        self._random: Random | None = None
        self._leads: dict[Operation, tuple[Path, int, int]] = {}

    def paths(self) -> Iterator[Path]:
        """Each path must have been run before the next is asked for."""
        given: list[int] | None = []
        for _ in range(self._limit):
            assert given is not None
            path = Path(self, given, _FIRST)
            yield path
            given = _next_choices(path)
            if given is None:
                self.is_exhaustive = True
                return
            if not self.is_exhaustive or _has_more_combinations(path, self._limit):
                break
        self.is_exhaustive = False
        yield Path(self, [], _LAST)
        yield Path(self, [], _FIRST)
        for _ in range(min(_RANDOM_PATHS, self._limit)):
            yield Path(self, [], _NOVEL)
        yield from self._paths_to_untaken()

    def visit(self, op: Operation, way: int, count: int, path: Path, decision: Decision) -> None:
        untaken = self.untaken.get(op)
        if untaken is None:
            untaken = self.untaken[op] = set(range(count))
            self.ways += count
            self._leads[op] = (path, decision.position, decision.base)
        untaken.discard(way)

    def novel_way(self, op: Operation, base: int, count: int) -> int:
        if self._random is None:
            self._random = Random(self._seed)
        untaken = sorted([way for way in self.untaken.get(op, ()) if way >= base])
        return self._random.choice(untaken) if untaken else self._random.randrange(base, count)

    def _paths_to_untaken(self) -> Iterator[Path]:
        """For each way not taken yet, a path that reached its op, with that one choice changed."""
        while self._leads:
            leads, self._leads = self._leads, {}
            for op, (path, position, base) in leads.items():
                for way in sorted(self.untaken[op]):
                    if way >= base and way in self.untaken[op]:
                        yield Path(self, [*path.choices[:position], way - base], _NOVEL)


def _next_choices(path: Path) -> list[int] | None:
    for position in range(len(path.choices) - 1, -1, -1):
        if path.choices[position] + 1 < path.widths[position]:
            return [*path.choices[:position], path.choices[position] + 1]
    return None


def _has_more_combinations(path: Path, limit: int) -> bool:
    combinations = 1
    for width in path.widths:
        combinations *= width
        if combinations > limit:
            return True
    return False
