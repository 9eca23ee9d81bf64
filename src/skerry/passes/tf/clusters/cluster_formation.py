"""`--tf-tpu-cluster-formation`."""

from __future__ import annotations

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.ir.attributes import IntegerAttr
from skerry.ir.core import Block, Module, Operation
from skerry.ir.records import CONSTANT, DATAFLOW, NODE
from skerry.passes.tf.clusters.cluster_marks import (
    COMPILE_DEVICE_TYPE,
    METADATA,
    REPLICATED_OUTPUT,
    REPLICATION_INFO,
    remove_marks,
)
from skerry.passes.tf.clusters.replication import (
    remove_replication_ops,
    replicate,
    verify_replication,
)
from skerry.rewrite.edits import wrap_ops
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.schedule import Schedule

_DEVICE_TYPES = ("", "CPU", "GPU", "TPU")


class _Computation:
    """A `tf.TPUReplicateMetadata`, and the ops of its block that carry its name."""

    def __init__(self, name: str, metadata: Operation) -> None:
        self.name = name
        self.metadata = metadata
        self.replicas = metadata.attr("num_replicas", IntegerAttr).value
        self.members: list[Operation] = []
        self.constants: list[Operation] = []


def cluster_formation(module: Module) -> None:
    """Gather the ops of each TPU computation into a `tf_device.cluster`.

    A computation is a `tf.TPUReplicateMetadata` and the ops of its block that have the same
    `_replication_info`. The cluster gets the metadata's attributes and stands where its last op
    stood; ops in between that depend on it move below it, and constants stay outside. With several
    replicas it is wrapped in a `tf_device.replicate`, which replaces `tf.TPUReplicatedInput` and
    `tf.TPUReplicatedOutput`.

    It is an error if a value leaves a computation and comes back, or if its replicated output is in
    another island or function. If only side effects tie an outside op between two of its ops, the
    computation stays as it is, with a warning.
    """
    functions = list(module.walk("func.func"))
    planned = {
        block: members for function in functions for block, members in _plan(function).items()
    }
    _verify_metadata_in_reach(functions, [plan for block in planned for plan in planned[block]])
    _verify_outputs_in_reach(module, [plan for block in planned for plan in planned[block]])
    # The metadata is about to go, so it must not hold other ops apart.
    for computations in planned.values():
        for computation in computations:
            computation.metadata.detach()
    with Rewriter(module) as rewriter:
        effects = rewriter.effects
        gathered = [
            computation
            for block in planned
            for computation in _gather(block, planned[block], effects)
        ]
    for computation in gathered:
        _form(computation)
    for function in functions:
        remove_replication_ops(function)


def _plan(function: Operation) -> dict[Block, list[_Computation]]:
    """The computations in each block of `function`, verified."""
    blocks = dict.fromkeys(op.block for op in function.walk(METADATA))
    planned = {block: _computations(block) for block in blocks if block is not None}
    strays = _strays(function, [plan for block in planned for plan in planned[block]])
    for block, computations in planned.items():
        # Metadata without members may yet belong to ops in other islands.
        computations[:] = [
            computation
            for computation in computations
            if computation.members or computation.name not in strays
        ]
        _verify(block, computations)
    for name, op in strays.items() if planned else ():
        op.warn(f"stays outside the cluster '{name}': its block has no {METADATA} for it")
    return planned


def _verify_metadata_in_reach(functions: list[Operation], planned: list[_Computation]) -> None:
    """Metadata without members goes, so ops in another function would lose their replicas."""
    idle = {plan.name for plan in planned if not plan.members and plan.replicas > 1}
    idle -= {plan.name for plan in planned if plan.members}
    for op in [op for function in functions for op in function.descendants()] if idle else ():
        name = op.string_attr(REPLICATION_INFO)
        if name in idle and op.name != METADATA and not op.record.has(CONSTANT):
            raise op.error(
                f"belongs to the cluster '{name}', whose {METADATA} is in another function: "
                "run --inline first"
            )


def _computations(block: Block) -> list[_Computation]:
    named: dict[str, _Computation] = {}
    marked = [op for op in block.ops if op.name == METADATA or REPLICATION_INFO in op.attrs]
    for op in marked:
        if op.name == METADATA:
            name = _cluster_name(op)
            if name in named:
                raise op.error(f"is the second one for the cluster '{name}'")
            named[name] = _Computation(name, op)
    ops = [op for op in marked if op.name != METADATA and not op.is_terminator]
    _verify_device_types([op for op in ops if not op.record.has(CONSTANT)])
    for op in ops:
        computation = named.get(_cluster_name(op))
        if computation is not None and op.record.has(CONSTANT):
            computation.constants.append(op)
        elif computation is not None and op.string_attr(COMPILE_DEVICE_TYPE) == "TPU":
            computation.members.append(op)
    return list(named.values())


