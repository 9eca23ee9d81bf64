"""The `builtin` dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Block, Operation
from skerry.ir.records import (
    GRAPH_REGIONS,
    ISOLATED,
    NO_TERMINATOR,
    PURE,
    SYMBOL_TABLE,
    OpRecord,
    Syntax,
    register,
)
from skerry.ir.symbols import SymbolTables
from skerry.syntax.custom import OpState
from skerry.syntax.formats import format_syntax

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_SYMBOL_ATTRIBUTES = ("sym_name", "sym_visibility")


def verify_visibility(symbol: Operation) -> None:
    if "sym_visibility" in symbol.attrs:
        stated = symbol.attr("sym_visibility", StringAttr)
        if stated.value not in ("public", "private", "nested"):
            raise symbol.error(f'visibility must be "public", "private" or "nested", not {stated}')


def _parse_module(parser: Parser, state: OpState) -> None:
    if parser.at("@"):
        state.set_attr("sym_name", StringAttr(parser.symbol_name()))
    parser.optional_attrs(state, keyword=True)
    region = parser.region()
    if not region.blocks:
        region.append(Block())
    state.regions.append(region)


def _print_module(printer: Printer, op: Operation) -> None:
    name = op.string_attr("sym_name")
    if name is not None:
        printer.write(" " + SymbolRef(name).text)
    printer.write_attrs(op, ("sym_name",), keyword=True)
    printer.write(" ")
    printer.write_region(op.regions[0], arguments=False)


def _verify_module(op: Operation) -> None:
    if "sym_name" in op.attrs:
        op.attr("sym_name", StringAttr)
    verify_visibility(op)
    for name in op.attrs.entries:
        if "." not in name and name not in _SYMBOL_ATTRIBUTES:
            raise op.error(f"can only contain attributes with dialect-prefixed names, not '{name}'")


def _has_plain_body(op: Operation) -> bool:
    return len(op.regions[0].blocks) == 1 and not op.body.arguments


def _verify_module_body(op: Operation) -> None:
    if not _has_plain_body(op):
        raise op.error("must hold one block, without arguments")


def _verify_saved_model(op: Operation, tables: SymbolTables) -> None:
    if "tf_saved_model.semantics" in op.attrs:
        from skerry.dialects.tf_saved_model import verify_saved_model

        verify_saved_model(op, tables)


def _drop(state: OpState) -> None:
    state.is_dropped = True


register(
    OpRecord(
        "builtin.module",
        traits=ISOLATED | SYMBOL_TABLE | NO_TERMINATOR | GRAPH_REGIONS,
        operands=0,
        results=0,
        regions=1,
        attributes=_SYMBOL_ATTRIBUTES,
        syntax=Syntax(_parse_module, _print_module, _has_plain_body),
        default_dialect="builtin",
        verify=_verify_module,
        verify_structure=_verify_module_body,
        verify_symbols=_verify_saved_model,
    ),
    OpRecord("builtin.module_terminator", syntax=format_syntax(""), upgrade=_drop),
    OpRecord(
        "builtin.unrealized_conversion_cast",
        effects=PURE,
        syntax=format_syntax("(? $operands : $operand_types?) to $result_types$attrs"),
    ),
)
