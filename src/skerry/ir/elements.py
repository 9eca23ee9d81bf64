"""Tensor constants. A large one stays in the input or in a file until its values are needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final, final

from skerry.ir.attributes import Attribute, spell_number, wrap_integer
from skerry.ir.diagnostics import Error
from skerry.ir.strings import bare_or_quoted, quote
from skerry.ir.types import I1, ComplexType, FloatType, IntegerType, ShapedType, Type, storage_size

if TYPE_CHECKING:
    from skerry.ir.buffer_file import BufferFile

MOST_LISTED_ELEMENTS: Final = 100
"""MLIR prints a constant with more elements in hexadecimal."""

ELIDED: Final = "__elided__"
_PIECE: Final = 1 << 15


class Payload:
    """The bytes of a large constant, which stay where they lie and are read a piece at a time."""

    __slots__ = ()

    @property
    def byte_count(self) -> int:
        raise NotImplementedError

    def read(self, start: int, end: int) -> bytes:
        raise NotImplementedError

    def after(self, count: int) -> Payload:
        """All but the first `count` bytes."""
        raise NotImplementedError

    def equals(self, other: Payload) -> bool:
        if self is other or self.byte_count != other.byte_count:
            return self is other
        for start in range(0, self.byte_count, _PIECE):
            if not self.agrees(other, start, min(start + _PIECE, self.byte_count)):
                return False
        return True

    def agrees(self, other: Payload, start: int, end: int) -> bool:
        return self.read(start, end) == other.read(start, end)

    def decode(self) -> bytes:
        return self.read(0, self.byte_count)

    def pieces(self) -> Iterator[bytes]:
        """They are small enough to stay in the processor's cache."""
        for start in range(0, self.byte_count, _PIECE):
            yield self.read(start, min(start + _PIECE, self.byte_count))

    def chunks(self) -> Iterator[str]:
        """The hexadecimal digits of each piece."""
        for piece in self.pieces():
            yield piece.hex().upper()


@final
class HexDigits(Payload):
    """Hexadecimal digits that lie in `text[start:end]`."""

    __slots__ = ("end", "start", "text")

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text = text
        self.start = start
        self.end = end

    @property
    def byte_count(self) -> int:
        return (self.end - self.start) // 2

    def read(self, start: int, end: int) -> bytes:
        import binascii

        return binascii.a2b_hex(self.spelling(start, end))

    def spelling(self, start: int, end: int) -> str:
        return self.text[self.start + 2 * start : self.start + 2 * end]

    def after(self, count: int) -> Payload:
        return HexDigits(self.text, self.start + 2 * count, self.end)

    def agrees(self, other: Payload, start: int, end: int) -> bool:
        """Equal digits need no decoding, but others may differ only in case."""
        if isinstance(other, HexDigits) and self.spelling(start, end) == other.spelling(start, end):
            return True
        return self.read(start, end) == other.read(start, end)

    def chunks(self) -> Iterator[str]:
        for start in range(self.start, self.end, 2 * _PIECE):
            yield self.text[start : min(start + 2 * _PIECE, self.end)]


@final
class MemoryBytes(Payload):
    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        self.data = data

    @property
    def byte_count(self) -> int:
        return len(self.data)

    def read(self, start: int, end: int) -> bytes:
        return self.data[start:end]

    def after(self, count: int) -> Payload:
        return MemoryBytes(self.data[count:])


@final
class FileBytes(Payload):
    """`size` bytes from `start` in a file that nothing else can change."""

    __slots__ = ("file", "size", "start")

    def __init__(self, file: BufferFile, start: int, size: int) -> None:
        self.file = file
        self.start = start
        self.size = size

    @property
    def byte_count(self) -> int:
        return self.size

    def read(self, start: int, end: int) -> bytes:
        return self.file.read(self.start + start, end - start)

    def after(self, count: int) -> Payload:
        return FileBytes(self.file, self.start + count, self.size - count)


