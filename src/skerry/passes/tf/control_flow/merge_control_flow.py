"""`--tf-merge-control-flow`."""

from __future__ import annotations

from skerry.analysis.effects import Effects
from skerry.analysis.structure import blocks_of
from skerry.ir.core import Module, Operation, Value
from skerry.passes.general.branch_merging import merge_in_block
from skerry.rewrite.rewriter import Rewriter


def merge_control_flow(module: Module) -> None:
    """Merge the `tf.IfRegion` ops in a `tf_device.cluster` that test the same predicate.

    Two conditionals of one block merge unless they are placed differently, or a chain of data or
    effect dependences leads from the first to the second through some other op, even a
    `tf.Identity`. The merged op stands where the last one stood, and the ops in between that depend
    on it move below it. It keeps only the results that are still used outside it. Predicates are
    taken in order of first appearance, and conditionals that a merge puts side by side in a branch
    merge too.
    """
    with Rewriter(module) as rewriter:
        _merge_in_clusters(module, rewriter.effects)


def _merge_in_clusters(module: Module, effects: Effects) -> None:
    pending = [(block, False) for block in blocks_of(module)]
    while pending:
        block, in_cluster = pending.pop()
        if in_cluster and block.first is not block.last:
            merge_in_block(block, effects, _predicate_of)
        for op in block.ops:
            if op.regions:
                is_inside = in_cluster or op.name == "tf_device.cluster"
                pending += [(inner, is_inside) for inner in blocks_of(op)]


def _predicate_of(op: Operation) -> Value | None:
    return op.operands[0] if op.name == "tf.IfRegion" else None
