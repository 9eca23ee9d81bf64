"""The FLOPs of each op and the range of each layer's values, on the given inputs."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.analysis.costs import flops_of
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.runtime import Array, Event
from skerry.ir.core import Block, Operation, clone_region, create_op
from skerry.ir.types import TensorType, Type, tensor_type
from skerry.passes.precision.narrowing import Narrowing

_BEYOND_F16 = 65520.0
"""The least number that rounds to infinity."""


@dataclass
class Range:
    """Of the finite values that a layer would round. `overflow` is its first op beyond f16."""

    smallest: float = math.inf
    largest: float = -math.inf
    overflow: Operation | None = None


class Profile:
    """`flops` has the ops that run. The model is run op by op only if its text does not tell."""

    def __init__(self, narrowing: Narrowing, entry: Entry, inputs: list[list[Array]]) -> None:
        self._narrowing, self._entry, self._inputs = narrowing, entry, inputs
        self._ranges: dict[str, Range] | None = None
        self._counted: dict[tuple[Any, ...], int] = {}
        self.flops: Counter[Operation] = Counter()
        if not self._count_in_text(entry.function):
            self.ranges()

    def ranges(self) -> dict[str, Range]:
        if self._ranges is None:
            self._ranges, self.flops = {}, Counter()
            for arrays in self._inputs:
                self._entry.run(arrays, Hooks(observe=self._observe))
        return self._ranges

    def _count_in_text(self, function: Operation) -> bool:
        """Fails on an op whose trips, branch or sizes depend on the inputs."""
        callees = self._narrowing.flow.tree.callees
        for op in function.body.ops:
            if op in callees:
                if not self._count_in_text(callees[op]):
                    return False
            elif op.record.control is not None or any(map(_is_open, op.result_types)):
                return False
            else:
                self.flops[op] += (flops_of(op) or 0) * len(self._inputs)
        return not any(_is_open(argument.type) for argument in function.body.arguments)

    def _observe(self, event: Event) -> None:
        op, narrowing = event.op, self._narrowing
        if op.record.control is not None:
            return
        shapes = [getattr(value, "shape", None) for value in (*event.operands, *event.results)]
        if (op, *shapes) not in self._counted:
            self._counted[op, *shapes] = _flops_at(op, shapes)
        self.flops[op] += self._counted[op, *shapes]
        if op in narrowing.parts:
            assert self._ranges is not None
            found = self._ranges.setdefault(narrowing.parts[op].layer, Range())
            rounded = [event.operands[at] for at in narrowing.rounded_operands(op)]
            for array in (*rounded, *event.results):
                if array.dtype == np.float32:
                    self._widen(found, op, array)

    def _widen(self, found: Range, op: Operation, array: Array) -> None:
        # What is masked is no overflow: the constant saturates, and sums with it stay far down.
        floor = self._narrowing.masked_below
        if array.size and not floor < array.min() <= array.max() < math.inf:
            array = array[np.isfinite(array) & (array > floor)]
        if array.size:
            found.smallest = min(found.smallest, float(array.min()))
            found.largest = max(found.largest, float(array.max()))
            if found.overflow is None and max(-found.smallest, found.largest) >= _BEYOND_F16:
                found.overflow = op


def _is_open(type: Type) -> bool:
    return isinstance(type, TensorType) and type.element_count is None


def _flops_at(op: Operation, shapes: list[Any]) -> int:
    """The FLOPs of `op` when its operands and results have these shapes."""
    types = [*op.operand_types, *op.result_types]
    if any(map(_is_open, types)):
        types = [
            tensor_type(shape, type.element) if isinstance(type, TensorType) else type
            for type, shape in zip(types, shapes, strict=True)
        ]
        count, regions = len(op.operands), [clone_region(region, {}) for region in op.regions]
        op = create_op(op.record, Block(types[:count]).arguments, types[count:], op.attrs, regions)
    return flops_of(op) or 0
