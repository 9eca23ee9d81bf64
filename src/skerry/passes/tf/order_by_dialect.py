"""`--tf-order-by-dialect`."""

from __future__ import annotations

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.ir.core import Module, Operation
from skerry.ir.functions import is_function
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import reorder, runs_by_kind


def order_by_dialect(module: Module) -> None:
    """Reorder the ops of each function so that those of one dialect stand together.

    The next op is the earliest ready one of the same dialect as the last, or else the earliest
    ready one. Ops whose effects conflict keep their order, except in a function that is marked
    `ignore_side_effects_for_testing`. Run it before `--tf-group-by-dialect` to get fewer functions.
    """
    with Rewriter(module) as rewriter:
        for function in filter(is_function, module.descendants()):
            is_ignoring = "ignore_side_effects_for_testing" in function.attrs
            _order(function, None if is_ignoring else rewriter.effects)


def _order(function: Operation, effects: Effects | None) -> None:
    for block in [block for op in (function, *function.descendants()) for block in blocks_of(op)]:
        if len({op.dialect for op in block.ops}) > 1:
            runs = runs_by_kind(DependenceGraph(block, effects), lambda op: op.dialect)
            reorder(block, [op for run in runs for op in run])
