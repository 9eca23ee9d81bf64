"""HLO's enums, structs and lists of dimensions.

Enums and structs are `OpaqueAttr`s in the spelling that MLIR prints, so equal values are equal.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, final

from skerry.dialects.hlo.convolution_syntax import read_layouts, spell_layouts
from skerry.ir.attributes import Attribute, DenseArrayAttr, OpaqueAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.locations import Source
from skerry.ir.types import F64, I1, I64, IntegerType, tensor_type
from skerry.syntax.attribute_parser import AttributeParser, Definitions
from skerry.syntax.constant_parser import number_value
from skerry.syntax.scanner import Scanner

ENUMS: Final[dict[str, tuple[str, ...]]] = {
    "comparison_direction": ("EQ", "NE", "GE", "GT", "LE", "LT"),
    "comparison_type": ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"),
    "custom_call_schedule": ("NONE", "LATEST", "EARLIEST"),
    "fft_type": ("FFT", "IFFT", "RFFT", "IRFFT"),
    "fusion_kind": ("kLoop", "kInput", "kOutput", "kCustom"),
    "precision": ("DEFAULT", "HIGH", "HIGHEST", "PACKED_NIBBLE"),
    "result_accuracy_mode": ("DEFAULT", "HIGHEST", "TOLERANCE"),
    "rng_algorithm": ("DEFAULT", "THREE_FRY", "PHILOX"),
    "rng_distribution": ("UNIFORM", "NORMAL"),
    "transpose": ("TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"),
}


def enum_attr(dialect: str, kind: str, case: str) -> OpaqueAttr:
    if case not in ENUMS[kind]:
        raise Error(f"'{clip(case)}' is not a {kind}: expected one of {', '.join(ENUMS[kind])}")
    if kind == "result_accuracy_mode" or (dialect == "mhlo" and kind.startswith("rng_")):
        return OpaqueAttr(f"{dialect}.{kind}", f"<{case}>")
    return OpaqueAttr(dialect, f"<{kind} {case}>")


def enum_kind(attr: Attribute | None) -> str | None:
    """Which of `ENUMS` this is, if any."""
    if not isinstance(attr, OpaqueAttr):
        return None
    dialect, _, kind = attr.name.partition(".")
    kind = kind or attr.body[1:].partition(" ")[0]
    return kind if dialect.endswith("hlo") and kind in ENUMS else None


def enum_case(attr: Attribute | None) -> str | None:
    """The case of an enum, such as "LT"."""
    if isinstance(attr, OpaqueAttr) and enum_kind(attr):
        return attr.body[1:-1].rpartition(" ")[2]
    return None


def read_enum(parser: Scanner, dialect: str, kind: str) -> OpaqueAttr:
    """The bare name of a case."""
    if parser.peek_identifier() not in ENUMS[kind]:
        raise parser.expected(f"one of {', '.join(ENUMS[kind])}")
    return enum_attr(dialect, kind, parser.identifier())


def read_bool(parser: Scanner) -> bool:
    if parser.peek_identifier() not in ("true", "false"):
        raise parser.expected("true or false")
    return parser.identifier() == "true"


def _read_float(parser: Scanner) -> float:
    start = parser.position
    literal = parser.number()
    is_whole = literal.lstrip("-").isdigit()
    return F64.format.decode(number_value(parser, literal + "." * is_whole, F64, start))


def _read_bounds(parser: Scanner, opening: str = "[", closing: str = "]") -> list[int | None]:
    """Until 2022 a dimension without a bound was written -1."""
    bounds: list[int | None] = []
    more = parser.list_starts(opening, closing)
    while more:
        bound = -1 if parser.accept("?") else parser.integer()
        bounds.append(None if bound < 0 else bound)
        more = parser.list_continues(closing)
    return bounds


def _spell_list(values: Sequence[int | None]) -> str:
    return "[" + ", ".join(["?" if value is None else str(value) for value in values]) + "]"


@final
class _FieldType:
    """`default` makes the value of a field that is left out. Without it, the field is required."""

    def __init__(
        self,
        read: Callable[[AttributeParser], Any],
        spell: Callable[[Any], str],
        default: Callable[[], Any] | None = None,
    ) -> None:
        self.read = read
        self.spell = spell
        self.default = default


_INT: Final = _FieldType(lambda parser: parser.integer(), str, int)
_LIST: Final = _FieldType(lambda parser: parser.integers(), _spell_list, list)
_BOUNDS: Final = _FieldType(_read_bounds, _spell_list, list)
_FLOAT: Final = _FieldType(_read_float, lambda x: F64.format.spell(F64.format.encode(x)), float)
_BOOL: Final = _FieldType(read_bool, lambda value: "true" if value else "false")
_TYPE: Final = _FieldType(lambda parser: parser.type(), lambda type: type.text)
_ATTRIBUTE: Final = _FieldType(lambda parser: parser.attribute(), lambda attr: attr.text)

_DOT: Final = {
    "lhs_batching_dimensions": _LIST,
    "rhs_batching_dimensions": _LIST,
    "lhs_contracting_dimensions": _LIST,
    "rhs_contracting_dimensions": _LIST,
}
_RAGGED: Final = {"lhs_ragged_dimensions": _LIST, "rhs_group_dimensions": _LIST}
_STRUCTS: Final[dict[str, dict[str, _FieldType]]] = {
    "channel_handle": {"handle": _INT, "type": _INT},
    "conv": {
        "input_batch_dimension": _INT,
        "input_feature_dimension": _INT,
        "input_spatial_dimensions": _LIST,
        "kernel_input_feature_dimension": _INT,
        "kernel_output_feature_dimension": _INT,
        "kernel_spatial_dimensions": _LIST,
        "output_batch_dimension": _INT,
        "output_feature_dimension": _INT,
        "output_spatial_dimensions": _LIST,
    },
    "dot": _DOT,
    "dot_algorithm": {
        "lhs_precision_type": _TYPE,
        "rhs_precision_type": _TYPE,
        "accumulation_type": _TYPE,
        "lhs_component_count": _INT,
        "rhs_component_count": _INT,
        "num_primitive_operations": _INT,
        "allow_imprecise_accumulation": _BOOL,
    },
    "gather": {
        "offset_dims": _LIST,
        "collapsed_slice_dims": _LIST,
        "operand_batching_dims": _LIST,
        "start_indices_batching_dims": _LIST,
        "start_index_map": _LIST,
        "index_vector_dim": _INT,
    },
    "output_operand_alias": {
        "output_tuple_indices": _LIST,
        "operand_index": _INT,
        "operand_tuple_indices": _LIST,
    },
    "result_accuracy": {"atol": _FLOAT, "rtol": _FLOAT, "ulps": _INT, "mode": _ATTRIBUTE},
    "scatter": {
        "update_window_dims": _LIST,
        "inserted_window_dims": _LIST,
        "input_batching_dims": _LIST,
        "scatter_indices_batching_dims": _LIST,
        "scatter_dims_to_operand_dims": _LIST,
        "index_vector_dim": _INT,
    },
    "type_extensions": {"bounds": _BOUNDS},
    "chlo.ragged_dot": {**_DOT, **_RAGGED},
    "mhlo.ragged_dot": {"dot_dimension_numbers": _ATTRIBUTE, **_RAGGED},
}
_SHOW_DEFAULTS: Final = (
    "channel_handle",
    "dot_algorithm",
    "output_operand_alias",
    "type_extensions",
)


def _field_types(name: str) -> dict[str, _FieldType] | None:
    dialect, _, kind = name.partition(".")
    kind = "type_extensions" if name == "stablehlo.bounds" else kind
    return _STRUCTS.get(name) or (_STRUCTS.get(kind) if dialect.endswith("hlo") else None)


def is_struct(attr: Attribute | None) -> bool:
    return isinstance(attr, OpaqueAttr) and _field_types(attr.name) is not None


def is_list_field(name: str, field: str) -> bool:
    return (_field_types(name) or {}).get(field) is _LIST


def field_names(name: str) -> list[str]:
    return list(_field_types(name) or {})


def fields(attr: Attribute) -> dict[str, Any]:
    """Every field of a struct such as `#stablehlo.gather<...>`: numbers and lists, mostly."""
    if not isinstance(attr, OpaqueAttr) or not is_struct(attr):
        raise Error(f"expected a struct of HLO, found {clip(attr.text)}")
    return _completed(attr.name, _read_fields(_parser_of(attr.body), attr.name))


def struct_attr(name: str, values: Mapping[str, Any]) -> OpaqueAttr:
    """The struct called `name`, such as "mhlo.gather". Missing numbers and lists are 0 and []."""
    complete = _completed(name, values)
    if name in ("stablehlo.bounds", "stablehlo.type_extensions"):
        return OpaqueAttr("stablehlo.bounds", f"<{_spell_list(complete['bounds'])[1:-1]}>")
    kind = name.partition(".")[2]
    layouts = spell_layouts(complete) if kind == "conv" else None
    shown = [
        f"{field} = {type.spell(complete[field])}"
        for field, type in (_field_types(name) or {}).items()
        if kind in _SHOW_DEFAULTS or type.default is None or complete[field]
    ]
    return OpaqueAttr(name, f"<{layouts or ('raw ' if kind == 'conv' else '') + ', '.join(shown)}>")


def read_struct(parser: AttributeParser, name: str) -> OpaqueAttr:
    """A struct, from its opening bracket on."""
    start = parser.position
    values = _read_fields(parser, name)
    try:
        return struct_attr(name, values)
    except Error as error:
        raise parser.error(error.diagnostics[0].message, start) from None


def _completed(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    types = _field_types(name) or {}
    for field in values:
        if field not in types:
            raise Error(f"#{name} has no field '{clip(field)}'")
    complete = {}
    for field, type in types.items():
        if field in values:
            complete[field] = values[field]
        elif type.default is None:
            raise Error(f"#{name} needs the field '{field}'")
        else:
            complete[field] = type.default()
    return complete


def _read_fields(parser: AttributeParser, name: str) -> dict[str, Any]:
    if name == "stablehlo.bounds":
        return {"bounds": _read_bounds(parser, "<", ">")}
    types = _field_types(name) or {}
    parser.expect("<")
    is_compact = name.endswith(".conv") and not parser.accept_keyword("raw")
    values = read_layouts(parser) if is_compact else {}
    while not parser.accept(">"):
        field = parser.peek_identifier()
        if field not in types or field in values:
            unread = [type for type in types if type not in values]
            raise parser.expected(" or ".join([f"'{item}'" for item in [*unread, ">"]]))
        parser.identifier()
        parser.expect("=")
        values[field] = types[field].read(parser)
        if not parser.at(">"):
            parser.expect(",")
    return values


def read_attribute(parser: AttributeParser, name: str) -> Attribute | None:
    """The attribute reader of all three dialects."""
    if "." in name:
        return _read_named(parser, name)
    resume = parser.token_end
    if parser.accept("<"):
        found = _read_quoted(parser, name) if parser.at('"') else _read_nested(parser, name)
        if found is not None:
            parser.expect(">")
            return found
    parser.move_to(resume)
    return None


def _read_named(parser: AttributeParser, name: str) -> Attribute | None:
    dialect, _, kind = name.partition(".")
    if kind not in ENUMS:
        return read_struct(parser, name) if _field_types(name) else None
    is_bracketed = parser.accept("<")
    found = read_enum(parser, dialect, kind)
    if is_bracketed:
        parser.expect(">")
    return found


def _read_nested(parser: AttributeParser, dialect: str) -> Attribute | None:
    """What is between the brackets of `#mhlo<comparison_direction LT>`."""
    kind = parser.peek_identifier()
    return _read_named(parser, f"{dialect}.{parser.identifier()}") if kind else None


def _read_quoted(parser: AttributeParser, dialect: str) -> Attribute | None:
    """Until 2022 that was a string."""
    start = parser.position
    inner = _parser_of(parser.string())
    try:
        return _read_nested(inner, dialect)
    except Error as error:
        raise parser.error(error.diagnostics[0].message, start) from None


def parse_attribute(text: str) -> Attribute:
    return _parser_of(text).attribute()


def _parser_of(text: str) -> AttributeParser:
    source = Source("", text)
    return AttributeParser(source, Definitions(source))


def dimension_list(attr: Attribute | None) -> list[int] | None:
    """The integers of an `array<...>` or a `dense<...>`, with a splat expanded."""
    if isinstance(attr, DenseArrayAttr) and isinstance(attr.type, IntegerType):
        return list(attr.values)
    if isinstance(attr, DenseAttr) and isinstance(attr.type.element, IntegerType):
        return attr.integers()
    return None


def list_attr(dialect: str, name: str, values: Sequence[int]) -> Attribute:
    """The attribute `name` of `DIMENSION_LISTS`, as `dialect` has it."""
    element = I1 if name == "window_reversal" else I64
    if dialect == "mhlo":
        return dense_numbers(tensor_type([len(values)], element), values)
    return DenseArrayAttr(values, element)
