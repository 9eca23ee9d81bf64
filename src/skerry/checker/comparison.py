"""Comparing one function of two modules: running both, proving, and testing what is left."""

from __future__ import annotations

from typing import final

from skerry.checker.entries import Entry
from skerry.checker.explain.differences import Explainer, changed_attribute, label_change
from skerry.checker.kernel.prover import Pair, Prover
from skerry.checker.kernel.state import Resource, Resources
from skerry.checker.kernel.terms import Kind, UndecidedError
from skerry.checker.numerics.testing import Tester, is_about_numbers
from skerry.checker.semantics.context import Context, Side, Translation
from skerry.checker.semantics.identities import Identities
from skerry.checker.semantics.machine import Machine
from skerry.checker.semantics.rules import LEAF_RULES, STRUCTURE_RULES
from skerry.checker.semantics.runs import Choices, Run
from skerry.checker.semantics.translator import Translator
from skerry.checker.semantics.types import are_compatible
from skerry.checker.tactics.alignment import Alignment, Change, InputBits
from skerry.checker.tactics.ordering import Pairing, races, tied_effect, unneeded, unneeded_writes
from skerry.checker.tactics.subgraphs import Cutter
from skerry.checker.verdict import Difference
from skerry.ir.core import Operation
from skerry.ir.functions import argument_attrs, is_function
from skerry.ir.records import ELEMENTWISE
from skerry.ir.symbols import symbol_name, visibility
from skerry.ir.types import I1, TensorType, Type, element_type, storage_size


