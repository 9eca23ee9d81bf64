"""Settling the subgraphs whose arithmetic differs: by algebra where it can, and else by running.

A subgraph that fails a run is tried again with the ops around it, a few times over, since one
rewrite may change several ops that only agree together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final, final

from skerry.checker.kernel.prover import Prover
from skerry.checker.kernel.terms import Kind, Label, Terms, UndecidedError
from skerry.checker.semantics.context import Context
from skerry.checker.semantics.exemptions import HINTS, ON_CONSTANTS, PROMISES
from skerry.checker.tactics.alignment import Alignment, Change
from skerry.checker.tactics.subgraphs import ALL_THE_WAY, Cut, Cutter
from skerry.checker.verdict import DIFFERENT, EQUIVALENT, TESTED, UNDECIDED, Evidence
from skerry.ir.attributes import ArrayAttr
from skerry.ir.core import Module
from skerry.ir.records import record_for
from skerry.ir.roles import is_resource
from skerry.ir.types import FloatType, element_type

if TYPE_CHECKING:
    from skerry.checker.algebra.regions import Refutation
    from skerry.checker.numerics.agreement import Agreement

_MOST_FAILURES: Final = 8
_MOST_CONFIRMATIONS: Final = 3
_REACHES: Final = (0, 2, 8)
_MOST_WITNESS_VALUES: Final = 1024


@dataclass
class Finding:
    """Why two programs are not accepted, with a `witness` if they can really differ.

    `place` is where they part, if that is known. It `is_at_output` of a rewrite, and else later.
    It `is_plain` if it needs no witness, as a changed effect or device does not.
    `interruption` says what ended the search for a witness early, such as the time limit.
    """

    reason: str
    witness: Any = None
    place: Change | None = None
    is_at_output: bool = False
    is_plain: bool = False
    interruption: str = ""


@final
class Tester:
    """Decides each distinct pair of subgraphs once, and keeps the `evidence` for its lemmas."""

    def __init__(self, context: Context, seed: int, is_on: bool) -> None:
        self.is_on = is_on
        self.evidence = Evidence()
        self._clock = context.clock
        self._terms = context.terms
        self._seed = seed
        self._outcomes: dict[object, Agreement] = {}
        self._last_failure: Agreement | None = None
        self._wrong: set[int] = set()

    def settle(self, cutter: Cutter, prover: Prover, roots: Sequence[Change]) -> Finding | None:
        """Give `prover` lemmas until it proves the `roots`, or else say why it cannot."""
        from skerry.checker.algebra.regions import Regions

        pairs = [(root.before, root.after) for root in roots]
        for unrolls in (False, True) if any(run.loops for run in cutter.runs) else (False,):
            regions = Regions(cutter, prover, self._seed, unrolls)
            Alignment(self._terms, prover, roots, regions.inputs_of)
            regions.settle(self.evidence)
            if prover.prove(pairs):
                return None
        finding = None
        for refutation in regions.refutations():
            users = refutation.region.users
            # An op after the region, which the algebra cannot read, may hide the difference.
            if refutation.witness is not None and not (users and cutter.is_arithmetic(users[0])):
                return _finding(refutation)
            self._wrong.update([refutation.pair[1]] * refutation.is_wrong_everywhere)
            finding = finding or Finding(refutation.reason, None, _finding(refutation).place, True)
        self._last_failure = None
        try:
            self._settle_by_running(Alignment(self._terms, prover, roots), prover, cutter)
            if prover.prove(pairs):
                return None
            return self._confirm(Alignment(self._terms, prover, roots), cutter, finding)
        except UndecidedError as error:
            if finding is None:
                raise
            finding.interruption = str(error)
            return finding

    def _settle_by_running(self, alignment: Alignment, prover: Prover, cutter: Cutter) -> None:
        """Give `prover` a lemma for each pair that tests as equal, until one cannot be mended."""
        # How many tests have failed on the way to each term of the first program.
        failures: dict[int, int] = {}
        for done, pair in enumerate(alignment.candidates):
            if prover.seems_equal(pair[0], pair[1]) or not cutter.are_comparable(pair):
                continue
            cut = cutter.cut(pair, 0)
            if cut is None:
                continue
            count = max([failures.get(term, 0) for term in cut.olds + cut.inputs], default=0)
            if count > _MOST_FAILURES:
                return
            self._clock.report(f"running subgraphs: {100 * done // len(alignment.candidates)}%")
            outcome = self._test(cut, prover, cutter)
            if outcome is None or outcome.status != EQUIVALENT:
                failures[pair[0]] = count + 1
                self._last_failure = outcome or self._last_failure
                if outcome is not None and outcome.lacks_extra:
                    return

    def _test(self, smallest: Cut, prover: Prover, cutter: Cutter) -> Agreement | None:
        from skerry.checker.algebra.regions import Regions
        from skerry.checker.numerics.agreement import Agreement

        # No run excuses a change of one attribute alone, unless swapped operands make up for it.
        is_mutation = is_single_attribute_mutation(self._terms, smallest)
        first: Agreement | None = None
        size = -1
        for reach in _REACHES:
            cut = cutter.cut(smallest.pair, reach) if reach else smallest
            if cut is None or len(cut.olds) + len(cut.news) == size:
                break
            size = len(cut.olds) + len(cut.news)
            if cut.is_hopeless():
                continue
            if not only_arithmetic_differs(self._terms, cut, cutter):
                break
            decision = Regions(cutter, prover, self._seed).decide(cut, self.evidence)
            if decision is not None:
                # The algebra has had its tests of this. More of them could only miss the fault.
                if decision.is_sampled and not self._wrong.isdisjoint(cut.news):
                    break
                outcome = Agreement(EQUIVALENT if decision.basis else UNDECIDED, decision.reason)
            else:
                variants = cutter.modules(cut)
                if not variants or (is_mutation and not swaps_operands(self._terms, smallest)):
                    break
                outcome = self._run(variants)
                if outcome.status == EQUIVALENT:
                    self._note_run(cut, cutter, outcome, tuple(map(_fingerprint, variants[0])))
            if outcome.status == EQUIVALENT:
                prover.add_lemma(cut.pair, cut.premises())
                prover.seems_equal(cut.pair[0], cut.pair[1])
                return outcome
            first = first or outcome
            if is_mutation or outcome.lacks_extra:
                break
        return first

    def _note_run(self, cut: Cut, cutter: Cutter, outcome: Agreement, key: object) -> None:
        assumptions = list(outcome.assumptions)
        if cut.guesses_shapes:
            assumptions.append("what holds for a few values of an open size holds for all")
        if outcome.is_rounded_otherwise:
            assumptions.append("changed rounding tips no later comparison")
        self.evidence.add(TESTED, key, assumptions)

    def _run(self, variants: list[tuple[Module, Module]]) -> Agreement:
        """The variants differ in their shapes. Some must agree, and none may differ."""
        from skerry.checker.numerics.agreement import run_both
        from skerry.frameworks.client import interrupted_by

        outcomes: list[Agreement] = []
        for before, after in variants:
            key = (_fingerprint(before), _fingerprint(after))
            if key not in self._outcomes:
                with interrupted_by(self._clock.check):
                    self._outcomes[key] = run_both(before, after, self._seed, self._clock.check)
            outcomes.append(self._outcomes[key])
            if outcomes[-1].status == DIFFERENT or outcomes[-1].lacks_extra:
                return outcomes[-1]
        return next((one for one in outcomes if one.status == EQUIVALENT), outcomes[0])

    def _confirm(self, alignment: Alignment, cutter: Cutter, finding: Finding | None) -> Finding:
        """Look for a witness by running all the arithmetic up to the last pairs that differ."""
        last = self._last_failure
        if finding is None or (last is not None and last.lacks_extra):
            finding = Finding("no method applies" if last is None else last.summary)
        for change in alignment.changes:
            # A search that has lost its way pairs any ops, so only the first change is sure.
            names = {self._terms.label_of(term).name for term in (change.before, change.after)}
            is_sure = change is alignment.changes[0] or len(names) == 1
            if is_sure and not is_about_numbers(cutter, change):
                return Finding(finding.reason, None, change, is_plain=True)
        covered: set[int] = set()
        tries = 0
        for pair in reversed(alignment.candidates):
            if pair[0] in covered or pair[1] in covered or not cutter.are_comparable(pair):
                continue
            cut = cutter.cut(pair, ALL_THE_WAY)
            if cut is None or tries == _MOST_CONFIRMATIONS:
                break
            covered.update(cut.olds + cut.news)
            tries += 1
            own = [
                term for term in cut.inputs if not all(term in run.origins for run in cutter.runs)
            ]
            is_free = all(self._terms.kind(term) in _FREE for term in own) or not cut.unshared
            variants = cutter.modules(cut) if is_free else []
            self._clock.report("looking for a witness")
            outcome = self._run(variants) if variants else None
            if outcome is not None and outcome.status == DIFFERENT:
                return Finding(outcome.summary, _as_data(outcome.witness), finding.place, True)
            if outcome is not None and outcome.lacks_extra:
                reasons = dict.fromkeys([finding.reason, outcome.summary])
                return Finding("; ".join(reasons), None, finding.place, True)
        return finding


_FREE: Final = (Kind.INPUT, Kind.PART)


def _finding(refutation: Refutation) -> Finding:
    region = refutation.region
    place = Change(*refutation.pair, region.subject, region.assumptions)
    is_at_output = refutation.pair != (region.before, region.after)
    witness = None if refutation.witness is None else _as_data(refutation.witness)
    return Finding(refutation.reason, witness, place if is_at_output else region, is_at_output)


def _as_data(arrays: Sequence[Any]) -> list[dict[str, Any]]:
    return [
        {
            "shape": list(array.shape),
            "type": str(array.dtype),
            "values": [str(value) for value in array.flat[:_MOST_WITNESS_VALUES]],
        }
        for array in arrays
    ]


def is_about_numbers(cutter: Cutter, change: Change) -> bool:
    """Whether a change takes a witness to be a difference, unlike one of an effect or a device."""
    terms, pair = cutter.terms, (change.before, change.after)
    changed = [*change.olds, *change.news]
    members = [*pair, *[term for term in changed if not _only_holds_ops(terms, term)]]
    own = [term for term in members if not all(term in run.origins for run in cutter.runs)]
    kinds = (Kind.OP, Kind.EFFECT, Kind.CONSTANT, Kind.MARKED, Kind.STORED, Kind.SET, Kind.BODY)
    if any(terms.kind(term) in kinds and not cutter.is_arithmetic(term) for term in own):
        return terms.kind(pair[0]) is Kind.BODY and _takes_arithmetic(cutter, change)
    if terms.kind(pair[0]) is terms.kind(pair[1]) in (Kind.GATE, Kind.TRIP):
        return terms.keys[pair[0]][0] == terms.keys[pair[1]][0]
    if any(_is_control(terms, term) for term in pair):
        return change.resource is None or not any(terms.kind(term) is Kind.PART for term in pair)
    if not any(map(cutter.is_arithmetic, pair)):
        return _takes_arithmetic(cutter, change)
    cut = cutter.cut(pair, 0)
    return cut is None or only_arithmetic_differs(terms, cut, cutter)


def _only_holds_ops(terms: Terms, term: int) -> bool:
    """Whether it is a body without effects, as a reduction's is, or that empty set of effects."""
    effects = terms.children(term)[-1] if terms.kind(term) is Kind.BODY else term
    return terms.kind(effects) is Kind.SET and not terms.children(effects)


