"""Which target can run an op, given a policy for single ops, and which code the host runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import has_open_regions, may_be_terminator
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation
from skerry.ir.functions import has_body, is_function
from skerry.ir.symbols import visibility
from skerry.rewrite.composites import composite_name
from skerry.rewrite.outline import can_outline

TARGET: Final = "skerry.target"
"""The attribute that names the target of a partition's function."""

Policy = Callable[[Operation], str | None]


class Targets:
    """The target of each op: the one that the policy gives it and all that it runs, or None.

    A composite that the policy accepts stands for its decomposition.
    """

    def __init__(self, calls: CallGraph, policy: Policy) -> None:
        self._calls = calls
        self.policy = policy
        self._in_function: dict[Operation, set[str | None]] = {}

    def of(self, op: Operation) -> str | None:
        if not can_outline(op) or may_be_terminator(op):
            return None
        target = self.policy(op)
        if target is None or not (op.regions or self._calls.names_symbol(op)):
            return target
        verdicts = self._verdicts_on(with_descendants([op]), ())
        return verdicts.pop() if len(verdicts) == 1 else None

    def inside(self, function: Operation) -> set[str | None]:
        """The targets of all the ops that `function` runs."""
        for cycle in self._calls.bottom_up(function, self._in_function):
            ops = [op for member in cycle for op in member.descendants()]
            verdicts = self._verdicts_on(ops, cycle)
            if any(TARGET in member.attrs or not has_body(member) for member in cycle):
                verdicts.add(None)
            self._in_function.update(dict.fromkeys(cycle, verdicts))
        return self._in_function[function]

    def callees(self, op: Operation) -> list[Operation]:
        """The functions that `op` names and that count as a part of it."""
        callees = self._calls.callees(op)
        return [] if callees and composite_name(op) and self.policy(op) else callees

    def _verdicts_on(self, ops: list[Operation], cycle: Sequence[Operation]) -> set[str | None]:
        verdicts = {self.policy(op) for op in ops if not op.is_terminator}
        for callee in {callee for op in ops for callee in self.callees(op)}.difference(cycle):
            verdicts |= self.inside(callee)
        return verdicts


def entry_points(module: Module, calls: CallGraph) -> list[Operation]:
    functions = [op for op in module.descendants() if is_function(op)]
    return [op for op in functions if visibility(op) == "public" or not calls.callers(op)]


def reached_ops(module: Module, calls: CallGraph, targets: Targets) -> list[Operation]:
    """The ops that the entry points run, but for those of partitions and supported composites."""
    functions = entry_points(module, calls)
    seen, found = set(functions), []
    for function in functions:  # The list grows as we go.
        ops = [] if TARGET in function.attrs else function.descendants()
        found += ops
        for callee in [callee for op in ops for callee in targets.callees(op)]:
            if callee not in seen:
                seen.add(callee)
                functions.append(callee)
    return found


def runs_plain_code(op: Operation) -> bool:
    """Whether the regions of `op` are a program of their own, unlike the body of a reduction."""
    return bool(op.regions) and (op.record.control is not None or has_open_regions(op))
