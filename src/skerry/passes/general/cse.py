"""`--cse`."""

from __future__ import annotations

from skerry.analysis.effects import Effects
from skerry.analysis.numbering import ValueNumbering
from skerry.analysis.structure import has_open_regions, may_be_terminator
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.dominance import Dominance
from skerry.rewrite.rewriter import Rewriter


def cse(module: Module) -> None:
    """Erase dead ops, and replace each op that repeats an earlier one by that one.

    Two ops are the same if their names, attributes, operands, result types and regions are, and
    the first dominates the second. They must have no effects, or else only read, in one block and
    with no write between them. Two elided constants are never the same. Only constants are shared
    with the inside of a cluster or of another placed op, and nothing with the body of an HLO
    reduction, sort or scatter. In a graph that was imported without fetches, every node stays.
    """
    with Rewriter(module) as rewriter:
        # Dead ops could tell equal regions apart, and replacing an op leaves no other one dead.
        rewriter.erase_dead(module.descendants())
        _Scope(rewriter.effects, ValueNumbering(rewriter.effects)).simplify_regions(module)


class _Scope:
    """The ops that dominate the one at hand, outermost first, by their numbers."""

    def __init__(self, effects: Effects, numbering: ValueNumbering) -> None:
        self._effects = effects
        self._numbering = numbering
        self._available: dict[int, Operation] = {}

    def simplify_regions(self, op: Operation) -> None:
        scope = self if has_open_regions(op) else _Scope(self._effects, self._numbering)
        for region in op.regions:
            scope.simplify_region(region)

    def simplify_region(self, region: Region) -> None:
        dominance = Dominance(region) if len(region.blocks) > 1 else None
        outer_size = len(self._available)
        path: list[tuple[Block, int]] = []
        for block in region.blocks if dominance is None else dominance.preorder():
            while dominance is not None and path and not dominance.dominates(path[-1][0], block):
                self._truncate(path.pop()[1])
            path.append((block, len(self._available)))
            self._simplify_block(block)
        self._truncate(outer_size)

    def _truncate(self, size: int) -> None:
        while len(self._available) > size:
            self._available.popitem()

    def _simplify_block(self, block: Block) -> None:
        for op in block.ops:
            if op.regions:
                self.simplify_regions(op)
            if op.results and not may_be_terminator(op):
                earlier = self._available.setdefault(self._numbering.of_op(op), op)
                if earlier is not op and not self._effects.is_exposed(op):
                    op.replace_with(earlier)
