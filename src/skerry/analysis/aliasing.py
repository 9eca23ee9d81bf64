"""Which resources a handle may stand for."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.components import components
from skerry.analysis.resources import ANY_RESOURCE, NO_RESOURCES, UNKNOWN, NamedVariables, Resource
from skerry.analysis.structure import exits, users_at
from skerry.ir.attributes import Attribute
from skerry.ir.control import OPERANDS, Branch, Port
from skerry.ir.core import Operation, Value
from skerry.ir.functions import argument_attrs, enclosing_function, has_body, is_function
from skerry.ir.records import SELECTS
from skerry.ir.roles import is_resource


@final
class _Flow:
    """Where a handle comes from: other handles of its function, and resources as such."""

    def __init__(
        self, handles: Sequence[Value] = (), resources: frozenset[Resource] = NO_RESOURCES
    ) -> None:
        self.handles = handles
        self.resources = resources


_FROM_ANYWHERE: Final = _Flow((), ANY_RESOURCE)


@final
class Aliasing:
    """Traces handles in two steps, so that each call of a function is told apart from the others.

    `origins` stops at the arguments of the handle's function. `in_context` adds what its callers
    make of those arguments. Two handles may alias if the outcomes meet, or one holds `UNKNOWN`.
    """

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._variables: NamedVariables | None = None
        self._origins: dict[Value, frozenset[Resource]] = {}
        self._returned: dict[Operation, list[frozenset[Resource]]] = {}
        self._aliases: dict[Resource, set[Resource]] | None = None

    def origins(self, handle: Value) -> frozenset[Resource]:
        if handle not in self._origins:
            self._trace(handle)
        return self._origins[handle]

    def traced(self, handle: Value) -> frozenset[Resource] | None:
        """The origins of `handle`, if any answer so far has relied on them."""
        return self._origins.get(handle)

    def forget_callers(self) -> None:
        self._aliases = None

    def in_context(self, origins: frozenset[Resource]) -> frozenset[Resource]:
        if not any(argument_index(origin) is not None for origin in origins):
            return origins
        if self._aliases is None:
            self._aliases = {}
            self._find_argument_aliases(self._aliases)
        aliases = self._aliases
        return origins.union(*[aliases[origin] for origin in origins if origin in aliases])

    def at_call(self, call: Operation, resources: frozenset[Resource]) -> frozenset[Resource]:
        """The `resources` of a function that `call` runs, as the caller knows them."""
        flow = _flow_from_callee(call, resources)
        return flow.resources.union(*[self.origins(handle) for handle in flow.handles])

    # Within a function

    def _trace(self, handle: Value) -> None:
        flows: dict[Value, _Flow] = {}

        def untraced_sources(value: Value) -> list[Value]:
            flows[value] = self._flow_into(value)
            return [handle for handle in flows[value].handles if handle not in self._origins]

        for cycle in components([handle], untraced_sources):
            parts = [flows[value].resources for value in cycle]
            for value in cycle:
                parts += [
                    self._origins.get(handle, NO_RESOURCES) for handle in flows[value].handles
                ]
            origins = _union(parts)
            for value in cycle:
                self._origins[value] = origins

    def _flow_into(self, value: Value) -> _Flow:
        op, index = value.op, value.index
        if op is None:
            return _flow_into_argument(value)
        record = op.record
        if record.forwards is not None:
            source = record.forwards(op, index)
            return _FROM_ANYWHERE if source is None else _Flow([source])
        if record.has(SELECTS):
            return _Flow(op.operands)
        if record.control is not None:
            ports = record.control.result_sources(op, index)
            is_call = bool(record.control.callees)
            return self._flow_through_callees(op, ports) if is_call else _flow_from(op, ports)
        if record.opens is not None:
            self._variables = self._variables or NamedVariables(self._calls.module)
            return _Flow((), self._variables.opened_by(op))
        kinds = [effect.resource for effect in record.effects or () if effect.action == "allocate"]
        return _Flow((), frozenset([f"any {kind}" for kind in kinds])) if kinds else _FROM_ANYWHERE

    def _flow_through_callees(self, call: Operation, ports: list[Port]) -> _Flow:
        bodies = self._calls.bodies(call)
        returned = [
            self._returned_by(bodies[port.body] if port.body < len(bodies) else None, port.index)
            for port in ports
            if port.body != OPERANDS
        ]
        flow = _flow_from_callee(call, _union(returned) or ANY_RESOURCE)
        if isinstance(call.record.control, Branch):
            return flow
        # As in TensorFlow, a handle that a call or loop makes itself may be anything.
        given = [port.index for port in ports if port.body == OPERANDS]
        handles = [*flow.handles, *[call.operands[at] for at in given if at < len(call.operands)]]
        return _Flow(handles, ANY_RESOURCE if flow.resources else NO_RESOURCES)

    def _returned_by(self, function: Operation | None, index: int) -> frozenset[Resource]:
        if function is None or self._calls.is_recursive(function):
            return ANY_RESOURCE
        # Callees come first, so that tracing never recurses along a chain of calls.
        for cycle in self._calls.bottom_up(function, self._returned):
            for member in cycle:
                self._returned[member] = self._trace_returns(member)
        returned = self._returned[function]
        return returned[index] if index < len(returned) else ANY_RESOURCE

    def _trace_returns(self, function: Operation) -> list[frozenset[Resource]]:
        returned = [end.operands for end in exits(function.regions[0])]
        return [
            _union(
                [self.origins(alias) if is_resource(alias.type) else ANY_RESOURCE for alias in same]
            )
            for same in zip(*returned, strict=False)
        ]

    # From callers to callees

    def _find_argument_aliases(self, aliases: dict[Resource, set[Resource]]) -> None:
        calls_in: dict[Operation | None, list[tuple[Operation, Operation]]] = {}
        for function in self._calls.module.descendants():
            if is_function(function) and _handle_arguments(function):
                _alias_by_unique_id(function, aliases)
                for call in self._calls.callers(function):
                    calls_in.setdefault(enclosing_function(call), []).append((call, function))
        queue, queued = deque(calls_in), set(calls_in)
        while queue:
            caller = queue.popleft()
            queued.remove(caller)
            for call, callee in calls_in[caller]:
                grew = self._pass_aliases(call, callee, aliases)
                if grew and callee in calls_in and callee not in queued:
                    queue.append(callee)
                    queued.add(callee)

    def _pass_aliases(
        self, call: Operation, callee: Operation, aliases: dict[Resource, set[Resource]]
    ) -> bool:
        """Note what `call` makes of the arguments of `callee`. Returns whether that is news."""
        grew = False
        first_to_get: dict[Resource, Value] = {}
        for argument in _handle_arguments(callee):
            known = aliases.setdefault(argument, set())
            size = len(known)
            passed = _passed_value(call, argument.index)
            for resource in ANY_RESOURCE if passed is None else self._passed(passed):
                if isinstance(resource, str):
                    known.add(resource)
                elif first_to_get.setdefault(resource, argument) is not argument:
                    known.add(first_to_get[resource])
            grew = grew or len(known) > size
        return grew

    def _passed(self, value: Value) -> frozenset[Resource]:
        return self.in_context(self.origins(value))


def argument_index(resource: Resource) -> int | None:
    """Which argument of its function `resource` is, if it is one."""
    return resource.index if isinstance(resource, Value) and resource.op is None else None


def _union(parts: list[frozenset[Resource]]) -> frozenset[Resource]:
    filled = [part for part in parts if part]
    return filled[0] if len(filled) == 1 else NO_RESOURCES.union(*filled)


def _flow_from(op: Operation, ports: list[Port]) -> _Flow:
    """The flow from `ports` of an op whose bodies are regions."""
    handles: list[Value] = []
    for port in ports:
        for user in users_at(op, port):
            if port.index >= len(user.operands):
                return _FROM_ANYWHERE
            handles.append(user.operands[port.index])
    return _Flow(handles) if handles else _FROM_ANYWHERE


def _flow_into_argument(argument: Value) -> _Flow:
    block = argument.block
    parent = None if block is None else block.parent
    if block is None or parent is None or block.region is None or block is not block.region.entry:
        return _FROM_ANYWHERE
    if is_function(parent):
        return _Flow((), frozenset({argument}))
    control = parent.record.control
    if control is None or control.callees:
        return _FROM_ANYWHERE
    body = parent.regions.index(block.region)
    return _flow_from(parent, control.argument_sources(parent, body, argument.index))


def _passed_value(call: Operation, index: int) -> Value | None:
    control = call.record.control
    return control.passed_value(call, index) if control is not None and control.callees else None


def _flow_from_callee(call: Operation, resources: frozenset[Resource]) -> _Flow:
    handles: list[Value] = []
    others: list[Resource] = []
    for resource in resources:
        index = argument_index(resource)
        passed = None if index is None else _passed_value(call, index)
        if passed is not None:
            handles.append(passed)
        else:
            others.append(resource if index is None else UNKNOWN)
    return _Flow(handles, frozenset(others))


def _handle_arguments(function: Operation) -> list[Value]:
    arguments = function.body.arguments if has_body(function) else ()
    return [argument for argument in arguments if is_resource(argument.type)]


def _alias_by_unique_id(function: Operation, aliases: dict[Resource, set[Resource]]) -> None:
    first_with: dict[Attribute, Value] = {}
    for argument, attrs in zip(function.body.arguments, argument_attrs(function), strict=False):
        unique_id = attrs.get("tf._resource_arg_unique_id")
        if unique_id is not None:
            aliases[argument] = {first_with.setdefault(unique_id, argument)}
