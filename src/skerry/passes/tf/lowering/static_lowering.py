"""Lowering a program whose inputs have fixed sizes, with the passes of TensorFlow's wheel."""

from __future__ import annotations

from skerry.dialects.tf.xla_support import holds_strings, is_compilable
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.verifier import verify
from skerry.passes.tf.lowering.custom_calls import expand_custom_calls
from skerry.passes.tf.lowering.decompositions.registry import decompose, decompositions
from skerry.passes.tf.lowering.loops import check_carried_shapes, check_lists, infer_list_shapes
from skerry.passes.tf.lowering.saved_values import uncover_saved_values
from skerry.passes.tf.lowering.tensor_arrays import decompose_tensor_arrays
from skerry.passes.tf.lowering.values import (
    BY_VALUES,
    UnsupportedError,
    constant_of,
    is_open,
    not_lowered,
    shape_operands,
    unsupported,
)
from skerry.passes.tf.lowering.wheel_passes import INFER, SIMPLIFY, run_passes

_SIZED_BY_VALUES = (
    *("tf.Unique*", "tf.Where", "tf.DynamicPartition", "tf.ListDiff", "tf.NonMaxSuppression*"),
)

_LEGALIZE = "xla-legalize-tf{device-type=XLA_CPU_JIT use-tf2xla-fallback=true}"
_REMOVE_STATE = (
    *("tf-region-control-flow-to-functional", "tf-shape-inference"),
    *("tf-tensor-list-ops-decomposition", "tf-device-decompose-resource-ops"),
    *("tf-promote-resources-to-args", "symbol-dce", "tf-shape-inference"),
    *("tf-functional-control-flow-to-regions", "inline", *SIMPLIFY, "tf-shape-inference"),
)
_LOWER = (
    *(_LEGALIZE, "canonicalize", "tf-shape-inference", _LEGALIZE, "inline", "mhlo-flatten-tuple"),
    *("mhlo-legalize-torch-index-select-to-gather", "mhlo-legalize-einsum-to-dot-general"),
    *(
        "mhlo-legalize-dot-to-dot-general",
        "canonicalize",
        "symbol-dce",
        "hlo-legalize-to-stablehlo",
    ),
)
_EXPAND = ("chlo-legalize-to-hlo", "canonicalize", "hlo-legalize-to-stablehlo")
_LAYOUTS = dict.fromkeys(("xla_shape", "result_layout"))
_HAS_STATE = ("tf.TensorList*", "tf.EmptyTensorList", "tf.*Var*", "tf.Resource*", "tf.Rng*")
_BY_WHEEL = ("tf.Optional", "tf.TensorList", "tf.MlirLocalVarOp", "tf.VarHandleOp", "tf.Skerry")


def may_lower(op: Operation) -> bool:
    """Whether the name and the types of `op` leave hope. Only lowering it tells for sure."""
    if op.dialect != "tf":
        return op.dialect in ("func", "stablehlo", "chlo", "mhlo")
    if any(map(holds_strings, (*op.operand_types, *op.result_types))):
        return False
    return is_compilable(op.name) or op.name in decompositions() or op.name.startswith(_BY_WHEEL)


def infer_shapes(program: Module) -> None:
    """Infer all shapes, with the steps that wait for some shapes and uncover others."""
    has_changed = True
    while has_changed:
        run_passes(program, INFER)
        has_changed = decompose_tensor_arrays(program) | uncover_saved_values(program)
        has_changed = has_changed or infer_list_shapes(program) or decompose(program)
    check_carried_shapes(program)
    check_lists(program)
    if arrays := list(program.walk("tf.TensorArrayV3")):
        raise unsupported(arrays, "it needs a fixed size, elements of one shape, and no gradient")


def legalize(program: Module) -> None:
    """Lower a program whose shapes are inferred."""
    if sized := [op for op in program.walk(*_SIZED_BY_VALUES) if is_open(op.results[0])]:
        raise unsupported(sized, BY_VALUES)
    suspects = _unknown_sizes(program)
    passes = _REMOVE_STATE if any(program.walk(*_HAS_STATE)) or _takes_handles(program) else ()
    try:
        run_passes(program, [*passes, *_LOWER], "stablehlo.constant")
        expand_custom_calls(program)
        if any(program.walk("chlo.*")):
            run_passes(program, _EXPAND, "stablehlo.constant")
        _require_lowered(program)
    except Error as error:
        raise UnsupportedError(suspects) if suspects else error from None
    if open_ops := [op for op in program.descendants() if any(map(is_open, op.results))]:
        raise UnsupportedError(suspects or not_lowered(open_ops[:1], BY_VALUES))
    for op in program.descendants():
        if "xla_shape" in op.attrs:
            op.attrs = op.attrs.updated(_LAYOUTS)
    verify(program, strict=True)


def _takes_handles(program: Module) -> bool:
    return any("resource" in f.attrs.entries["function_type"].text for f in program.functions)


def _unknown_sizes(program: Module) -> list[Diagnostic]:
    """Errors for the ops that take their sizes from values, if no others lose sizes first."""
    found = []
    for op in program.walk("tf.*"):
        is_computed = any(constant_of(value) is None for value in shape_operands(op))
        if op.name == "tf.EmptyTensorList" and constant_of(op.operands[1]) in (None, -1):
            found += not_lowered([op], "the gradient of a loop needs maximum_iterations")
        elif op.name == "tf.TensorListReserve" and constant_of(op.operands[1]) is None:
            found += not_lowered([op], BY_VALUES)
        elif any(map(is_open, op.results)) and not any(map(is_open, op.operands)):
            if is_computed or op.name in ("tf.IfRegion", "tf.CaseRegion"):
                found += not_lowered([op], BY_VALUES)
            elif not op.name.startswith(("tf.TensorList", "tf.While")):
                break
    return found


def _require_lowered(program: Module) -> None:
    left = [op for op in program.descendants() if op.dialect not in ("stablehlo", "func")]
    if left:
        raise Error(
            not_lowered([op for op in left if op.name not in ("tf.Const", "tf.Yield")] or left)
        )
