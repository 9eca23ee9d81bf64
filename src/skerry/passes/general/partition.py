"""`--partition`, and `partition_with` for a policy written in Python."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from skerry.ir.attributes import StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import DATAFLOW, NODE
from skerry.ir.symbols import SymbolTables
from skerry.passes.general.inline_calls import inline_where
from skerry.passes.general.support.op_lists import is_listed, read_op_list
from skerry.passes.general.support.partition_plan import (
    TARGET,
    Plan,
    calls_worth_inlining,
    plan_partitions,
)
from skerry.passes.general.support.partition_summary import Partition, PartitionSummary
from skerry.rewrite.outline import PRIVATE, outline_run
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import reorder


def partition(
    module: Module,
    *,
    target: str = "npu",
    supported: Sequence[str] = (),
    unsupported: Sequence[str] = (),
    min_size: int = 1,
    inline: bool = True,
) -> None:
    """Gather the ops that a back end supports into as few functions as possible.

    Ops are reordered as far as data and effects allow. Each partition becomes a private function
    with the attribute `skerry.target`, and a summary goes to standard error.

    - `target`: the back end's name, for that attribute and for the functions' names.
    - `supported`: the ops that it runs; by default, all.
    - `unsupported`: the ops that it does not run, even if `supported` has them.
    - `min-size`: partitions of fewer ops are left where they are.
    - `inline`: whether a private function that cannot go into a partition whole is inlined first,
      so that its ops can join those around the call. On by default. It copies at most 100,000 ops,
      and 50 more for each op of the module.

    Each item of the two lists is an op name, a name without its dialect, a glob such as `tf.*`, or
    a file of such items, in which `#` starts a comment.

    An op with regions, or a call, is supported only if all that it runs is too. Otherwise its
    branches, loop bodies and callees are partitioned on their own; the body of a reduction is left
    alone. No partition spans two islands of a `tf_executor.graph`.
    """
    allowed = read_op_list(supported) if supported else ["*"]
    refused = read_op_list(unsupported)

    @cache
    def is_supported(name: str) -> bool:
        return is_listed(name, allowed) and not is_listed(name, refused)

    summary = partition_with(
        module, lambda op: is_supported(op.name), target=target, min_size=min_size, inline=inline
    )
    print(summary, file=sys.stderr)


def partition_with(
    module: Module,
    callback: Callable[[Operation], bool | str | None],
    *,
    target: str = "npu",
    min_size: int = 1,
    inline: bool = True,
) -> PartitionSummary:
    """Gather the ops that `callback` accepts into as few functions as possible.

    `callback` returns True for `target`, the name of any target, or False to leave the op alone.
    It is asked once about each op before anything changes, and later about the copies that
    inlining makes. All else is as for the pass `--partition`.
    """
    if not target:
        raise Error("the target of a partition needs a name")
    if min_size < 1:
        raise Error(f"the least size of a partition must be 1 or more, not {min_size}")

    @cache
    def target_of(op: Operation) -> str | None:
        # A graph and its nodes are how the host runs ops, and are not for a back end.
        verdict = not op.record.has(DATAFLOW | NODE) and callback(op)
        return None if not verdict else verdict if isinstance(verdict, str) else target

    if inline:
        inline_where(module, calls_worth_inlining(module, target_of))
    with Rewriter(module) as rewriter:
        plan = plan_partitions(module, rewriter, target_of, min_size)
    return _carry_out(plan)


def _carry_out(plan: Plan) -> PartitionSummary:
    for block, order in plan.orders.items():
        reorder(block, order)
    tables = SymbolTables()
    numbers: Counter[str] = Counter()
    partitions = []
    for run in plan.runs:
        table = tables.around(run.ops[0])
        while (name := f"{run.target}_{numbers[run.target]}") in table:
            numbers[run.target] += 1
        attrs = {**PRIVATE, TARGET: StringAttr(run.target)}
        function, call = outline_run(run.ops, name, table, attrs)
        partitions.append(Partition(function, call, run.target, len(run.ops), run.cut_by))
    return PartitionSummary(partitions, plan.left_out)
