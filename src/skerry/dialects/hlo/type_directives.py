"""Directives that show some of an op's types, from which the others follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.types import (
    ComplexType,
    FunctionType,
    TensorType,
    TupleType,
    Type,
    dialect_type,
    integer_type,
    spell_types,
    tensor_type,
)
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_Signature = tuple[list[Type], list[Type]]


def _abbreviated(
    show: Callable[[Operation], list[Type]],
    expand: Callable[[list[Type], int], _Signature | None],
    or_signature: bool = True,
) -> Directive:
    """The types that `show` picks, if `expand` makes the op's signature of them and its arity."""

    def is_short(op: Operation) -> bool:
        return expand(show(op), len(op.operands)) == (op.operand_types, op.result_types)

    def parse(parser: Parser, state: OpState) -> None:
        start = parser.position
        types = parser.types()
        if isinstance(types[0], FunctionType) and len(types) == 1:
            state.operand_types, state.result_types = list(types[0].inputs), list(types[0].results)
            return
        signature = expand(types, len(state.uses))
        if signature is None:
            shown = clip(spell_types(types))
            raise parser.error(f"the types of this op do not follow from '{shown}'", start)
        state.operand_types, state.result_types = signature

    def print(printer: Printer, op: Operation) -> None:
        if is_short(op):
            printer.write(spell_types(show(op)))
        else:
            printer.write_signature(op)

    return Directive(parse, print, fits=None if or_signature else is_short)


def _results(op: Operation) -> list[Type]:
    return op.result_types


def _same(types: list[Type], arity: int) -> _Signature | None:
    return (types * arity, types) if len(types) == 1 else None


def _pairwise(types: list[Type], arity: int) -> _Signature | None:
    return types, list(types)


def _select(types: list[Type], arity: int) -> _Signature | None:
    return ([*types, types[1]], types[1:]) if len(types) == 2 else None


def _tuple(types: list[Type], arity: int) -> _Signature | None:
    whole = types[0]
    return (list(whole.elements), types) if isinstance(whole, TupleType) and not types[1:] else None


def _complex(types: list[Type], arity: int) -> _Signature | None:
    whole = types[0]
    if not isinstance(whole, TensorType) or not isinstance(whole.element, ComplexType) or types[1:]:
        return None
    part = tensor_type(whole.shape, whole.element.element, whole.encoding)
    return [part, part], types


def _arrow_types() -> Directive:
    """`operand types -> result types`. Old CHLO showed one type where all were the same."""

    def parse(parser: Parser, state: OpState) -> None:
        if parser.at("("):
            parser.signature(state)
            return
        state.operand_types = parser.types()
        state.result_types = parser.types() if parser.accept("->") else state.operand_types[:1]

    return Directive(
        parse,
        lambda printer, op: printer.write(
            f"{spell_types(op.operand_types)} -> {spell_types(op.result_types)}"
        ),
        fits=lambda op: bool(op.operands and op.results),
    )


def _reshape_types() -> Directive:
    """A signature. Until 2022 it had no parentheses, and a witness went without saying."""

    def parse(parser: Parser, state: OpState) -> None:
        if parser.at("("):
            parser.signature(state)
            return
        state.operand_types = parser.types()
        state.result_types = [
            parser.type() if parser.accept("->") else dialect_type("shape.witness")
        ]

    return Directive(parse, lambda printer, op: printer.write_signature(op))


def _rng_state_type() -> Directive:
    """Nothing: the result is always two unsigned words."""
    type = tensor_type([2], integer_type(64, "ui"))
    return Directive(
        lambda parser, state: state.result_types.append(type),
        lambda printer, op: None,
        fits=lambda op: op.result.type is type,
    )


TYPE_DIRECTIVES: Final[dict[str, Callable[..., Directive]]] = {
    "types": lambda: _abbreviated(_results, _same),
    "complex_types": lambda: _abbreviated(_results, _complex),
    "select_types": lambda: _abbreviated(lambda op: [op.operands[0].type, op.result.type], _select),
    "tuple_type": lambda: _abbreviated(_results, _tuple, or_signature=False),
    "pairwise_types": lambda: _abbreviated(_results, _pairwise, or_signature=False),
    "arrow_types": _arrow_types,
    "reshape_types": _reshape_types,
    "rng_state_type": _rng_state_type,
}
