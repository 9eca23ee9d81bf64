"""The nodes of TensorFlow 1 control flow: Switch, Merge, and those that make up a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Final

from skerry.dialects.tf.tf_type import are_broadcast_compatible, resource_type
from skerry.dialects.tf_executor.graph import (
    CONTROL,
    GRAPH,
    count_data_operands,
    outputs_then_control,
    require_controls,
)
from skerry.ir.attributes import IntegerAttr, StringAttr, bool_attr
from skerry.ir.core import Operation
from skerry.ir.limits import MAX_RESULTS
from skerry.ir.records import MUST_EXECUTE, NODE, Effect, OpRecord, Syntax
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.types import (
    I1,
    I32,
    FunctionType,
    ShapedType,
    TensorType,
    Type,
    dialect_type,
    element_type,
    tensor_type,
)
from skerry.syntax.custom import OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

TOKEN: Final = dialect_type("tf_executor.token")
"""The type that ties the two halves of a loop's back edge together."""
SOURCE: Final = "tf_executor.NextIteration.Source"
SINK: Final = "tf_executor.NextIteration.Sink"

_PREDICATE: Final = tensor_type((), I1)
_INDEX: Final = tensor_type((), I32)
_DEFAULT_PARALLEL_ITERATIONS: Final = 10
_ENTER_ATTRIBUTES: Final = ("frame_name", "is_constant", "parallel_iterations")
# A node takes part in running its branch or loop even if nothing uses its results.
_STEERS: Final = (Effect("write", MUST_EXECUTE),)

# The short form of a node gives one type. A `_Shorthand` tells what that stands for: the types of
# the data operands, and of the results before the control.
_Shorthand = Callable[[Type], tuple[list[Type], list[Type]]]


def sink_of(source: Operation) -> Operation:
    """The `NextIteration.Sink` that feeds a `NextIteration.Source`."""
    return source.results[1].users[0]


# Syntax


def _parse_types(parser: Parser, state: OpState, shorthand: _Shorthand) -> None:
    """`: type {attributes}`, with a whole signature or the one type of the short form."""
    parser.expect(":")
    type = parser.type()
    if parser.at(","):
        raise parser.error(f"'{state.record.name}' expects only a single data type")
    if isinstance(type, FunctionType):
        state.operand_types, state.result_types = list(type.inputs), list(type.results)
    else:
        inputs, outputs = shorthand(type)
        if len(state.uses) < len(inputs):
            message = f"'{state.record.name}' expects {len(inputs)} or more operands"
            raise parser.error(message, state.offset)
        state.operand_types = inputs + [CONTROL] * (len(state.uses) - len(inputs))
        state.result_types = outputs + ([] if state.record.name == SINK else [CONTROL])
    parser.optional_attrs(state)


def _data_type(op: Operation) -> Type:
    return op.results[0].type if op.results else op.operands[1].type


def _has_short_form(op: Operation, shorthand: _Shorthand) -> bool:
    inputs, outputs = shorthand(_data_type(op))
    return op.operand_types[: count_data_operands(op)] == inputs and op.result_types[:-1] == outputs


def _print_types(
    printer: Printer, op: Operation, shorthand: _Shorthand, elided: Sequence[str] = ()
) -> None:
    printer.write(" : ")
    if _has_short_form(op, shorthand):
        printer.write(_data_type(op).text)
    else:
        printer.write_signature(op)
    printer.write_attrs(op, elided)


def _plain_syntax(shorthand: _Shorthand, has_long_form: bool = True) -> Syntax:
    """Operands, then types. Where TensorFlow reads no signature, the generic form stands in."""

    def parse(parser: Parser, state: OpState) -> None:
        state.uses = parser.uses()
        _parse_types(parser, state, shorthand)

    def print(printer: Printer, op: Operation) -> None:
        printer.write(f" {printer.names(op.operands)}" if op.operands else "")
        _print_types(printer, op, shorthand)

    return Syntax(parse, print, lambda op: has_long_form or _has_short_form(op, shorthand))


def _forwarding(type: Type) -> tuple[list[Type], list[Type]]:
    return [type], [type]


def _switching(count: int) -> _Shorthand:
    return lambda type: ([type, _INDEX], [type] * count)


def _sinking(type: Type) -> tuple[list[Type], list[Type]]:
    return [TOKEN, type], []


def _parse_switch_n(parser: Parser, state: OpState) -> None:
    state.uses = parser.uses()
    parser.expect_keyword("of")
    start = parser.position
    count = parser.integer()
    if not 0 <= count < MAX_RESULTS:
        raise parser.error(f"expected from 0 to {MAX_RESULTS - 1} outputs", start)
    if parser.at("("):
        state.uses += parser.bracketed_uses()
    state.set_attr("num_outs", IntegerAttr(count))
    _parse_types(parser, state, _switching(count))


