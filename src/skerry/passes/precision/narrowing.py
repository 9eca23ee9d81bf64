"""Giving ops a 16-bit type, with the fewest converts that this needs.

Only ops with a role round. What lies between them has the narrow type unless it carries a value
from an op in f32 to another, so the numbers follow from the set of narrowed ops alone.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Final, final

import ml_dtypes
import numpy as np

from skerry.analysis.structure import blocks_of
from skerry.build.builder import Builder
from skerry.interpreter.numerics import converted
from skerry.interpreter.runtime import Array
from skerry.ir.arrays import ConstantConverter, dtype_of, to_array
from skerry.ir.core import Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature
from skerry.ir.types import F32, TensorType, Type, element_type, float_type, tensor_type
from skerry.passes.precision.flow import Flow, Role, Slot, drop_if_idle, is_convert, is_f32
from skerry.passes.precision.layers import kind_of

_MASKS: Final = (-1e9, 1e30)
"""A constant that is at least so far out stands for infinity, as in a mask."""


@final
class Narrowing:
    """What would be rounded in the module of `flow`, if it computed in the type called `name`.

    `parts` has the ops that can be narrowed: not those with a constant that the type cannot hold.
    `saturated` has those that it cannot hold either, but that stand for infinity, as masks do.
    A value under `masked_below` is a mask, or a sum with one.
    """

    def __init__(self, flow: Flow, name: str) -> None:
        self.flow, self.element = flow, float_type(name)
        self.dtype = dtype_of(self.element)
        self.largest = float(ml_dtypes.finfo(self.dtype).max)
        self.saturated: set[Value] = set()
        self.masked_below = -math.inf
        self._convert = ConstantConverter()
        dialects = {op.dialect for op in flow.tree.sites}
        self.dialect = "mhlo" if "mhlo" in dialects and "stablehlo" not in dialects else "stablehlo"
        unfit = [value for value in flow.constants if not self._fits(value)]
        exempt = {op for value in flow.downstream(unfit) for op in value.users}
        self._unfit = set(unfit)
        self.parts = {op: part for op, part in flow.parts().items() if op not in exempt}
        weights = [value for value, constant in flow.constants.items() if not constant.is_splat]
        computed = [v for v in flow.values if v not in flow.constants and not flow.sources.get(v)]
        self._stored = flow.downstream(weights) - flow.downstream(computed)

    def rounded(self, array: Array) -> Array:
        """`array` in the narrow type. What is finite stays so."""
        if not _extent(array) <= self.largest:
            array = np.where(np.isinf(array), array, array.clip(-self.largest, self.largest))
        return converted(array, self.dtype)

    def rounded_operands(self, op: Operation) -> list[int]:
        """The places of the operands that one of the `parts` rounds when it is narrowed."""
        is_sum = self.flow.roles[op] is Role.SUM
        return [
            at
            for at, value in enumerate(op.operands)
            if (value in self._stored if is_sum else is_f32(value))
        ]

    def rounded_results(self, op: Operation) -> list[Value]:
        return list(filter(is_f32, op.results)) if self.flow.roles[op] is Role.VECTOR else []

    def apply(self, kept: Collection[Operation]) -> None:
        """Narrow all but the `kept` ops. After this, neither this object nor its flow is of use."""
        flow = self.flow
        ops = [op for op in self.parts if op not in kept]
        rounding = {(op, at) for op in ops for at in self.rounded_operands(op)}
        converts = [op for op in flow.tree.sites if is_convert(op)]
        rounding |= {(op, 0) for op in converts if element_type(op.result.type) is self.element}
        results = {result for op in ops for result in self.rounded_results(op)}
        narrow = results | (flow.sources.keys() - self._carried_in_f32(kept, rounding, results))
        wanted = {slot for slot in rounding if flow.roles.get(slot[0]) is not Role.SUM}
        wanted |= {slot for slot, values in flow.targets.items() if values[0] in narrow}
        for value in flow.values:
            is_narrow = value in narrow
            misfits = [
                slot
                for slot in value.uses
                if (slot in wanted) != is_narrow and not (is_narrow and self._takes_either(slot))
            ]
            if misfits:
                twin = self._twin(value, F32 if is_narrow else self.element)
                for user, at in misfits:
                    user.set_operand(at, twin)
        for value in filter(narrow.__contains__, flow.values):
            self._retype(value)
        for op in ops:
            if op.regions and flow.roles[op] is Role.VECTOR:
                inner = [value for one in op.descendants() for value in one.results]
                inner += [value for block in blocks_of(op) for value in block.arguments]
                for value in filter(is_f32, inner):
                    self._retype(value)
        for function in flow.tree.callees.values():
            body, ports = function.body, (argument_attrs(function), result_attrs(function))
            inputs = [argument.type for argument in body.arguments]
            set_signature(function, inputs, body.terminator.operand_types, *ports)
        for op in converts:
            drop_if_idle(op)

    def _carried_in_f32(
        self, kept: Collection[Operation], rounding: set[Slot], results: set[Value]
    ) -> set[Value]:
        """The values on the way from one that is made in f32 to an op that needs all its bits."""
        flow = self.flow
        pinned = [
            value
            for value in flow.sources
            if value in self._unfit
            or (value.op and value.op in kept and not value.op.record.control)
        ]
        made = [value for value in flow.values if not (value in results or flow.sources.get(value))]
        needed = [
            value
            for value in flow.values
            for slot in value.uses
            if not (slot in rounding or slot in flow.targets or _reads_size(slot[0]))
        ]
        return flow.downstream(made + pinned) & flow.upstream(needed + pinned)

    def _takes_either(self, slot: Slot) -> bool:
        op = slot[0]
        return slot not in self.flow.targets and (is_convert(op) or _reads_size(op))

    def _twin(self, value: Value, element: Type) -> Value:
        """`value` in the other type, made at once after it so that it reaches all its users."""
        op, type, block = value.op, with_element(value.type, element), value.block
        if op is not None and element is not F32 and is_convert(op) and op.operands[0].type is type:
            return op.operands[0]
        assert block is not None
        builder = Builder.at_start(block) if op is None else Builder.after(op)
        constant = self.flow.constants.get(value)
        if op is not None and constant is not None and constant.is_splat and element is not F32:
            return builder.create(op.name, [], [type], {"value": self.stored_as(constant)}).result
        return builder.create(f"{self.dialect}.convert", [value], [type]).result

    def _retype(self, value: Value) -> None:
        value.type = with_element(value.type, self.element)
        if value.op is not None and value in self.flow.constants:
            value.op.set_attr("value", self.stored_as(self.flow.constants[value]))

    def stored_as(self, constant: ElementsAttr, element: Type | None = None) -> ElementsAttr:
        """`constant` rounded to the narrow type, and held in that or in `element`."""
        return self._convert(constant, element or self.element, self.rounded)

    def _fits(self, value: Value) -> bool:
        array = _distinct(to_array(self.flow.constants[value]))
        extent = _extent(array)
        if not extent < -_MASKS[0]:
            highest = float(array.max(initial=-math.inf, where=array <= _MASKS[0]))
            self.masked_below = max(self.masked_below, highest / 2)
        if extent <= self.largest:
            return not extent or bool(converted(extent, self.dtype))
        beyond = array[np.isfinite(array) & (abs(array) > self.largest)]
        if ((beyond > _MASKS[0]) & (beyond < _MASKS[1])).any():
            return False
        if beyond.size:
            self.saturated.add(value)
        return True


def with_element(type: Type, element: Type) -> TensorType:
    assert isinstance(type, TensorType)
    return tensor_type(type.shape, element, type.encoding)


def _reads_size(op: Operation) -> bool:
    return kind_of(op) == "get_dimension_size"


def _extent(array: Array) -> float:
    """The largest magnitude, or NaN if there is one."""
    return float(np.maximum(array.max(initial=0), -array.min(initial=0)))


def _distinct(array: Array) -> Array:
    """Of a splat, just one element."""
    return array if any(array.strides) or not array.ndim else array[(slice(1),) * array.ndim]
