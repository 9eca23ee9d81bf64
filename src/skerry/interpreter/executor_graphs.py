"""Runs a `tf_executor.graph` as TensorFlow does: a node runs when its inputs have arrived.

A value on the side that a `Switch` does not take is dead, and so is all that follows from it up
to a `Merge`. In a version 1 loop each value has a tag, which tells the trip that it belongs to.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from skerry.interpreter.runtime import Frame, first_replica
from skerry.interpreter.tasks import Task, Wait, can_resume, failure
from skerry.ir.captures import captured_values
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import enclosing_function
from skerry.ir.nodes import IN_ORDER, is_control, is_island

_Tag = tuple[tuple[str, int], ...]
"""The name and the trip of each loop around a value, outermost first."""

_DEAD = object()
_SOURCE, _SINK = "tf_executor.NextIteration.Source", "tf_executor.NextIteration.Sink"


class GraphPlan:
    """The nodes that a graph's fetch depends on, and the edges between them."""

    def __init__(self, graph: Operation) -> None:
        block = graph.body
        self.fetch = block.terminator
        self.inputs: dict[Operation, list[Value]] = {}
        self.users: dict[Value, list[Operation]] = defaultdict(list)
        function, exposes_all = enclosing_function(graph), dialect_of(graph).exposes_all
        is_whole = function is not None and exposes_all is not None and exposes_all(function)
        pending = block.ops if is_whole or IN_ORDER in graph.attrs else [self.fetch]
        while pending:
            node = pending.pop()
            if node in self.inputs:
                continue
            used = [value for value in captured_values([node]) if value.block is block]
            pending += [value.op for value in used if value.op is not None]
            if node.name == _SOURCE:
                pending += node.results[1].users
            self.inputs[node] = [v for v in used if node.name != _SINK or v is not node.operands[0]]
            for value in self.inputs[node]:
                self.users[value].append(node)
        self.loops = {
            node.string_attr("frame_name") or "": node
            for node in sorted(self.inputs, key=lambda node: -node.order)
            if node.name == "tf_executor.Enter"
        }


def run_graph(
    plan: GraphPlan,
    frame: Frame,
    run_island: Callable[[Operation, Frame], Task[list[Any]]],
    count_trip: Callable[[Operation, int], None],
) -> Task[list[Any]]:
    """The values that the graph fetches. An island that has to wait lets the others go on."""
    flow = _Flow(plan, frame, count_trip)
    blocked: list[tuple[Operation, _Tag, Task[list[Any]], list[Wait]]] = []
    while True:
        resumable = next((entry for entry in blocked if can_resume(entry[3])), None)
        if resumable is not None:
            blocked.remove(resumable)
            node, tag, task, _ = resumable
        elif flow.ready:
            node, tag, inner = flow.take()
            if not is_island(node) or any(value is _DEAD for value in inner.values.values()):
                flow.steer(node, tag, inner)
                continue
            task = run_island(node, inner)
        elif blocked:
            yield [wait for *_, waits in blocked for wait in waits]
            continue
        elif flow.end_dead_loops():
            continue
        else:
            return flow.fetched()
        try:
            blocked.append((node, tag, task, next(task)))
        except StopIteration as end:
            flow.deliver(node, tag, end.value)


