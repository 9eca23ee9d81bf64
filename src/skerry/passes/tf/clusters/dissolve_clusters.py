"""`--tf-dissolve-clusters`."""

from __future__ import annotations

from skerry.analysis.annotations import cluster_name, placement_of
from skerry.analysis.structure import innermost_first
from skerry.build.builder import Builder
from skerry.dialects.tf_device import replicate_inputs
from skerry.ir.attributes import ArrayAttr, Attribute, IntegerAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation, Value
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.clusters.cluster_marks import (
    COMPILE_DEVICE_TYPE,
    METADATA,
    MIRRORED_INDICES,
    PARTITIONED_INPUTS,
    PARTITIONED_OUTPUTS,
    REPLICATED_INPUT,
    REPLICATED_OUTPUT,
    REPLICATION_INFO,
    TPU_REPLICATE,
)
from skerry.rewrite.edits import inherit_placement, move_body

_CLUSTER = "tf_device.cluster"
_REPLICATE = "tf_device.replicate"


def dissolve_clusters(module: Module) -> None:
    """Turn each `tf_device.cluster` back into marked ops, as a GraphDef can hold them.

    This undoes `--tf-tpu-cluster-formation`. The ops of a cluster with `_replication_info` get
    `_tpu_replicate`, a `tf.TPUReplicateMetadata` before them and `tf.TPUReplicatedOutput` after
    them; the `tf_device.replicate` around it becomes `tf.TPUReplicatedInput` ops. The ops of any
    other cluster, or of a `tf_device.launch`, get its placement unless they have their own.

    Two things stay, with a warning: a replicate that holds anything but such a cluster, and a
    launch that is part of a TPU computation, where the device of a marked op would not count.
    """
    wrappers = innermost_first(module, _CLUSTER, _REPLICATE, "tf_device.launch")
    placed = [op for op in wrappers if op.string_attr("device") and not _is_computation(op)]
    staying = _ops_on_tpu(module).intersection(placed) if placed else set()
    for op in wrappers:
        if op.name == _REPLICATE:
            _dissolve_replicate(op)
        elif _is_computation(op):
            if op.enclosing(_REPLICATE) is None:
                builder = Builder.before(op)
                values = _release_computation(op, 1)
                op.replace_with([_per_replica(builder, value, 1)[0] for value in values])
        elif op in staying:
            op.warn("stays: in a TPU computation, its ops could not keep their device")
        else:
            op.replace_with(_release(op, placement_of(op)))


def _ops_on_tpu(module: Module) -> set[Operation]:
    """The ops that are marked for a TPU cluster, and all that those hold or call."""
    marked = [op for op in module.descendants() if cluster_name(op)]
    return set(with_descendants([*marked, *reachable_symbols(marked, SymbolTables())]))


def _is_computation(op: Operation) -> bool:
    return op.name == _CLUSTER and REPLICATION_INFO in op.attrs


def _release(wrapper: Operation, placement: dict[str, Attribute]) -> tuple[Value, ...]:
    """Move the ops of `wrapper` before it, with `placement`. Gives the values of its results."""
    inherit_placement(wrapper.body.ops, placement)
    return move_body(wrapper.body, wrapper)


def _release_computation(cluster: Operation, replicas: int) -> tuple[Value, ...]:
    mark = {TPU_REPLICATE: cluster.attr(REPLICATION_INFO, Attribute)}
    changes = {REPLICATION_INFO: None, COMPILE_DEVICE_TYPE: None, **mark}
    metadata = cluster.attrs.updated({**changes, "num_replicas": IntegerAttr(replicas)})
    Builder.before(cluster).create(METADATA, attributes=metadata)
    return _release(cluster, mark)


def _per_replica(builder: Builder, value: Value, replicas: int) -> tuple[Value, ...]:
    return builder.create(REPLICATED_OUTPUT, [value], [value.type] * replicas).results


def _dissolve_replicate(replicate: Operation) -> None:
    cluster = _only_computation(replicate)
    if cluster is None:
        replicate.warn("stays: only a replicate of one TPU cluster has a form in a graph")
        return
    builder, replicas = Builder.before(replicate), replicate.attr("n", IntegerAttr).value
    _release_inputs(replicate, builder, replicas)
    *ops, terminator = replicate.body.ops
    for op in ops:
        if op.name not in PARTITIONED_OUTPUTS:
            builder.insert(op)
    values = _release_computation(cluster, replicas)
    outputs = {
        result: _per_replica(builder, values[result.index], replicas) for result in cluster.results
    }
    for op in ops:
        if op.name in PARTITIONED_OUTPUTS:
            whole = op.operands[0]
            copies = [builder.insert(op.clone({whole: output})) for output in outputs[whole]]
            for part in op.results:
                outputs[part] = tuple(copy.results[part.index] for copy in copies)
    replicate.replace_with([output for value in terminator.operands for output in outputs[value]])
    cluster.erase()


def _only_computation(replicate: Operation) -> Operation | None:
    """The cluster of a replicate that has the shape which cluster formation gives it."""
    *ops, terminator = replicate.body.ops
    inner = [op for op in ops if op.name not in PARTITIONED_INPUTS + PARTITIONED_OUTPUTS]
    if len(inner) != 1 or not _is_computation(inner[0]) or "devices" in replicate.attrs:
        return None
    cluster = inner[0]
    later = [op for op in ops if cluster.is_before(op)]
    if later != [op for op in ops if op.name in PARTITIONED_OUTPUTS]:
        return None
    definers = {cluster, *later}
    fits = all(op.operands[0].op is cluster for op in later)
    return cluster if fits and all(value.op in definers for value in terminator.operands) else None


def _release_inputs(replicate: Operation, builder: Builder, replicas: int) -> None:
    listed = replicate.attrs.get(MIRRORED_INDICES)
    mirrored = set(listed.elements) if isinstance(listed, ArrayAttr) else set()
    for argument, values in zip(replicate.body.arguments, replicate_inputs(replicate), strict=True):
        attrs = {
            "index": argument.index,
            "is_mirrored_variable": IntegerAttr(argument.index) in mirrored,
            "is_packed": len(values) < replicas,
        }
        input = builder.create(REPLICATED_INPUT, values, [argument.type], attrs)
        argument.replace_uses_with(input.result)
