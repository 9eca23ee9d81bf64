"""The attributes and ops with which a TensorFlow graph describes a TPU computation."""

from __future__ import annotations

from typing import Final

from skerry.ir.core import Operation

TPU_REPLICATE = "_tpu_replicate"
"""Names an op's cluster in a GraphDef. The next two stand for it in MLIR."""

REPLICATION_INFO = "_replication_info"
COMPILE_DEVICE_TYPE = "_xla_compile_device_type"
OUTSIDE_COMPILATION: Final = "_xla_outside_compilation"
OUTLINED_NAME = "_cluster_outlined_function_name"
MIRRORED_INDICES = "_mirrored_variable_indices"

CLUSTER = "tf_device.cluster"
METADATA = "tf.TPUReplicateMetadata"
REPLICATED_INPUT = "tf.TPUReplicatedInput"
REPLICATED_OUTPUT = "tf.TPUReplicatedOutput"
PARTITIONED_INPUTS = ("tf.TPUPartitionedInput", "tf.TPUPartitionedInputV2")
PARTITIONED_OUTPUTS = ("tf.TPUPartitionedOutput", "tf.TPUPartitionedOutputV2")


def remove_marks(op: Operation) -> None:
    """Take from `op` what its cluster says. A logical core stays, since sharding depends on it."""
    names = [REPLICATION_INFO, COMPILE_DEVICE_TYPE]
    if op.dialect != "tf_device" and "TPU_REPLICATED_CORE" not in (op.string_attr("device") or ""):
        names.append("device")
    if any(name in op.attrs for name in names):
        op.attrs = op.attrs.updated(dict.fromkeys(names))
