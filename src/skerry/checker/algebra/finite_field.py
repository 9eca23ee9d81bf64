"""Exact evaluation at a random point, modulo a prime, after Mirage (Wu et al., OSDI 2025).

Sums, products and quotients are those of the field. `exp` is a power of a root of unity, whose
exponent is computed modulo a second prime, the order of that root. Any other function is a keyed
hash of its operands. So agreement is a proof with a tiny chance of error, and disagreement shows
nothing, since hashes lose true identities.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any, Final

import numpy as np

from skerry.checker.algebra import kernels
from skerry.checker.algebra.cuts import Cut
from skerry.checker.algebra.evaluation import constant_value
from skerry.checker.algebra.graph import neutral_of
from skerry.checker.algebra.nodes import BOOLEAN, COMMUTATIVE, Node, upstream
from skerry.interpreter.runtime import Array

_Q: Final = 1073741789
_P: Final = 2 * _Q + 1
_ROOT: Final = 1234567**2 % _P
_EXPONENTIALS: Final = ("exponential", "exponential_minus_one", "logistic", "tanh")
_IN_ANY_ORDER: Final = ("and", "maximum", "minimum", "or")
_MIXERS: Final = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_LARGE: Final = 4096


def agree(cut: Cut, seed: int, over_reals: bool) -> bool:
    """Whether both sides are equal over the reals, or else apply the same ops to the same values.

    The second holds bit for bit, but for the order in which one sum takes its terms.
    """
    with np.errstate(all="ignore"):
        exponents = _Field(cut, _Q, seed, over_reals, None)
        values = _Field(cut, _P, seed, over_reals, exponents)
        old, new = [values.read(cut.top, at) for at in (0, 1)]
        return bool((old % _P == new % _P).all())


class _Field:
    """The values of a cut's nodes, as uint64. Only a maximum or a minimum may exceed the prime."""

    def __init__(
        self, cut: Cut, prime: int, seed: int, over_reals: bool, exponents: _Field | None
    ) -> None:
        self._cut, self._prime, self._seed = cut, prime, seed
        self._over_reals = over_reals
        self._exponents = exponents
        self._values: dict[Node, Array] = {}

    def read(self, node: Node, at: int) -> Array:
        operand = node.operands[at]
        if operand.node not in self._values:
            for inner in upstream([operand.node]):
                if inner not in self._values:
                    self._values[inner] = self._value(inner)
        return kernels.read(node, operand, self._values[operand.node])

    def _value(self, node: Node) -> Array:
        is_shared = node not in self._cut.olds and node not in self._cut.news
        # What holds for any weights holds for these.
        if node.kind == "input" or (
            node.load and is_shared and node.size > _LARGE and node.element.is_float
        ):
            random = np.random.default_rng([self._seed, self._prime, node.number])
            return random.integers(0, self._prime, (1, node.size), np.uint64)
        if _is_literal(node):
            return self._encoded(constant_value(node.whole()))[None]
        return kernels.flat(node, self._computed(node))

    def _encoded(self, values: Array) -> Array:
        prime = self._prime
        if values.dtype.kind != "f":
            return (values % prime).astype(np.uint64)
        hashed = self._hash("constant", np.where(np.isnan(values), np.nan, values).view(np.uint64))
        if not self._over_reals:
            return hashed
        fractions, exponents = np.frexp(np.where(np.isfinite(values), values, 0))
        whole = (np.ldexp(fractions, 53).astype(np.int64) % prime).astype(np.uint64)
        exact = whole * _powers_of_two(prime)[exponents + 1100] % prime
        return np.where(np.isfinite(values), exact, hashed)

    def _computed(self, node: Node) -> Array:
        kind, prime = node.kind, self._prime
        given = [self.read(node, at) for at in range(len(node.operands))]
        chooser = {"select": 0, "take": 1}.get(kind)
        if chooser is not None and _is_literal(node.operands[chooser].node):
            given[chooser] = given[chooser].astype(np.int64)
            return kernels.move(node, given)
        if kind in ("concatenate", "copy"):
            return kernels.move(node, given)
        if node.operation in _IN_ANY_ORDER:
            return self._in_any_order(node, given)
        given = [one % prime for one in given]
        if kind in ("fold", "take"):
            # Each place in a row has a weight of its own, so that every element shows.
            weights = [self._hash("place", np.arange(x.shape[-1], dtype=np.uint64)) for x in given]
            sums = [_sum(x * w % prime, prime) for x, w in zip(given, weights, strict=True)]
            return self._hash(self._name(node), *sums)
        is_rounded = node.element.is_float and not self._over_reals
        found = None if is_rounded else self._by_algebra(node, given)
        if found is not None:
            return found
        if kind not in COMMUTATIVE and kind != "reduce":
            return self._hash(self._name(node), *given)
        terms = [self._hash("term", one) for one in given]
        total = self._dot(*terms) if kind == "dot" else _sum(sum(terms[1:], terms[0]), prime)
        return self._hash(self._name(node), total)

    def _by_algebra(self, node: Node, given: list[Array]) -> Array | None:
        kind, prime, x, y = node.operation, self._prime, given[0], given[-1]
        source = node.operands[0].node
        if kind == "select":
            return np.asarray((x * given[1] + (prime + 1 - x) * y) % prime)
        if node.element is BOOLEAN:
            return (prime + 1 - x) % prime if kind == "not" else None
        if kind == "add":
            return _sum(x, prime) if node.kind == "reduce" else (x + y) % prime
        if kind in ("negate", "subtract"):
            return np.asarray((prime - y + (x if kind == "subtract" else 0)) % prime)
        if node.kind == "multiply":
            return np.asarray(x * y % prime)
        if kind == "dot":
            # Products of narrow integers wrap only in the type of the result.
            is_ring = node.element.is_float or all(
                o.node.element is node.element for o in node.operands
            )
            return self._dot(x, y) if is_ring else None
        if kind == "convert":
            is_kept = source.element is BOOLEAN or (
                source.element.is_float and node.element.is_float
            )
            return x if is_kept else None
        if not node.element.is_float:
            return None
        if kind == "abs" and source.bounds[0] >= 0:
            return x
        if kind == "divide":
            return np.asarray(x * _power(y, prime - 2, prime) % prime)
        if kind in ("rsqrt", "sqrt"):
            return _power(self._hash("sqrt", x), 1 if kind == "sqrt" else prime - 2, prime)
        if kind in ("log", "log_plus_one"):
            return self._hash("log", (x + np.uint64(kind != "log")) % prime)
        low, high = node.operands[-1].node.bounds
        if kind == "power" and low == high and (2 * low).is_integer():
            base = x if low.is_integer() else self._hash("sqrt", x)
            return _power(base, int(low if low.is_integer() else 2 * low) % (prime - 1), prime)
        if kind in _EXPONENTIALS and self._exponents is not None:
            return _through_exponential(kind, self._exponents.read(node, 0) % _Q)
        return None

    def _in_any_order(self, node: Node, given: list[Array]) -> Array:
        """A sum of scrambled terms, scrambled back: it regroups, and no term can go missing."""
        key = np.uint64(zlib.crc32(node.operation.encode()) + (self._seed << 32) % (1 << 64))
        neutral = node.element.held(np.array([neutral_of(node.operation, node.element)]))
        zero = _scrambled(self._encoded(neutral) ^ key)
        terms = [(_scrambled(one ^ key) - zero).sum(-1, keepdims=True) for one in given]
        return np.asarray(_unscrambled(sum(terms, zero)) ^ key)

    def _dot(self, x: Array, y: Array) -> Array:
        prime = self._prime

        def product(x: Array, y: Array) -> Array:
            """Three products of 16-bit halves, in pieces whose sums float64 holds exactly."""
            total: Any = 0
            for start in range(0, x.shape[-1], 1 << 18):
                a, b = x[..., start : start + (1 << 18)], y[:, start : start + (1 << 18)]
                a1, a0, b1, b0 = [h.astype(float) for h in (a >> 16, a & 65535, b >> 16, b & 65535)]
                sums = (a1 @ b1, (a1 + a0) @ (b1 + b0), a0 @ b0)
                high, both, low = [one.astype(np.uint64) % prime for one in sums]
                middle = both + 2 * prime - high - low
                total = (total + ((high << 16) + middle) % prime * 65536 + low) % prime
            return np.asarray(total)

        return kernels.contract(x, y, product)

    def _name(self, node: Node) -> str:
        """What tells its function from others. Over the reals, all floats are one type."""
        detail = node.detail
        if node.kind == "fold":
            detail = ([result.number for result in detail[1]], detail[2])
        elements = (node.operands[0].node.element, node.element)
        types = ["real" if one.is_float and self._over_reals else one.dtype for one in elements]
        return f"{node.kind} {detail} {types}"

    def _hash(self, name: str, *operands: Array) -> Array:
        state = np.array([zlib.crc32(name.encode()) + (self._seed << 32) % (1 << 64)], np.uint64)
        for operand in operands:
            state = _scrambled(_scrambled(state) + operand)
        return state % self._prime


