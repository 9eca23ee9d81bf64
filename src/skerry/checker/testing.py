"""Testing the subgraphs whose arithmetic differs, smallest first.

A subgraph that fails is tried again with the ops that use it, a few times over, since one rewrite
may change several ops that only agree together.
"""

from __future__ import annotations

from typing import Any, Final, final

from skerry.checker.alignment import Alignment
from skerry.checker.prover import Pair, Prover
from skerry.checker.runs import World
from skerry.checker.subgraphs import Cut, Cutter
from skerry.checker.terms import Kind
from skerry.ir.core import Module
from skerry.ir.records import record_for

_MOST_FAILURES: Final = 8
_MOST_WITNESS_VALUES: Final = 1024
_GUESSED_SIZES: Final = (3, 2)
_REACHES: Final = (0, 2, 8)
_UNTESTABLE: Final = ("algorithm", "precision_config", "result_accuracy")
"""Attributes that the CPU ignores, besides those that an op's record does not list."""


@final
class Outcome:
    """`status` is that of a verdict, and `summary` says why."""

    def __init__(
        self, status: str, summary: str, witness: Any = None, lacks_extra: bool = False
    ) -> None:
        self.status = status
        self.summary = summary
        self.witness = witness
        self.lacks_extra = lacks_extra


@final
class Tester:
    """Runs each distinct pair of subgraphs once. `passed` counts those that agreed."""

    def __init__(self, world: World, seed: int, is_on: bool) -> None:
        self.is_on = is_on
        self.passed = 0
        self.guessed_shapes = False
        self.failures: dict[Pair, Outcome] = {}
        self._world = world
        self._terms = world.terms
        self._seed = seed
        self._outcomes: dict[object, Outcome] = {}

    def settle(self, alignment: Alignment, prover: Prover, cutter: Cutter) -> None:
        """Give `prover` a lemma for each pair that tests as equal, until one cannot be mended."""
        # How many tests have failed on the way to each term of the first program.
        failures: dict[int, int] = {}
        for pair in alignment.candidates:
            if prover.seems_equal(pair[0], pair[1]) or not cutter.are_comparable(pair):
                continue
            cut = cutter.cut(pair, 0)
            if cut is None:
                continue
            count = max([failures.get(term, 0) for term in cut.olds + cut.inputs], default=0)
            if count > _MOST_FAILURES:
                return
            outcome = self._test(cut, prover, cutter)
            if outcome is None or outcome.status != "equivalent":
                failures[pair[0]] = count + 1
                if outcome is not None:
                    self.failures.setdefault(pair, outcome)
                    if outcome.lacks_extra:
                        return

    def _test(self, smallest: Cut, prover: Prover, cutter: Cutter) -> Outcome | None:
        if not self._only_arithmetic_differs(smallest, cutter):
            return None
        is_slip = self._differs_in_one_token(smallest)
        if is_slip and not smallest.inputs:
            return None
        first: Outcome | None = None
        size = -1
        for reach in _REACHES:
            cut = cutter.cut(smallest.pair, reach) if reach else smallest
            if cut is None or len(cut.olds) + len(cut.news) == size:
                break
            size = len(cut.olds) + len(cut.news)
            if cut.is_hopeless():
                continue
            modules = cutter.modules(cut, _GUESSED_SIZES[0])
            if modules is None or not self._only_arithmetic_differs(cut, cutter):
                break
            outcome = self._run(modules, counts=not is_slip)
            if outcome.status == "equivalent" and cut.guesses_shapes:
                outcome = self._run(cutter.modules(cut, _GUESSED_SIZES[1]) or modules, counts=False)
            if outcome.status == "equivalent":
                if is_slip:
                    return None
                self.guessed_shapes = self.guessed_shapes or cut.guesses_shapes
                prover.add_lemma(cut.pair, cut.premises())
                prover.seems_equal(cut.pair[0], cut.pair[1])
                return outcome
            first = first or outcome
            if is_slip or outcome.lacks_extra:
                break
        return first

    def _only_arithmetic_differs(self, cut: Cut, cutter: Cutter) -> bool:
        """A run on the CPU shows nothing about devices, shardings or precisions."""
        places: set[object] = set()
        marks: list[set[object]] = [set(), set()]
        for side, terms in enumerate((cut.olds, cut.news)):
            for term in terms:
                label = self._terms.label_of(term)
                if label.kind is Kind.OP and term not in (cut.news, cut.olds)[side]:
                    places.add(label.where)
                if label.kind is not Kind.RESULT:
                    specs = (
                        record_for(label.name).attributes if label.kind is Kind.OP else {"value": 0}
                    )
                    stated = [
                        one for one in label.detail if one[0] not in specs or one[0] in _UNTESTABLE
                    ]
                    marks[side].update(stated)
        return len(places) <= 1 and marks[0] == marks[1]

    def _differs_in_one_token(self, cut: Cut) -> bool:
        """One changed constant or attribute is a difference even if no input shows it."""
        olds, news = [
            sorted([self._terms.keys[term][0] for term in terms]) for terms in (cut.olds, cut.news)
        ]
        lost, gained = set(olds) - set(news), set(news) - set(olds)
        if len(lost) != 1 or len(gained) != 1 or len(olds) != len(news):
            return False
        old, new = self._terms.labels[lost.pop()], self._terms.labels[gained.pop()]
        same_shape = [
            dict(label.detail or ()).get("value")
            for label in (old, new)
            if label.kind is Kind.CONSTANT
        ]
        if len({getattr(value, "type", None) for value in same_shape}) > 1:
            return False
        return old.name == new.name and old.kind is not Kind.RESULT

    def _run(self, modules: tuple[Module, Module], counts: bool) -> Outcome:
        key = tuple([_fingerprint(module) for module in modules])
        outcome = self._outcomes.get(key)
        if outcome is None:
            outcome = self._outcomes[key] = _compare(modules[0], modules[1], self._seed)
            self.passed += counts and outcome.status == "equivalent"
        return outcome


def _fingerprint(module: Module) -> object:
    """Equal for equal modules, without spelling their constants."""
    numbers: dict[object, int] = {}
    return tuple(
        [
            (
                op.record,
                op.attrs,
                tuple([numbers.setdefault(one, len(numbers)) for one in op.operands + op.results]),
                tuple([one.index for one in op.operands]),
                tuple(op.result_types),
            )
            for op in module.descendants()
        ]
    )


def _compare(before: Module, after: Module, seed: int) -> Outcome:
    from skerry.interpreter.comparing import compare_numbers

    found = compare_numbers(before, after, seed=seed, locate=False)
    witness = [
        {
            "shape": list(array.shape),
            "type": str(array.dtype),
            "values": [str(value) for value in array.flat[:_MOST_WITNESS_VALUES]],
        }
        for array in found.witness or ()
    ]
    return Outcome(found.status, found.summary, witness or None, found.missing_extra is not None)
