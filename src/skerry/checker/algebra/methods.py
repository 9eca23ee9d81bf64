"""Deciding whether two views are equal, by the cheapest method that can. Each cut is tried once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

import numpy as np

from skerry.checker.algebra import finite_field, kernels, solving
from skerry.checker.algebra.cuts import Cut, cut_between
from skerry.checker.algebra.graph import SMALL, Graph
from skerry.checker.algebra.nodes import CHOOSING, CORRECTLY_ROUNDED, Node, View
from skerry.checker.algebra.trials import Trials, Witness
from skerry.checker.verdict import ALGEBRA, PROVED, TESTED
from skerry.frameworks import extras
from skerry.interpreter.runtime import Array
from skerry.interpreter.special_inputs import InputSet

_REACHES: Final = (0, 1, 3, 8)
_MOST_NODES: Final = 3000
_SLIGHT_WORK: Final = 20_000_000
MOST_WORK: Final = 1_000_000_000
LARGEST_NODE: Final = 60_000_000


@dataclass(eq=False)
class Decision:
    """The `basis` on which two views are equal, or else the `reason` why they are not taken to be.

    It `is_sampled` if it rests on trials alone. It `is_gross` if ordinary values refute it, and
    `values` are those of the inputs that do. It `flips_zero` if the sign of a zero may change.
    It `is_wrong_everywhere` if the formulas differ and make no choices, so most inputs show it.
    """

    basis: str | None = None
    reason: str = ""
    assumptions: set[str] = field(default_factory=set)
    is_sampled: bool = False
    is_gross: bool = False
    values: dict[Node, Array] = field(default_factory=dict)
    flips_zero: bool = False
    is_wrong_everywhere: bool = False


class Methods:
    def __init__(self, graph: Graph, seed: int, check_time: Callable[[], None]) -> None:
        self.decided: dict[object, Decision] = {}
        self._graph, self._seed, self._check_time = graph, abs(seed), check_time

    def decide(self, old: View, new: View, most_work: int, insists: bool) -> Decision:
        """If it `insists`, a cut that ordinary values refute is tried with earlier ops too."""
        first, size = None, -1
        for reach in _REACHES:
            self._check_time()
            cut = cut_between(self._graph, old, new, reach, _MOST_NODES if insists else 300)
            if cut is None or len(cut.nodes) - len(cut.inputs) == size:
                break
            size = len(cut.nodes) - len(cut.inputs)
            cut.shrink()
            if cut.inputs and (cut.work > most_work or cut.largest > LARGEST_NODE):
                break
            if cut.key not in self.decided:
                self.decided[cut.key] = self._decide(cut)
            decision = self.decided[cut.key]
            if decision.basis and not (decision.is_sampled and cut.hides_values):
                return decision
            first = first or decision
            if decision.is_gross and not insists:
                break
            most_work = min(most_work, _SLIGHT_WORK if decision.is_gross else most_work)
        return first or Decision(reason="the subgraphs that differ are too large to evaluate")

    def _decide(self, cut: Cut) -> Decision:
        if _changes_precision(cut):
            return Decision(reason="the precision of a product has changed")
        if not cut.inputs and all(node.load and node.size > SMALL for node in cut.nodes):
            return (
                Decision(PROVED) if _are_same_literals(cut) else Decision(reason="constants differ")
            )
        trials = Trials(cut, self._seed, self._check_time)
        if witness := trials.first():
            return _refuted(cut, witness, is_gross=True)
        if not cut.inputs:
            is_exact = all(node.kind in CORRECTLY_ROUNDED for node in cut.nodes if node.rounds)
            return _accepted(PROVED if is_exact and trials.has_same_bits else ALGEBRA, trials)
        if trials.has_same_bits and finite_field.agree(cut, self._seed, over_reals=False):
            return Decision(PROVED)
        is_close = trials.is_same_in_float64
        found = solving.by_enumeration(cut)
        if found == {}:
            return Decision(PROVED)
        if witness := trials.rest():
            return _refuted(cut, witness)
        if found is None and solving.suits_solver(cut):
            if not extras.is_installed("z3"):
                return Decision(
                    reason=extras.missing("smt", "decide a formula over integers")
                    .diagnostics[0]
                    .message
                )
            found = solving.by_solver(cut)
            if not found:
                return Decision(reason="the solver gave up") if found is None else Decision(PROVED)
        if witness := trials.rare():
            return _refuted(cut, witness)
        if found:
            arrays = [found[node][None] for node in cut.inputs]
            if witness := trials.run([InputSet("the one input that was found", arrays)]):
                return _refuted(cut, witness)
        if is_close and finite_field.agree(cut, self._seed, over_reals=True):
            return _accepted(ALGEBRA, trials)
        if trials.doubt:
            return Decision(reason=trials.doubt)
        # Analytic functions that agree at random points agree everywhere.
        is_analytic = not any(_has_corners(node) for node in cut.nodes if node.inputs)
        rounds_constants = trials.new_constants or trials.cancels_constants
        basis = ALGEBRA if rounds_constants and is_analytic else TESTED
        return _accepted(basis, trials, is_sampled=True)


def _accepted(basis: str, trials: Trials, is_sampled: bool = False) -> Decision:
    return Decision(basis, "", trials.assumptions, is_sampled, flips_zero=trials.flips_zero)


def _refuted(cut: Cut, witness: Witness, is_gross: bool = False) -> Decision:
    values = {cut.originals[node]: array for node, array in witness.inputs.items()}
    found = Decision(reason=str(witness), is_gross=is_gross, values=values)
    differing = [node for node in cut.olds | cut.news if node.inputs]
    found.is_wrong_everywhere = is_gross and not any(map(_has_corners, differing))
    return found


def _changes_precision(cut: Cut) -> bool:
    """Where products have several precisions, each is known by its depth and the inputs it uses."""
    depths: dict[Node, int] = {}
    reads: dict[Node, frozenset[Node]] = {}
    for node in cut.nodes:
        given = [operand.node for operand in node.operands if operand.node.inputs]
        depths[node] = max([depths[one] for one in given], default=0) + (node.kind == "dot")
        reads[node] = frozenset().union(*[reads[one] for one in given]) or frozenset([node])

    def precision_of(dot: Node) -> object:
        """Each operand's own, in an order that does not change when the operands change sides."""
        if dot.detail is None or dot.detail[0] == dot.detail[1]:
            return dot.detail
        nodes = [operand.node for operand in dot.operands]
        names = [sorted([x.number for x in reads[one] if x.inputs]) for one in nodes]
        return dot.detail[:: 1 if names[0] <= names[1] else -1]

    old, new = [
        {(precision_of(n), depths[n], reads[n]) for n in side if n.kind == "dot" and n.inputs}
        for side in (cut.olds, cut.news)
    ]
    precisions = {precision for precision, _, _ in old | new}
    return old != new and (len(precisions) > 1 or (any(precisions) and not (old and new)))


def _has_corners(node: Node) -> bool:
    is_choice = node.operation in CHOOSING and node.kind not in ("concatenate", "copy", "negate")
    return is_choice or node.decides or node.kind == "fold" or not node.element.is_float


def _are_same_literals(cut: Cut) -> bool:
    """Weights that have only been moved are compared where they lie."""
    sides = []
    for operand in cut.top.operands:
        assert operand.node.load is not None
        array = operand.node.load().reshape(1, -1)
        sides.append(kernels.read(cut.top, operand, array.view(f"u{array.itemsize}")))
    old, new = np.broadcast_arrays(*sides)
    return np.array_equal(old.flat[:SMALL], new.flat[:SMALL]) and np.array_equal(old, new)
