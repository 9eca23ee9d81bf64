"""Taking ops out of a region that runs exactly once."""

from __future__ import annotations

from skerry.ir.core import Operation, Value


def release_body(holder: Operation) -> tuple[Value, ...]:
    """Move the ops of `holder` before it. Gives what its terminator, which stays, returns."""
    *ops, terminator = holder.body.ops
    for op in ops:
        op.move_before(holder)
    return terminator.operands
