"""`--simplify`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from skerry.build.builder import Builder
from skerry.ir.captures import captured_values
from skerry.ir.core import Module, Operation, Value
from skerry.passes.general.cse import cse
from skerry.passes.hlo.movement_rules import MOVEMENT_RULES
from skerry.passes.hlo.rule_sets import has_own_attributes, integer_constant
from skerry.passes.hlo.static_shapes import static_form_rules
from skerry.rewrite.edits import (
    capture_invariants,
    drop_carried,
    move_body,
)
from skerry.rewrite.patterns import Pattern, rewrite_all
from skerry.rewrite.rewrite_rules import Rule
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.tuples import cancel_tuple_op

Patterns = list[tuple[str, Rule | Pattern]]
"""Each with a glob for the ops that it is tried on."""

_CONTROL_FLOW = ("stablehlo.case", "stablehlo.if", "stablehlo.while")


def simplify(module: Module) -> None:
    """Simplify StableHLO with exact rewrites only: no result changes by a bit.

    - Reshapes, broadcasts, transposes, slices, pads and converts that do nothing are removed, and
      chains of them become one op. Two converts merge only if the first loses nothing.
    - A rearranged splat becomes a splat, and a dynamic op with constant indices or static shapes
      becomes its static form. The size of a static dimension becomes a constant. A tuple that is
      only taken apart again is removed.
    - An `if`, `case` or `select` on a constant is replaced by what it chooses. Comparisons, clamps
      and converts of integer splats count as constants.
    - A `while` stops carrying values that never change, or that nothing needs.
    - Constants move out of loops and branches. Dead and repeated ops are removed, as by `--cse`.

    It does no arithmetic; use `--fold-constants` for that. An op with an attribute that the rewrite
    would lose, such as a sharding, stays. MHLO needs `--upgrade-to-stablehlo` first.
    """
    simplify_with(module, [])


def simplify_with(module: Module, others: Patterns) -> None:
    with Rewriter(module) as rewriter:
        patterns: Patterns = [
            *[("*", rule) for rule in (*MOVEMENT_RULES, *static_form_rules(None))],
            ("stablehlo.*tuple*", lambda op, b: has_own_attributes(op) and cancel_tuple_op(op, b)),
            ("stablehlo.if", constant_branch),
            ("stablehlo.case", constant_branch),
            ("stablehlo.while", partial(simplify_loop, rewriter)),
            *others,
        ]
        rewrite_all(module, patterns)
        _share(module)
        # Values that have become one can make a loop's invariant, or a pair of ops cancel.
        while rewrite_all(module, patterns):
            _share(module)


def _share(module: Module) -> None:
    for constant in module.walk("stablehlo.constant"):
        outermost = constant
        while (
            (parent := outermost.parent)
            and parent.name in _CONTROL_FLOW
            and not parent.attrs.entries
        ):
            outermost = parent
        if outermost is not constant:
            constant.move_before(outermost)
    cse(module)


# Exact rewrites of StableHLO's conditionals and loops.
# They work on whole regions, so they are functions on an op and not patterns. An op with
# attributes, such as a sharding for each result, is left alone.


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
