"""Taking a change of precision out of two modules, so that all else can be compared exactly."""

from __future__ import annotations

import ml_dtypes
import numpy as np

from skerry.build.builder import Builder
from skerry.checker.numerics.reference import widened
from skerry.interpreter.numerics import converted
from skerry.interpreter.runtime import Array
from skerry.ir.arrays import dtype_of, from_array, to_array
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import ElementsAttr, ResourceAttr
from skerry.ir.functions import signature_of
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import symbol_name, visibility
from skerry.ir.types import F32, FloatType, Type, integer_type

_GLIMPSE = 64
_LEAST_MASK = 1e9
_SLACK = 1 + 1e-4


def without_precision(before: Module, after: Module) -> tuple[Module, Module]:
    """Copies that compute in f32, in which a constant and its rounding are the same constant."""
    if _signatures(before) != _signatures(after):
        return before, after
    after = after.clone()
    _restore_quantized(before, after)
    narrow = {
        value
        for value in _constants(after).values()
        if isinstance(value.type.element, FloatType) and value.type.element.width < 32
    }
    elements = sorted({value.type.element for value in narrow}, key=lambda type: type.text)
    copies, roundings = [before.clone(), after], {}
    # Only old constants count as rounded, so that a new one in f32 is always a difference.
    for value in set(_constants(before).values()):
        for element in elements if value.type.element is F32 else ():
            if (rounded := _rounded(value, element)) in narrow:
                roundings[value] = rounded
    for copy in copies:
        for op, value in _constants(copy).items():
            if value in roundings:
                op.set_attr("value", roundings[value])
    old, new = [widened(copy, 32) for copy in copies]
    for op in (*old.descendants(), *new.descendants()):
        is_convert = op.record.primitive == "convert" and not op.attrs.entries
        if is_convert and op.operands[0].type is op.result.type:
            op.replace_with(op.operands[0])
    return old, new


def _signatures(module: Module) -> dict[str | None, Type]:
    public = [op for op in module.functions if visibility(op) != "private"]
    return {symbol_name(op): signature_of(op) for op in public}


def _constants(module: Module) -> dict[Operation, ElementsAttr]:
    found = {op: _stated(op) for op in module.descendants()}
    return {op: value for op, value in found.items() if value is not None}


def _stated(op: Operation | None) -> ElementsAttr | None:
    value = op.attrs.get("value") if op is not None and op.record.has(CONSTANT) else None
    is_elided = isinstance(value, ResourceAttr) and value.is_elided
    return value if isinstance(value, ElementsAttr) and not is_elided else None


def _rounded(value: ElementsAttr, element: Type) -> ElementsAttr | None:
    """The nearest constant of that type. None if it vanishes, or overflows and is no mask."""
    array, dtype = to_array(value), dtype_of(element)
    largest = float(ml_dtypes.finfo(dtype).max)
    stored = array[(slice(1),) * array.ndim] if value.is_splat else array
    is_beyond = np.isfinite(stored) & (abs(stored) > largest)
    rounded = converted(np.where(is_beyond, np.sign(stored) * largest, stored), dtype)
    if (abs(stored[is_beyond]) < _LEAST_MASK).any() or (stored.any() and not rounded.any()):
        return None
    return from_array(np.broadcast_to(rounded, array.shape))


def _restore_quantized(before: Module, after: Module) -> None:
    """Replace int8 times scales by the old weights, if each is the nearest step to its own."""
    old = set(_constants(before).values())
    weights: dict[Type, list[tuple[ElementsAttr, Array]]] = {}
    for value in old:
        if value.type.element is F32 and not value.is_splat:
            weights.setdefault(value.type, []).append((value, to_array(value)))
    for op in after.descendants():
        stored = _quantized(op)
        if stored is None or stored[0] in old:
            continue
        steps, scales = to_array(stored[0]), stored[1]
        glimpse = steps.flat[:_GLIMPSE] * scales.flat[:_GLIMPSE]
        fitting = [
            (float(abs(array - steps * scales).max()), number)
            for number, (_, array) in enumerate(weights.get(op.result.type, []))
            if (abs(array.flat[:_GLIMPSE] - glimpse) <= scales.flat[:_GLIMPSE]).all()
            and (abs(array - steps * scales) <= scales * (_SLACK / 2)).all()
            and scales.max() <= abs(array).max() / 127 * _SLACK
        ]
        if fitting:
            attrs = op.attrs.updated({"value": weights[op.result.type][min(fitting)[1]][0]})
            builder = Builder.before(op)
            op.replace_with(builder.create(f"{op.dialect}.constant", [], op.result_types, attrs))


def _quantized(op: Operation) -> tuple[ElementsAttr, Array] | None:
    """The integers, and the scale of each, if `op` multiplies the two."""
    if op.record.primitive != "multiply":
        return None
    integers, spread = op.operands
    steps, scales = _constant_under(integers, "convert"), _constant_under(spread, "broadcast")
    if steps is None or scales is None or steps.type.element is not integer_type(8):
        return None
    assert spread.op is not None
    axes, shape = spread.op.attributes.get("broadcast_dimensions"), to_array(steps).shape
    if axes is None or list(axes) != sorted(axes):
        return None
    others = tuple(axis for axis in range(len(shape)) if axis not in axes)
    return steps, np.broadcast_to(np.expand_dims(to_array(scales), others), shape)


def _constant_under(value: Value, primitive: str) -> ElementsAttr | None:
    op = value.op
    return _stated(op.operands[0].op) if op and op.record.primitive == primitive else None
