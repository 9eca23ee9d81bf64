"""Where an op runs: what it says itself, completed by the ops around it and its callers."""

from __future__ import annotations

import re
from typing import Final, final

from skerry.ir.core import Operation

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

_LAUNCHES: Final = ("tf_device.launch", "tf_device.launch_func")
_UNREPLICATED: Final = "__no_replication_cluster"


@final
class Placement:
    """A `device`, a `compiler`'s device type, a replicated `cluster` and a `host` computation.

    Each may be empty. In a TPU cluster the compiler chooses devices, unless an op is `pinned`.
    """

    def __init__(
        self,
        device: str = "",
        compiler: str = "",
        cluster: str = "",
        host: str = "",
        pinned: bool = False,
    ) -> None:
        self.device = device
        self.compiler = compiler
        self.cluster = cluster
        self.host = host
        self.pinned = pinned
        self.key = (device, compiler, cluster, host)

    def within(self, outer: Placement) -> Placement:
        compiler, cluster = self.compiler or outer.compiler, self.cluster or outer.cluster
        is_free = (compiler == "TPU" or cluster != "") and not self.pinned
        device = outer.device if is_free else self.device or outer.device
        return Placement(device, compiler, cluster, self.host or outer.host)

    def __str__(self) -> str:
        words = ("on device", "compiled for", "in cluster", "outside compiled as")
        said = [f'{word} "{part}"' for word, part in zip(words, self.key, strict=True) if part]
        return ", ".join(said) or "unplaced"


def own_placement(op: Operation) -> Placement | None:
    device = op.string_attr("device") or ""
    cluster = op.string_attr("_replication_info") or op.string_attr("_tpu_replicate") or ""
    compiler = op.string_attr("_xla_compile_device_type") or ("TPU" if cluster else "")
    if not compiler and op.int_attr("_XlaMustCompile"):
        named = re.search(r"(\w+):(?:\d+|\*)$", device)
        compiler = named[1].upper() if named else "any device"
    elif not compiler and "_xla_compile_device_type" in op.attrs:
        compiler = "any device"
    host = op.string_attr("_xla_outside_compilation") or ""
    if not (device or compiler or host):
        return None
    pinned = op.name in _LAUNCHES or "TPU_REPLICATED_CORE" in device
    return Placement(device, compiler, "" if cluster == _UNREPLICATED else cluster, host, pinned)