def _print_switch_n(printer: Printer, op: Operation) -> None:
    count = len(op.results) - 1
    printer.write(f" {printer.names(op.operands[:2])} of {count}")
    if len(op.operands) > 2:
        printer.write(f" ({printer.names(op.operands[2:])})")
    _print_types(printer, op, _switching(count), ["num_outs"])


def _switch_n_has_short_form(op: Operation) -> bool:
    return _has_short_form(op, _switching(len(op.results) - 1))


def _parse_enter(parser: Parser, state: OpState) -> None:
    state.uses = parser.uses()
    parser.expect_keyword("frame")
    state.set_attr("frame_name", StringAttr(parser.string()))
    if parser.accept_keyword("parallel_iterations"):
        state.set_attr("parallel_iterations", IntegerAttr(parser.integer()))
    state.set_attr("is_constant", bool_attr(parser.accept_keyword("constant")))
    _parse_types(parser, state, _forwarding)


def _add_enter_defaults(state: OpState) -> None:
    if "is_constant" not in state.attrs:
        state.set_attr("is_constant", bool_attr(False))
    if "parallel_iterations" not in state.attrs:
        state.set_attr("parallel_iterations", IntegerAttr(_DEFAULT_PARALLEL_ITERATIONS))


def _print_enter(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.names(op.operands)} frame {op.attr('frame_name', StringAttr).text}")
    iterations = op.int_attr("parallel_iterations")
    if iterations not in (None, _DEFAULT_PARALLEL_ITERATIONS):
        printer.write(f" parallel_iterations {iterations}")
    if op.int_attr("is_constant"):
        printer.write(" constant ")
    _print_types(printer, op, _forwarding, _ENTER_ATTRIBUTES)


def _parse_sink(parser: Parser, state: OpState) -> None:
    parser.expect("[")
    state.uses = [parser.use()]
    parser.expect("]")
    state.uses += parser.uses()
    _parse_types(parser, state, _sinking)


def _print_sink(printer: Printer, op: Operation) -> None:
    printer.write(f"[{printer.name(op.operands[0])}] {printer.names(op.operands[1:])}")
    _print_types(printer, op, _sinking)


def _parse_trigger(parser: Parser, state: OpState) -> None:
    state.uses = parser.uses()
    state.operand_types = [CONTROL] * len(state.uses)
    state.result_types = [CONTROL]
    parser.optional_attrs(state)


def _print_trigger(printer: Printer, op: Operation) -> None:
    if op.operands:
        printer.write(f" {printer.names(op.operands)}")
    elif not op.attrs.entries:
        # A bare name would take the results of the next op for its operands.
        printer.write(" {}")
    printer.write_attrs(op)


# Verification


def _require_operands(op: Operation, data_count: int) -> None:
    if len(op.operands) < data_count:
        raise op.error(f"expected {data_count} or more operands, but found {len(op.operands)}")
    require_controls(op, data_count)


def _require_tensor(op: Operation, what: str, type: Type, element: Type | None = None) -> None:
    if not isinstance(type, TensorType) or element not in (None, type.element):
        kind = "a tensor" if element is None else f"a tensor of {element}"
        raise op.error(f"{what} must be {kind}, but is '{type}'")


def _require_broadcastable(op: Operation, input: Type, output: Type) -> None:
    are_shaped = isinstance(input, ShapedType) and isinstance(output, ShapedType)
    if not are_shaped or not are_broadcast_compatible(input, output):
        raise op.error(f"data operand '{input}' must be broadcastable to result '{output}'")


def _require_tensor_flow(op: Operation, input: Type, output: Type) -> None:
    """A reference may become a value on its way through a node, but not the reverse."""
    _require_tensor(op, "data operand", input)
    _require_tensor(op, "output", output)
    if is_ref(element_type(output)) and not is_ref(element_type(input)):
        raise op.error(f"cannot make the reference '{output}' from the value '{input}'")
    _require_broadcastable(op, _without_subtypes(input), _without_subtypes(output))


def _without_subtypes(type: Type) -> Type:
    if isinstance(type, TensorType) and is_resource(type):
        return tensor_type(type.shape, resource_type())
    return type


def _verify_switch(op: Operation) -> None:
    _require_operands(op, 2)
    _require_tensor(op, "predicate", op.operands[1].type, I1)
    for output in op.result_types[:-1]:
        _require_broadcastable(op, op.operands[0].type, output)


