"""Reading locations. A dump has several aliases for each op, so they are built only on demand."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from skerry.ir.diagnostics import clip
from skerry.ir.limits import MAX_NESTING
from skerry.ir.locations import UNKNOWN_LOCATION, Location
from skerry.ir.strings import quote
from skerry.syntax.scanner import STRING, is_digit

if TYPE_CHECKING:
    from skerry.syntax.attribute_parser import AttributeParser

_ALIAS: Final = r"(#loc[0-9]*+)"
_USUAL_DEFINITION: Final = (
    rf"{_ALIAS} = loc\((?:"
    rf"{STRING}(?:\({_ALIAS}\)|:[0-9]{{1,9}}:[0-9]{{1,9}}(?: to [0-9]{{0,9}}:[0-9]{{1,9}})?)?"
    rf"|fused\[{_ALIAS}, {_ALIAS}\]|callsite\({_ALIAS} at {_ALIAS}\)"
    r")\)\s*+"
)


@final
class LocationAliases:
    """The `#name = loc(...)` lines of a file. Checked when read, built when asked for."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._unbuilt: list[int] = []
        self._next_unbuilt = 0
        self._built: dict[str, Location] = {}
        self._interned: dict[Location, Location] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def skip_usual_definitions(self, parser: AttributeParser) -> bool:
        """Note the valid definitions here that are spelled as MLIR prints. Were there any?"""
        match = re.compile(_USUAL_DEFINITION).match
        position = parser.position
        while True:
            found = match(parser.text, position)
            if found is None or not self._admit(found.groups()):
                break
            self._unbuilt.append(position)
            position = found.end()
        if position == parser.position:
            return False
        parser.move_to(position)
        return True

    def define(self, name: str, location: Location) -> None:
        self._names.add(name)
        self._built[name] = location

    def resolve(self, parser: AttributeParser, name: str) -> Location:
        """The location of a defined alias. `parser` is borrowed, and put back where it was."""
        if name not in self._built:
            resume = parser.token_end
            # In file order, so that whatever a definition refers to is already built.
            while name not in self._built:
                parser.move_to(self._unbuilt[self._next_unbuilt])
                defined = parser.sigil_name("#", "an alias")
                parser.expect("=")
                self._built[defined] = self.parse_wrapped(parser)
                self._next_unbuilt += 1
            parser.move_to(resume)
        return self._built[name]

    def parse_wrapped(self, parser: AttributeParser) -> Location:
        """`loc(...)`."""
        parser.expect_keyword("loc")
        parser.expect("(")
        location = self.parse(parser)
        parser.expect(")")
        return location

    def parse(self, parser: AttributeParser) -> Location:
        """What stands inside `loc(...)`."""
        start = parser.position
        parser.enter()
        location = self._location(parser)
        parser.leave()
        if location.depth > MAX_NESTING:
            raise parser.error(f"this location is nested more than {MAX_NESTING} deep", start)
        return self._interned.setdefault(location, location)

    def _admit(self, aliases: tuple[str | None, ...]) -> bool:
        """Define the first of `aliases`, if it is new and the others are not."""
        defined = None
        for alias in aliases:
            if alias is not None and (alias in self._names) == (defined is None):
                return False
            defined = defined or alias
        self._names.add(defined or "")
        return True

    def _location(self, parser: AttributeParser) -> Location:
        start = parser.position
        if parser.at("#"):
            name = parser.sigil_name("#", "a location")
            if name not in self._names:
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

    def _file_or_name(self, parser: AttributeParser) -> Location:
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

    def _fused(self, parser: AttributeParser) -> Location:
        opening = "fused["
        if parser.accept("<"):
            opening = f"fused<{parser.attribute().text}>["
            parser.expect(">")
        children = []
        more = parser.list_starts("[", "]")
        while more:
            children.append(self.parse(parser))
            more = parser.list_continues("]")
        if not children:
            return Location((opening + "]",))
        return Location((opening, *[", "] * (len(children) - 1), "]"), tuple(children))
