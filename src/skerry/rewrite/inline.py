"""Replacing a call by the body of its callee. `outline.py` does the reverse."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from skerry.dialects.function_syntax import signature_of
from skerry.dialects.tf.types import are_cast_compatible
from skerry.ir.attributes import SymbolRef
from skerry.ir.builder import Builder
from skerry.ir.cloning import clone_region
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.symbols import SymbolTables, enclosing_table, symbol_references
from skerry.ir.types import Type, spell_types
from skerry.rewrite.casts import cast
from skerry.rewrite.island_edges import keep_waiting_for
from skerry.rewrite.placement import inherit_placement, placement_of
from skerry.rewrite.symbol_closure import ops_in_scope

# tf.TPUPartitionedCall, tf.RemoteCall and tf_device.cluster_func do more than run their callee.
_CALLEE_ATTRIBUTES: Final = {
    "func.call": "callee",
    "tf.LegacyCall": "f",
    "tf.PartitionedCall": "f",
    "tf.StatefulPartitionedCall": "f",
}


def inline(call: Operation) -> None:
    """Replace `call` by a copy of the body of its callee, which stays as it is.

    `call` is a `func.call`, `tf.PartitionedCall`, `tf.StatefulPartitionedCall` or `tf.LegacyCall`.
    Tensors are cast where its types differ from the callee's, and the copies get its device and
    cluster unless they have their own. Marks such as `no_inline` do not stop it. If the call
    cannot be inlined, `Error` is raised and nothing changes.
    """
    if not isinstance(call, Operation):
        raise Error(f"inline takes a call op, not {type(call).__name__}")
    call._require_block()
    if call.name not in _CALLEE_ATTRIBUTES:
        raise call.error(f"cannot be inlined: it is none of {', '.join(_CALLEE_ATTRIBUTES)}")
    callee = callee_of(call, SymbolTables())
    if callee is None:
        raise call.error("cannot be inlined: it names no function of its module")
    reason = obstacle_to_inlining(call, callee)
    if reason is not None:
        raise call.error(f"cannot be inlined: {reason}")
    inline_call(call, callee)


def callee_of(op: Operation, tables: SymbolTables) -> Operation | None:
    """The function that `op` calls, if it is a call that means no more than the callee's body."""
    attribute = _CALLEE_ATTRIBUTES.get(op.record.name)
    reference = None if attribute is None else op.attrs.get(attribute)
    callee = tables.resolve(op, reference) if isinstance(reference, SymbolRef) else None
    return callee if callee is not None and callee.name == "func.func" else None


def obstacle_to_inlining(call: Operation, callee: Operation) -> str | None:
    """Why the body of `callee` cannot stand in place of `call`, or None if it can."""
    blocks, holder, signature = callee.regions[0].blocks, call.parent, signature_of(callee)
    if not blocks:
        return "the callee has no body"
    if len(blocks) > 1 and (holder is None or holder.name != "func.func"):
        return "the callee has several blocks, and the call is not directly in a function"
    for block in blocks:
        end = block.terminator
        if end.name != "func.return" and not end.successors:
            return f"the callee ends in '{end.name}'"
    if enclosing_table(call) is not callee.parent and _names_symbols(callee):
        return "the callee names symbols of another module"
    return _mismatch(call.operand_types, signature.inputs) or _mismatch(
        call.result_types, signature.results
    )


def inline_call(call: Operation, callee: Operation, *, consume: bool = False) -> list[Operation]:
    """`inline` without its checks. Returns the ops that came from the top level of `callee`.

    With `consume` the ops move instead of being copied, and `callee` is left to be erased.
    """
    body = callee.take_regions()[0] if consume else clone_region(callee.regions[0], {})
    ops = [op for block in body.blocks for op in block.ops if op.name != "func.return"]
    inherit_placement(ops, placement_of(call))

    parameters = body.entry.arguments
    ignored = [call.operands[each.index] for each in parameters if _is_at_most_returned(each)]
    operands = _cast_all(call, call.operands, [each.type for each in parameters])
    for index, parameter in enumerate(parameters):
        parameter.replace_uses_with(operands[index])

    if len(body.blocks) == 1:
        returned = _splice_block(body.entry, call)
    else:
        returned = _splice_blocks(body, call, signature_of(callee).results)
    holder = call.parent
    call.replace_with(_cast_all(call, returned, call.result_types))
    if holder is not None:
        keep_waiting_for(holder, ignored)
    return ops


def _is_at_most_returned(parameter: Value) -> bool:
    return all(user.name == "func.return" for user in parameter.users)


def _splice_block(body: Block, call: Operation) -> Sequence[Value]:
    """Move the ops of `body` before `call`. Returns the values that it returned."""
    end = body.terminator
    returned = end.operands
    end.erase()
    for op in body.ops:
        op.move_before(call)
    return returned


def _splice_blocks(body: Region, call: Operation, results: Sequence[Type]) -> Sequence[Value]:
    """Split the block of `call` before it, and let control pass through `body` in between."""
    head, rest = call._require_block(), Block(results)
    following: Operation | None = call
    while following is not None:
        op, following = following, following.next
        rest.append(op)

    for block in body.blocks:
        end = block.terminator
        if end.name == "func.return":
            branch = create_op("cf.br", end.operands, origin=end)
            branch.successors = (rest,)
            end.erase()
            block.append(branch)
    # Nothing branches to an entry block, so its ops can continue the first half.
    for op in body.entry.ops:
        head.append(op)

    region, added = head.region, [*body.blocks[1:], rest]
    assert region is not None
    position = region.blocks.index(head) + 1
    region.blocks[position:position] = added
    for block in added:
        block.region = region
    return rest.arguments


def _cast_all(call: Operation, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    """`values` with `types`. Any casts stand before `call`, and are placed as it is."""
    builder = Builder.before(call)
    converted = [cast(builder, value, types[index]) for index, value in enumerate(values)]
    casts = [new.op for new, old in zip(converted, values, strict=True) if new is not old]
    inherit_placement([op for op in casts if op is not None], placement_of(call))
    return converted


def _mismatch(given: Sequence[Type], stated: Sequence[Type]) -> str | None:
    if len(given) == len(stated) and all(map(are_cast_compatible, given, stated)):
        return None
    return f"it has types ({spell_types(given)}) where the callee has ({spell_types(stated)})"


def _names_symbols(function: Operation) -> bool:
    return any(symbol_references(op.attrs) for op in ops_in_scope(function)[1:])
