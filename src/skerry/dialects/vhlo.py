"""VHLO, the versioned form of StableHLO. Only its function has a custom form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import OpaqueAttr, StringAttr, SymbolRef
from skerry.ir.core import Operation
from skerry.ir.functions import FUNCTION_ATTRIBUTES
from skerry.ir.records import ISOLATED, TERMINATOR, UNCOMMON, OpRecord, Syntax, register
from skerry.ir.strings import unescape
from skerry.ir.types import Type, spell_types
from skerry.syntax.custom import OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_STRING: Final = "vhlo.string_v1"


def _function_type(inputs: Sequence[Type], results: Sequence[Type]) -> OpaqueAttr:
    signature = f"({spell_types(inputs) or '()'}) -> {spell_types(results) or '()'}"
    return OpaqueAttr("vhlo.type_v1", f"<!vhlo.func_v1<{signature}>>")


def _parse_function(parser: Parser, state: OpState) -> None:
    name = StringAttr(parser.symbol_name())
    arguments = parser.arguments()
    parser.expect("->")
    results = parser.result_types()
    state.regions.append(parser.region(arguments))
    parser.optional_attrs(state)
    state.set_attr("sym_name", OpaqueAttr(_STRING, f"<{name.text}>"))
    state.set_attr(
        "function_type", _function_type([argument.type for argument in arguments], results)
    )


def _has_custom_form(op: Operation) -> bool:
    """The custom form takes the function's type from its body."""
    name, blocks = op.attrs.get("sym_name"), op.regions[0].blocks
    if not isinstance(name, OpaqueAttr) or len(blocks) != 1 or blocks[0].last is None:
        return False
    inputs = [argument.type for argument in op.body.arguments]
    return op.attrs.get("function_type") == _function_type(inputs, op.body.terminator.operand_types)


def _print_function(printer: Printer, op: Operation) -> None:
    printer.write(" " + SymbolRef(unescape(op.attr("sym_name", OpaqueAttr).body[2:-2])).text)
    printer.write_arguments(op.body.arguments)
    printer.write(f" -> ({spell_types(op.body.terminator.operand_types)}) ")
    printer.write_region(op.regions[0], arguments=False)
    printer.write_attrs(op, ("function_type", "sym_name"))


register(
    OpRecord(
        "vhlo.func_v1",
        traits=ISOLATED | UNCOMMON,
        regions=1,
        attributes=FUNCTION_ATTRIBUTES,
        syntax=Syntax(_parse_function, _print_function, _has_custom_form),
    ),
    OpRecord("vhlo.return_v1", traits=TERMINATOR),
)
