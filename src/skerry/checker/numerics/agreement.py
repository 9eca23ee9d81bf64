"""Running two subgraphs, and judging whether their agreement shows enough.

Ordinary inputs never reach a guard against NaN, or a threshold on a computed value. So special
values are tried as well, and a test counts only if each comparison has come out both ways.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Final

import numpy as np

from skerry.checker.numerics.comparing import compare_numbers
from skerry.checker.verdict import EQUIVALENT, UNDECIDED
from skerry.interpreter.execution import Entry
from skerry.interpreter.runtime import Array
from skerry.interpreter.seeded_inputs import RUNS_IN_A_ROUND, SeededInputs
from skerry.interpreter.special_inputs import SIGNED_ZERO
from skerry.ir.attributes import TypeAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.primitives import Primitive
from skerry.ir.records import ELEMENTWISE, READS_SHAPES, REDUCES
from skerry.ir.types import I1, IntegerType, element_type, function_type

_CHOICES: Final[tuple[Primitive, ...]] = ("maximum", "minimum", "clamp")


@dataclass
class Agreement:
    """`status` is that of a verdict, and `summary` says why."""

    status: str
    summary: str
    witness: list[Array] = field(default_factory=list)
    lacks_extra: bool = False
    assumptions: list[str] = field(default_factory=list)
    is_rounded_otherwise: bool = False


def run_both(before: Module, after: Module, seed: int, check_time: Callable[[], None]) -> Agreement:
    """Each module is one function of straight-line code, with one result."""
    found = compare_numbers(
        before, after, seed=seed, locate=False, is_strict=True, on_run=lambda _: check_time()
    )
    if found.status != EQUIVALENT:
        lacks_extra = found.missing_extra is not None
        return Agreement(found.status, found.summary, found.witness or [], lacks_extra)
    seeded = SeededInputs(Entry(before).parameters, (before, after), seed)
    # A CHLO op stands for a decomposition, with all its special cases.
    for module, other in ((before, after), (after, before)):
        if _chlo_ops(other) <= _chlo_ops(module):
            op = _one_sided_decision(module, seeded)
            if op is not None:
                return Agreement(UNDECIDED, f"no input made '{op.name}' go both ways")
    assumptions = found.assumptions + [SIGNED_ZERO] * found.flips_zero
    return Agreement(EQUIVALENT, found.summary, [], False, assumptions, not found.is_exact)


def _chlo_ops(module: Module) -> set[str]:
    return {op.name for op in module.walk("chlo.*")}


def _one_sided_decision(module: Module, seeded: SeededInputs) -> Operation | None:
    """An op with a case that no run reached.

    That is a boolean or an integer with one value in all runs, a choice that never took some
    operand, or a sign that was never zero.
    """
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
    missing = {op: set(range(len(op.operands) if _chooses(op) else 1)) for op in decisions}
    firsts: dict[Operation, object] = {}
    special = (one.arrays for one in seeded.special(rounds=4))
    for arrays in chain(map(seeded.draw, range(4 * RUNS_IN_A_ROUND)), special):
        with suppress(Error):
            values = dict(zip(shown, entry.run(arrays).results, strict=True))
            for op, ways in missing.items():
                result = values[op.result]
                if _chooses(op):
                    ways -= {way for way in ways if np.any(result == values[op.operands[way]])}
                elif op.record.primitive == "sign":
                    ways -= set() if result.all() else {0}
                elif result.size and np.any(result != firsts.setdefault(op, result.flat[0])):
                    ways.clear()
        if not any(missing.values()):
            return None
    return next(op for op, ways in missing.items() if ways)


def _decisions(function: Operation) -> list[Operation]:
    """The ops with cases that depend on the contents of the arguments."""
    varying: set[Value] = set(function.body.arguments)
    found = []
    for op in function.body.ops[:-1]:
        inputs = varying.intersection(op.operands)
        if inputs and not op.record.has(READS_SHAPES):
            varying.update(op.results)
            # An argument is tried on both sides of each constant, so a choice of it is covered.
            if any(value.op for value in inputs) if _chooses(op) else _has_cases(op):
                found.append(op)
    return found


def _chooses(op: Operation) -> bool:
    return op.record.primitive in _CHOICES


def _has_cases(op: Operation) -> bool:
    """Whether `op` computes booleans or signs, or integers, which may stand for a condition."""
    element = element_type(op.result.type) if len(op.results) == 1 else None
    if element is I1:
        is_test = all(element_type(type) is not I1 for type in op.operand_types)
        return is_test or op.record.has(ELEMENTWISE | REDUCES)
    is_integer = isinstance(element, IntegerType) and op.record.has(ELEMENTWISE)
    return is_integer or op.record.primitive == "sign"
