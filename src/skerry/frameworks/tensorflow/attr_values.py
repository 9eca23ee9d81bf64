"""Types and attributes as TensorFlow's `DataType`, `TensorShapeProto` and `AttrValue`."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from skerry.dialects.tf.tf_type import Shape, without_ref
from skerry.frameworks.tensorflow.served_model import require_graph_size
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
    wrap_integer,
)
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr
from skerry.ir.python_values import to_attribute, to_python
from skerry.ir.schema import AttributeKind
from skerry.ir.strings import to_bytes
from skerry.ir.types import I1, I64, DialectType, ShapedType, Type, element_type, storage_size
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.protos import Proto, proto_class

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
_FLOAT_FIELDS = {
    "f32": ("float_val", "f"),
    "f64": ("double_val", "d"),
    "complex<f32>": ("scomplex_val", "f"),
    "complex<f64>": ("dcomplex_val", "d"),
}
_INTEGER_FIELDS = {
    **dict.fromkeys(("i8", "i16", "i32", "ui8", "ui16"), "int_val"),
    **dict.fromkeys(("f16", "bf16"), "half_val"),
    "i1": "bool_val",
    "i64": "int64_val",
    "ui32": "uint32_val",
    "ui64": "uint64_val",
}


def data_type(type: Type) -> int:
    """The `DataType` of `type` or of its elements. A reference counts as what it refers to."""
    element = without_ref(element_type(type))
    text = f"!{element.name}" if isinstance(element, DialectType) else element.text
    if text not in _DATA_TYPES:
        raise Error(f"TensorFlow has no type for {clip(type.text)}")
    return _DATA_TYPES[text]


def shape_of(type: Type) -> Shape | None:
    return type.shape if isinstance(type, ShapedType) else ()


def shape_proto(shape: Shape | None) -> Proto:
    make = proto_class("tensorflow.TensorShapeProto")
    if shape is None:
        return make(unknown_rank=True)
    return make(dim=[{"size": -1 if size is None else size} for size in shape])


def int_value(number: int) -> Proto:
    return _value(i=number)


def type_value(type: Type) -> Proto:
    return _value(type=data_type(type))


def shape_value(type: Type) -> Proto:
    return _value(shape=shape_proto(shape_of(type)))


def list_value(values: Iterable[Proto]) -> Proto:
    """A list has a repeated field with the name of each field that a single value may have."""
    fields: dict[str, list[object]] = {}
    for value in values:
        for field, content in value.ListFields():
            fields.setdefault(field.name, []).append(content)
    return _value(list=fields)


def function_value(name: str, attrs: Mapping[str, Proto]) -> Proto:
    return _value(func={"name": name, "attr": attrs})


def attr_value(
    attribute: Attribute, kind: AttributeKind = AttributeKind.ANY, rename: Rename = str
) -> Proto:
    """The `AttrValue` for `attribute`. `kind` settles what its spelling leaves open."""
    if isinstance(attribute, DenseArrayAttr):
        attribute = to_attribute(to_python(attribute))
    elif isinstance(attribute, DenseAttr) and kind in (AttributeKind.INTS, AttributeKind.FLOATS):
        attribute = to_attribute(to_python(attribute).ravel().tolist())
    try:
        if isinstance(attribute, ArrayAttr):
            return list_value([_single(item, kind, rename) for item in attribute.elements])
        return _single(attribute, kind, rename)
    except ValueError as error:
        raise Error(f"TensorFlow cannot hold {clip(attribute.text)}: {error}") from None


def _value(**field: object) -> Proto:
    return proto_class("tensorflow.AttrValue")(**field)


def _single(attribute: Attribute, kind: AttributeKind, rename: Rename) -> Proto:
    if isinstance(attribute, StringAttr):
        return _value(s=to_bytes(attribute.value))
    if isinstance(attribute, IntegerAttr):
        if kind in (AttributeKind.FLOAT, AttributeKind.FLOATS):
            return _value(f=attribute.value)
        if attribute.type is I1:
            return _value(b=bool(attribute.value))
        return _value(i=wrap_integer(attribute.value, I64))
    if isinstance(attribute, FloatAttr):
        return _value(f=attribute.value)
    if isinstance(attribute, TypeAttr):
        return type_value(attribute.value)
    if isinstance(attribute, ElementsAttr):
        return _value(tensor=tensor_proto(attribute))
    if isinstance(attribute, SymbolRef):
        return function_value(rename(attribute.name), {})
    if attribute is UNIT:
        # That is how TensorFlow imports a function attribute which names no function.
        return function_value("", {}) if kind is AttributeKind.SYMBOL else _value()
    if isinstance(attribute, OpaqueAttr):
        inside = attribute.body[1:-1]
        if attribute.name == "tf_type.shape":
            sizes = [int(size) if size.isdigit() else None for size in inside.split("x") if size]
            return _value(shape=shape_proto(None if inside == "*" else tuple(sizes)))
        if attribute.name == "tf_type.placeholder":
            return _value(placeholder=to_python(parse_attribute(inside)))
        if attribute.name == "tf_type.func":
            return _function_with_attributes(inside, rename)
        if found := re.fullmatch(r'#tf_type[<.]tensor_proto\W+"0x(\w*)".*', attribute.text):
            return _value(tensor=_from_text_proto(bytes.fromhex(found[1])))
    raise Error(f"TensorFlow has no attribute like {clip(attribute.text)}")


def _function_with_attributes(text: str, rename: Rename) -> Proto:
    pair = parse_attribute(f"[{text}]")
    assert isinstance(pair, ArrayAttr)
    callee, attrs = pair.elements
    assert isinstance(attrs, DictAttr)
    values = {name: attr_value(value, rename=rename) for name, value in attrs.entries.items()}
    name = rename(callee.name) if isinstance(callee, SymbolRef) else to_python(callee)
    return function_value(name, values)


def _from_text_proto(text: bytes) -> Proto:
    """TensorFlow imports quantized and variant constants as the text of their protos."""
    from google.protobuf import text_format

    tensor = proto_class("tensorflow.TensorProto")()
    try:
        return text_format.Parse(text.removeprefix(b"tftensor$"), tensor)
    except text_format.ParseError as error:
        raise ValueError(str(error)) from None


def tensor_proto(constant: ElementsAttr) -> Proto:
    type = constant.type
    make = partial(
        proto_class("tensorflow.TensorProto"),
        dtype=data_type(type),
        tensor_shape=shape_proto(type.shape),
    )
    if not constant.count:
        return make()
    if isinstance(constant, DenseStringsAttr):
        return make(string_val=map(to_bytes, constant.strings))
    if isinstance(constant, DenseAttr) and constant.is_splat:
        if type.element.text in _FLOAT_FIELDS:
            field, code = _FLOAT_FIELDS[type.element.text]
            numbers = struct.unpack(
                f"{len(constant.data) // struct.calcsize(code)}{code}", constant.data
            )
            # A signalling NaN does not survive as a Python float.
            if struct.pack(f"{len(numbers)}{code}", *numbers) == constant.data:
                return make(**{field: numbers})
        if type.element.text in _INTEGER_FIELDS:
            number = constant.numbers()[0]
            return make(
                **{
                    _INTEGER_FIELDS[type.element.text]: [
                        bool(number) if type.element is I1 else number
                    ]
                }
            )
    require_graph_size(storage_size(type) or 0)
    if isinstance(constant, DenseAttr) and not constant.is_splat:
        return make(tensor_content=constant.data)
    from skerry.ir.arrays import to_array

    array = to_array(constant)
    return (
        make(string_val=array.flat)
        if array.dtype == object
        else make(tensor_content=array.tobytes())
    )