def _takes_arithmetic(cutter: Cutter, change: Change) -> bool:
    return change.users is not None and cutter.is_arithmetic(change.users[0])


def _is_control(terms: Terms, term: int) -> bool:
    label = terms.label_of(term)
    return label.kind in (Kind.GATE, Kind.CARRIED) or label.name == "after the loop"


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


# The differences that no test excuses, because a run on the CPU would not show them.


def only_arithmetic_differs(terms: Terms, cut: Cut, cutter: Cutter) -> bool:
    """Whether both sides have the same devices, shardings and precisions."""
    places = {
        terms.label_of(term).where[:5]
        for term in set(cut.olds) ^ set(cut.news)
        if terms.kind(term) is Kind.OP
    }
    return (
        len(places) <= 1
        and _marks(terms, cut.olds, cutter) == _marks(terms, cut.news, cutter)
        and _ops_keep_their_settings(terms, cut, cutter)
        and _narrowest_float(cut.olds, cut, cutter) >= _narrowest_float(cut.news, cut, cutter)
    )


def is_single_attribute_mutation(terms: Terms, cut: Cut) -> bool:
    """Whether the ops are the same but for one constant or attribute."""
    olds, news = [Counter(map(terms.label_of, side)) for side in (cut.olds, cut.news)]
    lost = [label for label in olds if label not in news]
    gained = [label for label in news if label not in olds]
    if len(lost) != 1 or len(gained) != 1 or len(cut.olds) != len(cut.news):
        return False
    if _wiring(terms, cut, cut.olds)[cut.olds[-1]] != _wiring(terms, cut, cut.news)[cut.news[-1]]:
        return False
    old, new = lost[0], gained[0]
    types = {getattr(_value(label), "type", None) for label in (old, new)}
    return old.name == new.name and old.kind is not Kind.RESULT and len(types) == 1


