"""Following the axes of tensors through a match, as an einsum names them.

A pattern sees that a mean is broadcast and subtracted. Only the axes tell that it is subtracted
from the rows that it was taken over.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from skerry.analysis.cheap_constants import is_shape_operand
from skerry.analysis.splats import splat_of
from skerry.ir.core import Operation, Value
from skerry.ir.types import TensorType

Labels = list[int | None]
"""A label for each axis of a value. An axis of size 1 has none."""


class AxisLabels:
    """Labels for the operands and results of `ops`. Axes that must line up get the same one.

    `is_consistent` is false if two axes of one value would have to, or an op is not understood.
    With `splits_inputs`, each use of a value from outside has labels of its own.
    """

    def __init__(self, ops: Sequence[Operation], *, splits_inputs: bool = False) -> None:
        self._parents: list[int] = []
        self._of_value: dict[Value, Labels] = {}
        self._of_operands: dict[Operation, list[Labels]] = {}
        self._splits_inputs = splits_inputs
        self.is_consistent = all(self._add(op) for op in ops)
        listed = [labels for operands in self._of_operands.values() for labels in operands]
        for labels in [*listed, *self._of_value.values()]:
            named = self._resolved(labels)
            self.is_consistent &= len(set(named) - {None}) == len(named) - named.count(None)

    def knows(self, value: Value) -> bool:
        return value in self._of_value

    def of_value(self, value: Value) -> Labels:
        return self._resolved(self._of_value[value])

    def of_operand(self, op: Operation, index: int) -> Labels:
        return self._resolved(self._of_operands[op][index])

    def of_axes(self, op: Operation, index: int, axes: Iterable[int]) -> set[int]:
        """The labels that some axes of an operand have."""
        labels = self.of_operand(op, index)
        return {label for axis in axes if (label := labels[axis]) is not None}

    def _add(self, op: Operation) -> bool:
        types = [*op.operand_types, *op.result_types]
        if len(op.results) != 1 or not all(_is_ranked(type) for type in types):
            return False
        data = [value for at, value in enumerate(op.operands) if not is_shape_operand(op, at)]
        operands = self._of_operands[op] = [self._use(value) for value in data]
        result = self._of_value[op.result] = self._fresh(op.result)
        attributes, kind = op.attributes, op.name.partition(".")[2].removeprefix("dynamic_")
        if kind == "broadcast_in_dim":
            self._unite(operands[0], [result[axis] for axis in attributes["broadcast_dimensions"]])
        elif kind == "transpose":
            self._unite(result, [operands[0][axis] for axis in attributes["permutation"]])
        elif kind == "reduce":
            self._unite(result, _without(operands[0], attributes["dimensions"]))
        elif kind == "dot_general":
            self._add_dot(attributes["dot_dimension_numbers"], operands, result)
        elif kind == "reshape":
            before, after = ([size for size in _shape(v) if size != 1] for v in (*data, op.result))
            self._unite(_named(operands[0]), _named(result))
            return before == after and before.count(None) < 2
        else:
            for value, labels in zip(data, operands, strict=True):
                if _shape(value) not in ((), _shape(op.result)):
                    return False
                self._unite(labels, result)
        return True

    def _add_dot(
        self, numbers: dict[str, list[int]], operands: list[Labels], result: Labels
    ) -> None:
        batches, contracted, free = [], [], []
        for side, labels in zip(("lhs", "rhs"), operands, strict=True):
            batch = numbers[f"{side}_batching_dimensions"]
            summed = numbers[f"{side}_contracting_dimensions"]
            batches.append([labels[axis] for axis in batch])
            contracted.append([labels[axis] for axis in summed])
            free += _without(labels, batch + summed)
        self._unite(*batches)
        self._unite(*contracted)
        self._unite(result, batches[0] + free)

    def _use(self, value: Value) -> Labels:
        if value in self._of_value:
            return self._of_value[value]
        labels = self._fresh(value)
        if not self._splits_inputs and splat_of(value) is None:
            self._of_value[value] = labels
        return labels

    def _fresh(self, value: Value) -> Labels:
        labels: Labels = []
        for size in _shape(value):
            labels.append(None if size == 1 else len(self._parents))
            self._parents.append(len(self._parents))
        return labels

    def _unite(self, first: Labels, second: Labels) -> None:
        for one, other in zip(first, second, strict=False):
            if one is not None and other is not None:
                self._parents[self._root(one)] = self._root(other)

    def _root(self, label: int) -> int:
        while self._parents[label] != label:
            label = self._parents[label]
        return label

    def _resolved(self, labels: Labels) -> Labels:
        return [None if label is None else self._root(label) for label in labels]


def _is_ranked(type: object) -> bool:
    return isinstance(type, TensorType) and type.shape is not None


def _shape(value: Value) -> tuple[int | None, ...]:
    assert isinstance(value.type, TensorType)
    return value.type.shape or ()


def _named(labels: Labels) -> Labels:
    return [label for label in labels if label is not None]


def _without(labels: Labels, axes: Sequence[int]) -> Labels:
    return [label for axis, label in enumerate(labels) if axis not in axes]
