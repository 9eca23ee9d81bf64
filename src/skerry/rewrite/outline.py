"""Moving ops into a function. `inline.py` moves them back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from skerry.analysis.structure import function_running
from skerry.analysis.value_shardings import SHARDY, joined_shardings, sharding_attrs
from skerry.build.builder import Builder
from skerry.ir.attributes import NO_ATTRIBUTES, UNIT, Attribute, StringAttr, SymbolRef
from skerry.ir.captures import (
    captured_values,
    definers_for,
    escaping_values,
    ops_in,
    with_descendants,
)
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import EXPOSED, STANDARD, OpTemplate, dialect_of, exposes_all
from skerry.ir.functions import create_function, create_return, dictionary_array
from skerry.ir.nodes import enclosing_island
from skerry.ir.records import GRAPH_REGIONS, NO_TERMINATOR, UNREGISTERED
from skerry.ir.symbols import SymbolTable, SymbolTables
from skerry.ir.types import TensorType, function_type
from skerry.rewrite.edits import create_call, replace_operands, replace_outside

PRIVATE: Final[Mapping[str, Attribute]] = {"sym_visibility": StringAttr("private")}
"""The attributes of a function that only its own module may call."""


def outline(ops: Iterable[Operation], name: str) -> Operation:
    """Move `ops`, all of one block, into a new private function. Returns the call of it.

    The function is called `name`, with a number added if that is taken, and is appended to the
    nearest module. Its arguments are the values that the ops use at any depth, in order of first
    use; its results are their values that are used elsewhere, in order of definition.

    The ops need not be adjacent. The call stands where the last one stood, and ops in between
    that depend on them, by data or by effects, move below it. If that cannot be done, `Error` is
    raised and nothing changes.
    """
    if not isinstance(name, str) or not name:
        raise Error("outline needs a name for the function")
    block, run = _in_block_order(ops)
    table = SymbolTables().around(run[0])
    cyclic = forward_referring_ops(block)
    for op in run:
        reason = _reason_to_stay(op)
        if reason is None and op in cyclic:
            reason = "lies between a use of a value and its later definition"
        if reason is not None:
            raise op.error(f"cannot be outlined: it {reason}")
    if any(op.next is not run[index + 1] for index, op in enumerate(run[:-1])):
        _bring_together(run, block, table.module)
    return outline_run(run, name, table, PRIVATE)[1]


def outline_run(
    ops: Sequence[Operation],
    name: str,
    table: SymbolTable,
    attrs: Mapping[str, Attribute],
    kind: OpTemplate | None = None,
) -> tuple[Operation, Operation]:
    """`outline` without its checks, in time linear in `ops`. Returns the function and the call.

    `ops` are in block order, and nothing in between them depends on them. The call is of this
    `kind`, or else of the one that suits its place.
    """
    first = ops[0]
    inputs, outputs = captured_values(ops), escaping_values(ops)
    name, attrs = table.unique_name(name), _with_exposure(attrs, ops)
    builder = Builder(first.require_block(), ops[-1].next, first)
    kind = kind or _call_kind(first, [*inputs, *outputs])
    call = create_call(builder, kind, SymbolRef(name), inputs, [value.type for value in outputs])
    # Shardy checks a collective against the sharding that is written on its operand.
    call.set_attr(SHARDY, joined_shardings(outputs))
    for index, value in enumerate(outputs):
        call.results[index].name = value.name
    replace_outside(ops, outputs, call.results)

    body = Block()
    for op in ops:
        body.append(op)
    body.append(create_return(outputs, first))
    function = _enclose(body, inputs, name, attrs, first)
    table.insert(function)
    return function, call


def _with_exposure(
    attrs: Mapping[str, Attribute], ops: Sequence[Operation]
) -> Mapping[str, Attribute]:
    """Nodes that may be fetched later must not look dead in their new function."""
    function = function_running(ops[0])
    if function is None or not exposes_all(function):
        return attrs
    return {**attrs, EXPOSED: UNIT} if any(map(_is_loose_end, with_descendants(ops))) else attrs


def _is_loose_end(op: Operation) -> bool:
    computes = op.result_count > 0 or op.record.control is not None
    return computes and not any(result.is_used for result in op.results)


def _call_kind(op: Operation, passed: Sequence[Value]) -> OpTemplate:
    """A graph runs only its own dialect's calls, which pass only tensors."""
    island = enclosing_island(op)
    if island is None or not all(isinstance(value.type, TensorType) for value in passed):
        return STANDARD.call
    return dialect_of(island).call


