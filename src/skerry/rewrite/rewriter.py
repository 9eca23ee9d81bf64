"""The rewriter: analyses that stay current while the IR changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import final

from skerry.analysis.calls import CallGraph
from skerry.analysis.effects import Effects
from skerry.ir.captures import definers_for, with_descendants
from skerry.ir.core import Listener, Operation, Value
from skerry.ir.nodes import enclosing_island
from skerry.ir.roles import Role, role_of
from skerry.ir.symbols import symbol_name


@final
class Rewriter:
    """A context in which every change to the module around `root` is heard of, whoever makes it.

    So `effects` and `calls` never go stale, whether a change comes from `edits`, from a method of
    the IR or from a user's pattern. `listener` hears of the same changes.
    """

    def __init__(self, root: Operation, listener: Listener | None = None) -> None:
        while root.parent is not None:
            root = root.parent
        self.effects = Effects(root)
        self._regions = root.regions
        self._listeners: list[Listener] = [_Invalidator(self.effects)]
        if listener is not None:
            self._listeners.append(listener)

    def __enter__(self) -> Rewriter:
        for region in self._regions:
            region.listeners += tuple(self._listeners)
        return self

    def __exit__(self, *exception: object) -> None:
        for region in self._regions:
            others = [listener for listener in region.listeners if listener not in self._listeners]
            region.listeners = tuple(others)

    @property
    def calls(self) -> CallGraph:
        return self.effects.calls

    def is_dead(self, op: Operation) -> bool:
        for result in op.results:
            if result.is_used:
                return False
        return self.effects.is_removable(op) and not _orders_its_island(op)

    def erase_dead(self, ops: Iterable[Operation]) -> None:
        """Erase those of `ops` that are dead, and then the ops that only they needed."""
        pending = list(ops)
        # Results never regain a use, so the search for a used one goes on where it stopped.
        first_used: dict[Operation, int] = {}
        while pending:
            op = pending.pop()
            if op.is_erased:
                continue
            results, index = op.results, first_used.get(op, 0)
            while index < len(results) and not results[index].is_used:
                index += 1
            first_used[op] = index
            if index == len(results) and self.is_dead(op):
                pending += definers_for(op)
                op.erase()


def _orders_its_island(op: Operation) -> bool:
    """An island waits for the nodes whose values it uses, and does not run if they are dead."""
    island = enclosing_island(op)
    return island is not None and any(node.block is island.block for node in definers_for(op))


@final
class _Invalidator(Listener):
    """Drops the answers that a change may have spoiled: few, unless symbols change."""

    def __init__(self, effects: Effects) -> None:
        self._effects = effects

    def removing(self, op: Operation) -> None:
        if symbol_name(op) is not None:
            self._effects.forget_all()
        elif op.parent is not None:
            self._effects.forget(op.parent)

    def placed(self, op: Operation) -> None:
        # Its contents may have changed while no one was listening.
        for inner in with_descendants([op]):
            self._effects.note_placed(inner)
            if inner.regions or inner is op:
                self._effects.forget(inner)

    def operand_changed(self, op: Operation, index: int, old: Value | None) -> None:
        if old is None or role_of(old.type) in (Role.HANDLE, Role.REFERENCE):
            self._effects.forget(op)
        if old is not None:
            self._effects.note_replaced_handle(op, index, old)

    def changed(self, op: Operation) -> None:
        self._effects.note_changed(op)
