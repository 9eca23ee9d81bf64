"""Writing a model as a SavedModel, or as one graph that holds the values of its variables."""

from __future__ import annotations

import os
import shutil
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2

from skerry.files import files_under
from skerry.frameworks.tensorflow.node_names import mark_input_order, split_tensor_name, valid_name
from skerry.frameworks.tensorflow.served_model import (
    DONE,
    Asset,
    Constant,
    Port,
    ServedModel,
    Signature,
    State,
    Table,
    Variable,
)
from skerry.frameworks.tensorflow.worker import input_order
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes

v1 = tf.compat.v1


def write_saved_model(model: ServedModel, folder: str) -> None:
    """Into `folder`, which must be empty."""
    with tf.Graph().as_default():
        graph = _Graph(model, embeds_values=False)
        v1.add_to_collection(input_order.COLLECTION, input_order.recorded(_input_orders(model)))
        saver = v1.train.Saver(graph.variables, sharded=True) if graph.variables else None
        builder = v1.saved_model.Builder(folder)
        with v1.Session() as session:
            session.run([variable.initializer for variable in graph.variables], graph.feeds)
            builder.add_meta_graph_and_variables(
                session,
                model.tags,
                graph.signature_defs,
                assets_collection=graph.assets or None,
                main_op=graph.initializer,
                saver=saver,
            )
        builder.save()
    # The builder copies files only, and an asset may be a folder.
    for state in model.state:
        if isinstance(state, Asset) and os.path.isdir(state.path):
            target = os.path.join(folder, "assets", os.path.basename(state.path))
            shutil.copytree(state.path, target, dirs_exist_ok=True)


def asset_files(folder: str) -> list[str]:
    """The files in `folder` that its SavedModel names as assets. A damaged model names none."""
    from tensorflow.python.saved_model import loader_impl

    try:
        graphs = loader_impl.parse_saved_model(folder).meta_graphs
    except OSError:
        return []
    paths = [
        path for meta in graphs for path in loader_impl.get_asset_tensors(folder, meta).values()
    ]
    assets = os.path.join(folder, "assets")
    named = {os.path.relpath(os.fsdecode(path), assets) for path in paths}
    # Going by what is there keeps a name such as "../train.py" from counting.
    present = [name for name in files_under(assets) if {name, name.split(os.sep)[0]} & named]
    return [os.path.join("assets", name) for name in present]


def as_graph_def(model: ServedModel) -> bytes:
    """Its node "init" gives the variables their values, and runs the initializers."""
    model.require_room(embeds_variables=True)
    with tf.Graph().as_default() as graph:
        built = _Graph(model, embeds_values=True)
        tf.group(built.initializer or [], name="init")
    written = graph.as_graph_def()
    # The placeholders were made in the order of the signatures' arguments.
    inputs = {
        port.name for found in built.signature_defs.values() for port in found.inputs.values()
    }
    mark_input_order([node for node in written.node if f"{node.name}:0" in inputs])
    return bytes(written.SerializeToString())


