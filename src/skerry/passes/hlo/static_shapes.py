"""Removing the shape arithmetic that TensorFlow's lowering left around ops of static shape.

It guards and sizes broadcasts at run time. StableHLO has no place for it, and XLA cannot run it.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from skerry.build.builder import Builder
from skerry.dialects.tf.tf_type import broadcast_shape
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.types import TensorType, Type
from skerry.rewrite.edits import move_body
from skerry.rewrite.patterns import Pattern, rewrite_all
from skerry.rewrite.rewrite_rules import Match, Rule
from skerry.rewrite.rewriter import Rewriter

_Shape = tuple[int | None, ...]
_SHAPE_DIALECTS = ("shape", "tensor", "arith")
_HINTS = ("known_expanding_dimensions", "known_nonexpanding_dimensions")


def remove_shape_arithmetic(module: Module) -> None:
    """Drop the guards that hold, and the computed shapes that a result's type already states."""
    if not any(op.dialect in _SHAPE_DIALECTS for op in module.descendants()):
        return
    patterns: list[tuple[str, Rule | Pattern]] = [
        *[("*", rule) for rule in static_form_rules(_SHAPE_DIALECTS)],
        ("tensor.cast", lambda op, b: op.operand_types == op.result_types and op.operands),
        ("shape.assuming", lambda op, b: _holds(op.operands[0]) and move_body(op.body, op)),
    ]
    rewrite_all(module, patterns)
    for op in reversed(list(module.walk("shape.cstr_*", "shape.assuming_all"))):
        if not op.result.is_used and _holds(op.result):
            op.erase()
    with Rewriter(module) as rewriter:
        rewriter.erase_dead(module.walk("shape.*"))


def static_form_rules(dialects: Container[str] | None) -> list[Rule]:
    """Rules for dynamic ops whose types are static, if their shape comes from one of `dialects`."""

    def is_static(sizes: Value, match: Match) -> bool:
        types = [*match.root.operand_types[:-1], match.root.result.type]
        is_wanted = dialects is None or (sizes.op is not None and sizes.op.dialect in dialects)
        return is_wanted and None not in map(_static_shape, types)

    def static_form(b: Builder, match: Match) -> Operation:
        op = match.root
        name, attrs = op.name.replace("dynamic_", ""), op.attrs.updated(dict.fromkeys(_HINTS))
        return b.create(name, op.operands[:-1], op.result_types, attrs)

    def dynamic_op(b: Any, x: Any, sizes: Any) -> Any:
        h = b.stablehlo
        return b.either(
            h.dynamic_broadcast_in_dim(x, sizes), h.dynamic_reshape(x, sizes), h.dynamic_iota(sizes)
        )

    return [Rule(dynamic_op, static_form, is_static, keeps_attributes=True)]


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
