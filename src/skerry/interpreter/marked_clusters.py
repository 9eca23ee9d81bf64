"""A TPU computation as TensorFlow imports it: one copy of its ops, marked with a cluster's name.

Each marked op runs in all replicas before the next one does, and gives a value for each.
"""

from __future__ import annotations

from typing import Any

from skerry.analysis.annotations import cluster_name
from skerry.interpreter.runtime import Copies, Frame, PerReplica, Step, first_replica
from skerry.interpreter.tasks import Group
from skerry.ir.core import Module, Operation
from skerry.ir.functions import enclosing_function

ReplicaCounts = dict[tuple[Operation | None, str | None], int]

_BOUNDARY = ("tf.TPUReplicateMetadata", "tf.TPUReplicatedInput", "tf.TPUReplicatedOutput")


def is_cluster(op: Operation) -> bool:
    return op.name in ("tf_device.cluster", "tf_device.cluster_func")


def replica_counts(module: Module) -> ReplicaCounts:
    """By function and cluster name, or empty if no cluster has several replicas.

    Outlining may part ops from their metadata, so each name is also listed without a function.
    """
    counts = {
        (function, cluster_name(op)): op.int_attr("num_replicas") or 1
        for op in module.walk(_BOUNDARY[0])
        for function in (enclosing_function(op), None)
    }
    return counts if max(counts.values(), default=1) > 1 else {}


def replica_frames(step: Step, counts: ReplicaCounts) -> list[Frame]:
    """A frame for each replica that runs the op, or none if it runs just once.

    In that case a leaf op is left with the operands of the first replica.
    """
    op, frame = step.op, step.frame
    if op.name in _BOUNDARY:
        return []
    name = cluster_name(op)
    count = counts.get((enclosing_function(op), name)) or counts.get((None, name), 0)
    if name and count > 1:
        group, copies = frame.clusters.setdefault(name, (Group(count), Copies(count)))
        context = frame.context._replace(group=group, copies=copies)
        return [Frame(context._replace(replica=index), outer=frame) for index in range(count)]
    count = max((len(v.values) for v in step.operands if isinstance(v, PerReplica)), default=0)
    if not count or op.record.control is not None:
        return []
    effects = op.record.effects
    if effects is None or any(effect.action != "read" for effect in effects):
        step.operands[:] = map(first_replica, step.operands)
        return []
    # The host may copy or read a replicated input on its way into the cluster.
    context = frame.context._replace(group=Group(count))
    return [Frame(context._replace(replica=index), outer=frame) for index in range(count)]


def gathered(results: list[list[Any]]) -> list[Any]:
    """The results of an op, from those of each replica."""
    return [PerReplica(list(values)) for values in zip(*results, strict=True)]


def replicated_input(step: Step) -> list[Any]:
    operands = step.operands
    if len(operands) == 1 or step.context.group is not None:
        return [operands[step.context.replica % len(operands)]]
    return [PerReplica(list(operands))]


def replicated_output(step: Step) -> list[Any]:
    value, count = step.operands[0], len(step.op.results)
    values = list(value.values) if isinstance(value, PerReplica) else [value] * count
    if len(values) != count:
        raise step.op.error(f"has {count} results, but its cluster has {len(values)} replicas")
    return values
