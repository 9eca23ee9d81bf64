"""The trusted kernel alone: terms, state and the prover, on terms that are made by hand."""

import itertools
import random

import pytest

from skerry.checker.kernel.prover import Prover
from skerry.checker.kernel.state import Resources, State
from skerry.checker.kernel.terms import Kind, Terms
from skerry.checker.semantics.types import are_compatible
from skerry.syntax.file_parser import parse_type


class Maker:
    def __init__(self):
        self.terms = Terms()
        self.prover = Prover(self.terms, are_compatible)
        self.x, self.y, self.p, self.q = (self.terms.make(Kind.INPUT, name) for name in "xypq")
        self.branch = self.terms.label(Kind.GATE, "conditional")

    def op(self, name, *operands):
        term = self.terms.make(Kind.OP, name, operands)
        self.terms.label_of(term).commutes = name == "add"
        return term

    def gate(self, predicate, if_true, if_false):
        return self.terms.gate(self.branch, predicate, if_true, if_false)

    def loop(self, starts, step, condition):
        """What the loop leaves of each value. `step` and `condition` take the carried values."""
        trip = self.terms.fresh(Kind.TRIP, "loop")
        carried = [self.terms.fresh(Kind.CARRIED, "carried", [trip, start]) for start in starts]
        self.terms.following.update(zip(carried, step(*carried), strict=True))
        self.terms.following[trip] = condition(*carried)
        return [self.terms.make(Kind.OTHER, "after the loop", [trip, term]) for term in carried]

    def equal(self, before, after):
        return self.prover.prove([(before, after)])


@pytest.fixture
def make():
    return Maker()


def test_equal_terms_are_one_and_fresh_ones_never(make):
    assert make.op("f", make.x, make.y) == make.op("f", make.x, make.y)
    assert make.op("f", make.x, make.y) != make.op("f", make.y, make.x)
    assert make.terms.fresh(Kind.TRIP, "loop") != make.terms.fresh(Kind.TRIP, "loop")


def test_only_commutative_ops_may_swap_their_operands(make):
    assert make.equal(make.op("add", make.x, make.y), make.op("add", make.y, make.x))
    assert not make.equal(make.op("sub", make.x, make.y), make.op("sub", make.y, make.x))


def test_a_predicate_is_known_inside_its_branch(make):
    x, y, p = make.x, make.y, make.p
    inner = make.gate(p, x, y)
    merged = make.gate(p, make.op("f", x), make.op("g", y))
    assert make.equal(make.gate(p, make.op("f", inner), make.op("g", inner)), merged)
    assert not make.equal(make.gate(make.q, make.op("f", inner), make.op("g", inner)), merged)


def test_loops_are_equal_by_induction(make):
    def counting(step, condition="less"):
        return make.loop([make.x], lambda v: [make.op(step, v)], lambda v: make.op(condition, v))[0]

    assert make.equal(counting("f"), counting("f"))
    assert not make.equal(counting("f"), counting("g"))
    assert not make.equal(counting("f"), counting("f", condition="greater"))


def test_values_that_start_alike_and_part_on_a_later_trip_differ(make):
    """The first value is the same after one trip, and gets the second's difference after two."""

    def shifting(step):
        ends = make.loop([make.x, make.y], lambda a, b: [b, make.op(step, b)], lambda a, b: make.p)
        return ends[0]

    assert make.equal(shifting("f"), shifting("f"))
    assert not make.equal(shifting("f"), shifting("g"))


def test_a_lemma_holds_only_with_its_premises(make):
    old, new = make.op("double", make.x), make.op("twice", make.y)
    make.prover.add_lemma((old, new), [(make.x, make.y)])
    assert not make.equal(make.op("f", old), make.op("f", new))
    make.prover.add_lemma((old, new), [])
    assert make.equal(make.op("f", old), make.op("f", new))


def test_no_member_of_a_set_may_be_lost_however_it_repeats(make):
    def members(*terms):
        return make.terms.make(Kind.SET, "members", sorted(terms))

    sum_, swapped = make.op("add", make.x, make.y), make.op("add", make.y, make.x)
    assert make.equal(members(sum_, make.x), members(make.x, swapped))
    assert not make.equal(members(make.x, make.x, make.y), members(make.x, make.y, make.y))
    assert not make.equal(members(make.x, make.y), members(make.x))


def test_writes_commute_only_if_their_resources_are_apart(make):
    resources = Resources(make.terms)
    first, second = (resources.any_handle.child(name, name) for name in "ab")

    def after(*writes):
        state = State(make.terms, resources.everything, make.terms.make(Kind.INPUT, "start"))
        for resource, term in writes:
            state.write(resource, term)
        return state.snapshot(resources.everything)

    a, b, anything = (first, make.x), (second, make.y), (resources.any_handle, make.p)
    assert make.equal(after(a, b), after(b, a))
    assert make.equal(after((first, make.y), a), after(a))
    assert not make.equal(after(a, anything), after(anything, a))
    assert not make.equal(after(a, b), after(a))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("tensor<2x?xf32>", "tensor<?x3xf32>", True),
        ("tensor<*xf32>", "tensor<2xf32>", True),
        ("!mhlo.token", "!stablehlo.token", True),
        ("tensor<2xf32>", "tensor<3xf32>", False),
        ("tensor<2xf32>", "tensor<2xbf16>", False),
    ],
)
def test_types_that_one_value_could_have(first, second, expected):
    assert are_compatible(parse_type(first), parse_type(second)) is expected


def test_what_is_proved_holds_for_every_value_of_the_predicates(make):
    """Against a plain evaluator, in which ops stay symbols and gates are decided."""
    rng, terms = random.Random(0), make.terms

    def draw(depth):
        choice = rng.randrange(4) if depth else 0
        if choice == 0:
            return rng.choice([make.x, make.y])
        if choice == 1:
            return make.op(rng.choice(["add", "sub"]), draw(depth - 1), draw(0))
        return make.gate(rng.choice([make.p, make.q]), draw(depth - 1), draw(depth - 1))

    def evaluate(term, ways):
        label, children = terms.label_of(term), terms.children(term)
        if label.kind is Kind.GATE:
            return evaluate(children[1 if ways[children[0]] else 2], ways)
        operands = [evaluate(child, ways) for child in children]
        return f"{label.name}({','.join(sorted(operands) if label.commutes else operands)})"

    cases = [
        dict(zip((make.p, make.q), ways, strict=True))
        for ways in itertools.product([0, 1], repeat=2)
    ]
    pairs = list(itertools.combinations({draw(3) for _ in range(200)}, 2))
    proved = [pair for pair in pairs if make.equal(*pair)]
    assert len(proved) > 30
    for before, after in proved:
        assert [evaluate(before, ways) for ways in cases] == [
            evaluate(after, ways) for ways in cases
        ]
