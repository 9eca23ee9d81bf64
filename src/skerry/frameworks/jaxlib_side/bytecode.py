"""MLIR bytecode and StableHLO portable artifacts, to and from text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from jax._src.interpreters.mlir import make_ir_context
from jax._src.lib import _jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from skerry.ir.diagnostics import Error


def new_context() -> Any:
    # JAX reuses a thread's context, in which a second module's resources would be renamed.
    with ThreadPoolExecutor(1) as new_thread:
        context = new_thread.submit(make_ir_context).result()
    context.allow_unregistered_dialects = True
    return context


def generic_text(module: Any) -> bytes:
    options = {"print_generic_op_form": True, "enable_debug_info": True}
    return bytes(module.operation.get_asm(binary=True, **options))


def read_module(context: Any, data: bytes) -> Any:
    module = ir.Module.parse(data)
    if any(op.operation.name.startswith("vhlo.") for op in module.body):
        return stablehlo.deserialize_portable_artifact(context, data)
    return module


def decode(data: bytes) -> bytes:
    with new_context() as context:
        return generic_text(read_module(context, data))


def encode(text: bytes) -> bytes:
    output = io.BytesIO()
    with new_context():
        ir.Module.parse(text).operation.write_bytecode(output)
    return output.getvalue()


def encode_artifact(text: bytes, version: str) -> bytes:
    """`version` is the StableHLO version to write for, or "" for the newest."""
    uses_shardy = b'"sdy.' in text or b"#sdy" in text
    target = version or stablehlo.get_current_version()
    with _explaining_context():
        module = ir.Module.parse(text)
        return bytes(stablehlo.serialize_portable_artifact(module, target, uses_shardy))


def encode_for_export(text: bytes, version: str) -> bytes:
    """An artifact as JAX writes it, with CHLO lowered. By default it is for runtimes of four weeks
    ago too, unless it has newer ops."""
    serialize = _jax.mlir.serialize_portable_artifact
    weeks = stablehlo.StablehloCompatibilityRequirement.WEEK_4
    with _explaining_context():
        if not version:
            older = stablehlo.get_version_from_compatibility_requirement(weeks)
            with suppress(RuntimeError):
                return bytes(serialize(ir.Module.parse(text), older, True))
        target = version or stablehlo.get_current_version()
        return bytes(serialize(ir.Module.parse(text), target, True))


@contextmanager
def _explaining_context() -> Iterator[None]:
    """Serializing fails with no reason, which is in MLIR's diagnostics."""
    reasons: list[str] = []

    def record(diagnostic: Any) -> bool:
        reasons.append(f"{diagnostic.location}: {diagnostic.message}")
        return True

    with new_context() as context, context.attach_diagnostic_handler(record):
        context.emit_error_diagnostics = True
        try:
            yield
        except (RuntimeError, ValueError, ir.MLIRError) as error:
            summary = str(error).partition("note: see current operation")[0]
            raise Error("\n".join(reasons[:3]) or summary) from None
