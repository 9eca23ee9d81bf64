"""What each op of an island will wait for once it has an island of its own."""

from __future__ import annotations

from typing import Final, final

from skerry.analysis.effects import Effects
from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.captures import region_captures
from skerry.ir.core import Operation, Value, create_op
from skerry.ir.nodes import control_of, is_control, wrapped_op
from skerry.ir.types import TensorType
from skerry.passes.tf.executor.deadness import SWITCHES, Deadness
from skerry.passes.tf.executor.graph_pruning import unfetched_writes
from skerry.passes.tf.executor.islands import (
    fill_empty,
    forward_outputs,
    island_ops,
    join_controls,
    wrap,
)
from skerry.passes.tf.executor.ordering import nodes_after_effects

_FUNCTIONAL_CONTROL_FLOW: Final = frozenset({"tf.If", "tf.Case", "tf.While"})


@final
class GraphPlan:
    def __init__(self, graph: Operation, effects: Effects) -> None:
        self._body = graph.body
        self._empty: list[Operation] = []
        self._stateful: list[Operation] = []
        self._plans: list[_IslandPlan] = []
        self._new_controls: dict[Operation, list[Value]] = {}
        crowded = []
        nodes = graph.body.ops
        for island in [node for node in nodes if node.record is ISLAND]:
            ops = island_ops(island)
            self._stateful += [op for op in ops if _is_stateful_control_flow(op)]
            if not ops:
                self._empty.append(island)
            elif wrapped_op(island) is None:
                crowded.append(island)
        if not crowded and not self._stateful:
            return
        deadness = Deadness(graph)
        if self._stateful:
            # A fetch cannot wait for a node of a loop or branch, and may not start a write.
            idle = set(unfetched_writes(graph, effects, only_known=True))
            idle.update([node for node in nodes if deadness.of_node(node)])
            self._stateful = [op for op in self._stateful if op.parent not in idle]
        has_edges = bool(crowded) and len(nodes) > 2
        after_effects = nodes_after_effects(graph, effects) if has_edges else set()
        self._plans = [_IslandPlan(island, effects, deadness, after_effects) for island in crowded]

    def apply(self) -> None:
        for island in self._empty:
            fill_empty(island)
        # From the last to the first, so that the users of an island are in their final places.
        for plan in reversed(self._plans):
            self._replace(plan.island, plan.move_ops_out())
        for node, controls in self._new_controls.items():
            present = {operand.op for operand in node.operands}
            added = [
                value for value in dict.fromkeys(reversed(controls)) if value.op not in present
            ]
            node.set_operands([*node.operands, *added])
        if self._stateful:
            fetch = self._body.terminator
            fetched = set(fetch.operands)
            controls = [control_of(self._node_of(op)) for op in self._stateful]
            added = [control for control in controls if control not in fetched]
            fetch.set_operands([*fetch.operands, *added])

    def _replace(self, island: Operation, done: Value) -> None:
        """Erase an emptied island. All that depended on it waits for `done`."""
        control_of(island).replace_uses_with(done)
        for output in island.results[:-1]:
            for user, _ in output.uses:
                self._new_controls.setdefault(self._node_of(user), []).append(done)
        forward_outputs(island)
        island.erase()

    def _node_of(self, op: Operation) -> Operation:
        node = op.ancestor_in(self._body)
        assert node is not None
        return node


