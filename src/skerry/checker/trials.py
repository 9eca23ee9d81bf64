"""Running two subgraphs, and judging whether their agreement shows enough.

Ordinary inputs never reach a guard against NaN, or a threshold on a computed value. So NaN is
tried as well, and a test counts only if each comparison has come out both ways.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, Final

import numpy as np

from skerry.checker.verdict import DIFFERENT, EQUIVALENT, UNDECIDED
from skerry.interpreter.comparing import compare_numbers
from skerry.interpreter.execution import Entry
from skerry.interpreter.numerics import is_inexact, widened
from skerry.interpreter.runtime import Array
from skerry.interpreter.seeded_inputs import RUNS_IN_A_ROUND, SeededInputs
from skerry.ir.attributes import TypeAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.types import I1, element_type, function_type

_MOST_WITNESS_VALUES: Final = 1024
_MOST_INPUTS_WITH_NAN: Final = 8
_CHOICES: Final = ("maximum", "minimum", "clamp", "Maximum", "Minimum", "ClipByValue")
_SHAPE_QUERIES: Final = ("get_dimension_size", "Rank", "Shape", "ShapeN", "Size")


@dataclass
class Outcome:
    """`status` is that of a verdict, and `summary` says why."""

    status: str
    summary: str
    witness: Any = None
    lacks_extra: bool = False


def run_both(before: Module, after: Module, seed: int) -> Outcome:
    """Each module is one function of straight-line code, with one result."""
    found = compare_numbers(before, after, seed=seed, locate=False)
    if found.status != EQUIVALENT:
        witness = _as_data(found.witness or [])
        return Outcome(found.status, found.summary, witness, found.missing_extra is not None)
    old, new = Entry(before), Entry(after)
    seeded = SeededInputs(old.parameters, (before, after), seed)
    for arrays in _with_nan(seeded):
        with suppress(Error):
            if not _agree_on_nan(old.run(arrays).results[0], new.run(arrays).results[0]):
                return Outcome(DIFFERENT, "the two treat a NaN differently", _as_data(arrays))
    # A CHLO op stands for a decomposition, with all its special cases.
    for module, other in ((before, after), (after, before)):
        if _chlo_ops(other) <= _chlo_ops(module):
            op = _one_sided_decision(module, seeded, found.runs)
            if op is not None:
                return Outcome(UNDECIDED, f"no input made '{op.name}' go both ways")
    return Outcome(EQUIVALENT, found.summary)


def _with_nan(seeded: SeededInputs) -> Iterator[list[Array]]:
    """Ordinary inputs, with a NaN in one of them at a time."""
    arrays = seeded.draw(1)
    floats = [at for at, array in enumerate(arrays) if is_inexact(array.dtype) and array.size]
    for at in floats[:_MOST_INPUTS_WITH_NAN]:
        spoiled = arrays[at].copy()
        spoiled.flat[0] = np.nan
        yield [*arrays[:at], spoiled, *arrays[at + 1 :]]


def _agree_on_nan(old: Array, new: Array) -> bool:
    if not is_inexact(old.dtype):
        return np.array_equal(old, new)
    return np.array_equal(np.isnan(widened(old)), np.isnan(widened(new)))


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
    for arrays in chain(map(seeded.draw, range(max(runs, RUNS_IN_A_ROUND))), _with_nan(seeded)):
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
        kind, inputs = op.name.partition(".")[2], varying.intersection(op.operands)
        if inputs and kind not in _SHAPE_QUERIES:
            varying.update(op.results)
            # An argument is tried on both sides of each constant, so a choice of it is covered.
            if _compares(op) or (kind in _CHOICES and any(value.op for value in inputs)):
                found.append(op)
    return found


def _compares(op: Operation) -> bool:
    is_boolean = len(op.results) == 1 and element_type(op.result.type) is I1
    return is_boolean and all(element_type(type) is not I1 for type in op.operand_types)


def _as_data(arrays: list[Array]) -> list[dict[str, Any]] | None:
    return [
        {
            "shape": list(array.shape),
            "type": str(array.dtype),
            "values": [str(value) for value in array.flat[:_MOST_WITNESS_VALUES]],
        }
        for array in arrays
    ] or None
