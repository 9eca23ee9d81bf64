"""The `tf_device` dialect: regions and calls that run on a device, or on several at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from skerry.dialects.func import require_function
from skerry.dialects.tf import interfaces as _interfaces  # noqa: F401 (describes this dialect)
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.control import ONCE, Call, Parallel, Replicate
from skerry.ir.core import Operation, Value
from skerry.ir.limits import MAX_RESULTS
from skerry.ir.records import PLACES, PURE, SINGLE_BLOCK, TERMINATOR, OpRecord, Syntax, register
from skerry.ir.schema import AttributeKind, AttributeSpec, required, verify_attributes
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I32, Type, are_types_compatible
from skerry.syntax.custom import Argument, OpState, Use
from skerry.syntax.formats import RETURN_SYNTAX, format_syntax
from skerry.syntax.implicit_terminator import parse_body, require_terminator
from skerry.syntax.segments import (
    OPERAND_SEGMENTS,
    operand_groups,
    set_operand_segments,
    upgrade_segments,
)

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_RETURN: Final = "tf_device.return"


def replicate_inputs(op: Operation) -> list[tuple[Value, ...]]:
    """For each block argument of a `replicate`: its operand in each replica, or one for all."""
    count = op.attr("n", IntegerAttr).value
    replicated, packed = operand_groups(op, 2)
    inputs = [replicated[start : start + count] for start in range(0, len(replicated), count)]
    return inputs + [(operand,) for operand in packed]


def _parse_replicate(parser: Parser, state: OpState) -> None:
    replicated: list[tuple[list[Use], Argument]] = []
    packed: list[tuple[list[Use], Argument]] = []
    more = parser.at("(") and parser.list_starts("(", ")")
    while more:
        is_replicated = parser.at("[")
        uses = parser.bracketed_uses("[", "]") if is_replicated else [parser.use()]
        parser.expect_keyword("as")
        (replicated if is_replicated else packed).append((uses, parser.argument()))
        more = parser.list_continues(")")
    parser.optional_attrs(state)
    count = _replica_count(parser, state, [uses for uses, _ in replicated])
    for uses, argument in replicated + packed:
        state.uses += uses
        state.operand_types += [argument.type] * len(uses)
    end = parse_body(parser, state, _RETURN, [argument for _, argument in replicated + packed])
    if count * len(end.operands) > MAX_RESULTS:
        raise parser.error(f"an op may have at most {MAX_RESULTS} results", state.offset)
    state.result_types = [type for type in end.operand_types for _ in range(count)]
    if OPERAND_SEGMENTS not in state.attrs:
        set_operand_segments(state, [count * len(replicated), len(packed)])


def _replica_count(parser: Parser, state: OpState, replicated: Sequence[list[Use]]) -> int:
    count = state.attrs.get("n")
    if not isinstance(count, IntegerAttr) or count.value < 2:
        raise parser.error("'tf_device.replicate' expects 'n' to be at least 2", state.offset)
    for index, uses in enumerate(replicated):
        if len(uses) != count.value:
            raise parser.error(
                f"'tf_device.replicate' expects number of operands for replicated input {index} "
                f"to be 'n' ({count.value}), got {len(uses)}",
                state.offset,
            )
    return count.value


def _print_replicate(printer: Printer, op: Operation) -> None:
    for index, inputs in enumerate(replicate_inputs(op)):
        names = printer.names(inputs)
        argument = op.body.arguments[index]
        printer.write(", " if index else "(")
        printer.write(f"[{names}]" if len(inputs) > 1 else names)
        printer.write(f" as {printer.name(argument)}: {argument.type.text}")
    printer.write(")" if op.operands else "")
    printer.write_attrs(op, [OPERAND_SEGMENTS])
    printer.write(" ")
    printer.write_region(op.regions[0], arguments=False)


def _replicate_types_are_implied(op: Operation) -> bool:
    """The custom form takes operand and result types from the body."""
    pairs = [*_input_pairs(op), *_output_pairs(op)]
    return all(outer.type is inner.type for outer, inner in pairs)


def _input_pairs(op: Operation) -> list[tuple[Value, Value]]:
    groups = zip(replicate_inputs(op), op.body.arguments, strict=True)
    return [(operand, argument) for operands, argument in groups for operand in operands]


def _output_pairs(op: Operation) -> list[tuple[Value, Value]]:
    count, returned = op.attr("n", IntegerAttr).value, op.body.terminator.operands
    return [(result, returned[result.index // count]) for result in op.results]


def _verify_replicate(op: Operation) -> None:
    count = op.attr("n", IntegerAttr)
    if count.type is not I32 or count.value < 2:
        raise op.error("attribute 'n' must be an i32 of at least 2")
    replicated = len(operand_groups(op, 2)[0])
    if replicated % count.value:
        raise op.error(
            f"expects number of replicated inputs ({replicated}) to be evenly divisible by "
            f"'n' ({count.value})"
        )
    if "devices" in op.attrs:
        _verify_devices(op, op.attr("devices", DictAttr).entries.values(), count.value)


def _verify_devices(op: Operation, lists: Iterable[Attribute], count: int) -> None:
    for devices in lists:
        if not isinstance(devices, ArrayAttr) or not all(
            isinstance(device, StringAttr) for device in devices.elements
        ):
            raise op.error("expects 'devices' to map each alias to a list of device names")
        if len(devices.elements) != count:
            raise op.error(
                f"expects number of devices ({len(devices.elements)}) to be equal to 'n' ({count})"
            )


def _verify_replicate_body(op: Operation) -> None:
    returned = len(require_terminator(op, op.regions[0], _RETURN).operands)
    count, inputs = op.attr("n", IntegerAttr).value, len(replicate_inputs(op))
    if len(op.body.arguments) != inputs:
        raise op.error(
            f"expects a block argument for each of its {inputs} replicated and packed inputs, "
            f"but has {len(op.body.arguments)}"
        )
    if len(op.results) != count * returned:
        raise op.error(
            f"expects number of results ({len(op.results)}) to be equal to 'n' * number of "
            f"terminator operands ({count} * {returned})"
        )
    for operand, argument in _input_pairs(op):
        _require_compatible(op, f"block argument {argument.index}", argument.type, operand.type)
    for result, value in _output_pairs(op):
        _require_compatible(op, f"result {result.index}", result.type, value.type)


def _require_compatible(op: Operation, what: str, type: Type, given: Type) -> None:
    if not are_types_compatible(type, given):
        raise op.error(f"{what} has type '{type}', and is given the incompatible '{given}'")


def _verify_body(op: Operation) -> None:
    require_terminator(op, op.regions[0], _RETURN)


def _verify_parallel(op: Operation) -> None:
    if not op.regions:
        raise op.error("must have at least one region")
    ends = [require_terminator(op, region, _RETURN) for region in op.regions]
    if op.result_types != [type for end in ends for type in end.operand_types]:
        raise op.error("output types must be a concatenated list of output types for each region")


def _verify_cluster_function(op: Operation, tables: SymbolTables) -> None:
    require_function(op, op.attr("func", SymbolRef), tables)


def _record(name: str, **facts: Any) -> OpRecord:
    return OpRecord(f"tf_device.{name}", **{"verify": verify_attributes, **facts})


_body = partial(_record, traits=SINGLE_BLOCK | PLACES, effects=PURE, operands=0, regions=1)
_wrapper = partial(_body, control=ONCE, verify_structure=_verify_body)
_call = partial(_record, traits=PLACES, control=Call("func", inlinable=False), effects=PURE)
_DEVICE: Final = required("device", "string")
_FUNCTION: Final = required("func", "symbol")
_KEY: Final = required("key", "string")

register(
    OpRecord(_RETURN, traits=TERMINATOR, results=0, effects=PURE, syntax=RETURN_SYNTAX),
    _wrapper("cluster", attributes=[AttributeSpec("policy", AttributeKind.STRING)]),
    _wrapper("launch", attributes=[_DEVICE]),
    _body("parallel_execute", control=Parallel(), regions=None, verify_structure=_verify_parallel),
    _body(
        "replicate",
        control=Replicate(),
        operands=None,
        attributes=("devices", "n", OPERAND_SEGMENTS),
        syntax=Syntax(_parse_replicate, _print_replicate, _replicate_types_are_implied),
        upgrade=upgrade_segments,
        verify=_verify_replicate,
        verify_structure=_verify_replicate_body,
    ),
    _call("cluster_func", attributes=[_FUNCTION], verify_symbols=_verify_cluster_function),
    _call("launch_func", attributes=[_DEVICE, _FUNCTION]),
    _call(
        "remote_run",
        control=Call("callee", inlinable=False),
        effects=None,
        attributes=[required("callee", "symbol"), required("host", "string")],
        syntax=format_syntax(" $string(host) $symbol(callee)($operands)$attrs : $signature"),
    ),
    _record(
        "send",
        operands=1,
        results=0,
        attributes=[required("dst_host", "string"), _KEY],
        syntax=format_syntax(" $operand $string(key) $string(dst_host)$attrs : $operand_type"),
    ),
    _record(
        "receive",
        operands=0,
        results=1,
        attributes=[_KEY, required("src_host", "string")],
        syntax=format_syntax(" $string(key) $string(src_host)$attrs : $result_types"),
    ),
)
