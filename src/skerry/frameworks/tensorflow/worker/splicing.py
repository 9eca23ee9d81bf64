"""Putting a changed signature among the nodes of a version 1 SavedModel's graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tensorflow.core.framework import variable_pb2
from tensorflow.core.protobuf import saver_pb2

from skerry.frameworks.tensorflow.node_names import Namer
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
from skerry.frameworks.tensorflow.worker.libraries import (
    Functions,
    by_name,
    index_of,
    keep_only,
    source_of,
    tensor_name,
    through_copies,
)
from skerry.frameworks.tensorflow.worker.references import REFERENCE_VARIABLES, to_references
from skerry.frameworks.tensorflow.worker.replacing import Body
from skerry.frameworks.tensorflow.worker.safe_loading import assets_of
from skerry.frameworks.tensorflow.worker.saved_models import init_ops, tensors_of

_CONTEXTS = ("cond_context", "while_context")
"""Collections that describe version 1 control flow by the names of its nodes."""


def loading_nodes(meta: Any) -> set[str]:
    """The nodes that loading, saving and the model's variables refer to."""
    names, savers = [*init_ops(meta), *assets_of(meta)], [meta.saver_def]
    for key, collection in meta.collection_def.items():
        for data in collection.bytes_list.value:
            if key == "savers":
                savers.append(saver_pb2.SaverDef.FromString(data))
            elif key.endswith("variables") or key == "global_step":
                variable = variable_pb2.VariableDef.FromString(data)
                names += [variable.variable_name, variable.snapshot_name]
                names += [variable.initializer_name, variable.initial_value_name]
        if key == "table_initializer":
            names += collection.node_list.value
    for saver in savers:
        names += [saver.filename_tensor_name, saver.save_tensor_name, saver.restore_op_name]
    return set(map(source_of, filter(None, names)))


def ends_of(ports: Any) -> set[str]:
    return {source_of(name) for port in ports.values() for name in tensors_of(port).values()}


def superseded_nodes(
    meta: Any, bodies: Iterable[Body], kept: set[str]
) -> tuple[set[str], set[str]]:
    """The nodes that only the old `bodies` needed, and the others that depend on those.

    The nodes `kept` stay in use, with all that they need.
    """
    graph, bodies = meta.graph_def, list(bodies)
    kept = kept | loading_nodes(meta) | {source_of(name) for b in bodies for name in b.inputs}
    kept = kept.union(*(ends_of(signature.inputs) for signature in meta.signature_def.values()))
    old = needed_by(graph, [source_of(name) for body in bodies for name in body.outputs])
    old -= needed_by(graph, list(kept & by_name(graph.node).keys()))
    users = defaultdict(set)
    for node in graph.node:
        for edge in node.input:
            users[source_of(edge)].add(node.name)
    dependent, pending = set(old), list(old)
    while pending:
        new = users[pending.pop()] - dependent
        dependent |= new
        pending += new
    return old, dependent - old


def last_nodes(meta: Any) -> set[str]:
    """Those that nothing uses, but for the loose ends that building control flow leaves."""
    nodes = by_name(meta.graph_def.node)
    used = {source_of(edge) for node in nodes.values() for edge in node.input}
    ends = {name: nodes[source_of(through_copies(nodes, name))] for name in nodes.keys() - used}
    return {name for name, source in ends.items() if source.op not in ("Exit", "Switch")}


def remove_nodes(meta: Any, names: set[str]) -> None:
    graph = meta.graph_def
    keep_only(graph.node, [node.name not in names for node in graph.node])
    forget_nodes(meta, names)


def forget_nodes(meta: Any, names: set[str]) -> None:
    """Remove what refers to the nodes `names`, but for signatures."""
    groups = {f"loc:@{name}".encode() for name in names}
    for node in meta.graph_def.node:
        if "_class" in node.attr and not groups.isdisjoint(node.attr["_class"].list.s):
            del node.attr["_class"]
    for key, collection in list(meta.collection_def.items()):
        listed = collection.node_list.value
        if listed:
            listed[:] = [name for name in listed if source_of(name) not in names]
        if names and (key in _CONTEXTS or (collection.HasField("node_list") and not listed)):
            del meta.collection_def[key]


def splice(meta: Any, signature: Any, body: Body, functions: Functions) -> None:
    """Add the nodes of `body`, and have `signature` fetch them: by their old names, if free."""
    graph, function = meta.graph_def, body.function
    present, nodes = by_name(graph.node), by_name(function.node_def)
    groups: dict[str, dict[int, Any]] = defaultdict(dict)
    for tensor, port in zip(body.outputs, function.signature.output_arg, strict=True):
        groups[source_of(tensor)][index_of(tensor)] = port
    namer = Namer(present)
    ends = {old: namer.unique(old) for old in groups}
    names = {name: namer.unique(name) for name in nodes}
    given = dict(zip((p.name for p in function.signature.input_arg), body.inputs, strict=True))

    def flat(edge: str) -> str:
        if edge.startswith("^"):
            return f"^{names[edge[1:]]}"
        tensor = given.get(edge) or tensor_name(edge, nodes, functions)
        name = source_of(tensor) if edge in given else names[source_of(edge)]
        return f"{name}:{index_of(tensor)}".removesuffix(":0")

    start = len(graph.node)
    for node in function.node_def:
        graph.node.append(node)
        graph.node[-1].name, graph.node[-1].input[:] = names[node.name], map(flat, node.input)
        graph.node[-1].attr.pop("_class", None)
    for old, outputs in groups.items():
        ports = [outputs.get(at, outputs[max(outputs)]) for at in range(max(outputs) + 1)]
        end = graph.node.add(name=ends[old], input=[flat(function.ret[p.name]) for p in ports])
        if len(ports) == 1:
            end.op, end.attr["T"].type = "Identity", ports[0].type
        else:
            end.op, end.attr["T"].list.type[:] = "IdentityN", [port.type for port in ports]
    references = [node for node in present.values() if node.op in REFERENCE_VARIABLES]
    to_references(graph.node[start:], {node.name: node.attr["dtype"].type for node in references})
    for port in signature.outputs.values():
        _repoint(port, ends)


def hide_inputs(meta: Any, names: set[str]) -> None:
    """Rename the nodes `names`, so that feeding one by its name is an error and is not ignored.

    A signature that lists such a node follows it.
    """
    nodes = by_name(meta.graph_def.node)
    namer = Namer(nodes)
    hidden = sorted((names & nodes.keys()) - loading_nodes(meta))
    new = {name: namer.unique(f"{name}_default") for name in hidden}
    if not new:
        return
    for node in meta.graph_def.node:
        node.name = new.get(node.name, node.name)
        for at, edge in enumerate(node.input):
            if (source := source_of(edge)) in new:
                node.input[at] = edge.replace(source, new[source], 1)
    for signature in meta.signature_def.values():
        for port in (*signature.inputs.values(), *signature.outputs.values()):
            sources = set(map(source_of, tensors_of(port).values()))
            if not sources.isdisjoint(new):
                _repoint(port, {name: new.get(name, name) for name in sources})
    forget_nodes(meta, set(new))


def _repoint(port: Any, nodes: dict[str, str]) -> None:
    def moved(tensor: str) -> str:
        return f"{nodes[source_of(tensor)]}:{index_of(tensor)}"

    if port.name:
        port.name = moved(port.name)
        port.dtype %= 100  # The enum of a reference is that of its value, plus 100.
    for field, name in port.coo_sparse.ListFields():
        setattr(port.coo_sparse, field.name, moved(name))
    for component in port.composite_tensor.components:
        _repoint(component, nodes)
