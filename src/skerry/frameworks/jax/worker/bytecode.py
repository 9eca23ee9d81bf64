"""MLIR bytecode and StableHLO portable artifacts, to and from text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from jax._src.interpreters.mlir import make_ir_context
from jax._src.lib import _jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from skerry.frameworks.jax.handoff import PLACEHOLDER, Extent, PackedModule
from skerry.ir.diagnostics import Error

_PLACEHOLDER = re.compile(rf"dense_resource<{re.escape(PLACEHOLDER)}(\d+)>")


def new_context() -> Any:
    # JAX reuses a thread's context, in which a second module's resources would be renamed.
    with ThreadPoolExecutor(1) as new_thread:
        context = new_thread.submit(make_ir_context).result()
    context.allow_unregistered_dialects = True
    return context


def unpack(packed: PackedModule, keep_resources: bool = False) -> tuple[Any, dict[Any, Any]]:
    """The module, in the current context, and the placeholder that each large constant had."""
    module, extents = ir.Module.parse(packed.text), packed.buffers.extents

    @cache  # A resource that several constants share stays one.
    def constant(extent: Extent, type: Any) -> Any:
        data = extent.file.view(extent.start, extent.size)
        if not (extent.resource and keep_resources):
            return ir.DenseElementsAttr.get(data, type=type)
        make = ir.DenseResourceElementsAttr.get_from_buffer
        return make(data, extent.resource, type, extent.alignment)

    placeholders = {}
    for op, placeholder in _values(module) if extents else ():
        is_dense = isinstance(placeholder, ir.DenseElementsAttr)
        if found := not is_dense and _PLACEHOLDER.match(str(placeholder)):
            value = constant(extents[int(found[1])], placeholder.type)
            op.attributes["value"], placeholders[value] = value, placeholder
    return module, placeholders


def restore_placeholders(module: Any, placeholders: dict[Any, Any]) -> None:
    """The other side still has these constants, so they need not go back."""
    for op, value in _values(module) if placeholders else ():
        if value in placeholders:
            op.attributes["value"] = placeholders[value]


def _values(module: Any) -> list[tuple[Any, Any]]:
    """Each op with its `value`, but for complex numbers, which jaxlib cannot hand to Python."""
    found = []

    def visit(op: Any) -> Any:
        with suppress(KeyError, TypeError):
            found.append((op, op.attributes["value"]))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def to_bytecode(module: Any) -> bytes:
    output = io.BytesIO()
    module.operation.write_bytecode(output)
    return output.getvalue()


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


def encode(packed: PackedModule) -> bytes:
    with new_context():
        return to_bytecode(unpack(packed, keep_resources=True)[0])


def encode_artifact(packed: PackedModule, version: str) -> bytes:
    """`version` is the StableHLO version to write for, or "" for the newest."""
    uses_shardy = b'"sdy.' in packed.text or b"#sdy" in packed.text
    target = version or stablehlo.get_current_version()
    with _explaining_context():
        module = unpack(packed)[0]
        return bytes(stablehlo.serialize_portable_artifact(module, target, uses_shardy))


def encode_for_export(packed: PackedModule, version: str) -> bytes:
    """An artifact as JAX writes it, with CHLO lowered. By default it is for runtimes of four weeks
    ago too, unless it has newer ops."""
    serialize = _jax.mlir.serialize_portable_artifact
    weeks = stablehlo.StablehloCompatibilityRequirement.WEEK_4
    with _explaining_context():
        if not version:
            older = stablehlo.get_version_from_compatibility_requirement(weeks)
            with suppress(RuntimeError):
                return bytes(serialize(unpack(packed)[0], older, True))
        target = version or stablehlo.get_current_version()
        return bytes(serialize(unpack(packed)[0], target, True))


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
