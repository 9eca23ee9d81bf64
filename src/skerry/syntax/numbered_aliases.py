"""A quick check of the location aliases that MLIR prints, which are most of a dump's lines.

It knows these spellings, exactly as printed, and leaves any other line to the parser:

    #loc1 = loc("name")          #loc4 = loc("file":1:2 to :9)
    #loc2 = loc("name"(#loc1))   #loc5 = loc(fused[#loc1, #loc2])
    #loc3 = loc("file":1:2)      #loc6 = loc(callsite(#loc2 at #loc3))

Compiled, it makes no strings, and is several times faster than a regular expression.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

if TYPE_CHECKING:
    from mypy_extensions import i64

_MOST_DIGITS: Final = 9
_WINDOW: Final = 1 << 14


@final
class NumberedAliases:
    """Where the location of each `#locN` is written. `#loc` counts as number 0.

    Each step of reading takes an offset and gives the next, or -1, which later steps pass on. (As
    a conditional expression, that choice would make the compiled code allocate an integer.)
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._number: i64 = 0  # of the alias that was read last
        # By number, with None for no alias. A number that is too large is left to the parser.
        self._offsets: list[int | None] = []
        self._most: i64 = len(text) // len('#loc = loc("")')

    def offset_of(self, name: str) -> int:
        """The offset of what is inside the alias's `loc(...)`, or -1 if it was not seen."""
        number = _number_of(name)
        offset = self._offsets[number] if 0 <= number < len(self._offsets) else None
        return -1 if offset is None else offset

    def note(self, name: str) -> None:
        """Let later lines refer to an alias that the parser read."""
        number = _number_of(name)
        if 0 <= number <= self._most:
            self._define(number, 0)

    def read_definitions(self, start: i64) -> i64:
        """Read some lines from `start`, and return the offset of the first that is not read."""
        # Bytes are quicker to read. With one for each character, the offsets stay the same.
        text = self._text[start : start + _WINDOW].encode("ascii", "replace")
        at: i64 = 0
        last_newline: i64 = text.rfind(b"\n")
        # Reading stops at a newline, so it cannot pass the end of the text.
        while at < last_newline:
            end = self._definition(text, at, start)
            if end < 0:
                break
            at = end
        return start + at

    def _definition(self, text: bytes, at: i64, base: i64) -> i64:
        offset = _after(text, self._alias(text, at), b" = loc(")
        number = self._number
        if offset < 0 or number > self._most or self._is_defined(number):
            return -1
        at = self._location(text, offset)
        if at < 0 or text[at] != ord(")"):
            return -1
        if text[at + 1] == ord("\r"):
            at += 1
        if text[at + 1] != ord("\n"):
            return -1
        self._define(number, base + offset)
        return at + 2

    def _define(self, number: i64, offset: i64) -> None:
        while len(self._offsets) <= number:
            self._offsets.append(None)
        self._offsets[number] = offset

    def _is_defined(self, number: i64) -> bool:
        return number < len(self._offsets) and self._offsets[number] is not None

    def _location(self, text: bytes, at: i64) -> i64:
        if text[at] == ord("c"):
            at = self._reference(text, _after(text, at, b"callsite("), b" at ")
            return self._reference(text, at, b")")
        if text[at] == ord("f"):
            at = self._reference(text, _after(text, at, b"fused["), b", ")
            return self._reference(text, at, b"]")
        at = _after_plain_string(text, at)
        if at >= 0 and text[at] == ord("("):
            return self._reference(text, at + 1, b")")
        if at >= 0 and text[at] == ord(":"):
            return self._position(text, at + 1)
        return at

    def _position(self, text: bytes, at: i64) -> i64:
        at = self._integer(text, _after(text, self._integer(text, at), b":"))
        end = _after(text, at, b" to ")
        if end < 0:
            return at
        if text[end] != ord(":"):
            end = self._integer(text, end)
        return self._integer(text, _after(text, end, b":"))

    def _reference(self, text: bytes, at: i64, following: bytes) -> i64:
        at = self._alias(text, at)
        if not self._is_defined(self._number):
            return -1
        return _after(text, at, following)

    def _alias(self, text: bytes, at: i64) -> i64:
        # Spelled out, since a line has up to three of these, and a loop takes twice as long.
        if at < 0 or text[at] != ord("#") or text[at + 1] != ord("l"):
            return -1
        if text[at + 2] != ord("o") or text[at + 3] != ord("c") or text[at + 4] == ord("0"):
            return -1
        end = self._integer(text, at + 4)
        if end < 0:
            return at + 4
        return end

    def _integer(self, text: bytes, start: i64) -> i64:
        if start < 0:
            return -1
        at = start
        value: i64 = 0
        code: i64 = text[at]
        while ord("0") <= code <= ord("9") and at - start < _MOST_DIGITS:
            value = 10 * value + code - ord("0")
            at += 1
            code = text[at]
        self._number = value
        if at == start:
            return -1
        return at


def _after(text: bytes, at: i64, literal: bytes) -> i64:
    if at < 0:
        return -1
    index: i64 = 0
    size: i64 = len(literal)
    while index < size:
        if text[at + index] != literal[index]:
            return -1
        index += 1
    return at + size


def _after_plain_string(text: bytes, at: i64) -> i64:
    if text[at] != ord('"'):
        return -1
    at += 1
    code: i64 = text[at]
    while code != ord('"') and code != ord("\\") and code != ord("\n"):
        at += 1
        code = text[at]
    if code != ord('"'):
        return -1
    return at + 1


def _number_of(name: str) -> i64:
    """The number of an alias that is named as MLIR names them, or -1."""
    if not name.startswith("#loc") or len(name) > len("#loc") + _MOST_DIGITS:
        return -1
    number: i64 = 0
    for index in range(len("#loc"), len(name)):
        code: i64 = ord(name[index])
        number = 10 * number + code - ord("0")
        if not ord("0") <= code <= ord("9") or not number:
            return -1
    return number
