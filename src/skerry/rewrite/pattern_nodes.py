"""The graph that a pattern stands for. `tracing.py` makes it, and `matcher.py` looks for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from skerry.analysis.splats import may_give_splat
from skerry.ir.core import Operation
from skerry.ir.records import OpRecord


class Node:
    """Matches a value. A node that the pattern uses twice must match the same value twice."""

    def __init__(self, label: str) -> None:
        self.label = label

    def may_start_at(self, record: OpRecord) -> bool:
        """Whether a result of such an op could match."""
        return True

    def admits(self, op: Operation | None, depth: int) -> bool:
        """A look at the kinds of `op` and its definers, `depth` deep. It spares most searches."""
        return True


@final
class Variable(Node):
    """Matches anything: a value, a run of operands, or an attribute."""


@final
class Number(Node):
    """Matches a value that is one number throughout: `wanted`, or any if that is a variable."""

    def __init__(self, wanted: int | float | Variable) -> None:
        super().__init__("a constant" if isinstance(wanted, Variable) else f"the constant {wanted}")
        self.wanted = wanted

    def admits(self, op: Operation | None, depth: int) -> bool:
        return op is not None and may_give_splat(op)


@final
class Kinds:
    """Some ops: those with one of these names, or of these primitives in any dialect."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._answers: dict[OpRecord, bool] = {}

    def include(self, record: OpRecord) -> bool:
        answer = self._answers.get(record)
        if answer is None:
            answer = record.name in self.names or record.primitive in self.names
            self._answers[record] = answer
        return answer


@final
class Test:
    """What `read` gives for an op must equal `expected`, a Python value that may hold variables."""

    def __init__(self, name: str, read: Callable[[Operation], object], expected: object) -> None:
        self.name = name
        self.read = read
        self.expected = expected


@final
class Body:
    """A region with these arguments, which yields these values."""

    def __init__(self, arguments: list[Node], yielded: list[Node]) -> None:
        self.arguments = arguments
        self.yielded = yielded


@final
class OpNode(Node):
    """Matches an op, or its only result.

    The operand at `run`, unless that is -1, is a variable that stands for any number of them. The
    attributes in `defaults` must be absent or have their default. Without `bodies`, any will do.
    """

    def __init__(self, kind: str, operands: list[Node]) -> None:
        super().__init__(f"'{kind}'" if "." in kind else f"an op that does '{kind}'")
        self.kinds = Kinds([kind])
        self.operands = operands
        self.run = -1
        self.tests: list[Test] = []
        self.defaults: list[str] = []
        self.bodies: list[Body] = []

    def may_start_at(self, record: OpRecord) -> bool:
        return self.kinds.include(record)

    def admits(self, op: Operation | None, depth: int) -> bool:
        if op is None or not self.kinds.include(op.record):
            return False
        wanted = self.operands
        if not depth or self.run >= 0 or not 0 < len(wanted) <= 2:
            return True
        operands = op.operands
        if len(operands) != len(wanted):
            return False
        first, last, depth = operands[0].op, operands[-1].op, depth - 1
        if len(wanted) == 1:
            return wanted[0].admits(first, depth)
        if wanted[0].admits(first, depth) and wanted[1].admits(last, depth):
            return True
        return wanted[0].admits(last, depth) and wanted[1].admits(first, depth)


@final
class ResultOf(Node):
    """Matches one of the results of an op."""

    def __init__(self, op: OpNode, index: int) -> None:
        super().__init__(f"result {index} of {op.label}")
        self.op = op
        self.index = index

    def may_start_at(self, record: OpRecord) -> bool:
        return self.op.may_start_at(record)

    def admits(self, op: Operation | None, depth: int) -> bool:
        return self.op.admits(op, depth)


@final
class Either(Node):
    """Matches what the first of `choices` does with which the whole pattern matches."""

    def __init__(self, choices: list[Node]) -> None:
        super().__init__(" or ".join([choice.label for choice in choices]))
        self.choices = choices
        self._answers: dict[OpRecord, bool] = {}

    def may_start_at(self, record: OpRecord) -> bool:
        answer = self._answers.get(record)
        if answer is None:
            answers = [choice.may_start_at(record) for choice in self.choices]
            answer = self._answers[record] = any(answers)
        return answer

    def admits(self, op: Operation | None, depth: int) -> bool:
        for choice in self.choices:
            if choice.admits(op, depth):
                return True
        return False


@final
class Through(Node):
    """Matches `inner` behind any number of ops of some kinds, as many as possible."""

    def __init__(self, inner: Node, kinds: Kinds) -> None:
        super().__init__(inner.label)
        self.inner = inner
        self.kinds = kinds

    def may_start_at(self, record: OpRecord) -> bool:
        return self.kinds.include(record) or self.inner.may_start_at(record)

    def admits(self, op: Operation | None, depth: int) -> bool:
        return (op is not None and self.kinds.include(op.record)) or self.inner.admits(op, depth)
