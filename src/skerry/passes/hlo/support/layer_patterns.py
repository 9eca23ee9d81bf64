"""The layers of a transformer, in the ways that JAX, Flax and people write them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from skerry.rewrite.tracing import PatternBuilder, Term

_ERFC_EXPONENTIAL = (0.166673735, 0.50005281, 1)
_ERFC_RATIO = (
    *(-29.7377338, 71.7574615, -61.3700523, 17.3069077, -0.709048152),
    *(3.21784306, 1.94741154, 1.12936091, 0.564175904),
)
_ERFC_SHORT_RATIO = (
    9.96231651,
    -20.557188,
    10.9175777,
    1.12711143,
    2.15969706,
    1.11837018,
    0.564396203,
)


def tanh_gelu(b: PatternBuilder, x: Term) -> Term:
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * b.either(x**3, x * x * x))
    return _halved_product(b, x, 1 + b.stablehlo.tanh(inner))


def erf_gelu(b: PatternBuilder, x: Term) -> Term:
    def scaled(y: Term) -> Term:
        return b.either(y / math.sqrt(2), y * math.sqrt(0.5))

    negative = b.through(b.either(scaled(-x), -scaled(x)), "convert")
    twice_cdf = b.either(1 + b.chlo.erf(scaled(x)), b.chlo.erfc(negative), _erfc(b, negative))
    return _halved_product(b, x, b.through(twice_cdf, "convert"))


def _halved_product(b: PatternBuilder, x: Term, y: Term) -> Term:
    return b.either(x * (0.5 * y), 0.5 * x * y, x * y * 0.5, x * y / 2, x * (y / 2))


def _erfc(b: PatternBuilder, x: Term) -> Any:
    """JAX 0.12 writes the function out: with care for `f32`, and shorter for narrower types."""
    h = b.stablehlo

    def polynomial(y: Term, coefficients: tuple[float, ...]) -> Any:
        total: Any = coefficients[0]
        for coefficient in coefficients[1:]:
            total = h.fma(total, y, coefficient)
        return total

    size = h.minimum(h.abs(x), 10.5)
    high = size + 49152 - 49152
    rest = -((size - high) * (size + high))
    reciprocal = 1 / (size + 2)
    ratio = reciprocal * polynomial(reciprocal, _ERFC_RATIO)
    correction = rest * polynomial(rest, _ERFC_EXPONENTIAL)
    tail = h.exponential(-(high * high)) * (ratio + ratio * correction)
    size = h.abs(x)
    reciprocal = 1 / (size + 2)
    ratio = reciprocal * polynomial(reciprocal, _ERFC_SHORT_RATIO)
    tail = b.either(tail, h.exponential(-(size * size)) * ratio)
    return h.select(h.compare(x, 0, "LT"), 2 - tail, tail)


def softmax(b: PatternBuilder, x: Term) -> Term:
    return _softmax(b, x, "convert")


def _softmax(b: PatternBuilder, x: Term, *moves: str) -> Term:
    h = b.stablehlo

    def moved(y: Term) -> Term:
        return b.through(y, *moves)

    def spread(y: Term) -> Term:
        return b.through(y, "broadcast", "reshape", *moves)

    top = h.reduce(moved(x), -math.inf, body=h.maximum)
    top = b.either(h.maximum(-math.inf, top), top)
    weights = h.exponential(b.either(moved(x) - spread(top), x))
    return weights / spread(h.reduce(moved(weights), 0, body=h.add))  # type: ignore[no-any-return]


def layer_norm(
    b: PatternBuilder, x: Term, scale: Term, bias: Term, epsilon: Term, count: Term
) -> Term:
    h = b.stablehlo

    def given() -> Term:
        return b.through(x, "convert")

    def mean(y: Term) -> Term:
        return b.through(_mean(b, y, count))

    def centered() -> Term:
        return given() - mean(given())

    fast = mean(given() ** 2) - mean(given()) ** 2
    slow = mean(b.through(centered(), "convert") ** 2)
    guarded = h.select(b.through(h.compare(b.constant(count), 0, "GT")), slow, math.nan)
    variance = b.either(h.maximum(0, fast), fast, slow, guarded)
    return _normalized(b, centered(), variance, scale, bias, epsilon)


def rms_norm(
    b: PatternBuilder, x: Term, scale: Term, bias: Term, epsilon: Term, count: Term
) -> Term:
    given = b.through(x, "convert")
    squares = _mean(b, b.through(x, "convert") ** 2, count)
    return _normalized(b, b.either(given - 0, given), squares, scale, bias, epsilon)


def _mean(b: PatternBuilder, x: Term, count: Term) -> Term:
    total = b.stablehlo.reduce(b.through(x, "convert"), 0, body=b.stablehlo.add)
    return b.through(total) / b.constant(count)


def _normalized(
    b: PatternBuilder, x: Term, variance: Term, scale: Term, bias: Term, epsilon: Term
) -> Term:
    padded = b.through(variance) + b.constant(epsilon)
    root = b.stablehlo.sqrt(padded)
    factor = b.through(b.either(b.stablehlo.rsqrt(padded), 1 / root))
    plain = b.either(x * factor, x / b.through(root))
    scaled = b.either(
        x * b.through(factor * b.through(scale)),
        b.through(plain, "convert") * b.through(scale),
        plain,
    )
    return b.through(b.either(scaled + b.through(bias), scaled), "convert")


def attention(
    b: PatternBuilder,
    query: Term,
    key: Term,
    value: Term,
    bias: Term,
    mask: Term,
    factor: Term,
    divisor: Term,
    fill: Term,
) -> Term:
    h = b.stablehlo

    def moved(x: Term) -> Term:
        return b.through(x, "transpose", "convert")

    def scaled(x: Term) -> Term:
        return b.either(x * b.constant(factor), x / b.constant(divisor))

    def product(name: str, x: Term, y: Term) -> Term:
        return b.named(name, b.either(h.dot_general(x, y), h.dot_general(y, x)))

    def optional(step: Callable[[Term], Term], x: Term) -> Term:
        return b.either(step(moved(x)), x)

    scores = b.either(
        product("scores", scaled(query), key), optional(scaled, product("scores", query, key))
    )
    spread = ("broadcast", "reshape", "transpose")
    biased = optional(lambda x: x + b.through(bias, "convert", *spread), scores)
    masked = optional(lambda x: h.select(b.through(mask, *spread), x, b.constant(fill)), biased)
    weights = moved(_softmax(b, masked, "transpose", "convert"))
    return b.through(product("output", b.named("weights", weights), value), "transpose")
