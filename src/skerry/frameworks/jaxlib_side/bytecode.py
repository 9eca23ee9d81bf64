"""MLIR bytecode and StableHLO portable artifacts, to and from text."""

from __future__ import annotations

import io
from typing import Any

from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo


def new_context() -> Any:
    # Newer JAX hands a context out several times, and a used one renames resources.
    context = getattr(mlir, "_create_ir_context", mlir.make_ir_context)()
    context.allow_unregistered_dialects = True
    return context


def generic_text(module: Any) -> bytes:
    options = {"print_generic_op_form": True, "enable_debug_info": True}
    return bytes(module.operation.get_asm(binary=True, **options))


def decode(data: bytes) -> bytes:
    with new_context() as context:
        module = ir.Module.parse(data)
        if any(op.operation.name.startswith("vhlo.") for op in module.body):
            module = stablehlo.deserialize_portable_artifact(context, data)
        return generic_text(module)


def encode(text: bytes) -> bytes:
    output = io.BytesIO()
    with new_context():
        ir.Module.parse(text).operation.write_bytecode(output)
    return output.getvalue()


def encode_artifact(text: bytes, version: str) -> bytes:
    """`version` is the StableHLO version to write for, or "" for the newest."""
    uses_shardy = b'"sdy.' in text or b"#sdy" in text
    with new_context():
        module = ir.Module.parse(text)
        target = version or stablehlo.get_current_version()
        return bytes(stablehlo.serialize_portable_artifact(module, target, uses_shardy))