class _Graph:
    """Builds the model in the default graph."""

    def __init__(self, model: ServedModel, embeds_values: bool) -> None:
        self.variables: list[Any] = []
        self.assets: list[Any] = []
        self.feeds: dict[Any, Any] = {}
        self._embeds_values = embeds_values
        self._fills: list[Any] = []
        definition = v1.GraphDef.FromString(model.graph)
        v1.import_graph_def(definition, name="")
        self._state = {state: self._tensor_for(state) for state in model.state}
        # Other state is an error until it is filled, but a mutable table answers with its default.
        kinds = {node.op for node in all_nodes(definition)}
        kinds.update(op.type for op in v1.get_default_graph().get_operations())
        self._guard = None
        if embeds_values and any("Mutable" in kind and "HashTable" in kind for kind in kinds):
            self._guard = v1.Variable(True, False, [], name="run_init_first", use_resource=True)
            self._fills.append(self._guard.initializer)
        self.signature_defs: dict[str, Any] = {}
        for signature in model.signatures:
            self.signature_defs |= dict.fromkeys(signature.names, self._signature_def(signature))
        before = [variable.initializer for variable in self.variables] if embeds_values else []
        before += self._fills
        for initializer in model.initializers:
            with tf.control_dependencies(before):
                before = [self._call(initializer, {}, "initializer", {})]
        self.initializer = tf.group(before, name="initializers") if before else None

    def _tensor_for(self, state: State) -> Any:
        name = valid_name(state.name)
        if isinstance(state, Asset):
            self.assets.append(tf.constant(state.path, name=name))
            return self.assets[-1]
        if isinstance(state, Table):
            return self._table(state, name)
        assert isinstance(state, Constant)
        array = state.value
        if not isinstance(state, Variable):
            return tf.constant(array, state.dtype, name=name)
        with tf.name_scope("initial_values"):
            if self._embeds_values:
                value = tf.constant(array, state.dtype)
            else:
                value = v1.placeholder(state.dtype, array.shape)
                self.feeds[value] = array
        shape = tf.TensorShape(state.shape)
        variable = v1.Variable(value, state.trainable, name=name, shape=shape, use_resource=True)
        self.variables.append(variable)
        return variable.handle

    def _table(self, table: Table, name: str) -> Any:
        keys, values = map(tf.constant, (table.keys, table.values))
        # `tf.saved_model.load` finds a table by its name among all those of the process.
        attrs = {"key_dtype": keys.dtype, "value_dtype": values.dtype}
        attrs |= {"name": f"{name}_{os.urandom(6).hex()}", "use_node_name_sharing": True}
        if values.shape.rank > 1:
            handle = tf.raw_ops.MutableHashTableOfTensorsV2(value_shape=values.shape[1:], **attrs)
        elif table.is_mutable:
            handle = tf.raw_ops.MutableHashTableV2(**attrs)
        else:
            handle = tf.raw_ops.HashTableV2(**attrs)
        fill = tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=keys, values=values)
        self._fills.append(fill)
        return handle

    def _signature_def(self, signature: Signature) -> Any:
        inputs = {
            port.key: v1.placeholder(port.dtype, port.shape, _node_name(port))
            for port in signature.arguments
            if isinstance(port, Port)
        }
        paths = {
            state: self._stored(state) for state in signature.arguments if type(state) is Asset
        }
        with tf.control_dependencies([] if self._guard is None else [self._guard.read_value()]):
            call = self._call(signature, inputs, f"{valid_name(signature.names[0])}_call", paths)
        outputs = _named_outputs(signature.outputs, call)
        if not outputs:
            with tf.control_dependencies([call]):
                outputs[DONE] = tf.constant(True, name=DONE)
        info = v1.saved_model.build_tensor_info
        return v1.saved_model.build_signature_def(
            {key: info(tensor) for key, tensor in inputs.items()},
            {key: info(tensor) for key, tensor in outputs.items()},
            signature.method,
        )

    def _stored(self, asset: State) -> Any:
        """A loader feeds an asset's path only to the initializer, which keeps it in a variable."""
        name = f"{valid_name(asset.name)}_path"
        path = v1.Variable(self._state[asset], False, collections=[], name=name, use_resource=True)
        self._fills.append(path.initializer)
        return path.read_value()

    def _call(
        self, signature: Signature, inputs: dict[str, Any], name: str, paths: dict[Asset, Any]
    ) -> Any:
        state = self._state | paths
        operands = [
            inputs[argument.key] if isinstance(argument, Port) else state[argument]
            for argument in signature.arguments
        ]
        value = attr_value_pb2.AttrValue
        attrs = {
            "f": value(func={"name": signature.function}),
            "Tin": value(list={"type": [operand.dtype.as_datatype_enum for operand in operands]}),
            "Tout": value(list={"type": [port.dtype for port in signature.outputs]}),
        }
        if signature.must_compile:
            attrs["_XlaMustCompile"] = value(b=True)
        graph = v1.get_default_graph()
        return graph.create_op("StatefulPartitionedCall", operands, name=name, attrs=attrs)


def _input_orders(model: ServedModel) -> dict[str, list[str]]:
    return {
        name: [port.key for port in signature.arguments if isinstance(port, Port)]
        for signature in model.signatures
        if signature.is_ordered
        for name in signature.names
    }


def _node_name(port: Port) -> str:
    return valid_name(split_tensor_name(port.tensor)[0])


def _named_outputs(ports: list[Port], call: Any) -> dict[str, Any]:
    """Copies of the results of `call`, which are the tensors that they were where that can be."""
    groups: dict[str, list[tuple[Port, Any]]] = {}
    for port, result in zip(ports, call.outputs, strict=True):
        groups.setdefault(_node_name(port), []).append((port, result))
    outputs = {}
    for name, group in groups.items():
        group.sort(key=lambda pair: split_tensor_name(pair[0].tensor)[1])
        copies = tf.identity_n([result for _, result in group], name=name)
        for (port, _), copy in zip(group, copies, strict=True):
            copy.set_shape(port.shape)
            outputs[port.key] = copy
    return outputs
