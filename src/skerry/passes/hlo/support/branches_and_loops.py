"""Exact rewrites of StableHLO's conditionals and loops.

They work on whole regions, so they are functions on an op and not patterns. An op with attributes,
such as a sharding for each result, is left alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.ir.captures import captured_values
from skerry.ir.core import Operation, Value
from skerry.passes.hlo.support.movement_rules import integer_constant
from skerry.rewrite.edits import (
    capture_invariants,
    drop_carried,
    move_body,
)
from skerry.rewrite.rewriter import Rewriter


def constant_branch(op: Operation, builder: Builder) -> Sequence[Value] | None:
    """An `if` or `case` gives way to the branch that it is sure to take."""
    if op.attrs.entries or len(op.operands) != 1:
        return None
    chosen = 0 if len(op.regions) == 1 else integer_constant(op.operands[0])
    if chosen is None:
        return None
    if op.name == "stablehlo.if":
        chosen = 1 - chosen
    block = op.regions[chosen if 0 <= chosen < len(op.regions) else -1].entry
    if block.terminator.operand_types != op.result_types:
        return None
    return move_body(block, op)


def simplify_loop(rewriter: Rewriter, loop: Operation, builder: Builder) -> Sequence[Value] | bool:
    """A loop stops carrying the values that never change, and those that nothing needs."""
    blocks = [region.entry for region in loop.regions]
    types = [[argument.type for argument in block.arguments] for block in blocks]
    if loop.attrs.entries or types != [loop.operand_types] * 2 or types[0] != loop.result_types:
        return False
    never_runs = integer_constant(blocks[0].terminator.operands[0]) == 0
    if never_runs and all(map(rewriter.effects.is_removable, blocks[0].ops[:-1])):
        return loop.operands
    is_changed = capture_invariants(loop, range(len(loop.operands)))
    unneeded = set(range(len(loop.operands))) - _needed_positions(loop, rewriter)
    if not unneeded:
        return is_changed
    for index in unneeded:
        blocks[1].terminator.set_operand(index, loop.operands[index])
    for block in blocks:
        rewriter.erase_dead(block.ops)
    drop_carried(loop, unneeded)
    return True


def _needed_positions(loop: Operation, rewriter: Rewriter) -> set[int]:
    """Those of the carried values that a result, the condition or an effect depends on."""
    condition, body = [region.entry for region in loop.regions]
    yielded, is_removable = body.terminator.operands, rewriter.effects.is_removable
    staying = [op for op in condition.ops + body.ops[:-1] if not is_removable(op)]
    pending = [value for op in staying for value in captured_values([op])]
    pending += [body.arguments[result.index] for result in loop.results if result.is_used]
    needed: set[int] = set()
    seen = set(staying)
    while pending:
        value = pending.pop()
        if value.block is not condition and value.block is not body:
            continue
        if value.op is None and value.index not in needed:
            needed.add(value.index)
            pending.append(yielded[value.index])
        elif value.op is not None and value.op not in seen:
            seen.add(value.op)
            pending += captured_values([value.op])
    return needed
