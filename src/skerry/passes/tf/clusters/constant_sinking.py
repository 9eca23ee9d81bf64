"""`--tf-device-constant-sinking`."""

from __future__ import annotations

from skerry.analysis.structure import innermost_first
from skerry.ir.core import Module
from skerry.rewrite.edits import sink_constants


def constant_sinking(module: Module) -> None:
    """Copy each `tf.Const` into the `tf_device.cluster` ops that use it.

    The compiler of a cluster then sees the value, not an argument. A constant that has no other
    use is erased.
    """
    for cluster in innermost_first(module, "tf_device.cluster"):
        for constant in sink_constants(cluster.regions[0], lambda op: op.name == "tf.Const"):
            if not constant.result.is_used:
                constant.erase()
