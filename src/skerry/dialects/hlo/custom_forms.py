"""The directives that HLO's format descriptions use, beyond the common ones."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.convolution_syntax import read_layouts, spell_layouts
from skerry.dialects.hlo.structs import enum_attr, enum_case, read_bool, read_enum
from skerry.dialects.hlo.type_directives import TYPE_DIRECTIVES
from skerry.ir.attributes import ArrayAttr, Attribute, IntegerAttr, OpaqueAttr, bool_attr
from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.types import I1, I32, I64, tensor_type
from skerry.syntax.constant_parser import number_value
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive, attribute_directive

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_MOST_LISTED: Final = 1000
_SLICE: Final = ("start_indices", "limit_indices", "strides")
_FLOAT_FORMAT: Final = ("exponent_bits", "mantissa_bits")
_WINDOW: Final = {
    "stride": "window_strides",
    "pad": "padding",
    "lhs_dilate": "lhs_dilation",
    "rhs_dilate": "rhs_dilation",
    "reverse": "window_reversal",
}


def directives_of(dialect: str) -> dict[str, Callable[..., Directive]]:
    return {
        **TYPE_DIRECTIVES,
        "inputs": _inputs,
        "no_operands": _no_operands,
        "stray_comma": _stray_comma,
        "regions": _regions,
        "bool": _bool,
        "float_format": _float_format,
        "enum": partial(_enum, dialect),
        "precision": partial(_precision, dialect),
        "algorithm": partial(_algorithm, dialect),
        "dot_dimensions": partial(_dot_dimensions, dialect),
        "layouts": partial(_layouts, dialect),
        "window": partial(_window, dialect),
        "ranges": partial(_ranges, dialect),
    }


def listed(dialect: str, name: str, attr: Attribute | None) -> list[int] | None:
    """The numbers of a list of dimensions, if reading them back would give the same attribute."""
    if isinstance(attr, DenseAttr) and attr.count > _MOST_LISTED:
        return None
    values = structs.dimension_list(attr)
    is_exact = values is not None and structs.list_attr(dialect, name, values) == attr
    return values if is_exact else None


def read_i64(parser: Parser) -> int:
    start = parser.position
    return number_value(parser, parser.number(), I64, start)


def _spelled(
    shows: tuple[str, ...],
    parse: Callable[[Parser, OpState], None],
    spell: Callable[[Operation], str | None],
) -> Directive:
    """A directive for several attributes. `spell` gives None if it cannot show them."""
    return Directive(
        parse,
        lambda printer, op: printer.write(spell(op) or ""),
        shows=shows,
        fits=lambda op: spell(op) is not None,
    )


def _inputs() -> Directive:
    """All operands. Until 2022 they could stand in parentheses."""
    return Directive(
        lambda parser, state: state.uses.extend(
            parser.bracketed_uses() if parser.at("(") else parser.uses()
        ),
        lambda printer, op: printer.write(printer.names(op.operands)),
    )


def _no_operands() -> Directive:
    """`()` if there are neither operands nor results."""

    def parse(parser: Parser, state: OpState) -> None:
        if not state.uses:
            parser.expect("(")
            parser.expect(")")

    return Directive(
        parse,
        lambda printer, op: printer.write("" if op.operands else "()"),
        fits=lambda op: bool(op.operands) or not op.results,
    )


def _stray_comma() -> Directive:
    """Skips the comma that MLIR prints for an empty list of operands, and cannot read itself."""

    def parse(parser: Parser, state: OpState) -> None:
        parser.accept(",")

    return Directive(parse, lambda printer, op: None)


def _regions() -> Directive:
    """All regions, if any, as in generic form."""

    def parse(parser: Parser, state: OpState) -> None:
        more = parser.accept("(")
        while more:
            state.regions.append(parser.region())
            more = parser.list_continues(")")

    def print(printer: Printer, op: Operation) -> None:
        for index, region in enumerate(op.regions):
            printer.write(", " if index else " (")
            printer.write_region(region)
        printer.write(")" if op.regions else "")

    return Directive(parse, print)


def _bool(name: str) -> Directive:
    return attribute_directive(
        name,
        lambda parser: bool_attr(read_bool(parser)),
        lambda value: value.text if isinstance(value, IntegerAttr) and value.type is I1 else None,
    )


def _float_format() -> Directive:
    """`e8m10`."""

    def parse(parser: Parser, state: OpState) -> None:
        found = re.fullmatch(r"e([0-9]{1,9})m([0-9]{1,9})", parser.peek_identifier())
        if found is None:
            raise parser.expected("a format such as 'e8m10'")
        parser.identifier()
        for index, name in enumerate(_FLOAT_FORMAT):
            state.set_attr(name, IntegerAttr(int(found[index + 1]), I32))

    def spell(op: Operation) -> str | None:
        widths = [op.attrs.get(name) for name in _FLOAT_FORMAT]
        bits = [
            width.value for width in widths if isinstance(width, IntegerAttr) and width.type is I32
        ]
        return f"e{bits[0]}m{bits[1]}" if len(bits) == 2 and min(bits) >= 0 else None

    return _spelled(_FLOAT_FORMAT, parse, spell)


def _case(dialect: str, kind: str, value: Attribute) -> str | None:
    case = enum_case(value)
    is_of_kind = case is not None and structs.enum_kind(value) == kind
    return case if is_of_kind and enum_attr(dialect, kind, case or "") == value else None


def _enum(dialect: str, name: str, kind: str = "") -> Directive:
    """The bare name of a case. The enum is called as the attribute is, unless `kind` is given."""
    kind = kind or name

    def read(parser: Parser) -> Attribute:
        is_spelled_out = parser.at("#") or parser.at('"')
        return parser.attribute() if is_spelled_out else read_enum(parser, dialect, kind)

    return attribute_directive(name, read, partial(_case, dialect, kind))


def _precision(dialect: str) -> Directive:
    """`[DEFAULT, HIGH]`."""

    def read(parser: Parser) -> Attribute:
        cases = []
        more = parser.list_starts("[", "]")
        while more:
            cases.append(read_enum(parser, dialect, "precision"))
            more = parser.list_continues("]")
        return ArrayAttr(cases)

    def spell(value: Attribute) -> str | None:
        if not isinstance(value, ArrayAttr):
            return None
        cases = [_case(dialect, "precision", element) or "" for element in value.elements]
        return f"[{', '.join(cases)}]" if all(cases) else None

    return attribute_directive("precision_config", read, spell)


def _is_called(value: Attribute, name: str) -> bool:
    return isinstance(value, OpaqueAttr) and value.name == name


def _algorithm(dialect: str) -> Directive:
    name = f"{dialect}.dot_algorithm"
    return attribute_directive(
        "algorithm",
        lambda parser: parser.attribute() if parser.at("#") else structs.read_struct(parser, name),
        lambda value: value.text.removeprefix("#" + name) if _is_called(value, name) else None,
    )


def _dot_dimensions(dialect: str) -> Directive:
    """`batching_dims = [0] x [0], contracting_dims = [2] x [1]`."""
    name = f"{dialect}.dot"

    def read_pair(parser: Parser, role: str) -> dict[str, list[int]]:
        parser.expect_keyword(f"{role}_dims")
        parser.expect("=")
        left = parser.integers()
        parser.expect("x")
        return {f"lhs_{role}_dimensions": left, f"rhs_{role}_dimensions": parser.integers()}

    def read(parser: Parser) -> Attribute:
        batching = {}
        if parser.at_keyword("batching_dims"):
            batching = read_pair(parser, "batching")
            parser.expect(",")
        return structs.struct_attr(name, {**batching, **read_pair(parser, "contracting")})

    def spell(value: Attribute) -> str | None:
        if not _is_called(value, name):
            return None
        lhs_batch, rhs_batch, lhs, rhs = structs.fields(value).values()
        batching = f"batching_dims = {lhs_batch} x {rhs_batch}, " if lhs_batch or rhs_batch else ""
        return f"{batching}contracting_dims = {lhs} x {rhs}"

    return attribute_directive("dot_dimension_numbers", read, spell)


def _layouts(dialect: str) -> Directive:
    name = f"{dialect}.conv"
    return attribute_directive(
        "dimension_numbers",
        lambda parser: structs.struct_attr(name, read_layouts(parser)),
        lambda value: spell_layouts(structs.fields(value)) if _is_called(value, name) else None,
    )


def _padding_attr(edges: list[int]) -> Attribute:
    return dense_numbers(tensor_type([len(edges) // 2, 2], I64), edges)


def _read_window_entry(parser: Parser, dialect: str, name: str) -> Attribute:
    values = []
    more = parser.list_starts("[", "]")
    while more:
        if name == "padding":
            parser.expect("[")
            values.append(read_i64(parser))
            parser.expect(",")
            values.append(read_i64(parser))
            parser.expect("]")
        elif name == "window_reversal":
            values.append(int(parser.integer() != 0 if parser.at_integer() else read_bool(parser)))
        else:
            values.append(read_i64(parser))
        more = parser.list_continues("]")
    if name == "padding":
        return _padding_attr(values)
    return structs.list_attr(dialect, name, values)


def _spell_window_entry(dialect: str, name: str, value: Attribute) -> str | None:
    if name != "padding":
        values = listed(dialect, name, value)
        if values is not None and name == "window_reversal" and dialect != "mhlo":
            return str([bool(value) for value in values]).lower()
        return None if values is None else str(values)
    if not isinstance(value, DenseAttr) or value.count > _MOST_LISTED or value.count % 2:
        return None
    edges = structs.dimension_list(value) or []
    pairs = [edges[at : at + 2] for at in range(0, len(edges), 2)]
    return str(pairs) if _padding_attr(edges) == value else None


def _window(dialect: str) -> Directive:
    """`{stride = [2, 2], pad = [[0, 1], [0, 1]]}`."""

    def parse(parser: Parser, state: OpState) -> None:
        parser.expect("{")
        while not parser.accept("}"):
            name = _WINDOW.get(parser.peek_identifier())
            if name is None or name in state.attrs:
                raise parser.expected(f"one of {', '.join(_WINDOW)}, once each")
            parser.identifier()
            parser.expect("=")
            state.set_attr(name, _read_window_entry(parser, dialect, name))
            parser.accept(",")

    def spell(op: Operation) -> str | None:
        entries = {
            key: _spell_window_entry(dialect, name, op.attrs.entries[name])
            for key, name in _WINDOW.items()
            if name in op.attrs
        }
        if None in entries.values():
            return None
        return "{" + ", ".join([f"{key} = {text}" for key, text in entries.items()]) + "}"

    return _spelled(tuple(_WINDOW.values()), parse, spell)


def _ranges(dialect: str) -> Directive:
    """`[1:3, 4:8:2]`."""

    def parse(parser: Parser, state: OpState) -> None:
        ranges = []
        more = parser.list_starts("[", "]")
        while more:
            start = read_i64(parser)
            parser.expect(":")
            ranges.append((start, read_i64(parser), read_i64(parser) if parser.accept(":") else 1))
            more = parser.list_continues("]")
        for at, name in enumerate(_SLICE):
            state.set_attr(
                name, structs.list_attr(dialect, name, [bounds[at] for bounds in ranges])
            )

    def spell(op: Operation) -> str | None:
        starts, limits, strides = [listed(dialect, name, op.attrs.get(name)) for name in _SLICE]
        if starts is None or limits is None or strides is None:
            return None
        if not len(starts) == len(limits) == len(strides):
            return None
        ranges = [
            f"{start}:{limit}" if stride == 1 else f"{start}:{limit}:{stride}"
            for start, limit, stride in zip(starts, limits, strides, strict=True)
        ]
        return f"[{', '.join(ranges)}]"

    return _spelled(_SLICE, parse, spell)
