"""Judging a pass that replaces every op, as a lowering does, by running both modules."""

from __future__ import annotations

from skerry.checker.verdict import EQUIVALENT, TESTED, UNDECIDED, Verdict
from skerry.ir.core import Module, Operation
from skerry.ir.functions import has_body, signature_of
from skerry.ir.symbols import symbol_name, visibility
from skerry.ir.types import leaf_types


def check_by_running(before: Module, after: Module, avoid_nans: bool) -> Verdict:
    from skerry.checker.numerics.comparing import compare_numbers

    functions = [op for op in before.functions if visibility(op) != "private" and has_body(op)]
    twins = {symbol_name(op): op for op in after.functions}
    names = [symbol_name(op) for op in functions]
    for function in functions:
        twin = twins.get(symbol_name(function))
        if twin is None or _port_counts(twin) != _port_counts(function):
            change = "is gone" if twin is None else "has other arguments and results"
            reason = f"@{symbol_name(function)} {change}, so no run compares"
            return Verdict(UNDECIDED, reason, {}, [])
    for name in names or [None]:
        run = compare_numbers(before, after, function=name, avoid_nans=avoid_nans)
        if run.status != EQUIVALENT:
            break
    notes = [*run.notes, "only results and variables are compared"]
    basis = TESTED if run.status == EQUIVALENT else None
    return Verdict(run.status, f"by running both, {run.summary}", {}, notes, basis=basis)


def _port_counts(function: Operation) -> tuple[int, int]:
    signature = signature_of(function)
    return len(leaf_types(signature.inputs)), len(leaf_types(signature.results))
