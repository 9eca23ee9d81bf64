"""Protocol buffers in the wire format. A message is its fields, one after another.

TensorFlow's message classes cannot be had without importing all of it. The passes that read the
small messages in TPU graphs run without it, and importing takes longer than writing a large graph.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from skerry.ir.strings import to_bytes

_VARINT, _DELIMITED, _FLOAT = 0, 2, 5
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


def read_varint(data: bytes, start: int) -> tuple[int, int]:
    """The number at `start`, and where it ends: past the data, if it does not."""
    value = 0
    for offset, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * offset
        if byte < 0x80:
            return value, start + offset + 1
    return 0, len(data) + 1


def int_field(number: int, value: int) -> bytes:
    return varint(number << 3 | _VARINT) + varint(value)


def float_field(number: int, value: float) -> bytes:
    import struct

    return varint(number << 3 | _FLOAT) + struct.pack("<f", value)


def bytes_field(number: int, *parts: bytes) -> bytes:
    """Bytes, packed numbers or a message, made of `parts`."""
    return b"".join((varint(number << 3 | _DELIMITED), varint(sum(map(len, parts))), *parts))


def string_field(number: int, text: str) -> bytes:
    return bytes_field(number, to_bytes(text))


def map_field(number: int, entries: Mapping[str, bytes]) -> bytes:
    """A map from strings to bytes or messages."""
    return b"".join(
        [bytes_field(number, string_field(1, k), bytes_field(2, v)) for k, v in entries.items()]
    )


class Message:
    """The fields of a message of integers and messages. Other data raises `ValueError`."""

    def __init__(self, data: str | bytes) -> None:
        data = to_bytes(data) if isinstance(data, str) else data
        self._fields: dict[int, list[int | bytes]] = defaultdict(list)
        position = 0
        while position < len(data):
            tag, position = read_varint(data, position)
            value, position = read_varint(data, position)
            number, kind = divmod(tag, 8)
            if number and kind == _VARINT and position <= len(data):
                self._fields[number].append(value)
            elif number and kind == _DELIMITED and position + value <= len(data):
                self._fields[number].append(data[position : position + value])
                position += value
            else:
                raise ValueError("not a message of integers and messages")

    def integers(self, number: int) -> list[int]:
        """A repeated field, packed or not."""
        found = []
        for item in self._fields[number]:
            if isinstance(item, int):
                found.append(item)
                continue
            position = 0
            while position < len(item):
                value, position = read_varint(item, position)
                found.append(value)
            if position > len(item):
                raise ValueError("a number does not end")
        return found

    def integer(self, number: int) -> int:
        return (self.integers(number) or [0])[-1]

    def messages(self, number: int) -> list[bytes]:
        return [item for item in self._fields[number] if isinstance(item, bytes)]
