"""`--tf-tpu-validate-session-inputs`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.passes.tf.clusters.cluster_marks import METADATA

_V1_CONTROL_FLOW = [
    f"tf_executor.{name}"
    for name in ("Switch", "_SwitchN", "Merge", "Enter", "Exit", "LoopCond", "ControlTrigger")
]


def validate_session_inputs(module: Module) -> None:
    """Warn of what the bridge does not support in a session's graph. Changes nothing.

    That is the control flow of TensorFlow 1, an infeed that is placed on a logical core, and a TPU
    computation in a module without a graph.
    """
    warn_of_unsupported_ops(module)
    if not any(module.walk("tf_executor.graph")):
        for op in module.walk(METADATA):
            op.warn("is in no graph, so the bridge for sessions leaves it: use --tpu-bridge")


def warn_of_unsupported_ops(module: Module) -> None:
    first = next(module.walk(*_V1_CONTROL_FLOW), None)
    if first is not None:
        first.warn("is control flow of TensorFlow 1, which the bridge does not support")
    for op in module.walk("tf.InfeedDequeueTuple"):
        if "TPU_REPLICATED_CORE:0" in (op.string_attr("device") or ""):
            op.warn("is placed on TPU_REPLICATED_CORE:0, which the bridge does not support")
