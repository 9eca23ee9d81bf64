"""Saying where in a model, and when in a run, an op ran."""

from __future__ import annotations

from skerry.interpreter.runtime import Context
from skerry.ir.core import Operation
from skerry.ir.layer_names import layer_name, source_line


def place_of(op: Operation) -> str:
    return f"'{op.name}'" + (f" at {op.source.name}:{op.line}" if op.source else "")


def full_layer_name(op: Operation, context: Context) -> str | None:
    """An op's name starts at its own function, so the names of the calls around it go first."""
    name = ""
    for part in filter(None, map(layer_name, (*context.calls, op))):
        is_whole = "/" in part and name.startswith(part.split("/")[0] + "/")
        name = f"{name}/{part}" if name and not is_whole else part
    return name or None


def details_of(op: Operation, context: Context) -> list[str]:
    """The op's layer and source line, its replica, and the trip of each loop around it."""
    layer = full_layer_name(op, context)
    source = next(filter(None, map(source_line, (op, *context.calls[::-1]))), None)
    lines = [f"layer: {layer}"] if layer else []
    lines += [f"source: {source}"] if source else []
    if context.group is not None:
        kind = "shard" if context.group.sharded else "replica"
        lines.append(f"in {kind} {context.replica} of {context.group.size}")
    return lines + [f"in trip {trip} (from 0) of {place_of(loop)}" for loop, trip in context.trips]
