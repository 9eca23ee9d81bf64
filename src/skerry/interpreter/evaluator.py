"""Runs blocks, calls and control flow by what their records say. It names no op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.interpreter import marked_clusters
from skerry.interpreter.executor_graphs import GraphPlan, run_graph
from skerry.interpreter.leaf_ops import LeafOps, jump_of
from skerry.interpreter.runtime import (
    Context,
    Copies,
    Event,
    Frame,
    Session,
    Step,
    Variable,
    array_dtype,
    first_replica,
)
from skerry.interpreter.tasks import Group, Task, TripLimitError, failure, side_by_side
from skerry.ir.control import (
    Branch,
    Call,
    Control,
    CountedLoop,
    Loop,
    Once,
    Parallel,
    Replicate,
    Sharded,
)
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.functions import has_body
from skerry.ir.records import DATAFLOW, PLACES
from skerry.ir.symbols import SymbolTables, symbol_name

Results = Task[list[Any]]


@dataclass
class Hooks:
    """`observe` hears of each op after it has run. `take_over` may give an op's results instead.

    With either, or with a limit on the trips of a loop, every op is run on its own.
    """

    observe: Callable[[Event], None] | None = None
    take_over: Callable[[Step], list[Any] | None] | None = None
    most_trips: int | None = None

    def __bool__(self) -> bool:
        return any(hook is not None for hook in (self.observe, self.take_over, self.most_trips))


class Evaluator:
    """Runs the functions of a module that does not change. It keeps what it has compiled."""

    def __init__(self, module: Module) -> None:
        self.tables = SymbolTables()
        self.leaf_ops = LeafOps(module, self.tables)
        self.hooks = Hooks()
        self.session = Session()
        self.executed = 0
        self._replica_counts = marked_clusters.replica_counts(module)
        self._plans: dict[Block, list[tuple[Operation, list[Value]]]] = {}
        self._graph_plans: dict[Operation, GraphPlan] = {}

    def start(self, hooks: Hooks) -> None:
        """Begin a run with new state."""
        self.hooks, self.session = hooks, Session()

    def function(self, function: Operation, arguments: Sequence[Any], context: Context) -> Results:
        if not has_body(function):
            caller = context.calls[-1] if context.calls else function
            raise caller.error(f"cannot run: @{symbol_name(function)} has no body")
        return self._region(function.regions[0], arguments, Frame(context))

    def op(self, op: Operation, frame: Frame) -> Results:
        """The results of `op`, whose operands are in `frame`."""
        step = Step(op, [frame.get(operand) for operand in op.operands], frame, self.session)
        if self._replica_counts and frame.context.group is None:
            frames = marked_clusters.replica_frames(step, self._replica_counts)
            if frames:
                found = yield from side_by_side([self.op(op, inner) for inner in frames])
                return marked_clusters.gathered(found)
        observe, take_over = self.hooks.observe, self.hooks.take_over
        read = _variable_values(step) if observe else []
        results = take_over(step) if take_over else None
        if results is None:
            control = op.record.control
            outcome = self._control(step, control) if control else self.leaf_ops.run(step)
            results = outcome if isinstance(outcome, list) else (yield from outcome)
        self.executed += 1
        if observe:
            written = [new for new in _variable_values(step) if not any(new is old for old in read)]
            observe(Event(op, step.operands, results, frame.context, read, written))
        return results

    def _region(self, region: Region, arguments: Sequence[Any], frame: Frame) -> Results:
        block, values = region.entry, frame.values
        while True:
            if len(arguments) != len(block.arguments):
                assert region.parent is not None
                raise region.parent.error(
                    f"has {len(block.arguments)} arguments, but is given {len(arguments)}"
                )
            values.update(zip(block.arguments, arguments, strict=True))
            arguments = ()
            for op, unused in self._plan(block):
                values.update(zip(op.results, (yield from self.op(op, frame)), strict=True))
                for value in unused:
                    del values[value]
            end = block.terminator
            operands = [frame.get(operand) for operand in end.operands]
            if not end.successors:
                return operands
            block, arguments = jump_of(end, operands)
            self._count_trip(end, frame.jumps)
            frame.jumps += 1

    def _plan(self, block: Block) -> list[tuple[Operation, list[Value]]]:
        """Each op before the terminator, with the values that nothing uses after it."""
        if block not in self._plans:
            ops = block.ops[:-1]
            unused: dict[Operation, list[Value]] = {op: [] for op in ops}
            for value in [*block.arguments, *(result for op in ops for result in op.results)]:
                users = [user.ancestor_in(block) for user in value.users] or [value.op]
                inside = [user for user in users if user in unused]
                if len(inside) == len(users):
                    unused[max(filter(None, inside), key=lambda op: op.order)].append(value)
            self._plans[block] = list(unused.items())
        return self._plans[block]

    def _body(self, step: Step, index: int, arguments: Sequence[Any], context: Context) -> Results:
        """Run one of the regions of an op, or of the functions that it names."""
        op, control = step.op, step.op.record.control
        assert control is not None
        if not control.callees:
            region = op.regions[index]
            if not region.blocks:
                return []
            frame = Frame(context, outer=step.frame)
            if isinstance(control, Once):
                frame.clusters = step.frame.clusters
            return (yield from self._region(region, arguments, frame))
        reference = control.references(op)[index]
        callee = self.tables.resolve(op, reference)
        if callee is None:
            raise op.error(f"cannot run: there is no function {reference.text}")
        is_watched = self.hooks.observe or self.hooks.take_over
        if callee.string_attr("skerry.target") == "stablehlo" and not is_watched:
            # What was lowered from TensorFlow goes to XLA whole, though its caller cannot.
            whole = self.leaf_ops.xla.run_function(callee, [list(arguments)])
            if whole is not None:
                return whole[0]
        context = context._replace(calls=(*context.calls, op))
        return (yield from self.function(callee, arguments, context))

    def _control(self, step: Step, control: Control) -> Results:
        op, context = step.op, step.context
        if op.record.has(DATAFLOW):
            if op not in self._graph_plans:
                self._graph_plans[op] = GraphPlan(op)
            plan = self._graph_plans[op]
            return (yield from run_graph(plan, step.frame, self.op, self._count_trip))
        if isinstance(control, Once | Call | Branch):
            body = control.choose(op, _selector(step)) if isinstance(control, Branch) else 0
            if op.record.has(PLACES) and marked_clusters.is_cluster(op):
                context = yield from _with_own_variables(op, context)
            results = yield from self._body(step, body, self._passed(step, body), context)
            # An island gives a control edge as well.
            return results + [None] * (len(op.results) - len(results))
        if isinstance(control, Loop):
            return (yield from self._loop(step, control))
        if isinstance(control, CountedLoop):
            return (yield from self._counted_loop(step))
        if isinstance(control, Parallel):
            bodies = [self._body(step, index, (), context) for index in range(len(op.regions))]
            return [value for results in (yield from side_by_side(bodies)) for value in results]
        if isinstance(control, Replicate):
            return (yield from self._replicate(step, control))
        if isinstance(control, Sharded):
            return (yield from self._sharded(step))
        raise op.error("cannot run: its kind of control flow is unknown")

    def _passed(self, step: Step, body: int, replica: int = 0) -> list[Any]:
        """The operands that a body gets as its arguments."""
        op, control = step.op, step.op.record.control
        assert control is not None
        owner = self.tables.resolve(op, control.references(op)[body]) if control.callees else op
        blocks = owner.regions[0 if control.callees else body].blocks if owner else ()
        count = len(blocks[0].arguments) if blocks else 0
        sources = [control.argument_sources(op, body, index) for index in range(count)]
        indices = [ports[replica % len(ports)].index for ports in sources]
        return [step.operands[index] for index in indices if index < len(step.operands)]

    def _loop(self, step: Step, control: Loop) -> Results:
        whole = None if self.hooks else self.leaf_ops.xla.run_loop(step)
        if whole is not None:
            return whole
        carried, trip = step.operands, 0
        while True:
            context = step.context._replace(trips=(*step.context.trips, (step.op, trip)))
            verdict, *rest = yield from self._body(step, 0, carried, context)
            carried = rest if control.passes_on(step.op) else carried
            if not _truth(first_replica(verdict)):
                return carried[: len(step.op.results)]
            self._count_trip(step.op, trip)
            carried = yield from self._body(step, 1, carried, context)
            trip += 1

    def _counted_loop(self, step: Step) -> Results:
        start, stop, stride = map(int, step.operands[:3])
        if stride <= 0:
            raise failure(step.op, f"has the step {stride}, which is not positive")
        carried, dtype = step.operands[3:], array_dtype(step.op.operands[0].type)
        for trip, count in enumerate(range(start, stop, stride)):
            self._count_trip(step.op, trip)
            context = step.context._replace(trips=(*step.context.trips, (step.op, trip)))
            carried = yield from self._body(step, 0, [np.array(count, dtype), *carried], context)
        return carried

    def _count_trip(self, loop: Operation, trip: int) -> None:
        if self.hooks.most_trips is not None and trip >= self.hooks.most_trips:
            raise TripLimitError(loop.error(f"was stopped after {trip:,} trips").diagnostics)

    def _replicate(self, step: Step, control: Replicate) -> Results:
        group = Group(control.replicas(step.op))
        arguments = [self._passed(step, 0, replica) for replica in range(group.size)]
        found = yield from self._in_group(step, group, arguments)
        return [value for values in zip(*found, strict=True) for value in values]

    def _sharded(self, step: Step) -> Results:
        xla = self.leaf_ops.xla
        if step.context.group is not None:
            return (yield from xla.run_on_all_devices(step))
        shards = xla.split(step)
        found = yield from self._in_group(step, Group(len(shards), step.op), shards)
        return xla.join(step, found)

    def _in_group(
        self, step: Step, group: Group, arguments: list[list[Any]]
    ) -> Task[list[list[Any]]]:
        return side_by_side(
            [
                self._body(step, 0, own, step.context._replace(group=group, replica=replica))
                for replica, own in enumerate(arguments)
            ]
        )


def _with_own_variables(cluster: Operation, context: Context) -> Task[Context]:
    """The replicas of a cluster start together, each with its own copy of the variables."""
    group = context.group
    if group is None or context.copies is not None:
        return context
    copies = yield from group.meet(
        cluster, context.replica, None, lambda offers: [Copies(len(offers))] * len(offers)
    )
    return context._replace(copies=copies)


def _variable_values(step: Step) -> list[Any]:
    values = [step.context.read(item) for item in step.operands if isinstance(item, Variable)]
    return [value for value in values if value is not None]


def _selector(step: Step) -> int:
    control, value = step.op.record.control, first_replica(step.operands[0])
    assert isinstance(control, Branch)
    return _truth(value) if control.is_boolean else int(value.item())


def _truth(value: Any) -> bool:
    """As TensorFlow has it: a scalar is true unless zero, and any other tensor unless empty."""
    return bool(value.item()) if value.ndim == 0 else bool(value.size > 0)
