"""The `ml_program` dialect: global variables, and functions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from skerry.dialects.builtin import verify_visibility
from skerry.dialects.func import verify_function, verify_function_body, verify_return
from skerry.ir.attributes import UNIT, StringAttr, SymbolRef, TypeAttr
from skerry.ir.core import Operation
from skerry.ir.functions import FUNCTION_ATTRIBUTES
from skerry.ir.records import (
    GRAPH_REGIONS,
    ISOLATED,
    PURE,
    TERMINATOR,
    Effect,
    OpRecord,
    Syntax,
    register,
)
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import SymbolTables, visibility
from skerry.ir.types import dialect_type
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive
from skerry.syntax.formats import RETURN_SYNTAX
from skerry.syntax.function_syntax import FUNCTION_SYNTAX
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_TOKEN: Final = dialect_type("ml_program.token")
_GLOBAL_ATTRIBUTES: Final = ("is_mutable", "sym_name", "sym_visibility", "type", "value")


def _parse_global(parser: Parser, state: OpState) -> None:
    if parser.peek_identifier() not in ("public", "private", "nested"):
        raise parser.expected("'public', 'private' or 'nested'")
    state.set_attr("sym_visibility", StringAttr(parser.identifier()))
    if parser.accept_keyword("mutable"):
        state.set_attr("is_mutable", UNIT)
    state.set_attr("sym_name", StringAttr(parser.symbol_name()))
    if parser.accept("("):
        state.set_attr("value", parser.attribute())
        parser.expect(")")
    parser.expect(":")
    state.set_attr("type", TypeAttr(parser.type()))
    parser.optional_attrs(state)


def _print_global(printer: Printer, op: Operation) -> None:
    printer.write(f" {visibility(op)} {'mutable ' if 'is_mutable' in op.attrs else ''}")
    printer.write(SymbolRef(op.attr("sym_name", StringAttr).value).text)
    value = op.attrs.get("value")
    if value is not None:
        printer.write("(")
        printer.write_attribute(value)
        printer.write(")")
    printer.write(f" : {op.attr('type', TypeAttr).text}")
    printer.write_attrs(op, _GLOBAL_ATTRIBUTES)


def _verify_global(op: Operation) -> None:
    op.attr("sym_name", StringAttr)
    op.attr("type", TypeAttr)
    verify_visibility(op)
    if "is_mutable" not in op.attrs and "value" not in op.attrs:
        raise op.error("immutable global must have an initial value")


def _find_global(op: Operation, tables: SymbolTables) -> Operation:
    """Unlike other symbols, a global may be in any module around its user."""
    reference = op.attr("global", SymbolRef)
    user: Operation | None = op
    while user is not None:
        found = tables.resolve(user, reference)
        if found is not None and found.name == "ml_program.global":
            return found
        user = user.parent
    raise op.error(f"undefined global: {reference.text}")


def _verify_access(op: Operation, tables: SymbolTables) -> None:
    variable, name = _find_global(op, tables), op.attr("global", SymbolRef).text
    is_store, is_mutable = "store" in op.name, "is_mutable" in variable.attrs
    if is_store and not is_mutable:
        raise op.error(f"cannot store to an immutable global {name}")
    if is_mutable and op.name == "ml_program.global_load_const":
        raise op.error(f"cannot load as const from mutable global {name}")
    stated = variable.attr("type", TypeAttr).value
    actual = (op.operands if is_store else op.results)[0].type
    if stated is not actual:
        raise op.error(f"global {name} has the type '{stated.text}', not '{actual.text}'")


def _name_results(op: Operation) -> list[tuple[int, str]]:
    reference = op.attrs.get("global")
    if not isinstance(reference, SymbolRef):
        return []
    if op.name == "ml_program.global_load_graph":
        return [(0, "result"), (1, "produceToken")]
    name = to_bytes(reference.name.replace(" ", "_")).decode("latin-1")
    name = re.sub(r"[^A-Za-z0-9$._-]", lambda other: f"{ord(other[0]):X}", name)
    return [(0, "_" + name if name[:1].isdigit() else name)]


def _ordering(first_token: str) -> Directive:
    """`ordering(%token, ... -> !ml_program.token)`, for the operands from `first_token` on."""

    def parse(parser: Parser, state: OpState) -> None:
        parser.expect_keyword("ordering")
        parser.expect("(")
        if parser.accept("("):
            parser.expect(")")
        state.uses += parser.uses()
        parser.expect("->")
        parser.expect(_TOKEN.text)
        parser.expect(")")

    def print(printer: Printer, op: Operation) -> None:
        tokens = printer.names(op.operands[int(first_token) :]) or "()"
        printer.write(f"ordering({tokens} -> {_TOKEN.text})")

    return Directive(parse, print, fits=lambda op: len(op.operands) >= int(first_token))


def _access(name: str, description: str, operands: int | None, results: int) -> OpRecord:
    is_store = "store" in name
    access = Effect("write" if is_store else "read", "Global", instance="global")
    record = standard_op(
        f"ml_program.{name}",
        f" $symbol(global){description}$attrs",
        operands,
        ("global",),
        results=results,
        effects=PURE if name == "global_load_const" else (access,),
        directives={"ordering": _ordering},
    )
    record.result_names = None if is_store else _name_results
    record.verify_symbols = _verify_access
    return record


def _function(name: str, terminator: str, traits: int) -> tuple[OpRecord, OpRecord]:
    return (
        OpRecord(
            name,
            traits=ISOLATED | traits,
            operands=0,
            results=0,
            regions=1,
            attributes=FUNCTION_ATTRIBUTES,
            syntax=FUNCTION_SYNTAX,
            verify=verify_function,
            verify_structure=verify_function_body,
        ),
        OpRecord(
            terminator,
            traits=TERMINATOR,
            results=0,
            effects=PURE,
            parents=(name,),
            syntax=RETURN_SYNTAX,
            verify_structure=verify_return,
        ),
    )


register(
    OpRecord(
        "ml_program.global",
        operands=0,
        results=0,
        attributes=_GLOBAL_ATTRIBUTES,
        syntax=Syntax(_parse_global, _print_global),
        verify=_verify_global,
    ),
    _access("global_load_const", " : $result_types", 0, 1),
    _access("global_load", " : $result_types", 0, 1),
    _access("global_load_graph", " $ordering(0) : $type(token*, same+token)", None, 2),
    _access("global_store", " = $operand : $operand_type", 1, 0),
    _access("global_store_graph", " = $operand $ordering(1) : $type(same+token*, token)", None, 1),
    standard_op("ml_program.token", "$attrs$type(-, token)", 0),
    *_function("ml_program.func", "ml_program.return", 0),
    *_function("ml_program.subgraph", "ml_program.output", GRAPH_REGIONS),
)
