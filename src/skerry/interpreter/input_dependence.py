"""Which values of a module are the same whatever its inputs are."""

from __future__ import annotations

from skerry.analysis.captures import captured_values, with_descendants
from skerry.ir.control import OPERANDS, CountedLoop, Loop, Port
from skerry.ir.core import Module, Operation, Value
from skerry.ir.records import PURE


def is_fixed(value: Value) -> bool:
    """Whether `value` plainly follows from constants alone. A function's arguments never do."""
    pending, seen = [value], {value}
    while pending:
        sources = _sources(pending.pop())
        if sources is None:
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def may_not_end(module: Module) -> bool:
    """Whether the inputs may decide how many trips some loop makes."""
    return any(map(_is_open_ended, module.descendants()))


def _is_open_ended(op: Operation) -> bool:
    control = op.record.control
    if isinstance(control, Loop):
        return bool(control.callees) or not is_fixed(op.body.terminator.operands[0])
    if isinstance(control, CountedLoop):
        return not all(map(is_fixed, op.operands[:3]))
    return bool(op.successors) or op.name == "tf_executor.LoopCond"


def _sources(value: Value) -> list[Value] | None:
    op, block = value.op, value.block
    if op is not None:
        is_pure = all(inner.record.effects == PURE for inner in with_descendants([op]))
        return captured_values([op]) if is_pure else None
    loop = block.parent if block else None
    control = loop.record.control if loop else None
    if loop is None or block is None or block.region is None or not isinstance(control, Loop):
        return None
    ports = control.argument_sources(loop, loop.regions.index(block.region), value.index)
    return [_value_at(loop, port) for port in ports]


def _value_at(op: Operation, port: Port) -> Value:
    source = op if port.body == OPERANDS else op.regions[port.body].entry.terminator
    return source.operands[port.index]
