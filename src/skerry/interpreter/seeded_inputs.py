"""Inputs made from a seed, to cover signs, magnitudes, indices and a program's own constants."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import ml_dtypes
import numpy as np

from skerry.interpreter.numerics import converted, float_info, is_inexact, widened
from skerry.interpreter.parameters import Parameter
from skerry.interpreter.runtime import Array
from skerry.interpreter.special_inputs import LARGEST_COUNT, InputSet, Slot, SpecialInputs
from skerry.ir.arrays import to_array
from skerry.ir.attributes import FloatAttr, IntegerAttr
from skerry.ir.control import CountedLoop, Loop
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr
from skerry.ir.records import CONSTANT, ELEMENTWISE
from skerry.ir.types import TensorType

_STYLES = (
    ("weights", "small index"),
    ("positive", "index"),
    ("normal", "signed"),
    ("scaled", "index"),
    ("constants", "constants"),
    ("tiny", "small"),
    ("large", "any"),
    ("spread", "signed"),
    ("scaled positive", "index"),
    ("scaled", "constants"),
    ("negative", "small"),
    ("constants", "constants"),
)
"""How floats and integers are drawn in each run, over and over."""

RUNS_IN_A_ROUND = len(_STYLES)
_OPEN_SIZE = 4
_LARGEST_TABLE = 16


class SeededInputs:
    """`draw(0)` is like a model's own data, and later runs are ever less so.

    Without `use_constants`, no float is chosen to be one of the modules' constants.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        modules: Sequence[Module],
        seed: int = 0,
        replicas: int = 1,
        use_constants: bool = True,
    ) -> None:
        self._parameters, self._seed, self._replicas = parameters, abs(seed), replicas
        self._use_constants = use_constants
        ops = [op for module in modules for op in module.descendants()]
        types = {result.type for op in ops for result in op.results}
        shapes = [type.shape for type in types if isinstance(type, TensorType)]
        shapes += [parameter.shape for parameter in parameters]
        self._sizes = sorted({size for shape in shapes for size in shape or () if size} or {1})
        # There an integer may be a number of trips, or the size of a tensor.
        self._has_counts = any(map(_may_take_a_count, ops))
        values = {op.attrs.get("value") for op in ops if op.record.has(CONSTANT)}
        numbers = {number for value in values for number in _numbers_in(value)}
        self._constants = sorted({0, 1, *(n for n in numbers if math.isfinite(n))})

    def draw(self, run: int) -> list[Array]:
        """An array for each parameter."""
        random = np.random.default_rng([self._seed, run])
        return [self._array(parameter, run, random) for parameter in self._parameters]

    def special(self, rounds: int = 1) -> Iterator[InputSet]:
        """Sets that random ones would miss. Thresholds are tried in as many `rounds`."""
        shapes, slots = [], []
        for parameter in self._parameters:
            shape = self.shape_of(parameter)
            is_stacked = self._replicas > 1 and parameter.shape is not None
            shapes.append((self._replicas, *shape) if is_stacked else shape)
            dtype = np.dtype(np.float32) if parameter.dtype is None else parameter.dtype
            slots.append(Slot(dtype, math.prod(shapes[-1]), math.prod(shape[:-1]) or 1))
        constants = self._constants if self._use_constants else ()
        special = SpecialInputs(slots, constants, self._sizes, self._seed, 1, self._has_counts)
        for one in special.sets(rounds):
            yield one._replace(arrays=list(map(np.reshape, one.arrays, shapes)))

    def shape_of(self, parameter: Parameter, run: int = 0) -> tuple[int, ...]:
        """A parameter without a rank is shaped like the first of its dtype that has one."""
        like = [p.shape for p in self._parameters if p.dtype == parameter.dtype and p.shape]
        shape = parameter.shape if parameter.shape is not None else next(iter(like), (None,))
        open_size = _OPEN_SIZE - (run % RUNS_IN_A_ROUND == 2)
        return tuple(open_size if size is None else size for size in shape)

    def _array(self, parameter: Parameter, run: int, random: np.random.Generator) -> Array:
        dtype = np.dtype(np.float32) if parameter.dtype is None else parameter.dtype
        shape = self.shape_of(parameter, run)
        fan_in = math.prod(shape[:-1]) or 1
        if self._replicas > 1 and parameter.shape is not None:
            shape = (self._replicas, *shape)
        floats, integers = _STYLES[run % RUNS_IN_A_ROUND]
        if dtype.kind == "O":
            words = [str(number).encode() for number in random.integers(0, 10, shape).flat]
            return np.array(words, object).reshape(shape)
        if dtype.kind == "b":
            is_fixed = run < 2 and not shape
            return np.full(shape, run == 0) if is_fixed else np.asarray(random.random(shape) < 0.5)
        if not is_inexact(dtype):
            return self._integers(integers, shape, dtype, run, random)
        if floats == "constants" and self._use_constants and dtype.kind != "c":
            return self._near_constants(shape, dtype, random)
        values = _floats(floats, shape, fan_in, random)
        if dtype.kind == "c":
            return converted(values + 1j * _floats(floats, shape, fan_in, random), dtype)
        largest = float(float_info(dtype).max)
        return converted(np.clip(values, -largest, largest), dtype)

    def _near_constants(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], random: np.random.Generator
    ) -> Array:
        """Mostly the constants themselves, and else a little or a lot to either side of them."""
        step, largest = float(float_info(dtype).eps), float(float_info(dtype).max)
        constants = [float(c) for c in self._constants if abs(c) < largest / 4]
        factors = random.choice([1, 1, 1, 1 + step, 1 - step, -1, 0.5, 2], shape)
        return converted(random.choice(constants, shape) * factors, dtype)

    def _integers(
        self,
        style: str,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        run: int,
        random: np.random.Generator,
    ) -> Array:
        info = ml_dtypes.iinfo(dtype)
        least, most = int(info.min), int(info.max)
        if style == "any" and not self._has_counts:
            wide = np.int64 if least else np.uint64
            return converted(random.integers(least, most, shape, wide, endpoint=True), dtype)
        if style == "constants":
            limit = LARGEST_COUNT if self._has_counts and not shape else math.inf
            near = {int(c) + d for c in (*self._constants, *self._sizes) for d in (-1, 0, 1)}
            usable = [n for n in sorted(near) if least <= n <= most and abs(n) <= limit]
            return converted(
                random.choice(np.array(usable, np.int64 if least else np.uint64), shape), dtype
            )
        size = self._sizes[-1] if run < 3 else int(random.choice(self._sizes))
        low, high = {
            "small index": (0, min(size, max(self._sizes[0], 2)) - 1),
            "index": (0, size - 1),
            "signed": (-size - 1, size + 1),
        }.get(style, (-1 if style == "any" else 0, 3))
        if self._has_counts and not shape:
            high = min(high, LARGEST_COUNT)
        return converted(
            random.integers(max(low, least), min(high, most), shape, endpoint=True), dtype
        )


