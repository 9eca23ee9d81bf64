"""The `func` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skerry.dialects.builtin import verify_visibility
from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr, StringAttr, SymbolRef, TypeAttr
from skerry.ir.control import Call
from skerry.ir.core import Operation
from skerry.ir.functions import (
    FUNCTION_ATTRIBUTES,
    argument_attrs,
    dictionary_array,
    result_attrs,
    signature_of,
)
from skerry.ir.records import (
    CONSTANT,
    ISOLATED,
    PURE,
    TERMINATOR,
    OpRecord,
    Syntax,
    record_for,
    register,
)
from skerry.ir.symbols import SymbolTables, symbol_name, visibility
from skerry.ir.types import FunctionType, Type, function_type
from skerry.syntax.custom import OpState
from skerry.syntax.formats import RETURN_SYNTAX, format_syntax
from skerry.syntax.function_syntax import FUNCTION_SYNTAX, body_matches_signature

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def require_function(user: Operation, reference: SymbolRef, tables: SymbolTables) -> Operation:
    function = tables.resolve(user, reference)
    if function is None or function.name != "func.func":
        raise user.error(f"'{reference.text}' does not reference a valid function")
    return function


def verify_function(op: Operation) -> None:
    op.attr("sym_name", StringAttr)
    verify_visibility(op)
    for kind, dictionaries in (("arguments", argument_attrs(op)), ("results", result_attrs(op))):
        for attrs in dictionaries:
            for name in attrs.entries:
                if "." not in name:
                    raise op.error(f"{kind} may only have dialect attributes, not '{name}'")


def verify_function_body(op: Operation) -> None:
    if not op.regions[0].blocks and visibility(op) == "public":
        raise op.error("symbol declaration cannot have public visibility")
    if not body_matches_signature(op):
        raise op.error(f"entry block arguments must match the signature {signature_of(op).text}")


def verify_return(op: Operation) -> None:
    function = op.parent
    assert function is not None
    name, expected = symbol_name(function), signature_of(function).results
    if len(op.operands) != len(expected):
        raise op.error(
            f"has {len(op.operands)} operands, but enclosing function (@{name}) "
            f"returns {len(expected)}"
        )
    for index, type in enumerate(op.operand_types):
        if type is not expected[index]:
            raise op.error(
                f"type of return operand {index} ('{type.text}') doesn't match function result "
                f"type ('{expected[index].text}') in function @{name}"
            )


def _upgrade_function(state: OpState) -> None:
    """In generic form the type was once called `type`, and argument attributes `arg0` and on."""
    old = state.attrs.get("type")
    if "function_type" not in state.attrs and isinstance(old, TypeAttr):
        state.attrs = state.attrs.updated({"function_type": old, "type": None})
        if isinstance(old.value, FunctionType):
            _gather_numbered(state, "arg", len(old.value.inputs), "arg_attrs")
            _gather_numbered(state, "result", len(old.value.results), "res_attrs")
        # A declaration did not have to be private then.
        if state.regions and not state.regions[0].blocks and "sym_visibility" not in state.attrs:
            state.set_attr("sym_visibility", StringAttr("private"))


def _gather_numbered(state: OpState, prefix: str, count: int, name: str) -> None:
    keys = [f"{prefix}{index}" for index in range(count)]
    found = [state.attrs.get(key) for key in keys]
    array = dictionary_array([op if isinstance(op, DictAttr) else NO_ATTRIBUTES for op in found])
    if array is not None:
        state.attrs = state.attrs.updated({**dict.fromkeys(keys), name: array})


def _verify_call(op: Operation) -> None:
    if len(op.attr("callee", SymbolRef).path) != 1:
        raise op.error("attribute 'callee' must name a function of the same module")


def _verify_callee(op: Operation, tables: SymbolTables) -> None:
    callee = signature_of(require_function(op, op.attr("callee", SymbolRef), tables))
    _verify_types(op, "operand", op.operand_types, callee.inputs)
    _verify_types(op, "result", op.result_types, callee.results)


def _verify_types(op: Operation, kind: str, actual: list[Type], expected: Sequence[Type]) -> None:
    if len(actual) != len(expected):
        raise op.error(f"incorrect number of {kind}s for callee: {len(actual)} for {len(expected)}")
    for index, type in enumerate(actual):
        if type is not expected[index]:
            raise op.error(
                f"{kind} type mismatch: expected {kind} type '{expected[index].text}', "
                f"but provided '{type.text}' for {kind} number {index}"
            )


def _parse_indirect_call(parser: Parser, state: OpState) -> None:
    state.uses = [parser.use(), *parser.bracketed_uses()]
    parser.optional_attrs(state)
    parser.expect(":")
    callee = parser.function_type()
    state.operand_types, state.result_types = [callee, *callee.inputs], list(callee.results)


def _print_indirect_call(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.name(op.operands[0])}({printer.names(op.operands[1:])})")
    printer.write_attrs(op)
    printer.write(f" : {op.operands[0].type.text}")


def _verify_indirect_call(op: Operation) -> None:
    types = op.operand_types
    if not types or types[0] is not function_type(types[1:], op.result_types):
        raise op.error("operands and results must match the type of the callee")


_CONSTANT_SYNTAX = format_syntax("$attrs $symbol(value) : $result_types")


def _parse_constant(parser: Parser, state: OpState) -> None:
    resume = parser.token_end
    parser.optional_attrs(state)
    is_function = parser.at("@")
    parser.move_to(resume)
    if is_function:
        _CONSTANT_SYNTAX.parse(parser, state)
        return
    # Until 2021 one `constant` op made both functions and numbers.
    state.record = record_for("arith.constant")
    assert state.record.syntax is not None
    state.record.syntax.parse(parser, state)


def _upgrade_constant(state: OpState) -> None:
    if not isinstance(state.attrs.get("value"), SymbolRef):
        state.record = record_for("arith.constant")


def _verify_function_value(op: Operation, tables: SymbolTables) -> None:
    if (
        signature_of(require_function(op, op.attr("value", SymbolRef), tables))
        is not op.result.type
    ):
        raise op.error("reference to function with mismatched type")


register(
    OpRecord(
        "func.func",
        traits=ISOLATED,
        operands=0,
        results=0,
        regions=1,
        attributes=(*FUNCTION_ATTRIBUTES, "no_inline"),
        syntax=FUNCTION_SYNTAX,
        upgrade=_upgrade_function,
        default_dialect="func",
        verify=verify_function,
        verify_structure=verify_function_body,
    ),
    OpRecord(
        "func.return",
        traits=TERMINATOR,
        results=0,
        effects=PURE,
        parents=("func.func",),
        syntax=RETURN_SYNTAX,
        verify_structure=verify_return,
    ),
    OpRecord(
        "func.call",
        control=Call("callee"),
        attributes=("arg_attrs", "callee", "no_inline", "res_attrs"),
        effects=PURE,
        syntax=format_syntax(" $symbol(callee)($operands)$attrs : $signature"),
        verify=_verify_call,
        verify_symbols=_verify_callee,
    ),
    OpRecord(
        "func.call_indirect",
        primitive="indirect_call",
        attributes=("arg_attrs", "res_attrs"),
        syntax=Syntax(_parse_indirect_call, _print_indirect_call),
        verify=_verify_indirect_call,
    ),
    OpRecord(
        "func.constant",
        traits=CONSTANT,
        primitive="function_value",
        operands=0,
        results=1,
        attributes=("value",),
        effects=PURE,
        syntax=Syntax(_parse_constant, _CONSTANT_SYNTAX.print, _CONSTANT_SYNTAX.applies),
        upgrade=_upgrade_constant,
        result_names=lambda op: [(0, "f")],
        verify_symbols=_verify_function_value,
    ),
)
