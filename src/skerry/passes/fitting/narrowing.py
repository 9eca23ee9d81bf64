"""Computing in a narrower integer type where every value is sure to fit."""

from __future__ import annotations

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from skerry.build.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.records import CONSTANT, MOVES_DATA
from skerry.ir.types import I1, IntegerType, TensorType, integer_type
from skerry.passes.hlo.precision_rules import retyped
from skerry.passes.hlo.rule_sets import constant_array, element_of, is_plain, shape_of

_Range = tuple[int, int]
_MONOTONIC: dict[str, Callable[..., int]] = {
    "stablehlo.add": operator.add,
    "stablehlo.subtract": operator.sub,
    "stablehlo.multiply": operator.mul,
    "stablehlo.negate": operator.neg,
    "stablehlo.maximum": max,
    "stablehlo.minimum": min,
    "stablehlo.clamp": lambda low, x, high: min(max(x, low), high),
}
"""Their extremes are at the corners of their operands' ranges."""
_BY_VALUE = ("stablehlo.compare", "stablehlo.convert", "stablehlo.iota", "stablehlo.select")
"""Like those, these care for the values of their integers, and not for their bits."""


def narrow_integers(module: Module, supports: Callable[[Operation], Any]) -> None:
    """Narrow each op that is not supported as it is, and would then be."""
    ranges: dict[Value, _Range] = {}
    for op in module.walk("stablehlo.*"):
        if len(op.results) != 1 or op.regions or not is_plain(op):
            continue
        if isinstance(element_of(op.result), IntegerType):
            ranges[op.result] = _range_of_result(op, ranges)
        is_known = op.name in (*_MONOTONIC, *_BY_VALUE) or op.record.has(MOVES_DATA)
        if is_known and not supports(op):
            _narrow(op, ranges, supports)


def _narrow(
    op: Operation, ranges: dict[Value, _Range], supports: Callable[[Operation], Any]
) -> None:
    values = [x for x in (*op.operands, op.result) if isinstance(element_of(x), IntegerType)]
    wide = max([element_of(x) for x in values], key=lambda type: type.width, default=I1)  # type: ignore[attr-defined]
    assert isinstance(wide, IntegerType)
    values = [x for x in values if element_of(x) is wide]
    # An index is compared with its bounds in its own type, so that must hold those too.
    widths = (32,) if "gather" in op.name or "dynamic" in op.name else (32, 16, 8)
    for narrow in [integer_type(width, wide.prefix) for width in widths if width < wide.width]:
        least, most = _whole_range(narrow)
        if not all(least <= n <= most for x in values for n in _range(x, ranges)):
            return
        b, mark = Builder.before(op), op.previous
        operands = [b.stablehlo.convert(x, narrow) if x in values else x for x in op.operands]
        copy = retyped(b, op, operands, wide, narrow)
        if supports(copy):
            result = b.stablehlo.convert(copy.result, element_of(op.result))
            if op.result in ranges:
                ranges[result] = ranges[op.result]
            op.replace_with(result)
            return
        for unused in reversed(b.ops_since(mark)):
            unused.erase()


def _whole_range(type: Any) -> _Range:
    least = 0 if type.prefix == "ui" or type is I1 else -(1 << type.width - 1)
    return least, least + (1 << type.width) - 1


def _range(value: Value, ranges: dict[Value, _Range]) -> _Range:
    assert isinstance(value.type, TensorType)
    return ranges.get(value) or _whole_range(value.type.element)


def _range_of_result(op: Operation, ranges: dict[Value, _Range]) -> _Range:
    """All of its type, if that is not known or it may wrap around."""
    element, numbers = element_of(op.result), []
    known = [_range(x, ranges) for x in op.operands if isinstance(element_of(x), IntegerType)]
    if op.record.has(CONSTANT):
        array = constant_array(op.result)
        numbers = [int(array.min()), int(array.max())] if array is not None and array.size else []
    elif op.name == "stablehlo.iota":
        size = shape_of(op.result)[op.attributes["iota_dimension"]]
        numbers = [0, size - 1] if size else []
    elif op.name in _MONOTONIC:
        numbers = [_MONOTONIC[op.name](*corner) for corner in product(*known)]
    elif op.name in ("stablehlo.select", "stablehlo.convert") or op.record.has(MOVES_DATA):
        is_data = [op.name == "stablehlo.convert" or element_of(x) is element for x in op.operands]
        given = [x for x, is_one in zip(op.operands, is_data, strict=True) if is_one]
        numbers = [n for x in given for n in _range(x, ranges)] if known else []
    least, most = _whole_range(element)
    fits = numbers and element is not I1 and least <= min(numbers) and max(numbers) <= most
    return (min(numbers), max(numbers)) if fits else (least, most)
