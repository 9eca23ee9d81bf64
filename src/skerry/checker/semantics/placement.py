"""Where an op runs: what it says itself, completed by the ops around it and its callers."""

from __future__ import annotations

import re
from typing import Any, Final, final

from skerry.ir.core import Operation
from skerry.ir.records import PLACES

PLACEMENT_ATTRIBUTES: Final = frozenset(
    (
        "_XlaMustCompile",
        "_replication_info",
        "_tpu_replicate",
        "_xla_compile_device_type",
        "_xla_outside_compilation",
        "device",
    )
)

_UNREPLICATED: Final = "__no_replication_cluster"

Settings = tuple[tuple[str, Any], ...]


@final
class Placement:
    """A `device`, a `compiler`'s device type, a replicated `cluster` and a `host` computation.

    Each may be empty. In a TPU cluster the compiler chooses devices, unless an op is `pinned`.
    `settings` are the attributes of the calls and regions around an op, `definition` those of its
    cluster, and `replicas` is how many times it runs.
    """

    def __init__(
        self,
        device: str = "",
        compiler: str = "",
        cluster: str = "",
        host: str = "",
        pinned: bool = False,
        settings: Settings = (),
    ) -> None:
        self.device = device
        self.compiler = compiler
        self.cluster = cluster
        self.host = host
        self.pinned = pinned
        self.settings = settings
        self.definition: Settings = ()
        self.replicas = 1

    def key(self) -> tuple[str, str, str, str, Settings]:
        settings = self.settings + self.definition
        return (self.device, self.compiler, self.cluster, self.host, settings)

    def within(self, outer: Placement) -> Placement:
        compiler, cluster = self.compiler or outer.compiler, self.cluster or outer.cluster
        is_free = (compiler == "TPU" or cluster != "") and not self.pinned
        device = outer.device if is_free else self.device or outer.device
        added = tuple([entry for entry in self.settings if entry not in outer.settings])
        inner = Placement(device, compiler, cluster, self.host or outer.host)
        inner.settings = outer.settings + added
        inner.definition = outer.definition
        inner.replicas = outer.replicas * self.replicas
        return inner


def describe_placement(key: Any) -> str:
    words = ("on device", "compiled for", "in cluster", "outside compiled as")
    said = [f'{word} "{part}"' for word, part in zip(words, key or (), strict=False) if part]
    return ", ".join(said) or "unplaced"


def cluster_of(op: Operation) -> str:
    return op.string_attr("_replication_info") or op.string_attr("_tpu_replicate") or ""


def own_placement(op: Operation) -> Placement | None:
    device, cluster = op.string_attr("device") or "", cluster_of(op)
    compiler = op.string_attr("_xla_compile_device_type") or ("TPU" if cluster else "")
    if not compiler and op.int_attr("_XlaMustCompile"):
        named = re.search(r"(\w+):(?:\d+|\*)$", device)
        compiler = named[1].upper() if named else "any device"
    elif not compiler and "_xla_compile_device_type" in op.attrs:
        compiler = "any device"
    host = op.string_attr("_xla_outside_compilation") or ""
    if not (device or compiler or host):
        return None
    is_launch = op.record.has(PLACES) and "device" in op.record.attributes
    # In a cluster, the bridge turns an op's CPU into a launch, and that into outside compilation.
    pinned = (is_launch and "CPU" not in device.upper()) or "TPU_REPLICATED_CORE" in device
    return Placement(device, compiler, "" if cluster == _UNREPLICATED else cluster, host, pinned)


def device_unit(device: str) -> str:
    """The type and number in a device's name, such as `CPU:0`, if it has both."""
    named = re.search(r"([A-Za-z_]+):(\d+)$", device)
    is_unit = named is not None and named[1] not in ("job", "replica", "task")
    return named[0].upper() if named is not None and is_unit else ""
