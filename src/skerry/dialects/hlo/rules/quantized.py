"""The parts of a quantized element type, and the constraints that several ops put on them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from math import inf, isfinite
from typing import NamedTuple

from skerry.ir.diagnostics import Error
from skerry.ir.types import (
    F64,
    DialectType,
    FloatType,
    Type,
    dialect_type,
    element_type,
    float_type,
)

_UNIFORM = r"!quant\.uniform<((i|si|u)(\d+)(?:<[-\d:]+>)?):(\w+)(?::(-?\d+))?, (.*)>"


class Quantization(NamedTuple):
    """`storage` is the stored type with its range. `axis` is None if one scale serves all."""

    storage: str
    is_signed: bool
    width: int
    expressed: FloatType
    axis: int | None
    parameters: tuple[str, ...]

    @property
    def stored_type(self) -> str:
        return self.storage.partition("<")[0]

    @property
    def has_zero_points(self) -> bool:
        return any(":" in parameter for parameter in self.parameters)

    def has_valid_parameters(self) -> bool:
        """Whether the expressed type can hold each scale, and the storage each zero point."""
        if not 0 < self.width <= 32 or not all(self.parameters) or (self.axis or 0) < 0:
            return False
        span = self.storage.partition("<")[2].rstrip(">")
        least = -(1 << self.width - 1) if self.is_signed else 0
        low, high = map(int, span.split(":")) if span else (least, least + (1 << self.width) - 1)
        format = self.expressed.format
        for parameter in self.parameters:
            written, _, zero_point = parameter.partition(":")
            scale = F64.format.decode(int(written, 16)) if written[:2] == "0x" else float(written)
            if not format.decode(1) <= scale < inf or not isfinite(
                format.decode(format.encode(scale))
            ):
                return False
            if not low <= int(zero_point or 0) <= high:
                return False
        return True

    def along(self, axis: int, repeats: int = 1) -> Type:
        """The per-axis type with these parameters, `repeats` times over, on another axis."""
        listed = ",".join(self.parameters * repeats)
        body = f"<{self.storage}:{self.expressed}:{axis}, {{{listed}}}>"
        return dialect_type("quant.uniform", body)


@cache
def quantization(element: Type) -> Quantization | None:
    if not isinstance(element, DialectType):
        return None
    match = re.fullmatch(_UNIFORM, element.text)
    if match is None or match[6].count("{") > 1:
        return None
    storage, sign, width, expressed, axis, parameters = match.groups()
    return Quantization(
        storage,
        sign != "u",
        int(width),
        float_type(expressed),
        None if axis is None else int(axis),
        tuple(parameters.strip("{}").split(",")),
    )


def check_quantized_type(type: Type) -> None:
    element = element_type(type)
    parts = quantization(element)
    if parts is not None and not parts.has_valid_parameters():
        raise Error(f"has a width, axis, scale or zero point out of range in {element}")


def quantized_axis(element: Type) -> int | None:
    parts = quantization(element)
    return None if parts is None else parts.axis


def expressed_type(element: Type) -> Type:
    parts = quantization(element)
    return element if parts is None else parts.expressed


def elements_agree(first: Type, second: Type) -> bool:
    """Whether two element types are the same, but for scales and zero points."""
    if first is second:
        return True
    one, other = quantization(first), quantization(second)
    return (
        one is not None
        and other is not None
        and (one.storage, one.expressed) == (other.storage, other.expressed)
        and (one.axis is None) == (other.axis is None)
    )


def check_quantized_product(
    lhs: Type, rhs: Type, result: Type, check: Callable[[int], None]
) -> None:
    """The element types of a dot or a convolution. `check` gets the axis of a per-axis `rhs`."""
    left, right, out = quantization(lhs), quantization(rhs), quantization(result)
    if left is None and right is None and out is None:
        return
    found = f"but has {lhs}, {rhs} and {result}"
    if right is None or (left is None) != (out is None):
        raise Error(f"needs its rhs alone, or both operands and its result, quantized, {found}")
    if right.axis is not None:
        check(right.axis)
    if left is None or out is None:
        if not lhs is right.expressed is result:
            raise Error(f"needs its lhs and result to be of the type that rhs expresses, {found}")
    elif left.stored_type != right.stored_type:
        raise Error(f"needs operands of one storage type, {found}")
    elif not left.expressed is right.expressed is out.expressed:
        raise Error(f"needs operands and a result of one expressed type, {found}")
    elif right.axis is None and out.axis is not None:
        raise Error(f"cannot give a per-axis result from a per-tensor rhs, {found}")
