"""The distinct ops of a module, each as a function of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from skerry.analysis.calls import CallGraph
from skerry.analysis.cheap_constants import is_shape_operand
from skerry.analysis.components import components
from skerry.analysis.structure import blocks_of
from skerry.build.standalone import copy_ops, function_returning
from skerry.ir.captures import region_captures
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.records import CONSTANT, DATAFLOW, NODE
from skerry.ir.types import ShapedType
from skerry.passes.partition.targets import entry_points, runs_plain_code
from skerry.rewrite.composites import composite_name
from skerry.rewrite.outline import can_outline
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text


def distinct_ops(
    module: Module, calls: CallGraph, accepts: Callable[[Operation], object] | None
) -> list[tuple[list[Operation], int]]:
    """Groups of ops that give the same function, each with how many there would be if all calls
    were inlined. Constants and control flow do not count, and a composite counts as one op."""

    def is_leaf(op: Operation) -> bool:
        if composite_name(op) is not None:
            return accepts is None or bool(accepts(op))
        return op.record.control is None and not op.record.has(DATAFLOW | NODE)

    def contents(owner: Operation) -> list[Operation]:
        ops = [op for block in blocks_of(owner) for op in block.ops]
        opened = [op for op in ops if not is_leaf(op) and runs_plain_code(op)]
        return ops + [inner for op in opened for inner in contents(op)]

    def callees(function: Operation) -> list[Operation]:
        users = [op for op in contents(function) if not is_leaf(op)]
        return [callee for op in users for callee in calls.callees(op)]

    entries = entry_points(module, calls)
    copies = Counter(entries)
    groups: dict[object, list[Operation]] = {}
    counts: Counter[object] = Counter()
    for cycle in reversed(components(entries, callees)):
        for function in cycle:
            times = max(copies[function], 1)
            for callee in callees(function):
                copies[callee] += 0 if callee in cycle else times
            for op in filter(is_leaf, contents(function)):
                is_wanted = can_outline(op) and not op.record.has(CONSTANT)
                if is_wanted and (accepts is None or accepts(op)):
                    key = _key(op)
                    groups.setdefault(key, []).append(op)
                    counts[key] += times
    return [(ops, counts[key]) for key, ops in groups.items()]


def function_of(op: Operation, name: str) -> Operation:
    """A detached function with a copy of `op`. It takes each operand that is not built in, in
    order, and then what the regions capture."""
    body = Block()
    operands: list[Value] = []
    for index, operand in enumerate(op.operands):
        constant = built_in_operand(op, index)
        if constant is None:
            operands += body.add_arguments([operand.type])
        else:
            body.append(twin := constant.clone())
            operands.append(twin.result)
    captured = region_captures(op.regions)
    copy_ops(
        [op],
        body,
        {old: new for old, new in zip(op.operands, operands, strict=True) if old not in captured},
    )
    copy = body.terminator
    copy.set_operands(operands)
    return function_returning(body, copy.results, name, origin=op)


def built_in_operand(op: Operation, index: int) -> Operation | None:
    """The constant, if the operand is one that a compiler must see: a shape, or the value that a
    reduction starts from."""
    source = op.operands[index]
    while source.op is not None and source.op.record.has(NODE) and source.op.regions:
        yielded = source.op.body.terminator.operands
        if source.index >= len(yielded):
            return None
        source = yielded[source.index]
    constant = source.op
    if constant is None or not constant.record.has(CONSTANT):
        return None
    is_scalar = isinstance(source.type, ShapedType) and source.type.shape == ()
    return constant if is_shape_operand(op, index) or (op.regions and is_scalar) else None


def _key(op: Operation) -> object:
    if op.regions:
        return to_text(function_of(op, "main"), PrintOptions())
    constants = [built_in_operand(op, index) for index in range(len(op.operands))]
    built_in = [constant and constant.attrs.get("value") for constant in constants]
    return (op.record, op.attrs, *op.operand_types, *op.result_types, *built_in)
