"""Replacing a call by the body of its callee. `outline.py` does the reverse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from skerry.analysis.annotations import PLACEMENT, only_describes_boundary, placement_of
from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import depth_of, exits, height_of
from skerry.analysis.value_shardings import SHARDY, joined_shardings, sharding_attrs
from skerry.build.builder import Builder
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, SymbolRef
from skerry.ir.captures import ops_in, with_descendants
from skerry.ir.core import Block, Operation, Region, Value, clone_region
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import (
    FUNCTION_ATTRIBUTES,
    create_jump,
    is_plain_function,
    is_return,
    signature_of,
)
from skerry.ir.layer_names import layer_name
from skerry.ir.limits import MAX_NESTING
from skerry.ir.locations import Location
from skerry.ir.records import PURE
from skerry.ir.schema import is_implied
from skerry.ir.symbol_closure import is_hidden, ops_in_scope
from skerry.ir.symbols import SymbolTables, enclosing_table, symbol_references
from skerry.ir.types import Type, spell_types
from skerry.rewrite.dataflow import adapt_calls_to_graphs, keep_waiting_for
from skerry.rewrite.edits import cast, inherit_placement, move_body

# Types, attributes and locations count towards the parser's limit too.
_DEEPEST_REGION: Final = MAX_NESTING - 50


def inline(call: Operation) -> None:
    """Replace `call` by a copy of the body of its callee, which stays as it is.

    Values are cast where its types differ from the callee's, and the copies get its device and
    cluster unless they have their own. Marks such as `no_inline` do not stop it. If the call
    cannot be inlined, or an attribute would be lost, `Error` is raised and nothing changes.
    """
    if not isinstance(call, Operation):
        raise Error(f"inline takes a call op, not {type(call).__name__}")
    call.require_block()
    if call.record.call is None or not call.record.call.inlinable:
        raise call.error("cannot be inlined: it is none of func.call and the other plain calls")
    callee = callee_of(call, SymbolTables())
    if callee is None:
        raise call.error("cannot be inlined: it names no function of its module")
    reason = obstacle_to_inlining(call, callee) or _shared_state(call, callee)
    if reason is None and nests_too_deep(call, height_of(callee)):
        reason = "its regions would nest too deep to be read back"
    if reason is not None:
        is_attribute = reason == lost_by_inlining(call, callee)
        advice = "; delete it first if it does not matter" if is_attribute else ""
        raise call.error(f"cannot be inlined: {reason}{advice}")
    adapt_calls_to_graphs(callee, with_descendants(inline_call(call, callee)))


def callee_of(op: Operation, tables: SymbolTables) -> Operation | None:
    """The function that `op` calls, if it is a call that means no more than the callee's body."""
    call = op.record.call
    reference = op.attrs.get(call.callee) if call is not None and call.inlinable else None
    callee = tables.resolve(op, reference) if isinstance(reference, SymbolRef) else None
    return callee if callee is not None and is_plain_function(callee) else None


def owns_state(op: Operation) -> bool:
    """Whether two copies of `op` would act differently from one that runs twice."""
    return op.record.owns_state is not None and op.record.owns_state(op)


def nests_too_deep(call: Operation, callee_height: int) -> bool:
    """Whether a body of this height would nest deeper at `call` than both it and the limit."""
    depth = depth_of(call)
    return callee_height > 1 and depth > 2 and depth + callee_height > _DEEPEST_REGION


def obstacle_to_inlining(call: Operation, callee: Operation) -> str | None:
    """Why the body of `callee` cannot stand in place of `call`, or None if it can."""
    if call.record.effects != PURE or owns_state(call):
        return "it has effects or state of its own"
    blocks, parent, signature = callee.regions[0].blocks, call.parent, signature_of(callee)
    if not blocks:
        return "the callee has no body"
    if len(blocks) > 1 and (parent is None or not is_plain_function(parent)):
        return "the callee has several blocks, and the call is not directly in a function"
    for block in blocks:
        end = block.terminator
        if not is_return(end) and not end.successors:
            return f"the callee ends in '{end.name}'"
    if enclosing_table(call) is not callee.parent and _names_symbols(callee):
        return "the callee names symbols of another module"
    return (
        _mismatch(call, call.operand_types, signature.inputs)
        or _mismatch(call, call.result_types, signature.results)
        or lost_by_inlining(call, callee)
    )


def inline_call(call: Operation, callee: Operation, *, consume: bool = False) -> list[Operation]:
    """`inline` without its checks. Returns the ops that came from the top level of `callee`.

    With `consume` the ops move instead of being copied, and `callee` is left to be erased.
    """
    body = callee.take_regions()[0] if consume else clone_region(callee.regions[0], {})
    ops = [op for block in body.blocks for op in block.ops if not is_return(op)]
    inherit_placement(ops, placement_of(call))
    _locate_at(call, body)

    parameters = body.entry.arguments
    ignored = [
        call.operands[parameter.index]
        for parameter in parameters
        if _is_at_most_returned(parameter)
    ]
    operands = _cast_all(call, call.operands, [parameter.type for parameter in parameters])
    for index, parameter in enumerate(parameters):
        parameter.replace_uses_with(operands[index])

    if len(body.blocks) == 1:
        returned: Sequence[Value] = move_body(body.entry, call)
        body.entry.terminator.erase()
    else:
        returned = _splice_blocks(body, call, signature_of(callee).results)
    parent = call.parent
    call.replace_with(_cast_all(call, returned, call.result_types))
    if parent is not None:
        keep_waiting_for(parent, ignored)
    return ops


