"""Which ops of a block must come before which."""

from __future__ import annotations

from typing import final

from skerry.analysis.effects import Effects
from skerry.ir.captures import definers_for
from skerry.ir.core import Block, Operation


@final
class DependenceGraph:
    """The ops of a block, each linked to those that it must follow.

    An op follows the ops whose results it uses, itself or anywhere in its regions, and the earlier
    ops that its effects conflict with. Without `effects` only values count, which is right for a
    `tf_executor.graph`. The graph describes the block as it was when the graph was made.

    For algorithms, ops are also known by their `position` in `ops`: `before` and `after` hold the
    positions of each op's direct predecessors and successors.

    In a graph region an op may use a later one. Such ops are linked in the order that they stand
    in, and `uses_later_values` is set.
    """

    def __init__(self, block: Block, effects: Effects | None) -> None:
        self.block = block
        self.ops = block.ops
        self.position = {op: position for position, op in enumerate(self.ops)}
        self.before: list[list[int]] = [[] for _ in self.ops]
        self.after: list[list[int]] = [[] for _ in self.ops]
        self.uses_later_values = False
        ordered = {} if effects is None else effects.predecessors(self.ops)
        for position, op in enumerate(self.ops):
            for definer in definers_for(op):
                if definer.block is block:
                    self._link(self.position[definer], position)
            if op in ordered:
                for earlier in ordered[op]:
                    self._link(self.position[earlier], position)
        if self.uses_later_values:
            self.after = [sorted(set(users)) for users in self.after]
        for position, users in enumerate(self.after):
            for user in users:
                self.before[user].append(position)

    def predecessors(self, op: Operation) -> list[Operation]:
        """The ops that `op` directly depends on."""
        return [self.ops[earlier] for earlier in self.before[self._position_of(op)]]

    def successors(self, op: Operation) -> list[Operation]:
        """The ops that directly depend on `op`."""
        return [self.ops[later] for later in self.after[self._position_of(op)]]

    def depends(self, later: Operation, earlier: Operation) -> bool:
        """Whether a chain of dependences leads from `earlier` to `later`."""
        start, goal = self._position_of(earlier), self._position_of(later)
        seen: set[int] = set()
        pending = [start]
        while pending and goal not in seen:
            fresh = [
                later for later in self.after[pending.pop()] if later <= goal and later not in seen
            ]
            seen.update(fresh)
            pending += fresh
        return goal in seen

    def _link(self, needed: int, user: int) -> None:
        if needed >= user:
            self.uses_later_values = True
            needed, user = user, needed
        users = self.after[needed]
        if needed != user and (not users or users[-1] != user):
            users.append(user)

    def _position_of(self, op: Operation) -> int:
        if op not in self.position:
            raise op.error("is not in the block of this dependence graph")
        return self.position[op]

    def __repr__(self) -> str:
        edges = sum([len(earlier) for earlier in self.before])
        return f"<DependenceGraph of {len(self.ops)} ops and {edges} dependences>"
