"""SavedModels as MLIR text, with a note on each thing that is left out."""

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
from skerry.frameworks.tensorflow.worker.graph_surgery import keep_needed, needed_by
from skerry.frameworks.tensorflow.worker.importing import import_graph
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes, make_inert, with_own_names
from skerry.frameworks.tensorflow.worker.input_order import input_order
from skerry.frameworks.tensorflow.worker.safe_loading import confine_loading, require_own_files
from skerry.ir.diagnostics import Error, clip

v1 = tf.compat.v1
_INIT_OP, _TRAIN_OP = "__saved_model_init_op", "__saved_model_train_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_REFERENCE_VARIABLES = ("Variable", "VariableV2")
_MUTABLE_TABLES = ("MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2")


def import_saved_model(folder: str, tags: Sequence[str], names: Sequence[str]) -> ImportedModel:
    """By its signatures, which every version of the format has, or else by its objects."""
    notes: list[str] = []
    folder = os.path.realpath(folder)  # or TensorFlow might take it for a URL
    meta = _choose(_graphs(folder), set(tags), notes)
    require_own_files(folder, meta)
    tags = sorted(meta.meta_info_def.tags)
    signatures = sorted(name for name in meta.signature_def if not name.startswith("__saved_model"))
    functions = _saved_functions(meta.object_graph_def)
    for name in names:
        if name not in signatures and name not in functions:
            known = _listed([*signatures, *functions])
            raise Error(f"it has no signature or function '{name}', but {known}")
    if set(names) - set(signatures) or (functions and not signatures):
        paths = [f"signatures.{name}" if name in signatures else name for name in names]
        make_inert(all_nodes(meta.graph_def))
        with _changed_copy(folder, meta) as path:
            exported = ",".join(paths or functions)
            text = with_own_names(tf.mlir.experimental.convert_saved_model(path, exported, True))
        if not names:
            notes += _note_on_unused(_uncaptured_variables(meta.object_graph_def, functions))
        nodes = [f"__sm_node{index}" for index in _untrainable_objects(meta)]
        return ImportedModel(text, tags, notes, untrainable=nodes)
    if not signatures:
        if meta.HasField("object_graph_def"):
            raise Error("it has neither a signature nor a traced function, so there is no program")
        graph = import_graph(meta.graph_def.SerializeToString(), is_text=False)
        notes.append("it has no signatures, so this is its whole graph, without its checkpoint")
        return ImportedModel(graph.text, tags, notes + graph.notes, graph.has_end)
    if not names and (beside := _uncalled(meta, functions)):
        notes.append(
            f"the functions beside its signatures are left out: {_listed(beside)}. "
            "Name one as a signature to read it (--tf-savedmodel-exported-names)"
        )
    chosen = {name: meta.signature_def[name] for name in names or signatures}
    for name, signature in chosen.items():
        _fetch_effects(meta, name, notes)
        _split_composites(name, signature, notes)
    if not names and _TRAIN_OP in meta.signature_def:
        notes.append("its train op is no signature, and is left out")
        del meta.signature_def[_TRAIN_OP]  # the importer would take it for one, and fail
    saved = _saved_variables(meta)
    if saved and not os.path.exists(os.path.join(folder, "variables", "variables.index")):
        notes.append(f"it has no checkpoint, so its variables have no values: {_listed(saved)}")
    elif not names:
        needed = needed_by(meta.graph_def, [*_ends(meta, signatures), *_init_ops(meta)])
        notes += _note_on_unused([name for name in saved if name not in needed])
    methods = {name: signature.method_name for name, signature in chosen.items()}
    untrainable = _untrainable_handles(meta, list(chosen))
    orders = {name: order for name in chosen if (order := input_order(meta, name)) is not None}
    confine_loading(folder, meta, _init_ops(meta), _ends(meta, signatures))
    if any(node.op in _REFERENCE_VARIABLES + _MUTABLE_TABLES for node in meta.graph_def.node):
        with _changed_copy(folder, meta) as path:
            _embed_state(path, meta, list(chosen), notes)
    with _changed_copy(folder, meta) as path:
        # The variable that holds an asset's path would name the copy, which differs each time.
        text = _by_signatures(path, tags, names).replace(path + os.sep, "")
    return ImportedModel(text, tags, notes, methods=methods, untrainable=untrainable, orders=orders)


def _graphs(folder: str) -> Sequence[Any]:
    try:
        graphs = loader_impl.parse_saved_model(folder).meta_graphs
    except (OSError, UnicodeError):
        graphs = ()
    if not graphs:
        raise Error("its saved_model file is damaged, or holds something other than a SavedModel")
    return list(graphs)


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


