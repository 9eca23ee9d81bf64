"""The edits that rewrites are made of, for ops of any dialect. A `Rewriter` hears of each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from skerry.analysis.annotations import missing_placement
from skerry.analysis.structure import exits
from skerry.build.builder import Builder
from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DenseArrayAttr, DictAttr, SymbolRef
from skerry.ir.captures import escaping_values, ops_in, region_captures, with_descendants
from skerry.ir.control import Loop
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.dialect import Dialect, OpTemplate
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.records import DATAFLOW, NODE, record_for
from skerry.ir.types import Type
from skerry.syntax.segments import OPERAND_SEGMENTS

_T = TypeVar("_T")


# A dialect's own ops


def cast(builder: Builder, value: Value, type: Type, dialect: Dialect) -> Value:
    """`value` if it has `type`, and otherwise a cast of it."""
    if value.type is type:
        return value
    return builder.create(dialect.cast.name, [value], [type], dialect.cast.attrs).result


def create_constant(builder: Builder, value: ElementsAttr, dialect: Dialect) -> Value:
    return builder.create(dialect.constant, (), [value.type], {"value": value}).result


def create_call(
    builder: Builder,
    kind: OpTemplate,
    callee: SymbolRef,
    operands: Iterable[Value],
    result_types: Iterable[Type],
) -> Operation:
    call = record_for(kind.name).call
    assert call is not None
    attrs = kind.attrs.updated({call.callee: callee})
    return builder.create(kind.name, operands, result_types, attrs)


# Operands and results


def drop_operands(op: Operation, indices: Collection[int]) -> None:
    segments = op.attrs.get(OPERAND_SEGMENTS)
    if isinstance(segments, DenseArrayAttr):
        sizes, start = [], 0
        for size in segments.values:
            sizes.append(sum(index not in indices for index in range(start, start + size)))
            start += size
        op.set_attr(OPERAND_SEGMENTS, DenseArrayAttr(sizes, segments.type))
    op.set_operands(without(op.operands, indices))


def replace_operands(ops: list[Operation], mapping: dict[Value, Value]) -> None:
    """Make `ops` use other values. The cost does not grow with the values' other uses."""
    for op in ops:
        for index, operand in enumerate(op.operands):
            if operand in mapping:
                op.set_operand(index, mapping[operand])


def sink_constants(region: Region, is_constant: Callable[[Operation], bool]) -> list[Operation]:
    """Give `region` its own copy of each constant that it captures. Returns the originals."""
    copies: dict[Value, Value] = {}
    originals: list[Operation] = []
    for value in region_captures([region]):
        constant = value.op
        if constant is not None and value not in copies and is_constant(constant):
            region.entry.insert(constant.clone(copies), region.entry.first)
            originals.append(constant)
    if copies:
        replace_operands(ops_in(region), copies)
    return originals


def replace_outside(ops: Sequence[Operation], olds: Sequence[Value], news: Sequence[Value]) -> None:
    """Make the users of `olds` use `news`, but for `ops` and all inside them."""
    inside = set(with_descendants(ops))
    for index, old in enumerate(olds):
        for user, slot in old.uses:
            if user not in inside:
                user.set_operand(slot, news[index])


def with_results(
    op: Operation, kept: Sequence[Value], added: Iterable[Type] = (), attrs: DictAttr | None = None
) -> Operation:
    """Replace `op` by a twin whose results stand for `kept`, and then have the types `added`."""
    types = [*[value.type for value in kept], *added]
    attrs = op.attrs if attrs is None else attrs
    twin = create_op(op.record, op.operands, types, attrs, op.take_regions(), op)
    Builder.before(op).insert(twin)
    for index, value in enumerate(kept):
        twin.results[index].name = value.name
        value.replace_uses_with(twin.results[index])
    op.erase()
    return twin


def carry_values(loop: Operation, values: Sequence[Value]) -> Operation:
    """Replace a loop of regions by one that also carries `values`, which it used to capture."""
    control = loop.record.control
    assert isinstance(control, Loop)
    types, passes_on = [value.type for value in values], control.passes_on(loop)
    for body, region in enumerate(loop.regions):
        arguments = region.entry.add_arguments(types)
        replace_operands(ops_in(region), dict(zip(values, arguments, strict=True)))
        for end in exits(region) if body or passes_on else []:
            end.set_operands([*end.operands, *arguments])
    loop.set_operands([*loop.operands, *values])
    return with_results(loop, loop.results, types)


# Regions


def capture_invariants(loop: Operation, positions: Iterable[int]) -> bool:
    """Where a loop of two regions never changes the value at one of `positions`, use the start
    value in its place. The loop goes on carrying it. Tells whether anything changed."""
    condition, body = [region.entry for region in loop.regions]
    is_changed = False
    for index in positions:
        start = loop.operands[index]
        if body.terminator.operands[index] in (start, body.arguments[index]):
            for value in (loop.results[index], condition.arguments[index], body.arguments[index]):
                if value.is_used and value.type is start.type:
                    value.replace_uses_with(start)
                    is_changed = True
    return is_changed


def drop_carried(loop: Operation, positions: Collection[int]) -> Operation:
    """Replace a loop of two regions by one that does not carry the unused values at `positions`."""
    drop_operands(loop.regions[1].entry.terminator, positions)
    for region in loop.regions:
        region.entry.erase_arguments([region.entry.arguments[index] for index in positions])
    drop_operands(loop, positions)
    return with_results(loop, without(loop.results, positions))


def wrap_ops(
    ops: Sequence[Operation], name: str, terminator: str, attrs: DictAttr, origin: Operation
) -> Operation:
    """Move adjacent `ops` into a new op's region, which yields their values used elsewhere."""
    escaping, body = escaping_values(ops), Block()
    types = [value.type for value in escaping]
    wrapper = Builder.after(ops[-1]).insert(
        create_op(name, (), types, attrs, [Region(body)], origin)
    )
    replace_outside(ops, escaping, wrapper.results)
    for op in ops:
        body.append(op)
    Builder.at_end(body).create(terminator, escaping)
    return wrapper


def move_body(block: Block, before: Operation) -> tuple[Value, ...]:
    """Move the ops of `block` before an op. Gives what its terminator, which stays, yields."""
    while block.first is not None and block.first is not block.last:
        block.first.move_before(before)
    return block.terminator.operands


def inherit_placement(ops: Iterable[Operation], placement: dict[str, Attribute]) -> None:
    """Place `ops` as `placement` says, wherever they do not say otherwise themselves."""
    for op in ops if placement else ():
        if op.regions and op.record.has(DATAFLOW | NODE):
            inherit_placement(op.body.ops, placement)
        elif not op.is_terminator:
            op.attrs = op.attrs.updated(missing_placement(op, placement))


# Signatures


def change_signature(
    function: Operation,
    *,
    drop_inputs: Collection[int] = (),
    drop_results: Collection[int] = (),
    add_inputs: Sequence[Type] = (),
    add_results: Sequence[Type] = (),
) -> None:
    """Change the stated type of `function`. The attributes of its ports stay with them."""
    signature = signature_of(function)
    set_signature(
        function,
        [*without(signature.inputs, drop_inputs), *add_inputs],
        [*without(signature.results, drop_results), *add_results],
        without(argument_attrs(function), drop_inputs) + [NO_ATTRIBUTES] * len(add_inputs),
        without(result_attrs(function), drop_results) + [NO_ATTRIBUTES] * len(add_results),
    )


def without(items: Sequence[_T], indices: Collection[int]) -> list[_T]:
    return [item for index, item in enumerate(items) if index not in indices]
