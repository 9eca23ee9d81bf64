"""Reading tensor constants: dense, sparse, resource, and the old opaque kind."""

from __future__ import annotations

import re
from functools import cache
from typing import Final

from skerry.ir.attributes import Attribute, OpaqueAttr, wrap_integer
from skerry.ir.diagnostics import clip
from skerry.ir.elements import (
    ELIDED,
    Blob,
    DenseAttr,
    DenseStringsAttr,
    HexDigits,
    ResourceAttr,
    SparseAttr,
    dense_attr,
    dense_numbers,
    payload_attr,
    scalar_type,
)
from skerry.ir.strings import quote
from skerry.ir.types import (
    I1,
    I64,
    ComplexType,
    FloatType,
    IntegerType,
    ShapedType,
    Type,
    storage_size,
    tensor_type,
)
from skerry.syntax.scanner import Scanner
from skerry.syntax.type_parser import TypeParser

CONSTANT_KEYWORDS: Final = ("dense", "dense_resource", "sparse", "opaque")
_OLD_ELIDED_DIALECTS: Final = ("", "_", "elided_large_const")
_PLAIN_NUMBER: Final = r"-?[0-9]{1,40}(?:\.[0-9]{0,40}(?:[eE][-+]?[0-9]{1,4})?)?"


@cache
def _plain_row() -> re.Pattern[str]:
    return re.compile(rf"\[(?:{_PLAIN_NUMBER}, )*+{_PLAIN_NUMBER}\]")


class _Literal:
    """The elements of a constant, read before its type is known. `shape` is empty for a splat."""

    def __init__(self, parser: Scanner) -> None:
        self.start = parser.position
        self.items: list[str] = []
        self.complex_count = 0
        self.hex: HexDigits | None = None
        self.shape: list[int] = []
        if parser.at('"0x'):
            self.hex = quoted_hex(parser)
        if self.hex is None and not parser.at(">"):
            self.shape = self._read(parser)

    def _read(self, parser: Scanner) -> list[int]:
        if parser.at("["):
            return self._read_list(parser)
        if parser.accept("("):
            self._read_scalar(parser)
            parser.expect(",")
            self._read_scalar(parser)
            parser.expect(")")
            self.complex_count += 1
        else:
            self._read_scalar(parser)
        return []

    def _read_list(self, parser: Scanner) -> list[int]:
        row = parser.accept_match(_plain_row())
        if row is not None:
            numbers = row[1:-1].split(", ")
            self.items += numbers
            return [len(numbers)]
        parser.enter()
        inner: list[int] = []
        count = 0
        more = parser.list_starts("[", "]")
        while more:
            start = parser.position
            shape = self._read(parser)
            if count and shape != inner:
                raise parser.error("the rows of this constant differ in shape", start)
            inner = shape
            count += 1
            more = parser.list_continues("]")
        parser.leave()
        return [count, *inner]

    def _read_scalar(self, parser: Scanner) -> None:
        if parser.at('"'):
            self.items.append('"' + parser.string())
        elif parser.at_keyword("true") or parser.at_keyword("false"):
            self.items.append(parser.identifier())
        else:
            self.items.append(parser.number())


def parse_constant(
    parser: TypeParser, keyword: str, type: Type | None, blobs: dict[str, Blob]
) -> Attribute:
    """The rest of a constant, after one of `CONSTANT_KEYWORDS`. `blobs` are those of its file."""
    parser.expect("<")
    if keyword == "dense":
        literal = _Literal(parser)
        return _dense(parser, literal, _closing_type(parser, type))
    if keyword == "sparse":
        return _sparse(parser, type)
    name = parser.name_or_string()
    if keyword == "opaque":
        parser.expect(",")
        content = parser.string()
        if name not in _OLD_ELIDED_DIALECTS:
            shaped = _closing_type(parser, type)
            if name == "tf":
                return OpaqueAttr("tf_type", f"<tensor_proto : {quote(content)}>", shaped)
            return OpaqueAttr(name, f"<{quote(content)}>", shaped)
        name = ELIDED
    blob = Blob(name) if name == ELIDED else blobs.setdefault(name, Blob(name))
    return ResourceAttr(_closing_type(parser, type), blob)


