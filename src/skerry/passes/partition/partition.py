"""`--partition`, and `partition_with` for a policy written in Python."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike

from skerry.analysis.calls import CallGraph
from skerry.analysis.costs import Costs
from skerry.ir.attributes import StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.control import Loop
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import dialect_of
from skerry.ir.records import CONSTANT, DATAFLOW, ISOLATED, NODE
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.ir.symbols import SymbolTables, visibility
from skerry.ir.types import TensorType
from skerry.passes.general.inline_calls import inline_where
from skerry.passes.partition.op_policy import ListPolicy
from skerry.passes.partition.plan import Limits, Plan, Run
from skerry.passes.partition.summary import Partition, PartitionSummary
from skerry.passes.partition.targets import TARGET, Policy, Targets, reached_ops
from skerry.rewrite.composites import composite_name, composite_to_call
from skerry.rewrite.edits import capture_invariants, drop_carried, replace_operands
from skerry.rewrite.outline import PRIVATE, outline_run
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import reorder


def partition(
    module: Module,
    *,
    target: str = "npu",
    supported: Sequence[str | PathLike[str]] = (),
    unsupported: Sequence[str | PathLike[str]] = (),
    min_size: int = 1,
    min_intensity: float = 0.0,
    weights: str = "embed",
    inline: bool = True,
) -> None:
    """Gather the ops that a back end supports into as few functions as possible.

    Ops are reordered as far as data and effects allow. Each partition becomes a private function
    with the attribute `skerry.target`, and a summary goes to standard error.
    docs/partitioning.md has the rules.

    - `target`: the back end's name, for that attribute and for the functions' names.
    - `supported`: the ops that it runs; by default, all.
    - `unsupported`: the ops that it does not run, even if `supported` has them.
    - `min-size`: partitions of fewer ops are left where they are.
    - `min-intensity`: so are those with fewer FLOPs for each byte that goes in or out.
    - `weights`: `embed` copies large constants into the partitions, and `arguments` passes them.
    - `inline`: whether a private function that cannot go into a partition whole is inlined first,
      so that its ops can join those around the call. On by default. It copies at most 100,000 ops,
      and 50 more for each op of the module.

    Each item of the two lists is the name of an op or a composite, a name without its dialect, a
    glob such as `tf.*`, a file of such items, in which `#` starts a comment, or a TOML file with
    conditions.
    """
    summary = partition_with(
        module,
        ListPolicy(supported, unsupported),
        target=target,
        min_size=min_size,
        min_intensity=min_intensity,
        weights=weights,
        inline=inline,
    )
    print(summary, file=sys.stderr)


def partition_with(
    module: Module,
    callback: Callable[[Operation], bool | str | None],
    *,
    target: str = "npu",
    min_size: int = 1,
    min_intensity: float = 0.0,
    weights: str = "embed",
    inline: bool = True,
) -> PartitionSummary:
    """Gather the ops that `callback` accepts into as few functions as possible.

    `callback` returns True for `target`, the name of any target, or False to leave the op alone.
    It is asked once about each op before anything changes, and later about the copies that
    inlining makes. A composite that it accepts goes in whole, and any other is opened.
    All else is as for the pass `--partition`.
    """
    if not target:
        raise Error("the target of a partition needs a name")
    if min_size < 1:
        raise Error(f"the least size of a partition must be 1 or more, not {min_size}")
    if not min_intensity >= 0:
        raise Error(f"the least intensity of a partition must be 0 or more, not {min_intensity}")
    if weights not in ("embed", "arguments"):
        raise Error(f"weights must be 'embed' or 'arguments', not '{clip(str(weights))}'")
    if isinstance(callback, ListPolicy):
        callback.warn_of_unknown_names(module)

    @cache
    def target_of(op: Operation) -> str | None:
        # A graph and its nodes are how the host runs ops, and are not for a back end.
        verdict = not op.record.has(DATAFLOW | NODE) and callback(op)
        return None if not verdict else verdict if isinstance(verdict, str) else target

    open_calls(module, target_of, inline)
    _capture_loop_constants(module, target_of)
    with Rewriter(module) as rewriter:
        limits = Limits(min_size, min_intensity, weights == "embed")
        explain = callback.reason if isinstance(callback, ListPolicy) else lambda op: ""
        plan = Plan(module, rewriter, target_of, limits, explain)
    return _carry_out(module, plan)


def open_calls(module: Module, policy: Policy, inline: bool) -> None:
    """Open unsupported composites. With `inline`, also the calls that no partition can hold, of
    private functions that have ops for one."""
    calls = CallGraph(module)
    targets = Targets(calls, policy)
    reached = [op for op in reached_ops(module, calls, targets) if not op.is_terminator]
    refused = [op for op in reached if not policy(op)]
    composites = [op for op in refused if op.record.call and composite_name(op)]
    if composites:
        decompositions = {callee for op in composites for callee in calls.callees(op)}
        opened = {composite_to_call(op) for op in composites if not op.is_erased}
        inline_where(module, lambda call, _callee: call in opened)
        erase_unreachable(module, lambda op: op in decompositions and is_hidden(op, module))
        open_calls(module, policy, inline)
        return
    callees = {callee for op in reached if op.record.call for callee in targets.callees(op)}
    inside = {
        callee: targets.inside(callee)
        for callee in callees
        if TARGET not in callee.attrs and visibility(callee) != "public"
    }

    def is_worth_it(call: Operation, callee: Operation) -> bool:
        found = inside.get(callee, set())
        return any(found) and found != {policy(call)}

    if inline and any(map(any, inside.values())):
        inline_where(module, is_worth_it)


def _capture_loop_constants(module: Module, policy: Policy) -> None:
    """JAX's loops carry their constants, which the partitions inside would take as arguments."""
    if not any(map(_is_simple_loop, module.descendants())):
        return
    calls = CallGraph(module)
    targets = Targets(calls, policy)
    opened = []
    for loop in filter(_is_simple_loop, reached_ops(module, calls, targets)):
        inner = [op for op in loop.descendants() if not op.is_terminator]
        if targets.of(loop) is None and any(map(policy, inner)):
            opened.append(loop)
    for loop in opened:
        positions = [at for at, start in enumerate(loop.operands) if _comes_from_constants(start)]
        capture_invariants(loop, positions)
        # The host would keep a second copy of each weight, only to carry it.
        idle = [at for at in positions if _is_only_carried(loop, at)]
        if idle and not loop.attrs.entries:
            drop_carried(loop, idle)


