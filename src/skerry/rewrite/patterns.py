"""A worklist driver for local rewrites."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase

from skerry.analysis.captures import definers_for
from skerry.ir.builder import Builder
from skerry.ir.core import Listener, Operation, Value
from skerry.rewrite.rewriter import Rewriter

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
    driver = _Driver(root, patterns if isinstance(patterns, Mapping) else {"*": patterns})
    with Rewriter(root, driver) as rewriter:
        return driver.run(rewriter)


class _Driver(Listener):
    """Tries each op, and again those that it hears a rewrite touch."""

    def __init__(self, root: Operation, patterns: Mapping[str, Pattern]) -> None:
        self._root = root
        self._patterns = patterns
        self._by_name: dict[str, list[Pattern]] = {}
        self._queue = deque(root.descendants())
        self._queued = set(self._queue)
        self._touched: list[Operation] = []
        self._left_behind: list[Operation] = []

    def removing(self, op: Operation) -> None:
        self._left_behind += definers_for(op)

    def placed(self, op: Operation) -> None:
        self._touched += [op, *op.descendants()]

    def operand_changed(self, op: Operation, index: int, old: Value | None) -> None:
        self._touched.append(op)
        if old is not None and old.op is not None:
            self._left_behind.append(old.op)

    def changed(self, op: Operation) -> None:
        self._touched += [op, *[user for result in op.results for user in result.users]]

    def run(self, rewriter: Rewriter) -> int:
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
                self._clean_up(rewriter)
        return rewrites

    def _try(self, op: Operation) -> bool:
        name = op.name
        if name not in self._by_name:
            self._by_name[name] = [
                pattern for glob, pattern in self._patterns.items() if fnmatchcase(name, glob)
            ]
        for pattern in self._by_name[name]:
            if self._apply(pattern, op):
                return True
            # What a pattern tried before it gave up must not feed the worklist for ever.
            self._touched.clear()
        return False

    def _apply(self, pattern: Pattern, op: Operation) -> bool:
        replacement = pattern(op, Builder.before(op))
        if op.is_erased:
            return True
        if replacement is None or replacement is False:
            return False
        if replacement is True or replacement is op:
            self.changed(op)
            self._touched += definers_for(op)
        else:
            op.replace_with(replacement)
        return True

    def _clean_up(self, rewriter: Rewriter) -> None:
        while self._left_behind:
            op = self._left_behind.pop()
            if self._is_inside(op) and rewriter.is_dead(op):
                op.erase()
            else:
                self._touched.append(op)
        for op in self._touched:
            if op not in self._queued and self._is_inside(op):
                self._queued.add(op)
                self._queue.append(op)
        self._touched.clear()

    def _is_inside(self, op: Operation) -> bool:
        parent = None if op.is_erased else op.parent
        while parent is not None and parent is not self._root:
            parent = parent.parent
        return parent is not None
