"""Symbols: ops with a `sym_name`, the tables that hold them, and references to them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final, final

from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, OpaqueAttr, StringAttr, SymbolRef
from skerry.ir.core import Operation
from skerry.ir.records import SYMBOL_TABLE
from skerry.ir.strings import unescape

_STRING: Final = r'"(?:[^"\\]|\\.)*"'
_NAME: Final = rf"@(?:[A-Za-z_][\w$.]*|{_STRING})"
_STRING_OR_REFERENCE: Final = rf"{_STRING}|({_NAME}(?:::{_NAME})*)"


@final
class SymbolTable:
    """The symbols directly in a module. It stays true if they are added and erased through it."""

    def __init__(self, module: Operation) -> None:
        self.module = module
        self._symbols: dict[str, Operation] = {}
        self._next_suffix: dict[str, int] = {}
        for op in module.body.ops:
            name = symbol_name(op)
            if name is not None:
                self._symbols.setdefault(name, op)

    def __contains__(self, name: str) -> bool:
        return name in self._symbols

    def get(self, name: str) -> Operation | None:
        return self._symbols.get(name)

    def unique_name(self, wanted: str) -> str:
        """`wanted` if it is free, else `wanted_N` with the next free N."""
        name = wanted
        while name in self._symbols:
            suffix = self._next_suffix.get(wanted, 0)
            self._next_suffix[wanted] = suffix + 1
            name = f"{wanted}_{suffix}"
        return name

    def insert(self, symbol: Operation, before: Operation | None = None) -> str:
        """Put `symbol` in the module, renamed if its name is taken. Returns its name."""
        wanted = symbol.attr("sym_name", StringAttr).value
        name = wanted if self._symbols.get(wanted) is symbol else self.unique_name(wanted)
        if name != wanted:
            symbol.set_attr("sym_name", StringAttr(name))
        self.module.body.insert(symbol, before)
        self._symbols[name] = symbol
        return name

    def detach(self, symbol: Operation) -> None:
        del self._symbols[symbol.attr("sym_name", StringAttr).value]
        symbol.detach()

    def erase(self, symbol: Operation) -> None:
        self.detach(symbol)
        symbol.erase()

    def __repr__(self) -> str:
        return f"<SymbolTable of {len(self._symbols)} symbols>"


@final
class SymbolTables:
    """The tables of any number of modules, each built when it is first needed."""

    def __init__(self) -> None:
        self._tables: dict[Operation, SymbolTable] = {}

    def of(self, module: Operation) -> SymbolTable:
        table = self._tables.get(module)
        if table is None:
            table = self._tables[module] = SymbolTable(module)
        return table

    def around(self, op: Operation) -> SymbolTable:
        """The table of the nearest module around `op`."""
        module = enclosing_table(op)
        if module is None:
            raise op.error("is in no module")
        return self.of(module)

    def resolve(self, user: Operation, reference: SymbolRef) -> Operation | None:
        """The symbol that `reference` means in an attribute of `user`."""
        found = enclosing_table(user)
        for name in reference.path:
            if found is None or not found.record.has(SYMBOL_TABLE):
                return None
            found = self.of(found).get(name) if found.regions and found.regions[0].blocks else None
        return found


def symbol_name(op: Operation) -> str | None:
    return op.string_attr("sym_name")


def visibility(symbol: Operation) -> str:
    """One of "public", "private" and "nested"."""
    return symbol.string_attr("sym_visibility") or "public"


def enclosing_table(op: Operation) -> Operation | None:
    parent = op.parent
    while parent is not None and not parent.record.has(SYMBOL_TABLE):
        parent = parent.parent
    return parent


def symbol_references(attribute: Attribute) -> list[SymbolRef]:
    """The references in `attribute` at any depth, those in dialect attributes too."""
    if isinstance(attribute, SymbolRef):
        return [attribute]
    if not attribute.bulky and "@" not in attribute.text:
        return []
    found: list[SymbolRef] = []

    def note(reference: SymbolRef) -> SymbolRef:
        found.append(reference)
        return reference

    map_symbol_references(attribute, note)
    return found


def replace_symbol_references(op: Operation, change: Callable[[SymbolRef], SymbolRef]) -> None:
    """Apply `change` to each reference in the attributes of `op` itself."""
    changed = map_symbol_references(op.attrs, change)
    if changed is not op.attrs:
        assert isinstance(changed, DictAttr)
        op.attrs = changed


def map_symbol_references(
    attribute: Attribute, change: Callable[[SymbolRef], SymbolRef]
) -> Attribute:
    """`attribute` with `change` applied to each reference: the same object if none changed."""
    if not attribute.bulky and "@" not in attribute.text:
        return attribute
    mapped = attribute
    if isinstance(attribute, SymbolRef):
        mapped = change(attribute)
    elif isinstance(attribute, ArrayAttr):
        mapped = ArrayAttr(
            [map_symbol_references(element, change) for element in attribute.elements]
        )
    elif isinstance(attribute, DictAttr):
        entries = attribute.entries.items()
        changed = {name: map_symbol_references(value, change) for name, value in entries}
        mapped = DictAttr(changed, attribute.properties)
    elif isinstance(attribute, OpaqueAttr) and attribute.text.startswith("#"):
        mapped = OpaqueAttr(attribute.name, _map_in_text(attribute.body, change), attribute.type)
    return attribute if mapped == attribute else mapped


def _map_in_text(text: str, change: Callable[[SymbolRef], SymbolRef]) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        names = [name[1:] for name in re.findall(_NAME, found[1])]
        old = SymbolRef(*[unescape(name[1:-1]) if name[0] == '"' else name for name in names])
        new = change(old)
        return found[0] if new == old else new.text

    return re.sub(_STRING_OR_REFERENCE, replace, text)
