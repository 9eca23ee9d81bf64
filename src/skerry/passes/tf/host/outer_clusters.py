"""Which clusters have a host program of their own: those that are no part of another."""

from __future__ import annotations

from skerry.analysis.structure import blocks_of, innermost_first
from skerry.ir.attributes import StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation
from skerry.ir.functions import is_function
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.clusters.cluster_marks import (
    CLUSTER,
    COMPILE_DEVICE_TYPE,
    REPLICATION_INFO,
    TPU_REPLICATE,
)
from skerry.passes.tf.host.host_marks import marked_ops
from skerry.rewrite.edits import move_body

_MEMBERSHIP = {TPU_REPLICATE, REPLICATION_INFO, COMPILE_DEVICE_TYPE}
_PLACEMENT = ("device", COMPILE_DEVICE_TYPE, REPLICATION_INFO, "num_cores_per_replica")


def prepare_outer_clusters(module: Module) -> list[Operation]:
    """The clusters that no other runs. Inner clusters that hold marks are dissolved into them.

    XLA compiles an inner cluster with the outer one, so a single host program must serve both.
    """
    clusters = innermost_first(module, CLUSTER)
    waiting = ops_in_unformed_clusters(module) if clusters else set()
    outermost = []
    for cluster in [op for op in clusters if op not in waiting]:
        outer = cluster.enclosing(CLUSTER)
        if outer is None:
            outermost.append(cluster)
        elif marked_ops(cluster):
            _dissolve(cluster, outer)
    return outermost


def ops_in_unformed_clusters(module: Module) -> set[Operation]:
    """The ops that only an attribute puts in a cluster so far, and all that they run."""
    members = _unformed_members(module)
    return set(with_descendants([*members, *reachable_symbols(members, SymbolTables())]))


def _unformed_members(parent: Operation) -> list[Operation]:
    members = []
    for op in [op for block in blocks_of(parent) for op in block.ops]:
        if op.name in (CLUSTER, "tf_device.launch"):
            continue
        # A function may keep such an attribute once its body is a cluster.
        if not _MEMBERSHIP.isdisjoint(op.attrs.entries) and not _is_formed_function(op):
            members.append(op)
        elif op.has_regions:
            members += _unformed_members(op)
    return members


def _is_formed_function(op: Operation) -> bool:
    return is_function(op) and any(op.walk(CLUSTER))


def _dissolve(inner: Operation, outer: Operation) -> None:
    for name in _PLACEMENT:
        if inner.attrs.get(name) not in (None, StringAttr(""), outer.attrs.get(name)):
            raise inner.error(
                f"has host ops, and differs in '{name}' from the cluster around it: "
                "make the two agree, or move it out"
            )
    inner.replace_with(move_body(inner.body, inner))
