"""Which blocks of a region lie on every path to which others."""

from __future__ import annotations

from typing import final

from skerry.ir.core import Block, Region


def successors(block: Block) -> tuple[Block, ...]:
    return () if block.last is None else block.last.successors


@final
class Dominance:
    """The dominator tree of a region, by Cooper, Harvey and Kennedy's iteration."""

    def __init__(self, region: Region) -> None:
        blocks = post_order(region.entry)
        self._number = {block: number for number, block in enumerate(blocks)}
        parents = self._immediate_dominators(blocks)
        # A parent has a higher number than its children, so two sweeps lay subtrees out as spans.
        self._size = [1] * len(blocks)
        for number in range(len(blocks) - 1):
            self._size[parents[number]] += self._size[number]
        self._start = [0] * len(blocks)
        free = [1] * len(blocks)
        for number in range(len(blocks) - 2, -1, -1):
            self._start[number] = free[parents[number]]
            free[parents[number]] += self._size[number]
            free[number] = self._start[number] + 1

    def preorder(self) -> list[Block]:
        """The reachable blocks, each directly before those that it dominates."""
        return sorted(self._number, key=lambda block: self._start[self._number[block]])

    def is_reachable(self, block: Block) -> bool:
        return block in self._number

    def dominates(self, first: Block, second: Block) -> bool:
        if second not in self._number or first not in self._number:
            return second not in self._number
        above, below = self._number[first], self._number[second]
        return 0 <= self._start[below] - self._start[above] < self._size[above]

    def _immediate_dominators(self, blocks: list[Block]) -> list[int]:
        predecessors: list[list[int]] = [[] for _ in blocks]
        for number, block in enumerate(blocks):
            for successor in successors(block):
                predecessors[self._number[successor]].append(number)
        parents = [-1] * (len(blocks) - 1) + [len(blocks) - 1]
        changed = True
        while changed:
            changed = False
            for number in range(len(blocks) - 2, -1, -1):
                known = [
                    predecessor for predecessor in predecessors[number] if parents[predecessor] >= 0
                ]
                common = known[0]
                for other in known[1:]:
                    common = _common_ancestor(parents, common, other)
                changed = changed or parents[number] != common
                parents[number] = common
        return parents


def _common_ancestor(parents: list[int], first: int, second: int) -> int:
    while first != second:
        if first < second:
            first = parents[first]
        else:
            second = parents[second]
    return first


def post_order(entry: Block) -> list[Block]:
    order = []
    seen = {entry}
    stack = [(entry, list(successors(entry)))]
    while stack:
        block, pending = stack[-1]
        if not pending:
            order.append(block)
            stack.pop()
            continue
        successor = pending.pop()
        if successor not in seen:
            seen.add(successor)
            stack.append((successor, list(successors(successor))))
    return order
