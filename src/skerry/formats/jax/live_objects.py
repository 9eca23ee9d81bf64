"""MLIR text from the objects of TensorFlow and JAX, whose owner has imported them already."""

from __future__ import annotations

from typing import Any

from skerry.formats.jax.containers import read_hlo
from skerry.frameworks.client import working_here
from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source


def source_of(program: Any) -> Source:
    kind = type(program).__name__
    if hasattr(program, "mlir_module"):
        return _jax_source(program, is_exported=True)
    if hasattr(program, "as_text") and hasattr(program, "compiler_ir"):
        return _jax_source(program, is_exported=False)
    if hasattr(program, "as_serialized_hlo_module_proto"):
        return read_hlo(program.as_serialized_hlo_module_proto(), "<HLO>")
    if hasattr(program, "operation") and hasattr(program.operation, "get_asm"):
        text = program.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
        return Source("<MLIR Module>", text)
    if hasattr(program, "get_concrete_function"):
        raise Error("cannot load a tf.function: load its .get_concrete_function(...)")
    if hasattr(program, "named_parameters"):
        raise Error(f"cannot load a {kind}: load torch.export.export(model, inputs)")
    if hasattr(program, "lower"):
        raise Error(f"cannot load a {kind}: load its .lower(...)")
    raise Error(
        f"cannot load a {kind}: give a path, bytes, a TensorFlow concrete function or GraphDef, "
        "a JAX Lowered or Exported, or a PyTorch ExportedProgram"
    )


def _jax_source(program: Any, is_exported: bool) -> Source:
    with working_here("jax", f"load a {type(program).__name__}"):
        from skerry.frameworks.jax.worker import exported

        if is_exported:
            source = Source("<jax Exported>", str(program.mlir_module()))
            source.convention = exported.describe_exported(program)
        else:
            source = Source("<jax Lowered>", program.as_text(debug_info=True))
            source.convention = exported.describe_lowered(program)
    return source
