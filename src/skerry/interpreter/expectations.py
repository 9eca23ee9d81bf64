"""The checks in StableHLO's test data: ops of the `check` dialect, and calls of `@check.*`."""

from __future__ import annotations

from typing import Any

import numpy as np

from skerry.interpreter.numerics import is_inexact, widened
from skerry.interpreter.runtime import Array, Step
from skerry.interpreter.tasks import failure
from skerry.ir.arrays import to_array
from skerry.ir.attributes import FloatAttr
from skerry.ir.core import Operation
from skerry.ir.elements import ElementsAttr

_KINDS = ("eq", "expect_eq", "expect_almost_eq", "expect_close")


def is_expectation(op: Operation) -> bool:
    return _name(op).startswith("check.")


def check(step: Step) -> list[Any]:
    op = step.op
    kind = _name(op).removeprefix("check.").removesuffix("_const")
    values = list(step.operands)
    if "value" in op.attrs:
        values.append(to_array(op.attr("value", ElementsAttr)))
    if kind not in _KINDS or [type(value) for value in values] != [np.ndarray] * 2:
        raise op.error(f"cannot run: '{_name(op)}' is not a check of two tensors that Skerry knows")
    actual, expected = values
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        given = [f"{array.dtype}{list(array.shape)}" for array in values]
        raise failure(op, f"failed: got {given[0]}, but expected {given[1]}")
    holds, rule = _compared(op, kind, actual, expected)
    if kind == "eq":
        return [np.array(holds.all())]
    if not holds.all():
        first = tuple(map(int, np.unravel_index(np.argmin(holds), holds.shape)))
        raise failure(
            op,
            f"failed: {holds.size - holds.sum():,} of {holds.size:,} elements are not {rule}, "
            f"first at {list(first)}: got {actual[first]!s}, but expected {expected[first]!s}",
        )
    return []


def _name(op: Operation) -> str:
    return op.string_attr("call_target_name") or op.name


def _compared(op: Operation, kind: str, actual: Array, expected: Array) -> tuple[Array, str]:
    """Which elements pass, and by what rule. A call has no attributes, and wider defaults."""
    if actual.dtype.kind == "c":
        real, rule = _compared(op, kind, actual.real, expected.real)
        return real & _compared(op, kind, actual.imag, expected.imag)[0], rule
    if not is_inexact(actual.dtype):
        return np.asarray(actual == expected), "equal"
    got, wanted = widened(actual), widened(expected)
    same = np.asarray((got == wanted) | (np.isnan(got) & np.isnan(wanted)))
    is_call = op.dialect != "check"
    if kind == "expect_almost_eq":
        stated = op.attrs.get("tolerance")
        limit = stated.value if isinstance(stated, FloatAttr) else (1e-3 if is_call else 1e-4)
        with np.errstate(invalid="ignore"):
            return same | (abs(got - wanted) <= limit), f"within {limit:g}"
    if kind != "expect_close":
        return same, "equal"
    least, most = op.int_attr("min_ulp_difference") or 0, op.int_attr("max_ulp_difference")
    most = (3 if is_call else 1) if most is None else most
    distance = np.where(same, np.uint64(0), _ulps_apart(actual, expected))
    holds = (same | (np.isfinite(got) & np.isfinite(wanted))) & (distance <= most)
    # The lower bound is on the largest distance.
    if distance.size and distance.max() < least:
        return np.zeros_like(holds), f"{least} or more ULP apart"
    return holds, f"within {most} ULP"


def _ulps_apart(first: Array, second: Array) -> Array:
    """How many floats lie between two: the bits of a magnitude count them from zero."""
    bits = f"u{first.dtype.itemsize}"
    a, b = (np.asarray(abs(array)).view(bits).astype(np.uint64) for array in (first, second))
    is_one_sign = np.signbit(widened(first)) == np.signbit(widened(second))
    return np.where(is_one_sign, np.maximum(a, b) - np.minimum(a, b), a + b)
