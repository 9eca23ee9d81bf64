"""What a record says of an op's attributes, operands and results."""

from enum import Enum
from typing import Any, Final, NamedTuple, TypeAlias

from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, IntegerAttr, StringAttr, SymbolRef

AnyOp: TypeAlias = Any
"""An `Operation`. Each op refers to its record, so the parts of a record cannot name its class."""


class AttributeKind(Enum):
    """What an attribute holds. Its dialect decides how a list, an enum or a struct is spelled."""

    ANY = "any"
    UNIT = "unit"
    BOOL = "bool"
    BOOLS = "bools"
    INT = "int"
    INTS = "ints"
    FLOAT = "float"
    FLOATS = "floats"
    STRING = "string"
    STRINGS = "strings"
    TYPE = "type"
    TYPES = "types"
    SHAPE = "shape"
    SHAPES = "shapes"
    SYMBOL = "symbol"
    SYMBOLS = "symbols"
    ENUM = "enum"
    ENUMS = "enums"
    STRUCT = "struct"
    STRUCTS = "structs"
    TENSOR = "tensor"
    DICTIONARY = "dictionary"


_CLASSES: Final[dict[AttributeKind, type[Attribute]]] = {
    AttributeKind.INT: IntegerAttr,
    AttributeKind.STRING: StringAttr,
    AttributeKind.SYMBOL: SymbolRef,
    AttributeKind.SYMBOLS: ArrayAttr,
    AttributeKind.DICTIONARY: DictAttr,
}


class AttributeSpec(NamedTuple):
    """One attribute of an op.

    `default` is the text of the value that it has when absent. A `derived` attribute restates the
    types of operands or results. The generic form prints an `inherent` one as a property.
    """

    name: str
    kind: AttributeKind = AttributeKind.ANY
    default: str | None = None
    required: bool = False
    derived: bool = False
    inherent: bool = True


class ValueSpec(NamedTuple):
    """A named operand or result, or a run of them.

    `type` is the attribute that gives the element type or, for a run of mixed types, a list of
    them; or else the name of a fixed element type. The attribute `size` counts a run of one type.
    """

    name: str
    type: str
    size: str = ""
    is_reference: bool = False


def required(name: str, kind: str) -> AttributeSpec:
    return AttributeSpec(name, AttributeKind(kind), required=True)


def verify_attributes(op: AnyOp) -> None:
    """Check that required attributes are there, and the kinds that all dialects spell alike."""
    for spec in op.record.attributes.values():
        if spec.required or spec.name in op.attrs:
            op.attr(spec.name, _CLASSES.get(spec.kind, Attribute))


def is_set(op: AnyOp, name: str) -> bool:
    """Whether the boolean attribute `name` is true, as written or by default."""
    if name in op.attrs:
        return bool(op.int_attr(name))
    spec = op.record.attributes.get(name)
    return spec is not None and spec.default == "true"


def is_implied(op: AnyOp, name: str) -> bool:
    """Whether `op` would mean the same without its attribute `name` written out."""
    spec, value = op.record.attributes.get(name), op.attrs.entries[name]
    return spec is not None and bool(
        spec.derived or (not value.bulky and value.text == spec.default)
    )
