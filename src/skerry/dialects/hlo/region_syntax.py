"""The custom forms that declare the arguments of their regions: `reduce`, `while` and `scan`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.dialects.hlo.custom_forms import listed, read_i64
from skerry.dialects.hlo.structs import list_attr
from skerry.ir.attributes import DenseArrayAttr, IntegerAttr
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.records import COMMUTATIVE, Syntax
from skerry.ir.types import I32, I64, Type, element_type, spell_types, tensor_type
from skerry.syntax.assignments import parse_assignments, spell_assignments
from skerry.syntax.custom import Argument, OpState
from skerry.syntax.op_names import record_for_spelling

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_SCAN_SHOWS: Final = ("dimension", "operandSegmentSizes", "resultSegmentSizes")

# reduce


def _parse_reduce(parser: Parser, state: OpState) -> None:
    _parse_reduce_operands(parser, state)
    if parser.at("("):
        _parse_old_reducer(parser, state)
        return
    start = parser.position
    applied = parser.identifier("an op's name") if parser.accept_keyword("applies") else ""
    for word in ("across", "dimensions"):
        parser.expect_keyword(word)
    parser.expect("=")
    dimensions = []
    more = parser.list_starts("[", "]")
    while more:
        dimensions.append(read_i64(parser))
        more = parser.list_continues("]")
    state.set_attr("dimensions", list_attr(state.record.dialect, "dimensions", dimensions))
    parser.optional_attrs(state)
    parser.expect(":")
    parser.signature(state)
    if not applied:
        state.regions.append(_parse_reducer(parser))
        return
    record = record_for_spelling(applied)
    if record.dialect != state.record.dialect or record.operands != 2 or not state.operand_types:
        raise parser.error("expected a binary op of this dialect, to apply to an input", start)
    scalar = _scalar_of(state.operand_types[0])
    block = Block([scalar, scalar])
    combined = state.implicit_op(block, record.name, list(block.arguments), [scalar])
    state.implicit_op(block, f"{record.dialect}.return", [combined.result], [])
    state.regions.append(Region(block))


def _parse_reduce_operands(parser: Parser, state: OpState) -> None:
    """`(%x init: %a), (%y init: %b)`. In 2021 there were no parentheses, or a plain list."""
    initial = []
    more = parser.at("(") or parser.at("%")
    while more:
        is_bracketed = parser.accept("(")
        state.uses.append(parser.use())
        if is_bracketed or parser.at_keyword("init"):
            parser.expect_keyword("init")
            parser.expect(":")
            initial.append(parser.use())
        if is_bracketed:
            parser.expect(")")
        more = parser.accept(",") or (is_bracketed and parser.at("("))
    state.uses += initial


def _parse_old_reducer(parser: Parser, state: OpState) -> None:
    parser.expect("(")
    state.regions.append(parser.region())
    parser.expect(")")
    parser.optional_attrs(state)
    parser.expect(":")
    parser.signature(state)


def _parse_reducer(parser: Parser) -> Region:
    parser.expect_keyword("reducer")
    pairs = []
    while parser.at("("):
        start = parser.position
        pairs.append(parser.arguments())
        if len(pairs[-1]) != 2:
            raise parser.error("expected a pair of arguments", start)
    return parser.region([pair[side] for side in (0, 1) for pair in pairs])


def _scalar_of(type: Type) -> Type:
    return tensor_type((), element_type(type))


def _applied_op(reduce: Operation) -> Operation | None:
    """The op that is all of the body, if its name alone would tell everything about it."""
    body = reduce.body
    applied, last = body.first, body.last
    if applied is None or last is None or applied.next is not last or len(body.arguments) != 2:
        return None
    scalar, dialect = _scalar_of(reduce.operands[0].type), reduce.record.dialect
    is_plain = (
        applied.record.has(COMMUTATIVE)
        and applied.record.dialect == dialect
        and applied.operands == body.arguments
        and applied.operand_types == [scalar, scalar]
        and applied.result_types == [scalar]
        and last.record.name == f"{dialect}.return"
        and last.operands == applied.results
        and not applied.attrs.entries
        and not last.attrs.entries
    )
    return applied if is_plain else None


def _reduced_dimensions(op: Operation) -> list[int] | None:
    dimensions = op.attrs.get("dimensions")
    # By far the commonest case, and each `reduce` of a large file comes here twice.
    if isinstance(dimensions, DenseArrayAttr) and dimensions.type is I64:
        return None if op.record.dialect == "mhlo" else list(dimensions.values)
    return listed(op.record.dialect, "dimensions", dimensions)


def _print_reduce(printer: Printer, op: Operation) -> None:
    operands = op.operands
    count = len(operands) // 2
    for index in range(count):
        input, initial = printer.name(operands[index]), printer.name(operands[count + index])
        printer.write(f"{', ' if index else ''}({input} init: {initial})")
    applied = _applied_op(op)
    if applied is not None:
        printer.write(f" applies {applied.name}")
    printer.write(f" across dimensions = {_reduced_dimensions(op)}")
    printer.write_attrs(op, ("dimensions",))
    printer.write(" : ")
    printer.write_signature(op)
    if applied is None:
        printer.newline()
        printer.write(" reducer")
        for index in range(count):
            printer.write_arguments(op.body.arguments[index::count])
            printer.write(" ")
        printer.write(" ")
        printer.write_region(op.regions[0], arguments=False)


def _reduce_fits(op: Operation) -> bool:
    count, blocks = len(op.operands), op.regions[0].blocks
    is_paired = count > 0 and count % 2 == 0 and len(blocks) == 1
    return is_paired and len(blocks[0].arguments) == count and _reduced_dimensions(op) is not None


# while


def _parse_while(parser: Parser, state: OpState) -> None:
    names = parse_assignments(parser, state)
    if names:
        parser.expect(":")
        start = parser.position
        state.operand_types = parser.types()
        if len(state.operand_types) != len(names):
            raise parser.error(f"expected {len(names)} types, one for each operand", start)
    state.result_types = list(state.operand_types)
    parser.optional_attrs(state, keyword=True)
    arguments = [Argument(name, state.operand_types[at]) for at, name in enumerate(names)]
    for keyword in ("cond", "do"):
        parser.expect_keyword(keyword)
        state.regions.append(parser.region(arguments))


def _print_while(printer: Printer, op: Operation) -> None:
    printer.write(spell_assignments(printer, op.body.arguments, op.operands))
    if op.operands:
        printer.write(f" : {spell_types(op.operand_types)}")
    printer.write_attrs(op, keyword=True)
    printer.newline()
    printer.write("cond ")
    printer.write_region(op.regions[0], arguments=False)
    printer.write(" do ")
    printer.write_region(op.regions[1], arguments=False)


def _while_fits(op: Operation) -> bool:
    types = op.operand_types
    return op.result_types == types and all(
        len(region.blocks) == 1 and [argument.type for argument in region.entry.arguments] == types
        for region in op.regions
    )


# scan


def _scan_carries(op: Operation) -> int | None:
    """How many of a scan's operands and results are carried, if its attributes agree on that."""
    sizes = op.attrs.get("operandSegmentSizes")
    if not isinstance(sizes, DenseArrayAttr) or len(sizes.values) != 2:
        return None
    count = sizes.values[1]
    is_consistent = (
        0 <= count <= len(op.operands)
        and sizes == _segments(len(op.operands), count)
        and op.attrs.get("resultSegmentSizes") == _segments(len(op.results), count)
    )
    return count if is_consistent else None


