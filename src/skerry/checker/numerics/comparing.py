"""Whether two modules give the same numbers, up to rounding, on given or seeded inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from skerry.checker.numerics import tolerances
from skerry.checker.numerics.first_divergence import Divergence, Recording, find_divergence
from skerry.checker.numerics.pairing import (
    are_comparable,
    coarsest,
    common_parameters,
    entries_of,
    fit_either,
    outputs_of,
    precision_of,
    unwritten_in,
)
from skerry.checker.numerics.reference import SINGLE, Outputs, Reference
from skerry.checker.numerics.tolerances import NARROW, Mismatch
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.framework_errors import MissingExtraError
from skerry.interpreter.nan_search import stop_at_nan
from skerry.interpreter.npz import Inputs, in_order
from skerry.interpreter.numerics import converted, epsilon, is_inexact, type_text, widened
from skerry.interpreter.parameters import Parameter
from skerry.interpreter.runtime import Array, Event
from skerry.interpreter.seeded_inputs import RUNS_IN_A_ROUND, SeededInputs
from skerry.interpreter.special_inputs import INFINITY, OVERFLOW, beyond_range
from skerry.interpreter.tasks import RunError, TripLimitError
from skerry.ir.attributes import Attribute
from skerry.ir.constants import ignores_arguments
from skerry.ir.control import CountedLoop, Loop
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import signature_of
from skerry.ir.records import CONSTANT, MAY_FAIL
from skerry.ir.types import TensorType

EQUIVALENT, DIFFERENT, UNDECIDED = "equivalent", "different", "undecided"

_GIVEN = "on the given inputs"
_NOTHING_SHOWN = (
    "on the given inputs a result was all zero, NaN or rounding error, so seeded ones were tried"
)
_MOST_TRIPS = 2000
_MOST_ELEMENTS, _FEWEST_SPECIAL = 200_000_000, 4
_FEW_ELEMENTS, _FEW_OPS, _ROUNDS_FOR_FEW = 64, 200, 8


@dataclass
class NumericComparison:
    """`summary` is one line. A difference has its inputs in `witness`, and figures in `mismatch`.

    If a module could not be run at all, the status is "undecided" and `error` says why;
    `missing_extra` then names the extra that would run it, if that is the reason.
    It `is_exact` if no value differed, and `flips_zero` if -0 met 0. `assumptions` say where the
    two were seen to part.
    """

    status: str
    summary: str
    runs: int = 0
    notes: list[str] = field(default_factory=list)
    witness: list[Array] | None = None
    mismatch: Mismatch | None = None
    divergence: Divergence | None = None
    error: Error | None = None
    missing_extra: str | None = None
    assumptions: list[str] = field(default_factory=list)
    is_exact: bool = False
    flips_zero: bool = False


def compare_numbers(
    before: Module,
    after: Module,
    *,
    function: str | None = None,
    inputs: Inputs | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    locate: bool = True,
    avoid_nans: bool = False,
    is_strict: bool = False,
    on_run: Callable[[str], None] | None = None,
    most_runs: int | None = None,
) -> NumericComparison:
    """Run `function` of both modules on the same inputs, and compare results and variables.

    Floats may differ by `atol + rtol * |before|`. Unless both are given, the second module
    may also be a small multiple as far from the first's float64 reference as the first is.
    With `locate`, a difference is traced to the op where it starts. With `avoid_nans`, a run is
    left out if an op of `before` makes a NaN, since back ends pass those on differently.
    If it `is_strict`, the formulas must agree in float64 too, and an op that raises must go on
    doing so. `on_run` hears of each set of inputs, of which at most `most_runs` are tried.
    """
    if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
        raise Error("a tolerance must be zero or more")
    try:
        pair = _Pair(*entries_of(before, after, function), rtol, atol, is_strict)
        return pair.compare(inputs, seed, locate, avoid_nans, on_run, most_runs)
    except Error as error:
        extra = error.extra if isinstance(error, MissingExtraError) else None
        return NumericComparison(UNDECIDED, _one_line(error), error=error, missing_extra=extra)


class _Trial(NamedTuple):
    """The inputs of a run, what to call them, and a limit on the trips of its loops.

    Inputs that are far lie beyond the ordinary range, and can show only an assumption.
    """

    arrays: list[Array]
    name: str
    most_trips: int | None
    far: str = ""


class _Pair:
    def __init__(
        self, before: Entry, after: Entry, rtol: float | None, atol: float | None, is_strict: bool
    ) -> None:
        self._sides = before, after
        self._stated = rtol, atol
        self._precision = precision_of(before, after)
        self._is_strict = is_strict
        self._is_exact, self._flips_zero = True, False
        self._assumptions: set[str] = set()
        self._far = ""
        self._trial = _Trial([], "", None)
        self._references = [Reference(side, partial(self._run_like, side)) for side in self._sides]
        self._shown: dict[str, bool] = {}
        self._filled: set[str] = set()
        self._written: set[str] = set()

    def compare(
        self,
        inputs: Inputs | None,
        seed: int,
        locate: bool,
        avoid_nans: bool,
        on_run: Callable[[str], None] | None,
        most_runs: int | None,
    ) -> NumericComparison:
        before, after = self._sides
        parameters = common_parameters(before, after)
        if isinstance(parameters, str):
            return NumericComparison(DIFFERENT, parameters)
        runs, failures = 0, list[RunError]()
        for trial in islice(self._trials(parameters, inputs, seed, not avoid_nans), most_runs):
            self._trial = trial
            if on_run is not None:
                on_run(f"run {runs + len(failures) + 1}")
            outputs: list[dict[str, Array] | RunError] = []
            for side in self._sides:
                observe = stop_at_nan if avoid_nans and side is before else None
                try:
                    outputs.append(self._run(side, trial, observe))
                except RunError as error:
                    outputs.append(error)
            old, new = outputs
            if isinstance(old, RunError):
                if trial.name == _GIVEN:
                    raise old
                if self._is_strict and isinstance(new, dict) and _is_by_values(old, before.module):
                    summary = f"only the first fails {trial.name}: {_one_line(old)}"
                    return NumericComparison(DIFFERENT, summary, runs + 1, witness=trial.arrays)
                failures.append(old)
            elif isinstance(new, RunError):
                if isinstance(new, TripLimitError):
                    return NumericComparison(UNDECIDED, f"{_one_line(new)} {trial.name}", runs)
                summary = f"only the second fails {trial.name}: {_one_line(new)}"
                return NumericComparison(DIFFERENT, summary, runs + 1, witness=trial.arrays)
            else:
                runs += 1
                found = self._difference(trial, old, new, locate and not trial.far)
                if found is not None and trial.far:
                    self._far = self._far or beyond_range(trial.far)
                elif found is not None:
                    found.runs = runs
                    return found
                if trial.name == _GIVEN and all(self._shown[name] for name in self._filled):
                    break
        if trial.name == _GIVEN:
            return self._agreement(runs, failures, _GIVEN)
        found = self._agreement(runs, failures, f"(seed {seed})")
        if inputs is not None:
            found.notes.append(_NOTHING_SHOWN)
        found.assumptions = sorted({*self._assumptions, self._far} - {""})
        found.is_exact, found.flips_zero = self._is_exact, self._flips_zero
        return found

    def _trials(
        self, parameters: list[Parameter], inputs: Inputs | None, seed: int, tries_special: bool
    ) -> Iterator[_Trial]:
        before, after = self._sides
        if inputs is not None:
            named = [
                p._replace(names=p.names + other.names)
                for p, other in zip(before.parameters, after.parameters, strict=True)
            ]
            if isinstance(inputs, list | tuple):
                inputs = before.with_captures(inputs)
            values = in_order(before.function, named, inputs, before.replicas)
            arrays = [fit_either(before, after, p, values[p.place]) for p in parameters]
            yield _Trial(arrays, _GIVEN, None)
            if before.replicas == 1:
                parameters = [p._replace(shape=arrays[p.place].shape) for p in parameters]
        modules = before.module, after.module
        for op in (op for module in modules for op in module.descendants()):
            if op.record.primitive == "write_file":
                raise op.error("writes files, so it is run only on inputs that are given")
        is_mixed = [p.dtype for p in before.parameters] != [p.dtype for p in after.parameters]
        seeded = SeededInputs(parameters, modules, seed, before.replicas, not is_mixed)
        runs = RUNS_IN_A_ROUND if parameters else 1
        # A scalar takes one value in a run, and a small program runs in no time.
        has_few = any(np.prod(seeded.shape_of(p)) < _FEW_ELEMENTS for p in parameters)
        rounds = _ROUNDS_FOR_FEW if has_few and len(before.module.descendants()) < _FEW_OPS else 1
        most_trips = _MOST_TRIPS if any(map(may_not_end, modules)) else None
        for run in range(runs * (rounds if most_trips is None else min(rounds, 2))):
            yield _Trial(seeded.draw(run), f"in run {run} of seed {seed}", most_trips)
        if parameters and tries_special:
            count = max(_FEWEST_SPECIAL, _MOST_ELEMENTS // (1 + _elements(before.module)))
            for one in islice(seeded.special(rounds), count if most_trips is None else 2 * runs):
                name = f"on {one.name} of seed {seed}"
                yield _Trial(one.arrays, name, most_trips, one.name if one.is_far else "")

    def _run_like(self, side: Entry, entry: Entry, arrays: list[Array]) -> Outputs:
        """The outputs of a widened copy of `side`."""
        other = self._sides[side is self._sides[0]]
        outcome = entry.run(arrays, Hooks(most_trips=self._trial.most_trips))
        return outputs_of(entry, other, arrays, outcome)

    def _run(
        self, side: Entry, trial: _Trial, observe: Callable[[Event], None] | None = None
    ) -> dict[str, Array]:
        arrays, other = _for(side, trial.arrays), self._sides[side is self._sides[0]]
        outcome = side.run(arrays, Hooks(observe, most_trips=trial.most_trips))
        outputs = outputs_of(side, other, arrays, outcome)
        self._written |= outputs.keys() - unwritten_in(outputs, arrays, outcome)
        return outputs

    def _difference(
        self, trial: _Trial, old: dict[str, Array], new: dict[str, Array], locate: bool
    ) -> NumericComparison | None:
        # A variable that is only read may have been frozen into a constant.
        frozen = (old.keys() ^ new.keys()) - self._written
        old, new = ({n: a for n, a in side.items() if n not in frozen} for side in (old, new))
        for name in {**old, **new}:
            texts = [type_text(side[name]) if name in side else "nothing" for side in (old, new)]
            if name not in old or name not in new or not _are_alike(old[name], new[name]):
                summary = f"{name} is {texts[0]}, and becomes {texts[1]}"
                return NumericComparison(DIFFERENT, summary, witness=trial.arrays)
        is_same = not any(tolerances.distance(old[name], new[name]).any() for name in old)
        self._is_exact = self._is_exact and is_same
        self._flips_zero |= any(tolerances.flips_zero(old[name], new[name]) for name in old)
        if not is_same:
            again = self._run(self._sides[0], trial)
            for name, array in old.items():
                if not _repeats(array, again.get(name)):
                    return NumericComparison(
                        UNDECIDED, f"{name} is random, even in the first module"
                    )
        limits = self._tolerances(trial, old, new)
        if not is_same and None in self._stated:
            limits = self._without_other_formulas(trial, old, limits)
        for name, limit in limits.items():
            found = tolerances.mismatch(old[name], new[name], limit)
            if found is None:
                rounding = limit - tolerances.stated(old[name], *self._stated)
                is_exact = not tolerances.distance(old[name], new[name]).any()
                rounding = np.where(np.isinf(rounding), 0, rounding)
                is_shown = tolerances.shows_something(old[name], np.where(is_exact, 0, rounding))
                self._shown[name] = self._shown.get(name, False) or is_shown
                self._filled.update([name] if old[name].size and name in self._written else [])
                continue
            summary = f"{name} differs {found}{_scalars(trial.arrays)}, {trial.name}"
            divergence = self._divergence(trial, name) if locate else None
            return NumericComparison(DIFFERENT, summary, 0, [], trial.arrays, found, divergence)
        return None

    def _tolerances(self, trial: _Trial, old: Outputs, new: Outputs) -> Outputs:
        """The least that will do, since each wider one takes further runs."""
        stated = {name: tolerances.stated(array, *self._stated) for name, array in old.items()}
        if None not in self._stated:
            return stated
        least = {name: stated[name] + tolerances.last_places(old[name], new[name]) for name in old}
        if not any(is_inexact(one.dtype) and np.isnan(widened(one)).any() for one in trial.arrays):
            # Infinities that meet give a NaN or not by the order of a sum.
            least = {name: _excusing(least[name], old[name], new[name]) for name in old}
            apart = [tolerances.distance(old[n], new[n])[np.isinf(least[n])].any() for n in old]
            if any(apart) and not trial.far:
                self._assumptions.add(INFINITY)

        def suffice(limits: Outputs) -> bool:
            return not any(tolerances.mismatch(old[name], new[name], limits[name]) for name in old)

        if suffice(least) or not self._precision:
            return least
        before, after = self._references
        arrays, limits = _for(self._sides[0], trial.arrays), least
        if not trial.far:
            for name, exact in (before.values(arrays) or {}).items():
                if name in old and exact.shape == old[name].shape and is_inexact(exact.dtype):
                    is_lost = np.isfinite(exact) & ~np.isfinite(widened(old[name]))
                    least[name] = np.where(is_lost, np.inf, least[name])
                    self._assumptions.update([OVERFLOW] * bool(is_lost.any()))
        # The signature asks for narrower floats, so their rounding is no fault.
        if (
            after.precision > before.precision
            and _signature_step(self._sides[1]) > before.precision
        ):
            *_, own = after.allowed_errors(_for(self._sides[1], trial.arrays), new)
            least = {name: least[name] + own[name] for name in old}
        for errors in before.allowed_errors(arrays, old):
            limits = {name: least[name] + errors[name] for name in old}
            if suffice(limits):
                return limits
        first, second = before.values(arrays), after.values(arrays)
        if first is None or second is None or trial.far:
            return limits
        # Only a difference that is gone in float64 can be the luck of rounding.
        for name in old.keys() & first.keys() & second.keys():
            is_alike = first[name].shape == second[name].shape == old[name].shape
            if not is_alike or tolerances.mismatch(first[name], second[name], limits[name]):
                return limits
        for errors in before.errors_nearby(arrays, old):
            wider = {name: limits[name] + errors.get(name, 0) for name in old}
            if suffice(wider):
                return wider
        return limits

    def _without_other_formulas(self, trial: _Trial, old: Outputs, limits: Outputs) -> Outputs:
        """No tolerance where the two differ in float64, by more than new constants explain."""
        before, after = self._references
        is_mixed = _signature_step(self._sides[0]) != _signature_step(self._sides[1])
        if is_mixed or not (self._is_strict or self._precision > NARROW):
            return limits
        arrays = _for(self._sides[0], trial.arrays)
        first, second = before.values(arrays), after.values(arrays)
        if first is None or second is None:
            return limits
        names = [n for n in old if n in first and n in second and is_inexact(old[n].dtype)]
        names = [n for n in names if first[n].shape == second[n].shape == old[n].shape]
        apart = {n: tolerances.magnitude(tolerances.distance(first[n], second[n])) for n in names}
        fresh = _float_constants(self._sides[1].module) - _float_constants(self._sides[0].module)
        step = SINGLE if fresh or not self._is_strict else SINGLE**1.6
        stated = {name: tolerances.stated(old[name], *self._stated) for name in names}
        allowed = {n: stated[n] + 16 * step * tolerances.magnitude(first[n]) + 1e-37 for n in names}
        for more in (
            partial(before.sensitivity, arrays, 16 * step),
            partial(after.constant_errors, arrays, fresh),
        ):
            if all((apart[name] <= allowed[name]).all() for name in names):
                return limits
            errors = more()
            allowed = {name: allowed[name] + errors.get(name, 0) for name in names}
        return limits | {n: np.where(apart[n] > allowed[n], 0, limits[n]) for n in names}

    def _divergence(self, trial: _Trial, name: str) -> Divergence | None:
        """A wrong formula is traced in float64, where no rounding hides where it starts."""
        sides, step = list(self._sides), self._precision if self._precision > NARROW else 8 * SINGLE
        wide = [reference.entry for reference in self._references]
        exact = [one.values(_for(one.own, trial.arrays)) or {} for one in self._references]
        old, new = [values.get(name) for values in exact]
        if (
            self._precision > NARROW
            and old is not None
            and new is not None
            and old.shape == new.shape
        ):
            limit = 16 * SINGLE * tolerances.magnitude(old).max(initial=0)
            if wide[0] and wide[1] and (tolerances.distance(old, new) > limit).any():
                sides, step = [wide[0], wide[1]], 8 * SINGLE
        recordings, results = [], []
        for side, other in zip(sides, self._sides[::-1], strict=True):
            own = _for(side, trial.arrays)
            recordings.append(Recording(own, step))
            try:
                outcome = side.run(own, Hooks(recordings[-1], most_trips=trial.most_trips))
            except Error:
                return None
            results.append(
                recordings[-1].result(outputs_of(side, other, own, outcome)[name], side.replicas)
            )
        return find_divergence(recordings[0], recordings[1], results[0], results[1])

    def _agreement(self, runs: int, failures: list[RunError], how: str) -> NumericComparison:
        if not runs:
            reason = f"no seeded inputs suit the first module: {_one_line(failures[0])}"
            return NumericComparison(UNDECIDED, reason)
        notes = []
        if failures:
            notes.append(f"{len(failures)} runs were left out, as in: {_one_line(failures[0])}")
        if not self._shown:
            return NumericComparison(
                UNDECIDED, "there is no result or variable to compare", runs, notes
            )
        for name, is_shown in self._shown.items():
            if not is_shown and name in self._filled and not self._is_fixed(name):
                summary = (
                    f"{name} was all zero, NaN or rounding error in every run, which shows nothing"
                )
                return NumericComparison(UNDECIDED, summary, runs, notes)
        counted = f"{runs} run{'' if runs == 1 else 's'}"
        return NumericComparison(EQUIVALENT, f"the results agree in {counted} {how}", runs, notes)

    def _is_fixed(self, name: str) -> bool:
        """Whether no other inputs could have given another value, on either side."""
        for side in self._sides:
            blocks = side.function.regions[0].blocks
            returned = {f"result {i}": v for i, v in enumerate(blocks[0].terminator.operands)}
            if side.parameters and (
                len(blocks) > 1 or name not in returned or not ignores_arguments(returned[name])
            ):
                return False
        return True


def _for(side: Entry, arrays: list[Array]) -> list[Array]:
    pairs = zip(side.parameters, arrays, strict=True)
    return [array if p.dtype is None else converted(array, p.dtype) for p, array in pairs]


def _excusing(limit: Array, old: Array, new: Array) -> Array:
    """No limit where neither is finite, unless they are opposite infinities."""
    if not is_inexact(old.dtype):
        return limit
    first, second = widened(old), widened(new)
    is_open = ~np.isfinite(first) & ~np.isfinite(second) & (first != -second)
    return np.where(is_open, np.inf, limit)


def _signature_step(side: Entry) -> float:
    """The epsilon of the coarsest float that a function takes or gives."""
    signature = signature_of(side.function)
    return coarsest([*signature.inputs, *signature.results])


def _float_constants(module: Module) -> set[Attribute]:
    values = [op.attrs.get("value") for op in module.descendants() if op.record.has(CONSTANT)]
    return {one for one in values if isinstance(one, ElementsAttr) and coarsest([one.type])}


def _elements(module: Module) -> int:
    types = [type for op in module.descendants() for type in op.result_types]
    return sum([type.element_count or 0 for type in types if isinstance(type, TensorType)])


def _is_by_values(error: Error, module: Module) -> bool:
    """Whether an op has raised for the values that it was given, and not for their shapes."""
    names = {op.name for op in module.descendants() if op.record.has(MAY_FAIL)}
    message = error.diagnostics[0].message
    return any(f"'{name}'" in message for name in names) and "shape" not in message.lower()


def _are_alike(old: Array, new: Array) -> bool:
    return old.shape == new.shape and are_comparable(old.dtype, new.dtype)


def _repeats(first: Array, second: Array | None) -> bool:
    """Threads may add in another order, so this allows for far more than the last places."""
    if second is None or first.shape != second.shape:
        return False
    step = epsilon(first.dtype)
    scale = tolerances.magnitude(first).max(initial=0) if step else 0
    return bool((tolerances.distance(first, second) <= step**0.5 * scale).all())


def _one_line(error: Error) -> str:
    first = error.diagnostics[0]
    place = f"{first.file}:{first.line}: " if first.file else ""
    return place + first.message.partition("\n")[0]


def _scalars(arrays: list[Array]) -> str:
    """The values of the arguments that may be predicates."""
    shown = [
        f"argument {index} is {str(array).lower()}"
        for index, array in enumerate(arrays)
        if not array.shape and array.dtype.kind in "biu"
    ]
    return f", when {' and '.join(shown[:8])}" if shown else ""


def may_not_end(module: Module) -> bool:
    """Whether the inputs may decide how many trips some loop makes."""
    return any(map(_is_open_ended, module.descendants()))


def _is_open_ended(op: Operation) -> bool:
    control = op.record.control
    if isinstance(control, Loop):
        return bool(control.callees) or not ignores_arguments(op.body.terminator.operands[0])
    if isinstance(control, CountedLoop):
        return not all(map(ignores_arguments, op.operands[:3]))
    return bool(op.successors) or op.name == "tf_executor.LoopCond"
