"""Rules that remove arithmetic which does nothing, or say it in fewer ops."""

from __future__ import annotations

import math
from typing import Any

from skerry.analysis.splats import splat_of
from skerry.build.builder import Builder
from skerry.ir.core import Value
from skerry.ir.types import I1, FloatType
from skerry.passes.hlo.rule_sets import RuleSet, element_of
from skerry.rewrite.rewrite_rules import Match

ARITHMETIC_RULES = rule = RuleSet()


def _in_place_of(x: Value, match: Match) -> Value | None:
    return x if x.type is match.root.result.type else None


@rule(lambda b, x: b.either(b.stablehlo.multiply(x, 1), b.stablehlo.divide(x, 1)))
def times_one(b: Builder, x: Value, match: Match) -> Value | None:
    return _in_place_of(x, match)


@rule(lambda b, x: b.either(b.stablehlo.add(x, 0), b.stablehlo.subtract(x, 0)))
def plus_zero(b: Builder, x: Value, match: Match) -> Value | None:
    """Adding +0.0 turns -0.0 into +0.0, which a division would show."""
    zero = splat_of(match.root.operands[match.root.operands[0] is x])
    if zero is None or not isinstance(element_of(x), FloatType):
        return _in_place_of(x, match)
    is_neutral = (math.copysign(1, zero.number) < 0) == (match.root.name == "stablehlo.add")
    return _in_place_of(x, match) if is_neutral else None


@rule(
    lambda b, x: b.either(b.stablehlo.maximum(x, -math.inf), b.stablehlo.minimum(x, math.inf)),
)
def no_bound(b: Builder, x: Value, match: Match) -> Value | None:
    return _in_place_of(x, match)


@rule(lambda b, x: b.either(b.stablehlo.and_(x, 1), b.stablehlo.or_(x, 0)))
def neutral_truth(b: Builder, x: Value, match: Match) -> Value | None:
    return _in_place_of(x, match) if element_of(x) is I1 else None


@rule(lambda b, x: b.stablehlo.negate(b.stablehlo.negate(x)))
def two_negations(b: Builder, x: Value, match: Match) -> Value | None:
    return _in_place_of(x, match)


@rule(lambda b, pred, x: b.stablehlo.select(pred, x, x))
def no_choice(b: Builder, x: Value, match: Match) -> Value | None:
    return _in_place_of(x, match)


@rule(lambda b, x: b.stablehlo.multiply(x, -1))
def times_minus_one(b: Builder, x: Value) -> Value | None:
    """An integer may be part of a shape, and XLA cannot negate while it refines those."""
    return b.stablehlo.negate(x) if isinstance(element_of(x), FloatType) else None


@rule(lambda b, x, exponent: b.stablehlo.power(x, b.constant(exponent)))
def small_power(b: Builder, x: Value, exponent: float) -> Value | None:
    return x if exponent == 1 else b.stablehlo.multiply(x, x) if exponent == 2 else None


@rule(lambda b, x: b.stablehlo.divide(1, b.stablehlo.sqrt(x)), copy=False)
def reciprocal_root(b: Builder, x: Value) -> Value:
    return b.stablehlo.rsqrt(x)


def _logistic(b: Any, x: Any) -> Any:
    h = b.stablehlo
    return h.divide(1, h.add(1, h.exponential(h.negate(x))))


@rule(_logistic, copy=False)
def logistic(b: Builder, x: Value) -> Value:
    return b.stablehlo.logistic(x)
