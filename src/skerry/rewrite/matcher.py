"""Looking for a pattern at one op: a search that backs up over each choice that fails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Final, TypeVar, final

from skerry.analysis.splats import splat_of
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import clip
from skerry.ir.records import COMMUTATIVE, PURE
from skerry.ir.schema import is_implied
from skerry.rewrite.pattern_nodes import Either, Node, Number, OpNode, ResultOf, Through, Variable

_Item = TypeVar("_Item")
_COMMUTATIVE: Final = frozenset(["add", "multiply", "maximum", "minimum", "and", "or", "xor"])
_DEEPEST_TWIN: Final = 4


@final
class _Goal:
    """`node` must match `value`, and then the `rest`. `is_whole` lets an op have more results."""

    __slots__ = ("is_whole", "node", "rest", "value")

    def __init__(
        self, node: Node, value: Value, rest: _Goal | None, is_whole: bool = False
    ) -> None:
        self.node = node
        self.value = value
        self.rest = rest
        self.is_whole = is_whole


@final
class Search:
    """One search, at `root`. Once it succeeds, it holds the match.

    `bound` has what each node matched. `ops` are the ops that the pattern names, and `passed` those
    that it looked through. Programs repeat themselves, so a node may match a second value that is
    computed just like its first: `twins` has each such pair. `objection` has the last word on a
    match, and says what is wrong with it, if anything.
    """

    def __init__(
        self, root: Operation, objection: Callable[[Search], str], explains: bool = False
    ) -> None:
        self.root = root
        self.bound: dict[Node, object] = {}
        self.ops: list[tuple[Operation, OpNode]] = []
        self.passed: list[Operation] = []
        self.twins: list[tuple[Value, Value]] = []
        self.reason = ""
        self._objection = objection
        self._explains = explains
        self.far = -1

    def run(self, pattern: Node) -> bool:
        if isinstance(pattern, OpNode):
            return self._match_op(pattern, self.root, None)
        if len(self.root.results) != 1:
            return self._explains and self._fail(f"{self.root!r} has not just one result")
        return self._solve(_Goal(pattern, self.root.results[0], None))

    def _solve(self, goal: _Goal | None) -> bool:
        if goal is None:
            objection = self._objection(self)
            if objection:
                self.reason, self.far = objection, 1 << 30
            return not objection
        node, value = goal.node, goal.value
        bound, ops, passed, twins = (
            len(self.bound),
            len(self.ops),
            len(self.passed),
            len(self.twins),
        )
        earlier = self.bound.get(node)
        if earlier is None:
            self.bound[node] = value
            if self._enter(goal):
                return True
        elif isinstance(earlier, Value) and self._is_twin(earlier, value, _DEEPEST_TWIN):
            if self._solve(goal.rest):
                return True
        elif self._explains:
            self._fail(f"{node.label} would be both {_describe(earlier)} and {_describe(value)}")
        while len(self.bound) > bound:
            self.bound.popitem()
        _truncate(self.ops, ops)
        _truncate(self.passed, passed)
        _truncate(self.twins, twins)
        return False

    def _enter(self, goal: _Goal) -> bool:
        node, value, rest = goal.node, goal.value, goal.rest
        op = value.op
        if isinstance(node, Variable):
            return self._solve(rest)
        if isinstance(node, OpNode):
            if op is not None and (goal.is_whole or len(op.results) == 1):
                return self._match_op(node, op, rest)
        elif isinstance(node, Number):
            if self._is_number(node, value):
                return self._solve(rest)
        elif isinstance(node, Either):
            for choice in node.choices:
                if self._may_match(choice, value) and self._solve(_Goal(choice, value, rest)):
                    return True
        elif isinstance(node, Through):
            return self._look_through(node, value, rest)
        elif isinstance(node, ResultOf) and op is not None and value.index == node.index:
            return self._solve(_Goal(node.op, op.results[0], rest, True))
        return self._explains and self._fail(f"expected {node.label}, found {_describe(value)}")

    def _match_op(self, node: OpNode, op: Operation, rest: _Goal | None) -> bool:
        if not node.kinds.include(op.record):
            return self._explains and self._fail(f"expected {node.label}, found {op!r}")
        if op.block is not self.root.block and not self._is_inside_match(op):
            return self._explains and self._fail(f"{op!r} is in another block")
        operands = op.operands
        wanted = node.operands
        spare = len(operands) - len(wanted)
        if spare < -1 or (spare != 0 and node.run < 0):
            return self._explains and self._fail(f"{op!r} has {len(operands)} operands")
        if node.run >= 0:
            end = node.run + spare + 1
            if not self._unify(wanted[node.run], list(operands[node.run : end])):
                return self._explains and self._fail(f"{op!r} has other operands")
            operands = operands[: node.run] + operands[end:]
            wanted = wanted[: node.run] + wanted[node.run + 1 :]
        is_straight = self._may_all_match(wanted, operands)
        is_swapped = (
            len(operands) == 2
            and self._may_match(wanted[0], operands[1])
            and self._may_match(wanted[1], operands[0])
            and operands[0] is not operands[1]
            and (op.record.has(COMMUTATIVE) or op.record.primitive in _COMMUTATIVE)
        )
        if not (is_straight or is_swapped) or not self._passes_tests(node, op):
            return False
        self.ops.append((op, node))
        if len(node.bodies) not in (0, len(op.regions)):
            return self._explains and self._fail(f"{op!r} has {len(op.regions)} regions")
        for index, body in enumerate(node.bodies):
            blocks = op.regions[index].blocks
            sizes = [(len(block.arguments), len(block.terminator.operands)) for block in blocks]
            if sizes != [(len(body.arguments), len(body.yielded))]:
                return self._explains and self._fail(f"{op!r} has another body")
            rest = _goals(body.yielded, blocks[0].terminator.operands, rest)
            rest = _goals(body.arguments, blocks[0].arguments, rest)
        if is_straight and self._solve(_goals(wanted, operands, rest)):
            return True
        return is_swapped and self._solve(_goals(wanted, operands[::-1], rest))

    def _look_through(self, node: Through, value: Value, rest: _Goal | None) -> bool:
        chain, op = [value], value.op
        while op is not None and op.block is self.root.block and node.kinds.include(op.record):
            if not op.operands or op in self.passed[len(self.passed) - len(chain) + 1 :]:
                break
            self.passed.append(op)
            chain.append(op.operands[0])
            op = op.operands[0].op
        while True:
            source = chain.pop()
            if self._may_match(node.inner, source) and self._solve(_Goal(node.inner, source, rest)):
                return True
            if not chain:
                return False
            self.passed.pop()

    def _may_match(self, node: Node, value: Value) -> bool:
        """An explanation takes the long way."""
        return self._explains or node.admits(value.op, 0)

    def _may_all_match(self, nodes: list[Node], values: tuple[Value, ...]) -> bool:
        for index, node in enumerate(nodes):
            if not self._may_match(node, values[index]):
                return False
        return True

    def _is_number(self, node: Number, value: Value) -> bool:
        splat, wanted = splat_of(value), node.wanted
        if splat is None:
            return False
        if isinstance(wanted, Variable):
            return self._unify(wanted, splat.number)
        return splat.is_near(wanted)

    def _passes_tests(self, node: OpNode, op: Operation) -> bool:
        for name in node.defaults:
            if name in op.attrs and not is_implied(op, name):
                problem = f"{op!r} sets '{name}', which the pattern leaves at its default"
                return self._explains and self._fail(problem)
        for test in node.tests:
            actual = test.read(op)
            if not self._unify(test.expected, actual):
                return self._explains and self._fail(
                    f"{op!r} has {test.name} = {clip(repr(actual))}"
                )
        return True

    def _unify(self, expected: object, actual: object) -> bool:
        if isinstance(expected, Variable):
            if expected not in self.bound:
                self.bound[expected] = actual
                return True
            expected = self.bound[expected]
        if isinstance(expected, (list, tuple)) and isinstance(actual, (list, tuple)):
            if len(expected) != len(actual):
                return False
            for index, item in enumerate(expected):
                if not self._unify(item, actual[index]):
                    return False
            return True
        if isinstance(expected, Mapping) and isinstance(actual, Mapping):
            for name in expected:
                if name not in actual or not self._unify(expected[name], actual[name]):
                    return False
            return not [name for name in actual if name not in expected and actual[name]]
        if hasattr(expected, "tolist"):
            return self._unify(expected.tolist(), actual)
        if hasattr(actual, "tolist"):
            return self._unify(expected, actual.tolist())
        return bool(expected == actual)

    def _is_twin(self, first: Value, second: Value, depth: int) -> bool:
        if first is second:
            return True
        one, other = first.op, second.op
        if one is None or other is None or one.record is not other.record or not depth:
            return False
        if one.record.effects != PURE or one.record.owns_state or one.record.control or one.regions:
            return False
        if first.type is not second.type or first.index != second.index or one.attrs != other.attrs:
            return False
        if len(one.operands) != len(other.operands):
            return False
        for index, operand in enumerate(one.operands):
            if not self._is_twin(operand, other.operands[index], depth - 1):
                return False
        self.twins.append((second, first))
        return True

    def _is_inside_match(self, op: Operation) -> bool:
        parent = op.parent
        return bool([outer for outer, _ in self.ops if outer is parent])

    def _fail(self, reason: str) -> bool:
        """Keep the reason of the attempt that got furthest. The right kind of op is a step."""
        progress = 2 * len(self.bound) + (0 if reason.startswith("expected") else 1)
        if progress > self.far:
            self.reason, self.far = reason, progress
        return False


def _goals(nodes: list[Node], values: tuple[Value, ...], rest: _Goal | None) -> _Goal | None:
    for index in range(len(nodes) - 1, -1, -1):
        rest = _Goal(nodes[index], values[index], rest)
    return rest


def _truncate(items: list[_Item], size: int) -> None:
    while len(items) > size:
        items.pop()


def _describe(value: object) -> str:
    if not isinstance(value, Value):
        return clip(repr(value))
    splat = splat_of(value)
    if splat is not None:
        return f"the constant {splat.number}"
    return f"argument {value.index}" if value.op is None else repr(value.op)
