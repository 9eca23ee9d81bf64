"""Reading the small protocol buffers that TPU graphs keep in string attributes.

The passes that need them run without TensorFlow, and so without its message classes.
"""

from __future__ import annotations

from collections import defaultdict

from skerry.ir.strings import to_bytes

_VARINT, _DELIMITED = 0, 2


class Message:
    """The fields of a message of integers and messages. Other data raises `ValueError`."""

    def __init__(self, data: str | bytes) -> None:
        data = to_bytes(data) if isinstance(data, str) else data
        self._fields: dict[int, list[int | bytes]] = defaultdict(list)
        position = 0
        while position < len(data):
            tag, position = _varint(data, position)
            value, position = _varint(data, position)
            number, kind = divmod(tag, 8)
            if number and kind == _VARINT:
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
                value, position = _varint(item, position)
                found.append(value)
        return found

    def integer(self, number: int) -> int:
        return (self.integers(number) or [0])[-1]

    def messages(self, number: int) -> list[bytes]:
        return [item for item in self._fields[number] if isinstance(item, bytes)]


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for offset, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * offset
        if byte < 0x80:
            return value, start + offset + 1
    raise ValueError("a number does not end")
