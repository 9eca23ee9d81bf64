"""The directives that any format description can use. Each function makes the one of its name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final, final

from skerry.ir.attributes import UNIT, Attribute, DenseArrayAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Operation
from skerry.ir.types import I64, integer_type, spell_types
from skerry.syntax.constant_parser import number_value
from skerry.syntax.custom import OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


@final
class Directive:
    """One part of a custom form.

    - `shows`: the attributes that it prints, which `$attrs` therefore leaves out.
    - `fits`: whether it can show this op. `present`: whether the op has anything for it to show.
    - `starts`: whether it comes next in the text. `tokens`: set if it is literal text.
    """

    def __init__(
        self,
        parse: Callable[[Parser, OpState], None],
        print: Callable[[Printer, Operation], None],
        *,
        shows: Sequence[str] = (),
        fits: Callable[[Operation], bool] | None = None,
        present: Callable[[Operation], bool] | None = None,
        starts: Callable[[Parser], bool] | None = None,
        tokens: list[str] | None = None,
    ) -> None:
        self.parse = parse
        self.print = print
        self.shows = shows
        self.fits = fits
        self.present = present
        self.starts = starts
        self.tokens = tokens


def attribute_directive(
    name: str,
    read: Callable[[Parser], Attribute],
    spell: Callable[[Attribute], str | None],
    starts: Callable[[Parser], bool] | None = None,
) -> Directive:
    """A directive for the attribute `name`. `spell` gives None for a value that it cannot show."""

    def spelled(op: Operation) -> str | None:
        value = op.attrs.get(name)
        return None if value is None else spell(value)

    return Directive(
        lambda parser, state: state.set_attr(name, read(parser)),
        lambda printer, op: printer.write(spelled(op) or ""),
        shows=(name,),
        fits=lambda op: spelled(op) is not None,
        present=lambda op: name in op.attrs,
        starts=starts,
    )


# Operands. They are read in the order written, so descriptions list them in order.


def operand(index: str = "0") -> Directive:
    at = int(index)
    return Directive(
        lambda parser, state: state.uses.append(parser.use()),
        lambda printer, op: printer.write(printer.name(op.operands[at])),
        fits=lambda op: at < len(op.operands),
        present=lambda op: at < len(op.operands),
        starts=lambda parser: parser.at("%"),
    )


def operands(start: str = "0") -> Directive:
    """All operands from `start` on."""
    first = int(start)
    return Directive(
        lambda parser, state: state.uses.extend(parser.uses()),
        lambda printer, op: printer.write(printer.names(op.operands[first:])),
        present=lambda op: first < len(op.operands),
        starts=lambda parser: parser.at("%"),
    )


# Types


def operand_type(index: str = "0") -> Directive:
    at = int(index)
    return Directive(
        lambda parser, state: state.operand_types.append(parser.type()),
        lambda printer, op: printer.write(op.operands[at].type.text),
        fits=lambda op: at < len(op.operands),
        present=lambda op: at < len(op.operands),
    )


def operand_types(start: str = "0") -> Directive:
    """The types of all operands from `start` on."""
    first = int(start)

    def parse(parser: Parser, state: OpState) -> None:
        if len(state.uses) > first:
            state.operand_types += parser.types()

    return Directive(
        parse,
        lambda printer, op: printer.write(spell_types(op.operand_types[first:])),
        present=lambda op: first < len(op.operands),
    )


def result_types() -> Directive:
    return Directive(
        lambda parser, state: state.result_types.extend(parser.types()),
        lambda printer, op: printer.write(spell_types(op.result_types)),
        fits=lambda op: bool(op.results),
        present=lambda op: bool(op.results),
    )


def same_type() -> Directive:
    """The one type of all operands and the result."""

    def parse(parser: Parser, state: OpState) -> None:
        state.result_types = [parser.type()]
        state.operand_types = state.result_types * len(state.uses)

    return Directive(
        parse,
        lambda printer, op: printer.write(op.result.type.text),
        fits=lambda op: len(op.results) == 1 and len({*op.operand_types, op.result.type}) == 1,
    )


def signature() -> Directive:
    return Directive(
        lambda parser, state: parser.signature(state),
        lambda printer, op: printer.write_signature(op),
    )


# Attributes


def attr(name: str) -> Directive:
    """Any attribute, in its full spelling."""
    return Directive(
        lambda parser, state: state.set_attr(name, parser.attribute()),
        lambda printer, op: printer.write_attribute(op.attrs.entries[name]),
        shows=(name,),
        fits=lambda op: name in op.attrs,
        present=lambda op: name in op.attrs,
    )


def integer(name: str, width: str = "64") -> Directive:
    """An integer without its type."""
    type = integer_type(int(width))

    def read(parser: Parser) -> Attribute:
        start = parser.position
        return IntegerAttr(number_value(parser, parser.number(), type, start), type)

    def spell(value: Attribute) -> str | None:
        return str(value.value) if isinstance(value, IntegerAttr) and value.type is type else None

    return attribute_directive(name, read, spell, lambda parser: parser.at_integer())


def ints(name: str) -> Directive:
    """An `array<i64>`, as `[1, 2]`."""

    def spell(value: Attribute) -> str | None:
        is_list = isinstance(value, DenseArrayAttr) and value.type is I64
        return str(list(value.values)) if isinstance(value, DenseArrayAttr) and is_list else None

    return attribute_directive(
        name, lambda parser: DenseArrayAttr(parser.integers()), spell, lambda parser: parser.at("[")
    )


def string(name: str) -> Directive:
    return attribute_directive(
        name,
        lambda parser: StringAttr(parser.string()),
        lambda value: value.text if isinstance(value, StringAttr) and not value.type else None,
    )


def symbol(name: str) -> Directive:
    """A symbol reference."""
    return attribute_directive(
        name,
        lambda parser: parser.symbol_reference(),
        lambda value: value.text if isinstance(value, SymbolRef) else None,
        lambda parser: parser.at("@"),
    )


def symbol_name(name: str = "sym_name") -> Directive:
    """A string, as `@string`."""
    return attribute_directive(
        name,
        lambda parser: StringAttr(parser.symbol_name()),
        lambda value: SymbolRef(value.value).text if isinstance(value, StringAttr) else None,
        lambda parser: parser.at("@"),
    )


def unit(name: str) -> Directive:
    """A unit attribute that is there exactly if its optional group is."""
    return attribute_directive(
        name, lambda parser: UNIT, lambda value: "" if value is UNIT else None
    )


def region(index: str = "0") -> Directive:
    at = int(index)
    return Directive(
        lambda parser, state: state.regions.append(parser.region()),
        lambda printer, op: printer.write_region(op.regions[at]),
        fits=lambda op: at < len(op.regions),
    )


DIRECTIVES: Final[dict[str, Callable[..., Directive]]] = {
    "operand": operand,
    "operands": operands,
    "operand_type": operand_type,
    "operand_types": operand_types,
    "result_types": result_types,
    "same_type": same_type,
    "signature": signature,
    "attr": attr,
    "int": integer,
    "ints": ints,
    "string": string,
    "symbol": symbol,
    "symbol_name": symbol_name,
    "unit": unit,
    "region": region,
}
