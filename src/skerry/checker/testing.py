"""Testing the subgraphs whose arithmetic differs, smallest first.

A subgraph that fails is tried again with the ops around it, a few times over, since one rewrite
may change several ops that only agree together.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from skerry.checker.alignment import Alignment
from skerry.checker.prover import Pair, Prover
from skerry.checker.runs import World
from skerry.checker.subgraphs import Cut, Cutter
from skerry.checker.testable import (
    has_unmatched_constant,
    is_slip,
    only_arithmetic_differs,
    swaps_operands,
)
from skerry.checker.verdict import DIFFERENT, EQUIVALENT
from skerry.ir.core import Module

if TYPE_CHECKING:
    from skerry.checker.agreement import Outcome

_MOST_FAILURES: Final = 8
_REACHES: Final = (0, 2, 8)


@final
class Tester:
    """Runs each distinct pair of subgraphs once."""

    def __init__(self, world: World, seed: int, is_on: bool) -> None:
        self.is_on = is_on
        self._agreed: set[object] = set()
        self.guessed_shapes = False
        self.failures: dict[Pair, Outcome] = {}
        self._world = world
        self._terms = world.terms
        self._seed = seed
        self._outcomes: dict[object, Outcome] = {}

    @property
    def passed(self) -> int:
        """How many distinct pairs a proof has leaned on."""
        return len(self._agreed)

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
            if outcome is None or outcome.status != EQUIVALENT:
                failures[pair[0]] = count + 1
                if outcome is not None:
                    self.failures.setdefault(pair, outcome)
                    if outcome.lacks_extra:
                        return

    def _test(self, smallest: Cut, prover: Prover, cutter: Cutter) -> Outcome | None:
        # A slip is a difference whatever a run shows, and is run only for a witness. One that
        # swapped operands may make up for is run alone, where they are sure to tie at times.
        has_slipped = is_slip(self._terms, smallest)
        if has_slipped and not smallest.inputs:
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
            variants = cutter.modules(cut)
            if not variants or not only_arithmetic_differs(self._terms, cut, cutter):
                break
            outcome = self._run(variants, has_unmatched_constant(self._terms, cut))
            if outcome.status == EQUIVALENT:
                if has_slipped and not swaps_operands(self._terms, smallest):
                    return None
                self._agreed.add(tuple(map(_fingerprint, variants[0])))
                self.guessed_shapes = self.guessed_shapes or cut.guesses_shapes
                prover.add_lemma(cut.pair, cut.premises())
                prover.seems_equal(cut.pair[0], cut.pair[1])
                return outcome
            first = first or outcome
            if has_slipped or outcome.lacks_extra:
                break
        return first

    def _run(self, variants: list[tuple[Module, Module]], is_exact: bool) -> Outcome:
        """The variants differ in their shapes. Some must agree, and none may differ."""
        from skerry.checker.agreement import run_both

        outcomes: list[Outcome] = []
        for before, after in variants:
            key = (_fingerprint(before), _fingerprint(after), is_exact)
            if key not in self._outcomes:
                self._outcomes[key] = run_both(before, after, self._seed, is_exact)
            outcomes.append(self._outcomes[key])
            if outcomes[-1].status == DIFFERENT or outcomes[-1].lacks_extra:
                return outcomes[-1]
        return next((one for one in outcomes if one.status == EQUIVALENT), outcomes[0])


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
