"""`--tf-extract-outside-compilation`."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.host_devices import host_of
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import is_variant
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.clusters.cluster_marks import OUTSIDE_COMPILATION
from skerry.passes.tf.host.channels import Channels
from skerry.passes.tf.host.host_marks import (
    PER_CORE,
    is_marked,
    marked_ops,
    separate_constants,
    spread_marks,
    unmark,
)
from skerry.passes.tf.host.host_program import MIRRORED, HostProgram, sharing_state
from skerry.passes.tf.host.outer_clusters import ops_in_unformed_clusters, prepare_outer_clusters
from skerry.rewrite.edits import cast
from skerry.rewrite.rewriter import Rewriter

_RETURN = "tf_device.return"


def extract_host_ops(module: Module) -> None:
    """Move the marked ops of a `tf_device.cluster` to a launch on the host that runs beside it.

    The two become the regions of a `tf_device.parallel_execute`. Where an op with
    `_xla_outside_compilation` stood, a `tf._XlaHostComputeMlir` sends its operands and receives
    its results. The conditionals and loops around it are mirrored on the host, and the device
    sends their predicates.

    A string, handle or variant cannot be sent, so the ops that share one with a host op go to the
    host too. If a host op and the device use the same variable, each waits for the other there.
    Ops with `_xla_map_outside_compilation` get a launch for each core, which sees its shards.

    A cluster with marks inside another is dissolved into it first. Marks outside any cluster are
    dropped, but all that a cluster will run once it is formed keeps its marks and stays whole.
    """
    tables = SymbolTables()
    clusters = prepare_outer_clusters(module)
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
    for cluster in marked:
        cores, channels = _mapped_cores(cluster), Channels(cluster)
        HostProgram(cluster, channels, ordered[cluster], cores, tables).extract()
        _run_beside(cluster, channels, cores)
    left = marked_ops(module)
    waiting = ops_in_unformed_clusters(module) if left else set()
    unmark([op for op in left if op not in waiting])


def _check_marks(cluster: Operation, marked: list[Operation], tables: SymbolTables) -> None:
    for op in marked:
        if op.is_terminator:
            raise op.error("ends its block, so it cannot go to the host")
        parent = op.parent
        while parent is not None and parent is not cluster:
            if is_marked(parent):
                raise op.error(f"has '{OUTSIDE_COMPILATION}', and so has an op around it")
            if parent.name not in MIRRORED:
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


def _run_beside(cluster: Operation, channels: Channels, cores: int | None) -> None:
    """Replace `cluster` by a `tf_device.parallel_execute` of the host's launches and itself."""
    host, end = channels.block, cluster.body.terminator
    returned = end.operands
    from_host = [index for index, value in enumerate(returned) if value.block is host]
    from_host.sort(key=lambda index: _position(returned[index]))
    from_device = [index for index, value in enumerate(returned) if value.block is not host]

    Builder.at_end(host, cluster).create(_RETURN, [returned[index] for index in from_host])
    launch = create_op(
        "tf_device.launch", (), host.terminator.operand_types, {}, [Region(host)], cluster
    )
    launch.attributes["device"] = host_of(cluster).device
    others = range(1, cores or 1)
    launches = [launch, *[channels.copy_for(launch, n, host_of(cluster, n)) for n in others]]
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