def _choose(graphs: Sequence[Any], tags: set[str], notes: list[str]) -> Any:
    by_tags = {",".join(sorted(graph.meta_info_def.tags)): graph for graph in graphs}
    served = [key for key in by_tags if "serve" in key.split(",")] or list(by_tags)
    default = "serve" if "serve" in by_tags else next(iter(served), "")
    wanted = ",".join(sorted(tags)) or default
    if wanted not in by_tags:
        problem = f"it has no graph with the tags '{wanted}'"
        raise Error(f"{problem}: choose from {_listed(list(by_tags))} (--tf-savedmodel-tags)")
    chosen = by_tags.pop(wanted)
    if by_tags and not tags:
        notes.append(
            f"this is its graph with the tags '{wanted}'. Left out: {_listed(list(by_tags))} "
            "(--tf-savedmodel-tags)"
        )
    return chosen


def _saved_functions(objects: Any) -> dict[str, list[str]]:
    """The traces of each function, by its path among the saved objects."""
    functions: dict[str, list[str]] = {}
    pending, seen = [("", 0)] if objects.nodes else [], {0}
    for path, index in pending:
        node = objects.nodes[index]
        if node.function.concrete_functions:
            functions[path] = list(node.function.concrete_functions)
        elif node.HasField("bare_concrete_function"):
            functions[path] = [node.bare_concrete_function.concrete_function_name]
        elif not node.HasField("resource"):
            for child in node.children:
                if child.node_id not in seen and (path, child.local_name) != ("", "signatures"):
                    seen.add(child.node_id)
                    pending.append((f"{path}.{child.local_name}".lstrip("."), child.node_id))
    return functions


def _uncalled(meta: Any, functions: dict[str, list[str]]) -> list[str]:
    library = {function.signature.name: function for function in meta.graph_def.library.function}
    called = set(_callees(meta.graph_def.node))
    pending = list(called)
    while pending:
        function = library.get(pending.pop())
        new = set(_callees(function.node_def)) - called if function else set()
        called |= new
        pending += new
    return [path for path, traces in functions.items() if called.isdisjoint(traces)]


def _callees(nodes: Sequence[Any]) -> Iterator[str]:
    for node in nodes:
        for value in node.attr.values():
            yield from (function.name for function in (value.func, *value.list.func))


def _note_on_unused(variables: list[str]) -> list[str]:
    note = f"the variables that nothing in the module uses are left out: {_listed(variables)}"
    return [note] if variables else []


def _uncaptured_variables(objects: Any, functions: dict[str, list[str]]) -> list[str]:
    traces = [objects.concrete_functions[trace] for found in functions.values() for trace in found]
    captured = {index for trace in traces for index in trace.bound_inputs}
    return [
        node.variable.name
        for index, node in enumerate(objects.nodes)
        if node.HasField("variable") and index not in captured
    ]


def _saved_variables(meta: Any) -> list[str]:
    """Those of the checkpoint. An asset's path, for one, is in a variable that is not."""
    saver = split_tensor_name(meta.saver_def.save_tensor_name)[0]
    saved = needed_by(meta.graph_def, [saver]) if saver else set()
    kinds = ("VarHandleOp", *_REFERENCE_VARIABLES)
    return [node.name for node in meta.graph_def.node if node.op in kinds and node.name in saved]


def _ends(meta: Any, signatures: Sequence[str]) -> list[str]:
    """The nodes that `signatures` feed and fetch."""
    chosen = [meta.signature_def[name] for name in signatures]
    ports = [port for found in chosen for port in (*found.inputs.values(), *found.outputs.values())]
    return [split_tensor_name(port.name)[0] for port in ports]


def _init_ops(meta: Any) -> list[str]:
    """The nodes that run when the model is loaded, wherever its version names them."""
    lists = [meta.collection_def[key] for key in _INIT_COLLECTIONS if key in meta.collection_def]
    names = [split_tensor_name(name)[0] for found in lists for name in found.node_list.value]
    return names + _ends(meta, [_INIT_OP] if _INIT_OP in meta.signature_def else [])


def _fetch_effects(meta: Any, name: str, notes: list[str]) -> None:
    """The importer keeps only what outputs need, so a signature without any gets one."""
    outputs, graph = meta.signature_def[name].outputs, meta.graph_def
    calls = [] if outputs else _calls(meta, _signature_trace(meta, name))
    waits = [f"^{call.name}" for call in calls]
    if not waits:
        return
    namer, true = Namer(node.name for node in graph.node), tf.make_tensor_proto(True)
    done = graph.node.add(name=namer.unique(DONE), op="Const", input=waits)
    done.attr["dtype"].type = true.dtype
    done.attr["value"].tensor.CopyFrom(true)
    outputs[DONE].CopyFrom(v1.TensorInfo(name=f"{done.name}:0", dtype=true.dtype))
    notes.append(f"'{name}' has no outputs, so it gets the output '{DONE}' to fetch")


