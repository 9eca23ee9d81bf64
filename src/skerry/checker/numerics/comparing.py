"""Whether two modules give the same numbers, up to rounding, on given or seeded inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skerry.checker.numerics import tolerances
from skerry.checker.numerics.first_divergence import Divergence, Recording, find_divergence
from skerry.checker.numerics.pairing import (
    are_comparable,
    common_parameters,
    entries_of,
    fit_either,
    outputs_of,
    precision_of,
    unwritten_in,
)
from skerry.checker.numerics.tolerances import Jitter, Mismatch, Unsaturate
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.framework_errors import MissingExtraError
from skerry.interpreter.nan_search import stop_at_nan
from skerry.interpreter.npz import Inputs, in_order
from skerry.interpreter.numerics import converted, epsilon, type_text
from skerry.interpreter.parameters import Parameter
from skerry.interpreter.runtime import Array, Event
from skerry.interpreter.seeded_inputs import RUNS_IN_A_ROUND, SeededInputs
from skerry.interpreter.tasks import RunError, TripLimitError
from skerry.ir.constants import ignores_arguments
from skerry.ir.control import CountedLoop, Loop
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error

EQUIVALENT, DIFFERENT, UNDECIDED = "equivalent", "different", "undecided"

_GIVEN = "on the given inputs"
_NOTHING_SHOWN = (
    "on the given inputs a result was all zero, NaN or rounding error, so seeded ones were tried"
)
_MOST_TRIPS = 2000
_JITTERED_RUNS = 3
_FEW_ELEMENTS, _FEW_OPS, _ROUNDS_FOR_FEW = 64, 200, 8
_WRITE_FILES = ("tf.WriteFile", "tf.Save", "tf.SaveV2", "tf.SaveSlices", "tf.MergeV2Checkpoints")


@dataclass
class NumericComparison:
    """`summary` is one line. A difference has its inputs in `witness`, and figures in `mismatch`.

    If a module could not be run at all, the status is "undecided" and `error` says why;
    `missing_extra` then names the extra that would run it, if that is the reason.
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
) -> NumericComparison:
    """Run `function` of both modules on the same inputs, and compare results and variables.

    Floats may differ by `atol + rtol * |before|`; rounding error stands in for one not given.
    With `locate`, a difference is traced to the op where it starts. With `avoid_nans`, a run is
    left out if an op of `before` makes a NaN, since back ends pass those on differently.
    """
    if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
        raise Error("a tolerance must be zero or more")
    try:
        pair = _Pair(*entries_of(before, after, function), rtol, atol)
        return pair.compare(inputs, seed, locate, avoid_nans)
    except Error as error:
        extra = error.extra if isinstance(error, MissingExtraError) else None
        return NumericComparison(UNDECIDED, _one_line(error), error=error, missing_extra=extra)


class _Trial(NamedTuple):
    """The inputs of a run, what to call them, and a limit on the trips of its loops."""

    arrays: list[Array]
    name: str
    most_trips: int | None


