"""Reducing with inputs: each argument that a cut makes is fed the value that stood there."""

from __future__ import annotations

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from skerry.build.standalone import copy_ops, function_returning
from skerry.frameworks.entry_choice import entry_function
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.npz import Inputs, in_order, write_npz
from skerry.interpreter.parameters import bound_symbol
from skerry.interpreter.runtime import Event, Variable, array_dtype, arrays_in, regrouped
from skerry.ir.axes import axis_sizes
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import erase_unreachable
from skerry.ir.symbols import symbol_name
from skerry.rewrite.edits import change_signature, drop_operands
from skerry.rewrite.rewriter import Rewriter
from skerry.tools.reduce.reductions import REDUCTIONS, Reduction
from skerry.tools.reduce.stand_ins import is_placeholder
from skerry.tools.reduce.subjects import Subject

_MOST_TRIPS = 100
_BODIES = Reduction("calls, loops and branches", lambda module: (), lambda module, places: None)
"""One run of a body takes the place of the entry function. Only a recording has its places."""
_BY_NAME = {reduction.name: reduction for reduction in REDUCTIONS}
_KEEPING_VALUES = (
    _BY_NAME["endings"],
    _BY_NAME["arguments and results"],
    _BODIES,
    _BY_NAME["ops"],
    _BY_NAME["attributes"],
    _BY_NAME["metadata"],
)
"""The other reductions change what the remaining ops compute, so the data would not be real."""


class _Visit(NamedTuple):
    """One run of a body that an op of the entry function has. `first` is its first value."""

    first: Value
    arguments: dict[Value, Any]


