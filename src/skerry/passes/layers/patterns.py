"""The layers of a transformer, in the ways that JAX, Flax and people write them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from skerry.rewrite.tracing import PatternBuilder, Term

# The coefficients of JAX's approximations of erfc, from the highest power down.
_F32_EXPONENTIAL = (0.166673735, 0.50005281, 1)
_F64_EXPONENTIAL = (1 / 6, 0.5, 1)
_F16_RATIO = (-6.2333622, 8.51543521, 0.430059046, 1.32666957, 0.554323196)
_BF16_RATIO = (9.96231651, -20.557188, 10.9175777, 1.12711143, 2.15969706, 1.11837018, 0.564396203)
_F32_RATIO = (
    *(-29.7377338, 71.7574615, -61.3700523, 17.3069077, -0.709048152),
    *(3.21784306, 1.94741154, 1.12936091, 0.564175904),
)
_F64_RATIO = (
    *(-8326578548.853871, -3489516529.409086, 1262398429.547416),
    *(665991060.0791703, -113571582.60808662, -96562370.03658335),
    *(2754780.2173677855, 13126642.36599588, 2203823.5566122746),
    *(-1344487.5543793645, -741302.1317870637, -58763.335742080686),
    *(101528.0768264062, 68197.90038150315, 26777.90760290795),
    *(7884.73724944896, 1881.7766344126214, 377.184422311244),
    *(64.68749760463355, 9.584122681402345, 1.2312883822661311),
)


def tanh_gelu(b: PatternBuilder, x: Term) -> Term:
    factor, cube = math.sqrt(2 / math.pi), b.either(0.044715 * x**3, 0.044715 * x * x * x)
    square = b.either(0.044715 * x**2, 0.044715 * x * x)
    inner = b.either(factor * (x + cube), factor * x * (1 + square))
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
    """JAX 0.12 writes the function out, with more care the wider the type."""
    h = b.stablehlo

    def polynomial(y: Term, coefficients: tuple[float, ...]) -> Any:
        total: Any = coefficients[0]
        for coefficient in coefficients[1:]:
            total = h.fma(total, y, coefficient)
        return total

    def ratio(size: Term, coefficients: tuple[float, ...]) -> Any:
        is_double = coefficients is _F64_RATIO
        reciprocal = 1 / (size + (4 if is_double else 2))
        shifted = reciprocal - 0.140625 if is_double else reciprocal
        return reciprocal * polynomial(shifted, coefficients)

    def narrow(coefficients: tuple[float, ...]) -> Any:
        size = h.abs(x)
        return h.exponential(-(size * size)) * ratio(size, coefficients)

    def wide(
        limit: float, split: int, coefficients: tuple[float, ...], exponential: tuple[float, ...]
    ) -> Any:
        size = h.minimum(h.abs(x), limit)
        high = size + split - split
        rest, plain = -((size - high) * (size + high)), ratio(size, coefficients)
        correction = rest * polynomial(rest, exponential)
        return h.exponential(-(high * high)) * (plain + plain * correction)

    tail = b.either(
        wide(10.5, 3 << 14, _F32_RATIO, _F32_EXPONENTIAL),
        wide(27.5, 3 << 30, _F64_RATIO, _F64_EXPONENTIAL),
        narrow(_BF16_RATIO),
        narrow(_F16_RATIO),
    )
    return h.select(h.compare(x, 0, "LT"), 2 - tail, tail)


def softmax(b: PatternBuilder, x: Term) -> Term:
    return _softmax(b, x, "convert")


def masked_softmax(b: PatternBuilder, x: Term, mask: Term) -> Any:
    """That of `jax.nn.softmax(x, where=mask)`."""
    h = b.stablehlo

    def masked(y: Term, fill: float) -> Any:
        return h.select(b.through(mask, "broadcast", "reshape"), y, fill)

    top = h.reduce(masked(x, -math.inf), -math.inf, body=h.maximum)
    top = b.either(h.maximum(-math.inf, top), top)
    weights = h.exponential(masked(x, -math.inf) - b.through(top))
    terms = b.either(masked(b.through(weights, "convert"), 0), weights)
    total = h.reduce(b.through(terms, "convert"), 0, body=h.add)
    return masked(weights / b.through(total), 0)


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
        b.through(x, "convert") * b.through(factor * b.through(scale)),
        b.through(x, "convert") * b.through(scale) / b.through(root),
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
