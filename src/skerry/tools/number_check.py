"""The verdict of `check --execute`: a comparison of numbers, in the checker's terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.numerics.comparing import NumericComparison, compare_numbers
from skerry.checker.numerics.first_divergence import Computed
from skerry.checker.numerics.pairing import entry_functions
from skerry.checker.semantics.context import Clock
from skerry.checker.verdict import DIFFERENT, EQUIVALENT, UNDECIDED, Difference, Verdict
from skerry.interpreter.places import details_of, place_of
from skerry.ir.core import Module
from skerry.ir.symbols import symbol_name
from skerry.passes.tf.executor.feeds_and_fetches import with_default_ends
from skerry.tools.entry_weights import with_weights


def check_numbers(
    before: Module,
    after: Module,
    seed_weights: bool = False,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Verdict:
    """`options` are those of `compare_numbers`. What cannot run at all is an error."""
    before, after = with_default_ends(before), with_default_ends(after)
    if not seed_weights:
        function, inputs = options.get("function"), options.get("inputs")
        before, after = (with_weights(module, function, inputs) for module in (before, after))
    try:
        comparison = compare_numbers(
            before, after, on_run=Clock(time_limit, progress).report, **options
        )
    except UndecidedError as error:
        return Verdict(UNDECIDED, str(error), {}, [])
    if comparison.error is not None:
        raise comparison.error
    coverage = {"runs": comparison.runs}
    if comparison.status != DIFFERENT:
        basis = "tested" if comparison.status == EQUIVALENT else None
        verdict = Verdict(
            comparison.status, comparison.summary, coverage, comparison.notes, basis=basis
        )
        verdict.assumptions = comparison.assumptions if verdict else []
        return verdict
    old, new = entry_functions(before, after, options.get("function"))
    name, found = symbol_name(old), comparison.divergence
    if found is not None:
        old = found.before.op or old if found.before else old
        new = found.after.op or new if found.after else new
    difference = Difference("\n  ".join([comparison.summary, *_story(comparison)]), old, new)
    difference.function = f"@{name}"
    return Verdict(DIFFERENT, comparison.summary, coverage, comparison.notes, difference)


def _story(comparison: NumericComparison) -> list[str]:
    found = comparison.divergence
    if found is None:
        return []
    lines = _described("first op to diverge", found.after or found.before)
    if found.error is not None:
        lines.append(f"  {found.error.change}")
    agreed = _described("last op to agree", found.agreed)
    lines += agreed or ["no op agrees before it: only the arguments do"]
    return lines + _described("first op whose elements are in another order", found.reordered)


def _described(role: str, value: Computed | None) -> list[str]:
    if value is None or value.op is None:
        return []
    details = details_of(value.op, value.context)
    return [f"{role}: {place_of(value.op)}", *(f"  {line}" for line in details)]
