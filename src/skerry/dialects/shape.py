"""The `shape` dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import Attribute, IntegerAttr
from skerry.ir.control import ONCE
from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.records import (
    COMMUTATIVE,
    CONSTANT,
    PURE,
    TERMINATOR,
    OpRecord,
    Syntax,
    record_for,
    register,
)
from skerry.ir.types import INDEX, dialect_type, spell_results, spell_types, tensor_type
from skerry.syntax.constant_parser import number_value
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive, attribute_directive
from skerry.syntax.formats import RETURN_SYNTAX
from skerry.syntax.implicit_terminator import parse_body, require_terminator
from skerry.syntax.op_names import register_op_names
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_SHAPE: Final = dialect_type("shape.shape")
_WITNESS: Final = dialect_type("shape.witness")
_TYPES: Final = "$attrs : $operand_types -> $result_types"

# Ops, their operand count, what follows their operands, and their traits.
_FAMILIES: Final = (
    ("add max min mul", 2, _TYPES, COMMUTATIVE),
    ("dim div get_extent", 2, _TYPES, 0),
    ("num_elements rank shape_of to_extent_tensor value_as_shape", 1, _TYPES, 0),
    ("any", None, _TYPES, COMMUTATIVE),
    ("assuming_all", None, "$attrs$type(witness*, witness)", COMMUTATIVE),
    ("is_broadcastable shape_eq", None, "$attrs : $operand_types$type(-, i1)", COMMUTATIVE),
    ("from_extent_tensor", 1, "$attrs : $type(same, shape)", 0),
    ("index_to_size", 1, "$attrs$type(index, size)", 0),
    ("size_to_index", 1, "$attrs : $type(same, index)", 0),
    ("value_of", 1, "$attrs : $type(value_shape, same)", 0),
    ("with_shape", 2, "$attrs : $operand_types$type(-, value_shape)", 0),
)
_CONSTRAINT: Final = " $operands$attrs : $operand_types$type(-, witness)"


def _extents() -> Directive:
    def read(parser: Parser) -> Attribute:
        sizes = parser.integers()
        return dense_numbers(tensor_type((len(sizes),), INDEX), sizes)

    def spell(value: Attribute) -> str | None:
        is_list = isinstance(value, DenseAttr) and value.type.element is INDEX
        return str(value.integers()) if isinstance(value, DenseAttr) and is_list else None

    return attribute_directive("shape", read, spell)


def _size() -> Directive:
    def read(parser: Parser) -> Attribute:
        start = parser.position
        return IntegerAttr(number_value(parser, parser.number(), INDEX, start), INDEX)

    return attribute_directive(
        "value", read, lambda value: str(value.value) if isinstance(value, IntegerAttr) else None
    )


def _constant_size() -> OpRecord:
    record = standard_op(
        "shape.const_size",
        " $size$attrs$type(-, size)",
        0,
        ("value",),
        traits=CONSTANT,
        directives={"size": _size},
    )
    record.result_names = lambda op: [(0, f"c{op.int_attr('value')}")]
    return record


def _concat_types() -> Directive:
    """Until 2022 `shape.concat` took shapes only, and showed no types."""

    def parse(parser: Parser, state: OpState) -> None:
        state.operand_types, state.result_types = [_SHAPE] * len(state.uses), [_SHAPE]
        if parser.accept(":"):
            state.operand_types = parser.types()
            parser.expect("->")
            state.result_types = [parser.type()]

    def print(printer: Printer, op: Operation) -> None:
        printer.write(f" : {spell_types(op.operand_types)} -> {op.result.type.text}")

    return Directive(parse, print)


def _extent_types() -> Directive:
    """Until 2021 `shape.from_extents` took indices only, and showed no types."""

    def parse(parser: Parser, state: OpState) -> None:
        is_typed = parser.accept(":") and bool(state.uses)
        state.operand_types = parser.types() if is_typed else [INDEX] * len(state.uses)

    return Directive(
        parse, lambda printer, op: printer.write(f" : {spell_types(op.operand_types)}")
    )


def _parse_assuming(parser: Parser, state: OpState) -> None:
    state.uses, state.operand_types = [parser.use()], [_WITNESS]
    state.result_types = parser.result_types() if parser.accept("->") else []
    parse_body(parser, state, "shape.assuming_yield")
    parser.optional_attrs(state)


def _print_assuming(printer: Printer, op: Operation) -> None:
    printer.write(f" {printer.name(op.operands[0])} ")
    if op.results:
        printer.write(f"-> ({spell_types(op.result_types)}) ")
    printer.write_region(op.regions[0], arguments=False, terminator=bool(op.results))
    printer.write_attrs(op)


def _verify_assuming(op: Operation) -> None:
    if op.operands[0].type is not _WITNESS:
        raise op.error(f"needs a witness, not '{op.operands[0].type.text}'")


def _parse_reduce(parser: Parser, state: OpState) -> None:
    state.uses = parser.bracketed_uses()
    parser.expect(":")
    shape = parser.type()
    state.result_types = parser.result_types() if parser.accept("->") else []
    state.operand_types = [shape, *state.result_types]
    state.regions.append(parser.region())
    parser.optional_attrs(state)


def _print_reduce(printer: Printer, op: Operation) -> None:
    printer.write(f"({printer.names(op.operands)}) : {op.operands[0].type.text}")
    printer.write(f" -> {spell_results(op.result_types)} ")
    printer.write_region(op.regions[0])
    printer.write_attrs(op)


def _verify_reduce(op: Operation) -> None:
    if not op.operands or op.operand_types[1:] != op.result_types:
        raise op.error("needs a shape, and then an initial value for each result")


def _verify_yield(op: Operation) -> None:
    terminator = "shape.yield" if op.name == "shape.reduce" else "shape.assuming_yield"
    last = require_terminator(op, op.regions[0], terminator)
    if len(last.operands) != len(op.results):
        raise last.error(f"has {len(last.operands)} operands for {len(op.results)} results")


register(
    *[
        standard_op(f"shape.{name}", " $operands" + rest, count, traits=traits)
        for names, count, rest, traits in _FAMILIES
        for name in names.split()
    ],
    standard_op(
        "shape.broadcast",
        " $operands(? error = $string(error)?)" + _TYPES,
        None,
        ("error",),
        traits=COMMUTATIVE,
    ),
    standard_op(
        "shape.const_shape",
        " $attrs$extents : $result_types",
        0,
        ("shape",),
        traits=CONSTANT,
        directives={"extents": _extents},
    ),
    standard_op(
        "shape.const_witness",
        " $attr(passing)$attrs$type(-, witness)",
        0,
        ("passing",),
        traits=CONSTANT,
    ),
    _constant_size(),
    standard_op(
        "shape.from_extents",
        " $operands$attrs$types$type(-, shape)",
        None,
        directives={"types": _extent_types},
    ),
    standard_op("shape.concat", " $operands$attrs$types", 2, directives={"types": _concat_types}),
    # A failed constraint is an error at run time, so these are not pure.
    standard_op("shape.cstr_broadcastable", _CONSTRAINT, None, traits=COMMUTATIVE, effects=None),
    standard_op("shape.cstr_eq", _CONSTRAINT, None, traits=COMMUTATIVE, effects=None),
    standard_op(
        "shape.cstr_require",
        " $operand, $string(msg)$attrs$type(i1, witness)",
        1,
        ("msg",),
        effects=None,
    ),
    standard_op(
        "shape.meet",
        " $operands(?, error = $string(error)?)" + _TYPES,
        2,
        ("error",),
        traits=COMMUTATIVE,
        effects=None,
    ),
    OpRecord("shape.debug_print", operands=1, results=1),
    OpRecord(
        "shape.split_at",
        operands=2,
        results=2,
        effects=PURE,
        result_names=lambda op: [(0, "head"), (1, "tail")],
    ),
    OpRecord(
        "shape.assuming",
        control=ONCE,
        operands=1,
        regions=1,
        effects=PURE,
        syntax=Syntax(_parse_assuming, _print_assuming),
        verify=_verify_assuming,
        verify_structure=_verify_yield,
    ),
    OpRecord(
        "shape.reduce",
        regions=1,
        effects=PURE,
        syntax=Syntax(_parse_reduce, _print_reduce),
        verify=_verify_reduce,
        verify_structure=_verify_yield,
    ),
    *[
        OpRecord(
            name,
            traits=TERMINATOR,
            results=0,
            effects=PURE,
            parents=(parent,),
            syntax=RETURN_SYNTAX,
        )
        for name, parent in (
            ("shape.assuming_yield", "shape.assuming"),
            ("shape.yield", "shape.reduce"),
        )
    ],
)
for _name in "assuming_all const_shape const_witness cstr_broadcastable cstr_eq shape_of".split():  # noqa: SIM905
    record_for(f"shape.{_name}").primitive = "shape_guard"
register_op_names({"shape.join": "shape.meet"})
