"""Rules that make dynamic ops static where their sizes are known.

A value that gets a static type is converted back for its users. Each takes the static one if it
can, so that only the converts before a `return`, a call or a loop are left.
"""

from __future__ import annotations

from typing import Any

from skerry.build.builder import Builder
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.inference import infer_result_types
from skerry.ir.records import ELEMENTWISE, PURE
from skerry.ir.types import TensorType, Type, tensor_type
from skerry.passes.hlo.rule_sets import (
    constant_array,
    element_of,
    is_plain,
    shape_of,
)

_STATIC_FORMS = {
    "dynamic_broadcast_in_dim": ("broadcast_in_dim", ["shape"]),
    "dynamic_conv": ("convolution", ["padding"]),
    "dynamic_gather": ("gather", ["slice_sizes"]),
    "dynamic_iota": ("iota", ["shape"]),
    "dynamic_pad": ("pad", ["edge_padding_low", "edge_padding_high", "interior_padding"]),
    "dynamic_reshape": ("reshape", ["shape"]),
    "real_dynamic_slice": ("slice", ["start_indices", "limit_indices", "strides"]),
}
"""The static op, and what the last operands become in it."""


def static_form(op: Operation, b: Builder) -> Value | None:
    """A dynamic op whose shape operands are constants."""
    import numpy as np

    name, roles = _STATIC_FORMS.get(op.name.partition(".")[2], ("", []))
    if not name or not is_plain(op):
        return None
    operands, stated = op.operands[: -len(roles)], {}
    for role, operand in zip(roles, op.operands[-len(roles) :], strict=True):
        array = constant_array(operand)
        if array is None or any(None in shape_of(x) for x in operands):
            return None
        stated[role] = np.broadcast_to(array, shape_of(operand)).tolist()
    given = {key: op.attrs.get(key) for key in op.attrs.entries if not key.startswith("known_")}
    shape = stated.pop("shape", None)
    if shape is not None and min(shape, default=0) < 0:
        return None
    types = None if shape is None else [tensor_type(shape, element_of(op.result))]
    static = b.create(f"stablehlo.{name}", operands, types or op.result_types, given | stated)
    refined = _refined_types(static, list(operands))
    if refined is None or _merged(refined[0], op.result.type) is None:
        static.erase()
        return None
    static.result.type = refined[0]
    return _converted(b, static.result, op.result.type)


def refine_types(op: Operation, b: Builder) -> list[Value] | None:
    """An op takes the static values that its operands are converted from, and passes sizes on."""
    if not any(map(_is_open, [*op.operand_types, *op.result_types])) or not op.results:
        return None
    if not is_plain(op) or op.record.control or op.record.effects != PURE:
        return None
    operands = [x.op.operands[0] if x.op and _forgets_sizes(x.op) else x for x in op.operands]
    types = None if _forgets_sizes(op) else _refined_types(op, operands)
    if types is None or (types == op.result_types and operands == list(op.operands)):
        return None
    copy = b.insert(op.clone())
    copy.set_operands(operands)
    for result, type in zip(copy.results, types, strict=True):
        result.type = type
    return [_converted(b, new, old) for new, old in zip(copy.results, op.result_types, strict=True)]


def _is_open(type: Type) -> bool:
    return isinstance(type, TensorType) and type.element_count is None


def _forgets_sizes(op: Operation) -> bool:
    if op.name != "stablehlo.convert" or not is_plain(op):
        return False
    old, new = op.operands[0].type, op.result.type
    return (
        old is not new
        and element_of(op.operands[0]) is element_of(op.result)
        and _merged(old, new) is old
    )


def _refined_types(op: Operation, operands: list[Value]) -> list[Type] | None:
    """None if the op is sure to fail on such operands. It is then left to do so when it runs."""
    types = [x.type for x in operands]
    try:
        inferred = infer_result_types(op.record, types, op.attrs, op.regions, op.result_types)
    except Error:
        return None
    refined: list[Any] = list(map(_merged, op.result_types, inferred or op.result_types))
    for x in operands if op.record.has(ELEMENTWISE) and len(refined) == 1 else ():
        if refined[0] is not None and shape_of(x):
            refined[0] = _merged(refined[0], x.type)
    return None if None in refined else refined


def _merged(type: Type, other: Type) -> Type | None:
    """`type`, with the sizes that only `other` has."""
    assert isinstance(type, TensorType)
    if not isinstance(other, TensorType) or other.shape is None or type.shape is None:
        return type
    pairs = list(zip(type.shape, other.shape, strict=False))
    if len(type.shape) != len(other.shape) or any(None not in p and p[0] != p[1] for p in pairs):
        return None
    return tensor_type([theirs if own is None else own for own, theirs in pairs], type.element)


def _converted(b: Builder, value: Value, type: Type) -> Value:
    return value if value.type is type else b.create("stablehlo.convert", [value], [type]).result
