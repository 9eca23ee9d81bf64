"""`--merge-conditionals`."""

from __future__ import annotations

from collections.abc import Hashable

from skerry.analysis.numbering import ValueNumbering
from skerry.analysis.structure import blocks_of
from skerry.ir.control import Branch
from skerry.ir.core import Module, Operation, Value
from skerry.passes.general.branch_merging import merge_in_block
from skerry.rewrite.rewriter import Rewriter


def merge_conditionals(module: Module) -> None:
    """Merge the conditionals of each block that always take the same branch.

    This is `--tf-merge-control-flow` for every block, and for the conditionals with regions of any
    dialect. Predicates are the same if they are computed alike from the same values, like the
    `convert` that JAX puts before each `case`. No other op is ever moved or copied into a branch,
    so conditionals stay apart if such an op lies on a chain between them.
    """
    with Rewriter(module) as rewriter:
        numbering = ValueNumbering(rewriter.effects, through_copies=True)

        def predicate_of(op: Operation) -> Hashable:
            is_conditional = isinstance(op.record.control, Branch) and op.operands
            return numbering.of_value(op.operands[0]) if is_conditional else None

        spare: list[Value] = []
        pending = blocks_of(module)
        while pending:
            block = pending.pop()
            spare += merge_in_block(block, rewriter.effects, predicate_of)
            pending += [inner for op in block.ops for inner in blocks_of(op)]
        rewriter.erase_dead([value.op for value in spare if value.op is not None])
