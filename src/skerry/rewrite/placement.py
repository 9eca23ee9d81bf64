"""The attributes that say where a TensorFlow op runs, which ops made from it must keep."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation

_CLUSTER_ATTRIBUTES: Final = ("_replication_info", "_tpu_replicate", "_xla_compile_device_type")
_PLACEMENT_ATTRIBUTES: Final = (*_CLUSTER_ATTRIBUTES, "_xla_outside_compilation", "device")
_EXECUTOR_WRAPPERS: Final = ("tf_executor.graph", "tf_executor.island")


def placement_of(op: Operation) -> dict[str, Attribute]:
    """The device and cluster attributes of `op`, leaving out those that are empty."""
    entries = op.attrs.entries
    return {name: entries[name] for name in _PLACEMENT_ATTRIBUTES if op.string_attr(name)}


def cluster_name(op: Operation) -> str | None:
    """The replicated cluster that `op` is marked for, in the new spelling or the old."""
    return op.string_attr("_replication_info") or op.string_attr("_tpu_replicate")


def inherit_placement(ops: Iterable[Operation], placement: dict[str, Attribute]) -> None:
    """Place `ops` as `placement` says, wherever they do not say otherwise themselves."""
    if not placement:
        return
    for op in ops:
        if op.name in _EXECUTOR_WRAPPERS:
            inherit_placement(op.body.ops, placement)
        elif not op.is_terminator:
            stated = (*placement_of(op), *(_CLUSTER_ATTRIBUTES if cluster_name(op) else ()))
            missing = {name: value for name, value in placement.items() if name not in stated}
            op.attrs = op.attrs.updated(missing)
