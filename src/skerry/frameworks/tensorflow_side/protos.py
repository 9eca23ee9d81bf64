"""What only TensorFlow's own message classes and op registry can tell."""

from __future__ import annotations

from typing import Any

from google.protobuf import text_format
from tensorflow.core.framework import graph_pb2, tensor_pb2
from tensorflow.python.framework import op_def_registry

from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeKind, AttributeSpec, ValueSpec


def graph_as_text(data: bytes) -> bytes:
    return str(text_format.MessageToString(graph_pb2.GraphDef.FromString(data))).encode()


def tensor_from_text(text: bytes) -> bytes:
    tensor = text_format.Parse(text.removeprefix(b"tftensor$"), tensor_pb2.TensorProto())
    return bytes(tensor.SerializeToString())


def registered_record(kind: str) -> OpRecord | None:
    """The schema of an op that is newer than our table, or that a library has added."""
    definition = op_def_registry.get(kind)
    if definition is None:
        return None
    attributes = [AttributeSpec(attr.name, _kind(attr.type)) for attr in definition.attr]
    record = OpRecord(f"tf.{kind}", attributes=attributes)
    record.inputs = tuple(map(_value, definition.input_arg))
    record.outputs = tuple(map(_value, definition.output_arg))
    return record


def _kind(type: str) -> AttributeKind:
    item = type.removeprefix("list(").removesuffix(")")
    kind = item.replace("func", "symbol")
    return AttributeKind(kind if item in (type, "tensor") else f"{kind}s")


def _value(argument: Any) -> ValueSpec:
    type = argument.type_attr or argument.type_list_attr
    return ValueSpec(argument.name, type, argument.number_attr)
