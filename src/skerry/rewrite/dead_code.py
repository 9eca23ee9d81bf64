"""Erasing ops that nothing needs."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.analysis.effects import Effects
from skerry.ir.core import Operation


def erase_dead(ops: Iterable[Operation], effects: Effects) -> None:
    """Erase those of `ops` that are dead, and then the ops that only they needed."""
    pending = list(ops)
    # Results never regain a use, so each op's are passed over once, however often it comes up.
    unused_results: dict[Operation, int] = {}
    while pending:
        op = pending.pop()
        if op.is_erased:
            continue
        results, unused = op.results, unused_results.get(op, 0)
        while unused < len(results) and not results[unused].is_used:
            unused += 1
        unused_results[op] = unused
        if unused == len(results) and effects.is_removable(op):
            inputs = [value for user in (op, *op.descendants()) for value in user.operands]
            pending += [value.op for value in inputs if value.op is not None]
            op.erase()
