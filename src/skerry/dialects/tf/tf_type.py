"""The types and attributes of `tf_type`, and TensorFlow's rules on which types go together.

Until TensorFlow 2.6 they belonged to the `tf` dialect. Both spellings are read.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import Attribute, OpaqueAttr, StringAttr
from skerry.ir.roles import Role, is_resource, register_role
from skerry.ir.types import (
    F32,
    F64,
    I1,
    DialectType,
    TensorType,
    Type,
    are_shapes_compatible,
    complex_type,
    dialect_type,
    element_type,
    float_type,
    integer_type,
    tensor_type,
)
from skerry.syntax.attribute_parser import register_attribute_reader, register_type_reader

if TYPE_CHECKING:
    from skerry.syntax.attribute_parser import AttributeParser

Shape = tuple[int | None, ...]

STRING: Final = dialect_type("tf_type.string")
RESOURCE: Final = dialect_type("tf_type.resource")

_OWN_TYPES: Final = ("qint8", "qint16", "qint32", "quint8", "quint16", "string")
_WITH_SUBTYPES: Final = ("resource", "variant")
_INTEGER_WIDTHS: Final = (2, 4, 8, 16, 32, 64)
_REFERENTS: Final[dict[Type, Type]] = {
    dialect_type(f"tf_type.{name}ref"): referent
    for name, referent in [
        ("f32", F32),
        ("f64", F64),
        ("bool", I1),
        ("half", float_type("f16")),
        ("bfloat16", float_type("bf16")),
        ("complex64", complex_type(F32)),
        ("complex128", complex_type(F64)),
        *[(f"int{width}", integer_type(width)) for width in _INTEGER_WIDTHS],
        *[(f"uint{width}", integer_type(width, "ui")) for width in _INTEGER_WIDTHS],
        *[(name, dialect_type(f"tf_type.{name}")) for name in _OWN_TYPES + _WITH_SUBTYPES],
        *[
            (f"float8{layout.lower()}", float_type(f"f8{layout}"))
            for layout in ("E4M3FN", "E5M2", "E4M3FNUZ", "E4M3B11FNUZ", "E5M2FNUZ")
        ],
    ]
}


def resource_type(*subtypes: Type) -> DialectType:
    return dialect_type(RESOURCE.name, "", subtypes)


def variant_type(*subtypes: Type) -> DialectType:
    return dialect_type("tf_type.variant", "", subtypes)


def is_variant(type: Type) -> bool:
    element = element_type(type)
    return isinstance(element, DialectType) and element.name == "tf_type.variant"


def without_ref(type: Type) -> Type:
    """The type that reading a reference gives. Any other type is its own."""
    referent = _REFERENTS.get(element_type(type))
    if referent is None:
        return type
    return tensor_type(type.shape, referent) if isinstance(type, TensorType) else referent


def are_cast_compatible(first: Type, second: Type) -> bool:
    """Whether one value could have both types. A reference counts as what it refers to."""
    if first is second:
        return True
    if not isinstance(first, TensorType) or not isinstance(second, TensorType):
        return False
    return are_shapes_compatible(first, second) and _are_elements_compatible(first, second)


def broadcast_shape(first: Shape, second: Shape) -> Shape | None:
    """The shape that two shapes broadcast to, or None if they do not."""
    rank = max(len(first), len(second))
    sizes: list[int | None] = []
    for index in range(-rank, 0):
        one = first[index] if -index <= len(first) else 1
        other = second[index] if -index <= len(second) else 1
        known = {size for size in (one, other) if size is not None and size != 1}
        if len(known) > 1:
            return None
        sizes.append(known.pop() if known else 1 if one == other == 1 else None)
    return tuple(sizes)


def are_broadcast_compatible(first: Type, second: Type) -> bool:
    """Whether the element types agree, and the shapes broadcast to a common one."""
    if not isinstance(first, TensorType) or not isinstance(second, TensorType):
        return first is second
    if not _are_elements_compatible(first, second):
        return False
    if first.shape is None or second.shape is None:
        return True
    return broadcast_shape(first.shape, second.shape) is not None


def _are_elements_compatible(first: TensorType, second: TensorType) -> bool:
    one, other = without_ref(first.element), without_ref(second.element)
    if not isinstance(one, DialectType) or not isinstance(other, DialectType):
        return one is other
    if is_resource(one) and is_resource(other) and one.subtypes and other.subtypes:
        return len(one.subtypes) == len(other.subtypes) and all(
            are_cast_compatible(subtype, other.subtypes[index])
            for index, subtype in enumerate(one.subtypes)
        )
    # What a variant holds may change, as a list's elements do in a loop.
    return one is other or (one.name == other.name and (is_resource(one) or is_variant(one)))


def _read_type(parser: AttributeParser, name: str) -> Type:
    kind = name.partition(".")[2]
    return _read_kind(parser, kind) if kind else _read_bracketed_type(parser)


def _read_kind(parser: AttributeParser, kind: str) -> Type:
    if kind not in _WITH_SUBTYPES or not parser.at("<"):
        return dialect_type(f"tf_type.{kind}", parser.optional_body())
    start = parser.position
    subtypes = parser.bracketed_types("<", ">")
    if not subtypes or not all(isinstance(subtype, TensorType) for subtype in subtypes):
        raise parser.error(f"the subtypes of a {kind} must be tensor types", start)
    return dialect_type(f"tf_type.{kind}", "", subtypes)


def _read_bracketed_type(parser: AttributeParser) -> Type:
    """`!tf_type<resource>` is another spelling of `!tf_type.resource`."""
    parser.expect("<")
    type = _read_kind(parser, parser.identifier())
    parser.expect(">")
    return type


def _read_attribute(parser: AttributeParser, name: str) -> Attribute | None:
    kind = name.partition(".")[2]
    if kind == "shape":
        return OpaqueAttr("tf_type.shape", _shape_body(parser))
    if kind == "func":
        return OpaqueAttr("tf_type.func", _function_body(parser))
    if kind == "placeholder":
        return OpaqueAttr("tf_type.placeholder", parser.optional_body())
    return None


def _shape_body(parser: AttributeParser) -> str:
    parser.expect("<")
    sizes = []
    if parser.accept("*"):
        sizes.append("*")
    elif not parser.at(">"):
        more = True
        while more:
            size = -1 if parser.accept("-1") else parser.dimension()
            sizes.append("?" if size is None else str(size))
            more = parser.accept("x")
    parser.expect(">")
    return f"<{'x'.join(sizes)}>"


def _function_body(parser: AttributeParser) -> str:
    parser.expect("<")
    name = StringAttr(parser.string()) if parser.at('"') else parser.symbol_reference()
    parser.expect(",")
    attrs = parser.dictionary()
    parser.expect(">")
    return f"<{name.text}, {attrs.text}>"


for _dialect in ("tf_type", "tf"):
    register_type_reader(_dialect, _read_type)
    register_attribute_reader(_dialect, _read_attribute)
register_role(Role.HANDLE, [RESOURCE.name])
register_role(Role.REFERENCE, [reference.text.removeprefix("!") for reference in _REFERENTS])
