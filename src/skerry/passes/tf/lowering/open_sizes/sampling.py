"""Choosing the sizes at which to lower a program, until the samples leave no doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skerry.frameworks.entry_choice import entry_function
from skerry.ir.attributes import TRUE
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs
from skerry.ir.records import CONSTANT
from skerry.ir.verifier import verify
from skerry.passes.tf.lowering.open_sizes.alignment import Row, align, varies
from skerry.passes.tf.lowering.open_sizes.formulas import (
    Doubt,
    NoFormulaError,
    Numbers,
    Solver,
    size,
)
from skerry.passes.tf.lowering.open_sizes.generalizing import Generalizer, learn_sizes
from skerry.passes.tf.lowering.open_sizes.probes import (
    Reading,
    Readings,
    formulas_of,
    instrument,
    remove_barriers,
    take_readings,
)
from skerry.passes.tf.lowering.static_lowering import infer_shapes, legalize
from skerry.passes.tf.lowering.values import Array, UnsupportedError, refine_inputs, shape_of
from skerry.passes.tf.lowering.xla_calls import POLYMORPHIC

Axis = tuple[int, int]
"""An argument, and an axis of it whose size is open."""

# Even and odd sizes that share no pattern. A table of positions may allow only small ones, and a
# reshape only those with many factors.
_FAMILIES = (
    (131, 224, 173, 150, 199, 142, 251, 167, 186, 233, 158, 211),
    (7, 12, 5, 10, 13, 6, 11, 9, 14, 15),
    tuple(3360 * factor for factor in (1, 4, 2, 7, 3, 5, 6, 8)),
)
_MOST_SPLITS, _MOST_SAMPLES, _LARGEST_SAMPLE = 12, 12, 20_000


class _Sample(NamedTuple):
    sizes: dict[Axis, int]
    program: Module
    readings: Readings


def open_axes(function: Operation) -> list[Axis]:
    shapes = enumerate(map(shape_of, function.body.arguments))
    return [(at, axis) for at, shape in shapes for axis, n in enumerate(shape or ()) if n is None]


def with_sizes(program: Module, sizes: dict[Axis, int]) -> Module:
    copy = program.clone()
    main = entry_function(copy)
    values = [main.body.arguments[at] for at in sorted({at for at, _ in sizes})]
    refine_inputs(
        main,
        {
            v: [sizes.get((v.index, axis), n) for axis, n in enumerate(shape_of(v) or ())]
            for v in values
        },
    )
    return copy


def lower_for_any_size(program: Module) -> Module:
    """`program` is changed, and must have been prepared with its open shapes."""
    return _Sampler(program).lowered()


class _Sampler:
    """The axes of a group get one size, which is one symbol of the formulas."""

    def __init__(self, program: Module) -> None:
        self._program, self._main = program, entry_function(program)
        self._probed = instrument(self._main)
        self._groups: list[list[Axis]] = []
        self._samples: list[_Sample] = []

    def lowered(self) -> Module:
        if not any(map(self._sample, self._starts())):
            raise varies(self._main, "lowers only at some sizes")
        tried: set[tuple[object, object]] = set()
        while True:
            result, generalizer, doubts = self._generalized(self._samples)
            open_doubts = [doubt for doubt in doubts if doubt[:2] not in tried]
            if not self._settle(open_doubts, tried):
                break
        self._state_conditions(generalizer, doubts)
        generalizer.finish()
        result.set_attr(POLYMORPHIC, TRUE)
        verify(result, strict=True)
        return result

    def _sample(self, family: Numbers) -> bool:
        """Returns whether the program lowers at enough sizes of `family`."""
        self._split_groups(family)
        for run in range(1, len(family)):
            # A program may refuse some sizes, such as those beyond its table of positions.
            with suppress(Error):
                if not self._has_enough():
                    self._samples.append(self._lower(self._sizes(self._groups, family, run)))
        return self._has_enough()

    def _has_enough(self) -> bool:
        """If two sizes lie on a line in all samples, a formula could take one for the other."""
        count = 3 + (len(self._groups) > 1) + (len(self._groups) > 3)
        columns = [[sample.sizes[group[0]] for sample in self._samples] for group in self._groups]
        return len(self._samples) >= count and all(
            np.linalg.matrix_rank(np.diff(pair)) == 2 for pair in combinations(columns, 2)
        )

    def _lower(self, sizes: dict[Axis, int]) -> _Sample:
        program = with_sizes(self._program, sizes)
        infer_shapes(program)
        readings = take_readings(program)
        legalize(program)
        remove_barriers(program)
        return _Sample(sizes, program, readings)

    @staticmethod
    def _sizes(groups: list[list[Axis]], family: Numbers, run: int) -> dict[Axis, int]:
        places = [
            (run + at * (2 * run + 3) + at * at * (run // 2)) % len(family)
            for at in range(len(groups))
        ]
        return {
            axis: family[place]
            for group, place in zip(groups, places, strict=True)
            for axis in group
        }

    def _starts(self) -> Iterator[Numbers]:
        """Take a first sample from each family that has sizes at which the program lowers."""
        axes, errors = open_axes(self._main), []
        keys: list[Callable[[int], object]] = [int, bool, lambda axis: None]
        groupings = [
            [
                [axis for axis in axes if key(axis[1]) == own]
                for own in dict.fromkeys(key(a) for _, a in axes)
            ]
            for key in keys
        ]
        for family in _FAMILIES:
            for groups in [g for at, g in enumerate(groupings) if g not in groupings[:at]]:
                try:
                    self._samples = [self._lower(self._sizes(groups, family, 0))]
                except UnsupportedError:
                    raise
                except Error as error:
                    errors.append(error)
                else:
                    self._groups = groups
                    yield family
                    break
        if not self._samples:
            raise errors[0]

    def _split_groups(self, family: Numbers) -> None:
        """Axes share a size only if the program does not lower otherwise."""
        failed: list[set[Axis]] = []
        while len(failed) < _MOST_SPLITS:
            parts = (part for part in self._parts() if set(part) not in failed)
            if (part := next(parts, None)) is None:
                return
            rests = [[axis for axis in group if axis not in part] for group in self._groups]
            used = set(self._samples[0].sizes.values())
            other = next((n for n in family if n not in used), max(used) + family[0])
            try:
                self._samples = [self._lower(self._samples[0].sizes | dict.fromkeys(part, other))]
                self._groups = [*rests, part]
            except Error:
                failed.append(set(part))

    def _parts(self) -> Iterator[list[Axis]]:
        """The ways to take some axes out of a group, the likeliest first."""
        groups = sorted(self._groups, key=lambda group: -group[0][1])
        for count in range(1, max(map(len, groups)) // 2 + 1):
            for group in groups:
                parts = combinations(group, count) if 2 * count <= len(group) else ()
                yield from (list(p) for p in parts if 2 * count < len(group) or group[0] not in p)

    def _generalized(self, samples: list[_Sample]) -> tuple[Module, Generalizer, list[Doubt]]:
        # The template must have every op, and some are folded away at some sizes.
        samples = sorted(samples, key=lambda sample: -_op_count(sample.program))
        result = samples[0].program.clone()
        functions = [entry_function(result), *[entry_function(s.program) for s in samples[1:]]]
        twins = [align(functions[0], other) for other in functions[1:]]
        rows: list[Row] = [[op, *[own[op] for own in twins]] for op in twins[0]]
        solver = Solver([tuple(s.sizes[group[0]] for group in self._groups) for s in samples])
        lessons = [*self._probe_lessons(solver, samples)]
        lessons += [(row[0], partial(learn_sizes, solver, row)) for row in rows]
        _learn(lessons)
        generalizer = Generalizer(functions[0], solver, [group[0] for group in self._groups])
        generalizer.run(functions, rows)
        return result, generalizer, list(solver.doubts.values())

    def _probe_lessons(
        self, solver: Solver, samples: list[_Sample]
    ) -> Iterator[tuple[Operation, Callable[[], None]]]:
        def learn(op: Operation, reading: Reading) -> None:
            for formula in formulas_of(op, reading):
                solver.learn(formula)

        if len({tuple(number for number, _ in sample.readings) for sample in samples}) > 1:
            raise varies(self._main)
        for readings in zip(*[sample.readings for sample in samples], strict=True):
            op = self._probed[readings[0][0]]
            yield op, partial(learn, op, Reading(solver, [seen for _, seen in readings]))

    def _settle(self, doubts: list[Doubt], tried: set[tuple[object, object]]) -> bool:
        """Add a sample that settles some of `doubts`. Returns whether one was added."""
        while doubts and len(self._samples) < _MOST_SAMPLES:
            point = self._witness(doubts)
            if point is None:
                return False
            hit = [
                d for d in doubts if (d.exact.at(point[None]) != d.assumed.at(point[None])).all()
            ]
            doubts = [doubt for doubt in doubts if not any(doubt is other for other in hit)]
            sizes = {
                axis: int(point[at]) for at, group in enumerate(self._groups) for axis in group
            }
            try:
                sample = self._lower(sizes)
            except Error:
                tried.update(doubt[:2] for doubt in hit)
                continue
            try:
                self._generalized([*self._samples, sample])
            except Error:
                # At the very smallest sizes, much is folded away that says nothing of the rest.
                if point.min() > 2:
                    raise
                tried.update(doubt[:2] for doubt in hit)
                self._main.warn(f"will refuse some of the smallest sizes: {self._need(hit[0])}")
                continue
            self._samples.append(sample)
            return True
        return False

    def _witness(self, doubts: list[Doubt]) -> Array | None:
        """The sizes that settle most doubts, and are most like those that are known to lower."""
        points = np.concatenate([doubt.witnesses for doubt in doubts])
        points = np.unique(points[((points > 0) & (points <= _LARGEST_SAMPLE)).all(1)], axis=0)
        if not len(points):
            return None
        settled = sum(doubt.exact.at(points) != doubt.assumed.at(points) for doubt in doubts)
        known = np.array([self._samples[0].sizes[group[0]] for group in self._groups])
        distance = np.abs(np.log(points / known)).max(1)
        return np.asarray(points[np.lexsort((distance, -settled, np.floor(distance)))[0]])

    def _state_conditions(self, generalizer: Generalizer, doubts: Sequence[Doubt]) -> None:
        """What is still assumed is checked for the sizes of each call."""
        for symbol, group in enumerate(self._groups):
            for axis in group[1:]:
                message = f"{self._name(axis)} must equal {self._name(group[0])}"
                generalizer.require_equal(generalizer.size_of(*axis), size(symbol), message)
        for doubt in doubts:
            generalizer.require_equal(doubt.exact, doubt.assumed, self._need(doubt))

    def _need(self, doubt: Doubt) -> str:
        exact, assumed = (
            part.text([self._name(group[0]) for group in self._groups]) for part in doubt[:2]
        )
        return f"it needs {exact} = {assumed}, unless it is lowered with input-shapes"

    def _name(self, axis: Axis) -> str:
        name = argument_attrs(self._main)[axis[0]].get("tf._user_specified_name")
        return f"{getattr(name, 'value', f'args[{axis[0]}]')}.shape[{axis[1]}]"


def _op_count(program: Module) -> int:
    return sum(not op.record.has(CONSTANT) for op in program.descendants())


def _learn(lessons: list[tuple[Operation, Callable[[], None]]]) -> None:
    """A formula may build on one that a later lesson gives."""
    while lessons:
        waiting = []
        for op, lesson in lessons:
            try:
                lesson()
            except NoFormulaError:
                waiting.append((op, lesson))
        if len(waiting) == len(lessons):
            raise varies(waiting[0][0], "depends on the sizes in a way that has no formula")
        lessons = waiting