def _locate_at(call: Operation, body: Region) -> None:
    """An op's layer name starts at its own function, and the layers around it are the call's."""
    if "/" not in (layer_name(call) or ""):
        return
    site = call.location
    for op in ops_in(body):
        if layer_name(op):
            location = Location(("callsite(", " at ", ")"), (op.location, site))
            if location.depth < _DEEPEST_REGION:
                op.written_location = location


def _is_at_most_returned(parameter: Value) -> bool:
    return all(is_return(user) for user in parameter.users)


def _splice_blocks(body: Region, call: Operation, results: Sequence[Type]) -> Sequence[Value]:
    """Split the block of `call` before it, and let control pass through `body` in between."""
    head, rest = call.require_block(), Block(results)
    following: Operation | None = call
    while following is not None:
        op, following = following, following.next
        rest.append(op)

    for block in body.blocks:
        end = block.terminator
        if is_return(end):
            branch = create_jump(rest, end.operands, end)
            end.erase()
            block.append(branch)
    # Nothing branches to an entry block, so its ops can continue the first half.
    for op in body.entry.ops:
        head.append(op)

    region, added = head.region, [*body.blocks[1:], rest]
    assert region is not None
    region.insert(region.blocks.index(head) + 1, added)
    return rest.arguments


def _cast_all(call: Operation, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    """`values` with `types`. Any casts stand before `call`, and are placed as it is."""
    builder, dialect = Builder.before(call), dialect_of(call)
    converted = [cast(builder, value, types[index], dialect) for index, value in enumerate(values)]
    casts = [new.op for new, old in zip(converted, values, strict=True) if new is not old]
    inherit_placement([op for op in casts if op is not None], placement_of(call))
    return converted


def _mismatch(call: Operation, given: Sequence[Type], stated: Sequence[Type]) -> str | None:
    if len(given) == len(stated) and all(map(dialect_of(call).compatible, given, stated)):
        return None
    return f"it has types ({spell_types(given)}) where the callee has ({spell_types(stated)})"


def _names_symbols(function: Operation) -> bool:
    return any(symbol_references(op.attrs) for op in ops_in_scope(function)[1:])


def _shared_state(call: Operation, callee: Operation) -> str | None:
    owner = next(filter(owns_state, callee.descendants()), None)
    if owner is None:
        return None
    root = call
    while root.parent is not None:
        root = root.parent
    if is_hidden(callee, root) and CallGraph(root).callers(callee) == [call]:
        return None
    return f"others may run the callee too, and its '{owner.name}' has state of its own"


# What a call and its callee carry that the callee's body does not.


_PORT_LISTS: Final = ("arg_attrs", "res_attrs")


def lost_by_inlining(call: Operation, callee: Operation) -> str | None:
    """An attribute that inlining `call` could not carry over, if any, as a reason."""
    for name, owner in _lost_attributes(call, callee):
        return f"the attribute '{name}' of {owner} would be lost"
    return None


def _lost_attributes(call: Operation, callee: Operation) -> Iterator[tuple[str, str]]:
    interface, ends = call.record.call, exits(callee.regions[0])
    assert interface is not None
    returned = ends[0].operands if len(ends) == 1 else ()
    for name, value in call.attrs.entries.items():
        if name == interface.callee or name in interface.ignored or name in _PORT_LISTS:
            continue
        # The copies get the placement, and a restated sharding stays on the op that gives it.
        if name in PLACEMENT or (name == SHARDY and value == joined_shardings(returned)):
            continue
        if not only_describes_boundary(name, value) and not is_implied(call, name):
            yield name, "the call"
    for name, value in callee.attrs.entries.items():
        if name not in FUNCTION_ATTRIBUTES and not only_describes_boundary(name, value):
            yield name, "the callee"
    for op in (call, callee):
        for name in _lost_at(op.attrs.get("arg_attrs"), call.operands):
            yield name, "an argument"
        for name in _lost_at(op.attrs.get("res_attrs"), returned):
            yield name, "a result"


def _lost_at(dictionaries: Attribute | None, values: Sequence[Value]) -> Iterator[str]:
    """The attributes of these ports that say more than the `values` at them do."""
    listed = dictionaries.elements if isinstance(dictionaries, ArrayAttr) else ()
    for index, attrs in enumerate(listed):
        for name, value in attrs.entries.items() if isinstance(attrs, DictAttr) else ():
            if not only_describes_boundary(name, value) and (
                index >= len(values) or sharding_attrs(values[index]).get(name) != value
            ):
                yield name
