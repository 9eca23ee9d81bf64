"""Which host serves each core of a cluster."""

from __future__ import annotations

import re
from dataclasses import dataclass

from skerry.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, StringAttr
from skerry.ir.core import Operation
from skerry.syntax.protos import parse_proto

DEVICES = "tf.devices"
LOCAL_TASK = "/job:localhost/replica:0/task:0"


@dataclass(frozen=True)
class Host:
    """`ordinal` is the core's number on this host. It is None if each replica has its own."""

    device: str
    ordinal: int | None


def host_of(cluster: Operation, core: int = 0) -> Host:
    """The host of a logical core. A module that lists no devices runs on the local machine."""
    if cluster.enclosing("tf_device.replicate") is not None:
        return Host(f"TPU_REPLICATED_HOST_{core}", None)
    task, ordinal = _place(cluster, core)
    tasks = _tasks(cluster)
    if task >= len(tasks):
        raise cluster.error(f"is assigned to task {task}, but '{DEVICES}' has only {len(tasks)}")
    return Host(f"{tasks[task]}/device:CPU:0", ordinal)


def _tasks(cluster: Operation) -> list[str]:
    """The tasks that have TPUs, in order, or else those that have any device."""
    module = cluster.parent
    while module is not None and DEVICES not in module.attrs:
        module = module.parent
    listed = None if module is None else module.attrs.get(DEVICES)
    names = list(listed.entries) if isinstance(listed, DictAttr) else []
    if isinstance(listed, ArrayAttr):
        names = [name.value for name in listed.elements if isinstance(name, StringAttr)]
    names = [name for name in names if "/device:TPU" in name] or names
    tasks = {name.partition("/device:")[0] for name in names}
    return sorted(tasks, key=_task_order) or [LOCAL_TASK]


def _task_order(task: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall(r"/(?:replica|task):(\d+)", task)], task


def _place(cluster: Operation, core: int) -> tuple[int, int]:
    """The task of a logical core of the first replica, and its number there."""
    assignment, topology = cluster.attrs.get("device_assignment"), cluster.string_attr("topology")
    if not topology or not isinstance(assignment, ArrayAttr) or not assignment.elements:
        return 0, core
    assigned = [item.value for item in assignment.elements if isinstance(item, IntegerAttr)]
    try:
        mesh = parse_proto("tensorflow.tpu.TopologyProto", topology)
        rank, flat = len(mesh.mesh_shape), list(mesh.device_coordinates)
        cores = [flat[start : start + rank] for start in range(0, len(flat), rank)]
        position = cores.index(assigned[core * rank : (core + 1) * rank])
        return divmod(position, int(mesh.num_tpu_devices_per_task))
    except (ValueError, ZeroDivisionError):
        raise cluster.error(f"assigns core {core} to no place in its 'topology'") from None
