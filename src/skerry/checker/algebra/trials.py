"""Trying a cut on special inputs: is it the same formula, and is the second side as accurate?

Both sides are evaluated in float64, where only the rounding of new constants may part them. In
their own types, the error of the second may be a small multiple of a bound on the first's. The
second side thus never widens its own tolerance.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Final

import numpy as np

from skerry.checker.algebra import kernels, solving
from skerry.checker.algebra.coverage import Coverage
from skerry.checker.algebra.cuts import Cut
from skerry.checker.algebra.evaluation import ErrorSource, Evaluator, places_of
from skerry.checker.algebra.index_maps import count
from skerry.checker.algebra.nodes import POLYNOMIAL, Node, upstream
from skerry.frameworks import extras
from skerry.interpreter.runtime import Array
from skerry.interpreter.special_inputs import (
    INFINITY,
    LARGEST,
    OVERFLOW,
    InputSet,
    Slot,
    SpecialInputs,
    beyond_range,
)

_SINGLE: Final = 2.0**-24
_FLOAT64_NOISE: Final = 1e-6
"""The error of the reference, as a part of the bound for float32, with a wide margin."""
_MOST_WORK: Final = 150_000_000
_MOST_AT_ONCE: Final = 1 << 20
_FEWEST_LANES: Final = 24
_MANY_NODES: Final = 100
_MOST_GOALS: Final = 32
_DEEP: Final = 1_000_000_000
_OVERFLOWING: Final = ("exponential", "exponential_minus_one", "power")


@dataclass
class Witness:
    """Values of a cut's inputs on which the sides differ in the elements `wrong` of its top."""

    name: str
    reason: str
    inputs: dict[Node, Array]
    wrong: Array
    before: float
    after: float

    def __str__(self) -> str:
        old, new = [f"{x:.9g}" if isinstance(x, float) else x for x in (self.before, self.after)]
        return f"{self.reason}: on {self.name}, {old} becomes {new}"


