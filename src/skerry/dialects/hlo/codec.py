"""HLO's enums, structs and lists of dimensions as Python values, and back."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, Final

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.attribute_specs import ENUM_KINDS, I32_ATTRIBUTES
from skerry.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr, IntegerAttr, OpaqueAttr
from skerry.ir.codecs import Codec
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import dense_numbers
from skerry.ir.literals import as_element_type, literal_attr
from skerry.ir.named_values import EnumCase, Struct
from skerry.ir.python_values import is_attribute, to_attribute
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeKind, AttributeSpec
from skerry.ir.types import I32, I64, INDEX, tensor_type

_TABLES: Final = ("padding", "replica_groups", "source_target_pairs")


@lru_cache(maxsize=4096)
def decode(attribute: Attribute) -> Any:
    case = structs.enum_case(attribute)
    if case is not None:
        return EnumCase(case).read_from(attribute)
    if not isinstance(attribute, OpaqueAttr) or not structs.is_struct(attribute):
        return attribute
    fields = {
        name: decode(value) if isinstance(value, Attribute) else value
        for name, value in structs.fields(attribute).items()
    }
    return Struct(fields, partial(_rebuilt, attribute.name)).read_from(attribute)


def encode(record: OpRecord, spec: AttributeSpec, value: Any) -> Attribute | None:
    name, kind, dialect = spec.name, spec.kind, record.dialect
    if kind is AttributeKind.INTS or kind is AttributeKind.BOOLS:
        return structs.list_attr(dialect, name, _integers(value))
    if kind is AttributeKind.ENUM:
        return structs.enum_attr(dialect, ENUM_KINDS.get(name, name), str(value))
    if kind is AttributeKind.ENUMS:
        cases = [value, value] if isinstance(value, str) else _listed(value)
        return ArrayAttr([_enum(dialect, ENUM_KINDS[name], case) for case in cases])
    if kind is AttributeKind.STRUCT:
        return _struct(struct_name(record, name), value)
    if kind is AttributeKind.STRUCTS:
        return ArrayAttr([_struct(struct_name(record, name), item) for item in _listed(value)])
    if name in I32_ATTRIBUTES and hasattr(value, "__index__"):
        return to_attribute(value, IntegerAttr(0, I32))
    if name in ("operand_layouts", "result_layouts"):
        return ArrayAttr([_layout(order) for order in _listed(value)])
    if name.endswith("SegmentSizes"):
        return DenseArrayAttr(_integers(value), I32)
    if name in _TABLES:
        import numpy as np

        is_empty = isinstance(value, (list, tuple)) and not value
        columns = 0 if name == "replica_groups" else 2
        return literal_attr(np.zeros((0, columns)) if is_empty else value, I64)
    return None


def enum_cases(attribute: str) -> tuple[str, ...]:
    return structs.ENUMS[ENUM_KINDS.get(attribute, attribute)]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, (str, Mapping)) or not hasattr(value, "__iter__"):
        raise Error(f"expected a list, not {clip(repr(value))}")
    return list(value)


def _integers(value: Any) -> list[int]:
    try:
        items = _listed(value.tolist() if hasattr(value, "tolist") else value)
        return [int(operator.index(item)) for item in items]
    except TypeError:
        raise Error(f"expected a list of integers, not {clip(repr(value))}") from None


def _layout(order: Any) -> Attribute:
    if is_attribute(order):
        return to_attribute(order)
    axes = _integers(order)
    return dense_numbers(tensor_type([len(axes)], INDEX), axes)


def _enum(dialect: str, kind: str, value: Any) -> Any:
    return value if is_attribute(value) else structs.enum_attr(dialect, kind, str(value))


def _rebuilt(name: str, fields: Mapping[str, Any]) -> Struct:
    return decode(_struct(name, fields))  # type: ignore[no-any-return]


def _struct(name: str, value: Any) -> Attribute:
    if is_attribute(value):
        return value  # type: ignore[no-any-return]
    if isinstance(value, str) and name.endswith(".conv"):
        return structs.parse_attribute(f"#{name}<{value}>")
    if not isinstance(value, Mapping):
        fields = ", ".join(structs.field_names(name))
        raise Error(f"expected a dictionary of {fields}, not {clip(repr(value))}")
    for field in value:
        if field not in structs.field_names(name):
            raise Error(f"there is no field '{field}', only {', '.join(structs.field_names(name))}")
    return structs.struct_attr(name, {field: _field(name, field, value[field]) for field in value})


def _field(struct: str, field: str, value: Any) -> Any:
    dialect = struct.partition(".")[0]
    if structs.is_list_field(struct, field):
        return _integers(value)
    if field == "mode":
        return _enum(dialect, "result_accuracy_mode", value)
    if field == "dot_dimension_numbers":
        return _struct(f"{dialect}.dot", value)
    if field.endswith("_type"):
        return as_element_type(value)
    if field in ("atol", "rtol", "bounds", "allow_imprecise_accumulation"):
        return value
    if not hasattr(value, "__index__"):
        raise Error(f"the field '{field}' takes an integer, not {clip(repr(value))}")
    return operator.index(value)


_STRUCT_KINDS: Final = {
    "algorithm": "dot_algorithm",
    "dimension_numbers": "conv",
    "dot_dimension_numbers": "dot",
    "output_operand_aliases": "output_operand_alias",
    "ragged_dot_dimension_numbers": "ragged_dot",
    "scatter_dimension_numbers": "scatter",
}


def struct_name(record: OpRecord, attribute: str) -> str:
    """The struct that an attribute holds, such as "stablehlo.gather"."""
    is_gather = record.name.endswith("gather") and attribute == "dimension_numbers"
    return f"{record.dialect}.{'gather' if is_gather else _STRUCT_KINDS.get(attribute, attribute)}"


CODEC: Final = Codec(encode, decode)
