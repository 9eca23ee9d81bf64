"""`--tf-order-by-dialect`."""

from __future__ import annotations

from skerry.analysis.calls import is_function
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.ir.core import Module
from skerry.rewrite.schedule import reorder, runs_by_kind


def order_by_dialect(module: Module) -> None:
    """Reorder the ops of each function so that those of one dialect stand together.

    The next op is the earliest ready one of the same dialect as the last, or else the earliest
    ready one. Ops whose effects conflict keep their order, except in a function that is marked
    `ignore_side_effects_for_testing`. Run it before `--tf-group-by-dialect` to get fewer functions.
    """
    module_effects = Effects(module)
    for function in filter(is_function, module.descendants()):
        effects = None if "ignore_side_effects_for_testing" in function.attrs else module_effects
        holders = [op for op in (function, *function.descendants()) if op.regions]
        for block in [each for op in holders for each in blocks_of(op)]:
            if len({op.dialect for op in block.ops}) > 1:
                runs = runs_by_kind(DependenceGraph(block, effects), lambda op: op.dialect)
                reorder(block, [op for run in runs for op in run])
