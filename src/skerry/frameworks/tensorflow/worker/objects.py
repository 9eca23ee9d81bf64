"""The functions among a SavedModel's objects: finding them, serving them, and removing them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import tensor_shape_pb2
from tensorflow.core.framework.types_pb2 import DT_RESOURCE
from tensorflow.python.framework import op_def_registry

from skerry.frameworks.tensorflow.node_names import Namer
from skerry.frameworks.tensorflow.worker.checkpoints import (
    checkpoint_keys,
    object_keys,
    shared_name,
    variable_nodes,
)
from skerry.frameworks.tensorflow.worker.input_order import takes_dict
from skerry.frameworks.tensorflow.worker.libraries import (
    CALLS,
    Functions,
    by_name,
    functions_of,
    keep_only,
    source_of,
    through_copies,
)
from skerry.ir.diagnostics import Error


def traces_of(node: Any) -> list[str]:
    """The functions of the library that a saved object stands for."""
    if node.HasField("bare_concrete_function"):
        return [node.bare_concrete_function.concrete_function_name]
    return list(node.function.concrete_functions)


def saved_functions(objects: Any) -> dict[str, str]:
    """Each trace beside the signatures, by its path. A function's later ones get a number."""
    found: dict[str, str] = {}
    pending, seen = [("", 0)] if objects.nodes else [], {0}
    for path, index in pending:  # The list grows as we go.
        node = objects.nodes[index]
        found |= {f"{path}.{at}" if at else path: name for at, name in enumerate(traces_of(node))}
        if not (traces_of(node) or node.HasField("resource")):
            for child in node.children:
                if child.node_id not in seen and (path, child.local_name) != ("", "signatures"):
                    seen.add(child.node_id)
                    pending.append((f"{path}.{child.local_name}".lstrip("."), child.node_id))
    return found


def signature_traces(objects: Any) -> dict[str, str]:
    """The function that `tf.saved_model.load` gives for each signature."""
    maps = [c.node_id for c in _root_children(objects) if c.local_name == "signatures"]
    children = [child for index in maps for child in objects.nodes[index].children]
    return {c.local_name: name for c in children for name in traces_of(objects.nodes[c.node_id])}


def _root_children(objects: Any) -> Any:
    return objects.nodes[0].children if objects.nodes else ()


def remove_functions(meta: Any, traces: Collection[str]) -> None:
    """Take `traces` from the objects, and with them the functions and signatures that are left."""
    objects, emptied = meta.object_graph_def, set()
    for name, trace in signature_traces(objects).items():
        if trace in traces:
            meta.signature_def.pop(name, None)
    for index, node in enumerate(objects.nodes):
        kept = [name for name in traces_of(node) if name not in traces]
        if traces_of(node) and not kept:
            emptied.add(index)
            make_blank(node)
        elif node.HasField("function"):
            node.function.concrete_functions[:] = kept
    for node in objects.nodes:
        keep_only(node.children, [child.node_id not in emptied for child in node.children])


def make_blank(node: Any) -> None:
    """Objects go by their positions, so none can be deleted."""
    node.Clear()
    node.user_object.identifier = "_generic_user_object"
    node.user_object.version.producer = node.user_object.version.min_consumer = 1


def opener_of(node: Any, functions: Functions) -> Any:
    """`node` if it opens a table or another resource, or that node of a function which it calls."""
    if node.op not in CALLS:
        definition = op_def_registry.get(node.op) if "shared_name" in node.attr else None
        outputs = () if definition is None else definition.output_arg
        return node if any(port.is_ref or port.type == DT_RESOURCE for port in outputs) else None
    return _opener_in(node.attr["f"].func.name, functions)


def _opener_in(name: str, functions: Functions) -> Any:
    function = functions.get(name)
    if function is None or len(function.ret) != 1:
        return None
    nodes, (edge,) = by_name(function.node_def), function.ret.values()
    node = nodes.get(source_of(through_copies(nodes, edge)))
    others = {other: found for other, found in functions.items() if other != name}
    return None if node is None else opener_of(node, others)


def resource_made_by(node: Any, functions: Functions) -> tuple[str, str] | None:
    """The kind and the name of the resource that `node` opens, if it does."""
    opener = opener_of(node, functions)
    return None if opener is None else (opener.op, shared_name(opener))


def argument_shapes(function: Any) -> list[Any]:
    stated = function.attr["_input_shapes"].list.shape if "_input_shapes" in function.attr else ()
    unknown = tensor_shape_pb2.TensorShapeProto(unknown_rank=True)
    return [*stated, *[unknown] * (len(function.signature.input_arg) - len(stated))]