def swaps_operands(terms: Terms, cut: Cut) -> bool:
    """Whether one op takes its operands in reverse, as when `x > y` becomes `y < x`."""
    if len(cut.olds) != 1 or len(cut.news) != 1:
        return False
    olds = terms.children(cut.olds[0])
    news = tuple([cut.renamed.get(one, one) for one in terms.children(cut.news[0])])
    return olds != news and olds == news[::-1] and not terms.label_of(cut.olds[0]).commutes


def _wiring(terms: Terms, cut: Cut, side: list[int]) -> dict[int, int]:
    """For each op, a hash of which ops feed it, whatever their attributes and their order."""
    hashes: dict[int, int] = {}
    for term in side:
        operands = [cut.renamed.get(child, child) for child in terms.children(term)]
        own = sorted(hashes.get(one, one if one in cut.inputs else 0) for one in operands)
        hashes[term] = hash((terms.label_of(term).name, *own))
    return hashes


def _hidden_settings(terms: Terms, term: int, cutter: Cutter) -> list[tuple[str, object]]:
    """The attributes of an op that its kernel on the CPU does not read."""
    label = terms.label_of(term)
    if label.kind is Kind.RESULT:
        return []
    listed = {"value"} if label.kind is Kind.CONSTANT else {*record_for(label.name).attributes}
    op = cutter.origin(term)
    # An op that takes a handle runs where its variable is, whatever else it is colocated with.
    has_handle = op is not None and any(map(is_resource, op.operand_types))
    if has_handle or not cutter.depends_on(term) or cutter.stated_shape(term) is not None:
        listed |= ON_CONSTANTS
    return [one for one in label.detail if one[0] not in listed or one[0] in HINTS]