def _is_only_carried(loop: Operation, index: int) -> bool:
    values = [loop.results[index], *[region.entry.arguments[index] for region in loop.regions]]
    is_invariant = loop.regions[1].entry.terminator.operands[index] is loop.operands[index]
    return is_invariant and not any(value.is_used for value in values)


def _is_simple_loop(op: Operation) -> bool:
    control = op.record.control
    if not isinstance(control, Loop) or op.record.has(ISOLATED) or control.passes_on(op):
        return False
    return [len(region.blocks) for region in op.regions] == [1, 1]


def _comes_from_constants(value: Value) -> bool:
    """Whether it is a constant, or one step from some, such as a broadcast."""
    return value.op is not None and all(
        source.op is not None and source.op.record.has(CONSTANT) for source in value.op.operands
    )


def _carry_out(module: Module, plan: Plan) -> PartitionSummary:
    for block, order in plan.orders.items():
        reorder(block, order)
    tables = SymbolTables()
    numbers: Counter[str] = Counter()
    outlined = []
    for run in plan.runs:
        table = tables.around(run.ops[0])
        while (name := f"{run.target}_{numbers[run.target]}") in table:
            numbers[run.target] += 1
        numbers[run.target] += 1
        attrs = {**PRIVATE, TARGET: StringAttr(run.target)}
        outlined.append(outline_run(_with_copies(run), name, table, attrs))
    _settle_constants(plan)
    _warn_of_unranked([call for _, call in outlined])
    costs = Costs(CallGraph(module))
    partitions = [
        Partition(function, call, run.target, costs.of_function(function), run.cut_by)
        for (function, call), run in zip(outlined, plan.runs, strict=True)
    ]
    return PartitionSummary(partitions, plan.left_out, plan.missing.ranked(), plan.missing.together)


def _warn_of_unranked(calls: list[Operation]) -> None:
    for call in calls:
        for value in call.operands:
            is_unranked = isinstance(value.type, TensorType) and value.type.shape is None
            if is_unranked and value.op is not None and dialect_of(value.op).shape_inference:
                advice = f"run --{dialect_of(value.op).shape_inference} first for static shapes"
                value.op.warn(f"gives a partition an unranked tensor: {advice}")
                return


def _with_copies(run: Run) -> list[Operation]:
    """The ops of `run`, with its own copy of each constant just before the first that needs it."""
    waiting = set(run.copies)
    copies: dict[Value, Value] = {}
    ops: list[Operation] = []

    def copy_for(users: list[Operation], place: Operation) -> None:
        for constant in [value.op for user in users for value in user.operands]:
            if constant is not None and constant in waiting:
                waiting.remove(constant)
                copy_for([constant], place)
                ops.append(constant.clone(copies))
                place.require_block().insert(ops[-1], place)

    for op in run.ops:
        if waiting:
            copy_for(with_descendants([op]), op)
        ops.append(op)
    replace_operands(with_descendants(run.ops), copies)
    return ops


def _settle_constants(plan: Plan) -> None:
    """Erase the constants that only partitions used, and put the rest before their first users."""
    copied = {op for run in plan.runs for op in run.copies}
    for op in reversed(plan.constants.ops):
        block, users = op.require_block(), op.results[0].users
        if not users and op in copied:
            op.erase()
        elif users and block in plan.orders:
            places = [user.ancestor_in(block) or block.terminator for user in users]
            op.move_before(min(places, key=lambda place: place.order))
