"""`(%argument = %operand, ...)`, by which a loop's custom form names the values it carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skerry.ir.core import Value
from skerry.syntax.custom import OpState, Use

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def parse_assignments(parser: Parser, state: OpState) -> list[Use]:
    """Adds the operands to `state`, and returns the names of the arguments."""
    names = []
    more = parser.list_starts("(", ")")
    while more:
        names.append(parser.new_name())
        parser.expect("=")
        state.uses.append(parser.use())
        more = parser.list_continues(")")
    return names


def spell_assignments(printer: Printer, names: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = [f"{printer.name(name)} = {printer.name(values[at])}" for at, name in enumerate(names)]
    return f"({', '.join(pairs)})"
