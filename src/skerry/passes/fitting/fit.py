"""`--fit`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Final

from skerry.analysis.calls import CallGraph
from skerry.build.builder import Builder
from skerry.ir.captures import with_descendants
from skerry.ir.constants import Constants, is_function_of_inputs
from skerry.ir.core import Module, Operation, Value, erase_ops
from skerry.ir.diagnostics import Error, counted
from skerry.ir.records import CONSTANT, FUSED_REGIONS
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.passes.fitting.decompositions import DECOMPOSITIONS, USERS_DECOMPOSITIONS
from skerry.passes.fitting.ranks import merge_axes, one_axis_at_a_time
from skerry.passes.general.cse import cse
from skerry.passes.general.inline_calls import inline_where
from skerry.passes.hlo import movement_rules
from skerry.passes.hlo.fold_constants import fold_where
from skerry.passes.hlo.rule_sets import is_plain, shape_of
from skerry.passes.layers.rules import STAGES, LayerRules
from skerry.passes.partition.op_policy import ListPolicy
from skerry.passes.partition.partition import open_calls, partition_with
from skerry.passes.partition.targets import TARGET, Targets, reached_ops
from skerry.rewrite.patterns import apply_patterns
from skerry.rewrite.rewrite_rules import Rule
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.wrapping import Decompositions

_DEEPEST: Final = 4
_TIDYING: Final = (
    *("two_reshapes", "whole_reshape_or_slice", "moved_splat", "constant_starts"),
    *("two_converts", "convert_to_same_type", "converted_integer", "static_size"),
    *("empty_parts", "nothing_to_join_or_reverse"),
)
"""The exact rules that leave no op of a higher rank, or of another kind, than they found."""

Supports = Callable[[Operation], Any]
_Decomposition = Rule | Callable[[Operation, Builder], Value | None]


def fit(
    module: Module,
    *,
    supported: Sequence[str | PathLike[str]] = (),
    unsupported: Sequence[str | PathLike[str]] = (),
) -> None:
    """Rewrite the StableHLO ops that a back end lacks into those that it has.

    The lists are as for `--partition`. Rounding may change, but accuracy does not. What is still
    lacking goes to standard error, with the reason. docs/partitioning.md has the rules.

    - `supported`: the ops that it runs.
    - `unsupported`: the ops that it does not run, even if `supported` has them.
    """
    if not supported and not unsupported:
        raise Error("say which ops the back end runs: --fit=supported=LIST")
    policy = ListPolicy(supported, unsupported)
    fit_to(module, policy)
    summary = partition_with(module.clone(), policy)
    fitted = f"fits in {counted(len(summary), 'partition')}"
    print(fitted, *summary.remainder(), sep="\n", file=sys.stderr)


def fit_to(module: Module, supports: Supports) -> None:
    from skerry.passes.fitting.narrowing import narrow_integers
    from skerry.passes.hlo.precision_rules import EXACT_RULES

    def target(op: Operation) -> str | None:
        return "device" if supports(op) else None

    def is_lacking(op: Operation) -> bool:
        return not all(inner.is_terminator or supports(inner) for inner in with_descendants([op]))

    def must_be_stored(op: Operation) -> bool:
        """A broadcast that only the host needs is better left as it is."""
        is_for_host = op.record.primitive == "broadcast" and all(map(is_lacking, op.result.users))
        return is_lacking(op) and not is_for_host

    _open(module, target)
    layers = LayerRules("skerry", copy=False)
    for stage in STAGES if isinstance(supports, ListPolicy) else ():
        assert isinstance(supports, ListPolicy)
        listed = [layer for layer in stage if supports.names_composite(f"skerry.{layer}")]
        if listed and apply_patterns(module, layers.of(listed), users_first=True):
            _open(module, target)
    tidying = [rule for rule in movement_rules.MOVEMENT_RULES if rule.name in _TIDYING]
    if any(is_lacking(op) for op in _reached(module, target)):
        fold_where(module, must_be_stored)
        apply_patterns(module, [*tidying, *EXACT_RULES])
        narrow_integers(module, supports)
        _decompose(module, _reached(module, target), is_lacking)
        apply_patterns(module, tidying)
        fold_where(module, must_be_stored)
        cse(module)


def _open(module: Module, target: Callable[[Operation], str | None]) -> None:
    """Replace each composite and call that the back end does not take whole by its body."""
    open_calls(module, target, inline=False)
    targets = Targets(CallGraph(module), target)
    refused = {op for op in _reached(module, target) if op.record.call and not targets.of(op)}
    if refused:
        callees = {callee for op in refused for callee in targets.callees(op)}
        inline_where(module, lambda call, callee: call in refused and TARGET not in callee.attrs)
        erase_unreachable(module, lambda op: op in callees and is_hidden(op, module))


def _reached(module: Module, target: Callable[[Operation], str | None]) -> list[Operation]:
    """The ops that run, but for those in supported composites and in the bodies of reductions."""
    calls = CallGraph(module)
    ops = reached_ops(module, calls, Targets(calls, target))
    return [
        op for op in ops if op.results and not (op.parent and op.parent.record.has(FUSED_REGIONS))
    ]


def _decompose(
    module: Module, ops: list[Operation], is_lacking: Callable[[Operation], bool]
) -> None:
    with Rewriter(module) as rewriter:
        search = _Search(module, rewriter, is_lacking)
        for op in ops:
            values = search.fitted(op, ()) if is_lacking(op) else None
            if values is not None:
                op.replace_with(values)
        rewriter.erase_dead(module.descendants())


class _Search:
    """Tries each decomposition, and then those of the ops that it builds, until all are there."""

    def __init__(
        self, module: Module, rewriter: Rewriter, is_lacking: Callable[[Operation], bool]
    ) -> None:
        self._effects, self._is_lacking = rewriter.effects, is_lacking
        self._decompositions = Decompositions(module)
        self._table: list[_Decomposition] = [*USERS_DECOMPOSITIONS, *DECOMPOSITIONS]
        self._table += [merge_axes, one_axis_at_a_time]
        self._constants = Constants(lambda op, inputs: is_function_of_inputs(op) or None)
        self._constants.add(module.descendants())

    def fitted(self, op: Operation, used: tuple[_Decomposition, ...]) -> list[Value] | None:
        """New values for the results of `op`, without the decompositions already `used`."""
        for way in self._table if len(used) < _DEEPEST else ():
            builder, mark = Builder.before(op), op.previous
            values = None if way in used else self._built(way, op, builder)
            for new in builder.ops_since(mark):
                if values is not None and not self._is_acceptable(new, op):
                    inner = self.fitted(new, (*used, way))
                    values = inner and [inner[x.index] if x.op is new else x for x in values]
                    if inner:
                        new.replace_with(inner)
            if values is not None:
                return values
            erase_ops(builder.ops_since(mark))
        return None

    def _built(self, way: _Decomposition, op: Operation, builder: Builder) -> list[Value] | None:
        if isinstance(way, Rule):
            return way.propose(op, self._effects, self._decompositions)
        value = way(op, builder)
        return None if value is None else [value]

    def _is_acceptable(self, new: Operation, old: Operation) -> bool:
        """What follows from constants will be computed. A reshape from or to the rank of `old` may
        cancel, and is otherwise no worse on the host than `old` was."""
        self._constants.add([new])
        if not self._is_lacking(new) or new.record.has(CONSTANT):
            return True
        if new.record.primitive == "reshape" and is_plain(new) and is_plain(old):
            ranks = [len(shape_of(x)) for x in (new.operands[0], new.result)]
            return ranks[0] != ranks[1] and self._has_reshapes(new, min(ranks))
        return new in self._constants.facts

    def _has_reshapes(self, reshape: Operation, rank: int) -> bool:
        """Whether the back end has such a reshape at the lower of its two ranks."""
        probe = reshape.clone()
        low = next(x for x in (reshape.result, *reshape.operands) if len(shape_of(x)) == rank)
        probe.set_operand(0, low)
        probe.result.type = low.type
        is_there = not self._is_lacking(probe)
        probe.erase()
        return is_there