class Trials:
    """After the trials without a witness, `doubt` says why their agreement shows too little.

    It `flips_zero` if one side was seen to give -0 where the other gave 0.
    It `cancels_constants` if a rounded one is gone, as in `m + 0.1 * (g - m)` for
    `0.9 * m + 0.1 * g`. In float32, those two do not add up to 1.
    A `replay` only looks for a witness, in a whole program, where bounds may be far too wide.
    """

    def __init__(self, cut: Cut, seed: int, check_time: Callable[[], None], replay: bool = False):
        self.assumptions: set[str] = set()
        self.is_same_in_float64 = True
        self.has_same_bits = True
        self.is_other_formula = False
        self.flips_zero = False
        self._cut, self._seed, self._check_time, self._replay = cut, seed, check_time, replay
        self._evaluator = evaluator = Evaluator(cut.nodes, keeps_constants=not replay)
        self._shown = np.zeros(cut.top.size, bool)
        self._far = ""
        self._overflows = np.zeros(1, bool)
        # A condition that both sides share can hide what they differ in.
        self._coverage = Coverage(() if replay and len(cut.nodes) > _MANY_NODES else cut.nodes)
        self.new_constants = {node for node in cut.news if node.load and node.element.is_float}
        is_rewired = _is_rewired(cut)
        self._changes_one_scalar = not is_rewired and _changes_one_scalar(cut)
        if is_rewired or any(node.size > 1 for node in self.new_constants):
            kinds = [{node.kind for node in side if node.rounds} for side in (cut.olds, cut.news)]
            functions = kinds[1] - kinds[0] - POLYNOMIAL - {"convert", "divide", "reduce"}
            self._may_round = bool(self.new_constants or (functions and len(cut.olds) > 8))
        else:
            self._may_round, self.new_constants = False, set()
        loads = [node.load for node in cut.olds | cut.news if node.load and node.element.is_float]
        self._has_nan_constant = any(np.isnan(load()).any() for load in loads)
        self._is_narrow = any(node.element.is_narrow for node in cut.nodes)
        self.cancels_constants = (
            is_rewired and not self._is_narrow and any(map(_is_rounded_scalar, cut.olds))
        )
        self._is_narrowed = 0 < _widest_arithmetic(cut.news) < _widest_arithmetic(cut.olds)
        narrowest = min(
            [n.element.bits for n in cut.nodes if n.element.is_float and n not in cut.olds] or [0]
        )
        # A rounding to a type that the second side lacks is there on purpose.
        evaluator.kept_roundings = {
            node
            for node in cut.olds
            if node.kind == "convert" and node.rounds and node.element.bits < narrowest
        }
        evaluator.sources = [] if replay and cut.work > _DEEP else self._error_sources()
        evaluator.watch = self._watch
        self._sets = self._input_sets()

    @property
    def doubt(self) -> str:
        if self.is_other_formula:
            return "the formulas differ, but by less than rounding on every input tried"
        if self._changes_one_scalar:
            return "only one constant has changed, which agreeing tests cannot excuse"
        if self._coverage.doubt:
            return self._coverage.doubt
        return "" if self._shown.all() else "some results were NaN or rounding error on every input"

    def first(self) -> Witness | None:
        """Try ordinary values, which is enough to tell apart what has nothing in common."""
        return self.run([next(self._input_sets(is_plain=True) if self._replay else self._sets)])

    def rest(self) -> Witness | None:
        cut = self._cut
        left = (
            max(3 if self._replay else _FEWEST_LANES, _MOST_WORK // cut.work) if cut.inputs else 0
        )
        if cut.work < 100_000:
            left *= 1000
        batch: list[InputSet] = []
        lanes = 0
        for one in self._sets:
            if left <= 0:
                break
            batch.append(one)
            lanes, left = lanes + len(one.arrays[0]), left - len(one.arrays[0])
            if lanes * cut.largest >= _MOST_AT_ONCE:
                if found := self.run(batch):
                    return found
                batch, lanes = [], 0
        found = self.run(batch) if batch else None
        for one in () if found or not cut.inputs else self._aimed():
            if found := self.run([one]):
                break
        return found

    def rare(self) -> Witness | None:
        """Try the inputs that a solver finds for the values that integers have not had."""
        if not extras.is_installed("z3"):
            return None
        for node, goal in islice(self._coverage.goals(), _MOST_GOALS):
            found = solving.inputs_for(node, goal)
            values = {self._cut.originals[given]: array for given, array in found.items()}
            if values and (witness := self.hinted(values)):
                return witness
        return None

    def hinted(self, values: Mapping[Node, Array]) -> Witness | None:
        """Try the `values` of some inputs, repeated as needed, and ordinary ones elsewhere."""
        arrays = next(self._input_sets()).arrays
        for at, node in enumerate(self._cut.inputs):
            given = values.get(self._cut.originals[node])
            arrays[at] = arrays[at][:1] if given is None else np.resize(given, (1, node.size))
        return self.run([InputSet("the witness", arrays)])

    # Inputs

    def _input_sets(self, is_plain: bool = False) -> Iterator[InputSet]:
        cut = self._cut
        fan_ins = {
            operand.node: count(operand.own)
            for node in cut.nodes
            if node.kind == "dot"
            for operand in node.operands
        }
        slots = [Slot(node.element.dtype, node.size, fan_ins.get(node, 1)) for node in cut.inputs]
        loads = [node.load for node in cut.nodes if node.load and node.size <= 16]
        constants = [value for load in loads for value in load().tolist()]
        constants += [end for node in cut.inputs if node.element.is_float for end in node.bounds]
        sizes = [count(node.operands[0].own) for node in cut.nodes if node.kind == "take"]
        # In a whole program, one index beyond a short table can make all results NaN.
        sizes = sorted(sizes)[:1] if is_plain else sizes
        repeats = max(1, min(128, 4096 // cut.work)) if cut.inputs else 1
        return SpecialInputs(slots, constants, sizes or [8], self._seed, repeats).sets(rounds=4)

    def _aimed(self) -> Iterator[InputSet]:
        """Extremes in the elements that only one side reads, and every row of a table."""
        cut, ordinary = self._cut, [array[:1] for array in next(self._input_sets()).arrays]
        for at, node in enumerate(cut.inputs):
            odd = np.flatnonzero(_read_by(cut, node, cut.news) != _read_by(cut, node, cut.olds))
            low, high = max(node.bounds[0], -1e4), min(node.bounds[1], 1e4)
            for value, others in ((high, low), (low, high), (high, 0)) if odd.size else ():
                array = np.full((1, node.size), others)
                array[0, odd[-1]] = value
                arrays = [*ordinary[:at], array.astype(node.element.dtype), *ordinary[at + 1 :]]
                yield InputSet("one extreme element", arrays)
        rows = [count(n.operands[0].own) for n in cut.olds | cut.news if n.kind == "take"]
        indices = [
            node for node in cut.inputs if not node.element.is_float and node.element.bits > 1
        ]
        if rows and indices and not self._replay:
            size = min([node.size for node in indices])
            step = size * max(1, _MOST_AT_ONCE // cut.top.size)
            for start in range(0, max(rows), step):
                starts = np.arange(start, min(start + step, max(rows)), size)[:, None]
                arrays = [
                    node.element.rounded(starts + np.arange(node.size))
                    if node in indices
                    else array
                    for node, array in zip(cut.inputs, ordinary, strict=True)
                ]
                yield InputSet("each index", arrays)

    # Errors

    def _error_sources(self) -> list[ErrorSource]:
        """Bounds for the first side as if in float32, in its own types, and for constants."""
        cut = self._cut
        first = set(upstream([cut.top.operands[0].node]))
        sums = [node for node in first if node.kind in ("dot", "reduce") and not node.inputs]
        terms = {one.node: count(one.own) for node in sums for one in node.operands}

        def in_single(node: Node, value: Array) -> Array | None:
            # An input is taken to be rounded itself, so that ill-conditioned results count less.
            times = (
                1 + math.log2(terms[node]) if node in terms else node.rounds or node.kind == "input"
            )
            return times * _SINGLE * abs(value) if times else None

        def in_own_type(node: Node, value: Array) -> Array | None:
            if not (node.rounds or node.kind == "input" or node in terms):
                return None
            steps = (
                count(node.operands[0].own)
                if node.kind == "reduce" and node.element.is_narrow
                else 1
            )
            return np.asarray(
                steps * max(node.element.unit, _SINGLE) * abs(value) + node.element.tiny
            )

        def half_a_place(node: Node, value: Array) -> Array | None:
            is_new = node in self.new_constants and node.element.is_narrow
            if not (is_new or (self.cancels_constants and _is_rounded_scalar(node))):
                return None
            return np.where(value == 0, 0, np.ldexp(node.element.unit, np.frexp(value)[1] - 1))

        sources = [ErrorSource(first, in_single)]
        if self._is_narrow:
            sources += [
                ErrorSource(first, in_own_type),
                ErrorSource(set(cut.nodes) - cut.olds, half_a_place),
            ]
        return sources + [ErrorSource(first, half_a_place)] * self.cancels_constants

    def _watch(self, node: Node, operands: list[Array], value: Array) -> None:
        if node.kind in _OVERFLOWING and node not in self._cut.news:
            is_lost = (np.isinf(value) | (value == 0)).any(-1)
            is_finite = np.isfinite(operands[0]).reshape(len(operands[0]), -1).all(-1)
            self._overflows = self._overflows | (is_lost & is_finite)
        self._coverage.note(node, operands, value)
        self._check_time()

    # Judging

    def run(self, batch: list[InputSet]) -> Witness | None:
        self._check_time()
        cut, top = self._cut, self._cut.top
        inputs = {}
        with np.errstate(all="ignore"):
            for at, node in enumerate(cut.inputs):
                arrays = [one.arrays[at] for one in batch]
                inputs[node] = _within(node, node.element.held(np.concatenate(arrays)))
            self._overflows = np.zeros(1, bool)
            old, new = self._evaluator.run(inputs, [operand.node for operand in top.operands])
            lanes = max([len(array) for array in inputs.values()], default=1)

            def at_top(side: int, array: Array | None) -> Array:
                found = (
                    0.0
                    if array is None
                    else kernels.flat(top, kernels.read(top, top.operands[side], array))
                )
                return np.broadcast_to(found, (lanes, top.size))

            sizes = [max(map(len, one.arrays), default=1) for one in batch]
            owners = np.repeat(np.arange(len(batch)), sizes)
            before, after = at_top(0, old.rounded), at_top(1, new.rounded)
            exact = at_top(0, old.exact), at_top(1, new.exact)
            is_other = ~_are_same(before, after)
            self.has_same_bits &= not is_other.any()
            self.flips_zero |= bool((is_other & (before == after)).any())
            self.is_same_in_float64 &= np.allclose(*exact, rtol=1e-9, atol=0, equal_nan=True)
            if top.element.is_float:
                errors = [
                    at_top(at == 2, (new if at == 2 else old).errors[at])
                    for at in range(len(old.errors))
                ]
                # A constant that becomes NaN is no infinity that has met another.
                has_nan = np.full(lanes, not inputs or self._has_nan_constant)
                for array in inputs.values():
                    has_nan |= np.isnan(array).any(-1)
                is_far = np.array([one.is_far for one in batch])[owners]
                faults = self._faults(
                    before, after, exact, errors, has_nan[:, None], is_far[:, None]
                )
            else:
                self._shown[:] = True
                faults = [("the results differ", before != after, False)]
        for reason, wrong, is_about_range in faults:
            if not wrong.any():
                continue
            with np.errstate(all="ignore"):
                apart = np.where(wrong, np.nan_to_num(abs(before - after * 1.0), nan=np.inf), -1)
            # The witness is the largest difference on the first set that shows one.
            shown = np.flatnonzero(wrong.any(-1))
            for lane in shown[np.lexsort((-apart.max(-1)[shown], owners[shown]))]:
                one = batch[owners[lane]]
                if is_about_range and one.is_far:
                    self._far = self._far or beyond_range(one.name)
                    self.assumptions.add(self._far)
                    break
                at = int(np.argmax(apart[lane]))
                values = {node: array[lane % len(array)] for node, array in inputs.items()}
                return Witness(
                    one.name, reason, values, wrong[lane], before[lane, at], after[lane, at]
                )
        return None

    def _faults(
        self,
        before: Array,
        after: Array,
        exact: tuple[Array, Array],
        errors: list[Array],
        has_nan: Array,
        is_far: Array,
    ) -> list[tuple[str, Array, bool]]:
        """Each kind of fault, where it shows, and whether it is none beyond the ordinary range."""
        cut, element, (reference, second) = self._cut, self._cut.top.element, exact
        was_finite, is_finite, is_real = map(np.isfinite, (before, after, reference))
        own_error = np.where(was_finite & is_real, abs(before - reference), 0)
        cancelled = errors.pop() if errors and self.cancels_constants else 0
        bounds: list[Any] = errors or [np.inf]
        single, own, constants = bounds if len(bounds) > 1 else (bounds[0], bounds[0], 0)
        is_double = element.bits == 64 and all(
            node.element.bits == 64 or not node.element.is_float for node in cut.olds
        )
        allowed = single * (4 if self._may_round and not is_double else _FLOAT64_NOISE)
        allowed = allowed + self._roundings() * np.fmin(constants, own)
        longest = max([count(one.own) for node in cut.nodes for one in node.operands], default=1)
        margin = 4 if self._is_narrow else 8 + 2 * math.log2(longest)
        if is_double:
            own = own * _FLOAT64_NOISE
        if self._is_narrowed:
            margin, own = 1.5, element.unit * abs(reference) + own_error + 4 * single
        limit = margin * (own + element.tiny) + np.fmin(allowed, abs(reference - second))
        if self._replay or len(cut.olds) > _MANY_NODES:
            # Through many layers a bound says nothing, but the error that is measured still does.
            errs = (
                own_error
                + np.nan_to_num(abs(after - second), posinf=0)
                + max(element.unit, _SINGLE) * abs(reference)
            )
            measured = 16 * np.where(is_real, errs, 0).max(-1, keepdims=True) + element.tiny
            is_exact = not (self._may_round or is_double or (self.cancels_constants and not errors))
            allowed = np.fmin(allowed, measured * (100 * _FLOAT64_NOISE if is_exact else 1))
        allowed = allowed + cancelled
        are_real = is_real & np.isfinite(second)
        is_other = are_real & (abs(reference - second) > allowed + 1e-300)
        self.is_other_formula |= bool(cut.inputs and (is_other & ~is_far).any())
        is_shown = (allowed <= abs(reference) / 8 + element.tiny) | np.isinf(reference)
        self._shown |= (is_shown & ~np.isnan(reference)).any(0)
        is_out_of_range = self._overflows[:, None] | is_real
        is_gained = ~was_finite & is_finite
        neither = ~was_finite & ~is_finite
        is_nan_changed = neither & (np.isnan(before) != np.isnan(after))
        if (is_gained & is_out_of_range & ~is_far).any():
            self.assumptions.add(OVERFLOW)
        if (is_nan_changed & ~is_far).any():
            self.assumptions.add(INFINITY)
        is_worse = abs(after - reference) > np.fmax(limit, 2 * own_error)
        is_worse &= was_finite & is_finite & is_real & (limit < np.inf)
        return [
            ("the formulas differ", is_other & ~_are_same(before, after, False), False),
            ("a finite result is lost", was_finite & is_real & ~is_finite, True),
            ("a NaN or an infinity is lost", is_gained & (~is_out_of_range | is_far), True),
            ("a NaN reaches other results", is_nan_changed & has_nan, True),
            ("an infinity changes its sign", neither & ~is_real & (before == -after), True),
            ("the result is less accurate", is_worse, True),
            ("", is_far & is_finite & (abs(after - before) > 2 * limit), True),
        ]

    def _roundings(self) -> int:
        """How often a new constant may have been rounded: once for each op that is folded in."""
        folded = [node for node in self._cut.olds if node.rounds and node.kind != "dot"]
        return max(1, sum([any(not one.node.inputs for one in node.operands) for node in folded]))


def _are_same(first: Array, second: Array, by_sign: bool = True) -> Array:
    is_same = (first == second) & ((np.signbit(first) == np.signbit(second)) | (not by_sign))
    return np.asarray(is_same | (np.isnan(first) & np.isnan(second)))


def _within(node: Node, array: Array) -> Array:
    """Only what earlier ops can give."""
    low, high = node.bounds
    if (low, high) == (node.element.low, node.element.high):
        return array
    array = abs(array) if low >= 0 else -abs(array) if high <= 0 else array
    return node.element.rounded(np.clip(array, low, high))


def _is_rounded_scalar(node: Node) -> bool:
    """Whether it is a constant such as 0.1, which needs all its bits, and not one such as 0.5."""
    if node.load is None or node.size > 1 or not node.element.is_float:
        return False
    fraction = math.frexp(float(node.load().flat[0]))[0]
    return math.isfinite(fraction) and not (fraction * 4096).is_integer()


def _widest_arithmetic(nodes: set[Node]) -> int:
    computed = [node for node in nodes if node.rounds and node.inputs and node.kind != "convert"]
    return max([node.element.bits for node in computed], default=0)


def _is_rewired(cut: Cut) -> bool:
    """Whether more than constants differ. If not, no folding can have made the new ones."""
    shapes: dict[Node, int] = {}
    for node in cut.nodes:
        operands = sorted([shapes[operand.node] for operand in node.operands])
        shapes[node] = hash((node.kind, None if node.load else node.detail, *operands))
    return len({shapes[operand.node] for operand in cut.top.operands}) > 1


def _changes_one_scalar(cut: Cut) -> bool:
    """Two values beyond the ordinary range do not count, since either may stand for a mask."""
    sides = [[node.load() for node in side if node.load] for side in (cut.olds, cut.news)]
    values = [*sides[0], *sides[1]]
    is_one = max(map(len, sides)) == 1 and all(value.size == 1 for value in values)
    return is_one and any(abs(float(value.flat[0])) <= LARGEST for value in values)


def _read_by(cut: Cut, given: Node, others: set[Node]) -> Array:
    """Which elements of an input the side without the nodes `others` reads."""
    is_read = np.zeros(given.size, bool)
    for node in cut.nodes:
        for operand in () if node in others else node.operands:
            if operand.node is given:
                view = node.view_of(operand)
                is_read[places_of(view._replace(dims=tuple([d for d in view.dims if d[1]])))] = True
    return is_read
