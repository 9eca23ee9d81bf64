"""Testing the subgraphs whose arithmetic differs, smallest first.

A subgraph that fails is tried again with the ops around it, a few times over, since one rewrite
may change several ops that only agree together.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Final, final

from skerry.checker.kernel.prover import Pair, Prover
from skerry.checker.kernel.terms import Kind, Label, Terms
from skerry.checker.semantics.context import Context
from skerry.checker.semantics.exemptions import ON_CONSTANTS
from skerry.checker.tactics.alignment import Alignment
from skerry.checker.tactics.subgraphs import Cut, Cutter
from skerry.checker.verdict import DIFFERENT, EQUIVALENT
from skerry.ir.core import Module
from skerry.ir.elements import DenseAttr
from skerry.ir.records import record_for
from skerry.ir.roles import is_resource
from skerry.ir.types import FloatType, element_type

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


# The differences that no test excuses, because a run on the CPU would not show them.


_HINTS: Final = ("algorithm", "precision_config", "result_accuracy")
"""Attributes that the CPU ignores, besides those that an op's record does not list."""

_PROMISES: Final = frozenset(
    """
    bad_indices_policy indices_are_sorted is_stable Truncate unique_indices use_locking
    validate_indices
    """.split()  # noqa: SIM905
)
"""Attributes that a run seldom shows. They may go with their op, but not change on it."""

_SLIGHT: Final = 1e-3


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
        and not 0 < _widest_arithmetic(cut.news, cutter) < _widest_arithmetic(cut.olds, cutter)
        and _narrowest_floats(cut.olds, cut, cutter) == _narrowest_floats(cut.news, cut, cutter)
    )


def is_single_attribute_mutation(terms: Terms, cut: Cut) -> bool:
    """Whether the ops are the same but for one constant or attribute, or for slight nudges."""
    olds, news = [Counter(map(terms.label_of, side)) for side in (cut.olds, cut.news)]
    lost = [label for label in olds if label not in news]
    gained = [label for label in news if label not in olds]
    if not lost or len(lost) != len(gained) or len(cut.olds) != len(cut.news):
        return False
    if _wiring(terms, cut, cut.olds)[cut.olds[-1]] != _wiring(terms, cut, cut.news)[cut.news[-1]]:
        return False
    if len(lost) > 1:
        return all(any(_are_close(old, new) for new in gained) for old in lost)
    old, new = lost[0], gained[0]
    types = {getattr(_value(label), "type", None) for label in (old, new)}
    return old.name == new.name and old.kind is not Kind.RESULT and len(types) == 1


def has_unmatched_constant(terms: Terms, cut: Cut) -> bool:
    """Whether one side is the other with more ops, and with one more float that is used once.

    Nothing can cancel that number, so it is idle or it matters: a slight decay is no rounding.
    """
    for more, fewer in ((cut.olds, cut.news), (cut.news, cut.olds)):
        counts = [Counter(map(terms.label_of, side)) for side in (more, fewer)]
        numbers = [one for one in more if _is_float(terms.label_of(one)) and one not in fewer]
        if counts[0] > counts[1] and len(numbers) == 1:
            users = [term for term in more if numbers[0] in terms.children(term)]
            return len(users) == 1
    return False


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
    return [one for one in label.detail if one[0] not in listed or one[0] in _HINTS]


def _marks(terms: Terms, side: list[int], cutter: Cutter) -> set[object]:
    marks: set[object] = set()
    for term in side:
        label, own = terms.label_of(term), _hidden_settings(terms, term, cutter)
        # A sharding is about one value: the result, or that of some op on the way.
        value = (label.types, term == side[-1] or label.name)
        marks.update((one, value) if "sharding" in one[0].lower() else one for one in own)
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
                promises = [one for one in label.detail if one[0] in _PROMISES]
                own = _hidden_settings(terms, term, cutter) + promises
                for key in (label.name, wiring[term]):
                    settings.setdefault(key, set()).update(own)
        sides.append(settings)
    return all(sides[1].get(key, own) == own for key, own in sides[0].items())


def _narrowest_floats(side: list[int], cut: Cut, cutter: Cutter) -> set[FloatType]:
    """These set the tolerance of a test, which would hide that a rounding to one is gone."""
    varying = [term for term in side + cut.inputs if cutter.depends_on(term)]
    types = [cutter.type_of(term, cut) for term in [*varying, cut.pair[0]]]
    elements = [element_type(type) for type in types if type is not None]
    floats = {element for element in elements if isinstance(element, FloatType)}
    return {one for one in floats if all(one.width <= other.width for other in floats)}


def _widest_arithmetic(side: list[int], cutter: Cutter) -> int:
    """The bits of the widest float that is computed, and not only moved or converted."""
    computed = [term for term in side if cutter.depends_on(term) and not cutter.keeps_values(term)]
    elements = [element_type(type) for type in map(cutter.type_of, computed) if type is not None]
    return max([one.width for one in elements if isinstance(one, FloatType)], default=0)


def _is_float(label: Label) -> bool:
    value = _value(label)
    return isinstance(value, DenseAttr) and isinstance(value.type.element, FloatType)


def _value(label: Label) -> object:
    return dict(label.detail).get("value") if label.kind is Kind.CONSTANT else None


def _are_close(old: Label, new: Label) -> bool:
    first, second = _value(old), _value(new)
    if not isinstance(first, DenseAttr) or not isinstance(second, DenseAttr):
        return False
    if first.type is not second.type or not isinstance(first.type.element, FloatType):
        return False
    import numpy as np

    from skerry.ir.arrays import to_array

    return bool(np.allclose(to_array(first), to_array(second), rtol=_SLIGHT, atol=0))
