"""Handing the arithmetic between the other terms to the algebra, and its findings to the prover.

A region is all the arithmetic that leads to one pair of terms. What it takes from effects, loops
and unknown ops are its inputs, and that those correspond is a premise of its lemma.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from skerry.checker.algebra.cuts import cut_between
from skerry.checker.algebra.evaluation import places_of
from skerry.checker.algebra.graph import Graph
from skerry.checker.algebra.methods import LARGEST_NODE, MOST_WORK, Decision, Methods
from skerry.checker.algebra.nodes import BOOLEAN, Node, View
from skerry.checker.algebra.reader import OPEN, Reader
from skerry.checker.algebra.sweep import Miss, Sweep
from skerry.checker.algebra.tensors import Tensor, apply
from skerry.checker.algebra.trials import Trials, Witness
from skerry.checker.kernel.prover import Pair, Prover
from skerry.checker.kernel.terms import Kind
from skerry.checker.tactics.alignment import Alignment, Change
from skerry.checker.tactics.subgraphs import Cut, Cutter
from skerry.checker.verdict import ALGEBRA, PROVED, Evidence
from skerry.interpreter.runtime import Array
from skerry.interpreter.special_inputs import SIGNED_ZERO
from skerry.ir.records import DIRECTIVE, ELEMENTWISE, MOVES_DATA, record_for

_MOST_REPLAYED_WORK: Final = 30_000_000_000
_MOST_REPLAYS: Final = 3
_WORK_WORTH_SHRINKING: Final = 2_000_000


@dataclass
class Refutation:
    """Why a `region` is not accepted. `pair` is where the programs part.

    The `witness` has a value for each input of the region, if it was found that they can differ.
    It `is_wrong_everywhere` if most inputs show that `pair` differs, whatever hides that later.
    """

    region: Change
    pair: Pair
    reason: str
    witness: list[Array] | None = None
    is_wrong_everywhere: bool = False


class Regions:
    """Give `inputs_of` to an alignment, and then call `settle`."""

    def __init__(self, cutter: Cutter, prover: Prover, seed: int, unrolls: bool = False) -> None:
        self._cutter, self._prover, self._seed = cutter, prover, seed
        self._terms = cutter.terms
        self._graph = Graph()
        self._reader = Reader(self._graph, cutter, unrolls)
        self._methods = Methods(self._graph, seed, cutter.context.clock.check)
        self._regions: dict[Pair, tuple[Change, View, View]] = {}
        self._renamed: dict[Node, Node] = {}
        self._twins: dict[object, int] = {}
        self._taken: set[Node] = set()
        self._skeletons: list[frozenset[int]] = []
        self._considered = 0
        self._failed: list[tuple[Change, Decision, Miss | None]] = []
        self._sweep: Sweep | None = None

    def inputs_of(self, alignment: Alignment, change: Change) -> list[Pair] | None:
        """The pairs of terms that the region of `change` starts from, or None if it has none."""
        pair, reader = (change.before, change.after), self._reader
        views = self._views(pair)
        if views is None:
            return None
        places = {reader.place_of(term) for term in pair} - {None}
        are_inputs = all(view.node.detail == term for view, term in zip(views, pair, strict=True))
        if len(places) > 1 or are_inputs:
            return None
        olds = [
            node for node in self._inputs(views[0].node.inputs) if node.detail not in alignment.news
        ]
        for new in self._inputs(views[1].node.inputs & ~self._considered):
            is_settled = new.detail in alignment.olds or new in self._renamed
            twin = None if is_settled else self._twin(new, olds)
            if twin is not None:
                self._renamed[new], self._twins[new.detail] = twin, twin.detail
                olds.remove(twin)
                self._taken.add(twin)
        if not self._are_spread_alike(pair) or self._drops_a_failure(*views):
            return None
        self._regions.setdefault(pair, (change, *views))
        fresh = views[1].node.inputs & ~self._considered
        self._considered |= sum(
            [
                node.inputs
                for node in self._inputs(fresh)
                if node in self._renamed or node.detail in alignment.olds
            ]
        )
        return self._premises(fresh)

    def settle(self, evidence: Evidence) -> None:
        """Give the prover a lemma for each region whose sides agree, and for parts of others."""
        regions = list(self._regions.values())
        context = self._cutter.context
        sweep = self._sweep = Sweep(
            self._graph,
            self._methods,
            [old.node for _, old, _ in regions],
            self._leaving(),
            self._renamed,
            context.clock.report,
        )
        sweep.run([new.node for _, _, new in regions])
        for change, old, new in regions:
            image = sweep.image(new) or new
            decision = sweep.equate(old, image, MOST_WORK, len(self._failed) < _MOST_REPLAYS)
            if decision.basis:
                self._prover.add_lemma(
                    (change.before, change.after), self._all_premises(change.after, new)
                )
            else:
                self._failed.append((change, decision, sweep.origin_of_fault(image)))
        if self._failed:
            self._add_inner_lemmas(sweep)
        for decision in sweep.used:
            self._note(decision, evidence)
        if regions:
            self._note(Decision(PROVED), evidence)
        evidence.assumptions.update(_decisions_after(sweep))
        if sweep.flips_zero:
            evidence.assumptions.add(SIGNED_ZERO)

    def _leaving(self) -> list[Node]:
        """The nodes that go to a pure op without a rule, or into the next trip of a loop."""
        terms, values = self._terms, self._reader.values
        taken = set(terms.following.values())
        for term, value in values.items():
            if value is None or value.view.node.detail == term:
                owner = terms.children(term)[0] if terms.kind(term) is Kind.RESULT else term
                if terms.kind(owner) in (Kind.CARRIED, Kind.GATE, Kind.MARKED, Kind.OP):
                    taken.update(terms.children(owner))
        return [value.view.node for value in map(values.get, taken) if value is not None]

    def decide(self, cut: Cut, evidence: Evidence) -> Decision | None:
        """Decide a cut that the alignment found, or give None if it has an op without a rule."""
        reader = self._reader
        for term in cut.inputs:
            reader.values[term] = reader.input(term, self._cutter.type_of(term, cut))
        for new, old in cut.renamed.items():
            reader.values[new] = reader.read(old)
            reader.spreads.update({new: reader.spreads[old]} if old in reader.spreads else {})
        self._twins.update(cut.renamed.items())
        views = self._views(cut.pair)
        if views is None or not self._are_spread_alike(cut.pair):
            return None
        inputs = self._inputs(views[0].node.inputs | views[1].node.inputs)
        if any(node.detail not in cut.inputs for node in inputs):
            return None
        is_same = views[0] == views[1]
        decision = Decision(PROVED) if is_same else self._methods.decide(*views, MOST_WORK, False)
        self._note(decision, evidence)
        if decision.flips_zero:
            evidence.assumptions.add(SIGNED_ZERO)
        return decision

    def _note(self, decision: Decision, evidence: Evidence) -> None:
        if decision.basis:
            evidence.add(decision.basis, decision, decision.assumptions)
        if decision.basis and self._reader.has_approximated:
            evidence.add(ALGEBRA, None)

    def refutations(self) -> Iterator[Refutation]:
        """For the first regions that failed. A witness is looked for in each."""
        for change, decision, miss in self._failed[:_MOST_REPLAYS]:
            pair, reason = (change.before, change.after), decision.reason
            makers = pair
            if miss is not None and not self._is_at_inputs(miss):
                (makers, pair), reason = self._terms_of(miss) or (pair, pair), miss.decision.reason
            found = Refutation(change, pair, reason)
            self._replay(found, {**decision.values, **(miss.decision.values if miss else {})})
            found.pair = makers
            if miss is not None and not miss.is_guess:
                found.is_wrong_everywhere = miss.decision.is_wrong_everywhere
            yield found

    # Inputs

    def _views(self, pair: Pair) -> tuple[View, View] | None:
        old = self._reader.read(pair[0])
        new = None if old is None else self._reader.read(pair[1])
        if old is None or new is None or old.element is not new.element:
            return None
        # The terms leave out the reshaping of a single boolean.
        is_flag = old.element is BOOLEAN and old.view.size == new.view.size == 1
        return (old.view, new.view) if old.shape == new.shape or is_flag else None

    def _are_spread_alike(self, pair: Pair) -> bool:
        """Whether two values whose shapes are unknown have the same."""
        values = [value for value in map(self._reader.values.get, pair) if value is not None]
        if len(values) == 2 and OPEN in values[0].shape:
            # One size stands for all open ones, so only a common input shows that they are equal.
            olds, news = [
                {node.detail for node in self._inputs(one.view.node.inputs) if not node.size % OPEN}
                for one in values
            ]
            if olds.isdisjoint([self._twins.get(term, term) for term in news]):
                return False
        old, new = [self._reader.spreads.get(term) for term in pair]
        return old == (new and {self._twins.get(source, source) for source in new})

    def _drops_a_failure(self, old: View, new: View) -> bool:
        """Whether only one side needs an op that can raise, which only a run can show."""
        failing = [run.failing for run in self._cutter.runs]
        olds, news = [
            {node.detail for node in self._inputs(view.node.inputs)} & own.keys() if own else set()
            for view, own in zip((old, new), failing, strict=True)
        ]
        return olds != {self._twins.get(term, term) for term in news}

    def _inputs(self, bits: int) -> list[Node]:
        found = []
        while bits:
            found.append(self._graph.inputs[(bits & -bits).bit_length() - 1])
            bits &= bits - 1
        return sorted([node for node in found if isinstance(node.detail, int)], key=_term)

    def _premises(self, bits: int) -> list[Pair]:
        news = (
            [node for node in self._inputs(bits) if node in self._renamed] if self._renamed else []
        )
        return [(self._renamed[node].detail, node.detail) for node in news]

    def _all_premises(self, term: int, view: View) -> list[Pair]:
        """What the value of a term of the second program rests on, and what its shape does."""
        sources = [one for one in self._reader.spreads.get(term, ()) if isinstance(one, int)]
        shaping = [(self._twins[one], one) for one in sources if one in self._twins]
        return self._premises(view.node.inputs) + shaping

    def _twin(self, new: Node, olds: list[Node]) -> Node | None:
        """The likeliest input of the first program for one that only the second has."""
        terms, prover, term = self._terms, self._prover, new.detail
        sources, skeleton = self._cutter.depends_on, self._skeleton
        ranked = []
        for old in olds:
            if (old.size, old.element) == (new.size, new.element):
                is_alike = terms.kind(term) is not Kind.INPUT and self._are_alike(old.detail, term)
                is_computed = terms.kind(term) is terms.kind(old.detail) in (Kind.OP, Kind.GATE)
                has_sources = sources(old.detail) == sources(term)
                has_skeleton = skeleton(old.detail) == skeleton(term)
                if is_alike or has_skeleton or (is_computed and has_sources):
                    unlike = (not has_skeleton, not is_alike, not has_sources, old in self._taken)
                    ranked.append((unlike, old.detail, old))
        ranked.sort(key=lambda entry: entry[:2])
        proved = (old for _, _, old in ranked[:8] if prover.seems_equal(old.detail, term))
        return next(proved, ranked[0][2] if ranked else None)

    def _are_alike(self, old: int, new: int) -> bool:
        terms = self._terms
        is_result = terms.kind(old) is terms.kind(new) is Kind.RESULT
        is_inner_alike = not is_result or self._are_alike(terms.keys[old][1], terms.keys[new][1])
        return is_inner_alike and self._prover.have_same_label(old, new)

    def _skeleton(self, term: int) -> frozenset[int]:
        """Hashes of the nearest ops before `term` that neither work by element nor move data."""
        terms, known = self._terms, self._skeletons
        for at in range(len(known), term + 1):
            label, children = terms.label_of(at), [known[one] for one in terms.children(at)]
            is_passed = label.kind is Kind.OP and record_for(label.name).has(
                ELEMENTWISE | MOVES_DATA
            )
            if not self._cutter.depends_on(at):
                known.append(frozenset())
            elif is_passed and not record_for(label.name).has(DIRECTIVE):
                known.append(frozenset().union(*children) if any(children[1:]) else children[0])
            else:
                own = label.detail if label.kind in (Kind.INPUT, Kind.PART, Kind.RESULT) else None
                known.append(frozenset([hash((label.name, own, *children))]))
        return known[term]

    # What is left when a region fails

    def _add_inner_lemmas(self, sweep: Sweep) -> None:
        """Other methods then need to look only at what is still open."""
        olds: dict[object, list[int]] = defaultdict(list)
        values = [(term, value) for term, value in self._reader.values.items() if value is not None]
        first, second = [run.origins for run in self._cutter.runs]
        for term, value in values:
            if term in first and value.view.node.inputs:
                olds[value.view, value.shape].append(term)
        for term, value in values:
            image = sweep.image(value.view) if term in second and term not in first else None
            for old in olds.get((image, value.shape), [])[-2:]:
                is_alike = self._reader.place_of(old) == self._reader.place_of(term) is not None
                if is_alike and self._are_spread_alike((old, term)):
                    self._prover.add_lemma((old, term), self._all_premises(term, value.view))

    def _is_at_inputs(self, miss: Miss) -> bool:
        """Whether the miss is at the inputs, which says less than the region's own result."""
        return not (miss.old.node.operands or miss.new.node.operands)

    def _terms_of(self, miss: Miss) -> tuple[Pair, Pair] | None:
        """The ops that compute the two sides, and the first that have them in the same shape."""
        assert self._sweep is not None
        first, second = [run.origins for run in self._cutter.runs]
        olds, news = {}, {}
        for term, value in sorted(self._reader.values.items(), reverse=True):
            if value is not None and term in first and value.view.node is miss.old.node:
                olds[value.shape] = term
            image = self._sweep.image(value.view) if value and term in second else None
            if value is not None and image is not None and image.node is miss.new.node:
                news[value.shape] = term
        if not (olds and news):
            return None
        makers = (min(olds.values()), min(news.values()))
        return makers, min([(olds[one], news[one]) for one in olds if one in news], default=makers)

    def _replay(self, found: Refutation, values: Mapping[Node, Array]) -> None:
        """Look for a witness among the region's own inputs, in the first trip of its loops."""
        change, graph = found.region, self._graph
        reader = Reader(graph, self._cutter, unrolls=True, first_trips=True)
        for new, old in self._renamed.items():
            is_carried = self._terms.kind(new.detail) is Kind.CARRIED
            if not is_carried and self._prover.seems_equal(old.detail, new.detail):
                reader.values[new.detail] = reader.read(old.detail)
                reader.spreads.update(
                    {new.detail: frozenset()} if old.detail in reader.spreads else {}
                )
        sides = [reader.read(change.before), reader.read(change.after)]
        for term, way in change.assumptions.before.items():
            test = reader.read(term)
            if test is not None and test.element is BOOLEAN and test.view.size == 1:
                sides = [side and _only_if(test.reshape(()), way, side) for side in sides]
        if sides[0] is None or sides[1] is None or sides[0].view == sides[1].view:
            return
        bits = [side.view.node.inputs for side in sides if side]
        is_free = [
            self._is_free(node, node.inputs & bits[0] & bits[1])
            for node in self._inputs(bits[0] | bits[1])
        ]
        searched = self._search(sides[0], sides[1], values) if all(is_free) else None
        if searched is None:
            return
        found.witness, text = searched
        if found.pair == (change.before, change.after):
            found.reason = text
            return
        old_side, new_side = [self._reader.values.get(term) for term in found.pair]
        image = new_side and self._sweep and self._sweep.image(new_side.view)
        if old_side and new_side and image and old_side.shape == new_side.shape:
            local = self._search(old_side, new_side._replace(view=image), values, reach=0)
            found.reason = found.reason if local is None else local[1]

    def _is_free(self, node: Node, is_shared: object) -> bool:
        """Whether an input may hold any value, whatever the others hold."""
        term, kind = node.detail, self._terms.kind(node.detail)
        if kind in (Kind.INPUT, Kind.PART):
            return True
        is_in_both = (
            kind is Kind.CONSTANT
            or all(term in run.origins for run in self._cutter.runs)
            or bool(is_shared)
        )
        return is_in_both and not self._cutter.is_arithmetic(term) and kind is not Kind.GATE

    def _search(
        self, old: Tensor, new: Tensor, values: Mapping[Node, Array], reach: int = 1 << 30
    ) -> tuple[list[Array], str] | None:
        cut = cut_between(self._graph, old.view, new.view, reach, 1 << 30)
        assert cut is not None
        is_whole = (
            cut.work <= (_WORK_WORTH_SHRINKING if reach else MOST_WORK) and OPEN not in old.shape
        )
        if not is_whole:
            cut.shrink()
        if cut.work > _MOST_REPLAYED_WORK or cut.largest > LARGEST_NODE:
            return None
        trials = Trials(cut, self._seed, self._cutter.context.clock.check, replay=True)
        has_hints = any(cut.originals[node] in values for node in cut.inputs)
        witness = trials.first() or (trials.hinted(values) if has_hints else None)
        witness = witness or trials.rest() or trials.rare()
        if witness is None:
            return None
        arrays = []
        for node in sorted(cut.inputs, key=lambda node: str(cut.originals[node].detail).zfill(12)):
            given = self._reader.values.get(cut.originals[node].detail)
            array = witness.inputs[node].astype(node.element.dtype)
            arrays.append(
                array.reshape(given.shape) if given and given.view.size == array.size else array
            )
        return arrays, str(witness) + (_where(cut.top, witness, old) if is_whole else "")


