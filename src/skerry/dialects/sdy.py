"""Shardy's `sdy` dialect, in which JAX says how tensors are spread over devices.

Its attributes are kept as text, with MLIR's spacing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final

from skerry.dialects.hlo.constant_syntax import CONSTANT_SYNTAX
from skerry.dialects.hlo.kinds import MUST_EXECUTE, Kind
from skerry.ir.attributes import Attribute, IntegerAttr, OpaqueAttr
from skerry.ir.control import ONCE, Control, Sharded
from skerry.ir.core import Operation
from skerry.ir.records import (
    ISOLATED,
    PURE,
    SINGLE_BLOCK,
    TERMINATOR,
    Effect,
    OpRecord,
    register,
    same_position,
)
from skerry.ir.types import I32
from skerry.syntax.attribute_parser import AttributeParser, register_attribute_reader
from skerry.syntax.directives import Directive, attribute_directive
from skerry.syntax.formats import RETURN_SYNTAX, format_syntax
from skerry.syntax.scanner import STRING

if TYPE_CHECKING:
    from skerry.syntax.printer import Printer

_BRACKETS: Final = {
    "mesh": ("sdy.mesh", "", ""),
    "sharding": ("sdy.sharding", "", ""),
    "shardings": ("sdy.sharding_per_value", "<", ">"),
    "axes": ("sdy", "<axis_ref_list", ">"),
    "axis_lists": ("sdy", "<list_of_axis_ref_lists", ">"),
    "manual_axes": ("sdy", "<manual_axes", ">"),
    "moves": ("sdy", "<all_to_all_param_list", ">"),
}
"""For each kind of attribute: its name, and what stands around the part that custom forms show."""

_SPACING: Final = rf"({STRING})|(?<=\}}) ?(:) ?| ?(,) ?| "
_DIRECTIONS: Final = ("NONE", "FORWARD", "BACKWARD", "BOTH")
_REDUCTIONS: Final = ("sum", "max", "min")


def _respaced(text: str) -> str:
    """A space after each comma, and after the colon of `{"a"}: 0->1`, and nowhere else."""

    def replace(found: re.Match[str]) -> str:
        punctuation = found[2] or found[3]
        return f"{punctuation} " if punctuation else found[1] or ""

    return re.sub(_SPACING, replace, text)


def _read_attribute(parser: AttributeParser, name: str) -> Attribute | None:
    for known, opening, _ in _BRACKETS.values():
        if name == known and parser.at(opening or "<"):
            return OpaqueAttr(name, _respaced(parser.body()))
    return None


def _stripped(kind: str, attribute: str) -> Directive:
    """An attribute without its name."""
    name, opening, closing = _BRACKETS[kind]

    def read(parser: AttributeParser) -> Attribute:
        if parser.at("#"):
            return parser.attribute()
        if not (parser.at("<") or parser.at("[") or parser.at("{")):
            raise parser.expected(f"the {attribute} in brackets")
        return OpaqueAttr(name, opening + _respaced(parser.body()) + closing)

    def spell(value: Attribute) -> str | None:
        if isinstance(value, OpaqueAttr) and value.name == name and value.body.startswith(opening):
            return value.body.removeprefix(opening).removesuffix(closing)
        return None

    return attribute_directive(attribute, read, spell)


def _enum(name: str, cases: Sequence[str]) -> Directive:
    """The name of a case, for an attribute that holds its number."""

    def read(parser: AttributeParser) -> Attribute:
        if parser.peek_identifier() not in cases:
            raise parser.expected(f"one of {', '.join(cases)}")
        return IntegerAttr(cases.index(parser.identifier()), I32)

    def spell(value: Attribute) -> str | None:
        is_case = isinstance(value, IntegerAttr) and value.type is I32
        number = value.value if isinstance(value, IntegerAttr) and is_case else -1
        return cases[number] if 0 <= number < len(cases) else None

    return attribute_directive(name, read, spell, lambda parser: parser.peek_identifier() in cases)


def _reduction() -> Directive:
    """`max` or `min`. A sum goes without saying."""
    directive = _enum("reduction_op", _REDUCTIONS)
    directive.present = lambda op: op.attrs.get("reduction_op") not in (None, IntegerAttr(0, I32))
    return directive


def _body() -> Directive:
    """The region, after its arguments."""

    def print(printer: Printer, op: Operation) -> None:
        printer.write_arguments(op.body.arguments)
        printer.write(" ")
        printer.write_region(op.regions[0], arguments=False)

    return Directive(
        lambda parser, state: state.regions.append(parser.region(parser.arguments())),
        print,
        fits=lambda op: len(op.regions[0].blocks) == 1,
    )


_DIRECTIVES: Final[dict[str, Callable[..., Directive]]] = {
    "stripped": _stripped,
    "direction": lambda: _enum("allowed_direction", _DIRECTIONS),
    "reduction": _reduction,
    "body": _body,
}


def _plain(
    name: str,
    counts: tuple[int, int],
    inherent: str,
    form: str,
    effects: Sequence[Effect] | None = PURE,
) -> OpRecord:
    return OpRecord(
        f"sdy.{name}",
        operands=counts[0],
        results=counts[1],
        attributes=inherent.split(),
        effects=effects,
        syntax=format_syntax(form, _DIRECTIVES),
    )


def _identity(name: str, inherent: str, form: str, effects: Sequence[Effect] = PURE) -> OpRecord:
    """An op that gives the value of its operand."""
    record = _plain(name, (1, 1), inherent, f" $operand(0){form}$attrs : $same_type", effects)
    record.forwards = same_position
    return record


def _collective(name: str, kind: str = "", attribute: str = "", reduces: bool = False) -> OpRecord:
    form = "(? $reduction?)" if reduces else ""
    form += f" $stripped({kind}, {attribute})" if kind else ""
    form += " $operand(0) out_sharding=$stripped(sharding, out_sharding)$attrs : $same_type"
    inherent = f"{attribute} out_sharding {'reduction_op' if reduces else ''}"
    return _plain(name, (1, 1), inherent, form, MUST_EXECUTE)


def _verify_computation(op: Operation) -> None:
    body = op.body
    if len(body.arguments) != len(op.operands):
        raise op.error("expects its body to have an argument for each operand")
    if len(body.terminator.operands) != len(op.results):
        raise op.error("expects its body to return a value for each result")


def _computation(name: str, control: Control, inherent: str, form: str) -> OpRecord:
    return OpRecord(
        f"sdy.{name}",
        traits=ISOLATED | SINGLE_BLOCK,
        control=control,
        regions=1,
        attributes=("in_shardings", "out_shardings", inherent),
        effects=PURE,
        syntax=format_syntax(f"{form} $body$attrs : $signature", _DIRECTIVES),
        verify_structure=_verify_computation,
    )


_IN: Final = " in_shardings=$stripped(shardings, in_shardings)"
_OUT: Final = " out_shardings=$stripped(shardings, out_shardings)"
_SHARDING: Final = "$stripped(sharding, sharding)"

register_attribute_reader("sdy", _read_attribute)
register(
    _collective("all_gather", "axis_lists", "gathering_axes"),
    _collective("all_reduce", "axes", "reduction_axes", reduces=True),
    _collective("all_slice", "axis_lists", "slicing_axes"),
    _collective("all_to_all", "moves", "params"),
    _collective("collective_permute"),
    _collective("reduce_scatter", "axis_lists", "reduce_scatter_axes", reduces=True),
    _collective("replicated_to_unreduced", "axes", "axes"),
    _collective("sharded_to_unreduced", "axis_lists", "axes"),
    _computation(
        "manual_computation",
        Sharded(),
        "manual_axes",
        f"($operands){_IN}{_OUT} manual_axes=$stripped(manual_axes, manual_axes)",
    ),
    _computation(
        "named_computation", ONCE, "name", f"<$string(name)>($operands)(?{_IN}?)(?{_OUT}?)"
    ),
    _identity("data_flow_edge", "sharding", f"(? sharding={_SHARDING}?)", MUST_EXECUTE),
    _identity("func_data_flow_edge", "", "", MUST_EXECUTE),
    _identity("propagation_barrier", "allowed_direction", " allowed_direction=$direction"),
    _identity("reshard", "sharding", f" {_SHARDING}"),
    _identity("sharding_constraint", "sharding", f" {_SHARDING}", MUST_EXECUTE),
    _plain("mesh", (0, 0), "mesh sym_name", " $symbol_name = $stripped(mesh, mesh)$attrs", None),
    _plain(
        "sharding_group",
        (1, 0),
        "group_id",
        " $operand(0) group_id=$int(group_id)$attrs : $operand_types",
        MUST_EXECUTE,
    ),
    Kind(0, 1, "value", CONSTANT_SYNTAX).record("sdy.constant"),
    OpRecord("sdy.return", traits=TERMINATOR, results=0, effects=PURE, syntax=RETURN_SYNTAX),
)
