"""StableHLO in the form that `tf.XlaCallModule` holds."""

from __future__ import annotations

from tensorflow.compiler.mlir.stablehlo import stablehlo
from tensorflow.compiler.tf2xla.python.xla import call_module_maximum_supported_version


def serialize(text: str) -> tuple[bytes, int]:
    """The module as a portable artifact, and the version of the op that is to run it."""
    artifact = stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version())
    return artifact, call_module_maximum_supported_version()
