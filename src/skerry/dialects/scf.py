"""The `scf` dialect: conditionals and loops with regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import UNIT, DenseArrayAttr
from skerry.ir.control import ONCE, Branch, CountedLoop, Loop
from skerry.ir.core import Operation, Region, Value
from skerry.ir.records import PURE, TERMINATOR, OpRecord, Syntax, register
from skerry.ir.types import I1, INDEX, Type, spell_results, spell_types
from skerry.syntax.assignments import parse_assignments, spell_assignments
from skerry.syntax.custom import Argument, OpState, Use
from skerry.syntax.formats import RETURN_SYNTAX
from skerry.syntax.implicit_terminator import parse_body, require_terminator
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_YIELD: Final = "scf.yield"
_CONTROL: Final = {
    "if": Branch(),
    "index_switch": Branch(selector="cases"),
    "for": CountedLoop(),
    "while": Loop(),
    "execute_region": ONCE,
}


def _optional_results(parser: Parser, state: OpState) -> None:
    state.result_types = parser.result_types() if parser.accept("->") else []


def _arguments(parser: Parser, names: list[Use], types: Sequence[Type]) -> list[Argument]:
    if len(names) != len(types):
        raise parser.error(f"{len(names)} values are carried, but {len(types)} types are given")
    return [Argument(name, types[index]) for index, name in enumerate(names)]


def _require_types(op: Operation, what: str, values: Sequence[Value], types: list[Type]) -> None:
    actual = [value.type for value in values]
    if actual != types:
        raise op.error(f"{what} must be ({spell_types(types)}), not ({spell_types(actual)})")


def _verify_region(op: Operation, region: Region, takes: list[Type], yields: list[Type]) -> None:
    last = require_terminator(op, region, _YIELD)
    _require_types(op, "the arguments of its region", region.entry.arguments, takes)
    _require_types(last, "its operands", last.operands, yields)


def _parse_if(parser: Parser, state: OpState) -> None:
    state.uses, state.operand_types = [parser.use()], [I1]
    _optional_results(parser, state)
    parse_body(parser, state, _YIELD)
    if parser.accept_keyword("else"):
        parse_body(parser, state, _YIELD)
    else:
        state.regions.append(Region())
    parser.optional_attrs(state)


def _print_if(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.name(op.operands[0])}")
    if op.results:
        printer.write(f" -> ({spell_types(op.result_types)})")
    for prefix, region in ((" ", op.regions[0]), (" else ", op.regions[1])):
        if region.blocks:
            printer.write(prefix)
            printer.write_region(region, arguments=False, terminator=bool(op.results))
    printer.write_attrs(op)


def _verify_if(op: Operation) -> None:
    _require_types(op, "the condition", op.operands, [I1])
    for region in op.regions if op.results or op.regions[1].blocks else op.regions[:1]:
        _verify_region(op, region, [], op.result_types)


def _parse_for(parser: Parser, state: OpState) -> None:
    if parser.accept_keyword("unsigned"):
        state.set_attr("unsignedCmp", UNIT)
    names = [parser.new_name()]
    parser.expect("=")
    state.uses.append(parser.use())
    for keyword in ("to", "step"):
        parser.expect_keyword(keyword)
        state.uses.append(parser.use())
    if parser.accept_keyword("iter_args"):
        names += parse_assignments(parser, state)
        _optional_results(parser, state)
    counter = parser.type() if parser.accept(":") else INDEX
    state.operand_types = [counter, counter, counter, *state.result_types]
    parse_body(parser, state, _YIELD, _arguments(parser, names, state.operand_types[2:]))
    parser.optional_attrs(state)


def _print_for(printer: Printer, op: Operation) -> None:
    counter, carried = op.body.arguments[0], op.body.arguments[1:]
    start, stop, step = [printer.name(bound) for bound in op.operands[:3]]
    printer.write(" unsigned" if "unsignedCmp" in op.attrs else "")
    printer.write(f" {printer.name(counter)} = {start} to {stop} step {step} ")
    if carried:
        printer.write(f"iter_args{spell_assignments(printer, carried, op.operands[3:])}")
        printer.write(f" -> ({spell_types(op.result_types)}) ")
    if counter.type is not INDEX:
        printer.write(f" : {counter.type.text} ")
    printer.write_region(op.regions[0], arguments=False, terminator=bool(carried))
    printer.write_attrs(op, ("unsignedCmp",))


def _verify_for(op: Operation) -> None:
    counter = op.operand_types[:1] or [INDEX]
    _require_types(op, "its operands", op.operands, counter * 3 + op.result_types)
    _verify_region(op, op.regions[0], counter + op.result_types, op.result_types)


def _parse_while(parser: Parser, state: OpState) -> None:
    names = parse_assignments(parser, state) if parser.at("(") else []
    parser.expect(":")
    parser.signature(state)
    state.regions.append(parser.region(_arguments(parser, names, state.operand_types)))
    parser.expect_keyword("do")
    state.regions.append(parser.region())
    parser.optional_attrs(state, keyword=True)


def _print_while(printer: Printer, op: Operation) -> None:
    if op.operands:
        printer.write(" " + spell_assignments(printer, op.body.arguments, op.operands))
    printer.write(" : ")
    printer.write_signature(op)
    printer.write(" ")
    printer.write_region(op.regions[0], arguments=False)
    printer.write(" do ")
    printer.write_region(op.regions[1])
    printer.write_attrs(op, keyword=True)


def _verify_while(op: Operation) -> None:
    condition = require_terminator(op, op.regions[0], "scf.condition")
    _require_types(op, "the arguments of its region", op.body.arguments, op.operand_types)
    _require_types(condition, "its operands", condition.operands, [I1, *op.result_types])
    _verify_region(op, op.regions[1], op.result_types, op.operand_types)


def _parse_execute_region(parser: Parser, state: OpState) -> None:
    _optional_results(parser, state)
    if parser.accept_keyword("no_inline"):
        state.set_attr("no_inline", UNIT)
    state.regions.append(parser.region())
    parser.optional_attrs(state)


def _print_execute_region(printer: Printer, op: Operation) -> None:
    printer.write(f" -> {spell_results(op.result_types)} " if op.results else " ")
    printer.write("no_inline " if "no_inline" in op.attrs else "")
    printer.write_region(op.regions[0], arguments=False)
    printer.write_attrs(op, ("no_inline",))


def _verify_execute_region(op: Operation) -> None:
    _require_types(op, "the arguments of its region", op.body.arguments, [])
    for block in op.regions[0].blocks:
        last = block.terminator
        if last.name == _YIELD:
            _require_types(last, "its operands", last.operands, op.result_types)


def _parse_switch(parser: Parser, state: OpState) -> None:
    state.uses, state.operand_types = [parser.use()], [INDEX]
    parser.optional_attrs(state)
    state.result_types = parser.types() if parser.accept("->") else []
    cases = []
    while parser.accept_keyword("case"):
        cases.append(parser.integer())
        parse_body(parser, state, _YIELD)
    parser.expect_keyword("default")
    parse_body(parser, state, _YIELD)
    state.regions.insert(0, state.regions.pop())
    state.set_attr("cases", DenseArrayAttr(cases))


def _print_switch(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.name(op.operands[0])}")
    printer.write_attrs(op, ("cases",))
    printer.write(f" -> {spell_types(op.result_types)} " if op.results else " ")
    for index, case in enumerate(op.attr("cases", DenseArrayAttr).values, 1):
        printer.newline()
        printer.write(f"case {case} ")
        printer.write_region(op.regions[index], arguments=False)
    printer.newline()
    printer.write("default ")
    printer.write_region(op.regions[0], arguments=False, terminator=bool(op.results))


def _verify_switch(op: Operation) -> None:
    _require_types(op, "its operand", op.operands, [INDEX])
    cases = op.attr("cases", DenseArrayAttr).values
    if len(set(cases)) != len(cases) or len(op.regions) != len(cases) + 1:
        raise op.error("needs a default region, and then one for each distinct case")
    for region in op.regions:
        _verify_region(op, region, [], op.result_types)


register(
    *[
        OpRecord(
            f"scf.{name}",
            regions=regions,
            attributes=inherent.split(),
            control=_CONTROL[name],
            effects=PURE,
            syntax=Syntax(parse, print),
            verify_structure=verify,
        )
        for name, regions, inherent, parse, print, verify in (
            ("if", 2, "", _parse_if, _print_if, _verify_if),
            ("for", 1, "unsignedCmp", _parse_for, _print_for, _verify_for),
            ("while", 2, "", _parse_while, _print_while, _verify_while),
            ("index_switch", None, "cases", _parse_switch, _print_switch, _verify_switch),
            (
                "execute_region",
                1,
                "no_inline",
                _parse_execute_region,
                _print_execute_region,
                _verify_execute_region,
            ),
        )
    ],
    OpRecord(_YIELD, traits=TERMINATOR, results=0, effects=PURE, syntax=RETURN_SYNTAX),
    standard_op(
        "scf.condition",
        "($operand)$type(i1)$attrs(? $operands(1) : $operand_types(1)?)",
        None,
        traits=TERMINATOR,
        results=0,
    ),
)
