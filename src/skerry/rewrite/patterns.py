"""A worklist driver for local rewrites."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.ir.captures import definers_for
from skerry.ir.core import Listener, Operation, Value
from skerry.ir.records import OpRecord
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.wrapping import Decompositions

Replacement = Operation | Value | Iterable[Value] | bool | None
Pattern = Callable[[Operation, Builder], Replacement]

_MOST_REWRITES_PER_OP = 20


class DeclarativePattern:
    """What the driver needs of a `Rule`, which searches for its match and replaces it itself."""

    def may_start_at(self, record: OpRecord) -> bool:
        raise NotImplementedError

    def admits(self, op: Operation) -> bool:
        raise NotImplementedError

    def apply_at(self, op: Operation, effects: Effects, decompositions: Decompositions) -> bool:
        raise NotImplementedError


def apply_patterns(
    root: Operation,
    patterns: DeclarativePattern
    | Pattern
    | Iterable[DeclarativePattern | Pattern]
    | Mapping[str, Pattern],
    *,
    users_first: bool = False,
) -> int:
    """Rewrite the ops in `root` until no pattern applies, and return the number of rewrites.

    `patterns` is a `Rule` or a function, a list of them, or a function for each op name or glob. A
    function gets an op and a builder that inserts before it. It returns None or False if it does
    not apply; the values, or the op, that replace the op; or True if it changed the op in place.
    It may also erase the op itself. New ops and the neighbours of a change are tried again, and ops
    that a rewrite leaves unused are erased unless they have effects.

    Ops are tried in order or, with `users_first`, in reverse, so that the largest match wins.
    """
    listed: list[tuple[str, DeclarativePattern | Pattern]]
    if isinstance(patterns, Mapping):
        listed = list(patterns.items())
    elif isinstance(patterns, DeclarativePattern) or callable(patterns):
        listed = [("*", patterns)]
    else:
        listed = [("*", pattern) for pattern in patterns]
    return rewrite_all(root, listed, users_first=users_first)


def rewrite_all(
    root: Operation,
    patterns: Sequence[tuple[str, DeclarativePattern | Pattern]],
    *,
    users_first: bool = False,
    may_erase: Callable[[Operation], bool] | None = None,
) -> int:
    """`apply_patterns`, with a glob for each pattern. Unused ops go only if `may_erase` agrees."""
    driver = _Driver(root, patterns, may_erase)
    with Rewriter(root, driver) as rewriter:
        return driver.run(rewriter, users_first)


class _Driver(Listener):
    """Tries each op, and again those that it hears a rewrite touch."""

    def __init__(
        self,
        root: Operation,
        patterns: Sequence[tuple[str, DeclarativePattern | Pattern]],
        may_erase: Callable[[Operation], bool] | None,
    ) -> None:
        self._root = root
        self._patterns = patterns
        self._may_erase = may_erase
        self._by_record: dict[OpRecord, list[DeclarativePattern | Pattern]] = {}
        self._decompositions = Decompositions(root)
        self._queue: deque[Operation] = deque()
        self._queued: set[Operation] = set()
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

    def run(self, rewriter: Rewriter, users_first: bool) -> int:
        # A rule looks further than the neighbours of a change, so a last round must find nothing.
        looks_far = bool(
            [rule for _, rule in self._patterns if isinstance(rule, DeclarativePattern)]
        )
        ops = self._root.descendants()
        limit = _MOST_REWRITES_PER_OP * len(ops) + 1000
        rewrites = 0
        while True:
            earlier = rewrites
            self._queue.extend([op for op in ops if self._patterns_for(op.record)])
            self._queued.update(self._queue)
            while self._queue:
                op = self._queue.pop() if users_first else self._queue.popleft()
                self._queued.remove(op)
                if op.block is not None and not op.is_erased and self._try(op, rewriter):
                    rewrites += 1
                    if rewrites > limit:
                        last = f"'{op.name}' was rewritten last, of {limit}"
                        raise self._root.error(f"the patterns do not settle: {last}")
                    self._clean_up(rewriter, users_first)
            if rewrites == earlier or not looks_far:
                return rewrites
            ops = self._root.descendants()

    def _patterns_for(self, record: OpRecord) -> list[DeclarativePattern | Pattern]:
        found = self._by_record.get(record)
        if found is None:
            found = self._by_record[record] = [
                pattern
                for glob, pattern in self._patterns
                if fnmatchcase(record.name, glob)
                and (not isinstance(pattern, DeclarativePattern) or pattern.may_start_at(record))
            ]
        return found

    def _try(self, op: Operation, rewriter: Rewriter) -> bool:
        for pattern in self._patterns_for(op.record):
            if isinstance(pattern, DeclarativePattern):
                if pattern.admits(op) and pattern.apply_at(
                    op, rewriter.effects, self._decompositions
                ):
                    return True
            elif self._apply(pattern, op):
                return True
            # What a pattern tried before it gave up must not feed the worklist for ever.
            if self._touched:
                self._touched.clear()
        return False

    def _apply(self, pattern: Pattern, op: Operation) -> bool:
        with Builder.before(op) as builder:
            replacement = pattern(op, builder)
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

    def _clean_up(self, rewriter: Rewriter, users_first: bool) -> None:
        may_erase = self._may_erase
        while self._left_behind:
            op = self._left_behind.pop()
            is_unused = self._is_inside(op) and rewriter.is_dead(op)
            if is_unused and (may_erase is None or may_erase(op)):
                op.erase()
            else:
                self._touched.append(op)
        for op in self._touched:
            if op not in self._queued and self._patterns_for(op.record) and self._is_inside(op):
                self._queued.add(op)
                if users_first:
                    self._queue.appendleft(op)
                else:
                    self._queue.append(op)
        self._touched.clear()

    def _is_inside(self, op: Operation) -> bool:
        parent = None if op.is_erased else op.parent
        while parent is not None and parent is not self._root:
            parent = parent.parent
        return parent is not None
