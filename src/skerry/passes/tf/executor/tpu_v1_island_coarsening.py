"""Merging the islands of each TPU cluster of a TensorFlow 1 graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.components import components
from skerry.analysis.dependences import DependenceGraph
from skerry.dialects.tf_executor.graph import ISLAND
from skerry.ir.attributes import TRUE
from skerry.ir.core import Module, Operation
from skerry.ir.nodes import wrapped_op
from skerry.passes.tf.executor.deadness import Condition, Deadness
from skerry.passes.tf.executor.islands import island_ops, merge_islands
from skerry.passes.tf.executor.ordering import graphs_with_edges
from skerry.rewrite.schedule import gathered_order, reorder

# TensorFlow places one cluster at a time, which is quadratic. The first few get the same places.
_PLACED_SINGLY: Final = 4
_NOT_REPLICATED: Final = "(not replicated)"
_IDENTITY: Final = "tf.Identity"
INPUT_PORTS: Final = ("tf.TPUReplicatedInput", "tf.TPUPartitionedInput", "tf.TPUPartitionedInputV2")
OUTPUT_PORTS: Final = tuple([name.replace("Input", "Output") for name in INPUT_PORTS])
_INPUT_OPS: Final = frozenset({*INPUT_PORTS, _IDENTITY})
_OUTPUT_OPS: Final = frozenset({*OUTPUT_PORTS, _IDENTITY})


def tpu_v1_island_coarsening(module: Module) -> None:
    """Merge the one-op islands of each TPU cluster into one island, ready for outlining.

    An op is in the cluster that its `_replication_info` (or the older `_tpu_replicate`) names, or
    that the function it calls has ops of. Ops compiled for a TPU without replication form one more.
    The ops that replicate and partition a cluster's inputs and outputs join it. It is an error if
    two clusters share one of those, or if a cluster depends on itself through an op outside it.

    Functions that a `tf.TPUPartitionedCall` reaches are only marked `_skip_island_outlining`.
    """
    calls = CallGraph(module)
    called = [callee for op in module.walk("tf.TPUPartitionedCall") for callee in calls.callees(op)]
    skipped = {member: None for cycle in components(called, calls.called_by) for member in cycle}
    callees = _CalleeClusters(calls)
    graphs = [
        graph for graph in graphs_with_edges(module) if graph.enclosing("func.func") not in skipped
    ]
    for clusters in [_Clusters(graph, callees) for graph in graphs]:
        clusters.merge()
    for function in skipped:
        function.set_attr("_skip_island_outlining", TRUE)


def _cluster_named_by(op: Operation) -> str | None:
    name = op.string_attr("_tpu_compilation_status") or op.string_attr("_tpu_replicate")
    if name or op.string_attr("_xla_compile_device_type") != "TPU":
        return name or None
    return op.string_attr("_replication_info") or _NOT_REPLICATED


@final
class _CalleeClusters:
    """The clusters that have ops in the functions that an op calls."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._of_function: dict[Operation, set[str | None]] = {}

    def of(self, op: Operation) -> set[str | None]:
        names: set[str | None] = set()
        for callee in self._calls.callees(op):
            if callee not in self._of_function:
                self._of_function[callee] = {_cluster_named_by(inner) for inner in callee.walk()}
            names |= self._of_function[callee]
        return names