class ElementsAttr(Attribute):
    """The base of constants of a shaped `type`."""

    __slots__ = ("type",)

    def __init__(self, type: ShapedType, bulky: bool) -> None:
        super().__init__("", bulky)
        self.type = type

    @property
    def count(self) -> int:
        return self.type.element_count or 0

    @property
    def is_splat(self) -> bool:
        """Whether one stored element stands for all."""
        return False

    @property
    def payload(self) -> Payload:
        """The stored elements, if they are numbers that lie one after another."""
        return MemoryBytes(b"")


@final
class DenseAttr(ElementsAttr):
    """Numbers, little-endian and in whole bytes each. Make one with `dense_attr`."""

    __slots__ = ("stored",)

    def __init__(self, type: ShapedType, stored: bytes | Payload) -> None:
        super().__init__(type, False)
        self.stored = stored
        self.bulky = self.count > MOST_LISTED_ELEMENTS and not self.is_splat

    @property
    def is_splat(self) -> bool:
        stored = self.stored
        return isinstance(stored, bytes) and len(stored) == storage_size(self.type.element)

    @property
    def data(self) -> bytes:
        """The stored elements: just one if this is a splat."""
        stored = self.stored
        return stored if isinstance(stored, bytes) else stored.decode()

    @property
    def payload(self) -> Payload:
        stored = self.stored
        return MemoryBytes(stored) if isinstance(stored, bytes) else stored

    def numbers(self) -> list[int]:
        """The stored integers, or bits of floats. A complex element gives two."""
        scalar = scalar_type(self.type.element)
        size, data = (scalar.width + 7) // 8, self.data
        raw = [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
        if isinstance(scalar, IntegerType):
            return [wrap_integer(number, scalar) for number in raw]
        return raw

    def integers(self) -> list[int]:
        """Every element of a list of sizes or dimensions, with a splat expanded."""
        if self.is_splat and self.count > 1 << 20:
            raise Error(f"{self.type.text} is too large for a list of dimensions")
        return self.numbers() * (self.count if self.is_splat else 1)

    def hex_digits(self, most_listed: int | None = None) -> Payload | None:
        """The digits to print, or None for a list. That has at most `most_listed`, unless -1."""
        stored = self.stored
        if most_listed is not None and (most_listed < 0 or self.count <= most_listed):
            return None
        if isinstance(stored, HexDigits):
            return stored
        # MLIR versions differ on how booleans are packed, and all of them read a list.
        if self.type.element is I1 or (
            self.is_splat if most_listed is not None else not self.bulky
        ):
            return None
        return self.payload

    def listed_text(self) -> str:
        return f"dense<{self._listed()}> : {self.type.text}"

    def literal(self) -> str:
        """The text between `dense<` and `>`."""
        digits = self.hex_digits()
        if digits is not None:
            return f'"0x{"".join(digits.chunks())}"'
        return self._listed()

    def _listed(self) -> str:
        scalar = scalar_type(self.type.element)
        if self.type.element is I1:
            return _nest(["true" if byte else "false" for byte in self.data], self.type)
        items = [spell_number(number, scalar) for number in self.numbers()]
        if isinstance(self.type.element, ComplexType):
            items = [f"({items[at]},{items[at + 1]})" for at in range(0, len(items), 2)]
        return _nest(items, self.type)

    def _spell(self) -> str:
        return f"dense<{self.literal()}> : {self.type.text}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DenseAttr) or self.type is not other.type:
            return False
        if isinstance(self.stored, bytes) and isinstance(other.stored, bytes):
            return self.stored == other.stored
        return self.payload.equals(other.payload)

    def __hash__(self) -> int:
        stored = self.stored
        head = stored if isinstance(stored, bytes) else stored.read(0, min(64, stored.byte_count))
        return hash((self.type, head[:64]))


@final
class DenseStringsAttr(ElementsAttr):
    """Strings: all of them, or one that stands for all."""

    __slots__ = ("strings",)

    def __init__(self, type: ShapedType, strings: Sequence[str]) -> None:
        super().__init__(type, False)
        self.strings = tuple(strings[:1] if len(set(strings)) == 1 else strings)

    @property
    def is_splat(self) -> bool:
        return len(self.strings) == 1

    def literal(self) -> str:
        return _nest([quote(string) for string in self.strings], self.type)

    def _spell(self) -> str:
        return f"dense<{self.literal()}> : {self.type.text}"


@final
class SparseAttr(ElementsAttr):
    __slots__ = ("indices", "values")

    def __init__(
        self, type: ShapedType, indices: DenseAttr, values: DenseAttr | DenseStringsAttr
    ) -> None:
        super().__init__(type, False)
        self.indices = indices
        self.values = values

    def _spell(self) -> str:
        if not self.indices.count:
            return f"sparse<> : {self.type.text}"
        indices = _nest([str(index) for index in self.indices.numbers()], self.indices.type)
        return f"sparse<{indices}, {self.values.literal()}> : {self.type.text}"


@final
class Blob:
    """A named entry of `dialect_resources`: four bytes of alignment, then data."""

    __slots__ = ("digits", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.digits: Payload | None = None


@final
class ResourceAttr(ElementsAttr):
    """`dense_resource<name>`. An elided constant has its own blob, so it equals no other."""

    __slots__ = ("blob",)

    def __init__(self, type: ShapedType, blob: Blob) -> None:
        super().__init__(type, True)
        self.blob = blob

    @property
    def is_elided(self) -> bool:
        return self.blob.digits is None

    @property
    def payload(self) -> Payload:
        """The data, without its alignment."""
        digits = self.blob.digits
        return MemoryBytes(b"") if digits is None else digits.after(4)

    def to_dense(self) -> DenseAttr:
        size = self.payload.byte_count
        if size != self.count * (storage_size(self.type.element) or 0):
            raise Error(f"{self.text} has {size} bytes of data, which do not fit its type")
        if self.type.element is I1:  # These must not be printed as the digits that they came in.
            return dense_attr(self.type, self.payload.decode())
        return payload_attr(self.type, self.payload)

    def _spell(self) -> str:
        return f"dense_resource<{bare_or_quoted(self.blob.name)}> : {self.type.text}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ResourceAttr) or self.type is not other.type:
            return False
        if self.blob is other.blob or self.is_elided or other.is_elided:
            return self.blob is other.blob
        return self.payload.equals(other.payload)

    def __hash__(self) -> int:
        payload = self.payload
        head = self.blob if self.is_elided else payload.read(0, min(64, payload.byte_count))
        return hash((self.type, head))


def scalar_type(element: Type) -> IntegerType | FloatType:
    """The type of the numbers in an element: itself, or the parts of a complex."""
    scalar = element.element if isinstance(element, ComplexType) else element
    if not isinstance(scalar, (IntegerType, FloatType)) or not scalar.width:
        raise Error(f"{element.text} is not a type of numbers")
    return scalar


def dense_attr(type: ShapedType, data: bytes) -> DenseAttr:
    """The constant with these bytes, for one element or for all. Equal elements become a splat."""
    size = storage_size(type.element) or 1
    first = data[:size]
    repeats = data[size : 2 * size] == first and data == first * (len(data) // size)
    return DenseAttr(type, first if repeats else data)


def payload_attr(type: ShapedType, payload: Payload) -> DenseAttr:
    """As `dense_attr`, but the bytes of a large constant stay where they lie."""
    if (type.element_count or 0) <= MOST_LISTED_ELEMENTS:
        return dense_attr(type, payload.decode())
    first = payload.read(0, storage_size(type.element) or 1)
    step = _PIECE * len(first)
    for start in range(0, payload.byte_count, step):
        piece = payload.read(start, min(start + step, payload.byte_count))
        if piece != first * (len(piece) // len(first)):
            return DenseAttr(type, payload)
    return DenseAttr(type, first)


def dense_numbers(type: ShapedType, numbers: Sequence[int]) -> DenseAttr:
    """The constant with these integers, or bits of floats."""
    width = scalar_type(type.element).width
    size, mask = (width + 7) // 8, (1 << width) - 1
    return dense_attr(
        type, b"".join([(number & mask).to_bytes(size, "little") for number in numbers])
    )


def _nest(items: list[str], type: ShapedType) -> str:
    if len(items) <= 1:
        return "".join(items)
    for size in reversed(type.shape or ()):
        step = size or 1
        items = ["[" + ", ".join(items[at : at + step]) + "]" for at in range(0, len(items), step)]
    return items[0]
