"""Which entry of a SavedModel's checkpoint each variable has, and a checkpoint with new values."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import trackable_object_graph_pb2

from skerry.frameworks.tensorflow.served_model import MisfitError
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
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
