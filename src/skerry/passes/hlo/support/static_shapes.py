"""Removing the shape arithmetic that TensorFlow's lowering left around ops of static shape.

It guards and sizes broadcasts at run time. StableHLO has no place for it, and XLA cannot run it.
"""

from __future__ import annotations

from skerry.dialects.tf.tf_type import broadcast_shape
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.types import TensorType, Type
from skerry.rewrite.edits import move_body
from skerry.rewrite.rewriter import Rewriter

_Shape = tuple[int | None, ...]
_SHAPE_DIALECTS = ("shape", "tensor", "arith")
_STATIC_FORMS = {
    "stablehlo.dynamic_broadcast_in_dim": "stablehlo.broadcast_in_dim",
    "stablehlo.dynamic_iota": "stablehlo.iota",
    "stablehlo.dynamic_reshape": "stablehlo.reshape",
}
_HINTS = ("known_expanding_dimensions", "known_nonexpanding_dimensions")


def remove_shape_arithmetic(module: Module) -> None:
    """Drop the guards that hold, and the computed shapes that a result's type already states."""
    freed: list[Operation | None] = []
    for op in module.walk("tensor.cast", "shape.assuming", *_STATIC_FORMS):
        if op.name == "tensor.cast":
            if op.operands[0].type is op.result.type:
                op.replace_with(op.operands)
        elif op.name == "shape.assuming":
            if _holds(op.operands[0]):
                op.replace_with(move_body(op.body, op))
        elif _has_static_form(op):
            freed.append(op.operands[-1].op)
            op.replace_with(_static_form(op))
    for op in reversed(list(module.walk("shape.cstr_*", "shape.assuming_all"))):
        if not op.result.is_used and _holds(op.result):
            op.erase()
    with Rewriter(module) as rewriter:
        rewriter.erase_dead([*filter(None, freed), *module.walk("shape.*")])


def _holds(witness: Value) -> bool:
    check = witness.op
    if check is None:
        return False
    if check.name == "shape.const_witness":
        return bool(check.int_attr("passing"))
    if check.name == "shape.assuming_all":
        return all(map(_holds, check.operands))
    shapes = [_known_shape(operand) for operand in check.operands]
    if check.name == "shape.cstr_eq":
        return None not in shapes and len(set(shapes)) == 1
    return check.name == "shape.cstr_broadcastable" and _broadcast(shapes) is not None


def _known_shape(extents: Value) -> _Shape | None:
    definer = extents.op
    if definer is not None and definer.name == "shape.shape_of":
        return _static_shape(definer.operands[0].type)
    if definer is not None and definer.name == "shape.const_shape":
        return tuple(definer.attr("shape", DenseAttr).integers())
    return None


def _broadcast(shapes: list[_Shape | None]) -> _Shape | None:
    common: _Shape | None = ()
    for shape in shapes:
        common = None if common is None or shape is None else broadcast_shape(common, shape)
    return common


def _static_shape(type: Type) -> _Shape | None:
    return type.shape if isinstance(type, TensorType) and type.element_count is not None else None


def _has_static_form(op: Operation) -> bool:
    definer = op.operands[-1].op
    types = [*op.operand_types[:-1], op.result.type]
    return (
        definer is not None
        and definer.dialect in _SHAPE_DIALECTS
        and None not in map(_static_shape, types)
    )


def _static_form(op: Operation) -> Operation:
    name, attrs = _STATIC_FORMS[op.name], op.attrs.updated(dict.fromkeys(_HINTS))
    return Builder.before(op).create(name, op.operands[:-1], op.result_types, attrs)
