"""Erasing ops that nothing needs."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.analysis.captures import with_descendants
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
            used = [value for user in with_descendants([op]) for value in user.operands]
            definers = [value.op for value in used if value.op is not None]
            if not _links_islands(op, definers):
                pending += definers
                op.erase()


def _links_islands(op: Operation, definers: list[Operation]) -> bool:
    """An island waits for the nodes whose values it uses, and does not run if they are dead."""
    island = op.enclosing("tf_executor.island")
    return island is not None and any(each.block is island.block for each in definers)