def serve_functions(folder: str, meta: Any, traces: dict[str, str]) -> dict[str, list[str]]:
    """Give `meta` a signature for each of `traces`. Returns the known orders of their inputs.

    So one importer reads all models. The one for objects takes neither tables nor assets.
    """
    graph, objects = meta.graph_def, meta.object_graph_def
    namer, functions = Namer(by_name(graph.node)), functions_of(graph)
    orders: dict[str, list[str]] = {}
    state = _State(folder, meta, namer)
    for path, trace in traces.items():
        function, saved = functions[trace], objects.concrete_functions[trace]
        arguments, results = function.signature.input_arg, function.signature.output_arg
        signature, keys, operands = meta.signature_def[path], Namer(), []
        signature.method_name = tf.saved_model.PREDICT_METHOD_NAME
        orders[path] = []
        for at, shape in enumerate(argument_shapes(function)):
            if at < len(arguments) - len(saved.bound_inputs):
                stated = function.arg_attr[at].attr.get("_user_specified_name")
                key = keys.unique(stated.s.decode() if stated else arguments[at].name)
                node = graph.node.add(name=namer.unique(f"{path}_{key}"), op="Placeholder")
                node.attr["dtype"].type = signature.inputs[key].dtype = arguments[at].type
                node.attr["shape"].shape.CopyFrom(shape)
                signature.inputs[key].tensor_shape.CopyFrom(shape)
                signature.inputs[key].name = f"{node.name}:0"
                operands.append(node.name)
                orders[path].append(key)
        if takes_dict(meta, trace):
            del orders[path]
        operands += [state.tensor(index, path) for index in saved.bound_inputs]
        call = graph.node.add(name=namer.unique(path), op=CALLS[1], input=operands)
        call.attr["f"].func.name = trace
        for attr, ports in (("Tin", arguments), ("Tout", results)):
            call.attr[attr].list.SetInParent()
            call.attr[attr].list.type.extend(port.type for port in ports)
        if "_XlaMustCompile" in function.attr:
            call.attr["_XlaMustCompile"].CopyFrom(function.attr["_XlaMustCompile"])
        fields = saved.output_signature.dict_value.fields
        names = sorted(key for key in fields if fields[key].HasField("tensor_spec_value"))
        for at, result in enumerate(results):
            output = signature.outputs[names[at] if len(names) == len(results) else f"output_{at}"]
            output.name, output.dtype = f"{call.name}:{at}", result.type
            output.tensor_shape.unknown_rank = True
    return orders


class _State:
    """Finds the tensor of the graph that stands for a captured object."""

    def __init__(self, folder: str, meta: Any, namer: Namer) -> None:
        self._meta, self._namer = meta, namer
        self._functions = functions_of(meta.graph_def)
        restored = {key: node for node, key in checkpoint_keys(meta).items()}
        keys = object_keys(folder, meta.object_graph_def)
        self._restored = {index: restored[key] for index, key in keys.items() if key in restored}

    def tensor(self, index: int, function: str) -> str:
        graph, objects = self._meta.graph_def, self._meta.object_graph_def.nodes
        saved, found = objects[index], None
        if saved.HasField("constant"):
            found = saved.constant.operation
        elif saved.HasField("asset"):
            found = self._path(self._meta.asset_file_def[saved.asset.asset_file_def_index])
        elif saved.HasField("variable"):
            # A slice of a sharded variable has no key of its own.
            namesakes = [node for node in objects if node.variable.name == saved.variable.name]
            named = variable_nodes(graph).get(saved.variable.name) if len(namesakes) == 1 else None
            found = self._restored.get(index, None if named is None else named.name)
        elif made := self._resource(saved):
            makers = (n.name for n in graph.node if resource_made_by(n, self._functions) == made)
            found = next(makers, None)
        if found is None:
            kind = saved.WhichOneof("kind")
            raise Error(f"its function '{function}' uses a {kind} that its graph does not have")
        return str(found)

    def _resource(self, saved: Any) -> tuple[str, str] | None:
        objects = self._meta.object_graph_def.nodes
        creators = [c.node_id for c in saved.children if c.local_name == "_create_resource"]
        traces = [trace for index in creators for trace in traces_of(objects[index])]
        opener = _opener_in(traces[0], self._functions) if traces else None
        return None if opener is None else resource_made_by(opener, self._functions)

    def _path(self, asset: Any) -> str:
        """A loader feeds the path only to the initializer, which stores it in a variable."""
        graph, fed = self._meta.graph_def, source_of(asset.tensor_info.name)
        for store in graph.node:
            if store.op == "AssignVariableOp" and source_of(store.input[1]) == fed:
                name = self._namer.unique(f"{fed}/read")
                read = graph.node.add(name=name, op="ReadVariableOp", input=store.input[:1])
                read.attr["dtype"].type = tf.string.as_datatype_enum
                return name
        return fed
