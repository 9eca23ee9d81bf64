"""Which entry of a SavedModel's checkpoint each variable has, and a checkpoint with new values."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import trackable_object_graph_pb2

from skerry.frameworks.handoff import LEAST_BYTES, Extent, store
from skerry.frameworks.tensorflow.node_names import Namer
from skerry.frameworks.tensorflow.served_model import MisfitError
from skerry.frameworks.tensorflow.worker.eager import PLAIN_NUMBERS, bytes_of
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes
from skerry.frameworks.tensorflow.worker.libraries import (
    CALLS,
    Functions,
    by_name,
    functions_of,
    index_of,
    operands_of,
    source_of,
    through_copies,
)
from skerry.frameworks.tensorflow.worker.references import REFERENCE_VARIABLES
from skerry.ir.buffer_file import BufferFile

_HIGHEST_RANK = 8
"""TensorFlow assigns to no slice of a variable with more dimensions."""


def prefix_in(folder: str) -> str:
    return os.path.join(folder, "variables", "variables")


def variable_nodes(graph: Any) -> dict[str, Any]:
    """The variables of `graph`, by the names that they have in a module."""
    found = {node.name: node for node in graph.node if node.op in REFERENCE_VARIABLES}
    return found | {shared_name(node): node for node in graph.node if node.op == "VarHandleOp"}


def shared_name(node: Any) -> str:
    stated = node.attr["shared_name"].s if "shared_name" in node.attr else b""
    return str(stated.decode(errors="replace") or node.name)


def checkpoint_keys(meta: Any) -> dict[str, str]:
    """The key from which each variable's node is restored, unless it is a slice of an entry."""
    graph, restore = meta.graph_def, source_of(meta.saver_def.restore_op_name)
    needed = needed_by(graph, [restore]) if restore else set()
    return dict(
        _restored([node for node in graph.node if node.name in needed], functions_of(graph))
    )


def _restored(body: Sequence[Any], functions: Functions) -> Iterator[tuple[str, str]]:
    nodes = by_name(body)
    for node in body:
        sources = [through_copies(nodes, edge) for edge in operands_of(node)]
        if node.op in CALLS and (callee := functions.get(node.attr["f"].func.name)) is not None:
            given = dict(zip((p.name for p in callee.signature.input_arg), sources, strict=False))
            others = {name: f for name, f in functions.items() if f is not callee}
            restored = _restored(callee.node_def, others)
            yield from ((source_of(given[name]), key) for name, key in restored if name in given)
        elif node.op in ("Assign", "AssignVariableOp"):
            read = nodes.get(source_of(sources[1]))
            if read is not None and read.op == "RestoreV2":
                lists = (nodes[source_of(edge)].attr["value"].tensor for edge in read.input[1:3])
                key, part = (tf.make_ndarray(texts)[index_of(sources[1])] for texts in lists)
                if not part:
                    yield source_of(sources[0]), key.decode(errors="replace")