def _may_take_a_count(op: Operation) -> bool:
    if op.dialect == "tf" and op.operands and not op.record.has(ELEMENTWISE):
        return True
    return isinstance(op.record.control, Loop | CountedLoop)


def _floats(style: str, shape: tuple[int, ...], fan_in: int, random: np.random.Generator) -> Array:
    values = random.standard_normal(shape)
    if style in ("weights", "positive"):
        values = values / math.sqrt(fan_in)
    if style.startswith("scaled"):
        values = values * 10.0 ** random.integers(-3, 3)
    if style == "spread":
        values = values * 10.0 ** random.uniform(-3, 3, shape)
    if style.endswith(("positive", "negative")):
        values = abs(values) * (-1 if style == "negative" else 1)
    return np.asarray(values * {"tiny": 1e-3, "large": 1e2}.get(style, 1))


def _numbers_in(value: object) -> list[float]:
    """Those of a scalar, a splat or a short table. Weights hold no thresholds."""
    if isinstance(value, IntegerAttr | FloatAttr):
        return [value.value]
    if isinstance(value, DenseAttr) and (value.is_splat or value.count <= _LARGEST_TABLE):
        with suppress(Error):
            array = np.array(to_array(value).flat[:_LARGEST_TABLE])
            return list((widened(array).real if is_inexact(array.dtype) else array).tolist())
    return []