def number_value(parser: Scanner, literal: str, type: IntegerType | FloatType, at: int) -> int:
    """The integer, or the bits of the float, that `literal` spells."""
    if literal[0] > "9":
        if type is I1 and literal in ("true", "false"):
            return 1 if literal == "true" else 0
        raise parser.error(f"expected a number of type '{type.text}', found {clip(literal)!a}", at)
    if isinstance(type, FloatType):
        if "." in literal:
            return type.format.encode(float(literal))
        if not literal.startswith("0x"):
            raise parser.error(f"{clip(literal)} is no float: add a trailing dot", at)
        if int(literal, 16) >> type.width:
            raise parser.error(f"{clip(literal)} has too many bits for '{type.text}'", at)
        return int(literal, 16)
    if "." in literal:
        raise parser.error(f"expected an integer of type '{type.text}', found {clip(literal)}", at)
    value = int(literal, 16) if "x" in literal else int(literal)
    half = (1 << type.width) >> 1
    lowest = 0 if type.prefix == "ui" else -half
    if not lowest <= value < (half if type.prefix in ("si", "index") else 1 << type.width):
        raise parser.error(f"{clip(literal)} is out of range for '{type.text}'", at)
    return wrap_integer(value, type)


def quoted_hex(parser: Scanner) -> HexDigits | None:
    """The digits of the `"0x..."` here, left in place; or None, with nothing consumed."""
    import binascii

    start = parser.position + len('"0x')
    end = parser.text.find('"', start)
    digits = HexDigits(parser.text, start, end)
    try:
        for chunk in digits.chunks():
            binascii.a2b_hex(chunk)
    except ValueError:
        return None
    if end < 0:
        return None
    parser.move_to(end + 1)
    return digits


def _closing_type(parser: TypeParser, given: Type | None) -> ShapedType:
    parser.expect(">")
    if given is None:
        parser.expect(":")
    start = parser.position
    type = given or parser.type()
    if not isinstance(type, ShapedType) or type.element_count is None:
        raise parser.error(f"a constant needs a static shape, not '{clip(type.text)}'", start)
    return type


def _dense(parser: Scanner, literal: _Literal, type: ShapedType) -> DenseAttr | DenseStringsAttr:
    is_numeric = isinstance(type.element, (IntegerType, FloatType, ComplexType))
    if literal.hex is not None:
        if is_numeric:
            return _from_hex(parser, literal.hex, type)
        return DenseStringsAttr(type, ["0x" + "".join(literal.hex.chunks())])
    items, start = literal.items, literal.start
    if literal.shape and literal.shape != list(type.shape or ()):
        raise parser.error(f"elements of shape {literal.shape} do not fit '{type.text}'", start)
    if not items and type.element_count:
        raise parser.error(f"found no elements for '{type.text}'", start)
    strings = [item[1:] for item in items if item[0] == '"']
    if not is_numeric:
        if len(strings) != len(items):
            raise parser.error(f"the elements of '{clip(type.text)}' must be strings", start)
        return DenseStringsAttr(type, strings)
    if strings:
        raise parser.error('expected numbers, or "0x" and pairs of hexadecimal digits', start)
    if 2 * literal.complex_count != (len(items) if isinstance(type.element, ComplexType) else 0):
        raise parser.error("(real, imaginary) pairs go with complex types, and only those", start)
    scalar = scalar_type(type.element)
    return dense_numbers(type, [number_value(parser, item, scalar, start) for item in items])


def _from_hex(parser: Scanner, digits: HexDigits, type: ShapedType) -> DenseAttr:
    size, count = storage_size(type.element) or 0, type.element_count or 0
    found = digits.byte_count
    is_packed = type.element is I1 and count > 1 and found == (count + 7) // 8
    if not size or (found != size and found != size * count and not is_packed):
        message = f"{found} bytes do not fit '{type.text}', which takes {size * count}"
        raise parser.error(message, digits.start - len('"0x'))
    if type.element is I1:
        data = digits.decode()
        flags = _unpack_bits(data, count) if is_packed else bytes([min(byte, 1) for byte in data])
        if flags != data:
            return dense_attr(type, flags)
    return payload_attr(type, digits)


def _unpack_bits(packed: bytes, count: int) -> bytes:
    """A byte for each of the first `count` bits."""
    bits = format(int.from_bytes(packed, "little"), f"0{8 * len(packed)}b")[::-1][:count]
    return bits.encode().translate(bytes.maketrans(b"01", b"\0\1"))


def _sparse(parser: TypeParser, given: Type | None) -> SparseAttr:
    indices = values = _Literal(parser)
    if not parser.at(">"):
        parser.expect(",")
        values = _Literal(parser)
    type = _closing_type(parser, given)
    shape = type.shape or ()
    count = indices.shape[0] if indices.shape else len(indices.items)
    index_type = tensor_type(indices.shape if count and indices.shape else (count, len(shape)), I64)
    positions = _dense(parser, indices, index_type)
    assert isinstance(positions, DenseAttr)
    numbers = positions.integers()
    if len(numbers) != count * len(shape) or any(
        not 0 <= index < (shape[at % len(shape)] or 0) for at, index in enumerate(numbers)
    ):
        raise parser.error(f"these are not indices into '{type.text}'", indices.start)
    return SparseAttr(type, positions, _dense(parser, values, tensor_type((count,), type.element)))
