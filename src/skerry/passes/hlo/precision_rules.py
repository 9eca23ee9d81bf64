"""Rules that take back the f64 which exporters put around the arithmetic of an f32 model.

Arithmetic that is in f64 for its accuracy, such as a sum or a chain of ops, stays.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from skerry.analysis.splats import splat_of
from skerry.build.builder import Builder
from skerry.ir.core import Operation, Value
from skerry.ir.records import MOVES_DATA, REDUCES
from skerry.ir.types import F32, F64, TensorType, Type, tensor_type
from skerry.passes.hlo.rule_sets import (
    RuleSet,
    constant_array,
    element_of,
    is_plain,
    shape_of,
    spread_constant,
)
from skerry.rewrite.rewrite_rules import Match

EXACT_RULES = exact_rule = RuleSet()
ROUNDING_RULES = rule = RuleSet()

_ROUNDED_ONCE = ("add", "subtract", "multiply", "divide", "sqrt")
"""f64 has over twice the digits of f32, so rounding through it gives the same bits."""
_EXACT = ("abs", "negate", "maximum", "minimum", "clamp")
_DEEPEST = 8


def _to_single(b: Any, wide: Any) -> Any:
    return b.stablehlo.convert(wide, F32)


@exact_rule(_to_single)
def one_op_in_double(b: Builder, wide: Value) -> Value | None:
    op = wide.op
    if op is None or element_of(wide) is not F64 or not is_plain(op) or wide.use_count > 1:
        return None
    is_rounded = op.record.primitive in _ROUNDED_ONCE
    is_same = all(map(_is_single, op.operands)) if is_rounded else _is_single(wide)
    return _in_single(b, wide, {}) if is_same and op.operands else None


@exact_rule(lambda b, x, y: b.stablehlo.compare(x, y))
def compared_in_double(b: Builder, x: Value, y: Value, match: Match) -> Value | None:
    if element_of(x) is not F64 or not (_is_single(x) and _is_single(y)):
        return None
    return retyped(b, match.root, [_in_single(b, one, {}) for one in (x, y)], F64, F32).result


def _scaled_in_double(b: Any, x: Any, factor: Any) -> Any:
    h, wide = b.stablehlo, b.stablehlo.convert(x, F64)
    scaled = b.either(h.multiply(wide, b.constant(factor)), h.divide(wide, b.constant(factor)))
    return _to_single(b, b.named("scaled", scaled))


@rule(_scaled_in_double)
def scaled_in_double(b: Builder, x: Value, factor: float, scaled: Value) -> Value | None:
    """A Python number is an f64. Rounding a factor adds half a unit in the last place."""
    is_safe = element_of(x) is F32 and 1e-37 < abs(factor) < 1e38 and scaled.use_count == 1
    return _in_single(b, scaled, {}) if is_safe else None


def _variance_in_double(b: Any, x: Any, axes: Any, count: Any) -> Any:
    h, wide = b.stablehlo, b.stablehlo.convert(x, F64)

    def mean(y: Any) -> Any:
        total = b.through(h.reduce(y, 0, axes, body=h.add), "broadcast", "reshape")
        return b.through(h.divide(total, b.constant(count)), "broadcast", "reshape")

    centered = h.subtract(wide, mean(wide))
    return _to_single(b, b.named("variance", mean(h.multiply(centered, centered))))


@rule(_variance_in_double, copy=False)
def variance_in_double(b: Builder, x: Value, axes: list[int], variance: Value) -> Value | None:
    """torch-mlir's norms. They center with a mean in f32, which already bounds their accuracy."""
    sums = [op for op in x.users if op.name == "stablehlo.reduce" and _combines(op, ("add",))]
    has_mean = element_of(x) is F32 and any(op.attributes["dimensions"] == axes for op in sums)
    return _in_single(b, variance, {}) if has_mean else None


def _is_single(value: Value, depth: int = _DEEPEST) -> bool:
    """Whether f32 is sure to hold each element of an f64 value."""
    op, array = value.op, constant_array(value)
    if array is not None:
        with np.errstate(over="ignore"):
            return np.array_equal(array.astype(np.float32), array, equal_nan=True)
    if op is None or not depth or not is_plain(op) or len(op.results) != 1:
        return False
    if op.name == "stablehlo.convert":
        return element_of(op.operands[0]) is F32
    is_exact = op.record.has(MOVES_DATA) or op.record.primitive in _EXACT
    if is_exact or op.name == "stablehlo.select" or _combines(op, ("maximum", "minimum")):
        # The magnitude of a complex number has no such operand, and is not exact.
        doubles = [x for x in op.operands if element_of(x) is F64]
        return bool(doubles) and all(_is_single(x, depth - 1) for x in doubles)
    return False


def _combines(op: Operation, primitives: tuple[str, ...]) -> bool:
    """Whether `op` is a reduction by one of these."""
    if not op.record.has(REDUCES) or len(op.body.ops) != 2:
        return False
    step = op.body.ops[0]
    is_whole = set(step.operands) == set(op.body.arguments)
    return (
        is_whole and step.record.primitive in primitives and step.results == op.body.ops[1].operands
    )


def _in_single(b: Builder, value: Value, done: dict[Value, Value]) -> Value:
    """Compute an f64 value again in f32, from the converts and constants that it comes from."""
    op = value.op
    if value in done or op is None or element_of(value) is not F64:
        return done.get(value, value)
    array, splat = constant_array(value), splat_of(value)
    if array is not None:
        done[value] = spread_constant(b, array, shape_of(value), F32)
    elif splat is not None and None not in shape_of(value):
        done[value] = b.stablehlo.constant(float(splat.number), F32, shape_of(value))
    elif op.name == "stablehlo.convert":
        done[value] = b.stablehlo.convert(op.operands[0], F32)
    else:
        done[value] = retyped(b, op, [_in_single(b, x, done) for x in op.operands], F64, F32).result
    return done[value]


def retyped(b: Builder, op: Operation, operands: list[Value], old: Type, new: Type) -> Operation:
    """A copy of `op` on these operands, with `new` for `old` in its results and its regions."""
    copy = b.insert(op.clone())
    copy.set_operands(operands)
    for inner in [copy, *copy.descendants()]:
        arguments = [x for region in inner.regions for x in region.entry.arguments]
        for value in (*inner.results, *arguments):
            if isinstance(value.type, TensorType) and value.type.element is old:
                value.type = tensor_type(value.type.shape, new)
    return copy
