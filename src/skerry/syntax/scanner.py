"""Tokens, read straight from the text: MLIR's grammar is too context-dependent for a token list."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.limits import MAX_NESTING
from skerry.ir.locations import Source
from skerry.ir.strings import unescape

if TYPE_CHECKING:
    from mypy_extensions import i64  # a machine word when compiled, and an int otherwise

END: Final = -1

SUFFIX_NAME: Final = r"(?:[0-9]+|[A-Za-z$._-][A-Za-z0-9$._-]*)"
"""What may follow `%` or `^`."""
STRING: Final = r'"[^"\\\n]*+(?:\\(?:[0-9A-Fa-f]{2}|[nt"\\])[^"\\\n]*+)*"'

_INTEGER: Final = re.compile(r"0x[0-9A-Fa-f]+|[0-9]+")
_FLOAT: Final = re.compile(r"[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?")
_MOST_DIGITS: Final = 1300


def is_digit(code: int) -> bool:
    return 48 <= code <= 57


def is_letter(code: int) -> bool:
    """Whether an identifier may start with this character."""
    return 97 <= code <= 122 or 65 <= code <= 90 or code == 95


def is_word_character(code: int) -> bool:
    return is_letter(code) or is_digit(code) or code == 46 or code == 36


# For each ASCII character, whether it belongs.
_DIGITS: Final = bytes([is_digit(code) for code in range(128)])
_WORD: Final = bytes([is_word_character(code) for code in range(128)])
NAME: Final = bytes([is_word_character(code) or code == 45 for code in range(128)])


def run_end(text: str, at: i64, characters: bytes) -> i64:
    """The offset of the first character from `at` on that is not among `characters`."""
    size: i64 = len(text)
    while at < size:
        code: i64 = ord(text[at])
        if code >= 128 or not characters[code]:
            break
        at += 1
    return at


def name_end(text: str, start: i64) -> i64:
    """The end of the `SUFFIX_NAME` at `start`: digits, or a word that starts with none."""
    end = run_end(text, start, _DIGITS)
    if end > start:
        return end
    return run_end(text, start, NAME)


class Scanner:
    """A position in a text, always at the start of a token. `code` is the character there.

    Methods called `accept...` and `optional...` consume nothing when they find nothing; the
    others raise `Error`.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.size = len(source.text)
        self.position = 0
        self.code = END
        self.token_end = 0
        self.depth = 0
        self.deepest = 0
        self.move_to(0)

    def move_to(self, position: i64) -> None:
        """Go to the first token at or after `position`."""
        text = self.text
        size: i64 = self.size
        self.token_end = position
        while position < size:
            code: i64 = ord(text[position])
            if code == 32 or code == 10 or code == 13 or code == 9:
                position += 1
            elif code == 47 and text.startswith("//", position):
                position = text.find("\n", position)
                if position < 0:
                    break
            else:
                self.position = position
                self.code = code
                return
        self.position = size
        self.code = END

    def code_at(self, position: i64) -> int:
        return ord(self.text[position]) if position < self.size else END

    def at(self, token: str) -> bool:
        if self.code != ord(token[0]):
            return False
        for index in range(1, len(token)):
            if self.code_at(self.position + index) != ord(token[index]):
                return False
        return True

    def accept(self, punctuation: str) -> bool:
        if not self.at(punctuation):
            return False
        self.move_to(self.position + len(punctuation))
        return True

    def expect(self, punctuation: str) -> None:
        if not self.accept(punctuation):
            raise self.expected(f"'{punctuation}'")

    def at_keyword(self, keyword: str) -> bool:
        return self.at(keyword) and not is_word_character(
            self.code_at(self.position + len(keyword))
        )

    def accept_keyword(self, keyword: str) -> bool:
        return self.at_keyword(keyword) and self.accept(keyword)

    def expect_keyword(self, keyword: str) -> None:
        if not self.accept_keyword(keyword):
            raise self.expected(f"'{keyword}'")

    def accept_match(self, pattern: re.Pattern[str]) -> str | None:
        found = pattern.match(self.text, self.position)
        if found is None:
            return None
        start = self.position
        self.move_to(found.end())
        return self.text[start : self.token_end]

    def list_starts(self, opening: str, closing: str) -> bool:
        """Consume `opening`, and say whether an element follows. If not, consume `closing`."""
        self.expect(opening)
        return not self.accept(closing)

    def list_continues(self, closing: str) -> bool:
        """After an element, consume a comma or `closing`, and say whether it was the comma."""
        if self.accept(","):
            return True
        if self.accept(closing):
            return False
        raise self.expected(f"',' or '{closing}'")

    def peek_identifier(self) -> str:
        """The identifier here, or "", without consuming it."""
        if not is_letter(self.code):
            return ""
        return self.text[self.position : run_end(self.text, self.position, _WORD)]

    def identifier(self, what: str = "an identifier") -> str:
        word = self.peek_identifier()
        if not word:
            raise self.expected(what)
        self.move_to(self.position + len(word))
        return word

    def sigil_name(self, sigil: str, what: str) -> str:
        """A name such as `%0`, `^bb1` or `#alias`, with its sigil."""
        start = self.position
        end = name_end(self.text, start + 1)
        if not self.at(sigil) or end == start + 1:
            raise self.expected(what)
        self.move_to(end)
        return self.text[start:end]

    def string(self) -> str:
        end = self.text.find('"', self.position + 1) if self.at('"') else -1
        if end >= 0:
            plain = self.text[self.position + 1 : end]
            if "\\" not in plain and "\n" not in plain:
                self.move_to(end + 1)
                return plain
        literal = self.accept_match(re.compile(STRING))
        if literal is not None:
            return unescape(literal[1:-1])
        if self.at('"'):
            raise self.error("this string has no closing quote on its line, or an unknown escape")
        raise self.expected("a string")

    def name_or_string(self, what: str = "a name") -> str:
        return self.string() if self.at('"') else self.identifier(what)

    def symbol_name(self) -> str:
        """The name in `@name` or `@"name"`."""
        if not self.accept("@"):
            raise self.expected("a symbol name such as '@main'")
        return self.name_or_string("a symbol name")

    def at_integer(self) -> bool:
        return is_digit(self.code) or (self.at("-") and not self.at("->"))

    def integer(self) -> int:
        is_negative = self.at_integer() and self.accept("-")
        start = self.position
        literal = self.accept_match(_INTEGER)
        if literal is None:
            raise self.expected("an integer")
        if len(literal) > _MOST_DIGITS:
            raise self.error("this integer is too long", start)
        value = int(literal, 16) if literal.startswith("0x") else int(literal)
        return -value if is_negative else value

    def integers(self, opening: str = "[", closing: str = "]") -> list[int]:
        values = []
        more = self.list_starts(opening, closing)
        while more:
            values.append(self.integer())
            more = self.list_continues(closing)
        return values

    def number(self) -> str:
        """The text of an integer or float literal, with its sign."""
        sign = "-" if self.at_integer() and self.accept("-") else ""
        literal = self.accept_match(_FLOAT) or self.accept_match(_INTEGER)
        if literal is None:
            raise self.expected("a number")
        if len(literal) > _MOST_DIGITS:
            raise self.error("this number is too long", self.token_end - len(literal))
        return sign + literal

    def enter(self, levels: int = 1) -> None:
        """Go deeper into something recursive. `leave` comes back."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > MAX_NESTING:
                raise self.error(f"the input is nested more than {MAX_NESTING} levels deep")

    def leave(self, levels: int = 1) -> None:
        self.depth -= levels

    def error(self, message: str, offset: int = -1) -> Error:
        return Error(Diagnostic(message, self.source, self.position if offset < 0 else offset))

    def expected(self, what: str) -> Error:
        if self.code == END:
            return self.error(f"expected {what}, but the input ends here", self.token_end)
        found = clip(self.peek_identifier() or self.text[self.position], 40)
        # What is missing at the end of a line is reported there, and not on the next.
        is_on_later_line = self.token_end > 0 and "\n" in self.text[self.token_end : self.position]
        offset = self.token_end if is_on_later_line and what.startswith("'") else self.position
        return self.error(f"expected {what}, found {found!a}", offset)
