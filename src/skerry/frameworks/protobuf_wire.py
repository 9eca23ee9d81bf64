"""Fields of protocol buffers, in the wire format. A message is its fields, one after another.

TensorFlow's message classes cannot be had without importing all of it, which takes longer than
writing a large graph. This way equal attributes are also encoded just once.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping

from skerry.ir.strings import to_bytes

_BYTES = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    if 0 <= value < 0x80:
        return _BYTES[value]
    value &= (1 << 64) - 1
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def int_field(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def float_field(number: int, value: float) -> bytes:
    return varint(number << 3 | 5) + struct.pack("<f", value)


def bytes_field(number: int, *parts: bytes) -> bytes:
    """Bytes, packed numbers or a message, made of `parts`."""
    return b"".join((varint(number << 3 | 2), varint(sum(map(len, parts))), *parts))


def string_field(number: int, text: str) -> bytes:
    return bytes_field(number, to_bytes(text))


def map_field(number: int, entries: Mapping[str, bytes]) -> bytes:
    """A map from strings to bytes or messages."""
    return b"".join(
        [bytes_field(number, string_field(1, k), bytes_field(2, v)) for k, v in entries.items()]
    )
