"""`--cse`."""

from __future__ import annotations

from collections.abc import Hashable

from skerry.analysis.effects import Effects
from skerry.analysis.equivalence import computation_key, is_repeatable
from skerry.analysis.structure import has_open_regions, may_be_terminator
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.dominance import Dominance
from skerry.rewrite.dead_code import erase_dead

_Available = dict[Hashable, Operation]


def cse(module: Module) -> None:
    """Replace each op that repeats an earlier one by that one, and erase dead ops.

    Two ops are the same if their names, attributes, operands, result types and regions are, and
    the first dominates the second. They must have no effects, or else only read, in one block and
    with no write between them. Two elided constants are never the same. The body of an HLO
    reduction, sort or scatter never gets a value from outside.
    """
    effects = Effects(module)
    _simplify_regions(module, {}, effects)
    erase_dead(module.descendants(), Effects(module))


def _simplify_regions(op: Operation, available: _Available, effects: Effects) -> None:
    for region in op.regions:
        if region.blocks:
            _simplify_region(region, available if has_open_regions(op) else {}, effects)


def _simplify_region(region: Region, available: _Available, effects: Effects) -> None:
    """Walk down the dominator tree. `available` holds the ops of the blocks on the way there."""
    dominance = Dominance(region) if len(region.blocks) > 1 else None
    path: list[tuple[Block, int]] = []
    outer_size = len(available)
    for block in region.blocks if dominance is None else dominance.preorder():
        while dominance is not None and path and not dominance.dominates(path[-1][0], block):
            _truncate(available, path.pop()[1])
        path.append((block, len(available)))
        _simplify_block(block, available, effects)
    _truncate(available, outer_size)


def _truncate(available: _Available, size: int) -> None:
    while len(available) > size:
        available.popitem()


def _simplify_block(block: Block, available: _Available, effects: Effects) -> None:
    ops = block.ops
    has_reads = any(_only_reads(op, effects) for op in ops)
    writes_before = effects.predecessors(ops) if has_reads else {}
    for op in ops:
        _simplify_regions(op, available, effects)
        if not op.results or may_be_terminator(op):
            continue
        if is_repeatable(op, effects):
            key = computation_key(op, op.operands)
        elif _only_reads(op, effects):
            key = computation_key(op, [block, *op.operands, *writes_before.get(op, ())])
        else:
            continue
        earlier = available.setdefault(key, op)
        if earlier is not op:
            op.replace_with(earlier)


def _only_reads(op: Operation, effects: Effects) -> bool:
    declared = op.record.effects
    if not declared or op.regions or any(effect.action != "read" for effect in declared):
        return False
    return effects.is_removable(op)
