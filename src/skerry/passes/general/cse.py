"""`--cse`."""

from __future__ import annotations

from collections.abc import Hashable

from skerry.analysis.effects import Effects
from skerry.analysis.equivalence import computation_key, is_repeatable
from skerry.analysis.structure import has_open_regions, may_be_terminator
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.dominance import Dominance
from skerry.ir.records import CONSTANT
from skerry.rewrite.dead_code import erase_dead
from skerry.rewrite.placement import placement_of


def cse(module: Module) -> None:
    """Erase dead ops, and replace each op that repeats an earlier one by that one.

    Two ops are the same if their names, attributes, operands, result types and regions are, and
    the first dominates the second. They must have no effects, or else only read, in one block and
    with no write between them. Two elided constants are never the same. Only constants are shared
    with the inside of a cluster or of another placed op, and nothing with the body of an HLO
    reduction, sort or scatter.
    """
    # Dead ops could tell equal regions apart, and replacing an op leaves no other one dead.
    erase_dead(module.descendants(), Effects(module))
    _Scope(Effects(module)).simplify_regions(module, module)


class _Scope:
    """The ops that dominate the one at hand, outermost first.

    Each `place` is the nearest op around the code that says where it runs, or else the module.
    """

    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._available: dict[Hashable, Operation] = {}

    def simplify_regions(self, op: Operation, place: Operation) -> None:
        scope = self if has_open_regions(op) else _Scope(self._effects)
        is_placed = op.dialect == "tf_device" or placement_of(op)
        for region in op.regions:
            scope._simplify_region(region, op if is_placed else place)

    def _simplify_region(self, region: Region, place: Operation) -> None:
        dominance = Dominance(region) if len(region.blocks) > 1 else None
        outer_size = len(self._available)
        path: list[tuple[Block, int]] = []
        for block in region.blocks if dominance is None else dominance.preorder():
            while dominance is not None and path and not dominance.dominates(path[-1][0], block):
                self._truncate(path.pop()[1])
            path.append((block, len(self._available)))
            self._simplify_block(block, place)
        self._truncate(outer_size)

    def _truncate(self, size: int) -> None:
        while len(self._available) > size:
            self._available.popitem()

    def _simplify_block(self, block: Block, place: Operation) -> None:
        ops = block.ops
        reads = {op for op in ops if self._only_reads(op)}
        writes_before = self._effects.predecessors(ops) if len(reads) > 1 else {}
        for op in ops:
            if op.regions:
                self.simplify_regions(op, place)
            if not op.results or may_be_terminator(op):
                continue
            if op in reads:
                self._reuse_or_offer(op, (block, *writes_before.get(op, ())))
            elif is_repeatable(op, self._effects):
                self._reuse_or_offer(op, None if op.record.has(CONSTANT) else place)

    def _reuse_or_offer(self, op: Operation, circumstances: Hashable) -> None:
        earlier = self._available.setdefault((computation_key(op, op.operands), circumstances), op)
        if earlier is not op:
            op.replace_with(earlier)

    def _only_reads(self, op: Operation) -> bool:
        declared = op.record.effects
        if not declared or op.regions or any(effect.action != "read" for effect in declared):
            return False
        return self._effects.is_removable(op)
