"""Plain StableHLO for the ops that only MHLO has, which come as custom calls that only XLA knows.

TensorFlow's wheel has no pass that expands them, and lowering must not need jaxlib.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from skerry.build.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.types import F32, F64, I32, FloatType, element_type
from skerry.passes.tf.lowering.values import static_shape


def expand_custom_calls(program: Module) -> None:
    """This may leave a `chlo.erfc`, which the wheel does expand."""
    for op in program.walk("stablehlo.custom_call"):
        target = op.string_attr("call_target_name") or ""
        with Builder.before(op) as builder:
            builder.dialect = "stablehlo"
            if target == "mhlo.topk":
                op.replace_with(_top_k(op, builder.stablehlo))
            elif target in _FUNCTIONS and isinstance(
                old := element_type(op.result.type), FloatType
            ):
                x = (
                    op.operands[0]
                    if old.width >= 32
                    else builder.stablehlo.convert(op.operands[0], F32)
                )
                y = _FUNCTIONS[target](builder, x)
                op.replace_with(y if old.width >= 32 else builder.stablehlo.convert(y, old))


def _top_k(op: Operation, hlo: Any) -> list[Value]:
    """XLA knows this pattern, and makes its own faster op of it."""
    x, shape = op.operands[0], static_shape(op.operands[0]) or ()
    order = "TOTALORDER" if isinstance(element_type(x.type), FloatType) else None
    rows = hlo.sort(
        [x, hlo.iota(shape, len(shape) - 1, I32)],
        lambda first, second, _, __: hlo.compare(first, second, "GT", order),
        len(shape) - 1,
        is_stable=True,
    )
    return [hlo.slice(row, [0] * len(shape), static_shape(op.results[0])) for row in rows]


def _near_zero(b: Builder, x: Value, limit: float, inside: Value, outside: Value) -> Value:
    hlo = b.stablehlo
    return hlo.select(hlo.compare(hlo.abs(x), limit, "LT"), inside, outside)


def _erf(b: Builder, x: Value) -> Value:
    """Near zero, `1 - erfc` has lost its digits, and the Taylor series converges quickly."""
    series: Any = 0.0
    square, hlo = x * x, b.stablehlo
    for n in reversed(range(12 if element_type(x.type) is F64 else 6)):
        term = (-1) ** n * 2 / math.sqrt(math.pi) / math.factorial(n) / (2 * n + 1)
        series = term if isinstance(series, float) and not series else square * series + term
    return _near_zero(b, x, 0.5, x * series, hlo.sign(x) * (1 - b.chlo.erfc(hlo.abs(x))))


def _asinh(b: Builder, x: Value) -> Value:
    hlo = b.stablehlo
    size = hlo.abs(x)
    small = hlo.log_plus_one(size + x * x / (hlo.sqrt(x * x + 1) + 1))
    large = hlo.log(size) + hlo.log_plus_one(hlo.sqrt(1 / (x * x) + 1))
    return hlo.sign(x) * _near_zero(b, x, 1, small, large)


def _acosh(b: Builder, x: Value) -> Value:
    hlo = b.stablehlo
    small = hlo.log_plus_one(x - 1 + hlo.sqrt(x - 1) * hlo.sqrt(x + 1))
    return _near_zero(b, x, 1e9, small, hlo.log(x) + math.log(2))


def _half_exp(b: Builder, x: Value) -> Value:
    """Squaring last keeps it finite as long as the result is."""
    root = b.stablehlo.exponential(x * 0.5)
    return root * 0.5 * root


def _sinh(b: Builder, x: Value) -> Value:
    small = (b.stablehlo.exponential_minus_one(x) - b.stablehlo.exponential_minus_one(-x)) * 0.5
    return _near_zero(b, x, 1, small, _half_exp(b, x) - _half_exp(b, -x))


def _other_side(b: Builder, x: Value) -> Value:
    return b.stablehlo.sqrt((1 - x) * (1 + x))


_FUNCTIONS: dict[str, Callable[[Builder, Value], Value]] = {
    "mhlo.acos": lambda b, x: b.stablehlo.atan2(_other_side(b, x), x),
    "mhlo.acosh": _acosh,
    "mhlo.asin": lambda b, x: b.stablehlo.atan2(x, _other_side(b, x)),
    "mhlo.asinh": _asinh,
    "mhlo.atanh": lambda b, x: (b.stablehlo.log_plus_one(x) - b.stablehlo.log_plus_one(-x)) * 0.5,
    "mhlo.cosh": lambda b, x: _half_exp(b, x) + _half_exp(b, -x),
    "mhlo.erf": _erf,
    "mhlo.sinh": _sinh,
}
