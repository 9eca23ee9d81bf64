"""Whether an op has the attributes that its schema requires, each of the right kind."""

from __future__ import annotations

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.attribute_specs import ENUM_KINDS, I32_ATTRIBUTES
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp
from skerry.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRef,
)
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.schema import AttributeKind
from skerry.ir.types import F32, I1, I32, I64

_LISTS = {
    AttributeKind.ENUMS: AttributeKind.ENUM,
    AttributeKind.STRUCTS: AttributeKind.STRUCT,
    AttributeKind.SYMBOLS: AttributeKind.SYMBOL,
}
_CLASSES = {
    AttributeKind.STRING: (StringAttr, "a string"),
    AttributeKind.SYMBOL: (SymbolRef, "a symbol"),
    AttributeKind.DICTIONARY: (DictAttr, "a dictionary"),
}


def check_attributes(op: TypedOp) -> None:
    for name, spec in op.query.record.attributes.items():
        value = op.attrs.get(name)
        if value is None:
            if spec.required and (op.dialect, name) == ("mhlo", "broadcast_dimensions"):
                raise OldFormError("leaves out the dimensions of a scalar")
            if spec.required:
                raise Error(f"requires attribute '{name}'")
        elif wanted := _unmet(op, name, spec.kind, value):
            raise Error(f"needs {name} to be {wanted}, but has {clip(value.text)}")


def _unmet(op: TypedOp, name: str, kind: AttributeKind, value: Attribute) -> str:
    """What `value` should be, or "" if it is that."""
    if kind is AttributeKind.INTS or kind is AttributeKind.BOOLS:
        return _unmet_list(op, kind, value)
    if kind is AttributeKind.INT:
        type = I32 if name in I32_ATTRIBUTES else I64
        if not isinstance(value, IntegerAttr) or value.type is I1:
            return "an integer"
        if value.type is not type:
            op.note_outdated(f"needs {name} to be an {type}, but has {value.text}")
    elif kind is AttributeKind.ENUM:
        enum = ENUM_KINDS.get(name, name)
        if structs.enum_kind(value) != enum or not _is_own(op, value):
            return f"a {enum} of {op.dialect}"
    elif kind is AttributeKind.STRUCT:
        if not structs.is_struct(value) or not _is_own(op, value):
            return f"a struct of {op.dialect}"
    elif kind in _LISTS:
        if not isinstance(value, ArrayAttr):
            return "a list"
        for element in value.elements:
            if wanted := _unmet(op, name, _LISTS[kind], element):
                return f"a list in which each is {wanted}"
    elif kind in _CLASSES:
        return "" if isinstance(value, _CLASSES[kind][0]) else _CLASSES[kind][1]
    elif kind is AttributeKind.BOOL:
        return "" if isinstance(value, IntegerAttr) and value.type is I1 else "true or false"
    elif kind is AttributeKind.FLOAT:
        return "" if isinstance(value, FloatAttr) and value.type is F32 else "an f32"
    elif kind is AttributeKind.UNIT and value is not UNIT:
        op.note_outdated(f"needs {name} without a value, but has {clip(value.text)}")
    return ""


def _unmet_list(op: TypedOp, kind: AttributeKind, value: Attribute) -> str:
    element = I1 if kind is AttributeKind.BOOLS else I64
    if structs.dimension_list(value) is None:
        return "a list of booleans" if element is I1 else "a list of integers"
    if op.dialect == "mhlo":
        is_flat = not isinstance(value, DenseAttr) or len(value.type.shape or ()) <= 1
        return "" if is_flat else "a flat list"
    is_array = isinstance(value, DenseArrayAttr) and value.type is element
    return "" if is_array else f"an array<{element}: ...>"


def _is_own(op: TypedOp, value: Attribute) -> bool:
    return isinstance(value, OpaqueAttr) and value.name.partition(".")[0] == op.dialect
