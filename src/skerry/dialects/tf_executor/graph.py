"""Graphs and islands. A dump has an island on nearly every line, so this is kept lean."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import NO_ATTRIBUTES
from skerry.ir.control import ONCE
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.forms import share_form
from skerry.ir.nodes import is_control, wrapped_op
from skerry.ir.records import DATAFLOW, NODE, PURE, SINGLE_BLOCK, TERMINATOR, OpRecord, Syntax
from skerry.ir.types import Type, dialect_type
from skerry.syntax.custom import OpState
from skerry.syntax.formats import format_syntax
from skerry.syntax.implicit_terminator import parse_body, require_terminator

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

CONTROL: Final = dialect_type("tf_executor.control")
"""The type of an edge that carries no data, and only makes one node wait for another."""


def create_island(
    body: Block, outputs: Iterable[Value], controls: Iterable[Value], origin: Operation
) -> Operation:
    """A detached island that waits for `controls`. `body` gains a yield of `outputs`."""
    yielded = tuple(outputs)
    types = [value.type for value in yielded]
    types.append(CONTROL)
    island = Operation(ISLAND, tuple(controls), tuple(types), NO_ATTRIBUTES)
    return _enclose(island, body, Operation(YIELD, yielded, (), NO_ATTRIBUTES), origin)


def create_graph(body: Block, fetches: Iterable[Value], origin: Operation) -> Operation:
    """A detached graph. `body` gains a fetch of `fetches`: the results, then any controls."""
    fetched = tuple(fetches)
    graph = Operation(GRAPH, (), tuple(_data_types(fetched)), NO_ATTRIBUTES)
    return _enclose(graph, body, Operation(FETCH, fetched, (), NO_ATTRIBUTES), origin)


def count_data_operands(op: Operation) -> int:
    """How many operands come before the control operands, which must be last."""
    count = len(_data_types(op.operands))
    for index, operand in enumerate(op.operands[count:], count):
        if not is_control(operand):
            raise op.error(f"found non-control operand #{index} after control operand")
    return count


def require_controls(op: Operation, first: int) -> None:
    """Check that the operands from `first` on, and the last result if any, are controls."""
    operands = op.operands
    for index in range(first, len(operands)):
        if not is_control(operands[index]):
            raise op.error(f"operand #{index} must be a control, but is '{operands[index].type}'")
    if op.results and not is_control(op.results[-1]):
        raise op.error(f"last result must be a control, but is '{op.results[-1].type}'")


def outputs_then_control(op: Operation) -> list[tuple[int, str]]:
    return [(0, "outputs"), (len(op.results) - 1, "control")]


def _enclose(parent: Operation, body: Block, terminator: Operation, origin: Operation) -> Operation:
    body.append(share_form(terminator))
    terminator.copy_location(origin)
    parent.copy_location(origin)
    parent.add_region(Region(body))
    return share_form(parent)


def _data_types(values: Sequence[Value]) -> list[Type]:
    types = []
    for value in values:
        if is_control(value):
            break
        types.append(value.type)
    return types


def _parse_graph(parser: Parser, state: OpState) -> None:
    state.result_types = _data_types(parse_body(parser, state, FETCH.name).operands)
    parser.optional_attrs(state)


def _print_body(printer: Printer, op: Operation) -> None:
    printer.write(" ")
    printer.write_region(op.regions[0])
    printer.write_attrs(op)


def _verify_graph(graph: Operation) -> None:
    fetch = require_terminator(graph, graph.regions[0], FETCH.name)
    node = graph.body.first
    while node is not None:
        if node.record is not ISLAND:
            if node.record.dialect != "tf_executor":
                raise node.error("unallowed inside a tf_executor.graph region")
            if node.record.name == GRAPH.name:
                raise node.error("unallowed directly inside another tf_executor.graph")
        node = node.next
    _require_result_types(fetch, count_data_operands(fetch), graph, len(graph.results))


def _require_result_types(terminator: Operation, given: int, parent: Operation, count: int) -> None:
    """Check that the `given` first operands of `terminator` are like `count` first results."""
    if given != count:
        raise terminator.error(f"has {given} data operands, but its {parent.name} returns {count}")
    for index in range(count):
        type, returned = terminator.operand_at(index).type, parent.result_at(index).type
        if type is CONTROL:
            raise terminator.error(f"unexpected control type for operand #{index}")
        if type is not returned:
            raise terminator.error(
                f"operand #{index} has type '{type}', but its {parent.name} returns '{returned}'"
            )


def _parse_island(parser: Parser, state: OpState) -> None:
    if parser.at("("):
        state.uses = parser.bracketed_uses()
        state.operand_types = [CONTROL] * len(state.uses)
    if parser.accept_keyword("wraps"):
        body = Block()
        state.regions.append(Region(body))
        end = state.implicit_op(body, YIELD.name, list(parser.inline_op(state, body).results), [])
    else:
        end = parse_body(parser, state, YIELD.name)
    state.result_types = [*end.operand_types, CONTROL]
    parser.optional_attrs(state)


def _print_island(printer: Printer, island: Operation) -> None:
    if island.operand_count:
        printer.write(f"({printer.names(island.operands)})")
    op = wrapped_op(island)
    if op is not None and _fits_on_a_line(island, op):
        printer.write(" wraps ")
        printer.write_generic(op)
    else:
        _print_body(printer, island)


def _fits_on_a_line(island: Operation, op: Operation) -> bool:
    """The short form has room for one location, and for the attributes of `op` alone."""
    end = op.next
    if end is None or island.attrs.entries or end.attrs.entries:
        return False
    return op.has_location_of(island) and end.has_location_of(island)


def _verify_island(island: Operation) -> None:
    if not island.results:
        raise island.error("expected 1 or more results, but found 0")
    require_controls(island, 0)


def _verify_island_body(island: Operation) -> None:
    region = island.only_region or island.regions[0]
    end = require_terminator(island, region, YIELD.name)
    if region.entry.arguments:
        raise island.error("expects body without any arguments")
    _require_result_types(end, end.operand_count, island, island.result_count - 1)


def _terminator(name: str, parent: str) -> OpRecord:
    syntax = format_syntax("(? $operands : $operand_types?)$attrs")
    return OpRecord(
        name, traits=TERMINATOR, results=0, effects=PURE, parents=[parent], syntax=syntax
    )


GRAPH: Final = OpRecord(
    "tf_executor.graph",
    traits=SINGLE_BLOCK | DATAFLOW,
    control=ONCE,
    operands=0,
    regions=1,
    effects=PURE,
    syntax=Syntax(_parse_graph, _print_body),
    verify_structure=_verify_graph,
)
FETCH: Final = _terminator("tf_executor.fetch", GRAPH.name)
ISLAND: Final = OpRecord(
    "tf_executor.island",
    traits=SINGLE_BLOCK | NODE,
    control=ONCE,
    regions=1,
    effects=PURE,
    parents=("tf_executor.graph",),
    syntax=Syntax(_parse_island, _print_island),
    result_names=outputs_then_control,
    verify=_verify_island,
    verify_structure=_verify_island_body,
)
YIELD: Final = _terminator("tf_executor.yield", ISLAND.name)
RECORDS: Final = (GRAPH, FETCH, ISLAND, YIELD)
