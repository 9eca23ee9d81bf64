"""Turning constants into arguments of their function, and of all the functions that call it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import final

from skerry.analysis.calls import CallGraph
from skerry.ir.attributes import NO_ATTRIBUTES
from skerry.ir.control import Loop
from skerry.ir.core import Operation, Value
from skerry.ir.functions import (
    argument_attrs,
    enclosing_function,
    has_body,
    is_function,
    is_plain_function,
    result_attrs,
    set_signature,
    signature_of,
)
from skerry.ir.records import CONSTANT, FUSED_REGIONS, ISOLATED
from skerry.rewrite.edits import with_results

AddArguments = Callable[[Operation, list[Operation]], Sequence[Value]]
"""Gives a function a last argument for each of some constants, and returns those."""


@final
class ConstantLifting:
    """The calls in the module must not change between making this and `lift`.

    `allows` is asked about each constant, and about the functions and calls on the way to it. By
    default the way leads only through plain calls. It may allow loops and branches too.
    """

    def __init__(self, calls: CallGraph, allows: Callable[[Operation], bool] | None = None) -> None:
        self._calls = calls
        self._allows = allows or _is_plain
        self._is_extensible: dict[Operation, bool] = {}

    def can_lift(self, constant: Operation) -> bool:
        """Whether an argument of an entry function could reach every user of `constant`."""
        ops = (constant, *constant.result.users)
        return self._allows(constant) and all(self._can_get_argument(op) for op in ops)

    def lift(self, constants: Sequence[Operation], add_arguments: AddArguments) -> None:
        wanted: dict[Operation, list[Operation]] = {}
        for op in constants:
            wanted.setdefault(_function_of(op), []).append(op)
        passed: dict[Operation, list[Operation]] = {}
        order = self._callees_first(wanted)
        for function in order:
            wanted[function] = list(dict.fromkeys(wanted[function]))
            for call in self._calls.callers(function):
                passed.setdefault(call, []).extend(wanted[function])
                wanted.setdefault(_function_of(call), []).extend(wanted[function])
        # All the bodies of a loop or a branch take the same arguments.
        for call in passed:
            passed[call] = list(dict.fromkeys(passed[call]))
            wanted.update(dict.fromkeys(self._calls.callees(call), passed[call]))
        arguments: dict[Operation, dict[Operation, Value]] = {}
        for function in dict.fromkeys([*order, *wanted]):
            ops = wanted[function]
            arguments[function] = dict(zip(ops, add_arguments(function, ops), strict=True))
        for call, ops in passed.items():
            own = arguments[_function_of(call)]
            call.set_operands([*call.operands, *[own[op] for op in ops]])
            if isinstance(call.record.control, Loop):
                body = self._calls.bodies(call)[1]
                assert body is not None
                _carry(call, body, list(arguments[body].values()))
        for op in constants:
            op.result.replace_uses_with(arguments[_function_of(op)][op])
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
            self._is_extensible[function] = self._allows(function) and all(
                self._allows(call) and self._owns_bodies(call) and self._can_get_argument(call)
                for call in self._calls.callers(function)
            )
        return self._is_extensible[function]

    def _owns_bodies(self, call: Operation) -> bool:
        """Whether nothing else runs the functions of a loop or a branch."""
        return call.record.call is not None or all(
            body is not None and has_body(body) and len(self._calls.callers(body)) == 1
            for body in self._calls.bodies(call)
        )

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


def _carry(loop: Operation, body: Operation, arguments: list[Value]) -> None:
    """Have `loop` pass on the last `arguments` of its `body` unchanged."""
    type, types, end = signature_of(body), [value.type for value in arguments], body.body.terminator
    end.set_operands([*end.operands, *arguments])
    attrs = [*result_attrs(body), *[NO_ATTRIBUTES] * len(types)]
    set_signature(body, type.inputs, [*type.results, *types], argument_attrs(body), attrs)
    with_results(loop, loop.results, types)


def _is_plain(op: Operation) -> bool:
    if is_function(op):
        return not any("tf_saved_model.bound_input" in attrs for attrs in argument_attrs(op))
    if op.record.has(CONSTANT):
        return True
    return op.record.call is not None and op.record.call.inlinable and "arg_attrs" not in op.attrs
