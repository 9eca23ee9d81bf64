"""The `check` and `interpreter` dialects, in which StableHLO's test data is written."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from skerry.dialects.hlo.constant_syntax import read_constant
from skerry.ir.attributes import IntegerAttr
from skerry.ir.core import Operation
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import UNCOMMON, OpRecord, register
from skerry.ir.types import F64, integer_type
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive, attribute_directive
from skerry.syntax.formats import format_syntax

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser


def _expected_value() -> Directive:
    """A constant, whose type is also the operand's."""

    def parse(parser: Parser, state: OpState) -> None:
        value = read_constant(parser)
        state.set_attr("value", value)
        state.operand_types = [value.type]

    def fits(op: Operation) -> bool:
        value = op.attrs.get("value")
        return isinstance(value, ElementsAttr) and value.type is op.operands[0].type

    return Directive(
        parse,
        lambda printer, op: printer.write_attribute(op.attrs.entries["value"]),
        shows=("value",),
        fits=fits,
    )


def _shared_type() -> Directive:
    """The one type of all operands."""
    return Directive(
        lambda parser, state: state.operand_types.extend([parser.type()] * len(state.uses)),
        lambda printer, op: printer.write(op.operands[0].type.text),
        fits=lambda op: len(set(op.operand_types)) == 1,
    )


def _tolerance() -> Directive:
    """Reads `, tolerance = 0.1`. It is printed among the attributes, where all versions read it."""

    def parse(parser: Parser, state: OpState) -> None:
        if parser.accept(","):
            parser.expect_keyword("tolerance")
            parser.expect("=")
            state.set_attr("tolerance", parser.attribute(F64))

    return Directive(parse, lambda printer, op: None)


def _unsigned(name: str, width: str) -> Directive:
    type = integer_type(int(width), "ui")
    return attribute_directive(
        name,
        lambda parser: parser.attribute(type),
        lambda value: (
            str(value.value) if isinstance(value, IntegerAttr) and value.type is type else None
        ),
    )


def _late_attrs() -> Directive:
    """Reads an attribute dictionary that stands after the types."""
    return Directive(lambda parser, state: parser.optional_attrs(state), lambda printer, op: None)


_DIRECTIVES: Final[dict[str, Callable[..., Directive]]] = {
    "expected_value": _expected_value,
    "shared_type": _shared_type,
    "tolerance": _tolerance,
    "unsigned": _unsigned,
    "late_attrs": _late_attrs,
}


def _record(name: str, operands: int, results: int, inherent: str, form: str) -> OpRecord:
    """All these ops observe values, so their effects are left unknown."""
    syntax = format_syntax(form + "$late_attrs", _DIRECTIVES)
    return OpRecord(
        name,
        traits=UNCOMMON,
        operands=operands,
        results=results,
        attributes=inherent.split(),
        syntax=syntax,
    )


_AGAINST_VALUE: Final = " $operands$tolerance$attrs : $shared_type"
_AGAINST_CONSTANT: Final = " $operands, $expected_value$tolerance$attrs"

register(
    _record("check.expect_almost_eq", 2, 0, "tolerance", _AGAINST_VALUE),
    _record("check.expect_almost_eq_const", 1, 0, "tolerance value", _AGAINST_CONSTANT),
    _record(
        "check.expect_close",
        2,
        0,
        "max_ulp_difference min_ulp_difference",
        " $operands(?, max_ulp_difference = $unsigned(max_ulp_difference, 64)?)"
        "(?, min_ulp_difference = $unsigned(min_ulp_difference, 64)?)$attrs : $operand_types",
    ),
    _record("check.expect_eq", 2, 0, "", _AGAINST_VALUE),
    _record("check.expect_eq_const", 1, 0, "value", _AGAINST_CONSTANT),
    _record(
        "check.expect_serialized_eq",
        1,
        0,
        "iteration probe_id",
        " $operands, probe_id = $string(probe_id)(?, iter = $unsigned(iteration, 32)?)$attrs"
        " : $operand_types",
    ),
    _record("interpreter.print", 1, 0, "", " $operands$attrs : $operand_types"),
    _record(
        "interpreter.probe",
        1,
        1,
        "probe_id",
        " $operands, probe_id = $string(probe_id)$attrs : $same_type",
    ),
    OpRecord("interpreter.run_parallel", attributes=("infeed", "programs")),
)
