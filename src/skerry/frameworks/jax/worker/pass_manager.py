"""jaxlib's own pass manager."""

from __future__ import annotations

from typing import Any

from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import mhlo

from skerry.frameworks.handoff import Buffers, PackedModule
from skerry.frameworks.jax.worker.bytecode import (
    generic_text,
    new_context,
    restore_placeholders,
    unpack,
)
from skerry.frameworks.server import logged
from skerry.ir.strings import from_bytes, to_bytes

mhlo.register_mhlo_passes()


def run_pipeline(text: str, pipeline: str, buffers: Buffers) -> tuple[str | None, str, str]:
    """The module after `pipeline`, or None if it failed; MLIR's diagnostics; what was printed."""
    lines: list[str] = []

    def record(diagnostic: Any) -> bool:
        severity = diagnostic.severity.name.lower()
        lines.append(f"{diagnostic.location}: {severity}: {diagnostic.message}")
        for note in diagnostic.notes:
            record(note)
        return True

    with new_context() as context:
        context.emit_error_diagnostics = True
        with context.attach_diagnostic_handler(record):
            try:
                manager = passmanager.PassManager.parse(f"any({pipeline})")
                module, placeholders = unpack(PackedModule(to_bytes(text), buffers))
                manager.run(module.operation)
            except (ValueError, ir.MLIRError) as error:
                return None, "\n".join(lines) or str(error), logged()
        restore_placeholders(module, placeholders)
        return from_bytes(generic_text(module)), "\n".join(lines), logged()
