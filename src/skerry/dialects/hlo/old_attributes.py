"""Old spellings of HLO ops' attributes, turned into today's as each op is read."""

from __future__ import annotations

from typing import Final

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.attribute_specs import DIMENSION_LISTS
from skerry.dialects.hlo.structs import ENUMS, dimension_list, enum_attr
from skerry.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    IntegerAttr,
    StringAttr,
)
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.records import OpRecord
from skerry.ir.types import I32
from skerry.syntax.custom import OpState

_ENUM_KINDS: Final = {
    "compare_type": "comparison_type",
    "comparison_direction": "comparison_direction",
    "custom_call_schedule": "custom_call_schedule",
    "fft_type": "fft_type",
    "fusion_kind": "fusion_kind",
    "rng_algorithm": "rng_algorithm",
    "rng_distribution": "rng_distribution",
    "transpose_a": "transpose",
}
_STRUCT_KINDS: Final = {
    "channel_handle": "channel_handle",
    "dimension_numbers": "conv",
    "dot_dimension_numbers": "dot",
    "scatter_dimension_numbers": "scatter",
}
_EMPTY_BY_DEFAULT: Final = ("infeed_config", "outfeed_config")


def upgrade_attributes(state: OpState) -> None:
    record = state.record
    if "channel_id" in state.attrs and "channel_handle" in record.inherent:
        _rename_channel(state)
    for name, value in state.attrs.entries.items():
        if name in record.inherent:
            upgraded = _upgraded(record, name, value)
            if upgraded is not value:
                state.set_attr(name, upgraded)
    for name in _EMPTY_BY_DEFAULT:
        if name in record.inherent and name not in state.attrs:
            state.set_attr(name, StringAttr(""))


def _rename_channel(state: OpState) -> None:
    old = state.attrs.get("channel_id")
    if "channel_handle" not in state.attrs and not isinstance(old, IntegerAttr):
        state.attrs = state.attrs.updated({"channel_handle": old, "channel_id": None})


def _upgraded(record: OpRecord, name: str, value: Attribute) -> Attribute:
    dialect = record.dialect
    if name in DIMENSION_LISTS:
        values = None if _is_current_list(dialect, name, value) else dimension_list(value)
        return value if values is None else structs.list_attr(dialect, name, values)
    if name in _ENUM_KINDS:
        return _enum(dialect, _ENUM_KINDS[name], value)
    if name == "precision_config" and isinstance(value, ArrayAttr):
        return ArrayAttr([_enum(dialect, "precision", element) for element in value.elements])
    if name in _STRUCT_KINDS and isinstance(value, DictAttr):
        is_gather = record.name.endswith("gather") and name == "dimension_numbers"
        return _struct(f"{dialect}.{'gather' if is_gather else _STRUCT_KINDS[name]}", value)
    if name == "dimension" and isinstance(value, IntegerAttr) and value.type is I32:
        return IntegerAttr(value.value)
    return value


def _is_current_list(dialect: str, name: str, value: Attribute) -> bool:
    if dialect != "mhlo":
        return isinstance(value, DenseArrayAttr)
    # TensorFlow once wrote a single slice size as a scalar.
    return isinstance(value, DenseAttr) and (name != "slice_sizes" or value.type.shape != ())


def _enum(dialect: str, kind: str, value: Attribute) -> Attribute:
    """An enum was a string or a number, and CHLO once borrowed those of MHLO."""
    if isinstance(value, StringAttr):
        return enum_attr(dialect, kind, value.value)
    if isinstance(value, IntegerAttr) and kind == "rng_algorithm":
        cases = dict(enumerate(ENUMS[kind]))
        return enum_attr(dialect, kind, cases.get(value.value, str(value.value)))
    case = structs.enum_case(value) if dialect == "chlo" else None
    return value if case is None else enum_attr(dialect, kind, case)


def _struct(name: str, old: DictAttr) -> Attribute:
    """A struct was a dictionary of integers and constants."""
    values: dict[str, object] = {}
    for field, value in old.entries.items():
        if structs.is_list_field(name, field):
            values[field] = dimension_list(value)
        else:
            values[field] = value.value if isinstance(value, IntegerAttr) else None
        if values[field] is None:
            raise Error(f"#{name} cannot have {clip(field)} = {clip(value.text)}")
    return structs.struct_attr(name, values)