def scan_argument_name(argument: Value) -> str:
    block = argument.block
    if block is None or block.parent is None:
        return ""
    inputs = len(block.arguments) - (_scan_carries(block.parent) or 0)
    return "input" if argument.index < inputs else "carry"


def _segments(total: int, carried: int) -> DenseArrayAttr:
    return DenseArrayAttr([total - carried, carried], I32)


def _parse_scan(parser: Parser, state: OpState) -> None:
    inputs = parser.bracketed_uses()
    parser.expect_keyword("inits")
    carried = parser.bracketed_uses()
    state.uses = inputs + carried
    parser.expect_keyword("dimension")
    parser.expect("=")
    state.set_attr("dimension", IntegerAttr(read_i64(parser)))
    parser.optional_attrs(state, keyword=True)
    state.regions.append(parser.region())
    parser.expect(":")
    parser.signature(state)
    state.set_attr("operandSegmentSizes", _segments(len(state.uses), len(carried)))
    state.set_attr("resultSegmentSizes", _segments(len(state.result_types), len(carried)))


def _print_scan(printer: Printer, op: Operation) -> None:
    split = len(op.operands) - (_scan_carries(op) or 0)
    inputs, carried = printer.names(op.operands[:split]), printer.names(op.operands[split:])
    printer.write(f"({inputs}) inits ({carried}) dimension={op.int_attr('dimension')} ")
    printer.write_attrs(op, _SCAN_SHOWS, keyword=True)
    printer.write(" ")
    printer.write_region(op.regions[0])
    printer.write(" : ")
    printer.write_signature(op)


def _scan_fits(op: Operation) -> bool:
    dimension = op.attrs.get("dimension")
    is_i64 = isinstance(dimension, IntegerAttr) and dimension.type is I64
    return is_i64 and _scan_carries(op) is not None


REDUCE_SYNTAX: Final = Syntax(_parse_reduce, _print_reduce, _reduce_fits)
WHILE_SYNTAX: Final = Syntax(_parse_while, _print_while, _while_fits)
SCAN_SYNTAX: Final = Syntax(_parse_scan, _print_scan, _scan_fits)