@final
class Comparison:
    """The runs of both programs. The first is run the way that the second is, if it may be."""

    def __init__(self, context: Context, entry: Entry) -> None:
        self.notes: list[str] = []
        self._context = context
        self._terms = context.terms
        self._entry = entry
        self._resources = Resources(context.terms)
        self._choices = (Choices(), Choices())
        self._prover = Prover(context.terms, are_compatible)
        self._twin_prover = Prover(context.terms, are_compatible)
        self._is_guess = False
        self._identities = Identities()
        self.before, self.after = Run(), Run()
        self._is_proved = self._prove_from_earlier_run()
        if not self._is_proved:
            self._resources, self._prover = (
                Resources(context.terms),
                Prover(context.terms, are_compatible),
            )
            self.before, self.after = self._run_both()
            self._prune()
            self._is_proved = self._prove()
        if not self._is_proved and (races(self.before) or unneeded(self.before)):
            pairing = Pairing(self._terms, self.before, self.after, by_terms=False)
            choices, self._is_guess = pairing.choices(), pairing.is_guess
            self._choices[0].waits, self._choices[0].skipped = choices.waits, choices.skipped
            self.before, self.after = self._run_both()
            self._is_proved = self._prove()
        if not self._is_proved and self.before.reentered:
            self._unroll()

    def _prune(self) -> None:
        """Run both again without the writes that no fetch needs."""
        for choices, run in zip(self._choices, (self.before, self.after), strict=True):
            choices.pruned = unneeded_writes(run)
        if self._choices[0].pruned or self._choices[1].pruned:
            self.before, self.after = self._run_both()

    def _prove_from_earlier_run(self) -> bool:
        """Only success counts: a fresh run of the first program may fit the second better."""
        context, entry = self._context, self._entry
        earlier = context.reusable.pop(entry.before, None)
        if earlier is None or earlier.is_open != entry.is_open or entry.is_recursive:
            return False
        self._resources, self._identities = earlier.resources, earlier.identities
        demotions = self._resources.demotions
        self.before = earlier.run
        self.after = self._run(context.after, entry.after, self._identities, self._choices[1])
        is_settled = demotions == self._resources.demotions and not unneeded_writes(self.after)
        return is_settled and self._prove()

    def keep_translation(self) -> None:
        """Leave the second run for the next check, unless it was fitted to the first."""
        entry, choices = self._entry, self._choices[1]
        is_fitted = bool(choices.stamps or choices.reentries or choices.pruned)
        is_fitted = is_fitted or self._identities.has_lent_trust
        # Only a public function is sure to have kept what its arguments say of aliasing.
        if not is_fitted and not entry.is_recursive and visibility(entry.after) == "public":
            identities = self._identities.for_next_program()
            translation = Translation(self.after, self._resources, identities, entry.is_open)
            self._context.translations[entry.after] = translation

    def _unroll(self) -> None:
        """Inlining a recursive function peels calls off it, so follow as many in the other run."""
        for counts in ((1, 0), (0, 1), (2, 0), (0, 0)):
            self._choices[0].reentries, self._choices[1].reentries = counts
            self.before, self.after = self._run_both()
            self._is_proved = self._prove()
            if self._is_proved:
                break

    def first_difference(self, tester: Tester) -> Difference | None:
        difference = self._compare_terms(tester) or self.other_difference()
        if difference is None and self._reorders_handles():
            tester.evidence.assumptions.add(
                f"the handles that {self._entry.name} takes do not alias"
            )
        if difference is None and self._stamp_racing_reads():
            self.before, self.after = self._run_both()
            self._is_proved = self._prove()
            difference = self._compare_terms(tester)
        return difference

    def sees_nothing(self) -> bool:
        """Whether the function has no result and no effect that could show a change."""
        run = self.before
        is_unchanged = self._terms.kind(run.state) is Kind.INPUT and not run.must_run
        return is_unchanged and not run.results and not self._entry.is_open

    def has_new_ops(self) -> bool:
        """Whether the second run computes a value, used or not, that the first does not."""
        terms, prover = self._terms, self._twin_prover
        olds = [term for term in self.before.origins if term not in self.after.origins]
        for new in self.after.origins:
            if new not in self.before.origins and terms.kind(new) in (Kind.OP, Kind.CONSTANT):
                twins = [old for old in olds if prover.have_same_label(old, new)]
                if not any(prover.prove([(old, new)]) for old in twins):
                    return True
        return False

    def changes(self) -> list[Change]:
        return [] if self._is_proved else self._align().changes

    def other_difference(self) -> Difference | None:
        """A difference that the terms do not hold."""
        return (
            self._check_order()
            or self._check_fetches()
            or self._check_types()
            or self._check_stores()
            or self._check_notes()
            or self._check_flags()
            or self._check_failures()
        )

    # Running

    def _run_both(self) -> tuple[Run, Run]:
        entry = self._entry
        while True:
            identities = self._identities = Identities()
            demotions = self._resources.demotions
            self._resources.targets.clear()
            before = self._run(self._context.before, entry.before, identities, self._choices[0])
            after = self._run(self._context.after, entry.after, identities, self._choices[1])
            if demotions == self._resources.demotions:
                return before, after

    def _run(
        self, side: Side, function: Operation, identities: Identities, choices: Choices
    ) -> Run:
        self._context.runs += 1
        machine = Machine(self._context, side, self._resources, identities, choices, LEAF_RULES)
        machine.exposes_all = self._entry.is_open
        machine.trusts_flag = "ignore_side_effects_for_testing" in self._entry.before.attrs
        arguments = self._entry.arguments(self._terms, self._resources)
        return Translator(machine, STRUCTURE_RULES).translate(function, arguments)

    # Terms

    def _roots(self) -> list[Change]:
        terms, before, after = self._terms, self.before, self.after
        pairs = [
            (old, new, f"result {at}")
            for at, (old, new) in enumerate(zip(before.results, after.results, strict=False))
        ]
        if len(before.results) != len(after.results):
            pairs.append(
                ((before.results or [terms.nothing])[-1], terms.nothing, "the last result")
            )
        pairs.append((before.state, after.state, "an effect"))
        pairs.append((self._set(before.must_run), self._set(after.must_run), "an effect"))
        if self._entry.is_open:
            olds, news = self._unused(before, after), self._unused(after, before)
            olds = [term for term in olds if not self._has_twin(term, after, before)]
            news = [term for term in news if not self._has_twin(term, before, after)]
            pairs.append((self._set(olds), self._set(news), "a node"))
        return [
            Change(old, new, subject, self._prover.nothing_known) for old, new, subject in pairs
        ]

    def _set(self, members: list[int]) -> int:
        return self._terms.make(Kind.SET, "members", sorted(members))

    def _unused(self, run: Run, other: Run) -> list[int]:
        """The function's own values that nothing uses, and that the other run does not have."""
        terms = self._terms
        own = [term for term, is_own in run.outermost.items() if is_own]
        inputs = [child for term in own for child in terms.children(term)]
        used = terms.reachable([*inputs, *run.results, run.state, *run.must_run])
        return [term for term in own if term not in used and term not in other.outermost]

    def _has_twin(self, term: int, run: Run, own: Run) -> bool:
        """Whether `run` computes the value of `term` too, perhaps in a callee."""
        prover = self._twin_prover
        for other in run.outermost:
            pair = (term, other) if run is self.after else (other, term)
            if other not in own.outermost and prover.have_same_label(pair[0], pair[1]):
                self._context.spend(8)
                if prover.prove([pair]):
                    return True
        return False

    def _prove(self) -> bool:
        return self._prover.prove([(root.before, root.after) for root in self._roots()])

    def _align(self) -> Alignment:
        return Alignment(self._terms, self._prover, self._roots())

    def _compare_terms(self, tester: Tester) -> Difference | None:
        if self._is_proved:
            return None
        cutter = Cutter(self._context, self._prover, (self.before, self.after))
        finding = tester.settle(cutter, self._prover, self._roots()) if tester.is_on else None
        if tester.is_on and finding is None:
            return None
        place = None if finding is None else finding.place
        if finding is not None and place is not None and finding.is_plain:
            changes = [place]
        else:
            roots = self._roots() if place is None else [place]
            changes = Alignment(self._terms, self._prover, roots).changes
        if not changes:
            raise UndecidedError("no proof was found, and no difference either")
        change, explainer = changes[0], Explainer(self._terms, self.before, self.after)
        difference = explainer.difference(change)
        self._require_certainty(explainer.is_about_order, explainer.is_in_an_op)
        if finding is None:
            return difference
        if place is not None and finding.is_at_output and len(changes) > 1:
            difference = explainer.at_output(place)
        if finding.interruption or (finding.witness is None and is_about_numbers(cutter, change)):
            ending = finding.interruption or "no arguments were found for which a result differs"
            sites = [f"{site}" for site in (difference.before, difference.after) if site]
            raise UndecidedError(
                f"{finding.reason}, between {' and '.join(sites) or 'the results'}; {ending}"
            )
        if finding.witness is not None:
            difference.witness = finding.witness
            self.notes.append(finding.reason)
        return difference

    def _require_certainty(self, is_about_order: bool, is_in_an_op: bool = False) -> None:
        """Give up where the terms may differ only through what the checker does not follow."""
        names = [{symbol_name(one) for one in run.reentered} for run in (self.before, self.after)]
        is_peeled = len(self.before.events) != len(self.after.events)
        if names[0] != names[1] or (names[0] and (is_about_order or is_peeled)):
            raise UndecidedError("the programs differ around a recursive call")
        if self._is_guess and not is_in_an_op:
            raise UndecidedError("an effect cannot be told from an identical, unordered one")

    # What the terms do not hold

    def _check_order(self) -> Difference | None:
        racing = races(self.after)
        if not racing and not unneeded(self.after):
            return None
        pairing = Pairing(self._terms, self.before, self.after, by_terms=True)
        difference = pairing.check(racing, self._is_same)
        if difference is not None:
            self._is_guess = pairing.is_guess
            self._require_certainty(True)
        return difference

    def _check_fetches(self) -> Difference | None:
        """A compiled cluster runs as a whole, so a graph that has one is not fetched in parts."""
        if not self.before.fetchable or any(event.surroundings[0] for event in self.before.events):
            return None
        if any(
            op.record.primitive == "cluster_metadata" for op in self._entry.before.descendants()
        ):
            return None
        return tied_effect(self.before, self.after)

    def _is_same(self, pair: Pair) -> bool:
        return self._prover.seems_equal(pair[0], pair[1])

    def _stamp_racing_reads(self) -> bool:
        racing = races(self.after)
        if racing:
            pairing = Pairing(self._terms, self.before, self.after, by_terms=True)
            pairing.stamp_reads(racing, self._choices[0], self._choices[1])
        return len(self._choices[1].stamps) > 0

    def _check_types(self) -> Difference | None:
        partners = self._prover.partners
        earlier = self.before.all_constraints()
        constraints = self.after.all_constraints() - earlier
        olds: dict[int, list[Type]] = {}
        for term, type in earlier if constraints else ():
            olds.setdefault(term, []).append(type)
        for term, type in sorted(
            constraints, key=lambda constraint: (constraint[0], constraint[1].text)
        ):
            known = olds.get(partners.get(term, term), [])
            op = self.after.origins.get(term)
            if known and op is not None and _invents_a_size(op, type, known):
                message = f"a value of type {known[0].text} now has the type {type.text}"
                return Difference(message, self.before.origins.get(partners.get(term, term)), op)
            clashes = [old for old in known if not _may_be_one_value(old, type)]
            # Branches may each know another shape of one value.
            if clashes and all(are_compatible(clashes[0], old) for old in known):
                message = f"a value of type {clashes[0].text} now has the type {type.text}"
                old_op = self.before.origins.get(partners.get(term, term))
                return Difference(message, old_op, self.after.origins.get(term))
        return None

    def _check_stores(self) -> Difference | None:
        """A store keeps its attributes. One that stands for several takes those of one of them."""
        olds, labels = self.before.store_labels, self._terms.labels
        by_resource: dict[Resource, dict[int, Operation]] = {}
        for (resource, _), stores in olds.items():
            by_resource.setdefault(resource, {}).update(stores)
        for (resource, value), stores in self.after.store_labels.items():
            twin = (resource, self._prover.partners.get(value, value))
            allowed = olds.get(twin) or by_resource.get(resource) or stores
            for label, op in stores.items():
                if label not in allowed:
                    old, old_op = next(iter(allowed.items()))
                    how = label_change(labels[old], labels[label])
                    return Difference(f"an effect differs: {how}", old_op, op)
        return None

    def _check_failures(self) -> Difference | None:
        """An op that can raise must run under just the conditions under which it ran."""
        before, after, partners = self.before, self.after, self._prover.partners
        places_of_each = [*before.failing.values(), *after.failing.values()]
        if not after.failing or not any(map(any, places_of_each)):
            return None  # No op that can raise runs under a condition.
        live = self._terms.reachable([*after.results, after.state, *after.must_run])
        bits = InputBits(self._terms)
        places: dict[int, list[dict[int, bool]]] = {}
        news: dict[int, int] = {}
        for term, own in after.failing.items():
            old = partners.get(term, term)
            # A constant divisor or index raises always or never.
            if (
                term in live
                and old in before.failing
                and bits.of(self._terms.children(term)[:2][-1])
            ):
                renamed = [
                    {partners.get(test, test): way for test, way in one.items()} for one in own
                ]
                places.setdefault(old, []).extend(renamed)
                news[old] = term
        for old, own in places.items():
            for first, second, how in (
                (own, before.failing[old], "runs where it did not"),
                (before.failing[old], own, "no longer runs wherever it did"),
            ):
                if not all(_is_covered(place, second) for place in first):
                    message = f"an op that can raise {how}"
                    return Difference(message, before.origins[old], after.origins[news[old]])
        return None

    def _reorders_handles(self) -> bool:
        """Whether the proof needs the variables among the arguments to be distinct."""
        runs = (self.before, self.after)
        accesses = [[access for event in run.events for access in event.accesses] for run in runs]
        ports = argument_attrs(self._entry.before) if is_function(self._entry.before) else []
        if accesses[0] == accesses[1] or any("tf._resource_arg_unique_id" in one for one in ports):
            return False
        handles = self._entry.arguments(self._terms, self._resources)
        given = {one for term in handles for one in self._resources.targets.get(term, [])}
        old, new = [[access for access in own if access[0] in given] for own in accesses]
        is_written = any(access[1] for access in old)
        return old != new and is_written and len({access[0] for access in old}) > 1

    def _check_flags(self) -> Difference | None:
        """TensorFlow drops and reorders what is marked stateless, whatever is inside."""
        op = self.after.hidden_write
        if op is None or self.before.hidden_write is not None:
            return None
        return Difference("an effect is now inside an op that is marked stateless", None, op)

    def _check_notes(self) -> Difference | None:
        """A layout may be added, a device lost or taken from an op around, a composite opened."""
        before, partners = self.before, self._prover.partners
        known = (
            {constraint[0] for constraint in before.all_constraints()}
            if self.after.notes
            else set()
        )
        noted = set()
        for (term, name), values in self.after.notes.items():
            term = partners.get(term, term)
            noted.add((term, name))
            olds = before.notes.get((term, name), {})
            for value, op in values.items():
                may_be_added = not olds
                if name == "shape_invariant":
                    may_be_added = may_be_added or value is not None
                elif name == "device":
                    may_be_added = value in before.enclosing_devices or term not in known
                if value not in olds and not may_be_added:
                    old = next((one for one in olds if one not in values), next(iter(olds), None))
                    return Difference(changed_attribute(name, old, value), olds.get(old), op)
        for (term, name), values in before.notes.items():
            is_there = term in self.after.origins or term in partners.values()
            if name == "layout" and (term, name) not in noted and is_there:
                value, op = next(iter(values.items()))
                return Difference(changed_attribute(name, value, None), op, None)
        return None


