"""What MHLO's ops, attributes and types are called in StableHLO."""

from __future__ import annotations

from typing import Final

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.attribute_specs import DIMENSION_LISTS
from skerry.dialects.hlo.shared_ops import SHARED_OPS
from skerry.dialects.hlo.structs import dimension_list, enum_case
from skerry.ir.attributes import TRUE, ArrayAttr, Attribute, DictAttr, OpaqueAttr, TypeAttr
from skerry.ir.core import Operation
from skerry.ir.types import (
    FunctionType,
    TensorType,
    TupleType,
    Type,
    dialect_type,
    function_type,
    tensor_type,
    tuple_type,
)

_IN_CHLO: Final = frozenset("acos acosh asin asinh atanh cosh erf mulhi scan sinh".split())  # noqa: SIM905
_SPELLED_ALIKE: Final = ("mhlo.axis_ref", "mhlo.replica_group_mesh_axes", "mhlo.sub_axis_info")


def stablehlo_form(op: Operation) -> tuple[str, DictAttr] | None:
    """The name and attributes that an MHLO op has in StableHLO, or else in CHLO, or else None.

    A StableHLO op gives its own. Operands, types and regions are not looked at.
    """
    dialect, _, name = op.name.partition(".")
    if dialect == "stablehlo":
        return op.name, op.attrs
    if dialect != "mhlo" or _needs_mhlo(op):
        return None
    if name == "topk":
        return "chlo.top_k", op.attrs.updated({"largest": None})
    if name not in SHARED_OPS and name not in _IN_CHLO:
        return None
    converted: dict[str, Attribute] = {}
    for key, value in op.attrs.entries.items():
        is_list = key in DIMENSION_LISTS and key in op.record.inherent
        values = dimension_list(value) if is_list else None
        if values is not None:
            converted[key] = structs.list_attr("stablehlo", key, values)
        # A dynamic convolution takes its padding from an operand.
        elif key != "custom_call_schedule" and (name, key) != ("dynamic_conv", "padding"):
            converted[key] = stablehlo_attribute(value)
    return f"{'chlo' if name in _IN_CHLO else 'stablehlo'}.{name}", DictAttr(
        converted, op.attrs.properties
    )


def _needs_mhlo(op: Operation) -> bool:
    """Whether the op uses a feature that its namesake lacks."""
    precisions = op.attrs.get("precision_config")
    if isinstance(precisions, ArrayAttr):
        return "PACKED_NIBBLE" in [enum_case(element) for element in precisions.elements]
    if op.name == "mhlo.all_to_all":
        return "split_dimension" not in op.attrs
    if op.name == "mhlo.topk":
        return op.attrs.get("largest") not in (None, TRUE)
    return enum_case(op.attrs.get("custom_call_schedule")) not in (None, "NONE")


def stablehlo_attribute(attr: Attribute) -> Attribute:
    """`attr` with MHLO's enums, structs and types, at any depth, replaced where they can be."""
    if isinstance(attr, ArrayAttr):
        return ArrayAttr([stablehlo_attribute(element) for element in attr.elements])
    if isinstance(attr, DictAttr):
        return attr.updated(
            {name: stablehlo_attribute(entry) for name, entry in attr.entries.items()}
        )
    if isinstance(attr, TypeAttr):
        return TypeAttr(stablehlo_type(attr.value))
    if isinstance(attr, OpaqueAttr) and attr.name.partition(".")[0] == "mhlo":
        return _own_attribute(attr)
    return attr


def _own_attribute(attr: OpaqueAttr) -> Attribute:
    name = "stablehlo" + attr.name.removeprefix("mhlo")
    kind = structs.enum_kind(attr)
    if kind is not None and kind not in ("custom_call_schedule", "fusion_kind"):
        return structs.enum_attr("stablehlo", kind, enum_case(attr) or "")
    if attr.name in _SPELLED_ALIKE:
        return OpaqueAttr(name, attr.body.replace("#mhlo.", "#stablehlo."))
    if not structs.is_struct(attr) or attr.name == "mhlo.ragged_dot":
        return attr
    values = {
        field: stablehlo_attribute(value) if isinstance(value, Attribute) else value
        for field, value in structs.fields(attr).items()
    }
    return structs.struct_attr(name, values)


def stablehlo_type(type: Type) -> Type:
    """`type` with MHLO's tokens and bounds, at any depth, replaced by StableHLO's."""
    if "mhlo." not in type.text:
        return type
    if isinstance(type, TupleType):
        return tuple_type(map(stablehlo_type, type.elements))
    if isinstance(type, FunctionType):
        return function_type(map(stablehlo_type, type.inputs), map(stablehlo_type, type.results))
    if isinstance(type, TensorType) and type.encoding.startswith("#mhlo.type_extensions<"):
        encoding = stablehlo_attribute(structs.parse_attribute(type.encoding))
        return tensor_type(type.shape, type.element, encoding.text)
    return dialect_type("stablehlo.token") if type.text == "!mhlo.token" else type
