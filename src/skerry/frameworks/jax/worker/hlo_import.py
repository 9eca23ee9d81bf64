"""XLA's HLO as MLIR text, with the numbers of devices that XLA's own importer leaves out."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from jax._src.lib import _jax, xla_client
from jaxlib.mlir import ir

from skerry.frameworks.handoff import PackedModule
from skerry.frameworks.jax.conventions import DEVICES_UNKNOWN, PARTITIONED
from skerry.frameworks.jax.worker.bytecode import new_context, pack, read_module
from skerry.ir.records import COLLECTIVE, record_for
from skerry.syntax.protos import parse_proto

_REPLICAS, _PARTITIONS = 1, 2

_FRONTEND, _MESHES = "mhlo.frontend_attributes", "xla.sdy.meshes"
_PROTO = "xla.HloModuleProto"
_PARTITIONED_ENTRY = re.compile(r"\.\d+_spmd|_spmd$")
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"', re.DOTALL)

Counts = tuple[int, int]
"""The numbers of replicas and of partitions."""


def from_text(text: str) -> PackedModule:
    proto = xla_client.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    # jaxlib parses the counts in the header, but has no way to ask for them.
    bare = _COMMENT_OR_STRING.sub("", text)
    found = [re.search(rf",\s*{n}\s*=\s*(\d+)", bare) for n in ("replica_count", "num_partitions")]
    replicas, partitions = (int(match[1]) if match else 1 for match in found)
    return _imported(proto, (replicas, partitions) if any(found) else None, is_text=True)


def from_proto(proto: bytes) -> PackedModule:
    """`proto` is a serialized `HloModuleProto`."""
    devices = parse_proto(_PROTO, proto).device_assignment
    counts = devices.replica_count, devices.computation_count
    return _imported(proto, counts if all(counts) else None)


def _imported(proto: bytes, counts: Counts | None, is_text: bool = False) -> PackedModule:
    with new_context() as context:
        module = read_module(context, _jax.mlir.hlo_to_stablehlo(proto))
        attributes, fields = module.operation.attributes, parse_proto(_PROTO, proto)
        # XLA's text leaves a count out if it is 1, but a proto may just not have it.
        counts = counts or _implied_counts(module) or ((1, 1) if is_text else None)
        if counts is None:
            attributes[DEVICES_UNKNOWN] = ir.UnitAttr.get()
        elif max(counts) > 1:
            for name, count in zip(("num_replicas", "num_partitions"), counts, strict=True):
                attributes[f"mhlo.{name}"] = ir.Attribute.parse(f"{count} : i32")
        # XLA schedules a program only after it has partitioned it.
        is_late = fields.HasField("schedule") or fields.HasField("spmd_output_sharding")
        is_renamed = _PARTITIONED_ENTRY.search(fields.entry_computation_name)
        if is_renamed or (is_late and counts and counts[1] > 1):
            attributes[PARTITIONED] = ir.UnitAttr.get()
        return pack(module)


def _implied_counts(module: Any) -> Counts | None:
    """What meshes, shardings and the groups of collectives show, or None if it is not enough."""
    replicas: list[int] = []
    partitions: list[int] = []
    devices: list[int] = []
    needed: list[list[int]] = []

    def visit(op: Any) -> Any:
        attributes, kind = op.attributes, op.name.partition(".")[2]
        for name in ("arg_attrs", "res_attrs", "mhlo.sharding"):
            if name in attributes:
                partitions.extend(_sharded_devices(attributes[name]))
        if record_for(op.name).has(COLLECTIVE):
            has_channel = "channel_handle" in attributes
            if "use_global_device_ids" in attributes:
                counted = devices
            elif kind == "partition_id" or (has_channel and kind.startswith(("all_to", "coll"))):
                counted = partitions
            else:
                counted = replicas
            needed.append(counted)
            # The groups of a broadcast, like the pairs of a permutation, may leave devices out.
            groups = attributes["replica_groups"] if "replica_groups" in attributes else None  # noqa: SIM401
            if isinstance(groups, ir.DenseIntElementsAttr) and kind != "collective_broadcast":
                counted.extend(np.array(groups).ravel() + 1 if len(groups) else ())
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    partitions.extend(_mesh_sizes(module))
    replica_count = int(max(replicas, default=1))
    partitions.extend(count // replica_count for count in devices)
    devices.extend(partitions)
    return (replica_count, int(max([1, *partitions]))) if all(needed) else None


def _mesh_sizes(module: Any) -> list[int]:
    """A `shard_map` needs no sharded argument, and then only its mesh counts the devices."""
    attributes = module.operation.attributes
    if _FRONTEND not in attributes or _MESHES not in attributes[_FRONTEND]:
        return []
    meshes = re.findall(r"mesh<\[([^\]]*)\]", attributes[_FRONTEND][_MESHES].value)
    return [math.prod(map(int, re.findall(r'"=(\d+)', axes))) for axes in meshes]


def _sharded_devices(attribute: Any) -> list[int]:
    """The number of devices in each tiled sharding in `attribute`."""
    if isinstance(attribute, ir.ArrayAttr):
        shardings = [item["mhlo.sharding"] for item in attribute if "mhlo.sharding" in item]
        return [count for sharding in shardings for count in _sharded_devices(sharding)]
    tiles = re.findall(r"devices=\[([\d,]+)\]|mesh\[([^\]]+)\]", attribute.value)
    sizes = [re.findall(r"(?:^|[,=])(\d+)", listed or named) for listed, named in tiles]
    return [int(np.prod(list(map(int, size)))) for size in sizes]