def _verify_switch_n(op: Operation) -> None:
    _require_operands(op, 2)
    _require_tensor(op, "index", op.operands[1].type, I32)
    count = op.attr("num_outs", IntegerAttr).value
    if count < 0 or count != len(op.results) - 1:
        raise op.error(f"expects `num_outs` ({count}) results and a control, not {len(op.results)}")
    for output in op.result_types[:-1]:
        _require_tensor_flow(op, op.operands[0].type, output)


def _verify_merge(op: Operation) -> None:
    count = count_data_operands(op)
    if not count:
        raise op.error("expects at least one non-control operand")
    require_controls(op, count)
    _require_tensor(op, "value index", op.results[1].type, I32)
    for input in op.operand_types[:count]:
        _require_tensor_flow(op, input, op.results[0].type)


def _verify_forwarding(op: Operation) -> None:
    _require_operands(op, 1)
    _require_broadcastable(op, op.operands[0].type, op.results[0].type)


def _verify_enter(op: Operation) -> None:
    op.attr("frame_name", StringAttr)
    for name in ("is_constant", "parallel_iterations"):
        if name in op.attrs:
            op.attr(name, IntegerAttr)
    _verify_forwarding(op)


def _verify_loop_cond(op: Operation) -> None:
    _require_operands(op, 1)
    _require_tensor(op, "operand", op.operands[0].type, I1)
    _require_tensor(op, "result", op.results[0].type, I1)


def _verify_source(op: Operation) -> None:
    require_controls(op, 0)
    if op.results[1].type is not TOKEN:
        raise op.error(f"result #1 must be a token, but is '{op.results[1].type}'")


def _verify_token_user(source: Operation) -> None:
    if source.results[1].use_count != 1:
        raise source.error("expects a single user for produced token")
    if sink_of(source).name != SINK:
        raise source.error("token should be consumed by a sink op")


def _verify_token_origin(sink: Operation) -> None:
    token, input = sink.operands[:2]
    if token.type is not TOKEN or token.op is None or token.op.name != SOURCE:
        raise sink.error(f"expects a token directly produced by a {SOURCE} op")
    output = token.op.results[0]
    if input.type is not output.type:
        raise sink.error(f"input type '{input.type}' mismatch the source's '{output.type}'")


_record = partial(OpRecord, traits=NODE, effects=_STEERS, parents=(GRAPH.name,))


def _node(
    name: str,
    results: Sequence[str],
    syntax: Syntax,
    verify: Callable[[Operation], None],
    inherent: Sequence[str] = (),
    upgrade: Callable[[OpState], None] | None = None,
) -> OpRecord:
    """The record of a node that has these named `results`, and then a control."""
    return _record(
        f"tf_executor.{name}",
        results=len(results) + 1,
        attributes=inherent,
        syntax=syntax,
        upgrade=upgrade,
        result_names=lambda op: list(enumerate([*results, "control"])),
        verify=verify,
    )


RECORDS: Final = (
    _node(
        "Switch",
        ["falseOutput", "trueOutput"],
        _plain_syntax(lambda type: ([type, _PREDICATE], [type, type])),
        _verify_switch,
    ),
    _node(
        "Merge",
        ["output", "value_index"],
        _plain_syntax(lambda type: ([type, type], [type, _INDEX])),
        _verify_merge,
    ),
    _node(
        "Enter",
        ["output"],
        Syntax(_parse_enter, _print_enter),
        _verify_enter,
        _ENTER_ATTRIBUTES,
        _add_enter_defaults,
    ),
    _node("Exit", ["output"], _plain_syntax(_forwarding, has_long_form=False), _verify_forwarding),
    _node("LoopCond", ["output"], _plain_syntax(_forwarding), _verify_loop_cond),
    _record(
        "tf_executor._SwitchN",
        attributes=("num_outs",),
        syntax=Syntax(_parse_switch_n, _print_switch_n, _switch_n_has_short_form),
        result_names=outputs_then_control,
        verify=_verify_switch_n,
    ),
    _record(
        "tf_executor.ControlTrigger",
        results=1,
        syntax=Syntax(_parse_trigger, _print_trigger),
        verify=lambda op: require_controls(op, 0),
    ),
    _record(
        SOURCE,
        operands=0,
        results=3,
        syntax=_plain_syntax(lambda type: ([], [type, TOKEN])),
        result_names=lambda op: [(0, "output"), (1, "token"), (2, "control")],
        verify=_verify_source,
        verify_structure=_verify_token_user,
    ),
    _record(
        SINK,
        results=0,
        syntax=Syntax(_parse_sink, _print_sink),
        verify=lambda op: _require_operands(op, 2),
        verify_structure=_verify_token_origin,
    ),
)
