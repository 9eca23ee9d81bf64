"""Reading locations. A dump has several aliases for each op, so they are built only on demand."""

from __future__ import annotations

from typing import final

from skerry.ir.diagnostics import clip
from skerry.ir.limits import MAX_NESTING
from skerry.ir.locations import UNKNOWN_LOCATION, Location, Source
from skerry.ir.strings import quote
from skerry.syntax.numbered_aliases import NumberedAliases
from skerry.syntax.scanner import is_digit
from skerry.syntax.type_parser import TypeParser


@final
class LocationAliases:
    """The `#name = loc(...)` lines of a file. Checked when read, built when asked for."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._numbered = NumberedAliases(source.text)
        self._built: dict[str, Location] = {}
        self._interned: dict[Location, Location] = {}

    def __contains__(self, name: str) -> bool:
        return self._numbered.offset_of(name) >= 0 or name in self._built

    def skip_usual_definitions(self, parser: TypeParser) -> bool:
        """Note the valid definitions here that are spelled as MLIR prints. Were there any?"""
        end = self._numbered.read_definitions(parser.position)
        if end == parser.position:
            return False
        parser.move_to(end)
        return True

    def define(self, name: str, location: Location) -> None:
        self._numbered.note(name)
        self._built[name] = location

    def resolve(self, parser: TypeParser, name: str) -> Location:
        """The location of a defined alias. `parser` is borrowed, and put back where it was."""
        location = self._built.get(name)
        if location is None:
            if parser.source is not self._source:
                # The line cache parses a copy of one line, where the file's offsets mean nothing.
                raise parser.error(f"location alias '{clip(name)}' is defined in another text")
            resume = parser.token_end
            parser.move_to(self._numbered.offset_of(name))
            location = self._built[name] = self._checked(parser)
            parser.move_to(resume)
        return location

    def parse_wrapped(self, parser: TypeParser) -> Location:
        """`loc(...)`."""
        parser.expect_keyword("loc")
        parser.expect("(")
        location = self.parse(parser)
        parser.expect(")")
        return location

    def parse(self, parser: TypeParser) -> Location:
        """What stands inside `loc(...)`."""
        parser.enter()
        location = self._checked(parser)
        parser.leave()
        return location

    def _checked(self, parser: TypeParser) -> Location:
        start = parser.position
        location = self._location(parser)
        if location.depth > MAX_NESTING:
            raise parser.error(f"this location is nested more than {MAX_NESTING} deep", start)
        return self._interned.setdefault(location, location)

    def _location(self, parser: TypeParser) -> Location:
        start = parser.position
        if parser.at("#"):
            name = parser.sigil_name("#", "a location")
            if name not in self:
                raise parser.error(f"undefined location alias '{clip(name)}'", start)
            return self.resolve(parser, name)
        if parser.at('"'):
            return self._file_or_name(parser)
        if parser.accept_keyword("unknown"):
            return UNKNOWN_LOCATION
        if parser.accept_keyword("fused"):
            return self._fused(parser)
        if not parser.accept_keyword("callsite"):
            raise parser.expected("a location")
        parser.expect("(")
        callee = self.parse(parser)
        parser.expect_keyword("at")
        caller = self.parse(parser)
        parser.expect(")")
        return Location(("callsite(", " at ", ")"), (callee, caller))

    def _file_or_name(self, parser: TypeParser) -> Location:
        text = quote(parser.string())
        if parser.accept("("):
            child = self.parse(parser)
            parser.expect(")")
            if child != UNKNOWN_LOCATION:
                return Location((text + "(", ")"), (child,))
        elif parser.accept(":"):
            text += f":{parser.integer()}"
            text += f":{parser.integer() if parser.accept(':') else 0}"
            if parser.accept_keyword("to"):
                text += f" to {parser.integer()}" if is_digit(parser.code) else " to "
                parser.expect(":")
                text += f":{parser.integer()}"
        return Location((text,))

    def _fused(self, parser: TypeParser) -> Location:
        opening = "fused["
        if parser.accept("<"):
            opening = f"fused<{parser.attribute_text()}>["
            parser.expect(">")
        children = []
        more = parser.list_starts("[", "]")
        while more:
            children.append(self.parse(parser))
            more = parser.list_continues("]")
        if not children:
            return Location((opening + "]",))
        return Location((opening, *[", "] * (len(children) - 1), "]"), tuple(children))