def _is_covered(known: dict[int, bool], places: list[dict[int, bool]]) -> bool:
    """Whether one of the `places` is reached wherever the predicates are as `known`."""
    possible = [
        one for one in places if all(known.get(test, way) == way for test, way in one.items())
    ]
    if not possible or any(one.keys() <= known.keys() for one in possible):
        return len(possible) > 0
    test = min(possible[0].keys() - known.keys())
    return all(_is_covered({**known, test: way}, possible) for way in (True, False))


def _invents_a_size(op: Operation, type: Type, olds: list[Type]) -> bool:
    """Whether an elementwise op now states a size that was open, and that no operand has."""
    types = [one for one in [type, *op.operand_types] if isinstance(one, TensorType)]
    shapes = [one.shape for one in types if one.shape is not None]
    is_own = op.record.has(ELEMENTWISE) and op.results[0].type is type
    if not is_own or len(shapes) <= len(op.operands) or op.record.forwards is not None:
        return False
    stated = [one.shape for one in olds if isinstance(one, TensorType) and one.shape is not None]
    for axis in range(-len(shapes[0]), 0):
        others = [shape[axis] for shape in shapes[1:] + stated if len(shape) >= -axis]
        if shapes[0][axis] is not None and shapes[0][axis] not in others:
            return True
    return False


def _may_be_one_value(first: Type, second: Type) -> bool:
    """Old HLO allowed a predicate of any shape with one element."""
    is_predicate = all(
        element_type(one) is I1 and storage_size(one) == 1 for one in (first, second)
    )
    return is_predicate or are_compatible(first, second)
