"""`--tf-tpu-prepare-bridge`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.host_devices import DEVICES, LOCAL_TASK
from skerry.ir.attributes import ArrayAttr, StringAttr
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error

_MARKS_OF_OTHER_PASSES = {
    "_embedding_pipelining": "SparseCore embedding",
    "_ici_weight_distribution_mlir_bridge_marker": "weight broadcast",
}
_DEVICE = r"(?P<task>/job:\w+/replica:\d+/task:\d+)?(?:/?device:|/)?(?P<name>[A-Z_]+:\d+)"


@declares(Contract(adds=["tf.devices"]))
def prepare_bridge(module: Module, *, devices: Sequence[str] = ()) -> None:
    """Refuse a graph that the TPU bridge cannot handle, and give the module its devices.

    Refused are graphs that need TensorFlow's SparseCore embedding or weight broadcast passes.

    - `devices`: the `tf.devices` of a module that has none. Each is a full name, or one such as
      `TPU:0` on the local machine. Without any, host ops go to the local machine's CPU. It is an
      error if the module has other devices.
    """
    for op in module.descendants():
        for mark, passes in _MARKS_OF_OTHER_PASSES.items():
            if mark in op.attrs and op.int_attr(mark) != 0:
                raise op.error(
                    f"has '{mark}', and so needs the {passes} passes, which run only in "
                    "TensorFlow's whole pipeline: use --tf-replicated-clustering-bridge-v2"
                )
    names = [_full_name(device) for device in devices]
    if names and DEVICES not in module.attrs:
        module.set_attr(DEVICES, ArrayAttr(map(StringAttr, names)))
    elif names and set(names) != set(module.attributes[DEVICES]):
        raise module.error(
            f"has other '{DEVICES}' already: delete that attribute, or leave out 'devices'"
        )


def _full_name(device: str) -> str:
    found = re.fullmatch(_DEVICE, device)
    if found is None:
        raise Error(f"'{device}' is no device: write TPU:0, or {LOCAL_TASK}/device:TPU:0")
    return f"{found['task'] or LOCAL_TASK}/device:{found['name']}"
