"""Dataflow graphs and parallel regions: run in one order, noting what each event waits for.

TensorFlow 1 control flow is not interpreted. Its nodes are terms like any op, and each carries
the conditions under which it is alive, as do the effects and the fetches that depend on it.
"""

from __future__ import annotations

from typing import Final, final

from skerry.checker.kernel.terms import Kind, Task
from skerry.checker.semantics.machine import Machine
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.translator import Translator
from skerry.ir.core import Operation, Value
from skerry.ir.nodes import IN_ORDER, is_island
from skerry.ir.roles import Role, role_of

_ALWAYS: Final[frozenset[int]] = frozenset()


def run_parallel(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    translator.enter_op(op, semantics)
    machine = translator.machine
    base = _fork(machine)
    start = end = machine.now
    results: list[int] = []
    for region in op.regions:
        machine.now = start
        results += yield translator.region(region, [])
        end |= machine.now
    machine.now, machine.base = end, base
    return results


def run_graph(
    translator: Translator, graph: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    translator.enter_op(graph, semantics)
    machine, events = translator.machine, translator.machine.run.events
    is_open = machine.exposes_all and machine.is_exposed
    is_in_order = IN_ORDER in graph.attrs
    base, first = _fork(machine), len(events)
    start, outer_nodes, outer_liveness = machine.now, machine.nodes, machine.liveness
    nodes = graph.body.ops
    fetch = nodes.pop()
    has_frames = not all(is_island(node) for node in nodes)
    frames = _Frames(machine) if has_frames else None
    finished: dict[Operation | None, int] = {}
    for node in _scheduled(machine, nodes) if machine.choices.waits and not is_in_order else nodes:
        inputs = _inputs(node)
        machine.now = machine.now if is_in_order else _after(inputs, finished, start)
        machine.nodes = (*outer_nodes, (machine.path, node))
        if frames is not None:
            machine.liveness = outer_liveness + frames.enter(node, inputs)
        if node.regions:
            for name, value in node.attrs.entries.items():
                machine.run.note(machine.terms.nothing, name, value, node)
            body = node.body
            end = machine.advance(body.first)
            if end is not body.last:
                end = yield from translator.until_end(end)
            assert end is not None
            for index, output in enumerate(end.operands):
                machine.values[node.results[index]] = machine.values[output]
        elif frames is not None:
            frames.run(node)
        finished[node] = machine.now
        if is_open and not outer_nodes:
            machine.run.fetchable.append((node, machine.now << machine.base))
    machine.nodes, machine.liveness = outer_nodes, outer_liveness
    if frames is not None:
        frames.close_loops(finished)
    needed = machine.now if is_in_order else _after(list(fetch.operands), finished, start)
    own = ((1 << (len(events) - first)) - 1) << (first - machine.base)
    if own & ~needed and not is_open:
        for event in events[first:]:
            event.is_needed = event.is_needed and needed >> (event.index - machine.base) & 1 == 1
    machine.now, machine.base = start | own, base
    fetched = fetch.operands[: len(graph.results)]
    if frames is None:
        return machine.leaves(fetched)
    return [frames.while_alive(value) for value in fetched]


def _fork(machine: Machine) -> int:
    """Start to note the order of events. Gives the base to go back to."""
    base = machine.base
    if base < 0:
        machine.base, machine.now = len(machine.run.events), 0
    return base


def _inputs(node: Operation) -> list[Value]:
    inputs = list(node.operands)
    op = node.body.first if node.regions else None
    while op is not None:
        inputs.extend(op.operands)
        if op.regions:
            for inner in op.descendants():
                inputs.extend(inner.operands)
        op = op.next
    return inputs


def _after(inputs: list[Value], finished: dict[Operation | None, int], start: int) -> int:
    """The events that have happened once all `inputs` are there."""
    past = start
    for value in inputs:
        events = finished.get(value.op, 0)
        if events:
            past |= events
    return past


def _scheduled(machine: Machine, nodes: list[Operation]) -> list[Operation]:
    """The nodes in an order that their edges allow, and that the choices ask for if possible."""
    members = set(nodes)
    needs = {
        node: {value.op for value in _inputs(node) if value.op in members and value.op is not node}
        for node in nodes
    }
    waits = {node: machine.choices.waits.get((machine.path, node), []) for node in nodes}
    order: list[Operation] = []
    done: set[Operation | None] = set()
    while len(order) < len(nodes):
        count = len(order)
        for node in nodes:
            if node not in done and needs[node] <= done and done.issuperset(waits[node]):
                order.append(node)
                done.add(node)
        if len(order) == count:
            order.append(next(node for node in nodes if node not in done))
            done.add(order[-1])
        machine.context.spend(len(nodes) // 8)
    return order


@final
class _Frames:
    """The conditions under which each value of a graph is alive."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._terms = machine.terms
        self._alive: dict[Value, frozenset[int]] = {}
        self._conditions = _ALWAYS
        self._sinks: list[Operation] = []

    def enter(self, node: Operation, inputs: list[Value]) -> list[int]:
        conditions = _ALWAYS
        for value in inputs:
            conditions = conditions | self._alive.get(value, _ALWAYS)
        self._conditions = conditions
        self._alive.update(dict.fromkeys(node.results, conditions))
        return [self._set(conditions)] if conditions else []

    def while_alive(self, value: Value) -> int:
        term, conditions = self._machine.values[value], self._alive.get(value)
        if not conditions:
            return term
        return self._terms.make(Kind.OTHER, "while alive", [term, self._set(conditions)])

    def run(self, node: Operation) -> None:
        machine, terms = self._machine, self._terms
        kind = node.name.partition(".")[2]
        label = machine.label(machine.context.semantics.of(node))
        data = [value for value in node.operands if not _is_edge(value)]
        outputs = [value for value in node.results if not _is_edge(value)]
        conditions = self._conditions
        if kind == "NextIteration.Sink":
            self._sinks.append(node)
            return
        if kind == "ControlTrigger":
            # It runs whether or not its inputs are alive, in their frame.
            frames = [one for one in conditions if terms.label_of(one).name != "taken"]
            self._alive[node.results[0]] = frozenset(frames)
            return
        if kind == "NextIteration.Source":
            term = terms.fresh(Kind.CARRIED, "next iteration", (), label)
        elif kind == "Merge":
            # A dead control input does not stop it.
            term = terms.intern((label, *[self.while_alive(value) for value in data]))
        else:
            term = terms.intern((label, *machine.leaves(data), self._set(conditions)))
        results = machine.results(node, term, len(outputs))
        machine.bind(outputs, results)
        if machine.exposes_all and not machine.state.known:
            machine.run.outermost[term] = machine.is_exposed
        if kind == "Enter":
            frame = terms.make(Kind.OTHER, "frame", (), node.string_attr("frame_name"))
            conditions = conditions | {frame}
        elif kind in ("Merge", "Exit", "NextIteration.Source"):
            conditions = frozenset([term])
        self._alive.update(dict.fromkeys(node.results, conditions))
        for index, output in enumerate(outputs):
            if kind in ("Switch", "_SwitchN"):
                taken = terms.make(Kind.OTHER, "taken", machine.leaves(data[1:]), index)
                self._alive[output] = conditions | {taken}
            if kind != "Merge" and data:
                machine.resources.bind_any_of(results[index], machine.leaves(data[:1]))

    def close_loops(self, finished: dict[Operation | None, int]) -> None:
        """The next trip gets a value once the effects that its sink waits for are over."""
        machine, terms = self._machine, self._terms
        for sink in self._sinks:
            source = sink.operands[0].op
            assert source is not None
            conditions = _ALWAYS.union(
                *[self._alive.get(one, _ALWAYS) for one in sink.operands[1:]]
            )
            events = machine.run.events[machine.base :]
            past = [
                terms.intern(one.key) for at, one in enumerate(events) if finished[sink] >> at & 1
            ]
            label = machine.label(machine.context.semantics.of(sink))
            value = machine.values[sink.operands[1]]
            term = terms.intern((label, value, self._set(conditions), self._set(frozenset(past))))
            machine.run.origins[term] = sink
            terms.following[machine.values[source.results[0]]] = term

    def _set(self, members: frozenset[int]) -> int:
        return self._terms.make(Kind.SET, "conditions", sorted(members))


def _is_edge(value: Value) -> bool:
    return role_of(value.type) in (Role.CONTROL, Role.BACK_EDGE)
