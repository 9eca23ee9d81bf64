"""The float64 reference of a module, and what it shows of the module's own rounding errors.

`widened` is the same program with every float in float64. `Reference` runs it beside the original.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Final

import numpy as np

from skerry.build.builder import Builder
from skerry.checker.numerics import tolerances
from skerry.checker.numerics.pairing import precision_of
from skerry.interpreter import numerics
from skerry.interpreter.execution import Entry
from skerry.interpreter.runtime import Array
from skerry.interpreter.tasks import RunError
from skerry.ir.arrays import ConstantConverter, from_array, to_array
from skerry.ir.attributes import ArrayAttr, Attribute, FloatAttr, TypeAttr, float_attr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.symbols import symbol_name
from skerry.ir.types import FloatType, Type, element_type
from skerry.syntax.file_parser import parse_type

Outputs = dict[str, Array]

SINGLE: Final = 2.0**-23
"""The epsilon of float32."""

_FLOATS: Final = re.compile(r"(?<![A-Za-wyz_])(?:b?f16|t?f32|f\d+E\d+M\d+\w*)\b")
_BOUND_TO_TYPES: Final = re.compile(
    r"[bB]itcast|custom_call|next_after|NextAfter|rng|Random|TruncatedNormal|[qQ]uant|XlaCallModule"
)
_NUDGES: Final = 3
_NEIGHBOURS: Final = 24


def widened(
    module: Module, width: int = 64, adjust: Callable[[Attribute, Array], Array] | None = None
) -> Module:
    """A copy whose floats have `width` bits. `adjust` may change the values of each constant.

    An op whose meaning depends on its types, such as a bitcast, keeps them between conversions.
    """

    @cache
    def wide(type: Type) -> Type:
        text = _FLOATS.sub(f"f{width}", type.text)
        return type if text == type.text else parse_type(text)

    def wide_attribute(value: Attribute, name: str) -> Attribute:
        if isinstance(value, TypeAttr):
            return TypeAttr(wide(value.value))
        if isinstance(value, ArrayAttr) and not value.bulky:
            return ArrayAttr([wide_attribute(element, name) for element in value.elements])
        element = (
            wide(element_type(value.type)) if isinstance(value, FloatAttr | ElementsAttr) else None
        )
        if isinstance(value, FloatAttr) and isinstance(element, FloatType) and name == "value":
            return float_attr(value.value, element)
        if isinstance(value, ElementsAttr) and element is not value.type.element:
            if adjust is None:
                return convert(value, wide(value.type.element))
            return from_array(adjust(value, to_array(value)), element)
        return value

    copy, convert = module.clone(), ConstantConverter()
    ops = copy.descendants()
    bound = {
        op: op.operand_types for op in ops if _BOUND_TO_TYPES.search(op.name) and not op.regions
    }
    for op in ops:
        if op not in bound:
            blocks = [block for region in op.regions for block in region.blocks]
            for value in [*op.results, *[one for block in blocks for one in block.arguments]]:
                value.type = wide(value.type)
            changed = {
                name: new
                for name, old in op.attrs.entries.items()
                if (new := wide_attribute(old, name)) is not old
            }
            if changed:
                op.attrs = op.attrs.updated(changed)
    for op, types in bound.items():
        for result in op.results:
            if wide(result.type) is not result.type:
                cast = _convert(Builder.after(op), op, result, wide(result.type))
                result.replace_uses_with(cast.result, except_in=cast)
        for at, type in enumerate(types):
            if wide(type) is not type:
                op.set_operand(at, _convert(Builder.before(op), op, op.operands[at], type).result)
    return copy


def _convert(builder: Builder, user: Operation, value: Value, type: Type) -> Operation:
    return builder.create(
        "tf.Cast" if user.dialect == "tf" else "stablehlo.convert", [value], [type]
    )


class Reference:
    """`run` gives the outputs of a function, which is `own` or a widened copy, on some arrays."""

    def __init__(self, own: Entry, run: Callable[[Entry, list[Array]], Outputs]) -> None:
        self.own = own
        self._run = run
        self._last: tuple[list[Array], Outputs | None] | None = None
        self._widths = [64, 32]
        self._entries: dict[tuple[int, int], Entry] = {}

    @cached_property
    def precision(self) -> float:
        return precision_of(self.own, self.own)

    @property
    def entry(self) -> Entry | None:
        """The widened function that has last run."""
        return self._entries.get((self._widths[0], 0)) if self._widths else None

    def values(self, arrays: list[Array]) -> Outputs | None:
        """The outputs in float64, or else float32. None if some op has no kernel that wide."""
        if self._last is None or not all(map(lambda x, y: x is y, self._last[0], arrays)):
            self._last = arrays, self._widely(arrays)
        return self._last[1]

    def allowed_errors(self, arrays: list[Array], own: Outputs) -> Iterator[Outputs]:
        """How far another program may be from the outputs `own` and be no less accurate.

        First comes what their own error allows, and then what rounding the inputs would do too.
        """
        margin = 3 if self.precision > tolerances.NARROW else 16
        exact = _like(own, self.values(arrays) or {})
        allowed = {}
        for name, array in own.items():
            error = tolerances.distance(array, exact[name])
            if numerics.is_inexact(array.dtype):
                error = (1 + margin) * tolerances.pooled(error, array)
            allowed[name] = error
        yield allowed
        moved = self.sensitivity(arrays, margin * self.precision / (1 + (margin < 16)))
        yield {name: error + moved.get(name, 0) for name, error in allowed.items()}

    def errors_nearby(self, arrays: list[Array], own: Outputs) -> Iterator[Outputs]:
        """Its own errors on more and more inputs that are within a rounding of `arrays`.

        Where two values nearly tie, rounding decides between them, and one run may be lucky.
        """
        worst = {n: np.zeros(one.shape) for n, one in own.items() if numerics.is_inexact(one.dtype)}
        for seed in range(_NEIGHBOURS):
            near = _fitted(self.own, _nudged(arrays, seed, self.precision / 2))
            rounded, exact = self._narrowly(near), self._widely(near)
            if rounded is None or exact is None:
                return
            rounded, exact = _like(own, rounded), _like(own, exact)
            for name, largest in worst.items():
                error = tolerances.magnitude(tolerances.distance(rounded[name], exact[name]))
                worst[name] = np.maximum(largest, error)
            yield {name: 3 * tolerances.pooled(error, own[name]) for name, error in worst.items()}

    def sensitivity(self, arrays: list[Array], step: float) -> Outputs:
        """How far the float outputs move when each input is off by `step`, but for jumps."""
        is_wide = self.values(arrays) is not None
        small = (
            2.0**-36 if is_wide and self._widths[0] == 64 else SINGLE if is_wide else self.precision
        )
        run = self._widely if is_wide else self._narrowly
        middle = self.values(arrays) or run(arrays) or {}
        found = {
            n: np.zeros(one.shape) for n, one in middle.items() if numerics.is_inexact(one.dtype)
        }
        for seed in range(_NUDGES):
            near, far = [
                _like(middle, run(_nudged(arrays, seed, small * n)) or {}) for n in (1, 16)
            ]
            for name, largest in found.items():
                first, second = [
                    tolerances.distance(middle[name], one[name]) for one in (near, far)
                ]
                with np.errstate(over="ignore"):
                    slope = tolerances.magnitude(second) / (16 * small)
                    found[name] = np.maximum(largest, np.where(second > 4 * first, slope, 0))
        return {
            name: step * tolerances.pooled(slope, middle[name]) for name, slope in found.items()
        }

    def constant_errors(self, arrays: list[Array], constants: Collection[Attribute]) -> Outputs:
        """How far the outputs move when these constants are off by half a place."""
        middle = self.values(arrays) or {}
        found = {
            n: np.zeros(one.shape) for n, one in middle.items() if numerics.is_inexact(one.dtype)
        }
        for seed in range(1, 2 + _NUDGES) if constants else ():
            moved = _like(middle, self._widely(arrays, seed, constants) or {})
            for name, largest in found.items():
                found[name] = np.maximum(largest, tolerances.distance(middle[name], moved[name]))
        return {name: 1.5 * tolerances.pooled(error, middle[name]) for name, error in found.items()}

    def _narrowly(self, arrays: list[Array]) -> Outputs | None:
        with suppress(Error):
            return self._run(self.own, _fitted(self.own, arrays))
        return None

    def _widely(
        self, arrays: list[Array], seed: int = 0, constants: Collection[Attribute] = ()
    ) -> Outputs | None:
        random = np.random.default_rng(seed)

        def adjust(value: Attribute, array: Array) -> Array:
            if value not in constants or array.dtype.kind == "c":
                return array
            exact = numerics.widened(array)
            half = np.ldexp(numerics.epsilon(array.dtype) / 2, np.frexp(exact)[1] - 1) * (
                exact != 0
            )
            is_splat = isinstance(value, ElementsAttr) and value.is_splat
            return np.asarray(
                exact + half * random.choice([-1, 1], () if is_splat else exact.shape)
            )

        while self._widths and (self._widths[0] == 64 or self.precision > tolerances.NARROW):
            key = self._widths[0], seed
            try:
                if key not in self._entries:
                    module = widened(self.own.module, key[0], adjust)
                    self._entries[key] = Entry(module, symbol_name(self.own.function))
                return self._run(self._entries[key], _fitted(self._entries[key], arrays))
            except RunError:
                return None
            except Error:
                del self._widths[0]
        return None


def _fitted(entry: Entry, arrays: list[Array]) -> list[Array]:
    pairs = zip(entry.parameters, arrays, strict=True)
    return [array if p.dtype is None else numerics.converted(array, p.dtype) for p, array in pairs]


def _like(own: Outputs, other: Outputs) -> Outputs:
    """The outputs of another run, or where those do not compare, `own` ones."""
    fitting = {
        name: one for name, one in other.items() if name in own and one.shape == own[name].shape
    }
    return own | fitting


def _nudged(arrays: list[Array], seed: int, step: float) -> list[Array]:
    random = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        return [
            np.asarray(numerics.widened(one) * (1 + step * random.standard_normal(one.shape)))
            if numerics.is_inexact(one.dtype)
            else one
            for one in arrays
        ]
