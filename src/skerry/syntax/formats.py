"""Format descriptions: one line of text that both reads and prints an op's custom form.

    " $operand(0), dims = $ints(dimensions)(?, name = $string(name)?)$attrs : $signature"

Literal text is printed as it stands and read as tokens. `$name` or `$name(a, b)` is a directive:
one of `directives.DIRECTIVES`, or of the dialect's own table. `(? ... ?)` is optional: it is
printed if its first directive that can be absent is present, and read if its leading tokens and
directive are there. An op that a description cannot show in full is printed in generic form.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, final

from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import Syntax
from skerry.syntax.custom import OpState
from skerry.syntax.directives import DIRECTIVES, Directive

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

DirectiveTable = Mapping[str, Callable[..., Directive]]

_ELEMENT: Final = r"(\(\?|\?\)|\$\w+(?:\((?!\?)[^()]*\))?)"
_TOKEN: Final = r"[A-Za-z_][\w.]*|->|\S"


def format_syntax(description: str, directives: DirectiveTable | None = None) -> Syntax:
    """The custom form that `description` gives, compiled when it is first used."""
    format = _Format(description, directives or {})
    return Syntax(format.parse, format.print, format.applies)


def check_description(description: str) -> None:
    """Raise `Error` if a user's description is malformed."""
    try:
        _Format(description, {}).compile()
    except KeyError as error:
        known = ", ".join([f"${name}" for name in ["attrs", *DIRECTIVES]])
        raise Error(f"there is no directive ${error.args[0]}; there are {known}") from None
    except (IndexError, TypeError, ValueError):
        raise Error(f"cannot read the format description '{description}'") from None


@final
class _Format:
    def __init__(self, description: str, directives: DirectiveTable) -> None:
        self._description = description
        self._table = directives
        self._has_dictionary = "$attrs" in description
        self._shown: list[str] = []
        self._compiled: list[Directive] | None = None

    def parse(self, parser: Parser, state: OpState) -> None:
        for element in self._elements():
            element.parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        for element in self._elements():
            element.print(printer, op)

    def applies(self, op: Operation) -> bool:
        elements = self._elements()
        shows_all = self._has_dictionary or all(name in self._shown for name in op.attrs.entries)
        return shows_all and _all_fit(elements, op)

    def _elements(self) -> list[Directive]:
        if self._compiled is None:
            self._compiled = self.compile()
        return self._compiled

    def compile(self) -> list[Directive]:
        open_groups: list[list[Directive]] = [[]]
        for part in re.split(_ELEMENT, self._description):
            if part == "(?":
                open_groups.append([])
            elif part == "?)":
                group = _optional(open_groups.pop())
                open_groups[-1].append(group)
            elif part in ("$attrs", "$attrs_with_keyword"):
                open_groups[-1].append(_other_attributes(self._shown, part != "$attrs"))
            elif part.startswith("$"):
                name, *arguments = re.findall(r"[^$(), ]+", part)
                directive = (self._table.get(name) or DIRECTIVES[name])(*arguments)
                self._shown += directive.shows
                open_groups[-1].append(directive)
            elif part:
                open_groups[-1].append(_literal(part))
        (elements,) = open_groups
        return elements


def _all_fit(elements: list[Directive], op: Operation) -> bool:
    for element in elements:
        if element.fits is not None and not element.fits(op):
            return False
    return True


def _literal(text: str) -> Directive:
    tokens: list[str] = re.findall(_TOKEN, text)

    def parse(parser: Parser, state: OpState) -> None:
        for token in tokens:
            if not _accept(parser, token):
                raise parser.expected(f"'{token}'")

    return Directive(parse, lambda printer, op: printer.write(text), tokens=tokens)


def _accept(parser: Parser, token: str) -> bool:
    return parser.accept_keyword(token) if token[0].isalpha() else parser.accept(token)


def _other_attributes(shown: list[str], keyword: bool) -> Directive:
    """`shown` is shared with the compiler, so it also gains the names of later directives."""
    return Directive(
        lambda parser, state: parser.optional_attrs(state, keyword),
        lambda printer, op: printer.write_attrs(op, shown, keyword),
    )


def _optional(elements: list[Directive]) -> Directive:
    tests = [element.present for element in elements if element.present is not None]
    present = tests[0]

    def parse(parser: Parser, state: OpState) -> None:
        if _comes_next(parser, elements):
            for element in elements:
                element.parse(parser, state)

    def print(printer: Printer, op: Operation) -> None:
        if present(op):
            for element in elements:
                element.print(printer, op)

    def fits(op: Operation) -> bool:
        return _all_fit(elements, op) if present(op) else not any(test(op) for test in tests)

    return Directive(parse, print, fits=fits, present=present)


def _comes_next(parser: Parser, elements: list[Directive]) -> bool:
    resume = parser.token_end
    found = True
    for element in elements:
        if element.tokens is None:
            found = element.starts is None or element.starts(parser)
            break
        if not all(_accept(parser, token) for token in element.tokens):
            found = False
            break
    parser.move_to(resume)
    return found


RETURN_SYNTAX: Final = format_syntax("$attrs(? $operands : $operand_types?)")
"""The form that most terminators share."""