def take_large_variables(
    folder: str, meta: Any, ends: Sequence[str], initializers: Sequence[str]
) -> dict[str, Extent]:
    """The values of the large variables that `ends` need, which `meta` then restores as zeros.

    The importer prints all that it restores, but zeros as one number. A variable that has a second
    node, or that an initializer may read or write, is left to it.
    """
    graph, keys = meta.graph_def, checkpoint_keys(meta)
    if not keys or not os.path.exists(f"{prefix_in(folder)}.index"):
        return {}
    names = Counter(shared_name(node) for node in all_nodes(graph) if node.op == "VarHandleOp")
    wanted = (needed_by(graph, ends) - needed_by(graph, initializers)) & keys.keys()
    reader, file = tf.train.load_checkpoint(prefix_in(folder)), BufferFile()
    shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    namer, restore = Namer(by_name(graph.node)), source_of(meta.saver_def.restore_op_name)
    extents, clearings = {}, []

    def add(kind: str, inputs: list[str], **attrs: Any) -> str:
        node = graph.node.add(name=namer.unique("clear"), op=kind, input=inputs, attr=attrs)
        return str(node.name)

    def constant(value: Any, dtype: Any) -> str:
        tensor = tf.make_tensor_proto(value, dtype)
        return add("Const", [], dtype={"type": tensor.dtype}, value={"tensor": tensor})

    for name, node in variable_nodes(graph).items():
        if name != node.name or name not in wanted or names[name] != 1 or keys[name] not in shapes:
            continue
        shape, dtype = shapes[keys[name]], dtypes[keys[name]]
        is_plain = dtype.name in PLAIN_NUMBERS and len(shape) <= _HIGHEST_RANK
        if not is_plain or math.prod(shape) * dtype.size < LEAST_BYTES:
            continue
        extents[name] = _copied(folder, keys[name], dtype, file)
        # This is `variable[...] = 0`. It works in place, where new zeros would be a second copy.
        bounds = [constant([number], tf.int32) for number in (0, 0, 1)]
        operands = [name, *bounds, constant(0, dtype), f"^{restore}"]
        attrs = {
            "T": {"type": dtype.as_datatype_enum},
            "Index": {"type": tf.int32.as_datatype_enum},
        }
        clearings.append(
            add("ResourceStridedSliceAssign", operands, ellipsis_mask={"i": 1}, **attrs)
        )
    if clearings:
        meta.saver_def.restore_op_name = add("NoOp", [f"^{name}" for name in clearings])
    return extents


def _copied(folder: str, key: str, dtype: Any, file: BufferFile) -> Extent:
    """Append an entry of the checkpoint to `file`. A checkpoint's reader would hold it twice."""
    (tensor,) = tf.raw_ops.RestoreV2(
        prefix=prefix_in(folder), tensor_names=[key], shape_and_slices=[""], dtypes=[dtype]
    )
    return store(file, bytes_of(tensor).data)


def object_keys(folder: str, objects: Any) -> dict[int, str]:
    """The key of each variable among `objects`. The checkpoint has a graph like theirs."""
    if not os.path.exists(f"{prefix_in(folder)}.index"):
        return {}
    data = tf.train.load_checkpoint(prefix_in(folder)).get_tensor("_CHECKPOINTABLE_OBJECT_GRAPH")
    stored = trackable_object_graph_pb2.TrackableObjectGraph.FromString(data).nodes
    twins, pending = {0: 0}, [0]
    for index in pending:  # The list grows as we go.
        ours, theirs = objects.nodes[index], stored[twins[index]]
        named = {child.local_name: child.node_id for child in theirs.children}
        pairs = [(c.node_id, named[c.local_name]) for c in ours.children if c.local_name in named]
        slots = zip(ours.slot_variables, theirs.slot_variables, strict=False)
        pairs += [(a.slot_variable_node_id, b.slot_variable_node_id) for a, b in slots]
        for child, twin in pairs:
            if child not in twins:
                twins[child] = twin
                pending.append(child)
    return {at: a.checkpoint_key for at, twin in twins.items() for a in stored[twin].attributes}


def write_checkpoint(meta: Any, folder: str, values: Mapping[str, Any], target: str) -> None:
    """The checkpoint of `folder` with other `values` for some variables, under the same keys."""
    nodes, keys = variable_nodes(meta.graph_def), checkpoint_keys(meta)
    for name in values:
        if name not in nodes or nodes[name].name not in keys:
            raise MisfitError(f"the checkpoint has no entry of its own for the changed '{name}'")
    changed = {keys[nodes[name].name]: value for name, value in values.items()}
    dtypes = tf.train.load_checkpoint(prefix_in(folder)).get_variable_to_dtype_map()
    whole = {"tensor_names": list(dtypes), "shape_and_slices": [""] * len(dtypes)}
    stored = tf.raw_ops.RestoreV2(prefix=prefix_in(folder), dtypes=list(dtypes.values()), **whole)
    tensors = [
        tf.constant(changed[key], old.dtype) if key in changed else old
        for key, old in zip(dtypes, stored, strict=True)
    ]
    tf.raw_ops.SaveV2(prefix=prefix_in(target), tensors=tensors, **whole)
