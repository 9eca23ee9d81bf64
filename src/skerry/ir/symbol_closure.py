"""Which symbols an op needs, directly and transitively, and erasing those that nothing needs."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.captures import blocks_in
from skerry.ir.core import Module, Operation
from skerry.ir.records import SYMBOL_TABLE
from skerry.ir.symbols import (
    SymbolTables,
    enclosing_table,
    replace_symbol_references,
    symbol_name,
    symbol_references,
    visibility,
)


def modules_in(root: Module) -> list[Module]:
    """`root` and the modules inside it, each before those that it holds."""
    return [root, *[op for op in root.descendants() if isinstance(op, Module)]]


def ops_in_scope(op: Operation) -> list[Operation]:
    """`op` and the ops inside it that look symbols up where it does: none in a nested module."""
    found: list[Operation] = []
    _collect_scope(op, found)
    return found


def symbols_named_by(op: Operation, tables: SymbolTables) -> list[Operation]:
    """The symbol of each reference in the attributes of `op`, after the modules on its path."""
    references = symbol_references(op.attrs) if op.attrs.entries else None
    if not references:
        return []
    # The outermost module has only itself to refer to.
    scope = enclosing_table(op) or op
    found: list[Operation] = []
    for reference in references:
        parent = scope
        for name in reference.path:
            symbol = tables.of(parent).get(name) if parent.record.has(SYMBOL_TABLE) else None
            if symbol is None:
                break
            found.append(symbol)
            parent = symbol
    return found


def referenced_symbols(op: Operation, tables: SymbolTables) -> list[Operation]:
    """The symbols that `op` and the ops inside it name, once for each reference."""
    return [symbol for user in ops_in_scope(op) for symbol in symbols_named_by(user, tables)]


def reachable_symbols(
    roots: Iterable[Operation], tables: SymbolTables, *, ignored: Container[Operation] = ()
) -> list[Operation]:
    """The symbols that a chain of one or more references leads to from `roots`, nearest first.

    References in the attributes of `ignored` ops do not count.
    """
    visited = list(roots)
    seen = set(visited)
    reached: dict[Operation, None] = {}
    for op in visited:  # The list grows as we go.
        users = [user for user in ops_in_scope(op) if user not in ignored]
        for symbol in [named for user in users for named in symbols_named_by(user, tables)]:
            reached[symbol] = None
            if symbol not in seen:
                seen.add(symbol)
                visited.append(symbol)
    return list(reached)


def is_hidden(symbol: Operation, root: Operation) -> bool:
    """Whether `symbol` is one that no op outside `root` can name."""
    if symbol_name(symbol) is None:
        return False
    stated = visibility(symbol)
    is_root_nameable = root.parent is not None and symbol_name(root) is not None
    return stated == "private" or (stated == "nested" and not is_root_nameable)


def erase_unreachable(root: Module, may_erase: Callable[[Operation], bool]) -> None:
    """Erase the symbols, at any depth, that `may_erase` allows and that no other op reaches."""
    members = [op for module in modules_in(root) for op in module.body.ops]
    candidates = {op: None for op in members if may_erase(op)}
    if not candidates:
        return
    roots = [root, *[op for op in members if op not in candidates]]
    needed = set(reachable_symbols(roots, SymbolTables()))
    for op in candidates:
        if op not in needed and not op.is_erased:
            op.erase()


def _collect_scope(op: Operation, found: list[Operation]) -> None:
    found.append(op)
    if op.has_regions and not op.record.has(SYMBOL_TABLE):
        for region in op.regions:
            for block in blocks_in(region):
                for inner in block.ops:
                    _collect_scope(inner, found)


def rename_symbols(ops: Sequence[Operation], names: Mapping[str, str]) -> None:
    """Give the symbols among `ops` new `names`, and make all in their scope follow."""

    def change(reference: SymbolRef) -> SymbolRef:
        return SymbolRef(names.get(reference.path[0], reference.path[0]), *reference.path[1:])

    for op in ops:
        for user in ops_in_scope(op):
            replace_symbol_references(user, change)
        name = symbol_name(op) or ""
        if name in names:
            op.set_attr("sym_name", StringAttr(names[name]))