def _signature_trace(meta: Any, name: str) -> str:
    """The function that `tf.saved_model.load` gives for a signature, if the model has objects."""
    objects, index = meta.object_graph_def.nodes, 0
    for step in ("signatures", name):
        children = objects[index].children if objects else ()
        index = next((child.node_id for child in children if child.local_name == step), 0)
        if not index:
            return ""
    return str(objects[index].bare_concrete_function.concrete_function_name)


def _calls(meta: Any, function: str) -> list[Any]:
    return [node for node in meta.graph_def.node if function and function in _callees([node])]


def _untrainable_objects(meta: Any) -> set[int]:
    nodes = enumerate(meta.object_graph_def.nodes)
    return {at for at, node in nodes if node.HasField("variable") and not node.variable.trainable}


def _untrainable_handles(meta: Any, signatures: Sequence[str]) -> list[str]:
    """Their shared names. Version 1 has collections, and version 2 objects that functions bind."""

    def collection(key: str) -> set[str]:
        saved = meta.collection_def[key].bytes_list.value if key in meta.collection_def else ()
        names = (variable_pb2.VariableDef.FromString(data).variable_name for data in saved)
        return {split_tensor_name(name)[0] for name in names}

    found = collection("variables") - collection("trainable_variables")
    objects = _untrainable_objects(meta)
    for trace in (_signature_trace(meta, name) for name in signatures):
        for call in _calls(meta, trace):
            bound = meta.object_graph_def.concrete_functions[trace].bound_inputs
            operands = [name for name in call.input if not name.startswith("^")]
            pairs = zip(reversed(bound), reversed(operands), strict=False)
            found |= {name for index, name in pairs if index in objects}
    handles = [n for n in meta.graph_def.node if n.op == "VarHandleOp" and n.name in found]
    return [node.attr["shared_name"].s.decode(errors="replace") for node in handles]


def _tensors(port: Any) -> dict[str, str]:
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
            for (suffix, tensor), part in zip(_tensors(ports[key]).items(), parts, strict=True):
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


def _embed_state(folder: str, meta: Any, signatures: Sequence[str], notes: list[str]) -> None:
    """The importer takes resource variables from a checkpoint. This puts the rest in the graph."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.saved_model.load(session, list(meta.meta_info_def.tags), folder)
        initializer = loader_impl.get_init_op(meta)
        steps = [] if initializer is None else [initializer]
        tables = [op for op in graph.get_operations() if op.type in _MUTABLE_TABLES]
        refills = [_refill(session, table, steps) for table in tables]
        start = tf.group(steps + refills, name="initializers")
        meta.graph_def.CopyFrom(graph.as_graph_def())
        meta.signature_def[_INIT_OP].outputs[_INIT_OP].name = start.name
        if any(node.op in _REFERENCE_VARIABLES for node in meta.graph_def.node):
            _freeze_references(session, meta, [start.name, *_ends(meta, signatures)], notes)


def _refill(session: Any, table: Any, after: list[Any]) -> Any:
    """An op that gives `table` the entries that it has now."""
    handle, dtypes = table.outputs[0], (table.get_attr("key_dtype"), table.get_attr("value_dtype"))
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


def _freeze_references(session: Any, meta: Any, roots: list[str], notes: list[str]) -> None:
    """A module has no place for the value of a reference variable, unless it is a constant."""
    served = v1.GraphDef()
    served.CopyFrom(meta.graph_def)
    keep_needed(served, roots)
    ops = {node.name: session.graph.get_operation_by_name(node.name) for node in served.node}
    references = [name for name, op in ops.items() if op.type in _REFERENCE_VARIABLES]
    written = {
        operand.op.name
        for op in ops.values()
        if any(argument.is_ref for argument in op.op_def.input_arg)
        for operand in op.inputs
    }
    if not written.isdisjoint(references) or any(op.type == "VarHandleOp" for op in ops.values()):
        if references:
            notes.append(
                f"the values of its reference variables are left out: {_listed(references)}"
            )
        return
    values = session.run({name: ops[name].outputs[0] for name in references})
    for node in served.node:
        if node.name in values:
            dtype = node.attr["dtype"].type
            node.op = "Const"
            node.ClearField("attr")
            node.attr["dtype"].type = dtype
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values[node.name], dtype))
    meta.graph_def.CopyFrom(served)
    meta.ClearField("saver_def")
