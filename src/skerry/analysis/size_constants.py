"""Finding where tracing has left the size of an axis behind as a number, as in `x / len(x)`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Final, NamedTuple, final

from skerry.analysis.carried_sizes import CarriedSizes, Reach
from skerry.ir.axes import axis_sizes
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr
from skerry.ir.records import CONSTANT, ELEMENTWISE, MOVES_DATA, REDUCES
from skerry.ir.types import FloatType, IntegerType, element_type

_KEEP_THE_NUMBER: Final = ("broadcast", "convert", "copy", "negate", "reshape", "transpose")
_SCALING: Final = ("divide", "multiply")
_MOST_FACTS: Final = 16
"""A loop could make new numbers for ever."""


class _Fact(NamedTuple):
    """A value may be a splat of plus or minus `number`.

    With a `division`, it is instead a splat of anything that this op has divided by `number`.
    """

    number: float
    division: Operation | None = None


@final
class SizeConstants:
    """It follows the splats in `root` through broadcasts, scalar arithmetic, calls and loops."""

    def __init__(self, root: Operation, carried: CarriedSizes) -> None:
        self._carried = carried
        self._facts: dict[Value, list[_Fact]] = {}
        ops = root.descendants()
        self._targets = carried.links(ops)[1]
        pending = [(op.results[0], _Fact(number)) for op in ops if (number := _splat(op))]
        while pending:
            value, fact = pending.pop()
            known = self._facts.setdefault(value, [])
            if fact not in known and len(known) < _MOST_FACTS:
                known.append(fact)
                pending += self._consequences(value, fact)

    def scaling_ops(self, reach: Reach, size: int) -> dict[Operation, float]:
        """The ops that seem to scale by the `size` of the axis of `reach`, each with its number."""
        found: dict[Operation, float] = {}
        values = reach.values()
        # Another axis of that size explains its root, as in attention. GELU has the root of 2.
        has_twin = any(axis_sizes(value.type).count(size) > 1 for value in values)
        roots = [math.sqrt(size)] if size > 4 and not has_twin else []
        for value in values:
            # The gradient of a mean over all axes has the number of elements instead.
            sizes: list[float] = [size, _count(value), *roots] if size > 1 else [size]
            op = value.op
            scaled = op.operands if op is not None and self._scaling(op) else ()
            for source in (value, *scaled):
                for number, division in self._facts.get(source, ()):
                    if division is not None and _is_among(number, sizes, source):
                        found[division] = number
            if op is not None and scaled and (factor := self._factor(op, sizes)):
                found[op] = factor
            # Where the gradient of a mean has been folded, a splat goes straight into a product.
            for number in self._numbers(value):
                if _is_among(1 / number, [n for n in sizes if n > 2], value):
                    found |= dict.fromkeys(filter(_combines_elements, value.users), number)
        return found

    def _factor(self, op: Operation, sizes: list[float]) -> float | None:
        """The size or reciprocal by which `op` scales. Programs often multiply by 1, 2 or 1/2."""
        for index, operand in enumerate(op.operands[:2]):
            # A mean over other axes explains its divisor, which may equal the count by chance.
            averaged = _reduced_count(op.operands[1 - index])
            suspects = [sizes[0], *(size for size in sizes[1:] if size != averaged)]
            large = [size for size in suspects if size > 2]
            is_divisor = index == 1 and self._scaling(op) == "divide"
            for number in self._numbers(operand):
                if _is_among(number, suspects if is_divisor else large, operand):
                    return number
                if _is_among(1 / number, large, operand):
                    return number
        return None

    def _numbers(self, value: Value) -> list[float]:
        return [fact.number for fact in self._facts.get(value, ()) if fact.division is None]

    def _scaling(self, op: Operation) -> str:
        mapped = self._carried.axis_map(op)
        primitive = op.record.primitive or (mapped.scales_like if mapped else "")
        return primitive if primitive in _SCALING and len(op.operands) == 2 else ""

    def _consequences(self, value: Value, fact: _Fact) -> Iterator[tuple[Value, _Fact]]:
        for target in self._targets.get(value, ()):
            yield target, fact
        for op, index in value.uses:
            if op.record.primitive in _KEEP_THE_NUMBER and index == 0 and op.results:
                yield op.results[0], fact
            elif scaling := self._scaling(op):
                result, is_divisor = op.results[0], scaling == "divide" and index == 1
                is_scalar = not axis_sizes(result.type)
                if fact.division is not None:
                    if is_scalar and not is_divisor:
                        yield result, fact
                    continue
                if is_divisor and (is_scalar or self._numbers(op.operands[0])):
                    yield result, _Fact(fact.number, op)
                for other in self._numbers(op.operands[1 - index]):
                    first, second = (other, fact.number) if index else (fact.number, other)
                    number = first / second if scaling == "divide" else first * second
                    if 0 < number < math.inf:
                        yield result, _Fact(number)


def _splat(op: Operation) -> float | None:
    """The magnitude of the one real number that `op` gives, unless it is zero or not finite."""
    value = op.attrs.get("value")
    if not op.record.has(CONSTANT) and op.record.primitive != "constant_like":
        return None
    if isinstance(value, DenseAttr) and value.is_splat:
        from skerry.ir.arrays import to_array

        try:
            number = abs(complex(to_array(value).flat[0])) if value.count else 0
        except Error:  # NumPy lacks a few element types, such as i3.
            return None
    else:
        given = op.attributes.get("value") if op.record.primitive else None
        number = abs(given) if isinstance(given, (int, float)) else 0
    return number if 0 < number < math.inf else None


def _is_among(number: float, sizes: list[float], value: Value) -> bool:
    """A constant has been rounded to the precision of `value`."""
    element = element_type(value.type)
    if isinstance(element, IntegerType):
        return number in sizes
    tolerance = 2**-8 if isinstance(element, FloatType) and element.width < 32 else 1e-6
    return any(math.isclose(number, size, rel_tol=tolerance) for size in sizes)


def _count(value: Value) -> int:
    """The number of elements, or 0 if it is unknown."""
    sizes = axis_sizes(value.type)
    return math.prod(size or 0 for size in sizes) if sizes else 0


def _reduced_count(value: Value) -> int:
    """How many elements went into each of `value`, if it comes from a reduction."""
    op = value.op
    while op is not None and op.record.primitive in _KEEP_THE_NUMBER:
        op = op.operands[0].op
    if op is None or not op.record.has(REDUCES):
        return 0
    return _count(op.operands[0]) // max(_count(op.results[0]), 1)


def _combines_elements(op: Operation) -> bool:
    record = op.record
    is_plain = record.has(ELEMENTWISE) or record.has(MOVES_DATA) or bool(record.primitive)
    return not (is_plain or op.is_terminator or record.control is not None)
