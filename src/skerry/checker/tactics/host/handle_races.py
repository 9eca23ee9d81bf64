"""Whether transfers order all conflicting accesses that host and device make through handles.

If they do, every order in which the two sides may run does what one of them does. State that no
handle names, such as the host's output or a random generator, belongs to one side alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.tactics.host.channel_ends import SplitFaultError
from skerry.checker.verdict import Site
from skerry.ir.control import OPERANDS, Branch, Loop, Port, Replicate
from skerry.ir.core import Operation, Value
from skerry.ir.functions import argument_attrs, is_function
from skerry.ir.roles import is_resource
from skerry.ir.symbols import SymbolTables, symbol_references, visibility


@dataclass(eq=False)
class Touch:
    """One side runs `op`, and all inside it."""

    op: Operation
    is_host: bool


@dataclass(eq=False)
class Send:
    op: Operation
    is_host: bool


@dataclass(eq=False)
class Receive:
    send: Send


@dataclass(eq=False)
class Fork:
    """Both sides run the same one of the `bodies`, or in a loop its condition and its body."""

    bodies: list[Trace]
    is_loop: bool


Trace = list[Touch | Send | Receive | Fork]

_ANY = "any resource"


@dataclass(eq=False)
class _Access:
    op: Operation
    is_host: bool
    resources: set[object]
    is_write: bool


def require_no_races(trace: Trace) -> None:
    _Search().walk(trace, [])


class _Search:
    def __init__(self) -> None:
        self._tables = SymbolTables()

    def walk(self, trace: Trace, unseen: list[_Access]) -> list[_Access]:
        """`unseen` are the accesses that the other side has not yet waited for."""
        carried: dict[Send, set[_Access]] = {}
        unseen = list(unseen)
        for step in trace:
            if isinstance(step, Touch):
                for access in self._accesses(step.op, step.is_host, set()):
                    for earlier in unseen:
                        _require_no_conflict(earlier, access)
                    unseen.append(access)
            elif isinstance(step, Send):
                carried[step] = {access for access in unseen if access.is_host == step.is_host}
            elif isinstance(step, Receive):
                unseen = [access for access in unseen if access not in carried[step.send]]
            elif step.is_loop:
                condition, body = step.bodies
                unseen = self.walk(condition, unseen)
                # A second trip shows what the end of one trip leaves open for the next.
                later = self.walk(condition, self.walk(body, unseen))
                if not set(later) <= set(unseen):
                    self.walk(body, later)
                unseen = list(dict.fromkeys(unseen + later))
            else:
                ends = [self.walk(body, unseen) for body in step.bodies]
                unseen = list(dict.fromkeys(access for end in ends for access in end))
        return unseen

    def _accesses(self, outer: Operation, is_host: bool, seen: set[Operation]) -> Iterator[_Access]:
        """A callee's accesses count as the call's, but for those to the handles that it opens."""
        for op in (outer, *outer.descendants()):
            effects = op.record.effects
            callees = [self._tables.resolve(op, name) for name in symbol_references(op.attrs)]
            if effects != () or callees:
                is_write = not effects or any(effect.action != "read" for effect in effects)
                for handle in (value for value in op.operands if is_resource(value.type)):
                    yield _Access(op, is_host, _resources(handle), is_write)
            for callee in callees:
                if callee is not None and callee not in seen:
                    seen.add(callee)
                    for access in self._accesses(callee, is_host, seen):
                        if _ANY not in access.resources:
                            yield access


def _require_no_conflict(first: _Access, second: _Access) -> None:
    if first.is_host == second.is_host or not (first.is_write or second.is_write):
        return
    if (first.resources & second.resources) - {_ANY}:
        message = f"an effect differs: this op no longer waits for {Site(first.op)}"
        raise SplitFaultError(second.op, message)
    if _ANY in first.resources | second.resources:
        sites = f"{Site(first.op)} and {Site(second.op)}"
        raise UndecidedError(f"no transfer orders {sites}, whose handles may be the same")


def _resources(handle: Value) -> set[object]:
    """What `handle` may stand for."""
    found: set[object] = set()
    pending, seen = [handle], {handle}
    while pending:
        value = pending.pop()
        sources = _sources(value)
        if not sources:
            found.add(_opened(value))
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return found


def _sources(value: Value) -> list[Value]:
    op = value.op or (value.block.parent if value.block else None)
    if op is None:
        return []
    if value.op is not None and op.record.forwards is not None:
        return [source for source in [op.record.forwards(op, value.index)] if source is not None]
    control = op.record.control
    if not isinstance(control, (Branch, Loop, Replicate)) or not op.regions:
        return []
    ports: list[Port] = control.result_sources(op, value.index)
    for body, region in enumerate(op.regions):
        if value.op is None and value.block is region.entry:
            ports = control.argument_sources(op, body, value.index)
    givers = {OPERANDS: op, **{at: region.entry.terminator for at, region in enumerate(op.regions)}}
    return [givers[port.body].operands[port.index] for port in ports]


def _opened(handle: Value) -> object:
    """As in the rest of the checker, an entry's arguments are distinct unless they say so."""
    op = handle.op
    if op is not None:
        if op.record.opens is not None:
            return op.record.opens(op) or handle
        allocates = any(effect.action == "allocate" for effect in op.record.effects or ())
        return (op.string_attr("shared_name") or handle) if allocates else _ANY
    function = handle.block.parent if handle.block else None
    if function is None or not is_function(function) or visibility(function) != "public":
        return _ANY
    said = argument_attrs(function)
    return (said and said[handle.index].get("tf._resource_arg_unique_id")) or handle
