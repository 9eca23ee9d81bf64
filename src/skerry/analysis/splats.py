"""Values that are one known number throughout, however the program spreads it out."""

from __future__ import annotations

import math
from typing import Final, final

from skerry.ir.attributes import Attribute, FloatAttr, IntegerAttr, wrap_integer
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.records import CONSTANT
from skerry.ir.types import F32, I1, FloatType, IntegerType, TensorType, Type, element_type

_DEEPEST: Final = 10
_MOVES: Final = frozenset(["broadcast", "reshape", "transpose", "copy"])
_ARITHMETIC: Final = frozenset(["add", "subtract", "multiply", "divide", "negate", "sqrt", "rsqrt"])
_DIGITS_GIVEN: Final = 1e-6


@final
class Splat:
    """A number, and the coarsest float type that it was rounded to on its way."""

    __slots__ = ("coarsest", "number")

    def __init__(self, number: int | float, coarsest: FloatType | None) -> None:
        self.number = number
        self.coarsest = coarsest

    def is_near(self, literal: int | float) -> bool:
        """Whether a program that said `literal` could have this. A round number must be exact."""
        if self.number == literal:
            return True
        if self.coarsest is None:
            return False
        wanted, found = float(literal), float(self.number)
        if math.isnan(wanted):
            return math.isnan(found)
        rounded = _rounded(wanted, self.coarsest)
        if rounded == found and rounded != 0 and math.isfinite(rounded):
            return True
        is_round = _rounded(wanted, F32) == wanted
        return not is_round and abs(found - wanted) <= _DIGITS_GIVEN * abs(wanted)


def splat_of(value: Value, depth: int = _DEEPEST) -> Splat | None:
    """Sees through broadcasts, reshapes and converts, and scalar arithmetic such as `sqrt(2)`."""
    op = value.op
    if op is None or not depth:
        return None
    primitive = op.record.primitive
    if op.record.has(CONSTANT) or primitive == "constant_like":
        return _stated(op.attrs.get("value"))
    if primitive in _MOVES:
        return splat_of(op.operands[0], depth - 1)
    type = value.type
    if primitive == "convert":
        return _converted(splat_of(op.operands[0], depth - 1), element_type(type))
    if primitive in _ARITHMETIC and isinstance(type, TensorType) and type.shape == ():
        is_float = isinstance(type.element, FloatType)
        return _converted(_computed(op, primitive, depth - 1), type.element) if is_float else None
    return None


def may_give_splat(op: Operation) -> bool:
    """False where `splat_of` is sure to find nothing."""
    primitive = op.record.primitive
    if primitive in _ARITHMETIC:
        type = op.results[0].type
        return isinstance(type, TensorType) and type.shape == ()
    return (
        primitive in _MOVES or primitive in ("constant_like", "convert") or op.record.has(CONSTANT)
    )


def _stated(attribute: Attribute | None) -> Splat | None:
    if isinstance(attribute, FloatAttr):
        return Splat(attribute.value, attribute.type)
    if isinstance(attribute, IntegerAttr):
        return Splat(attribute.value, None)
    if isinstance(attribute, DenseAttr) and attribute.is_splat:
        element = attribute.type.element
        if isinstance(element, FloatType):
            return Splat(element.format.decode(attribute.numbers()[0]), element)
        if isinstance(element, IntegerType):
            return Splat(attribute.numbers()[0], None)
    return None


def _converted(splat: Splat | None, element: Type) -> Splat | None:
    if splat is None:
        return None
    if isinstance(element, FloatType):
        return Splat(_rounded(float(splat.number), element), _coarser(splat.coarsest, element))
    if element is I1:
        return Splat(int(splat.number != 0), None)
    if isinstance(element, IntegerType) and math.isfinite(splat.number):
        whole = int(splat.number)
        return Splat(whole, None) if wrap_integer(whole, element) == whole else None
    return None


def _computed(op: Operation, primitive: str, depth: int) -> Splat | None:
    first = splat_of(op.operands[0], depth)
    last = first if first is None or len(op.operands) == 1 else splat_of(op.operands[1], depth // 2)
    if first is None or last is None:
        return None
    x, y = float(first.number), float(last.number)
    coarsest = _coarser(first.coarsest, last.coarsest)
    if primitive == "negate":
        return Splat(-x, coarsest)
    if primitive == "add" or primitive == "subtract":
        return Splat(x + y if primitive == "add" else x - y, coarsest)
    if primitive == "multiply":
        return Splat(x * y, coarsest)
    if primitive == "divide":
        return Splat(x / y, coarsest) if y != 0 else None
    if x <= 0:
        return None
    return Splat(math.sqrt(x) if primitive == "sqrt" else 1 / math.sqrt(x), coarsest)


def _rounded(number: float, type: FloatType) -> float:
    return type.format.decode(type.format.encode(number))


def _coarser(first: FloatType | None, second: FloatType | None) -> FloatType | None:
    if first is None or second is None:
        return first or second
    return first if first.format.mantissa_bits <= second.format.mantissa_bits else second
