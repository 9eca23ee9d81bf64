"""XLA's HLO as MLIR text."""

from __future__ import annotations

from jax._src.lib import _jax, xla_client

from skerry.frameworks.jaxlib_side.bytecode import decode


def from_text(text: str) -> bytes:
    return from_proto(xla_client.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto())


def from_proto(module: bytes) -> bytes:
    """`module` is a serialized `HloModuleProto`."""
    return decode(_jax.mlir.hlo_to_stablehlo(module))
