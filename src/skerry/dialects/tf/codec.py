"""TensorFlow's shapes and element types as Python values, and back."""

from __future__ import annotations

import re
from typing import Any, Final

from skerry.ir.attributes import ArrayAttr, Attribute, OpaqueAttr, TypeAttr
from skerry.ir.codecs import Codec
from skerry.ir.diagnostics import Error, clip
from skerry.ir.literals import as_element_type
from skerry.ir.named_values import Sizes
from skerry.ir.python_values import is_attribute
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeKind, AttributeSpec
from skerry.ir.types import (
    Type,
    dialect_type,
    element_type,
)

_OWN_ELEMENTS: Final = r"string|resource|variant|qu?int\d+"


def encode(record: OpRecord, spec: AttributeSpec, value: Any) -> Attribute | None:
    if spec.kind is AttributeKind.SHAPES and isinstance(value, (list, tuple)):
        return ArrayAttr([_shape_attr(shape) for shape in value])
    if spec.kind is AttributeKind.TYPE:
        return TypeAttr(element_named(value))
    return _shape_attr(value) if spec.kind is AttributeKind.SHAPE else None


def decode(attribute: Attribute) -> Any:
    found = re.fullmatch(r"#tf_type\.shape<([\d?x]*)>", attribute.text)
    if found is None:
        return attribute
    sizes = [None if size == "?" else int(size) for size in found[1].split("x") if size]
    return Sizes(sizes).read_from(attribute)


def element_named(given: Any) -> Type:
    if isinstance(given, str) and re.fullmatch(_OWN_ELEMENTS, given):
        return dialect_type(f"tf_type.{given}")
    return element_type(as_element_type(given))


def _shape_attr(value: Any) -> Attribute:
    if is_attribute(value):
        return value  # type: ignore[no-any-return]
    if value is not None and not isinstance(value, (list, tuple)):
        raise Error(f"a shape is a list of sizes, not {clip(repr(value))}")
    sizes = ["?" if size is None or size == -1 else str(int(size)) for size in value or ()]
    return OpaqueAttr("tf_type.shape", "<*>" if value is None else f"<{'x'.join(sizes)}>")


CODEC: Final = Codec(encode, decode)
