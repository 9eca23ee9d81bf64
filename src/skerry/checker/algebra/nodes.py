"""The graph that arithmetic is decided on. A node is a flat tensor, read through index maps.

Every node runs over its `sizes`. At each place there it takes one element of each operand, or a row
of them if the operand has `own` dimensions, and gives `width` elements. So it knows no shapes:

- an elementwise function, named as in StableHLO, has no rows;
- `reduce`, `fold` and `dot` combine their rows, and a convolution is a `dot` of overlapping ones;
- `concatenate` joins its rows, and `take` picks from the first by the second operand;
- `input` and `constant` have no operands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Final, NamedTuple

import ml_dtypes
import numpy as np

from skerry.checker.algebra.index_maps import Dims, coalesced, count
from skerry.interpreter.numerics import float_info
from skerry.interpreter.runtime import Array

COMMUTATIVE: Final = frozenset(("add", "and", "dot", "maximum", "minimum", "multiply", "or", "xor"))
MOVING: Final = frozenset(("concatenate", "copy", "take"))
CHOOSING: Final = MOVING | {"abs", "maximum", "minimum", "negate", "select"}
"""These give elements of their operands, but for the sign."""
STEPPING: Final = frozenset(("ceil", "floor", "round_nearest_afz", "round_nearest_even", "sign"))
POLYNOMIAL: Final = frozenset(("add", "dot", "multiply", "negate", "subtract"))
CORRECTLY_ROUNDED: Final = frozenset(("add", "convert", "divide", "multiply", "sqrt", "subtract"))
"""Every back end gives the same bits for these."""


@dataclass(frozen=True, eq=False)
class Element:
    """A type of numbers. All floats are held as float64, and integers and booleans as int64.

    `unit` is the largest relative error of rounding to it, and `tiny` the largest absolute one.
    One that `is_opaque` stands for the 64 bits of some other type, which are only moved about.
    """

    dtype: np.dtype[Any]
    bits: int
    low: float
    high: float
    unit: float = 0.0
    tiny: float = 0.0
    is_opaque: bool = False

    @property
    def is_float(self) -> bool:
        return self.unit > 0

    @property
    def is_narrow(self) -> bool:
        return self.is_float and self.bits < 32

    def held(self, array: Array) -> Array:
        if self.is_opaque and array.dtype.kind in "cu":
            return np.ascontiguousarray(array).view(np.int64)
        return array.astype(np.float64 if self.is_float else np.int64, copy=False)

    def rounded(self, array: Array) -> Array:
        """Floats are rounded, and integers wrap."""
        if self.bits == 64:
            return array
        if self.is_float:
            return array.astype(self.dtype).astype(np.float64)
        return np.asarray(((array - int(self.low)) & ((1 << self.bits) - 1)) + int(self.low))


@cache
def element_of(dtype: np.dtype[Any]) -> Element:
    if dtype.kind == "c" or dtype == np.uint64:
        return replace(element_of(np.dtype(np.int64)), is_opaque=True)
    info = float_info(dtype)
    if info is not None:
        # Processors flush to zero only where the exponent is as wide as that of float32.
        tiny = float(info.tiny if info.nexp >= 8 else info.smallest_subnormal)
        return Element(dtype, info.bits, -math.inf, math.inf, float(info.eps) / 2, tiny)
    if dtype.kind == "b":
        return Element(dtype, 1, 0, 1)
    limits = ml_dtypes.iinfo(dtype)
    return Element(dtype, limits.bits, int(limits.min), int(limits.max))


BOOLEAN: Final = element_of(np.dtype(bool))
INDEX: Final = element_of(np.dtype(np.int64))


class View(NamedTuple):
    """The elements of `node` in some order, of which some may be left out or repeated."""

    node: Node
    dims: Dims
    offset: int = 0

    @property
    def size(self) -> int:
        return count(self.dims)


class Operand(NamedTuple):
    node: Node
    offset: int
    strides: tuple[int, ...]
    own: Dims


@dataclass(eq=False, slots=True)
class Node:
    """`inputs` has a bit for each input that it depends on. But for NaN, it lies in its `bounds`.

    `number` is greater than those of its operands. `load` gives the elements of a constant.
    """

    kind: str
    detail: Any
    element: Element
    sizes: tuple[int, ...]
    operands: tuple[Operand, ...] = ()
    width: int = 1
    number: int = 0
    inputs: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    load: Callable[[], Array] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.sizes) * self.width

    @property
    def work(self) -> int:
        """How many elements it reads."""
        rows = [count(operand.own) for operand in self.operands if self.kind != "take"]
        return math.prod(self.sizes) * max([self.width, *rows])

    @property
    def operation(self) -> str:
        """Its kind, or for a reduction the kind that combines the elements."""
        return self.detail if self.kind == "reduce" else self.kind

    @property
    def rounds(self) -> bool:
        kind = self.operation
        is_exact = kind in CHOOSING or kind in STEPPING or kind == "remainder"
        return self.element.is_float and bool(self.operands) and not is_exact

    @property
    def decides(self) -> bool:
        """Whether the slightest change of a float operand can change it by much."""
        is_cut_off = self.kind in STEPPING or self.kind == "remainder" or not self.element.is_float
        return is_cut_off and any(operand.node.element.is_float for operand in self.operands)

    def whole(self) -> View:
        return View(self, coalesced([(self.size, 1)]))

    def view_of(self, operand: Operand) -> View:
        """All that it reads of an operand, in the order of its own elements."""
        dims = coalesced([*zip(self.sizes, operand.strides, strict=True), *operand.own])
        return View(operand.node, dims, operand.offset)


def upstream(roots: Iterable[Node], stops: Container[Node] = ()) -> list[Node]:
    """The roots and all that they use before any of the `stops`, each after its operands."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        for operand in waiting.pop().operands:
            if operand.node not in found and operand.node not in stops:
                found.add(operand.node)
                waiting.append(operand.node)
    return sorted(found, key=lambda node: node.number)
