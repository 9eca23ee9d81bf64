"""A module of its own around some ops, to run them, lower them or save them apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr, StringAttr
from skerry.ir.captures import captured_values
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.functions import create_function, create_return, is_function
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import rename_symbols
from skerry.ir.symbols import SymbolTable, symbol_name
from skerry.ir.types import function_type


def copy_ops(ops: Sequence[Operation], body: Block, copies: dict[Value, Value]) -> None:
    """Append copies of `ops` to `body`. `copies` replaces values, and gains those that are made.

    Of the other values that they take from outside, a constant is copied too, and any other
    becomes a new argument of `body`.
    """
    for value in captured_values(ops):
        if value in copies:
            continue
        if value.op is not None and value.op.record.has(CONSTANT):
            body.append(value.op.clone(copies))
        else:
            copies[value] = body.add_arguments([value.type])[0]
    for op in ops:
        body.append(op.clone(copies))


def function_returning(
    body: Block,
    results: Sequence[Value],
    name: str = "main",
    attrs: Mapping[str, Attribute] | None = None,
    origin: Operation | None = None,
) -> Operation:
    """A detached function of the unfinished `body`."""
    body.append(create_return(results, origin))
    type = function_type([value.type for value in body.arguments], body.terminator.operand_types)
    return create_function(name, type, Region(body), attrs, origin)


def standalone_module(
    entry: Operation,
    symbols: Iterable[Operation] = (),
    attrs: DictAttr = NO_ATTRIBUTES,
    *,
    keep_visibility: bool = False,
) -> Module:
    """A module of the detached function `entry`, and of copies of the `symbols` that it needs.

    Their functions become private. One with the name of `entry` gets another, and whatever named
    it, in `entry` too, still means that symbol.
    """
    module = Module(attrs)
    body = module.add_region(Region(Block())).entry
    for symbol in symbols:
        copy = symbol.clone()
        if is_function(copy) and not keep_visibility:
            copy.set_attr("sym_visibility", StringAttr("private"))
        body.append(copy)
    name, table = symbol_name(entry) or "", SymbolTable(module)
    if name in table:
        rename_symbols([entry, *body.ops], {name: table.unique_name(name)})
        entry.set_attr("sym_name", StringAttr(name))
    body.insert(entry, body.first)
    return module
