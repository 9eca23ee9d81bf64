"""SavedModels as MLIR text."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import variable_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.saved_model import loader_impl

from skerry.frameworks.tensorflow.node_names import Namer, split_tensor_name
from skerry.frameworks.tensorflow.served_model import DONE, ImportedModel
from skerry.frameworks.tensorflow.worker.checkpoints import (
    checkpoint_keys,
    prefix_in,
    take_large_variables,
    variable_nodes,
)
from skerry.frameworks.tensorflow.worker.gradients import CustomGradients
from skerry.frameworks.tensorflow.worker.graph_surgery import keep_needed
from skerry.frameworks.tensorflow.worker.importing import import_graph
from skerry.frameworks.tensorflow.worker.inert_ops import with_own_names
from skerry.frameworks.tensorflow.worker.input_order import input_order
from skerry.frameworks.tensorflow.worker.libraries import (
    by_name,
    callees_of,
    copy_of,
    declare_effects,
    functions_of,
    operands_of,
    source_of,
)
from skerry.frameworks.tensorflow.worker.objects import (
    opener_of,
    saved_functions,
    serve_functions,
    signature_traces,
)
from skerry.frameworks.tensorflow.worker.references import REFERENCE_VARIABLES, to_resources
from skerry.frameworks.tensorflow.worker.safe_loading import (
    assets_of,
    confine_loading,
    require_own_files,
)
from skerry.ir.diagnostics import Error, clip

v1 = tf.compat.v1
_INIT_OP = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_MUTABLE_TABLES = ("MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2")


def import_saved_model(folder: str, tags: Sequence[str], names: Sequence[str]) -> ImportedModel:
    """The signatures or functions `names`. By default all signatures, or else all functions."""
    folder = os.path.realpath(folder)  # or TensorFlow might take it for a URL
    meta = choose_graph(read_model(folder), tags)
    require_own_files(folder, meta)
    tags = sorted(meta.meta_info_def.tags)
    view = View(folder, meta, names)
    notes = view.notes
    if not view.names:
        if meta.HasField("object_graph_def"):
            raise Error("it has neither a signature nor a traced function, so there is no program")
        graph = import_graph(meta.graph_def)
        return ImportedModel(graph.text, tags, graph.notes, graph.has_end)
    if not os.path.exists(f"{prefix_in(folder)}.index") and (saved := checkpoint_keys(meta)):
        notes.append(f"it has no checkpoint, so its variables have no values: {_listed([*saved])}")
    methods = {name: meta.signature_def[name].method_name for name in view.names}
    untrainable = _untrainable_variables(view)
    declare_effects(meta.graph_def)
    CustomGradients(meta).attach_captures()
    if any(node.op in REFERENCE_VARIABLES for node in meta.graph_def.node):
        _replace_references(meta, view.names)
    confine_loading(folder, meta, init_ops(meta), _ends(meta, view.names))
    if tables := _mutable_tables(meta.graph_def):
        with _changed_copy(folder, meta) as path:
            _embed_tables(path, meta, tables)
    weights = take_large_variables(folder, meta, _ends(meta, view.names), init_ops(meta))
    with _changed_copy(folder, meta) as path:
        # The variable that holds an asset's path would name the copy, which differs each time.
        text = _by_signatures(path, tags, view.names).replace(path + os.sep, "")
    return ImportedModel(text, tags, notes, False, methods, untrainable, view.orders, weights)


class View:
    """Changes `meta` so that its signatures are those of the module: dense, and each with outputs.

    `traces` has the function behind each of its `names`, if the model has objects, and `orders`
    the order of its inputs, if that is known. `functions` are the names in the library.
    """

    def __init__(self, folder: str, meta: Any, names: Sequence[str]) -> None:
        signatures = sorted(
            key for key in meta.signature_def if not key.startswith("__saved_model")
        )
        saved = saved_functions(meta.object_graph_def)
        for name in names:
            if name not in signatures and name not in saved:
                known = _listed([*signatures, *saved])
                raise Error(f"it has no signature or function '{name}', but {known}")
        self.meta, self.names = meta, list(dict.fromkeys(names or signatures or saved))
        self.notes: list[str] = []
        self.functions = set(functions_of(meta.graph_def))
        beside = {name: saved[name] for name in self.names if name not in signatures}
        self.traces = signature_traces(meta.object_graph_def) | beside
        self.orders = serve_functions(folder, meta, beside) if beside else {}
        for name in set(meta.signature_def) - {*self.names, _INIT_OP}:
            del meta.signature_def[name]
        for name in self.names:
            self._fetch_effects(name)
            _split_composites(name, meta.signature_def[name], self.notes)
            if name not in beside and (order := input_order(meta, name)) is not None:
                self.orders[name] = order
        fed = set(map(source_of, assets_of(meta)))
        stores = [node.input for node in meta.graph_def.node if node.op == "AssignVariableOp"]
        self.path_variables = {store[0] for store in stores if source_of(store[1]) in fed}
        """The nodes of the variables that hold the paths of assets."""

    def calls(self, name: str) -> list[Any]:
        trace = self.traces.get(name, "")
        return [node for node in self.meta.graph_def.node if trace in callees_of([node])]

    def _fetch_effects(self, name: str) -> None:
        """The importer keeps only what outputs need, so a signature without any gets one."""
        signature, graph = self.meta.signature_def[name], self.meta.graph_def
        calls = [] if signature.outputs else self.calls(name)
        feeds = {source_of(port.name) for port in signature.inputs.values()}
        waits = [f"^{call.name}" for call in calls if feeds <= set(call.input)][:1]
        if not waits:
            return
        true = tf.make_tensor_proto(True)
        done = graph.node.add(name=Namer(by_name(graph.node)).unique(DONE), op="Const", input=waits)
        done.attr["dtype"].type = true.dtype
        done.attr["value"].tensor.CopyFrom(true)
        signature.outputs[DONE].CopyFrom(v1.TensorInfo(name=f"{done.name}:0", dtype=true.dtype))
        self.notes.append(f"'{name}' has no outputs, so it gets the output '{DONE}' to fetch")


def read_model(folder: str) -> Any:
    try:
        model = loader_impl.parse_saved_model(folder)
    except (OSError, UnicodeError):
        model = None
    if model is None or not model.meta_graphs:
        raise Error("its saved_model file is damaged, or holds something other than a SavedModel")
    return model


def _by_signatures(folder: str, tags: Sequence[str], names: Sequence[str]) -> str:
    text = tf.mlir.experimental.convert_saved_model_v1(
        folder,
        exported_names=",".join(names),
        tags=",".join(tags),
        lift_variables=True,
        # Or a table that is filled from an asset would lose its initializer.
        include_variables_in_initializers=True,
        upgrade_legacy=True,
        show_debug_info=True,
    )
    return with_own_names(text)


def _listed(names: Sequence[str]) -> str:
    return clip(", ".join(f"'{name}'" for name in names), 400) or "none"


def choose_graph(model: Any, tags: Sequence[str]) -> Any:
    by_tags = {",".join(sorted(graph.meta_info_def.tags)): graph for graph in model.meta_graphs}
    served = [key for key in by_tags if "serve" in key.split(",")] or list(by_tags)
    default = "serve" if "serve" in by_tags else next(iter(served), "")
    wanted = ",".join(sorted(set(tags))) or default
    if wanted not in by_tags:
        problem = f"it has no graph with the tags '{wanted}'"
        raise Error(f"{problem}: choose from {_listed(list(by_tags))} (--tf-savedmodel-tags)")
    return by_tags[wanted]


def _ends(meta: Any, signatures: Sequence[str]) -> list[str]:
    """The nodes that `signatures` feed and fetch."""
    chosen = [meta.signature_def[name] for name in signatures]
    ports = [port for found in chosen for port in (*found.inputs.values(), *found.outputs.values())]
    return [split_tensor_name(port.name)[0] for port in ports]


def init_ops(meta: Any) -> list[str]:
    """The nodes that run when the model is loaded, wherever its version names them."""
    lists = [meta.collection_def[key] for key in _INIT_COLLECTIONS if key in meta.collection_def]
    names = [split_tensor_name(name)[0] for found in lists for name in found.node_list.value]
    return names + _ends(meta, [_INIT_OP] if _INIT_OP in meta.signature_def else [])


def _untrainable_variables(view: View) -> list[str]:
    """Their names in the module. Version 1 has collections, and version 2 has objects."""
    meta, objects = view.meta, view.meta.object_graph_def

    def collection(key: str) -> set[str]:
        saved = meta.collection_def[key].bytes_list.value if key in meta.collection_def else ()
        return {
            source_of(variable_pb2.VariableDef.FromString(data).variable_name) for data in saved
        }

    found = collection("variables") - collection("trainable_variables")
    for name in view.names:
        for call in view.calls(name):
            bound = objects.concrete_functions[view.traces[name]].bound_inputs
            pairs = zip(reversed(bound), reversed(operands_of(call)), strict=False)
            found |= {node for at, node in pairs if not objects.nodes[at].variable.trainable}
    return [name for name, node in variable_nodes(meta.graph_def).items() if node.name in found]


def _replace_references(meta: Any, signatures: Sequence[str]) -> None:
    """The importer takes only resource variables from a checkpoint."""
    saver = meta.saver_def
    names = [saver.filename_tensor_name, saver.save_tensor_name, saver.restore_op_name]
    roots = map(source_of, filter(None, [*names, *assets_of(meta)]))
    keep_needed(meta.graph_def, [*roots, *init_ops(meta), *_ends(meta, signatures)])
    for key in set(meta.collection_def) - {*_INIT_COLLECTIONS, "saved_model_assets"}:
        del meta.collection_def[key]
    outputs = [port for name in signatures for port in meta.signature_def[name].outputs.values()]
    to_resources(meta.graph_def, outputs)


def tensors_of(port: Any) -> dict[str, str]:
    """The dense tensors of an input or output, by what each adds to its key."""
    if port.HasField("coo_sparse"):
        parts = ("indices", "values", "dense_shape")
        return {f"_{part}": getattr(port.coo_sparse, f"{part}_tensor_name") for part in parts}
    if port.HasField("composite_tensor"):
        return {f"_{at}": part.name for at, part in enumerate(port.composite_tensor.components)}
    return {"": port.name}


def _split_composites(name: str, signature: Any, notes: list[str]) -> None:
    """The importer takes dense tensors only."""
    split = []
    for ports in (signature.inputs, signature.outputs):
        namer = Namer(ports)
        for key in sorted(key for key in ports if not ports[key].name):
            parts = [*ports[key].composite_tensor.components] or _sparse_parts(ports[key])
            for (suffix, tensor), part in zip(tensors_of(ports[key]).items(), parts, strict=True):
                port = ports[namer.unique(key + suffix)]
                port.CopyFrom(part)
                port.name = tensor
            del ports[key]
            split.append(key)
    if split:
        notes.append(
            f"the sparse or ragged tensors of '{name}' are split into their components: "
            f"{_listed(split)}"
        )


def _sparse_parts(port: Any) -> list[Any]:
    dtypes = (tf.int64.as_datatype_enum, port.dtype, tf.int64.as_datatype_enum)
    shapes = (tf.TensorShape([None] * rank).as_proto() for rank in (2, 1, 1))
    return [v1.TensorInfo(dtype=d, tensor_shape=s) for d, s in zip(dtypes, shapes, strict=True)]


@contextmanager
def _changed_copy(folder: str, meta: Any) -> Iterator[str]:
    """A folder like `folder` whose only graph is `meta`, so TensorFlow loads just what we saw."""
    with tempfile.TemporaryDirectory() as copy:
        for name in os.listdir(folder):
            if not name.startswith(("saved_model.", "fingerprint.")):
                os.symlink(os.path.abspath(os.path.join(folder, name)), os.path.join(copy, name))
        with open(os.path.join(copy, "saved_model.pb"), "wb") as file:
            file.write(saved_model_pb2.SavedModel(meta_graphs=[meta]).SerializeToString())
        yield copy


def _mutable_tables(graph: Any) -> dict[str, Any]:
    """The node that opens each, by the node that gives it. A model saved twice calls a function."""
    functions = functions_of(graph)
    openers = {node.name: opener_of(node, functions) for node in graph.node}
    return {name: copy_of(n) for name, n in openers.items() if n and n.op in _MUTABLE_TABLES}


def _embed_tables(folder: str, meta: Any, tables: dict[str, Any]) -> None:
    """The importer takes only variables from a checkpoint. This puts tables into the graph."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.saved_model.load(session, list(meta.meta_info_def.tags), folder)
        initializer = loader_impl.get_init_op(meta)
        steps = [] if initializer is None else [initializer]
        refills = [
            _refill(session, graph.get_operation_by_name(name), opener, steps)
            for name, opener in tables.items()
        ]
        start = tf.group(steps + refills, name="initializers")
        meta.graph_def.CopyFrom(graph.as_graph_def())
        meta.signature_def[_INIT_OP].outputs[_INIT_OP].name = start.name


def _refill(session: Any, table: Any, opener: Any, after: list[Any]) -> Any:
    """An op that gives `table` the entries that it has now."""
    handle = table.outputs[0]
    dtypes = [tf.as_dtype(opener.attr[name].type) for name in ("key_dtype", "value_dtype")]
    entries = tf.raw_ops.LookupTableExportV2(
        table_handle=handle, Tkeys=dtypes[0], Tvalues=dtypes[1]
    )
    keys, values = session.run(entries)
    fill = tf.raw_ops.LookupTableImportV2
    if table.type == "MutableDenseHashTableV2":
        # It exports its buckets as rows, of which those with its two special keys are not in use.
        empty, deleted = map(np.asarray, session.run(list(table.inputs)))
        used = (keys != empty.ravel()).any(axis=1) & (keys != deleted.ravel()).any(axis=1)
        keys = keys[used].reshape(-1, *empty.shape)
        values = values[used].reshape(-1, *tf.TensorShape(table.get_attr("value_shape")))
        fill = tf.raw_ops.LookupTableInsertV2
    keys, values = map(tf.constant, (keys, values), dtypes)
    with tf.control_dependencies(after):
        return fill(table_handle=handle, keys=keys, values=values)
