"""Turning constants into arguments of their function, and of all the functions that call it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import final

from skerry.analysis.calls import CallGraph
from skerry.ir.core import Operation, Value
from skerry.ir.functions import argument_attrs, enclosing_function, is_plain_function
from skerry.ir.records import FUSED_REGIONS, ISOLATED

AddArguments = Callable[[Operation, list[Operation]], Sequence[Value]]
"""Gives a function a last argument for each of some constants, and returns those."""


@final
class ConstantLifting:
    """The module must not change between making this and `lift`."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._is_extensible: dict[Operation, bool] = {}

    def can_lift(self, constant: Operation) -> bool:
        """Whether an argument of an entry function could reach every user of `constant`."""
        return all(self._can_get_argument(op) for op in (constant, *constant.result.users))

    def lift(self, constants: Sequence[Operation], add_arguments: AddArguments) -> None:
        own: dict[Operation, list[Operation]] = {}
        for op in constants:
            own.setdefault(_function_of(op), []).append(op)
        callers = {function: self._calls.callers(function) for function in self._callees_first(own)}
        passed: dict[Operation, list[tuple[Operation, list[Operation]]]] = {}
        for function, calls in callers.items():
            inner = passed.get(function, [])
            needed = [*own.get(function, ()), *[op for _, ops in inner for op in ops]]
            wanted = list(dict.fromkeys(needed))
            arguments = dict(zip(wanted, add_arguments(function, wanted), strict=True))
            for call, ops in inner:
                call.set_operands([*call.operands, *[arguments[op] for op in ops]])
            for call in calls:
                passed.setdefault(_function_of(call), []).append((call, wanted))
            for op in own.get(function, ()):
                op.result.replace_uses_with(arguments[op])
        for op in constants:
            op.erase()

    def _can_get_argument(self, op: Operation) -> bool:
        function = op.parent
        # XLA compiles the body of a reduction or a sort apart, and copies only constants into it.
        while function is not None and not function.record.has(ISOLATED | FUSED_REGIONS):
            function = function.parent
        if (
            function is None
            or not is_plain_function(function)
            or self._calls.is_recursive(function)
        ):
            return False
        if function not in self._is_extensible:
            is_bound = any("tf_saved_model.bound_input" in arg for arg in argument_attrs(function))
            self._is_extensible[function] = not is_bound and all(
                _is_plain_call(call) and self._can_get_argument(call)
                for call in self._calls.callers(function)
            )
        return self._is_extensible[function]

    def _callees_first(self, functions: dict[Operation, list[Operation]]) -> list[Operation]:
        """`functions`, and all that call them."""
        done: dict[Operation, None] = {}
        for function in functions:
            self._visit_callers(function, done)
        return list(done)[::-1]

    def _visit_callers(self, function: Operation, done: dict[Operation, None]) -> None:
        if function not in done:
            for call in self._calls.callers(function):
                self._visit_callers(_function_of(call), done)
            done[function] = None


def _function_of(op: Operation) -> Operation:
    function = enclosing_function(op)
    assert function is not None
    return function


def _is_plain_call(op: Operation) -> bool:
    return op.record.call is not None and op.record.call.inlinable and "arg_attrs" not in op.attrs
