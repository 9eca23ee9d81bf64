"""`--tf-extract-outside-compilation`."""

from __future__ import annotations

from skerry.analysis.structure import innermost_first
from skerry.build.builder import Builder
from skerry.dialects.tf.host_devices import host_of
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import is_variant
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.clusters.cluster_marks import (
    CLUSTER,
    COMPILE_DEVICE_TYPE,
    OUTSIDE_COMPILATION,
    REPLICATION_INFO,
    TPU_REPLICATE,
)
from skerry.passes.tf.host.channels import readdress
from skerry.passes.tf.host.host_marks import (
    PER_CORE,
    is_marked,
    marked_ops,
    separate_constants,
    spread_marks,
    unmark,
)
from skerry.passes.tf.host.host_program import MIRRORED, HostProgram, sharing_state
from skerry.rewrite.edits import cast
from skerry.rewrite.rewriter import Rewriter

_RETURN = "tf_device.return"
_FORMED = (CLUSTER, "tf_device.launch")


def extract_host_ops(module: Module) -> None:
    """Move the marked ops of a `tf_device.cluster` to a launch on the host that runs beside it.

    The two become the regions of a `tf_device.parallel_execute`. Where an op with
    `_xla_outside_compilation` stood, a `tf._XlaHostComputeMlir` sends its operands and receives
    its results. The conditionals and loops around it are mirrored on the host, and the device
    sends their predicates.

    A string, handle or variant cannot be sent, so the ops that share one with a host op go to the
    host too. If a host op and the device use the same variable, each waits for the other there.
    Ops with `_xla_map_outside_compilation` get a launch for each core, which sees its shards.
    Marks outside any cluster are dropped, but those of a cluster that is not formed yet stay.
    """
    tables = SymbolTables()
    clusters = innermost_first(module, CLUSTER)
    marks = {cluster: marked_ops(cluster) for cluster in clusters}
    for cluster in clusters:
        _check_marks(cluster, marks[cluster], tables)
    marked = [cluster for cluster in clusters if marks[cluster]]
    for cluster in marked:
        separate_constants(cluster)
        spread_marks(cluster, lambda value: not is_transferable(value.type), through_regions=True)
    for cluster in clusters:
        _check_results(cluster)
    with Rewriter(module) as rewriter:
        ordered = {cluster: sharing_state(cluster, rewriter.effects) for cluster in marked}
    for cluster, cores in [(cluster, _mapped_cores(cluster)) for cluster in marked]:
        _run_beside(cluster, HostProgram(cluster, ordered[cluster], cores, tables).extract(), cores)
    left = marked_ops(module)
    waiting = _in_unformed_clusters(module.descendants(), tables) if left else set()
    unmark([op for op in left if op not in waiting])


def _in_unformed_clusters(ops: list[Operation], tables: SymbolTables) -> set[Operation]:
    """Those of `ops` that only an attribute puts in a cluster so far, and all that they run."""
    names = {TPU_REPLICATE, REPLICATION_INFO, COMPILE_DEVICE_TYPE}
    members = [op for op in ops if not names.isdisjoint(op.attrs.entries) and not _is_formed(op)]
    return set(with_descendants([*members, *reachable_symbols(members, tables)]))


def _is_formed(op: Operation) -> bool:
    return op.name in _FORMED or any(op.enclosing(name) is not None for name in _FORMED)


def _check_marks(cluster: Operation, marked: list[Operation], tables: SymbolTables) -> None:
    for op in marked:
        if op.is_terminator:
            raise op.error("ends its block, so it cannot go to the host")
        parent = op.parent
        while parent is not None and parent is not cluster:
            if is_marked(parent):
                raise op.error(f"has '{OUTSIDE_COMPILATION}', and so has an op around it")
            if parent.name not in (*MIRRORED, CLUSTER):
                raise op.error(f"cannot go to the host from inside '{parent.name}'")
            parent = parent.parent
    on_host = set(with_descendants(marked))
    for function in reachable_symbols([cluster], tables, ignored=on_host):
        for op in marked_ops(function):
            raise op.error("cannot go to the host from a function that a cluster calls: inline it")


def _check_results(cluster: Operation) -> None:
    end = cluster.body.terminator
    if len(end.operands) != len(cluster.results):
        raise cluster.error(f"has {len(cluster.results)} results, but returns {len(end.operands)}")
    for value in end.operands:
        is_from_host = value.op is not None and is_marked(value.op)
        if not (is_from_host or is_transferable(value.type) or is_variant(value.type)):
            raise cluster.error(f"has a result of type '{value.type}', which XLA cannot return")


def _mapped_cores(cluster: Operation) -> int | None:
    """The number of cores, if the host ops run once for each."""
    marked = marked_ops(cluster)
    whole = [op for op in marked if PER_CORE not in op.attrs]
    if whole and len(whole) < len(marked):
        raise whole[0].error(f"lacks '{PER_CORE}', which other host ops of its cluster have")
    return None if whole else cluster.int_attr("num_cores_per_replica") or 1


def _run_beside(cluster: Operation, host: Block, cores: int | None) -> None:
    """Replace `cluster` by a `tf_device.parallel_execute` of the host's launches and itself."""
    end = cluster.body.terminator
    returned = end.operands
    from_host = [index for index, value in enumerate(returned) if value.block is host]
    from_host.sort(key=lambda index: _position(returned[index]))
    from_device = [index for index, value in enumerate(returned) if value.block is not host]

    Builder.at_end(host, cluster).create(_RETURN, [returned[index] for index in from_host])
    launch = create_op(
        "tf_device.launch", (), host.terminator.operand_types, {}, [Region(host)], cluster
    )
    launch.attributes["device"] = host_of(cluster).device
    launches = [launch]
    for core in range(1, cores or 1):
        launches.append(launch.clone())
        readdress(launches[-1], core, host_of(cluster, core))
    end.set_operands([returned[index] for index in from_device])
    types = [cluster.results[index].type for index in from_device]
    device = create_op(cluster.record, (), types, cluster.attrs, cluster.take_regions(), cluster)

    branches = [*launches, device]
    builder = Builder.before(cluster)
    types = [type for op in branches for type in op.result_types]
    both = builder.create("tf_device.parallel_execute", (), types, {}, map(_region_of, branches))
    results: dict[int, Value] = dict(zip(from_host + from_device, both.results, strict=True))
    cluster.replace_with(
        [cast(builder, results[old.index], old.type, TENSORFLOW) for old in cluster.results]
    )


def _position(result: Value) -> tuple[int, int]:
    return result.op.order if result.op else 0, result.index


def _region_of(op: Operation) -> Region:
    builder = Builder.at_end(Block(), op)
    builder.create(_RETURN, builder.insert(op).results)
    return Region(builder.block)