def _term(node: Node) -> int:
    return int(node.detail)


def _only_if(test: Tensor, way: bool, value: Tensor) -> Tensor:
    return apply("select", test, *[value, value.like(0)][:: 1 if way else -1])


def _where(top: Node, witness: Witness, old: Tensor) -> str:
    """Which elements of the first program's result are wrong."""
    if (
        not old.shape
        or top.operands[0].node.size != old.view.node.size
        or top.size > old.view.node.size
    ):
        return ""
    in_node = np.zeros(old.view.node.size, bool)
    in_node[places_of(top.view_of(top.operands[0]))] = witness.wrong
    places = np.argwhere(in_node[places_of(old.view)].reshape(old.shape))
    index = (
        [str(own[0]) if (own == own[0]).all() else ":" for own in places.T] if len(places) else []
    )
    where = f", all at [{', '.join(index)}]" if set(index) - {":"} else ""
    return f" ({len(places):,} of {old.view.size:,} elements differ{where})"


def _decisions_after(sweep: Sweep) -> set[str]:
    """The assumptions that rounding which has changed decides nothing."""
    reached, found = set(sweep.inexact), set()
    for node in sweep.olds if reached else ():
        if any(operand.node in reached for operand in node.operands):
            reached.add(node)
            if node.decides:
                found.add(f"changed rounding does not tip the '{node.kind}' that it feeds")
    return found
