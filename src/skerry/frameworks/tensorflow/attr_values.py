"""Types and attributes as TensorFlow's `DataType`, `TensorShapeProto` and `AttrValue`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from skerry.dialects.tf.tf_type import Shape, without_ref
from skerry.frameworks.client import ask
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
    TypeAttr,
)
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from skerry.ir.python_values import to_attribute, to_python
from skerry.ir.schema import AttributeKind
from skerry.ir.strings import to_bytes
from skerry.ir.types import I1, DialectType, ShapedType, Type, element_type
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.protobuf_wire import (
    bytes_field,
    float_field,
    int_field,
    map_field,
    string_field,
    varint,
)

Rename = Callable[[str], str]
"""Gives the name that a function of the module has in TensorFlow."""

# In the order of TensorFlow's enum, which starts at 1.
ELEMENT_TYPES = (
    *("f32", "f64", "i32", "ui8", "i16", "i8", "!tf_type.string", "complex<f32>", "i64", "i1"),
    *("!tf_type.qint8", "!tf_type.quint8", "!tf_type.qint32", "bf16", "!tf_type.qint16"),
    *("!tf_type.quint16", "ui16", "complex<f64>", "f16", "!tf_type.resource", "!tf_type.variant"),
    *("ui32", "ui64", "f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E5M2FNUZ", "i4"),
    *("ui4", "i2", "ui2", "f4E2M1FN"),
)
_DATA_TYPES = {text: number for number, text in enumerate(ELEMENT_TYPES, 1)}

# The fields of a TensorProto in which one value stands for all elements.
_FLOAT_FIELDS = {"f32": 5, "f64": 6, "complex<f32>": 9, "complex<f64>": 12}
_INTEGER_FIELDS = {
    **dict.fromkeys(("i8", "i16", "i32", "ui8", "ui16"), 7),
    "i64": 10,
    "i1": 11,
    "f16": 13,
    "bf16": 13,
    "ui32": 16,
    "ui64": 17,
}
_FUNCTION, _FUNCTION_IN_LIST = 10, 9


def data_type(type: Type) -> int:
    """The `DataType` of `type` or of its elements. A reference counts as what it refers to."""
    element = without_ref(element_type(type))
    text = f"!{element.name}" if isinstance(element, DialectType) else element.text
    if text not in _DATA_TYPES:
        raise Error(f"TensorFlow has no type for {clip(type.text)}")
    return _DATA_TYPES[text]


def shape_of(type: Type) -> Shape | None:
    return type.shape if isinstance(type, ShapedType) else ()


def shape_proto(shape: Shape | None) -> bytes:
    if shape is None:
        return int_field(3, True)
    return b"".join([bytes_field(2, int_field(1, -1 if size is None else size)) for size in shape])


def int_value(value: int) -> bytes:
    return int_field(3, value)


def type_value(type: Type) -> bytes:
    return int_field(6, data_type(type))


def shape_value(type: Type) -> bytes:
    return bytes_field(7, shape_proto(shape_of(type)))


def list_value(values: Iterable[bytes]) -> bytes:
    """A list of anything but functions: its fields have the numbers that single values have."""
    return bytes_field(1, *values)


def function_value(name: str, attrs: Mapping[str, bytes], field: int = _FUNCTION) -> bytes:
    return bytes_field(field, string_field(1, name), map_field(2, attrs))


def attr_value(
    attribute: Attribute, kind: AttributeKind = AttributeKind.ANY, rename: Rename = str
) -> bytes:
    """The `AttrValue` for `attribute`. `kind` settles what its spelling leaves open."""
    if isinstance(attribute, DenseArrayAttr):
        attribute = to_attribute(to_python(attribute))
    elif isinstance(attribute, DenseAttr) and kind in (AttributeKind.INTS, AttributeKind.FLOATS):
        attribute = to_attribute(to_python(attribute).ravel().tolist())
    if isinstance(attribute, ArrayAttr):
        elements = attribute.elements
        return list_value([_single(item, kind, rename, _FUNCTION_IN_LIST) for item in elements])
    return _single(attribute, kind, rename, _FUNCTION)


def _single(attribute: Attribute, kind: AttributeKind, rename: Rename, function: int) -> bytes:
    if isinstance(attribute, StringAttr):
        return string_field(2, attribute.value)
    if isinstance(attribute, IntegerAttr):
        if kind in (AttributeKind.FLOAT, AttributeKind.FLOATS):
            return float_field(4, attribute.value)
        return int_field(5 if attribute.type is I1 else 3, attribute.value)
    if isinstance(attribute, FloatAttr):
        return float_field(4, attribute.value)
    if isinstance(attribute, TypeAttr):
        return type_value(attribute.value)
    if isinstance(attribute, ElementsAttr):
        return bytes_field(8, tensor_proto(attribute))
    if isinstance(attribute, SymbolRef):
        return function_value(rename(attribute.name), {}, function)
    if attribute is UNIT:
        # That is how TensorFlow imports a function attribute which names no function.
        return function_value("", {}, function) if kind is AttributeKind.SYMBOL else b""
    if isinstance(attribute, OpaqueAttr):
        inside = attribute.body[1:-1]
        if attribute.name == "tf_type.shape":
            sizes = [int(size) if size.isdigit() else None for size in inside.split("x") if size]
            return bytes_field(7, shape_proto(None if inside == "*" else tuple(sizes)))
        if attribute.name == "tf_type.placeholder":
            return string_field(9, to_python(parse_attribute(inside)))
        if attribute.name == "tf_type.func":
            return _function_with_attributes(inside, rename, function)
        if found := re.fullmatch(r'#tf_type[<.]tensor_proto\W+"0x(\w*)".*', attribute.text):
            return bytes_field(8, _from_text_proto(bytes.fromhex(found[1])))
    raise Error(f"TensorFlow has no attribute like {clip(attribute.text)}")


def _function_with_attributes(text: str, rename: Rename, field: int) -> bytes:
    pair = parse_attribute(f"[{text}]")
    assert isinstance(pair, ArrayAttr)
    callee, attrs = pair.elements
    assert isinstance(attrs, DictAttr)
    values = {name: attr_value(value, rename=rename) for name, value in attrs.entries.items()}
    name = rename(callee.name) if isinstance(callee, SymbolRef) else to_python(callee)
    return function_value(name, values, field)


def _from_text_proto(text: bytes) -> bytes:
    """TensorFlow imports quantized and variant constants as the text of their protos."""
    function = "skerry.frameworks.tensorflow_side.protos:tensor_from_text"
    return bytes(ask("tensorflow", function, text, task="export a quantized or variant constant"))


def tensor_proto(constant: ElementsAttr) -> bytes:
    element = constant.type.element.text
    head = int_field(1, data_type(constant.type)) + bytes_field(2, shape_proto(constant.type.shape))
    if not constant.count:
        return head
    if isinstance(constant, DenseStringsAttr):
        return head + b"".join([bytes_field(8, to_bytes(text)) for text in constant.strings])
    if isinstance(constant, DenseAttr):
        if not constant.is_splat:
            return head + bytes_field(4, constant.data)
        if element in _FLOAT_FIELDS:
            return head + bytes_field(_FLOAT_FIELDS[element], constant.data)
        if element in _INTEGER_FIELDS:
            return head + bytes_field(_INTEGER_FIELDS[element], varint(constant.numbers()[0]))
    from skerry.ir.arrays import to_array

    array = to_array(constant)
    if array.dtype == object:
        return head + b"".join([bytes_field(8, text) for text in array.flat])
    return head + bytes_field(4, array.tobytes())
