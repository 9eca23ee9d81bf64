"""Reading attributes, aliases, and the types and attributes of dialects."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from skerry.ir import types
from skerry.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRef,
    TypeAttr,
)
from skerry.ir.diagnostics import clip
from skerry.ir.elements import ELIDED, Blob, ResourceAttr
from skerry.ir.limits import MAX_ALIAS_EXPANSION
from skerry.ir.locations import Source
from skerry.ir.records import load_dialect
from skerry.ir.types import F64, I64, FloatType, IntegerType, Type
from skerry.syntax.constant_parser import CONSTANT_KEYWORDS, number_value, parse_constant
from skerry.syntax.location_parser import LocationAliases
from skerry.syntax.scanner import STRING
from skerry.syntax.type_parser import TypeParser

_BODY_TOKEN: Final = rf'{STRING}|->|[<>]=|[<>()\[\]{{}}"]|[#!][A-Za-z_][\w$-]*+(?![.<])|\s+'
_CLOSING: Final = {"<": ">", "(": ")", "[": "]", "{": "}"}
_KEPT_AS_TEXT: Final = ("affine_map", "affine_set", "strided")
_ALIAS_STEMS: Final = {
    "affine_map": "map",
    "affine_set": "set",
    "ml_program.extern": "extern",
    "sparse_tensor.encoding": "sparse",
}
_LONGEST_REMEMBERED: Final = 400


class Definitions:
    """What a file defines for all its ops: aliases and resource blobs."""

    def __init__(self, source: Source) -> None:
        self.types: dict[str, Type] = {}
        self.attributes: dict[str, Attribute] = {}
        self.depths: dict[str, int] = {}
        self.locations = LocationAliases(source)
        self.blobs: dict[str, Blob] = {}
        self.expansion_left = MAX_ALIAS_EXPANSION + 100 * len(source.text)


class AttributeParser(TypeParser):
    """Adds attributes to the type parser.

    `unshareable` counts what was read that two ops must not share, such as elided constants.
    """

    def __init__(self, source: Source, definitions: Definitions) -> None:
        super().__init__(source)
        self.definitions = definitions
        self.unshareable = 0
        self._known_dictionaries: dict[str, DictAttr] = {}

    def attribute(self, type: Type | None = None) -> Attribute:
        """Any attribute. Given its `type`, no `: type` is read after it."""
        self.enter()
        parsed = self._attribute(type)
        self.leave()
        return parsed

    def attribute_text(self) -> str:
        return self.attribute().text

    def dictionary(self) -> DictAttr:
        start = self.position
        end = self.text.find("}", start, start + _LONGEST_REMEMBERED) + 1
        spelling = self.text[start:end]
        known = self._known_dictionaries.get(spelling)
        if known is not None:
            self.move_to(end)
            return known
        unshareable = self.unshareable
        parsed = DictAttr(self.entries("{", "}"))
        if self.token_end == end and self.unshareable == unshareable:
            self._known_dictionaries[spelling] = parsed
        return parsed

    def entries(self, opening: str, closing: str) -> dict[str, Attribute]:
        """A bracketed list of `name = attribute`, in the order written."""
        entries: dict[str, Attribute] = {}
        more = self.list_starts(opening, closing)
        while more:
            start = self.position
            name = self.name_or_string("an attribute name")
            if not name or name in entries:
                problem = f"duplicate key '{clip(name)}'" if name else "empty key"
                raise self.error(f"{problem} in dictionary attribute", start)
            entries[name] = self.attribute() if self.accept("=") else UNIT
            more = self.list_continues(closing)
        return entries

    def symbol_reference(self) -> SymbolRef:
        path = [self.symbol_name()]
        while self.accept("::"):
            path.append(self.symbol_name())
        return SymbolRef(*path)

    def optional_type(self, given: Type | None = None) -> Type | None:
        """`given`, or else the type after a colon, if there is one."""
        return self.type() if given is None and self.accept(":") else given

    def dialect_type(self) -> Type:
        start = self.position
        name = self.sigil_name("!", "a type")
        if self._is_alias(name):
            aliased = self.definitions.types.get(name)
            if aliased is None:
                raise self.error(f"undefined type alias '{clip(name)}'", start)
            self._account_for_alias(name, len(aliased.text))
            return aliased
        read = type_reader(name[1:])
        parsed = None if read is None else read(self, name[1:])
        return parsed or types.dialect_type(name[1:], self.optional_body())

    def optional_body(self) -> str:
        """The `<...>` that touches the last token, or ""."""
        return self.body() if self.at("<") and self.position == self.token_end else ""

    def body(self) -> str:
        """The text from this bracket to its partner, on one line and with aliases expanded."""
        start = copied = self.position
        pieces: list[str] = []
        awaited: list[str] = []
        for token in re.compile(_BODY_TOKEN).finditer(self.text, start):
            text = token[0]
            # In parentheses, as in an affine set, these compare. Elsewhere they are brackets.
            if text in ("<=", ">=") and awaited[-1:] != [")"]:
                text = text[0]
            if text in _CLOSING:
                awaited.append(_CLOSING[text])
            elif not awaited or text == '"':
                break
            elif text in (">", ")", "]", "}"):
                if awaited.pop() != text:
                    raise self.error(f"unbalanced '{text}'", token.start())
                if not awaited:
                    self.move_to(token.start() + 1)
                    return "".join(pieces) + self.text[copied : self.token_end]
            elif text[0] != '"' and text != " ":
                pieces += (self.text[copied : token.start()], self._inside_body(text))
                copied = token.end()
        raise self.error("this bracket is never closed", start)

    def _inside_body(self, token: str) -> str:
        aliased = self.definitions.attributes.get(token) or self.definitions.types.get(token)
        if aliased is None:
            return " " if token.isspace() else token
        text = aliased.text
        self._account_for_alias(token, len(text))
        return text

    def _is_alias(self, name: str) -> bool:
        return "." not in name and not (self.at("<") and self.position == self.token_end)

    def _account_for_alias(self, name: str, size: int) -> None:
        """Hold an alias to the limits as if it were written out, so that none can be a bomb."""
        levels = self.definitions.depths.get(name, 0)
        self.enter(levels)
        self.leave(levels)
        self.definitions.expansion_left -= size
        if self.definitions.expansion_left < 0:
            raise self.error("aliases expand to too much text", self.token_end - len(name))

    def _attribute(self, type: Type | None) -> Attribute:
        if self.at('"'):
            return StringAttr(self.string(), self.optional_type() if type is None else None)
        if self.at_integer():
            return self._number(type)
        if self.at("["):
            elements = []
            more = self.list_starts("[", "]")
            while more:
                elements.append(self.attribute())
                more = self.list_continues("]")
            return ArrayAttr(elements)
        if self.at("{"):
            return self.dictionary()
        if self.at("@"):
            return self.symbol_reference()
        if self.at("#"):
            return self._dialect_attribute(type)
        if self.at("(") or self.at("!"):
            return TypeAttr(self.type())
        return self._keyword_attribute(type)

    def _keyword_attribute(self, type: Type | None) -> Attribute:
        start = self.position
        word = self.identifier("an attribute value")
        if word in ("true", "false", "unit"):
            return UNIT if word == "unit" else TRUE if word == "true" else FALSE
        if word in CONSTANT_KEYWORDS:
            constant = parse_constant(self, word, type, self.definitions.blobs)
            if isinstance(constant, ResourceAttr) and constant.blob.name == ELIDED:
                self.unshareable += 1
            return constant
        if word == "array":
            return self._dense_array()
        if word in _KEPT_AS_TEXT and self.at("<"):
            return self._noting_alias(OpaqueAttr(word, self.body(), sigil=""))
        if word == "distinct" and self.at("["):
            return OpaqueAttr(word, self.body() + self.optional_body(), sigil="")
        self.move_to(start)
        if word == "loc":
            location = self.definitions.locations.parse_wrapped(self)
            return OpaqueAttr("loc", f"({location.text})", sigil="")
        return TypeAttr(self.type())

    def _number(self, given: Type | None) -> Attribute:
        start = self.position
        literal = self.number()
        type = self.optional_type(given) or (F64 if "." in literal else I64)
        if isinstance(type, FloatType):
            return FloatAttr(number_value(self, literal, type, start), type)
        if isinstance(type, IntegerType):
            return IntegerAttr(number_value(self, literal, type, start), type)
        raise self.error(f"a number cannot have the type '{clip(type.text)}'", start)

    def _dense_array(self) -> DenseArrayAttr:
        self.expect("<")
        start = self.position
        type = self.type()
        if not isinstance(type, (IntegerType, FloatType)):
            raise self.error("expected an integer or float type", start)
        values = []
        more = self.accept(":")
        while more:
            start = self.position
            literal = self.number() if self.at_integer() else self.identifier("a number")
            values.append(number_value(self, literal, type, start))
            more = self.accept(",")
        self.expect(">")
        return DenseArrayAttr(values, type)

    def _dialect_attribute(self, type: Type | None) -> Attribute:
        start = self.position
        name = self.sigil_name("#", "an attribute")
        if self._is_alias(name):
            aliased = self.definitions.attributes.get(name)
            if aliased is not None:
                self._account_for_alias(name, len(aliased.text))
                return aliased
            if name in self.definitions.locations:
                location = self.definitions.locations.resolve(self, name)
                return OpaqueAttr("loc", f"({location.text})", sigil="")
            raise self.error(f"undefined attribute alias '{clip(name)}'", start)
        read = attribute_reader(name[1:])
        parsed = None if read is None else read(self, name[1:])
        if parsed is not None:
            return parsed
        body = self.optional_body()
        written_type = self.optional_type() if type is None else None
        return self._noting_alias(OpaqueAttr(name[1:], body, written_type))

    def _noting_alias(self, attribute: OpaqueAttr) -> OpaqueAttr:
        if attribute.name in _ALIAS_STEMS:
            self.source.aliased[attribute.text] = _ALIAS_STEMS[attribute.name]
        return attribute


# Where dialects say how their types and attributes read

TypeReader = Callable[[AttributeParser, str], Type | None]


AttributeReader = Callable[[AttributeParser, str], Attribute | None]


_type_readers: Final[dict[str, TypeReader]] = {}


_attribute_readers: Final[dict[str, AttributeReader]] = {}


def register_type_reader(dialect: str, read: TypeReader) -> None:
    """`read` gets the parser just after `!name`, and that name. With None, the text is kept."""
    _type_readers[dialect] = read


def register_attribute_reader(dialect: str, read: AttributeReader) -> None:
    """`read` gets the parser just after `#name`, and that name. With None, the text is kept."""
    _attribute_readers[dialect] = read


def type_reader(name: str) -> TypeReader | None:
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    return _type_readers.get(dialect)


def attribute_reader(name: str) -> AttributeReader | None:
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    return _attribute_readers.get(dialect)