class _Pair:
    def __init__(self, before: Entry, after: Entry, rtol: float | None, atol: float | None) -> None:
        self._sides = before, after
        self._stated = rtol, atol
        self._precision = precision_of(before, after)
        self._shown: dict[str, bool] = {}
        self._filled: set[str] = set()
        self._written: set[str] = set()

    def compare(
        self, inputs: Inputs | None, seed: int, locate: bool, avoid_nans: bool
    ) -> NumericComparison:
        before, after = self._sides
        parameters = common_parameters(before, after)
        if isinstance(parameters, str):
            return NumericComparison(DIFFERENT, parameters)
        runs, failures = 0, []
        for trial in self._trials(parameters, inputs, seed):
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
                failures.append(old)
            elif isinstance(new, RunError):
                if isinstance(new, TripLimitError):
                    return NumericComparison(UNDECIDED, f"{_one_line(new)} {trial.name}", runs)
                summary = f"only the second fails {trial.name}: {_one_line(new)}"
                return NumericComparison(DIFFERENT, summary, runs + 1, witness=trial.arrays)
            else:
                runs += 1
                found = self._difference(trial, old, new, locate)
                if found is not None:
                    found.runs = runs
                    return found
                if trial.name == _GIVEN and all(self._shown[name] for name in self._filled):
                    break
        if trial.name == _GIVEN:
            return self._agreement(runs, failures, _GIVEN)
        found = self._agreement(runs, failures, f"(seed {seed})")
        if inputs is not None:
            found.notes.append(_NOTHING_SHOWN)
        return found

    def _trials(
        self, parameters: list[Parameter], inputs: Inputs | None, seed: int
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
        for op in (op for module in modules for op in module.walk(*_WRITE_FILES)):
            raise op.error("writes files, so it is run only on inputs that are given")
        is_mixed = [p.dtype for p in before.parameters] != [p.dtype for p in after.parameters]
        seeded = SeededInputs(parameters, modules, seed, before.replicas, not is_mixed)
        runs = RUNS_IN_A_ROUND if parameters else 1
        # A scalar takes one value in a run, and a small program runs in no time.
        has_few = any(np.prod(seeded.shape_of(p)) < _FEW_ELEMENTS for p in parameters)
        if has_few and len(before.module.descendants()) < _FEW_OPS:
            runs *= _ROUNDS_FOR_FEW
        most_trips = _MOST_TRIPS if any(map(may_not_end, modules)) else None
        for run in range(runs if most_trips is None else min(runs, 2 * RUNS_IN_A_ROUND)):
            yield _Trial(seeded.draw(run), f"in run {run} of seed {seed}", most_trips)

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
        if any(tolerances.distance(old[name], new[name]).any() for name in old):
            again = self._run(self._sides[0], trial)
            for name, array in old.items():
                if not _repeats(array, again.get(name)):
                    return NumericComparison(
                        UNDECIDED, f"{name} is random, even in the first module"
                    )
        limits = self._tolerances(trial, old, new)
        for name, limit in limits.items():
            found = tolerances.mismatch(old[name], new[name], limit)
            if found is None:
                rounding = limit - tolerances.stated(old[name], *self._stated)
                is_exact = not tolerances.distance(old[name], new[name]).any()
                is_shown = tolerances.shows_something(old[name], np.where(is_exact, 0, rounding))
                self._shown[name] = self._shown.get(name, False) or is_shown
                self._filled.update([name] if old[name].size and name in self._written else [])
                continue
            summary = f"{name} differs {found}{_scalars(trial.arrays)}, {trial.name}"
            divergence = self._divergence(trial, name) if locate else None
            return NumericComparison(DIFFERENT, summary, 0, [], trial.arrays, found, divergence)
        return None

    def _tolerances(
        self, trial: _Trial, old: dict[str, Array], new: dict[str, Array]
    ) -> dict[str, Array]:
        stated = {name: tolerances.stated(array, *self._stated) for name, array in old.items()}
        if None not in self._stated:
            return stated
        least = {name: stated[name] + tolerances.last_places(old[name], new[name]) for name in old}
        limits = dict(least)
        noise: dict[str, list[Array]] = {name: [] for name in old}
        runs = [(self._sides[1], new), (self._sides[0], old)] * _JITTERED_RUNS
        for seed, (side, plain) in enumerate(runs if self._precision else ()):
            if not any(tolerances.mismatch(old[name], new[name], limits[name]) for name in old):
                break
            if seed > 1 and any(tolerances.is_far(old[n], new[n], limits[n]) for n in old):
                break
            try:
                moved = self._run(side, trial, Jitter(seed, self._precision))
            except Error:
                continue  # The tolerance is then only the tighter.
            for name, array in plain.items():
                if name in moved and moved[name].shape == array.shape:
                    noise[name].append(tolerances.distance(array, moved[name]))
                    measured = tolerances.noise_tolerance(noise[name], self._precision)
                    limits[name] = least[name] + measured
        for side, plain in runs[:2] if self._precision else ():
            if any(tolerances.mismatch(old[name], new[name], limits[name]) for name in old):
                for name, lost in self._lost_to_saturation(side, trial, plain).items():
                    limits[name] = limits[name] + tolerances.margin(self._precision) * lost
        return limits

    def _lost_to_saturation(
        self, side: Entry, trial: _Trial, plain: dict[str, Array]
    ) -> dict[str, Array]:
        """Only finite errors count: a formula that ends in `log(0)` is not just rounded."""
        try:
            moved = self._run(side, trial, Unsaturate(self._precision))
        except Error:
            return {}
        return {
            name: tolerances.magnitude(tolerances.distance(array, moved[name]))
            for name, array in plain.items()
            if name in moved and moved[name].shape == array.shape
        }

    def _divergence(self, trial: _Trial, name: str) -> Divergence | None:
        recordings, results = [], []
        for side in self._sides:
            arrays = _for(side, trial.arrays)
            plain, jittered, jitter = (
                Recording(arrays),
                Recording(arrays),
                Jitter(0, self._precision),
            )
            try:
                outputs = self._run(side, trial._replace(arrays=arrays), plain)
                self._run(side, trial._replace(arrays=arrays), _both(jitter, jittered))
            except Error:
                return None
            plain.measure_noise(jittered)
            recordings.append(plain)
            results.append(plain.result(outputs[name], side.replicas))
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


def _both(*observers: Callable[[Event], None]) -> Callable[[Event], None]:
    def observe(event: Event) -> None:
        for observer in observers:
            observer(event)

    return observe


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
