"""When the nodes of a TensorFlow 1 graph run.

The output of a Switch that is not taken is dead, and so is every node that waits for it, up to a
Merge. Between Enter and Exit, a node runs once in each iteration. An island runs as a whole, so
ops may share one only if they run at the same times.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.dialects.tf_executor.graph import ISLAND, count_data_operands
from skerry.dialects.tf_executor.v1_nodes import SOURCE
from skerry.ir.core import Operation, Value
from skerry.ir.nodes import wrapped_op

Guard = tuple[object, int, int]
"""A selector, the output that it must choose, and how many there are to choose from.

A loop is its frame's name, its depth and 0. A node that is too hard to describe is itself, 0 and 1.
"""
Condition = frozenset[Guard]

ALWAYS: Final[Condition] = frozenset()
SWITCHES: Final = ("tf_executor.Switch", "tf_executor._SwitchN")
_MOST_GUARDS: Final = 64


@final
class Deadness:
    """The condition of each node and value in a graph. Equal conditions hold at the same times."""

    def __init__(self, graph: Operation) -> None:
        self._of_node: dict[Operation, Condition] = {}
        self._of_value: dict[Value, Condition] = {}
        for node in graph.body.ops:
            if self._of_value or node.record is not ISLAND:
                self._visit(node)

    @property
    def is_trivial(self) -> bool:
        """Whether every node runs exactly once."""
        return not self._of_value

    def of_node(self, node: Operation) -> Condition:
        return self._of_node.get(node, ALWAYS)

    def of_value(self, value: Value) -> Condition:
        return self._of_value.get(value, ALWAYS)

    def _visit(self, node: Operation) -> None:
        condition = self._condition(node)
        if len(condition) > _MOST_GUARDS:
            condition = _loops(condition) | {(node, 0, 1)}
        self._of_node[node] = condition
        if condition:
            for result in node.results:
                self._of_value[result] = condition
        if node.name in SWITCHES:
            selector, outputs = _original(node.operands[1]), node.results[:-1]
            for output in outputs:
                self._of_value[output] = condition | {(selector, output.index, len(outputs))}

    def _condition(self, node: Operation) -> Condition:
        name = node.name
        if name == "tf_executor.Merge":
            return self._merged(node)
        if name == SOURCE:
            return frozenset({(node, 0, 1)})
        condition = self._all_inputs(node)
        if name == "tf_executor.ControlTrigger":
            return _loops(condition)
        if name == "tf_executor.Enter":
            return condition | {(node.string_attr("frame_name"), len(_loops(condition)), 0)}
        return _after_loop(condition) if name == "tf_executor.Exit" else condition

    def _all_inputs(self, node: Operation) -> Condition:
        condition = ALWAYS
        for op in [node, *node.descendants()]:
            for operand in op.operands:
                needed = self.of_value(operand)
                if not needed <= condition:
                    condition = condition | needed if condition else needed
        return condition

    def _merged(self, merge: Operation) -> Condition:
        """A Merge runs if any input is alive. A back edge only repeats what entered the loop."""
        inputs = merge.operands[: count_data_operands(merge)]
        forward = [given for given in inputs if given.op is None or given.op.name != SOURCE]
        conditions = [self.of_value(value) for value in forward or inputs]
        common = conditions[0].intersection(*conditions)
        if _one_must_hold([condition - common for condition in conditions]):
            return common
        return common | {(merge, 0, 1)}


def _one_must_hold(conditions: Sequence[Condition]) -> bool:
    chosen: dict[tuple[object, int], set[int]] = {}
    for condition in conditions:
        if len(condition) == 1:
            for selector, output, count in condition:
                chosen.setdefault((selector, count), set()).add(output)
    return ALWAYS in conditions or any(
        count > 1 and len(outputs) == count for (_, count), outputs in chosen.items()
    )


def _loops(condition: Condition) -> Condition:
    return frozenset([guard for guard in condition if guard[2] == 0])


def _after_loop(condition: Condition) -> Condition:
    """Without the innermost loop, and the test that ends it."""
    depth = len(_loops(condition)) - 1
    return frozenset([guard for guard in condition if not _belongs_to_loop(guard, depth)])


def _belongs_to_loop(guard: Guard, depth: int) -> bool:
    selector, index, count = guard
    if isinstance(selector, Value):
        return index == 0 and selector.op is not None and selector.op.name == "tf_executor.LoopCond"
    return count == 0 and index == depth


def _original(value: Value) -> Value:
    """`tf.cond` switches on a predicate, and on copies of it."""
    while value.op is not None and value.op.record is ISLAND:
        op = wrapped_op(value.op)
        if op is None or op.name != "tf.Identity" or len(op.operands) != 1:
            break
        value = op.operands[0]
    return value