class FedModule(Subject):
    """A module, the name of its entry function, and what its `values` held when they first ran."""

    reductions = _KEEPING_VALUES

    def __init__(self, module: Module, name: str | None, values: dict[Value, Any]) -> None:
        super().__init__(module)
        self._name, self._values = name, values
        self._is_recorded = False
        self._visits: list[_Visit] | None = None

    @staticmethod
    def of(module: Module, inputs: Inputs, function: str | None) -> FedModule:
        entry = Entry(module, function)
        arrays = entry.fit(in_order(entry.function, entry.parameters, inputs, entry.replicas))
        given = regrouped(entry.free_types, iter(arrays))
        values = dict(zip(_fed_arguments(entry.function), given, strict=True))
        fed = FedModule(module, symbol_name(entry.function), values)
        fed._record()
        return fed

    def inputs(self) -> bytes:
        file = io.BytesIO()
        write_npz(file, {f"arr_{place}": array for place, array in enumerate(self._arrays())})
        return file.getvalue()

    def places(self, reduction: Reduction) -> Sequence[Any]:
        if reduction is not _BODIES:
            return super().places(reduction)
        if self._visits is None and any(op.record.control for op in self._entry().body.ops):
            self._try_to_record()
        return self._visits or []

    def copy(self) -> FedModule:
        if not self._is_recorded:
            self._try_to_record()
        twins: dict[Value, Value] = {}
        module = self.module.clone(twins)

        def moved(values: dict[Value, Any]) -> dict[Value, Any]:
            return {twins[value]: held for value, held in values.items() if value in twins}

        copy = FedModule(module, self._name, moved(self._values))
        copy._is_recorded = True
        copy._visits = [_Visit(twins[first], moved(given)) for first, given in self._visits or ()]
        return copy

    def apply(self, reduction: Reduction, places: slice) -> None:
        if reduction is _BODIES:
            self._enter(self.places(reduction)[places][0])
        else:
            operands = {op: op.operands for op in self.module.descendants()}
            super().apply(reduction, places)
            for argument in self._entry().body.arguments:
                for user, at in argument.uses if argument not in self._values else ():
                    earlier = operands.get(user, ())
                    if at < len(earlier) and earlier[at] in self._values:
                        self._values[argument] = self._values[earlier[at]]
        self._visits = None
        self._drop_unused()
        is_fed = all(argument in self._values for argument in _fed_arguments(self._entry()))
        if not is_fed or any(map(is_placeholder, self.module.descendants())):
            raise Error("the candidate needs a value that no input can give it")

    def _entry(self) -> Operation:
        return entry_function(self.module, self._name)

    def _arrays(self) -> list[Any]:
        return arrays_in([self._values[argument] for argument in _fed_arguments(self._entry())])

    def _enter(self, visit: _Visit) -> None:
        block, body, known = visit.first.block, Block(), self._values | visit.arguments
        assert block is not None
        copies: dict[Value, Value] = {}
        copy_ops(block.ops[:-1], body, copies)
        results = [copies[value] for value in block.terminator.operands if value in copies]
        self._values = {
            new: known[old] if old in known else _zeros(old)
            for old, new in copies.items()
            if new.op is None and new.block is body
        }
        self._is_recorded, old_entry = False, self._entry()
        self.module.body.insert(function_returning(body, results, self._name or ""), old_entry)
        old_entry.erase()

    def _drop_unused(self) -> None:
        """A fault in the numbers shows in a computed result, so all else can go at once."""
        entry = self._entry()
        end = entry.body.terminator
        idle = {
            at
            for at, value in enumerate(end.operands)
            if value.op is None or value.op.record.has(CONSTANT)
        }
        if len(idle) == len(end.operands):
            raise Error("the candidate computes no result")
        drop_operands(end, idle)
        change_signature(entry, drop_results=idle)
        with Rewriter(self.module) as rewriter:
            rewriter.erase_dead(entry.descendants())
        unused = [argument for argument in entry.body.arguments if not argument.is_used]
        change_signature(entry, drop_inputs={argument.index for argument in unused})
        entry.body.erase_arguments(unused)
        erase_unreachable(self.module, lambda op: op is not entry and symbol_name(op) is not None)

    def _try_to_record(self) -> None:
        """A candidate may interest the test though the reference cannot run it."""
        with suppress(Error):
            self._record()

    def _record(self) -> None:
        self._is_recorded, self._visits = True, []
        entry = Entry(self.module, self._name)
        visits: dict[tuple[Operation, Block, int], _Visit] = {}
        values = dict(self._values)

        def observe(event: Event) -> None:
            op, context = event.op, event.context
            pairs = list(zip(op.operands, event.operands, strict=True))
            for value, held in (*pairs, *zip(op.results, event.results, strict=True)):
                if not isinstance(held, Variable):
                    values.setdefault(value, held)
            top = (*context.calls, op)[0].ancestor_in(entry.function.body)
            if top is None or top is op:
                return
            inside = (*context.calls, op)[1 if context.calls[:1] == (top,) else 0]
            trip = next((count for loop, count in context.trips if loop is top), 0)
            block = _outermost_block(inside, top)
            first = next((result for one in block.ops for result in one.results), None)
            if first is not None and trip < _MOST_TRIPS:
                visit = visits.setdefault((top, block, trip), _Visit(first, {}))
                visit.arguments.update(
                    {v: held for v, held in pairs if v.op is None and v.block is block}
                )

        entry.run(self._arrays(), Hooks(observe=observe))
        self._values, self._visits = values, list(visits.values())


def _fed_arguments(function: Operation) -> list[Value]:
    pairs = zip(function.body.arguments, argument_attrs(function), strict=True)
    return [argument for argument, attrs in pairs if not bound_symbol(attrs)]


def _outermost_block(op: Operation, top: Operation) -> Block:
    """The body of `top` that holds `op`, or else that of its function."""
    while op.parent is not None and op.parent is not top and symbol_name(op.parent) is None:
        op = op.parent
    return op.require_block()


def _zeros(value: Value) -> Any:
    """For a value that only a branch needs which was not taken."""
    return np.zeros([size or 0 for size in axis_sizes(value.type)], array_dtype(value.type))
