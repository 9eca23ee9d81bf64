"""MLIR text from the objects of TensorFlow and JAX, whose owner has imported them already."""

from __future__ import annotations

from typing import Any

from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source


def source_of(program: Any) -> Source:
    kind = type(program).__name__
    if hasattr(program, "mlir_module"):
        return Source("<jax Exported>", str(program.mlir_module()))
    if hasattr(program, "as_text") and hasattr(program, "compiler_ir"):
        return Source("<jax Lowered>", program.as_text(debug_info=True))
    if hasattr(program, "operation") and hasattr(program.operation, "get_asm"):
        text = program.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
        return Source("<MLIR Module>", text)
    if hasattr(program, "get_concrete_function"):
        raise Error("cannot load a tf.function: load its .get_concrete_function(...)")
    if hasattr(program, "lower"):
        raise Error(f"cannot load a {kind}: load its .lower(...)")
    raise Error(
        f"cannot load a {kind}: give a path, bytes, a TensorFlow concrete function, "
        "or a JAX Lowered or Exported"
    )
