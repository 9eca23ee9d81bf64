"""A worklist driver for local rewrites."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase

from skerry.analysis.effects import Effects
from skerry.ir.builder import Builder
from skerry.ir.core import Operation, Value

Replacement = Operation | Value | Iterable[Value] | bool | None
Pattern = Callable[[Operation, Builder], Replacement]

_MOST_REWRITES_PER_OP = 20


def apply_patterns(root: Operation, patterns: Pattern | Mapping[str, Pattern]) -> int:
    """Rewrite the ops in `root` until no pattern applies, and return the number of rewrites.

    `patterns` is one function for all ops, or a function for each op name or glob. It gets an op
    and a builder that inserts before it. It returns None or False if it does not apply; the
    values, or the op, that replace the op; or True if it changed the op in place. It may also
    erase the op itself. New ops and the neighbours of a change are tried again, and ops that a
    rewrite leaves unused are erased unless they have effects.
    """
    return _Driver(root, patterns if isinstance(patterns, Mapping) else {"*": patterns}).run()


class _Driver:
    def __init__(self, root: Operation, patterns: Mapping[str, Pattern]) -> None:
        self._root = root
        self._patterns = patterns
        self._by_name: dict[str, list[Pattern]] = {}
        self._queue = deque(root.descendants())
        self._queued = set(self._queue)
        self._left_behind: list[Operation] = []
        top = root
        while top.parent is not None:
            top = top.parent
        self._effects = Effects(top)

    def run(self) -> int:
        limit = _MOST_REWRITES_PER_OP * len(self._queue) + 1000
        rewrites = 0
        while self._queue:
            op = self._queue.popleft()
            self._queued.remove(op)
            name = op.name
            if op.block is not None and not op.is_erased and self._try(op):
                rewrites += 1
                if rewrites > limit:
                    problem = f"the patterns do not settle: '{name}' was rewritten last, of {limit}"
                    raise self._root.error(problem)
                self._erase_unused()
        return rewrites

    def _try(self, op: Operation) -> bool:
        name = op.name
        if name not in self._by_name:
            self._by_name[name] = [
                pattern for glob, pattern in self._patterns.items() if fnmatchcase(name, glob)
            ]
        return any(self._apply(pattern, op) for pattern in self._by_name[name])

    def _apply(self, pattern: Pattern, op: Operation) -> bool:
        previous, following, block = op.previous, op.next, op.block
        producers = _producers(op)
        users = [user for result in op.results for user in result.users]
        replacement = pattern(op, Builder.before(op))
        if not op.is_erased:
            if replacement is None or replacement is False:
                return False
            if replacement is not True and replacement is not op:
                op.replace_with(replacement)
        assert block is not None
        is_anchored = previous is None or previous.block is block
        fresh = (previous.next if previous else block.first) if is_anchored else None
        while fresh is not None and fresh is not following:
            self._enqueue([fresh, *fresh.descendants()])
            self._effects.forget(fresh)
            fresh = fresh.next
        self._enqueue([*users, *producers])
        self._left_behind += producers
        return True

    def _erase_unused(self) -> None:
        while self._left_behind:
            op = self._left_behind.pop()
            is_unused = not op.is_erased and not any(result.is_used for result in op.results)
            if is_unused and self._is_inside(op) and self._effects.is_removable(op):
                producers = _producers(op)
                op.erase()
                self._left_behind += producers
                self._enqueue(producers)

    def _enqueue(self, ops: list[Operation]) -> None:
        for op in ops:
            if op not in self._queued and self._is_inside(op):
                self._queued.add(op)
                self._queue.append(op)

    def _is_inside(self, op: Operation) -> bool:
        holder = op.parent
        while holder is not None and holder is not self._root:
            holder = holder.parent
        return holder is not None


def _producers(op: Operation) -> list[Operation]:
    return [operand.op for operand in op.operands if operand.op is not None]