def _marks(terms: Terms, side: list[int], cutter: Cutter) -> set[object]:
    marks: set[object] = set()
    for term in side:
        label, own = terms.label_of(term), _hidden_settings(terms, term, cutter)
        # A sharding is about one value: the result, or that of some op on the way.
        value = (label.types, term == side[-1] or label.name)
        marks.update((one, value) if "sharding" in one[0].lower() else one for one in own)
        # Each operand of a product has a precision of its own, which must go where it goes.
        precisions = dict(own).get("precision_config")
        if isinstance(precisions, ArrayAttr) and len(set(precisions.elements)) > 1:
            marks.remove(("precision_config", precisions))
            sources = map(cutter.depends_on, terms.children(term))
            marks.update(zip(precisions.elements, sources, strict=False))
    return marks


def _ops_keep_their_settings(terms: Terms, cut: Cut, cutter: Cutter) -> bool:
    """Whether ops that both sides have, by name or by name and operands, are set alike."""
    sides: list[dict[object, set[object]]] = []
    for side in (cut.olds, cut.news):
        wiring = _wiring(terms, cut, side)
        settings: dict[object, set[object]] = {}
        for term in side:
            label = terms.label_of(term)
            if label.kind is Kind.OP and cutter.depends_on(term):
                promises = [one for one in label.detail if one[0] in PROMISES]
                own = _hidden_settings(terms, term, cutter) + promises
                for key in (label.name, wiring[term]):
                    settings.setdefault(key, set()).update(own)
        sides.append(settings)
    return all(sides[1].get(key, own) == own for key, own in sides[0].items())


def _narrowest_float(side: list[int], cut: Cut, cutter: Cutter) -> int:
    """Its bits. A rounding to a narrow type is there on purpose, so it may not go."""
    varying = [term for term in side + cut.inputs if cutter.depends_on(term)]
    types = [cutter.type_of(term, cut) for term in [*varying, cut.pair[0]]]
    elements = [element_type(type) for type in types if type is not None]
    return min([one.width for one in elements if isinstance(one, FloatType)], default=64)


def _value(label: Label) -> object:
    return dict(label.detail).get("value") if label.kind is Kind.CONSTANT else None
