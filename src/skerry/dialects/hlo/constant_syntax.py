"""The custom form of a constant op."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.ir.core import Operation
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import Syntax
from skerry.syntax.custom import OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def read_constant(parser: Parser) -> ElementsAttr:
    start = parser.position
    value = parser.attribute()
    if not isinstance(value, ElementsAttr):
        raise parser.error("expected a constant such as 'dense<0> : tensor<i32>'", start)
    return value


def _parse(parser: Parser, state: OpState) -> None:
    if not parser.accept("("):
        parser.optional_attrs(state)
        value = read_constant(parser)
        state.set_attr("value", value)
        state.result_types = [value.type]
        return
    parser.expect(")")
    if parser.accept("<"):
        state.add_attrs(parser.dictionary())
        parser.expect(">")
    parser.optional_attrs(state)
    parser.expect(":")
    parser.signature(state)


def _print(printer: Printer, op: Operation) -> None:
    value = op.attr("value", ElementsAttr)
    if value.type is op.result.type:
        printer.write_attrs(op, ("value",))
        printer.write(" ")
        printer.write_attribute(value)
        return
    # A quantized constant holds integers, so both types must show.
    printer.write("() <{value = ")
    printer.write_attribute(value)
    printer.write("}>")
    printer.write_attrs(op, ("value",))
    printer.write(f" : () -> {op.result.type.text}")


CONSTANT_SYNTAX: Final = Syntax(
    _parse, _print, lambda op: isinstance(op.attrs.get("value"), ElementsAttr)
)
