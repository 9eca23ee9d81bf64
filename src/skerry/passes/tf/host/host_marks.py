"""The mark that sends an op to the host, and spreading it along values that cannot be sent."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from skerry.ir.attributes import StringAttr
from skerry.ir.captures import region_captures, with_descendants
from skerry.ir.core import Operation, Value
from skerry.passes.tf.clusters.cluster_marks import OUTSIDE_COMPILATION

PER_CORE = "_xla_map_outside_compilation"
"""On a marked op: it runs once for each core, on that core's shard."""


def is_marked(op: Operation) -> bool:
    return OUTSIDE_COMPILATION in op.attrs


def mark(op: Operation, name: str) -> None:
    """Mark `op`, which then speaks for all inside it."""
    for inner in op.descendants():
        unmark(inner)
    if not is_marked(op):
        op.set_attr(OUTSIDE_COMPILATION, StringAttr(name))


def unmark(op: Operation) -> None:
    op.set_attr(OUTSIDE_COMPILATION, None)
    op.set_attr(PER_CORE, None)


def host_ops(cluster: Operation) -> set[Operation]:
    """The marked ops of `cluster`, and all inside them."""
    return set(with_descendants(filter(is_marked, cluster.descendants())))


def definer_of(value: Value) -> Operation | None:
    """The op that has `value` as a result, or as an argument of one of its regions."""
    return value.op or (value.block.parent if value.block else None)


def inputs_of(ops: Sequence[Operation]) -> list[Value]:
    """What `ops` use and do not define. As in TensorFlow, an op's captures precede its operands."""
    if len(ops) == 1 and not ops[0].has_regions:
        return list(dict.fromkeys(ops[0].operands))
    inside = set(with_descendants(ops))
    used = [value for op in ops for value in (*region_captures(op.regions), *op.operands)]
    return [value for value in dict.fromkeys(used) if definer_of(value) not in inside]


def spread_marks(
    cluster: Operation, binds: Callable[[Value], bool], *, through_regions: bool
) -> None:
    """Mark the definer and users of each value that `binds` them, if one is on the host.

    With `through_regions`, an op that passes such a value into or out of its regions is marked too.
    """
    ops = cluster.descendants()
    on_host = set(with_descendants([op for op in ops if is_marked(op)]))
    inside, seen = set(ops), set()
    pending = [op for op in ops if op in on_host]
    while pending:
        op = pending.pop()
        for value in (*op.operands, *op.results):
            if value in seen or definer_of(value) not in inside or not binds(value):
                continue
            seen.add(value)
            ends = [value.op, *[user for user in value.users if not user.is_terminator]]
            if through_regions:
                ends += [definer_of(value), *[u.parent for u in value.users if u.is_terminator]]
            for end in ends:
                if end in inside and end is not None and end not in on_host:
                    mark(end, "auto")
                    moved = with_descendants([end])
                    on_host.update(moved)
                    pending += moved