@final
class _Clusters:
    """The clusters of one graph. Making this finds every error, and changes nothing."""

    def __init__(self, graph: Operation, callees: _CalleeClusters) -> None:
        self._graph = graph
        self._op_in: dict[Operation, Operation] = {}
        self._named: dict[Operation, str] = {}
        self._adopted: dict[Operation, str] = {}
        for node in graph.body.ops:
            op = wrapped_op(node) if node.record is ISLAND else None
            if op is not None:
                self._op_in[node] = op
                name = _cluster_named_by(op)
                if name is not None:
                    self._named[node] = name
        self._checked: set[tuple[Operation, str, bool]] = set()
        for island, name in self._named.items():
            self._adopt_neighbours(island, name, inputs=True)
            self._adopt_neighbours(island, name, inputs=False)
        self._release_identities(inputs=True)
        self._release_identities(inputs=False)
        self._groups = self._gather(callees) if self._named else {}
        if self._groups:
            self._order_with(self._groups)

    def merge(self) -> None:
        leaders = [island for island in self._op_in if island in self._groups]
        batches = [[leader] for leader in leaders[:_PLACED_SINGLY]] + [leaders[_PLACED_SINGLY:]]
        for batch in filter(None, batches):
            reorder(self._graph.body, self._order_with(batch))
            for leader in batch:
                _erase_plain_identities(merge_islands(self._groups[leader], leader))

    def _order_with(self, leaders: Iterable[Operation]) -> list[Operation]:
        """The nodes, with the group of each of `leaders` side by side."""
        groups = {leader: self._groups[leader] for leader in leaders}
        order, cycle = gathered_order(DependenceGraph(self._graph.body, None), groups)
        if cycle:
            leader = next(node for node in cycle if node in groups)
            culprit = next(node for node in cycle if node is not leader)
            raise self._op_in.get(culprit, culprit).error(
                f"lies on a cycle with the TPU cluster '{self._name_of(leader)}', "
                "so that cluster cannot become one island"
            )
        return order

    def _neighbours(self, island: Operation, inputs: bool) -> list[Operation]:
        """The one-op islands that give data to `island`, or else those that take data from it."""
        if inputs:
            nodes = [operand.op for operand in self._op_in[island].operands]
        else:
            nodes = [user.parent for output in island.results[:-1] for user in output.users]
        return [node for node in nodes if node is not None and node in self._op_in]

    def _adopt_neighbours(self, start: Operation, name: str, inputs: bool) -> None:
        """Take in the chains of ops that bring a cluster its inputs, or take its outputs away."""
        pending = [start]
        while pending:
            for island in self._neighbours(pending.pop(), inputs):
                op = self._op_in[island]
                is_boundary = op.name in (_INPUT_OPS if inputs else _OUTPUT_OPS)
                if not is_boundary or (island, name, inputs) in self._checked:
                    continue
                self._checked.add((island, name, inputs))
                if op.name != _IDENTITY:
                    self._require_one_cluster(island, name, inputs)
                if island not in self._named and island not in self._adopted:
                    self._adopted[island] = name
                    pending.append(island)

    def _require_one_cluster(self, island: Operation, name: str, inputs: bool) -> None:
        for other in self._neighbours(island, not inputs):
            if self._named.get(other, name) != name:
                raise self._op_in[island].error(
                    "has inconsistent cluster info: it serves both the TPU clusters "
                    f"'{name}' and '{self._named[other]}'"
                )

    def _release_identities(self, inputs: bool) -> None:
        """An adopted tf.Identity stays only if it is used, and its controls and one side stay."""
        pending = list(self._adopted)
        while pending:
            island = pending.pop()
            if island not in self._adopted or self._op_in[island].name != _IDENTITY:
                continue
            name = self._adopted[island]
            side = [*self._neighbours(island, inputs), *[operand.op for operand in island.operands]]
            if not island.results[0].is_used or any(
                self._name_of(member) != name for member in side
            ):
                del self._adopted[island]
                pending += self._neighbours(island, not inputs)

    def _name_of(self, node: Operation | None) -> str | None:
        return None if node is None else self._named.get(node) or self._adopted.get(node)

    def _gather(self, callees: _CalleeClusters) -> dict[Operation, list[Operation]]:
        """The groups of islands that merge, each under the first that names its cluster."""
        deadness = Deadness(self._graph)
        members: dict[tuple[str, Condition], list[Operation]] = {}
        rank: dict[str | None, int] = {}
        for island, op in self._op_in.items():
            name = self._name_of(island)
            if island in self._named:
                rank.setdefault(name, len(rank))
            elif name is None:
                name = min(callees.of(op) & rank.keys(), key=rank.__getitem__, default=None)
            if name is not None:
                members.setdefault((name, deadness.of_node(island)), []).append(island)
        return {
            next((island for island in islands if island in self._named), islands[0]): islands
            for islands in members.values()
            if len(islands) > 1
        }


def _erase_plain_identities(island: Operation) -> None:
    """Cluster formation expects nothing between the ops that bring a value in or take it out."""
    for op in island_ops(island):
        is_plain = op.name == _IDENTITY and _cluster_named_by(op) is None
        if is_plain and op.result_types == op.operand_types:
            op.replace_with(op.operands)
