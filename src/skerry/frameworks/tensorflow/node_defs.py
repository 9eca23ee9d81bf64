"""One op as a node of TensorFlow: its kind, its attributes, and the names of its outputs.

The attributes that restate types (`T`, `N`, `Tin`) are always worked out from the op's present
types. `tensorflow.worker.eager.run_node` runs the result.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from skerry.frameworks.tensorflow.attr_values import (
    Rename,
    attr_value,
    data_type,
    function_value,
    int_value,
    list_value,
    shape_value,
    type_value,
)
from skerry.ir.attributes import TRUE, ArrayAttr, Attribute, DenseArrayAttr, IntegerAttr, SymbolRef
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.records import OpRecord, record_for
from skerry.ir.roles import Role, is_ref, role_of
from skerry.ir.schema import AttributeKind, AttributeSpec, ValueSpec
from skerry.ir.types import Type, held_type
from skerry.syntax.protos import Proto, proto_class
from skerry.syntax.segments import OPERAND_SEGMENTS, RESULT_SEGMENTS

_MLIR_ONLY = frozenset(
    {OPERAND_SEGMENTS, RESULT_SEGMENTS, "arg_attrs", "res_attrs", "device", "name"}
    | {"is_stateless", "shape_invariant"}
)
_OTHER_DIALECTS = {
    "arith.constant": "Const",
    "func.call": "StatefulPartitionedCall",
    "tensor.cast": "Identity",
    "tf_executor.NextIteration.Sink": "NextIteration",
}
_COMPILED_FOR = "_xla_compile_device_type"
_RENAMED = {"func.call": {"callee": "f"}, "tf.StringFormat": {"strtemplate": "template"}}
_WITH_REFERENCE_FORM = ("Switch", "Merge", "Enter", "Exit", "NextIteration")


@dataclass(frozen=True)
class Node:
    """A `NodeDef` without its name and inputs. `attrs` are `AttrValue`s.

    `outputs` is what a `FunctionDef` calls each result, as in "y:0"; it is None for an op that
    TensorFlow has not registered.
    """

    op: str
    attrs: Mapping[str, Proto]
    device: str = ""
    outputs: Sequence[str] | None = None

    def add_to(self, nodes: Proto, name: str, inputs: Iterable[str] = ()) -> None:
        """Append it to the repeated field `nodes`."""
        nodes.add(name=name, op=self.op, input=inputs, device=self.device, attr=self.attrs)

    def serialized(self) -> bytes:
        graph = proto_class("tensorflow.GraphDef")()
        self.add_to(graph.node, "node")
        return bytes(graph.node[0].SerializeToString())


def node_for(op: Operation, rename: Rename = str) -> Node:
    """The node for a `tf` op without regions, or for a node of version 1 control flow."""
    operands, results = data_types(op.operands), data_types(op.results)
    if op.name == "tf_executor.NextIteration.Sink":
        results = operands
    if op.regions or (op.dialect not in ("tf", "tf_executor") and op.name not in _OTHER_DIALECTS):
        raise op.error("has no form in a TensorFlow graph")
    if op.name == "tf.XlaCallModule" and "_entry_function" in op.attrs:
        raise op.error("has its module unpacked: run --tf-xla-call-module-serialization first")
    try:
        return _node(op, operands, results, rename)
    except Error as error:
        raise op.error(f"cannot be given to TensorFlow: {error.diagnostics[0].message}") from None


def data_types(values: Iterable[Value]) -> list[Type]:
    return [v.type for v in values if role_of(v.type) not in (Role.CONTROL, Role.BACK_EDGE)]


def result_name(index: int) -> str:
    """What a `FunctionDef` of ours calls a result."""
    return f"output_{index}"


def _node(op: Operation, operands: list[Type], results: list[Type], rename: Rename) -> Node:
    device = op.string_attr("device") or ""
    kind = _kind(op, operands, results)
    stated = {_RENAMED.get(op.name, {}).get(k, k): v for k, v in op.attrs.entries.items()}
    if _COMPILED_FOR in stated and "f" in stated and "_replication_info" not in stated:
        # Only the bridge reads the mark that it makes of `jit_compile`.
        stated["_XlaMustCompile"] = TRUE
        del stated[_COMPILED_FOR]
    if kind == "LegacyCall":
        callee = rename(op.attr("f", SymbolRef).name)
        del stated["f"]
        outputs = [f"{result_name(index)}:0" for index in range(len(results))]
        return Node(callee, _stated_values(stated, {}, rename), device, outputs)
    if kind == "Identity":
        stated.pop("Truncate", None)
    record = _registered(kind)
    if record is None:
        return Node(kind, _stated_values(stated, None, rename), device)
    if op.int_attr("is_stateless") and kind in ("If", "Case", "While"):
        kind = f"Stateless{kind}"
    elif kind in _WITH_REFERENCE_FORM and is_ref(results[0]):
        kind = f"Ref{kind}"
    specs = {k: spec for k, spec in record.attributes.items() if spec.kind is not AttributeKind.ANY}
    derived, names = _derived_values(record, stated, operands, results)
    kept = {name: value for name, value in stated.items() if name not in derived}
    attrs = {**_stated_values(kept, specs, rename), **derived}
    for spec in specs.values():
        if spec.name not in attrs and spec.required:
            raise Error(f"it lacks the attribute '{spec.name}'")
    return Node(kind, attrs, device, names)


def _kind(op: Operation, operands: list[Type], results: list[Type]) -> str:
    # A cast that only changes what is known of a shape may be given a handle.
    if op.name == "tf.Cast" and data_type(operands[0]) == data_type(results[0]):
        return "Identity"
    return _OTHER_DIALECTS.get(op.name) or op.name.partition(".")[2]


def is_op_name(name: str) -> bool:
    """Whether TensorFlow itself has an op of this name."""
    record = record_for(f"tf.{name}")
    return bool(record.inputs or record.outputs) or name in ("NoOp", "ControlTrigger")


def _registered(kind: str) -> OpRecord | None:
    """Our record, or one for a custom op that this process has loaded into TensorFlow."""
    if is_op_name(kind):
        return record_for(f"tf.{kind}")
    if sys.modules.get("tensorflow") is None:
        return None
    registry = sys.modules["tensorflow.python.framework.op_def_registry"]
    definition = registry.get(kind)
    return None if definition is None else _record_of(definition)


def _stated_values(
    stated: Mapping[str, Attribute], specs: Mapping[str, AttributeSpec] | None, rename: Rename
) -> dict[str, Proto]:
    """With `specs`, any other attribute gets the underscore that makes TensorFlow accept it."""
    values: dict[str, Proto] = {}
    parameters: dict[str, dict[str, Proto]] = {}
    for name, attribute in stated.items():
        spec = specs.get(name) if specs else None
        function, _, parameter = name.partition(".")
        if spec is not None:
            values[name] = attr_value(attribute, spec.kind, rename)
        elif parameter and isinstance(stated.get(function), SymbolRef):
            parameters.setdefault(function, {})[parameter] = attr_value(attribute, rename=rename)
        elif name not in _MLIR_ONLY:
            hidden = name if specs is None or name.startswith("_") else f"_{name}"
            values[hidden] = attr_value(attribute, rename=rename)
    for function, attrs in parameters.items():
        callee = stated[function]
        assert isinstance(callee, SymbolRef)
        values[function] = function_value(rename(callee.name), attrs)
    return values


def _derived_values(
    record: OpRecord, stated: Mapping[str, Attribute], operands: list[Type], results: list[Type]
) -> tuple[dict[str, Proto], list[str]]:
    """The attributes that follow from the types, and the names of the outputs."""
    values: dict[str, Proto] = {}
    counts: dict[str, int] = {}
    inputs = _groups(record, record.inputs, operands, stated, OPERAND_SEGMENTS, counts)
    outputs = _groups(record, record.outputs, results, stated, RESULT_SEGMENTS, counts)
    for spec, types in [*inputs, *outputs]:
        if spec.size:
            values[spec.size] = int_value(len(types))
        attribute = record.attributes.get(spec.type)
        if attribute is not None and attribute.kind is AttributeKind.TYPES:
            values.setdefault(spec.type, list_value(map(type_value, types)))
        elif attribute is not None and types:
            values.setdefault(spec.type, type_value(types[0]))
    held = held_type(results[0]) if results else None
    for name, attribute in record.attributes.items():
        if not attribute.derived or name in values:
            continue
        if attribute.kind is AttributeKind.SHAPES:
            values[name] = list_value(map(shape_value, results))
        elif record.name == "tf.PlaceholderWithDefault":
            values[name] = shape_value(results[0])
        elif held is not None:
            is_shape = attribute.kind is AttributeKind.SHAPE
            values[name] = shape_value(held) if is_shape else type_value(held)
        elif name not in stated and results and role_of(results[0]) is Role.HANDLE:
            raise Error(f"its type does not say what '{name}' is")
    names = [f"{spec.name}:{index}" for spec, types in outputs for index in range(len(types))]
    return values, names


def _groups(
    record: OpRecord,
    specs: Sequence[ValueSpec],
    types: list[Type],
    stated: Mapping[str, Attribute],
    segments: str,
    counts: dict[str, int],
) -> list[tuple[ValueSpec, list[Type]]]:
    """The types of each named operand or result. `counts` gains the lengths of the runs."""
    runs = [_run_attribute(record, spec) for spec in specs]
    sizes = stated.get(segments)
    if isinstance(sizes, DenseArrayAttr) and len(sizes.values) == len(specs):
        counts.update({run: size for run, size in zip(runs, sizes.values, strict=True) if run})
    if len({run for run in runs if run and run not in counts}) > 1:
        for run in filter(None, runs):
            written = stated.get(run)
            if isinstance(written, ArrayAttr):
                counts.setdefault(run, len(written.elements))
            elif isinstance(written, IntegerAttr):
                counts.setdefault(run, written.value)
    unknown = [run for run in runs if run and run not in counts]
    left = len(types) - sum([counts.get(run, 0) if run else 1 for run in runs])
    counts.update(dict.fromkeys(unknown, max(left, 0) // max(len(unknown), 1)))
    groups, start = [], 0
    for spec, run in zip(specs, runs, strict=True):
        size = counts[run] if run else 1
        groups.append((spec, types[start : start + size]))
        start += size
    if start != len(types):
        what = "operands" if segments == OPERAND_SEGMENTS else "results"
        raise Error(f"it has {len(types)} {what}, where TensorFlow's op has {start}")
    return groups


def _run_attribute(record: OpRecord, spec: ValueSpec) -> str:
    """The attribute that tells how many values `spec` stands for, or "" if it is one."""
    attribute = record.attributes.get(spec.type)
    is_list = attribute is not None and attribute.kind is AttributeKind.TYPES
    return spec.type if is_list else spec.size


def _record_of(definition: Proto) -> OpRecord:
    """The schema of an op that is newer than our table, or that a library has added."""

    def kind(type: str) -> AttributeKind:
        item = type.removeprefix("list(").removesuffix(")")
        name = item.replace("func", "symbol")
        return AttributeKind(name if item in (type, "tensor") else f"{name}s")

    def value(port: Proto) -> ValueSpec:
        return ValueSpec(port.name, port.type_attr or port.type_list_attr, port.number_attr)

    attributes = [AttributeSpec(attr.name, kind(attr.type)) for attr in definition.attr]
    record = OpRecord(f"tf.{definition.name}", attributes=attributes)
    record.inputs = tuple(map(value, definition.input_arg))
    record.outputs = tuple(map(value, definition.output_arg))
    return record
