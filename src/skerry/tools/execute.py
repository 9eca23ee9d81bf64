"""Comparing two StableHLO modules by running both on XLA, for rewrites that change ops."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from skerry.checker.verdict import DIFFERENT, EQUIVALENT, UNDECIDED, Difference, Verdict, counted
from skerry.frameworks.xla import entry_function, to_callable
from skerry.ir.arrays import dtype_of
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import signature_of
from skerry.ir.symbols import symbol_name
from skerry.ir.types import I1, ComplexType, IntegerType, TensorType, Type

_RUNS = 8


def compare_execution(
    before: Module,
    after: Module,
    *,
    seed: int = 0,
    function: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Verdict:
    """Run `function` of both modules on the same seeded inputs, and compare the results.

    Integers and booleans must be equal. Floats may differ by `atol + rtol * abs(before)`; both
    default to a tolerance for the element type. A NaN equals a NaN.
    """
    if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
        raise Error("a tolerance must be zero or more")
    old, new = entry_function(before, function), entry_function(after, function)
    signature = signature_of(old)
    if signature is not signature_of(new):
        message = f"the signature {signature.text} becomes {signature_of(new).text}"
        return _different(message, old, new, 0)
    programs = to_callable(before, function), to_callable(after, function)
    random = np.random.default_rng(abs(seed))
    runs = _RUNS if signature.inputs else 1
    informative = [False] * len(signature.results)
    for run in range(runs):
        inputs = _inputs(signature.inputs, run, random)
        expected, actual = (program(*inputs) for program in programs)
        for index, (wanted, got) in enumerate(zip(expected, actual, strict=True)):
            mismatch = _mismatch(wanted, got, rtol, atol)
            if mismatch:
                message = f"result {index} differs {mismatch}{_scalars(inputs)}, with seed {seed}"
                return _different(message, old, new, run + 1)
            informative[index] |= wanted.size == 0 or not np.isnan(_widened(wanted)).all()
    coverage = {"runs": runs}
    notes = [f"result {at} was always NaN" for at, seen in enumerate(informative) if not seen]
    if notes and not any(informative):
        return Verdict(UNDECIDED, "every result was NaN in every run", coverage, [])
    summary = f"the results agree on XLA in {counted(runs, 'run')} (seed {seed})"
    return Verdict(EQUIVALENT, summary, coverage, notes)


def _different(message: str, old: Operation, new: Operation, runs: int) -> Verdict:
    difference = Difference(message, old, new)
    difference.function = f"@{symbol_name(old)}"
    return Verdict(DIFFERENT, message, {"runs": runs}, [], difference)


def _inputs(types: tuple[Type, ...], run: int, random: np.random.Generator) -> list[NDArray[Any]]:
    arrays = []
    for type in types:
        assert isinstance(type, TensorType)
        shape = tuple(size or 0 for size in type.shape or ())
        arrays.append(np.asarray(_values(type.element, shape, run, random), dtype_of(type.element)))
    return arrays


def _values(element: Type, shape: tuple[int, ...], run: int, random: np.random.Generator) -> Any:
    """Early runs give all scalar predicates and indices one value, so that each branch is taken."""
    if element is I1:
        return np.full(shape, run == 1) if run < 2 and not shape else random.random(shape) < 0.5
    if isinstance(element, IntegerType):
        bound = min(4, 1 << max(element.width - 1, 0))
        return run % bound if run < 4 and not shape else random.integers(0, bound, shape)
    values = random.standard_normal(shape)
    if isinstance(element, ComplexType):
        return values + 1j * random.standard_normal(shape)
    # Small positive numbers keep logarithms, roots and long products finite.
    return values if run % 2 == 0 else np.abs(values) / 4


def _mismatch(old: NDArray[Any], new: NDArray[Any], rtol: float | None, atol: float | None) -> str:
    default = _default_tolerance(old.dtype)
    if default is None:
        wrong = old != new
    else:
        relative, absolute = (default if each is None else each for each in (rtol, atol))
        wrong = ~np.isclose(_widened(new), _widened(old), relative, absolute, equal_nan=True)
    if not wrong.any():
        return ""
    first = np.unravel_index(np.argmax(wrong), old.shape)
    where = f"in {wrong.sum():,} of {old.size:,} elements, first at {list(map(int, first))}"
    return f"{where if old.shape else 'in value'}: {old[first]} becomes {new[first]}"


def _default_tolerance(dtype: np.dtype[Any]) -> float | None:
    """Half of the digits of a float type; None for any other type."""
    try:
        return math.sqrt(ml_dtypes.finfo(dtype).eps)
    except ValueError:
        return None


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _scalars(inputs: list[NDArray[Any]]) -> str:
    """The values of the arguments that may be predicates."""
    shown = [
        f"argument {index} is {str(array).lower()}"
        for index, array in enumerate(inputs)
        if not array.shape and array.dtype.kind in "biu"
    ]
    return f", when {' and '.join(shown[:8])}" if shown else ""
