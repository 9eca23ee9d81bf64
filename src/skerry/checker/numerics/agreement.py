"""Running two subgraphs, and judging whether their agreement shows enough.

Ordinary inputs never reach a guard against NaN, or a threshold on a computed value. So special
values are tried as well, and a test counts only if each comparison has come out both ways.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, Final

import numpy as np

from skerry.checker.numerics.comparing import compare_numbers
from skerry.checker.verdict import DIFFERENT, EQUIVALENT, UNDECIDED
from skerry.interpreter.execution import Entry
from skerry.interpreter.numerics import converted, epsilon, is_inexact, widened
from skerry.interpreter.runtime import Array
from skerry.interpreter.seeded_inputs import RUNS_IN_A_ROUND, SeededInputs
from skerry.ir.attributes import TypeAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.primitives import Primitive
from skerry.ir.records import READS_SHAPES, REDUCES
from skerry.ir.types import I1, element_type, function_type

_MOST_WITNESS_VALUES: Final = 1024
_MOST_SPECIAL_INPUTS: Final = 8
_NAN, _INFINITY = "a NaN", "an infinity"
_ROUGHLY: Final = 1e-2
_CHOICES: Final[tuple[Primitive, ...]] = ("maximum", "minimum", "clamp")


@dataclass
class Agreement:
    """`status` is that of a verdict, and `summary` says why."""

    status: str
    summary: str
    witness: Any = None
    lacks_extra: bool = False


def run_both(before: Module, after: Module, seed: int, is_exact: bool) -> Agreement:
    """Each module is one function of straight-line code, with one result."""
    limit = 0.0 if is_exact else None
    found = compare_numbers(before, after, seed=seed, rtol=limit, atol=limit, locate=False)
    if found.status != EQUIVALENT:
        witness = _as_data(found.witness or [])
        return Agreement(found.status, found.summary, witness, found.missing_extra is not None)
    old, new = Entry(before), Entry(after)
    seeded = SeededInputs(old.parameters, (before, after), seed)
    for arrays, name in _special_inputs(seeded):
        with suppress(Error):
            if not _agree_roughly(old.run(arrays).results[0], new.run(arrays).results[0], name):
                return Agreement(DIFFERENT, f"the two treat {name} differently", _as_data(arrays))
    # A CHLO op stands for a decomposition, with all its special cases.
    for module, other in ((before, after), (after, before)):
        if _chlo_ops(other) <= _chlo_ops(module):
            op = _one_sided_decision(module, seeded, found.runs)
            if op is not None:
                return Agreement(UNDECIDED, f"no input made '{op.name}' go both ways")
    return Agreement(EQUIVALENT, found.summary)


def _special_inputs(seeded: SeededInputs) -> Iterator[tuple[list[Array], str]]:
    """Ordinary inputs with something special in one of them at a time, and what that is."""
    arrays = seeded.draw(1)
    floats = [at for at, array in enumerate(arrays) if is_inexact(array.dtype) and array.size]
    zeros = [np.zeros_like(one) if at in floats else one for at, one in enumerate(arrays)]
    for at in floats[:_MOST_SPECIAL_INPUTS]:
        for value, name in ((np.nan, _NAN), (np.inf, _INFINITY), (-np.inf, _INFINITY)):
            spoiled = arrays[at].copy()
            spoiled.flat[0] = converted(value, spoiled.dtype)
            yield [*arrays[:at], spoiled, *arrays[at + 1 :]], name
            if name == _NAN and len(floats) > 1:
                yield [*zeros[:at], spoiled, *zeros[at + 1 :]], name
    masks = [at for at, array in enumerate(arrays) if array.dtype == bool and array.size > 1]
    for at in masks[:_MOST_SPECIAL_INPUTS]:
        for way in (False, True):
            mask = np.full_like(arrays[at], way)
            yield [*arrays[:at], mask, *arrays[at + 1 :]], f"a mask that is all {str(way).lower()}"


def _agree_roughly(old: Array, new: Array, name: str) -> bool:
    """Infinities that meet give a NaN or not by the order of a sum, so that is left open."""
    if not is_inexact(old.dtype) or old.shape != new.shape:
        return np.array_equal(old, new)
    first, second = widened(old), widened(new)
    finite = np.isfinite(first)
    if not np.array_equal(finite, np.isfinite(second)):
        return False
    if name != _INFINITY and not np.array_equal(np.isnan(first), np.isnan(second)):
        return False
    limit = 4 * epsilon(old.dtype) ** 0.5 * abs(first[finite]).max(initial=1)
    return bool((abs(first[finite] - second[finite]) <= max(limit, _ROUGHLY)).all())


def _chlo_ops(module: Module) -> set[str]:
    return {op.name for op in module.walk("chlo.*")}


def _one_sided_decision(module: Module, seeded: SeededInputs, runs: int) -> Operation | None:
    """A comparison that had one result in all runs, or a choice that never took some operand."""
    probe = module.clone()
    function = probe.functions[0]
    decisions = _decisions(function)
    if not decisions:
        return None
    shown = list(dict.fromkeys(value for op in decisions for value in (op.result, *op.operands)))
    function.body.terminator.set_operands(shown)
    inputs = [argument.type for argument in function.body.arguments]
    signature = function_type(inputs, [value.type for value in shown])
    function.set_attr("function_type", TypeAttr(signature))
    entry = Entry(probe)
    missing = {op: set(range(2 if _compares(op) else len(op.operands))) for op in decisions}
    special = (arrays for arrays, _ in _special_inputs(seeded))
    for arrays in chain(map(seeded.draw, range(max(runs, RUNS_IN_A_ROUND))), special):
        with suppress(Error):
            values = dict(zip(shown, entry.run(arrays).results, strict=True))
            for op, ways in missing.items():
                options = [False, True] if _compares(op) else [values[one] for one in op.operands]
                ways -= {way for way in ways if np.any(values[op.result] == options[way])}
        if not any(missing.values()):
            return None
    return next(op for op, ways in missing.items() if ways)


def _decisions(function: Operation) -> list[Operation]:
    """The comparisons and choices that depend on the contents of the arguments."""
    varying: set[Value] = set(function.body.arguments)
    found = []
    for op in function.body.ops[:-1]:
        inputs = varying.intersection(op.operands)
        if inputs and not op.record.has(READS_SHAPES):
            varying.update(op.results)
            # An argument is tried on both sides of each constant, so a choice of it is covered.
            if _compares(op) or (
                op.record.primitive in _CHOICES and any(value.op for value in inputs)
            ):
                found.append(op)
    return found


def _compares(op: Operation) -> bool:
    """Whether `op` makes booleans of numbers, or asks if all or any of some booleans hold."""
    if len(op.results) != 1 or element_type(op.result.type) is not I1:
        return False
    is_reduction = op.record.has(REDUCES)
    return is_reduction or all(element_type(type) is not I1 for type in op.operand_types)


def _as_data(arrays: list[Array]) -> list[dict[str, Any]] | None:
    return [
        {
            "shape": list(array.shape),
            "type": str(array.dtype),
            "values": [str(value) for value in array.flat[:_MOST_WITNESS_VALUES]],
        }
        for array in arrays
    ] or None