class _Flow:
    """The values that are on their way between nodes."""

    def __init__(
        self, plan: GraphPlan, frame: Frame, count_trip: Callable[[Operation, int], None]
    ) -> None:
        self.ready: list[tuple[_Tag, int, int, Operation, dict[Value, Any]]] = []
        self._plan, self._frame, self._count_trip = plan, frame, count_trip
        self._tickets = count()
        self._arrived: dict[tuple[Operation, _Tag], dict[Value, Any]] = defaultdict(dict)
        self._merged: set[tuple[Operation, _Tag]] = set()
        self._invariants: dict[_Tag, list[tuple[Operation, list[Any]]]] = defaultdict(list)
        self._trips: dict[_Tag, int] = {}
        self._has_exited: dict[tuple[Operation, _Tag], bool] = {}
        self._fetched: list[Any] | None = None
        for node, inputs in plan.inputs.items():
            if node.name != _SOURCE and (not inputs or node.name == "tf_executor.Merge"):
                self._schedule_if_ready(node, ())

    def take(self) -> tuple[Operation, _Tag, Frame]:
        """The next node, earlier trips first, with a frame that holds its inputs."""
        tag, _, _, node, values = heapq.heappop(self.ready)
        context = self._frame.context
        if tag:
            trips = [(self._plan.loops[name], trip) for name, trip in tag]
            context = context._replace(trips=(*context.trips, *trips))
        return node, tag, Frame(context, values, self._frame, self._frame.clusters)

    def deliver(self, node: Operation, tag: _Tag, results: list[Any]) -> None:
        for result, value in zip(node.results, results, strict=True):
            for user in self._plan.users.get(result, ()):
                if (user, tag) not in self._merged:
                    self._arrived[user, tag][result] = value
                    self._schedule_if_ready(user, tag)

    def steer(self, node: Operation, tag: _Tag, frame: Frame) -> None:
        """Run a node that only directs values, or one that is dead."""
        kind = node.name.partition(".")[2]
        is_dead = any(value is _DEAD for value in frame.values.values())
        results: list[Any] = [_DEAD] * len(node.results)
        if node is self._plan.fetch:
            self._fetched = [frame.get(value) for value in node.operands if not is_control(value)]
        elif kind == "Merge":
            live = self._live_inputs(node, frame.values)
            if live:
                results = [frame.get(node.operands[live[0]]), np.array(live[0], np.int32), None]
            self.deliver(node, tag, results)
        elif kind == "ControlTrigger":
            self.deliver(node, tag, [None])
        elif kind == "Enter":
            self._enter(node, tag, results if is_dead else [frame.get(node.operands[0]), None])
        elif kind == "Exit":
            self._has_exited[node, tag[:-1]] = not is_dead or self._has_exited.get(
                (node, tag[:-1]), False
            )
            if not is_dead:
                self.deliver(node, tag[:-1], [frame.get(node.operands[0]), None])
        elif node.name == _SINK:
            if not is_dead:
                self._next_trip(node, tag, frame.get(node.operands[1]))
        elif is_dead:
            self.deliver(node, tag, results)
        elif kind in ("Switch", "_SwitchN"):
            side, last = int(first_replica(frame.get(node.operands[1])).item()), len(results) - 2
            results[side if 0 <= side < last else last] = frame.get(node.operands[0])
            self.deliver(node, tag, [*results[:-1], None])
        elif kind == "LoopCond":
            self.deliver(node, tag, [frame.get(node.operands[0]), None])
        else:
            raise node.error("cannot run: it is no node of TensorFlow's executor")

    def end_dead_loops(self) -> bool:
        """Make the results of the innermost loops that were never entered dead. Were there any?"""
        dead = [key for key, has_exited in self._has_exited.items() if not has_exited]
        depth = max((len(tag) for _, tag in dead), default=0)
        for node, tag in dead:
            if len(tag) == depth:
                self._has_exited[node, tag] = True
                self.deliver(node, tag, [_DEAD, _DEAD])
        return bool(dead)

    def fetched(self) -> list[Any]:
        if self._fetched is None or any(value is _DEAD for value in self._fetched):
            raise failure(self._plan.fetch, "fetches a value that is dead on these inputs")
        return self._fetched

    def _schedule_if_ready(self, node: Operation, tag: _Tag) -> None:
        arrived, inputs = self._arrived[node, tag], self._plan.inputs[node]
        if node.name == "tf_executor.Merge":
            missing = [value for value in inputs if value not in arrived]
            # The first trip gets nothing from the back edge.
            awaited = [value for value in missing if value.op and value.op.name != _SOURCE]
            is_live = bool(self._live_inputs(node, arrived))
            if any(map(is_control, missing)) or (not is_live and (awaited or not arrived)):
                return
            self._merged.add((node, tag))
        elif len(arrived) < len(inputs):
            return
        del self._arrived[node, tag]
        heapq.heappush(self.ready, (tag, node.order, next(self._tickets), node, arrived))

    def _live_inputs(self, merge: Operation, arrived: dict[Value, Any]) -> list[int]:
        return [
            index
            for index, value in enumerate(merge.operands)
            if not is_control(value)
            and (value.block is not merge.block or arrived.get(value, _DEAD) is not _DEAD)
        ]

    def _enter(self, node: Operation, tag: _Tag, results: list[Any]) -> None:
        name = node.string_attr("frame_name") or ""
        first = (*tag, (name, 0))
        trips = 1
        if node.int_attr("is_constant"):
            self._invariants[first].append((node, results))
            trips = self._trips.get(first, 1)
        for trip in range(trips):
            self.deliver(node, (*tag, (name, trip)), results)

    def _next_trip(self, sink: Operation, tag: _Tag, value: Any) -> None:
        source = sink.operands[0].op
        if not tag or source is None:
            raise sink.error("cannot run: no 'tf_executor.Enter' leads to it")
        name, trip = tag[-1]
        first, following = (*tag[:-1], (name, 0)), (*tag[:-1], (name, trip + 1))
        if self._trips.get(first, 1) == trip + 1:
            self._count_trip(sink, trip)
            self._trips[first] = trip + 2
            for node, results in self._invariants[first]:
                self.deliver(node, following, results)
        self.deliver(source, following, [value, None, None])
