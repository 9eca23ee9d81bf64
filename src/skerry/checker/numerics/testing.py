"""Testing the subgraphs whose arithmetic differs, smallest first.

A subgraph that fails is tried again with the ops around it, a few times over, since one rewrite
may change several ops that only agree together.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from skerry.checker.kernel.prover import Pair, Prover
from skerry.checker.numerics.testable import (
    has_unmatched_constant,
    is_single_attribute_mutation,
    only_arithmetic_differs,
    swaps_operands,
)
from skerry.checker.semantics.context import Context
from skerry.checker.tactics.alignment import Alignment
from skerry.checker.tactics.subgraphs import Cut, Cutter
from skerry.checker.verdict import DIFFERENT, EQUIVALENT
from skerry.ir.core import Module

if TYPE_CHECKING:
    from skerry.checker.numerics.agreement import Agreement

_MOST_FAILURES: Final = 8
_REACHES: Final = (0, 2, 8)


@final
class Tester:
    """Runs each distinct pair of subgraphs once."""

    def __init__(self, context: Context, seed: int, is_on: bool) -> None:
        self.is_on = is_on
        self._agreed: set[object] = set()
        self.guessed_shapes = False
        self.failures: dict[Pair, Agreement] = {}
        self._context = context
        self._terms = context.terms
        self._seed = seed
        self._outcomes: dict[object, Agreement] = {}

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

    def _test(self, smallest: Cut, prover: Prover, cutter: Cutter) -> Agreement | None:
        # A change of one attribute alone is a difference whatever a run shows, so it is run only
        # for a witness. Swapped operands may make up for it, as when `x > y` becomes `y < x`.
        is_mutation = is_single_attribute_mutation(self._terms, smallest)
        if is_mutation and not smallest.inputs:
            return None
        first: Agreement | None = None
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
                if is_mutation and not swaps_operands(self._terms, smallest):
                    return None
                self._agreed.add(tuple(map(_fingerprint, variants[0])))
                self.guessed_shapes = self.guessed_shapes or cut.guesses_shapes
                prover.add_lemma(cut.pair, cut.premises())
                prover.seems_equal(cut.pair[0], cut.pair[1])
                return outcome
            first = first or outcome
            if is_mutation or outcome.lacks_extra:
                break
        return first

    def _run(self, variants: list[tuple[Module, Module]], is_exact: bool) -> Agreement:
        """The variants differ in their shapes. Some must agree, and none may differ."""
        from skerry.checker.numerics.agreement import run_both

        outcomes: list[Agreement] = []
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
