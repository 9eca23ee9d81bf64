"""Attributes: immutable values that compare by content. `elements.py` has the tensor constants."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Final, final

from skerry.ir.limits import checked_depth
from skerry.ir.strings import bare_or_quoted, quote
from skerry.ir.types import F64, I1, I64, FloatType, IntegerType, Type


class Attribute:
    """The base of all attributes. `text` is the attribute as MLIR prints it.

    A `bulky` attribute is or holds constant data whose text is made anew each time, not kept.
    """

    __slots__ = ("_text", "bulky", "depth")

    def __init__(self, text: str = "", bulky: bool = False) -> None:
        self._text = text
        self.bulky = bulky
        self.depth = 0

    @property
    def text(self) -> str:
        if self._text:
            return self._text
        text = self._spell()
        if not self.bulky:
            self._text = text
        return text

    @property
    def short_text(self) -> str:
        """The text inside an array, where `i64` and `f64` go without saying."""
        return self.text

    def _spell(self) -> str:
        raise NotImplementedError

    def _identity(self) -> object:
        """What equality and hashing look at."""
        return self.text

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Attribute) and self._identity() == other._identity()
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return self.text


@final
class IntegerAttr(Attribute):
    """An integer, or a boolean if its type is `i1`."""

    __slots__ = ("type", "value")

    def __init__(self, value: int, type: IntegerType = I64) -> None:
        super().__init__()
        self.value = value
        self.type = type

    def _spell(self) -> str:
        if self.type is I1:
            return "true" if self.value else "false"
        return f"{self.value} : {self.type.text}"

    @property
    def short_text(self) -> str:
        return str(self.value) if self.type is I64 else self.text


@final
class FloatAttr(Attribute):
    """A float, kept as its bits so that every NaN survives."""

    __slots__ = ("bits", "type")

    def __init__(self, bits: int, type: FloatType) -> None:
        super().__init__()
        self.bits = bits
        self.type = type

    @property
    def value(self) -> float:
        return self.type.format.decode(self.bits)

    def _spell(self) -> str:
        return f"{self.type.format.spell(self.bits)} : {self.type.text}"

    @property
    def short_text(self) -> str:
        implied = self.type is F64 and not self.text.startswith("0x")
        return self.text.removesuffix(" : f64") if implied else self.text


@final
class StringAttr(Attribute):
    __slots__ = ("type", "value")

    def __init__(self, value: str, type: Type | None = None) -> None:
        super().__init__()
        self.value = value
        self.type = type

    def _spell(self) -> str:
        return quote(self.value) + ("" if self.type is None else f" : {self.type.text}")


@final
class TypeAttr(Attribute):
    __slots__ = ("value",)

    def __init__(self, value: Type) -> None:
        super().__init__(value.text)
        self.value = value


@final
class SymbolRef(Attribute):
    """`@name`, or `@module::@name` with a longer `path`."""

    __slots__ = ("path",)

    def __init__(self, *path: str) -> None:
        super().__init__("::".join(["@" + bare_or_quoted(name) for name in path]))
        self.path: tuple[str, ...] = path

    @property
    def name(self) -> str:
        """The last name of the path."""
        return self.path[-1]


@final
class ArrayAttr(Attribute):
    __slots__ = ("elements",)

    def __init__(self, elements: Iterable[Attribute]) -> None:
        super().__init__()
        self.elements = tuple(elements)
        for element in self.elements:
            self.bulky = self.bulky or element.bulky
            if element.depth > self.depth:
                self.depth = element.depth
        self.depth = checked_depth(self.depth + 1, "attributes")

    def _spell(self) -> str:
        return "[" + ", ".join([element.short_text for element in self.elements]) + "]"

    def _identity(self) -> object:
        return self.elements if self.bulky else self.text


@final
class DictAttr(Attribute):
    """Named attributes. `entries` is sorted by name, and must not be changed.

    `properties` are the names that were written as an op's properties, though its record does not
    list them. They change only how the op is printed.
    """

    __slots__ = ("entries", "properties")

    def __init__(self, entries: Mapping[str, Attribute], properties: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.properties = properties
        self.entries: dict[str, Attribute] = {}
        for name in sorted(entries):
            value = entries[name]
            self.entries[name] = value
            self.bulky = self.bulky or value.bulky
            if value.depth > self.depth:
                self.depth = value.depth
        self.depth = checked_depth(self.depth + 1, "attributes")

    def get(self, name: str) -> Attribute | None:
        return self.entries.get(name)

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def updated(self, changes: Mapping[str, Attribute | None]) -> DictAttr:
        """A copy with `changes` made; None removes a name."""
        merged = {**self.entries, **changes}
        kept = {name: value for name, value in merged.items() if value is not None}
        return DictAttr(kept, self.properties)

    def _spell(self) -> str:
        return "{" + ", ".join([spell_entry(*entry) for entry in self.entries.items()]) + "}"

    def _identity(self) -> object:
        return ("dictionary", tuple(self.entries.items())) if self.bulky else self.text


@final
class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`. Floats are held as their bits."""

    __slots__ = ("type", "values")

    def __init__(self, values: Iterable[int], type: IntegerType | FloatType = I64) -> None:
        super().__init__()
        self.values = tuple(values)
        self.type = type

    def _spell(self) -> str:
        values = ", ".join([spell_number(value, self.type) for value in self.values])
        return f"array<{self.type.text}: {values}>" if values else f"array<{self.type.text}>"


@final
class OpaqueAttr(Attribute):
    """An attribute held as text: that of a dialect, an affine map, a location.

    `name` is the part before the brackets (`stablehlo.gather`, `affine_map`), without a `#`.
    """

    __slots__ = ("body", "name", "type")

    def __init__(self, name: str, body: str, type: Type | None = None, sigil: str = "#") -> None:
        super().__init__(sigil + name + body + ("" if type is None else f" : {type.text}"))
        self.name = name
        self.body = body
        self.type = type


UNIT: Final = Attribute("unit")
TRUE: Final = IntegerAttr(1, I1)
FALSE: Final = IntegerAttr(0, I1)
NO_ATTRIBUTES: Final = DictAttr({})


def bool_attr(value: bool) -> IntegerAttr:
    return TRUE if value else FALSE


def float_attr(value: float, type: FloatType) -> FloatAttr:
    return FloatAttr(type.format.encode(value), type)


def spell_entry(name: str, value: Attribute) -> str:
    return bare_or_quoted(name) if value is UNIT else f"{bare_or_quoted(name)} = {value.text}"


def spell_number(value: int, type: IntegerType | FloatType) -> str:
    """An element of a constant: an integer, or the bits of a float."""
    if isinstance(type, FloatType):
        return type.format.spell(value)
    if type is I1:
        return "true" if value else "false"
    return str(value)


def wrap_integer(value: int, type: IntegerType) -> int:
    """`value` as `type` holds it. MLIR reads a signless integer as signed, `i1` aside."""
    value &= (1 << type.width) - 1
    if type.prefix != "ui" and type is not I1 and type.width and value >> type.width - 1:
        return value - (1 << type.width)
    return value
