"""The layers of a transformer, as JAX, Flax, PyTorch's exporters and people write them."""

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

# Those of XLA's older erfc, which torchax gets from JAX 0.10: below 1, below 2, and above.
_ERFC_SMALL = (
    *(7.85386146e-5, -8.0101937e-4, 0.00518832775, -0.0268538129),
    *(0.112835854, -0.37612626, 1.12837911),
)
_ERFC_MIDDLE = (
    *(0.0232682, -0.138703942, 0.368742466, -0.582473278, 0.621000468),
    *(-0.494451523, 0.340488, -0.274112701, 0.563825965),
)
_ERFC_LARGE = (
    *(-10.477664, 12.9772, -7.49551868, 2.92101908),
    *(-1.01526523, 0.42184633, -0.282076746, 0.564189494),
)
# Those of torch-mlir's erf, which is a ratio of polynomials in the square.
_ERF_ABOVE = (
    *(-2.72614237e-10, 2.77068146e-8, -2.10102394e-6, -5.69250624e-5),
    *(-7.34990637e-4, -2.9546e-3, -0.0160960332),
)
_ERF_BELOW = (-1.45660715e-5, -2.13374049e-4, -0.00168282702, -0.00737332925, -0.0142647391)
_LOWEST = (-3.4028234663852886e38, -1.7976931348623157e308)


def tanh_gelu(b: PatternBuilder, x: Term) -> Term:
    factor, cube = math.sqrt(2 / math.pi), b.either(0.044715 * x**3, 0.044715 * x * x * x)
    square = b.either(0.044715 * x**2, 0.044715 * x * x)
    inner = b.either(factor * (x + cube), factor * x * (1 + square))
    return _halved_product(b, x, 1 + b.stablehlo.tanh(inner))


def erf_gelu(b: PatternBuilder, x: Term) -> Term:
    def scaled(y: Term) -> Term:
        return b.either(y / math.sqrt(2), y * math.sqrt(0.5), y * b.stablehlo.rsqrt(2))

    negative = b.through(b.either(scaled(-x), -scaled(x)), "convert")
    erf = b.either(b.chlo.erf(scaled(x)), rational_erf(b, scaled(x)))
    twice_cdf = b.either(
        1 + erf, b.chlo.erfc(negative), _erfc(b, negative), _piecewise_erfc(b, negative)
    )
    return _halved_product(b, x, b.through(twice_cdf, "convert"))


def _halved_product(b: PatternBuilder, x: Term, y: Term) -> Term:
    return b.either(x * (0.5 * y), 0.5 * x * y, x * y * 0.5, x * y / 2, x * (y / 2))


def _horner(x: Any, coefficients: tuple[float, ...]) -> Any:
    total: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def rational_erf(b: Any, x: Any) -> Any:
    """For f32. With a `Builder` in place of a pattern's, this builds it."""
    bounded = b.stablehlo.clamp(-4, x, 4)
    square = bounded * bounded
    ratio = bounded * _horner(square, _ERF_ABOVE) / _horner(square, _ERF_BELOW)
    return b.stablehlo.clamp(-1, ratio, 1)


def _piecewise_erfc(b: PatternBuilder, x: Term) -> Any:
    h = b.stablehlo
    square, size = x * x, h.abs(x)
    exponent, inverse = -square, 1 / square
    series = [_horner(inverse, coefficients) for coefficients in (_ERFC_MIDDLE, _ERFC_LARGE)]
    tail = h.exponential(exponent) * (1 / size) * h.select(h.compare(size, 2, "LT"), *series)
    tail = h.select(h.compare(exponent, -88.7228394, "LT"), 0, tail)
    far = h.select(h.compare(x, 0, "LT"), 2 - tail, tail)
    return h.select(h.compare(h.abs(x), 1, "LT"), 1 - x * _horner(x * x, _ERFC_SMALL), far)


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
    plain = weights / spread(h.reduce(moved(weights), 0, body=h.add))
    # PyTorch's attention gives zeros for a row that is all -inf: by a test, or as we import it.
    is_finite = ~spread(h.compare(moved(x), -math.inf, "EQ"))
    is_masked = spread(~spread(h.reduce(spread(is_finite), 0, body=h.or_)))
    bounded = h.exponential(moved(x) - spread(h.maximum(spread(top), b.either(*_LOWEST))))
    total = h.maximum(spread(h.reduce(moved(bounded), 0, body=h.add)), 1)
    guarded = b.either(h.select(is_masked, 0, moved(plain)), bounded / spread(total))
    return b.either(plain, b.named("guarded", guarded))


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
    second_bias: Term,
    mask: Term,
    factor: Term,
    divisor: Term,
    fill: Term,
) -> Term:
    h = b.stablehlo

    def moved(x: Term) -> Term:
        return b.through(x, "transpose", "reshape", "convert")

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
    biased = b.either(
        biased,
        moved(moved(scores) + b.through(bias, "convert", *spread))
        + b.through(second_bias, "convert", *spread),
    )
    masked = optional(lambda x: h.select(b.through(mask, *spread), x, b.constant(fill)), biased)
    weights = moved(_softmax(b, masked, "transpose", "reshape", "convert"))
    return b.through(product("output", b.named("weights", weights), value), "transpose")
