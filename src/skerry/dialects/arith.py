"""The `arith` dialect."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import UNIT, Attribute, FloatAttr, IntegerAttr, OpaqueAttr, StringAttr
from skerry.ir.core import Operation
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import COMMUTATIVE, CONSTANT, PURE, OpRecord, Syntax, register
from skerry.ir.types import I1, INDEX, NONE, Type
from skerry.syntax.attribute_parser import register_attribute_reader
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive
from skerry.syntax.op_names import register_op_names
from skerry.syntax.standard_forms import keyword_directive, read_flags_attribute, standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_INTEGER_PREDICATES: Final = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES: Final = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_COMMUTATIVE: Final = (
    "addf addi addui_extended andi maximumf maxnumf maxsi maxui minimumf minnumf minsi minui "
    "mulf muli mulsi_extended mului_extended ori xori"
)

_SAME: Final = "$attrs : $same_type"
_CAST: Final = "$attrs : $operand_type to $result_types"
_SCALED: Final = "$optional_flags(fastmath)$attrs : $operand_types to $result_types"
_ROUNDING: Final = "(? $rounding?)"

# Ops, their operand count, what follows their operands, and attributes other than flags.
_FAMILIES: Final = (
    ("addf subf mulf divf", 2, _ROUNDING + "$flags(fastmath)" + _SAME, "roundingmode"),
    ("remf maximumf maxnumf minimumf minnumf", 2, "$flags(fastmath)" + _SAME, ""),
    ("negf flush_denormals", 1, "$flags(fastmath)" + _SAME, ""),
    ("addi subi muli shli", 2, "$flags(overflow)" + _SAME, ""),
    ("divsi divui shrsi shrui", 2, "(? exact$unit(isExact)?)" + _SAME, "isExact"),
    ("andi ori xori maxsi maxui minsi minui", 2, _SAME, ""),
    ("remsi remui ceildivsi ceildivui floordivsi", 2, _SAME, ""),
    ("bitcast extsi fptosi fptoui index_cast sitofp", 1, _CAST, ""),
    ("extui index_castui uitofp", 1, "(? nneg$unit(nonNeg)?)" + _CAST, "nonNeg"),
    ("trunci", 1, "$flags(overflow)" + _CAST, ""),
    ("extf", 1, "$optional_flags(fastmath)" + _CAST, "fastmath"),
    ("truncf convertf", 1, f"{_ROUNDING}$optional_flags(fastmath){_CAST}", "fastmath roundingmode"),
    ("scaling_extf", 2, _SCALED, "fastmath"),
    ("scaling_truncf", 2, _ROUNDING + _SCALED, "fastmath roundingmode"),
)

_WITH_CARRY: Final = " $operands$attrs : $type(same+same, same), $last_result_type"
_WITH_HIGH_HALF: Final = " $operands$attrs : $type(same+same, same+same)"


def _traits(name: str) -> int:
    return COMMUTATIVE if name in _COMMUTATIVE.split() else 0


def _type_of(value: Attribute | None) -> Type | None:
    if isinstance(value, (IntegerAttr, FloatAttr, ElementsAttr, OpaqueAttr, StringAttr)):
        return value.type
    # The old `constant` op could stand for an absent operand.
    return NONE if value is UNIT else None


def _parse_constant(parser: Parser, state: OpState) -> None:
    parser.optional_attrs(state)
    start = parser.position
    value = parser.attribute()
    type = _type_of(value)
    if type is None:
        raise parser.error("expected a constant with a type, such as '1 : i32'", start)
    state.set_attr("value", value)
    state.result_types = [type]


def _print_constant(printer: Printer, op: Operation) -> None:
    printer.write_attrs(op, ("value",))
    printer.write(" ")
    printer.write_attribute(op.attrs.entries["value"])


def _verify_constant(op: Operation) -> None:
    if _type_of(op.attr("value", Attribute)) is not op.result.type:
        raise op.error(f"attribute 'value' must have the result's type, '{op.result.type.text}'")


def _name_constant(op: Operation) -> list[tuple[int, str]]:
    value = op.attrs.get("value")
    if not isinstance(value, IntegerAttr):
        return [(0, "cst")]
    if value.type is I1:
        return [(0, value.text)]
    return [(0, f"c{value.value}" + ("" if value.type is INDEX else f"_{value.type.text}"))]


def _select_types() -> Directive:
    """The type of the choices, after that of the condition unless it is `i1`."""

    def parse(parser: Parser, state: OpState) -> None:
        first = parser.type()
        condition, choice = (first, parser.type()) if parser.accept(",") else (I1, first)
        state.operand_types, state.result_types = [condition, choice, choice], [choice]

    def print(printer: Printer, op: Operation) -> None:
        condition = op.operands[0].type
        printer.write(("" if condition is I1 else f"{condition.text}, ") + op.result.type.text)

    return Directive(parse, print, fits=lambda op: op.operand_types[1:] == op.result_types * 2)


def _comparison(name: str, predicates: str, flags: str) -> OpRecord:
    return standard_op(
        name,
        f" $predicate, $operands{flags}$attrs : $type(same+same, mask)",
        2,
        ("predicate",),
        directives={"predicate": partial(keyword_directive, "predicate", predicates.split())},
    )


register(
    OpRecord(
        "arith.constant",
        traits=CONSTANT,
        operands=0,
        results=1,
        attributes=("value",),
        effects=PURE,
        syntax=Syntax(_parse_constant, _print_constant),
        result_names=_name_constant,
        verify=_verify_constant,
    ),
    _comparison("arith.cmpi", _INTEGER_PREDICATES, ""),
    _comparison("arith.cmpf", _FLOAT_PREDICATES, "$flags(fastmath)"),
    standard_op(
        "arith.select", " $operands$attrs : $types", 3, directives={"types": _select_types}
    ),
    *[
        standard_op(f"arith.{name}", " $operands" + rest, count, own.split(), traits=_traits(name))
        for names, count, rest, own in _FAMILIES
        for name in names.split()
    ],
    *[
        standard_op(f"arith.{name}", form, 2, traits=_traits(name), results=2, names=results)
        for name, form, results in (
            ("addui_extended", _WITH_CARRY, ("sum", "overflow")),
            ("subui_extended", _WITH_CARRY, ("diff", "borrow")),
            ("mulsi_extended", _WITH_HIGH_HALF, ("low", "high")),
            ("mului_extended", _WITH_HIGH_HALF, ("low", "high")),
        )
    ],
)
register_attribute_reader("arith", read_flags_attribute)
register_op_names({"arith.maxf": "arith.maximumf", "arith.minf": "arith.minimumf"})
