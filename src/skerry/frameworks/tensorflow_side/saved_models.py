"""SavedModels as MLIR text, with a note on each thing that is left out."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.saved_model import loader_impl

from skerry.frameworks.node_names import split_tensor_name
from skerry.frameworks.served_model import ImportedModel
from skerry.frameworks.tensorflow_side.graph_surgery import keep_needed
from skerry.frameworks.tensorflow_side.importing import import_graph
from skerry.ir.diagnostics import Error, clip

v1 = tf.compat.v1
_INIT_OP = "__saved_model_init_op"
_REFERENCE_VARIABLES = ("Variable", "VariableV2")
_MUTABLE_TABLES = ("MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2")


def import_saved_model(folder: str, tags: Sequence[str], names: Sequence[str]) -> ImportedModel:
    """By its signatures, which every version of the format has, or else by its objects."""
    notes: list[str] = []
    meta = _choose(loader_impl.parse_saved_model(folder).meta_graphs, set(tags), notes)
    tags = sorted(meta.meta_info_def.tags)
    signatures = sorted(name for name in meta.signature_def if not name.startswith("__saved_model"))
    functions = _saved_functions(meta.object_graph_def)
    for name in names:
        if name not in signatures and name not in functions:
            known = _listed([*signatures, *functions])
            raise Error(f"it has no signature or function '{name}', but {known}")
    if set(names) - set(signatures) or (functions and not signatures):
        paths = [f"signatures.{name}" if name in signatures else name for name in names]
        text = tf.mlir.experimental.convert_saved_model(folder, ",".join(paths or functions), True)
        return ImportedModel(text, tags, notes)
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
    kinds = {node.op for node in meta.graph_def.node}
    if kinds.isdisjoint(_REFERENCE_VARIABLES + _MUTABLE_TABLES):
        return ImportedModel(_by_signatures(folder, tags, names), tags, notes)
    with tempfile.TemporaryDirectory() as copy:
        _copy_with_state(folder, copy, meta, names or signatures, notes)
        return ImportedModel(_by_signatures(copy, tags, names), tags, notes)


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
    return str(text)


def _listed(names: Sequence[str]) -> str:
    return clip(", ".join(f"'{name}'" for name in names), 400) or "none"


def _choose(graphs: Sequence[Any], tags: set[str], notes: list[str]) -> Any:
    by_tags = {",".join(sorted(graph.meta_info_def.tags)): graph for graph in graphs}
    wanted = ",".join(sorted(tags)) or (next(iter(by_tags)) if len(by_tags) == 1 else "serve")
    if wanted not in by_tags:
        problem = f"it has no graph with the tags '{wanted}'"
        raise Error(f"{problem}: choose from {_listed(list(by_tags))} (--tf-savedmodel-tags)")
    chosen = by_tags.pop(wanted)
    if by_tags and not tags:
        notes.append(
            f"this is its graph with the tag 'serve'. Left out: {_listed(list(by_tags))} "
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


def _copy_with_state(
    folder: str, copy: str, meta: Any, signatures: Sequence[str], notes: list[str]
) -> None:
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
        roots = [start.name]
        for name in signatures:
            ports = (
                *meta.signature_def[name].inputs.values(),
                *meta.signature_def[name].outputs.values(),
            )
            roots += [split_tensor_name(port.name)[0] for port in ports if port.name]
        if any(node.op in _REFERENCE_VARIABLES for node in meta.graph_def.node):
            _freeze_references(session, meta, roots, notes)
    for name in os.listdir(folder):
        if not name.startswith(("saved_model.", "fingerprint.")):
            os.symlink(os.path.abspath(os.path.join(folder, name)), os.path.join(copy, name))
    with open(os.path.join(copy, "saved_model.pb"), "wb") as file:
        file.write(saved_model_pb2.SavedModel(meta_graphs=[meta]).SerializeToString())


def _refill(session: Any, table: Any, after: list[Any]) -> Any:
    """An op that gives `table` the entries that it has now."""
    handle, dtypes = table.outputs[0], (table.get_attr("key_dtype"), table.get_attr("value_dtype"))
    entries = tf.raw_ops.LookupTableExportV2(
        table_handle=handle, Tkeys=dtypes[0], Tvalues=dtypes[1]
    )
    keys, values = map(tf.constant, session.run(entries), dtypes)
    with tf.control_dependencies(after):
        return tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=keys, values=values)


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