def _is_literal(node: Node) -> bool:
    """Whether it is a constant whose value no rounding has touched."""
    if node.inputs:
        return False
    return not node.element.is_float or not any(one.rounds for one in upstream([node]))


def _sum(x: Array, prime: int) -> Array:
    return np.asarray(x.sum(-1, keepdims=True) % prime)


def _power(base: Array, exponent: int, prime: int) -> Array:
    found = np.ones_like(base)
    while exponent:
        found = found * base % prime if exponent & 1 else found
        base, exponent = base * base % prime, exponent >> 1
    return found


def _through_exponential(kind: str, exponent: Array) -> Array:
    low, high = _powers_of_root()
    e = np.asarray(high[exponent >> 15] * low[exponent & 32767] % _P)
    if kind.startswith("exponential"):
        return e if kind == "exponential" else (e + (_P - 1)) % _P
    e = e * e % _P if kind == "tanh" else e
    above = e + (_P - 1) if kind == "tanh" else e
    return np.asarray(above * _power((e + 1) % _P, _P - 2, _P) % _P)


@cache
def _powers_of_two(prime: int) -> Array:
    return np.array([pow(2, exponent - 53, prime) for exponent in range(-1100, 1100)], np.uint64)


@cache
def _powers_of_root() -> Sequence[Array]:
    tables = []
    for base in (_ROOT, pow(_ROOT, 1 << 15, _P)):
        table = np.ones(1, np.uint64)
        while len(table) < 1 << 15:
            table = np.concatenate([table, table * pow(base, len(table), _P) % _P])
        tables.append(table)
    return tables


def _scrambled(x: Array) -> Array:
    for mixer in _MIXERS:
        x = (x ^ (x >> 32)) * np.uint64(mixer)
    return np.asarray(x ^ (x >> 32))


def _unscrambled(x: Array) -> Array:
    for mixer in _MIXERS[::-1]:
        x = (x ^ (x >> 32)) * np.uint64(pow(mixer, -1, 1 << 64))
    return np.asarray(x ^ (x >> 32))
