"""Reading a whole file: its aliases, its ops and its `{-# #-}` block."""

from __future__ import annotations

from skerry.ir.attributes import Attribute
from skerry.ir.core import Block, Module, Region
from skerry.ir.diagnostics import clip
from skerry.ir.elements import Blob
from skerry.ir.gc_pause import GcPause
from skerry.ir.locations import Location, Source
from skerry.ir.strings import quote
from skerry.ir.types import Type
from skerry.syntax.attribute_parser import Definitions
from skerry.syntax.constant_parser import quoted_hex
from skerry.syntax.parser import Parser
from skerry.syntax.scanner import END

Metadata = dict[str, dict[str, dict[str, str | bool]]]


def parse_module(source: Source, *, use_cache: bool = True) -> Module:
    """The module in `source`, unverified. Ops that are not in one module are put in one."""
    parser = Parser(source, Definitions(source), use_cache)
    block = Block()
    metadata: Metadata = {}
    with GcPause():
        while parser.code != END:
            if parser.at("#") or parser.at("!"):
                _alias_definitions(parser)
            elif parser.accept("{-#"):
                _metadata(parser, metadata)
            else:
                parser.statement(block)
        _require_all_defined(parser)
    source.resolve_alias = _LocationResolver(source, parser.definitions).resolve
    module = _as_module(block, source)
    module.metadata = metadata
    if source.complete is not None:
        source.complete(module)
    return module


def parse_type(text: str) -> Type:
    """The type that `text` spells, such as `tensor<2x?xf32>`."""
    parser = _fragment_parser(text)
    with GcPause():
        parsed = parser.type()
    _require_end(parser)
    return parsed


def parse_attribute(text: str) -> Attribute:
    """The attribute that `text` spells, such as `array<i64: 0, 1>`."""
    parser = _fragment_parser(text)
    with GcPause():
        parsed = parser.attribute()
    _require_end(parser)
    return parsed


class _LocationResolver:
    def __init__(self, source: Source, definitions: Definitions) -> None:
        self._parser = Parser(source, definitions, use_cache=False)

    def resolve(self, alias: str) -> Location:
        self._parser.depth = self._parser.deepest = 0  # an error may have left it deep
        return self._parser.definitions.locations.resolve(self._parser, alias)


def _fragment_parser(text: str) -> Parser:
    source = Source("<string>", text)
    return Parser(source, Definitions(source), use_cache=False)


def _require_end(parser: Parser) -> None:
    if parser.code != END:
        raise parser.expected("the end of the text")


def _as_module(block: Block, source: Source) -> Module:
    only = block.first
    if isinstance(only, Module) and only is block.last:
        only.detach()
        return only
    module = Module()
    module.add_region(Region(block))
    module.source = source
    module.location = Location((f"{quote(source.name)}:0:0",))
    return module


def _require_all_defined(parser: Parser) -> None:
    parser.values.require_all_defined()
    parser.blocks.require_all_defined()
    for alias, offset in parser.awaited_locations:
        if alias not in parser.definitions.locations:
            message = f"location alias '{clip(alias)}' was never defined"
            raise parser.error(message, offset)


def _alias_definitions(parser: Parser) -> None:
    definitions = parser.definitions
    if parser.at("#loc") and definitions.locations.skip_usual_definitions(parser):
        return
    start = parser.position
    is_type = parser.at("!")
    name = parser.sigil_name("!" if is_type else "#", "the name of an alias")
    if name in definitions.depths or name in definitions.locations:
        raise parser.error(f"redefinition of alias '{clip(name)}'", start)
    if "." in name:
        raise parser.error("the name of an alias may not hold a '.'", start)
    parser.expect("=")
    parser.deepest = 0
    if is_type:
        parser.accept_keyword("type")  # written until 2022
        definitions.types[name] = parser.type()
    elif parser.at_keyword("loc"):
        definitions.locations.define(name, definitions.locations.parse_wrapped(parser))
    else:
        definitions.attributes[name] = parser.attribute()
    definitions.depths[name] = parser.deepest


def _metadata(parser: Parser, metadata: Metadata) -> None:
    more_sections = not parser.accept("#-}")
    while more_sections:
        start = parser.position
        section = _key(parser)
        if section not in ("dialect_resources", "external_resources"):
            raise parser.error(f"unknown key '{clip(section)}' in file metadata", start)
        more_groups = parser.list_starts("{", "}")
        while more_groups:
            group = _key(parser)
            if section == "dialect_resources" and group == "builtin":
                _blobs(parser)
            else:
                _settings(parser, metadata.setdefault(section, {}).setdefault(group, {}))
            more_groups = parser.list_continues("}")
        more_sections = parser.list_continues("#-}")


def _key(parser: Parser) -> str:
    key = parser.name_or_string()
    parser.expect(":")
    return key


def _blobs(parser: Parser) -> None:
    more = parser.list_starts("{", "}")
    while more:
        name = _key(parser)
        start = parser.position
        digits = quoted_hex(parser) if parser.at('"0x') else None
        if digits is None or digits.byte_count < 4:
            raise parser.error(
                "expected a hexadecimal string that starts with its alignment", start
            )
        parser.definitions.blobs.setdefault(name, Blob(name)).digits = digits
        more = parser.list_continues("}")


def _settings(parser: Parser, settings: dict[str, str | bool]) -> None:
    more = parser.list_starts("{", "}")
    while more:
        name = _key(parser)
        if parser.at_keyword("true") or parser.at_keyword("false"):
            settings[name] = parser.identifier() == "true"
        else:
            settings[name] = parser.string()
        more = parser.list_continues("}")
