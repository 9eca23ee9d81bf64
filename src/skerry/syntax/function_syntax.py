"""The custom form that function-like ops share: `private @name(%a: t {..}) -> (t {..}) {...}`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr, StringAttr, SymbolRef, TypeAttr
from skerry.ir.core import Operation, Region
from skerry.ir.functions import (
    FUNCTION_ATTRIBUTES,
    argument_attrs,
    dictionary_array,
    result_attrs,
    signature_of,
)
from skerry.ir.records import Syntax
from skerry.ir.types import Type, function_type, spell_results
from skerry.syntax.custom import Argument, OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def _parse(parser: Parser, state: OpState) -> None:
    if parser.peek_identifier() in ("public", "private", "nested"):
        state.set_attr("sym_visibility", StringAttr(parser.identifier()))
    name = StringAttr(parser.symbol_name())
    arguments = _parse_named_arguments(parser)
    if arguments is None:
        inputs, input_attrs = _parse_types_with_attrs(parser)
    else:
        inputs, input_attrs = (
            [argument.type for argument in arguments],
            [argument.attrs for argument in arguments],
        )
    results: list[Type] = []
    attrs: list[DictAttr] = []
    if parser.accept("->"):
        results, attrs = (
            _parse_types_with_attrs(parser) if parser.at("(") else ([parser.type()], [])
        )
    parser.optional_attrs(state, keyword=True)
    state.attrs = state.attrs.updated(
        {
            "sym_name": name,
            "function_type": TypeAttr(function_type(inputs, results)),
            "arg_attrs": dictionary_array(input_attrs) or state.attrs.get("arg_attrs"),
            "res_attrs": dictionary_array(attrs) or state.attrs.get("res_attrs"),
        }
    )
    start = parser.position
    has_body = parser.at("{") and not parser.at("{-#")
    state.regions.append(parser.region(arguments) if has_body else Region())
    if has_body and not state.regions[0].blocks:
        raise parser.error("expected non-empty function body", start)
    # When the op was called just `func`, a declaration did not have to say that it is private.
    is_old = parser.text.startswith(("func ", "func\t", "func@"), state.offset)
    if is_old and not has_body and "sym_visibility" not in state.attrs:
        state.set_attr("sym_visibility", StringAttr("private"))


def _parse_named_arguments(parser: Parser) -> list[Argument] | None:
    """The arguments, or None, with nothing consumed, if only their types are given."""
    resume = parser.token_end
    parser.expect("(")
    if not parser.at("%"):
        parser.move_to(resume)
        return None
    arguments = [parser.argument(allow_attrs=True)]
    while parser.list_continues(")"):
        arguments.append(parser.argument(allow_attrs=True))
    return arguments


def _parse_types_with_attrs(parser: Parser) -> tuple[list[Type], list[DictAttr]]:
    types, attrs = [], []
    more = parser.list_starts("(", ")")
    while more:
        types.append(parser.type())
        attrs.append(parser.dictionary() if parser.at("{") else NO_ATTRIBUTES)
        parser.optional_location()
        more = parser.list_continues(")")
    return types, attrs


def _print(printer: Printer, op: Operation) -> None:
    visibility = op.string_attr("sym_visibility")
    printer.write(f" {visibility} " if visibility else " ")
    printer.write(SymbolRef(op.attr("sym_name", StringAttr).value).text)
    signature, region = signature_of(op), op.regions[0]
    if region.blocks:
        printer.write("(")
        for index, attrs in enumerate(argument_attrs(op)):
            printer.write(", " if index else "")
            printer.write_argument(region.entry.arguments[index], attrs)
        printer.write(")")
    else:
        _print_types_with_attrs(printer, signature.inputs, argument_attrs(op))
    if dictionary_array(result_attrs(op)):
        printer.write(" -> ")
        _print_types_with_attrs(printer, signature.results, result_attrs(op))
    elif signature.results:
        printer.write(" -> " + spell_results(signature.results))
    printer.write_attrs(op, FUNCTION_ATTRIBUTES, keyword=True)
    if region.blocks:
        printer.write(" ")
        printer.write_region(region, arguments=False)


def _print_types_with_attrs(printer: Printer, types: Sequence[Type], attrs: list[DictAttr]) -> None:
    printer.write("(")
    for index, type in enumerate(types):
        printer.write(", " + type.text if index else type.text)
        if attrs[index].entries:
            printer.write(" ")
            printer.write_attribute(attrs[index])
    printer.write(")")


def body_matches_signature(op: Operation) -> bool:
    blocks = op.regions[0].blocks
    inputs = signature_of(op).inputs
    return not blocks or tuple([argument.type for argument in blocks[0].arguments]) == inputs


FUNCTION_SYNTAX: Final = Syntax(_parse, _print, body_matches_signature)