@final
class _IslandPlan:
    """What each op of an island will wait for.

    An island starts once all its inputs are there, while an op on its own waits for just those
    that it uses. So a `gate` of inputs remains for ops that might notice: those inputs that may be
    dead, and those that come after an effect.
    """

    def __init__(
        self, island: Operation, effects: Effects, deadness: Deadness, after_effects: set[Operation]
    ) -> None:
        self.island = island
        self._ops = island_ops(island)
        self._after_effects = after_effects
        self._predecessors = effects.predecessors(self._ops)
        self._gate: list[Value] = []
        self._gated: set[Operation] = set()
        # A Merge would take such an output for alive even where the island is dead.
        self._passed_slots = [
            slot
            for slot, value in enumerate(island.body.terminator.operands)
            if value.block is not island.body
            and isinstance(value.type, TensorType)
            and deadness.of_value(value) != deadness.of_node(island)
        ]
        if after_effects or not deadness.is_trivial:
            inputs = region_captures(island.regions)
            may_be_dead = any(deadness.of_value(value) for value in inputs)
            awaited = {control.op for control in self._control_inputs()}
            self._gate = [
                value
                for value in inputs
                if (deadness.of_value(value) or value.op in after_effects)
                and (value.op not in awaited or _is_branch(value))
            ]
            self._gated = self._ops_to_gate(may_be_dead)

    def move_ops_out(self) -> Value:
        """Put the ops before the island. Returns a control that comes after all of them."""
        start = join_controls(self._control_inputs(), self.island)
        gate = join_controls(self._gate_controls(), self.island) if self._gated else []
        sources, sinks = self._sources_and_sinks()
        controls: dict[Operation, Value] = {}
        for op in self._ops:
            waits = start if op in sources else [controls[edge] for edge in self._after(op)]
            island = wrap(op, [*waits, *gate] if op in self._gated else waits, self.island)
            if self.island.attrs.entries:
                island.attrs = self.island.attrs
            controls[op] = control_of(island)
        done = join_controls([controls[op] for op in sinks], self.island)
        end = self.island.body.terminator
        for slot in self._passed_slots:
            end.set_operand(slot, self._copy(end.operands[slot], done).results[0])
        return done[0]

    def _copy(self, value: Value, controls: list[Value]) -> Operation:
        identity = create_op("tf.Identity", [value], [value.type], origin=self.island)
        return wrap(identity, controls, self.island)

    def _after(self, op: Operation) -> list[Operation]:
        return self._predecessors.get(op, [])

    def _definers(self, op: Operation) -> list[Operation]:
        """The ops of the island whose results are operands of `op`."""
        return [
            operand.op for operand in op.operands if operand.op and operand.op.block is op.block
        ]

    def _control_inputs(self) -> list[Value]:
        """The island's own, and the controls of the nodes whose outputs it passes on."""
        passed = [value.op for value in self.island.body.terminator.operands if value.op]
        nodes = [op for op in passed if op.record is ISLAND or op in self._after_effects]
        return [*self.island.operands, *[control_of(node) for node in nodes]]

    def _sources_and_sinks(self) -> tuple[set[Operation], list[Operation]]:
        """The ops that follow no other in the island, and those that no other follows."""
        sources: set[Operation] = set()
        followed: set[Operation] = set()
        for op in self._ops:
            definers, predecessors = self._definers(op), self._after(op)
            if not definers and not predecessors:
                sources.add(op)
            followed.update(predecessors)
            followed.update(
                [definer for definer in definers if not _is_stateful_control_flow(definer)]
            )
        return sources, [op for op in self._ops if op not in followed]

    def _ops_to_gate(self, may_be_dead: bool) -> set[Operation]:
        """The first ops that must wait for the gate, and would not by their operands."""
        gate = set(self._gate)
        gated: set[Operation] = set()
        behind: set[Operation] = set()
        for op in self._ops if gate else []:
            earlier = [*self._definers(op), *self._after(op)]
            if not behind.isdisjoint(earlier) or gate <= set(op.operands):
                behind.add(op)
            elif may_be_dead or op in self._predecessors:
                behind.add(op)
                gated.add(op)
        return gated

    def _gate_controls(self) -> list[Value]:
        controls: dict[Value, None] = {}
        for value in self._gate:
            node = self._copy(value, []) if _is_branch(value) else value.op
            assert node is not None
            controls[control_of(node)] = None
        return list(controls)


def _is_branch(value: Value) -> bool:
    """Whether `value` may be dead while the control of its node is not."""
    return value.op is not None and value.op.name in SWITCHES and not is_control(value)


def _is_stateful_control_flow(op: Operation) -> bool:
    """TensorFlow turns these into many nodes, and runs only those that something waits for."""
    return op.record.name in _FUNCTIONAL_CONTROL_FLOW and not op.int_attr("is_stateless")
