"""Functions as TensorFlow's `FunctionDef`s.

A body is a `tf_executor.graph` of one-op islands, or plain ops without regions. Plain ops that
may have effects run in the order that they stand in.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from skerry.dialects.tf_executor.v1_nodes import SINK, SOURCE, sink_of
from skerry.frameworks.tensorflow.attr_values import (
    Rename,
    attr_value,
    data_type,
    list_value,
    shape_of,
    shape_proto,
    shape_value,
    type_value,
)
from skerry.frameworks.tensorflow.node_defs import Node, is_op_name, node_for, result_name
from skerry.frameworks.tensorflow.node_names import Namer, Origins, entry_names, split_tensor_name
from skerry.frameworks.tensorflow.served_model import require_graph_size
from skerry.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs, has_body, is_function, signature_of
from skerry.ir.nodes import IN_ORDER, is_control, is_island
from skerry.ir.records import DATAFLOW, PURE
from skerry.ir.roles import Role, is_resource, role_of
from skerry.ir.symbols import SymbolTables, symbol_name, symbol_references
from skerry.ir.types import Type, held_type
from skerry.syntax.protos import Proto, proto_class

_NOT_ATTRIBUTES = ("tf.entry_function", "tf.gradient", "tf.signature.is_stateful", "tf.device")
_RESTATED = ("tf._input_shapes", "tf._output_shapes", "tf._handle_dtypes", "tf._handle_shapes")
_RESOURCE_ID = "tf._resource_arg_unique_id"


class Dataflow:
    """The body of a function as nodes and edges, whichever form it has.

    `waits` has the ops that become nodes, each with those that it waits for. The function gives
    `results`, and is done after `targets`.
    """

    def __init__(self, function: Operation) -> None:
        if len(function.regions[0].blocks) != 1:
            problem = "has several blocks" if has_body(function) else "has no body"
            raise function.error(f"{problem}, so it has no form in TensorFlow")
        self.waits: dict[Operation, list[Operation]] = {}
        self.targets: list[Operation] = []
        self._sources: dict[Value, tuple[Operation, int]] = {}
        self._fetched: dict[Value, Value] = {}
        *ops, end = function.body.ops
        for op in ops:
            if op.record.has(DATAFLOW) and not self.targets:
                self._add_graph(op)
            elif may_have_effects(op):
                self.waits[op], self.targets = self.targets, [op]
            else:
                self.waits[op] = []
        self.results = end.operands

    def source(self, value: Value) -> tuple[Operation | None, int]:
        """The op that gives `value` and its output, or None and the number of an argument."""
        value = self._fetched.get(value, value)
        return self._sources.get(value) or (value.op, value.index)

    def _add_graph(self, graph: Operation) -> None:
        *nodes, fetch = graph.body.ops
        ops: dict[Operation | None, Operation] = {node: _op_of(node) for node in nodes}
        for node in nodes:
            self._sources.update({value: (ops[node], value.index) for value in node.results})
            if node.name != SOURCE:
                self.waits[ops[node]] = [ops[v.op] for v in node.operands if is_control(v)]
        self._fetched.update(zip(graph.results, fetch.operands, strict=False))
        self.targets = [ops[value.op] for value in fetch.operands if is_control(value)]
        for op in filter(may_have_effects, ops.values()) if IN_ORDER in graph.attrs else ():
            self.waits[op], self.targets = self.waits[op] + self.targets, [op]


def _op_of(node: Operation) -> Operation:
    if node.name == SOURCE:
        return sink_of(node)
    if not is_island(node):
        return node
    # A loop that has been given weights to carry has more results than its island.
    *ops, end = node.body.ops
    if len(ops) != 1 or tuple(end.operands) != ops[0].results[: len(end.operands)]:
        raise node.error("must hold one op to be a node: run --tf-executor-break-up-islands")
    return ops[0]


def may_have_effects(op: Operation) -> bool:
    return op.record.effects != PURE or op.record.control is not None


def data_operands(op: Operation) -> Iterable[Value]:
    if op.dialect != "tf_executor":
        return op.operands
    return [value for value in op.operands[op.name == SINK :] if not is_control(value)]


class Library:
    """Makes nodes, and the library of the functions that they refer to.

    If it `states_shapes`, nodes have those of their results, which TensorFlow cannot work out for
    a call, and needs for some gradients.
    """

    def __init__(self, rename: Rename = str, states_shapes: bool = False) -> None:
        self._states_shapes = states_shapes
        self.origins = Origins()
        self._wanted_name = rename
        self._tables = SymbolTables()
        self._functions: dict[str, Operation] = {}
        self._nodes: dict[object, Node] = {}

    def add(self, function: Operation) -> str:
        """Include `function`, and return the name that it has in the library."""
        name = self._rename(symbol_name(function) or "")
        if self._functions.setdefault(name, function) is not function:
            raise function.error("has the name of another function, and a library has one scope")
        return name

    def node(self, op: Operation) -> Node:
        """The node for `op`. The functions that it names are included."""
        if op.attrs.bulky:
            return self._new_node(op)
        key = (op.record, op.attrs.text, *op.operand_types, None, *op.result_types)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = self._new_node(op)
        return node

    def named_node(self, op: Operation, names: set[str]) -> Node:
        """As `node`, and colocated only with nodes in `names`: TensorFlow refuses any other."""
        node, group = self.node(op), op.attrs.get("_class")
        if not isinstance(group, ArrayAttr):
            return node
        kept = [
            member
            for member in group.elements
            if isinstance(member, StringAttr) and member.value.removeprefix("loc:@") in names
        ]
        attrs = {name: value for name, value in node.attrs.items() if name != "_class"}
        if kept:
            attrs["_class"] = attr_value(ArrayAttr(kept))
        return replace(node, attrs=attrs)

    def write(self, library: Proto) -> None:
        """Fill a `FunctionDefLibrary`. Each function may bring in more."""
        written = 0
        while written < len(self._functions):
            pending = list(self._functions.items())[written:]
            written += len(pending)
            for name, function in pending:
                self._write_function(library.function.add(), name, function)
                gradient = function.attrs.get("tf.gradient")
                if isinstance(gradient, SymbolRef):
                    library.gradient.add(
                        function_name=name, gradient_func=self._rename(gradient.name)
                    )

    def serialized(self) -> bytes:
        library = proto_class("tensorflow.FunctionDefLibrary")()
        with reporting_limits():
            self.write(library)
            return bytes(library.SerializeToString(deterministic=True))

    def _rename(self, symbol: str) -> str:
        """Ops and functions share one scope, and the importer calls most initializers "NoOp"."""
        name = self._wanted_name(symbol)
        return f"{name}_function" if name[:1].isupper() and is_op_name(name) else name

    def _new_node(self, op: Operation) -> Node:
        self._add_referenced(op)
        node = node_for(op, self._rename)
        if not (self._states_shapes and op.dialect == "tf" and op.results):
            return node
        shapes = list_value(map(shape_value, op.result_types))
        return replace(node, attrs={**node.attrs, "_output_shapes": shapes})

    def _add_referenced(self, op: Operation) -> None:
        for reference in symbol_references(op.attrs):
            function = self._tables.resolve(op, reference)
            if function is None or not is_function(function):
                raise op.error(f"refers to {reference.text}, which is no function of the module")
            self.add(function)

    def _write_function(self, definition: Proto, name: str, function: Operation) -> None:
        flow, type = Dataflow(function), signature_of(function)
        for reference in symbol_references(_attributes_of(function.attrs, ("tf.gradient",))):
            if (referenced := self._tables.resolve(function, reference)) is not None:
                self.add(referenced)
        results = [result_name(index) for index in range(len(type.results))]
        namer = Namer(results)
        arguments = [
            namer.unique(re.sub("^(?![a-z])", "arg_", re.sub("[^a-z0-9]", "_", wanted.lower())))
            for wanted in argument_names(function)
        ]
        names = namer.name_all(flow.waits, self.origins)
        nodes = {op: self.named_node(op, namer.taken) for op in flow.waits}

        def edge(value: Value) -> str:
            op, index = flow.source(value)
            if op is None:
                return arguments[index]
            outputs = nodes[op].outputs
            if outputs is None:
                raise op.error("is not registered in TensorFlow, so a function cannot use it")
            return f"{names[op]}:{outputs[index]}"

        targets = list(dict.fromkeys(names[op] for op in flow.targets))
        kept = [*targets, *(names[op] for op in _effects_behind_results(flow))]
        is_stateful = any(map(_is_stateful, flow.waits))
        signature = definition.signature
        signature.name = name
        signature.is_stateful = is_stateful or "tf.signature.is_stateful" in function.attrs
        signature.control_output.extend(kept)
        for argument in zip(arguments, type.inputs, strict=True):
            _add_port(signature.input_arg, *argument)
        for output in zip(results, type.results, strict=True):
            _add_port(signature.output_arg, *output)
        for op, waits in flow.waits.items():
            inputs = [*map(edge, data_operands(op)), *[f"^{names[other]}" for other in waits]]
            nodes[op].add_to(definition.node_def, names[op], inputs)
        waiting = _results_that_wait(flow) if is_stateful and targets else ()
        for result, value in zip(results, flow.results, strict=True):
            tensor = edge(value)
            if value in waiting:
                copy, inputs = namer.unique("Identity"), [tensor, *[f"^{t}" for t in targets]]
                identity = Node("Identity", {"T": type_value(value.type)})
                identity.add_to(definition.node_def, copy, inputs)
                tensor = f"{copy}:output:0"
            definition.ret[result] = tensor
        definition.control_ret.update({target: target for target in kept})
        _set_all(definition.attr, self._values(function.attrs))
        for index, attrs in enumerate(argument_attrs(function)):
            values = {**self._values(attrs), **shape_attributes(type.inputs[index])}
            _set_all(definition.arg_attr[index].attr, values)
            if isinstance(unique_id := attrs.get(_RESOURCE_ID), IntegerAttr):
                definition.resource_arg_unique_id[index] = unique_id.value

    def _values(self, attrs: DictAttr) -> dict[str, Proto]:
        entries = _attributes_of(attrs).entries
        return {name[3:]: attr_value(v, rename=self._rename) for name, v in entries.items()}


def argument_names(function: Operation) -> list[str]:
    """The names that the arguments had in TensorFlow, or else made-up ones."""
    attrs, feeds = argument_attrs(function), entry_names(function, "inputs")
    if len(feeds) == len(attrs):
        tensors = map(split_tensor_name, feeds)
        return [f"{node}_{output}" if output else node for node, output in tensors]
    given = [entries.get("tf._user_specified_name") for entries in attrs]
    return [n.value if isinstance(n, StringAttr) else f"input_{i}" for i, n in enumerate(given)]


def shape_attributes(type: Type) -> Mapping[str, Proto]:
    """What tells TensorFlow the shape of an argument, or that of the variable behind it."""
    if role_of(type) is not Role.HANDLE:
        return {"_output_shapes": list_value([shape_value(type)])}
    held = held_type(type)
    if held is None:
        return {}
    dtypes, shapes = list_value([type_value(held)]), list_value([shape_value(held)])
    return {"_handle_dtypes": dtypes, "_handle_shapes": shapes}


def _attributes_of(attrs: DictAttr, also: tuple[str, ...] = ()) -> DictAttr:
    """Those that a function or an argument had in TensorFlow."""
    left_out = {*_NOT_ATTRIBUTES, *_RESTATED, _RESOURCE_ID}.difference(also)
    entries = attrs.entries.items()
    return DictAttr({k: v for k, v in entries if k.startswith("tf.") and k not in left_out})


def _results_that_wait(flow: Dataflow) -> set[Value]:
    """Where TensorFlow inlines a call, it may drop the effects that no result waits for.

    An argument that is passed through stays so if it can, since that marks a loop's invariant.
    """
    values = {value for value in flow.results if not is_resource(value.type)}
    return {value for value in values if flow.source(value)[0] is not None} or values


def _effects_behind_results(flow: Dataflow) -> list[Operation]:
    """Stateful ops that only results need. They must run even for a caller that uses no result."""
    if any(op.dialect == "tf_executor" for op in flow.waits):
        return []  # In version 1 control flow, such an op may be in the branch that is not taken.
    awaited, needed = set(flow.targets), {flow.source(value)[0] for value in flow.results}
    found = []
    for op in reversed(flow.waits):
        is_effect = _is_stateful(op) and op.name != "tf.ReadVariableOp"
        if is_effect and op in needed and op not in awaited:
            found.append(op)
            awaited.add(op)
        sources = [flow.source(value)[0] for value in data_operands(op)]
        for reached in (awaited, needed):
            if op in reached:
                reached.update(filter(None, sources), flow.waits[op])
    return found


def _is_stateful(op: Operation) -> bool:
    if op.dialect == "tf_executor" or op.name == "tf.PartitionedCall":
        return False
    return may_have_effects(op) and not op.int_attr("is_stateless")


def _add_port(ports: Proto, name: str, type: Type) -> None:
    port = ports.add(name=name, type=data_type(type))
    if is_resource(type) and (held := held_type(type)) is not None:
        port.handle_data.add(dtype=data_type(held), shape=shape_proto(shape_of(held)))


def _set_all(attrs: Proto, values: Mapping[str, Proto]) -> None:
    for name, value in values.items():
        attrs[name].CopyFrom(value)


@contextmanager
def reporting_limits() -> Iterator[None]:
    """Say why the module does not fit into a proto."""
    from google.protobuf.message import EncodeError

    try:
        yield
    except UnicodeError as error:
        raise Error(f"TensorFlow takes only names that are valid UTF-8: {error}") from None
    except EncodeError:
        require_graph_size(1 << 31)
