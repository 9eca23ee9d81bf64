"""The mark that sends an op to the host, and spreading it along values that cannot be sent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from skerry.build.builder import Builder
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.captures import region_captures, with_descendants
from skerry.ir.core import VERIFIED_ALONE, Form, Operation, Value
from skerry.ir.records import CONSTANT
from skerry.passes.tf.clusters.cluster_marks import OUTSIDE_COMPILATION

PER_CORE: Final = "_xla_map_outside_compilation"
"""On a marked op: it runs once for each core, on that core's shard."""


def is_marked(op: Operation) -> bool:
    return OUTSIDE_COMPILATION in op.attrs


def marked_ops(root: Operation) -> list[Operation]:
    return [op for op in root.descendants() if is_marked(op)]


def mark(op: Operation, name: str) -> None:
    """Mark `op`, which then speaks for all inside it."""
    unmark(op.descendants())
    if not is_marked(op):
        op.set_attr(OUTSIDE_COMPILATION, StringAttr(name))


def unmark(ops: list[Operation]) -> None:
    """Ops that had one form get one form again."""
    models: dict[Form | None, Operation] = {}
    for op in [op for op in ops if is_marked(op) or PER_CORE in op.attrs]:
        form = op.form
        model = models.get(form)
        if model is not None:
            op.attrs, op.form = model.attrs, model.form
            continue
        entries = op.attrs.entries.copy()
        entries.pop(OUTSIDE_COMPILATION, None)
        entries.pop(PER_CORE, None)
        op.attrs = DictAttr(entries, op.attrs.properties)
        if form is not None and form is not VERIFIED_ALONE:
            op.form, models[form] = Form(), op


def host_ops(cluster: Operation) -> set[Operation]:
    """The marked ops of `cluster`, and all inside them."""
    return set(with_descendants(marked_ops(cluster)))


def definer_of(value: Value) -> Operation | None:
    """The op that has `value` as a result, or as an argument of one of its regions."""
    return value.op or (value.block.parent if value.block else None)


def inputs_of(ops: list[Operation]) -> list[Value]:
    """What `ops` use and do not define. As in TensorFlow, an op's captures precede its operands."""
    used: dict[Value, None] = {}
    for op in ops:
        if op.has_regions:
            used.update(dict.fromkeys(region_captures(op.regions)))
        for value in op.operands:
            used[value] = None
    if len(ops) == 1:
        return list(used)
    inside = set(with_descendants(ops))
    return [value for value in used if definer_of(value) not in inside]


def spread_marks(
    cluster: Operation, binds: Callable[[Value], bool], *, through_regions: bool
) -> None:
    """Mark the definer and users of each value that `binds` them, if one is on the host.

    With `through_regions`, an op that passes such a value into or out of its regions is marked too.
    """
    ops = cluster.descendants()
    on_host = set(with_descendants([op for op in ops if is_marked(op)]))
    inside = set(ops)
    seen: set[Value] = set()
    pending = [op for op in ops if op in on_host]
    while pending:
        op = pending.pop()
        for value in op.operands + op.results:
            if value in seen or definer_of(value) not in inside or not binds(value):
                continue
            seen.add(value)
            users = value.users
            ends = [value.op, *[user for user in users if not user.is_terminator]]
            if through_regions:
                ends += [definer_of(value), *[user.parent for user in users if user.is_terminator]]
            for end in ends:
                if end in inside and end is not None and end not in on_host:
                    mark(end, "auto")
                    moved = with_descendants([end])
                    on_host.update(moved)
                    pending += moved


def separate_constants(cluster: Operation) -> None:
    """Give each side its own copy of a string constant, which could not be sent to it."""
    constants = [op for op in cluster.descendants() if op.record.has(CONSTANT)]
    strings = [op for op in constants if not is_transferable(op.result.type)]
    on_host = host_ops(cluster) if strings else set()
    for op in strings:
        others = [use for use in op.result.uses if (use[0] in on_host) != (op in on_host)]
        others = [(user, index) for user, index in others if not user.is_terminator]
        if others:
            copy = Builder.after(op).insert(op.clone())
            copy.attributes[OUTSIDE_COMPILATION] = "auto"
            if op in on_host:
                unmark([copy])
            for user, index in others:
                user.set_operand(index, copy.result)
