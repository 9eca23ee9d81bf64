"""The parser's fast path. Dumps repeat themselves, so each distinct line is parsed only twice.

A line's key is its text without value names and location alias. When a key comes up again, the
real parser reads it with made-up names, and the result becomes a recipe. Whatever is unusual about
a line, an error included, is left to the ordinary path.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from skerry.ir.core import Block, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.limits import MAX_NESTING
from skerry.ir.locations import Source
from skerry.ir.types import Type
from skerry.syntax.recipes import Recipe
from skerry.syntax.scanner import is_digit

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser

# Laxer than the grammar, and twice as quick: an operand must be found, and a result is checked.
_split_at_names: Final = re.compile(r"(%[A-Za-z0-9$._#-]+)").split
_LONGEST_LINE: Final = 2000
# After this many misses in a row, only some lines are tried, until one of them hits.
_PATIENCE: Final = 500
_PROBE_INTERVAL: Final = 11
_ALIAS_OPENING: Final = " loc(#"
_NEXT_STATEMENT: Final = "\n%next"


@final
class _KnownLine:
    """The recipe for a key, with what the names on its line must be."""

    def __init__(
        self, recipe: Recipe, group_sizes: list[int], types: list[Type], depth: int
    ) -> None:
        self.recipe = recipe
        self.group_sizes = group_sizes
        self.operand_types = types
        self.depth = depth


@final
class LineCache:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._known: dict[str, _KnownLine] = {}
        self._sightings: dict[str, int] = {}
        self._misses = 0

    def statement(self, block: Block) -> bool:
        """Read the op here into `block` if it fills a known line. If not, consume nothing."""
        self._misses += 1
        if self._misses > _PATIENCE and self._misses % _PROBE_INTERVAL:
            return False
        parser = self._parser
        text, start, previous_end = parser.text, parser.position, parser.token_end
        end = text.find("\n", start, start + _LONGEST_LINE)
        if end < 0:
            return False
        if ord(text[end - 1]) == 13:
            end -= 1
        alias = self._trailing_alias(start, end)
        op_end = end if alias is None else end - len(alias) - len(" loc()")
        parts: list[str] = _split_at_names(text[start:op_end])
        key = "%".join(parts[::2])
        known = self._known.get(key) or self._learn(key, parts)
        if known is None or 2 * (len(known.group_sizes) + len(known.operand_types)) + 1 != len(
            parts
        ):
            return False
        operands = self._operands(known, parts)
        if operands is None or parser.depth + known.depth > MAX_NESTING:
            return False
        parser.move_to(end)
        if not self._at_next_statement():
            parser.move_to(previous_end)
            return False
        self._misses = 0
        op = known.recipe.make(operands, parser.source, start, alias)
        block.append(op)
        self._name_results(op, known, parts)
        if alias is not None:
            parser.awaited_locations.setdefault(alias, end - len(alias) - 1)
        return True

    def _trailing_alias(self, start: int, end: int) -> str | None:
        text = self._parser.text
        if ord(text[end - 1]) != 41:
            return None
        opening = text.rfind(_ALIAS_OPENING, start, end)
        if opening < 0:
            return None
        name = text[opening + len(_ALIAS_OPENING) : end - 1]
        return "#" + name if name.isascii() and name.isidentifier() else None

    def _operands(self, known: _KnownLine, parts: list[str]) -> list[Value] | None:
        visible = self._parser.values.visible
        at = 1
        for _ in known.group_sizes:
            if not _is_result_name(parts[at]):
                return None
            at += 2
        operands = []
        for type in known.operand_types:
            value = visible.get(parts[at])
            if value is None:
                value = visible.get(parts[at].removesuffix("#0"))
            if value is None or value.type is not type:
                return None
            operands.append(value)
            at += 2
        return operands

    def _at_next_statement(self) -> bool:
        """Whether what follows cannot be more of the op, as a `loc` on a line of its own is."""
        parser = self._parser
        if parser.at("%") or parser.at('"') or parser.at("}") or parser.at("^"):
            return True
        word = parser.peek_identifier()
        return "." in word or word == "return"

    def _name_results(self, op: Operation, known: _KnownLine, parts: list[str]) -> None:
        names = self._parser.values
        first, at = 0, 1
        for size in known.group_sizes:
            if size == 1:
                names.define(parts[at], op.result_at(first), op.offset)
            else:
                names.define_group(parts[at], op.results[first : first + size], op.offset)
            first += size
            at += 2

    def _learn(self, key: str, parts: list[str]) -> _KnownLine | None:
        sightings = self._sightings[key] = self._sightings.get(key, 0) + 1
        if sightings != 2 or key.count("%") != len(parts) // 2:
            return None
        names = [f"%v{index}" for index in range(len(parts) // 2)]
        model = parts.copy()
        model[1::2] = names
        try:
            known = self._parse_model("".join(model), names)
        except Error:
            return None
        if known is not None:
            self._known[key] = known
        return known

    def _parse_model(self, line: str, names: list[str]) -> _KnownLine | None:
        from skerry.syntax.parser import Parser

        parser = Parser(Source("", line + _NEXT_STATEMENT), self._parser.definitions, False)
        parser.known_tensors = self._parser.known_tensors
        block = Block()
        parser.statement(block)
        op = block.first
        # A form that would read on into a following `%name` cannot be cut off at its line.
        if op is None or parser.token_end != len(line) or parser.unshareable:
            return None
        defined = [name for name, _ in parser.result_names]
        awaited = parser.values.awaited
        used = names[len(defined) :]
        if op.written_location is not None or defined != names[: len(defined)]:
            return None
        if set(used) != set(awaited) or any(len(each.blocks) != 1 for each in op.regions):
            return None
        recipe = Recipe(op, {awaited[name]: index for index, name in enumerate(used)})
        sizes = [size for _, size in parser.result_names]
        return _KnownLine(recipe, sizes, [awaited[name].type for name in used], parser.deepest)


def _is_result_name(name: str) -> bool:
    """A name that starts with a digit has only digits, and none has a result number."""
    is_number = is_digit(ord(name[1]))
    for at in range(1, len(name)):
        code = ord(name[at])
        if code == ord("#") or (is_number and not is_digit(code)):
            return False
    return True
