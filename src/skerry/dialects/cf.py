"""The `cf` dialect: branches between blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import DenseArrayAttr
from skerry.ir.core import Operation, Value
from skerry.ir.elements import DenseAttr, dense_numbers, scalar_type
from skerry.ir.records import PURE, TERMINATOR, OpRecord, Syntax, register
from skerry.ir.types import I1, I32, IntegerType, ShapedType, intern, spell_types
from skerry.syntax.constant_parser import number_value
from skerry.syntax.custom import OpState
from skerry.syntax.segments import (
    OPERAND_SEGMENTS,
    operand_groups,
    set_operand_segments,
    split,
    upgrade_segments,
    upgrade_sizes,
)
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_CASE_SEGMENTS: Final = "case_operand_segments"
_CONDITIONAL_ATTRIBUTES: Final = ("branch_weights", OPERAND_SEGMENTS)
_SWITCH_ATTRIBUTES: Final = (_CASE_SEGMENTS, "case_values", OPERAND_SEGMENTS)


def successor_operands(op: Operation, index: int) -> tuple[Value, ...]:
    """What a `cf.br`, `cf.cond_br` or `cf.switch` passes to its successor number `index`."""
    return _passed_values(op)[index]


def case_values(switch: Operation) -> list[int]:
    """The value that selects each successor of a `cf.switch` after the default one."""
    return switch.attr("case_values", DenseAttr).integers() if "case_values" in switch.attrs else []


def _passed_values(op: Operation) -> list[tuple[Value, ...]]:
    if op.name == "cf.br":
        return [op.operands]
    selector, first, rest = operand_groups(op, 3)
    if len(selector) != 1:
        raise op.error("needs one operand to branch on")
    if op.name == "cf.cond_br":
        return [first, rest]
    sizes = op.attr(_CASE_SEGMENTS, DenseArrayAttr).values
    if sum(sizes) != len(rest) or len(sizes) != len(case_values(op)):
        raise op.error(f"attribute '{_CASE_SEGMENTS}' must split the operands among the cases")
    return [first, *split(rest, sizes)]


def _has_its_successors(op: Operation) -> bool:
    return len(op.successors) == len(_passed_values(op))


def _verify_operands(op: Operation) -> None:
    _passed_values(op)
    if op.name == "cf.cond_br" and op.operands[0].type is not I1:
        raise op.error(f"the condition must be 'i1', not '{op.operands[0].type.text}'")
    if "branch_weights" in op.attrs:
        op.attr("branch_weights", DenseArrayAttr)


def _verify_successors(op: Operation) -> None:
    passed = _passed_values(op)
    if len(op.successors) != len(passed):
        raise op.error(f"needs {len(passed)} successors, but has {len(op.successors)}")
    for index, block in enumerate(op.successors):
        given, taken = (
            [value.type for value in passed[index]],
            [argument.type for argument in block.arguments],
        )
        if given != taken:
            raise op.error(
                f"passes ({spell_types(given)}) to successor #{index}, "
                f"which takes ({spell_types(taken)})"
            )


def _parse_target(parser: Parser, state: OpState) -> int:
    """`^block(%a, %b : t, t)`. Returns the number of values."""
    state.successors.append(parser.successor())
    if not parser.accept("("):
        return 0
    uses = parser.uses()
    if uses:
        parser.expect(":")
        state.uses += uses
        state.operand_types += parser.types()
    parser.expect(")")
    return len(uses)


def _spell_targets(printer: Printer, op: Operation) -> list[str]:
    targets = [printer.block_name(block) for block in op.successors]
    for index, values in enumerate(_passed_values(op)):
        if values:
            targets[index] += f"({printer.names(values)} : {spell_types([v.type for v in values])})"
    return targets


def _parse_branch(parser: Parser, state: OpState) -> None:
    _parse_target(parser, state)
    parser.optional_attrs(state)


def _print_branch(printer: Printer, op: Operation) -> None:
    printer.write(" " + _spell_targets(printer, op)[0])
    printer.write_attrs(op)


def _parse_conditional(parser: Parser, state: OpState) -> None:
    state.uses, state.operand_types = [parser.use()], [I1]
    if parser.accept_keyword("weights"):
        parser.expect("(")
        state.set_attr("branch_weights", DenseArrayAttr(parser.integers(), I32))
        parser.expect(")")
    sizes = [1]
    for _ in range(2):
        parser.expect(",")
        sizes.append(_parse_target(parser, state))
    parser.optional_attrs(state)
    set_operand_segments(state, sizes)


def _print_conditional(printer: Printer, op: Operation) -> None:
    printer.write(" " + printer.name(op.operands[0]))
    if "branch_weights" in op.attrs:
        printer.write(f" weights({list(op.attr('branch_weights', DenseArrayAttr).values)})")
    printer.write(", " + ", ".join(_spell_targets(printer, op)))
    printer.write_attrs(op, _CONDITIONAL_ATTRIBUTES)


def _parse_switch(parser: Parser, state: OpState) -> None:
    state.uses = [parser.use()]
    parser.expect(":")
    start = parser.position
    type = parser.type()
    if not isinstance(type, IntegerType) or not type.width:
        raise parser.error("expected an integer type", start)
    state.operand_types = [type]
    parser.expect(",")
    parser.expect("[")
    parser.expect_keyword("default")
    parser.expect(":")
    default_size, values, sizes = _parse_target(parser, state), [], []
    while parser.list_continues("]"):
        start = parser.position
        values.append(number_value(parser, parser.number(), type, start))
        parser.expect(":")
        sizes.append(_parse_target(parser, state))
    parser.optional_attrs(state)
    if values:
        vector = intern(ShapedType(f"vector<{len(values)}x{type.text}>", (len(values),), type))
        state.set_attr("case_values", dense_numbers(vector, values))
    state.set_attr(_CASE_SEGMENTS, DenseArrayAttr(sizes, I32))
    set_operand_segments(state, [1, default_size, sum(sizes)])


def _print_switch(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.name(op.operands[0])} : {op.operands[0].type.text}, [")
    labels = ["default"]
    if "case_values" in op.attrs:
        # MLIR prints the values without a sign.
        width = scalar_type(op.attr("case_values", DenseAttr).type.element).width
        labels += [str(value % (1 << width)) for value in case_values(op)]
    for index, target in enumerate(_spell_targets(printer, op)):
        printer.write("," if index else "")
        printer.newline()
        printer.write(f"  {labels[index]}: {target}")
    if len(labels) > 1:
        printer.newline()
    printer.write("]")
    printer.write_attrs(op, _SWITCH_ATTRIBUTES)


def _upgrade(state: OpState) -> None:
    upgrade_segments(state)
    upgrade_sizes(state, _CASE_SEGMENTS)


register(
    standard_op(
        "cf.assert", " $operand, $string(msg)$attrs$type(i1)", 1, ("msg",), results=0, effects=None
    ),
    *[
        OpRecord(
            name,
            traits=TERMINATOR,
            results=0,
            attributes=inherent,
            effects=PURE,
            syntax=Syntax(parse, print, _has_its_successors),
            upgrade=_upgrade,
            verify=_verify_operands,
            verify_structure=_verify_successors,
        )
        for name, parse, print, inherent in (
            ("cf.br", _parse_branch, _print_branch, ()),
            ("cf.cond_br", _parse_conditional, _print_conditional, _CONDITIONAL_ATTRIBUTES),
            ("cf.switch", _parse_switch, _print_switch, _SWITCH_ATTRIBUTES),
        )
    ],
)