def _cluster_name(op: Operation) -> str:
    name = op.string_attr(REPLICATION_INFO)
    if not name:
        advice = "; run --tf-canonicalize-compile-and-replicate-attributes first"
        raise op.error(f"needs a name in '{REPLICATION_INFO}'{advice if name is None else ''}")
    return name


def _verify_device_types(ops: list[Operation]) -> None:
    for op in ops:
        type, first = op.string_attr(COMPILE_DEVICE_TYPE), ops[0].string_attr(COMPILE_DEVICE_TYPE)
        if type is None:
            raise op.error(f"has '{REPLICATION_INFO}', so it needs '{COMPILE_DEVICE_TYPE}' too")
        if type not in _DEVICE_TYPES:
            raise op.error(f"has '{COMPILE_DEVICE_TYPE}' '{type}', which is no CPU, GPU or TPU")
        if type != first:
            raise op.error(f"is compiled for '{type}', but another op of its block for '{first}'")


def _strays(function: Operation, computations: list[_Computation]) -> dict[str | None, Operation]:
    """For each name, the first op that carries it without being part of a computation."""
    taken = {
        op
        for computation in computations
        for outer in (computation.metadata, *computation.members, *computation.constants)
        for op in (outer, *outer.descendants())
    }
    strays: dict[str | None, Operation] = {}
    for op in function.walk("tf.*"):
        if REPLICATION_INFO in op.attrs and op not in taken:
            strays.setdefault(op.string_attr(REPLICATION_INFO), op)
    return strays


def _verify(block: Block, computations: list[_Computation]) -> None:
    schedule = Schedule(DependenceGraph(block, None))
    for computation in computations:
        verify_replication(computation.members, computation.metadata)
        stuck = _join(schedule, computation.members)
        if stuck is not None:
            raise stuck.error(
                f"cannot join the cluster '{computation.name}': it needs a value that is "
                "computed outside the cluster from one of its results"
            )


def _verify_outputs_in_reach(module: Module, computations: list[_Computation]) -> None:
    """Only one replica's value can leave a block, so no replicated output may lie outside."""
    replicated = [
        op for computation in computations if computation.replicas > 1 for op in computation.members
    ]
    users = (user for op in replicated for result in op.results for user in result.users)
    if not any(_is_boundary(user) and REPLICATION_INFO not in user.attrs for user in users):
        return
    members = {
        op for computation in computations for op in (*computation.members, *computation.constants)
    }
    for output in module.walk(REPLICATED_OUTPUT):
        for source in [value.op for value in output.operands if len(output.results) > 1]:
            is_elsewhere = (
                source is None or _is_boundary(source) or REPLICATION_INFO in source.attrs
            )
            if is_elsewhere and source not in members:
                raise output.error(
                    "is in another island or function than the computation that it takes its "
                    "value from: run --tf-executor-gather-clusters or --inline first"
                )


def _is_boundary(op: Operation) -> bool:
    return op.is_terminator or op.record.call is not None or op.record.has(DATAFLOW | NODE)


def _gather(block: Block, computations: list[_Computation], effects: Effects) -> list[_Computation]:
    """Bring the members of each computation side by side. Gives those for which that can be."""
    schedule = Schedule(DependenceGraph(block, effects))
    stuck = {computation: _join(schedule, computation.members) for computation in computations}
    schedule.apply()
    for computation, op in stuck.items():
        if op is not None:
            op.warn(
                f"has a cyclic dependency with the cluster '{computation.name}' through the side "
                "effects of an op outside it, so that cluster is not formed"
            )
            block.insert(computation.metadata, computation.members[0])
    return [computation for computation, op in stuck.items() if op is None]


def _join(schedule: Schedule, members: list[Operation]) -> Operation | None:
    """Join `members`, up to the first that cannot, which is returned."""
    return next((op for op in members[1:] if not schedule.join(members[0], op)), None)


def _form(computation: _Computation) -> None:
    for constant in computation.constants:
        remove_marks(constant)
    if computation.members:
        cluster = _wrap(computation.members, computation.metadata)
        if computation.replicas > 1:
            replicate(cluster, computation.replicas)
    computation.metadata.erase()


def _wrap(members: list[Operation], metadata: Operation) -> Operation:
    attrs = metadata.attrs.updated({"name": None, "num_replicas": None})
    cluster = wrap_ops(members, "tf_device.cluster", "tf_device.return", attrs, metadata)
    for op in cluster.descendants():
        remove_marks(op)
    return cluster
