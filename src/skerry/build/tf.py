"""The vocabulary of the `tf` dialect. All of it follows from TensorFlow's op registry."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final

from skerry.build.vocabulary import Create, Operands, Parameter, Takes, Vocabulary
from skerry.dialects.tf.codec import element_named
from skerry.dialects.tf.facts import op_names
from skerry.dialects.tf.tf_type import broadcast_shape
from skerry.dialects.tf.traits import TABLE
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr
from skerry.ir.core import Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.literals import literal_attr
from skerry.ir.primitives import Primitive
from skerry.ir.records import CONSTANT, ELEMENTWISE, OpRecord
from skerry.ir.schema import AttributeKind, ValueSpec
from skerry.ir.types import (
    I1,
    I32,
    I64,
    IntegerType,
    TensorType,
    Type,
    element_type,
    tensor_type,
)

_DEFAULT_ELEMENTS: Final = {
    **dict.fromkeys(("Shape", "ShapeN", "Size", "VariableShape"), ("out_type", I32)),
    **dict.fromkeys(("ListDiff", "Unique", "UniqueV2", "UniqueWithCounts"), ("out_idx", I32)),
    **dict.fromkeys(("ArgMax", "ArgMin"), ("output_type", I64)),
    "TopKV2": ("index_type", I32),
}


class TfVocabulary(Vocabulary):
    def op_names(self, dialect: str) -> list[str]:
        return op_names()

    def operator_op(self, primitive: Primitive, element: Type) -> str:
        is_first = element is I1 or (primitive == "divide" and isinstance(element, IntegerType))
        return TABLE.ops_for(primitive)[0 if is_first else -1]

    def parameters(self, record: OpRecord) -> list[Parameter]:
        """The inputs, the attributes without a default, and as keywords the other attributes."""
        found = [
            Parameter(spec.name, Takes.OPERANDS if _is_run(record, spec) else Takes.OPERAND)
            for spec in record.inputs
        ]
        taken = {name for spec in record.inputs for name in (spec.name, spec.type, spec.size)}
        given_out = {name for spec in record.outputs for name in (spec.type, spec.size)}
        default = _DEFAULT_ELEMENTS.get(record.name[3:], ("",))[0]
        rest = []
        for spec in record.attributes.values():
            if spec.name in taken or (spec.derived and spec.name not in given_out):
                continue
            if spec.derived:
                takes = Takes.COUNT if spec.kind is AttributeKind.INT else Takes.ELEMENT
                is_required = spec.name != default and not record.has(CONSTANT)
                rest.append(Parameter(spec.name, takes, is_required, is_required))
            else:
                rest.append(Parameter(spec.name, Takes.ATTRIBUTE, spec.required, spec.required))
        return found + sorted(rest, key=lambda parameter: not parameter.is_required)

    def operand_values(self, create: Create, record: OpRecord, given: Operands) -> list[Value]:
        variables = {spec.name: spec.type for spec in record.inputs if not _is_mixed(record, spec)}
        known = {
            variables.get(parameter.name): element_type(item.type)
            for parameter, item in given
            if isinstance(item, Value)
        }
        values = []
        for parameter, item in given:
            if not isinstance(item, Value):
                variable = variables.get(parameter.name)
                element = None if variable is None else known.get(variable)
                if variable is not None and variable not in record.attributes:
                    element = element_named(variable)
                # An empty list of axes or sizes has no number to take its type from.
                is_empty = isinstance(item, (list, tuple)) and not item
                value = literal_attr(item, element or (I32 if is_empty else None))
                known.setdefault(variable, value.type.element)
                item = create("tf.Const", (), [value.type], {"value": value}).result
            values.append(item)
        return values

    def complete(self, record: OpRecord, given: Operands, attributes: dict[str, Any]) -> None:
        if record.has(CONSTANT) and "dtype" in attributes:
            attributes["value"] = literal_attr(
                attributes["value"], element_named(attributes["dtype"])
            )

    def result_types(
        self, record: OpRecord, operands: Sequence[Type], attrs: DictAttr, stated: Mapping[str, Any]
    ) -> list[Type] | None:
        value = attrs.get("value")
        if record.has(CONSTANT) and isinstance(value, ElementsAttr):
            return [value.type]
        known = _bound_by(record, operands)
        known |= {
            name: _plain(attrs.entries[name]) for name in attrs.entries.keys() & record.attributes
        }
        known |= stated
        known.setdefault(*_DEFAULT_ELEMENTS.get(record.name[3:], ("", 1)))
        unknown = record.attributes.keys() - known
        keeps_shape = record.has(ELEMENTWISE) or record.name in ("tf.Softmax", "tf.LogSoftmax")
        shape = _common_shape(record, operands) if keeps_shape else None
        results: list[Type] = []
        for spec in record.outputs:
            if spec.is_reference or spec.type in unknown or spec.size in unknown:
                return None
            found = known.get(spec.type, spec.type)
            elements = found if _is_mixed(record, spec) else [found] * known.get(spec.size, 1)
            results += [tensor_type(shape, element_named(element)) for element in elements]
        return results if record.outputs or not record.results else None


def _is_mixed(record: OpRecord, spec: ValueSpec) -> bool:
    attribute = record.attributes.get(spec.type)
    return attribute is not None and attribute.kind is AttributeKind.TYPES


def _is_run(record: OpRecord, spec: ValueSpec) -> bool:
    return bool(spec.size) or _is_mixed(record, spec)


def _plain(attribute: Attribute) -> Any:
    """The types or the count that an attribute states."""
    if isinstance(attribute, ArrayAttr):
        return [_plain(item) for item in attribute.elements]
    return getattr(attribute, "value", None)


def _bound_by(record: OpRecord, operands: Sequence[Type]) -> dict[str, Any]:
    """What the operands tell of types and counts. Several runs must have one length."""
    runs = [spec for spec in record.inputs if _is_run(record, spec)]
    if len({spec.size or spec.type for spec in runs}) > 1:
        return {}
    length = (len(operands) - len(record.inputs) + len(runs)) // max(len(runs), 1)
    elements, start = [element_type(type) for type in operands], 0
    known: dict[str, Any] = {}
    for spec in record.inputs:
        own = elements[start : start + (length if spec in runs else 1)]
        start += len(own)
        if spec.size:
            known[spec.size] = length
        if _is_mixed(record, spec):
            known[spec.type] = own
        elif own and spec.type in record.attributes and not own[0].text.endswith("ref"):
            for element in own:
                first = known.setdefault(spec.type, element)
                if first is not element and "!" not in first.text + element.text:
                    raise Error(
                        f"'{record.name}' op needs one element type for {spec.type}, "
                        f"but has {first.text} and {element.text}"
                    )
    return known


def _common_shape(record: OpRecord, operands: Sequence[Type]) -> tuple[int | None, ...] | None:
    common: tuple[int | None, ...] | None = ()
    for type in operands:
        if common is None or not isinstance(type, TensorType) or type.shape is None:
            return None
        common = broadcast_shape(common, type.shape)
        if common is None:
            listed = " and ".join(type.text for type in operands)
            raise Error(f"'{record.name}' op cannot broadcast {listed}")
    return common