def outline_region(
    region: Region, name: str, attrs: Mapping[str, Attribute], captures: Sequence[Value]
) -> Operation:
    """A detached function that takes the only block of `region`, and returns what it yields.

    Its arguments are those of the block, then `captures`, which must include all that it captures.
    """
    body = region.entry
    end = body.terminator
    attrs = _with_exposure(attrs, body.ops)
    returned = end.operands
    end.erase()
    body.append(create_return(returned, end))
    return _enclose(body, captures, name, attrs, region.parent)


def can_outline(op: Operation) -> bool:
    """Whether `op` may leave its block for the body of a function."""
    return _reason_to_stay(op) is None


def forward_referring_ops(block: Block) -> set[Operation]:
    """The ops from each use of a value in `block` down to its later definition.

    Only graph regions and unreachable blocks have any. A function may not hold such a use, and a
    call in place of the ops in between could close a cycle.
    """
    region, parent = block.region, block.parent
    if region is None or parent is None:
        return set()
    if block is region.entry and not parent.record.has(GRAPH_REGIONS | UNREGISTERED):
        return set()
    found: set[Operation] = set()
    awaited: set[Operation] = set()
    for op in block.ops:
        definers = [definer for definer in definers_for(op) if definer.block is block]
        awaited.update([definer for definer in definers if not definer.is_before(op)])
        if awaited:
            found.add(op)
            awaited.discard(op)
    return found


def _enclose(
    body: Block,
    captures: Sequence[Value],
    name: str,
    attrs: Mapping[str, Attribute],
    origin: Operation | None,
) -> Operation:
    """Make `body` a function, with a further argument in place of each of `captures`."""
    described = [NO_ATTRIBUTES] * len(body.arguments) + [sharding_attrs(v) for v in captures]
    added = body.add_arguments([value.type for value in captures])
    region = Region(body)
    replace_operands(ops_in(region), {value: added[at] for at, value in enumerate(captures)})
    type = function_type(
        [argument.type for argument in body.arguments], body.terminator.operand_types
    )
    function = create_function(name, type, region, attrs, origin)
    function.set_attr("arg_attrs", dictionary_array(described))
    return function


def _reason_to_stay(op: Operation) -> str | None:
    if op.next is None and (op.is_terminator or _may_end_its_block(op)):
        return "ends its block"
    if op.record.parents:
        return f"must be directly inside '{op.record.parents[0]}'"
    if "sym_name" in op.attrs.entries:
        return "defines a symbol"
    return None


def _may_end_its_block(last: Operation) -> bool:
    """Whether an unknown op that comes last in its block is best taken for a terminator."""
    region, parent = last.require_block().region, last.parent
    if not last.record.has(UNREGISTERED) or region is None or parent is None:
        return False
    if len(region.blocks) > 1:
        return True
    if parent.record.has(UNREGISTERED):
        return not last.results
    return not parent.record.has(NO_TERMINATOR)


def _in_block_order(ops: Iterable[object] | Operation) -> tuple[Block, list[Operation]]:
    given: list[Operation] = []
    items: Iterable[object] = [ops] if isinstance(ops, Operation) else ops
    for op in items:
        if not isinstance(op, Operation):
            raise Error(f"outline takes ops, not {type(op).__name__}")
        given.append(op)
        if op.require_block() is not given[0].block:
            raise op.error(f"cannot be outlined with '{given[0].name}', which is in another block")
    if not given:
        raise Error("outline needs at least one op")
    return given[0].require_block(), sorted(set(given), key=lambda op: op.order)


def _bring_together(run: list[Operation], block: Block, module: Operation) -> None:
    from skerry.analysis.dependences import DependenceGraph
    from skerry.analysis.effects import Effects
    from skerry.rewrite.schedule import gathered_order, reorder

    order, cycle = gathered_order(DependenceGraph(block, Effects(module)), {run[-1]: run})
    if cycle:
        raise next(op for op in cycle if op is not run[-1]).error(
            "must run after one of the ops to outline and before another: outline it with them"
        )
    reorder(block, order)
    run.sort(key=lambda op: op.order)


def require_tensors(op: Operation, values: Iterable[Value], carrier: str) -> None:
    """Raise an error at `op` unless `carrier`, which passes only tensors, can pass `values`."""
    for value in values:
        if not isinstance(value.type, TensorType):
            raise op.error(
                f"cannot be outlined: '{carrier}' passes only tensors, "
                f"and would have to pass a value of type '{value.type.text}'"
            )
