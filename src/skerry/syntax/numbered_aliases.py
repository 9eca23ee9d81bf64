"""A quick check of the location aliases that MLIR prints, which are most of a dump's lines.

It knows these spellings, exactly as printed, and leaves any other line to the parser:

    #loc1 = loc("name")          #loc4 = loc("file":1:2 to :9)
    #loc2 = loc("name"(#loc1))   #loc5 = loc(fused[#loc1, #loc2])
    #loc3 = loc("file":1:2)      #loc6 = loc(callsite(#loc2 at #loc3))

Compiled, it makes no strings, and is several times faster than a regular expression.
"""

from __future__ import annotations

from typing import Final, final

from skerry.syntax.scanner import is_digit

_MOST_DIGITS: Final = 9


@final
class NumberedAliases:
    """Where the location of each `#locN` is written. `#loc` counts as number 0."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._last_newline = text.rfind("\n")
        self._at = 0
        # By number, with None for no alias. A number that is too large is left to the parser.
        self._offsets: list[int | None] = []
        self._most = len(text) // len('#loc = loc("")')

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

    def read_definitions(self, start: int) -> int:
        """Read lines from `start`, and return the offset of the first that is not read."""
        # Reading stops at a newline, so it cannot pass the end of the text.
        while start < self._last_newline:
            self._at = start
            if not self._definition():
                break
            start = self._at
        return start

    def _definition(self) -> bool:
        number = self._alias()
        if not 0 <= number <= self._most or self._is_defined(number) or not self._skip(" = loc("):
            return False
        offset = self._at
        if not (self._location() and (self._skip(")\n") or self._skip(")\r\n"))):
            return False
        self._define(number, offset)
        return True

    def _define(self, number: int, offset: int) -> None:
        while len(self._offsets) <= number:
            self._offsets.append(None)
        self._offsets[number] = offset

    def _is_defined(self, number: int) -> bool:
        return 0 <= number < len(self._offsets) and self._offsets[number] is not None

    def _location(self) -> bool:
        if self._skip("callsite("):
            return self._reference(" at ") and self._reference(")")
        if self._skip("fused["):
            return self._reference(", ") and self._reference("]")
        if not self._plain_string():
            return False
        if self._skip("("):
            return self._reference(")")
        return not self._skip(":") or self._position()

    def _position(self) -> bool:
        if self._integer() < 0 or not self._skip(":") or self._integer() < 0:
            return False
        if not self._skip(" to "):
            return True
        self._integer()
        return self._skip(":") and self._integer() >= 0

    def _reference(self, following: str) -> bool:
        return self._is_defined(self._alias()) and self._skip(following)

    def _alias(self) -> int:
        if not self._skip("#loc") or ord(self._text[self._at]) == ord("0"):
            return -1
        return max(self._integer(), 0)

    def _integer(self) -> int:
        text, start = self._text, self._at
        at, value = start, 0
        while is_digit(ord(text[at])) and at - start < _MOST_DIGITS:
            value = 10 * value + ord(text[at]) - ord("0")
            at += 1
        self._at = at
        return value if at > start else -1

    def _plain_string(self) -> bool:
        if not self._skip('"'):
            return False
        text, at = self._text, self._at
        code = ord(text[at])
        while code != ord('"') and code != ord("\\") and code != ord("\n"):
            at += 1
            code = ord(text[at])
        self._at = at + 1
        return code == ord('"')

    def _skip(self, literal: str) -> bool:
        text, at = self._text, self._at
        for index in range(len(literal)):
            if ord(text[at + index]) != ord(literal[index]):
                return False
        self._at = at + len(literal)
        return True


def _number_of(name: str) -> int:
    """The number of an alias that is named as MLIR names them, or -1."""
    if not name.startswith("#loc") or len(name) > len("#loc") + _MOST_DIGITS:
        return -1
    number = 0
    for index in range(len("#loc"), len(name)):
        code = ord(name[index])
        number = 10 * number + code - ord("0")
        if not is_digit(code) or not number:
            return -1
    return number
