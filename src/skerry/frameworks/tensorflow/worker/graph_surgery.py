"""Changes to a GraphDef before it is imported: feeds, fetches and version 1 control flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from skerry.dialects.tf.tf_type import Shape
from skerry.frameworks.tensorflow.node_names import POSITION, Namer, input_rank, split_tensor_name
from skerry.frameworks.tensorflow.worker.libraries import by_name, needed_among, source_of
from skerry.ir.diagnostics import Error, clip

_DEEPER = {"Switch": 1, "Enter": 1, "Merge": -1, "Exit": -2}


def cut(
    graph: Any, inputs: Sequence[str], outputs: Sequence[str], shapes: Sequence[Shape | None]
) -> list[str]:
    """Make each input a placeholder, and drop what the outputs do not need.

    Returns the names of those placeholders.
    """
    nodes = {node.name: node for node in graph.node}
    for name in (*inputs, *outputs):
        _require_node(nodes, split_tensor_name(name)[0])
    if len({split_tensor_name(name) for name in inputs}) < len(inputs):
        raise Error("an input is named twice")
    inner = [name for name in inputs if nodes[split_tensor_name(name)[0]].op != "Placeholder"]
    inferred = _imported(graph) if inner else None
    used = {source_of(edge) for node in graph.node for edge in node.input}
    ends = [split_tensor_name(name)[0] for name in outputs]
    ends = ends or [name for name in nodes if name not in used]
    feeds = [_feed(graph, nodes, name, inferred if name in inner else None) for name in inputs]
    if outputs or inner:
        keep_needed(graph, [*ends, *feeds])
    placeholders = {node.name: node for node in graph.node if node.op == "Placeholder"}
    positions = {n.name: n.attr[POSITION].i for n in placeholders.values() if POSITION in n.attr}
    feeds = feeds or sorted(
        placeholders.keys() & {*used, *outputs},
        key=lambda name: input_rank(name, positions.get(name)),
    )
    if shapes and len(shapes) != len(feeds):
        raise Error(f"there are {len(shapes)} shapes for the inputs {clip(', '.join(feeds), 300)}")
    for name, shape in zip(feeds, shapes, strict=False):
        _set_shape(placeholders[name], tf.TensorShape(shape))
    if shapes:
        _state_scalars(graph, feeds[: len(shapes)])
        for node in graph.node:
            node.attr.pop("_output_shapes", None)
    return feeds


def needed_by(graph: Any, roots: Sequence[str]) -> set[str]:
    return needed_among(by_name(graph.node), roots)


def keep_needed(graph: Any, roots: Sequence[str]) -> None:
    needed = needed_by(graph, roots)
    for index in reversed(range(len(graph.node))):
        if graph.node[index].name not in needed:
            del graph.node[index]
    for node in graph.node:
        group = node.attr["_class"].list.s if "_class" in node.attr else ()
        if any(member.decode().removeprefix("loc:@") not in needed for member in group):
            del node.attr["_class"]


def _require_node(nodes: dict[str, Any], name: str) -> None:
    if name not in nodes:
        from difflib import get_close_matches

        close = get_close_matches(name, nodes, 1)
        raise Error(f"it has no node '{name}'" + (f"; did you mean '{close[0]}'?" if close else ""))


def _imported(graph: Any) -> Any:
    with tf.Graph().as_default() as imported:
        tf.graph_util.import_graph_def(graph, name="")
    return imported


def _feed(graph: Any, nodes: dict[str, Any], name: str, inferred: Any) -> str:
    source, index = split_tensor_name(name)
    outputs: list[Any] = (
        [None] if inferred is None else inferred.get_operation_by_name(source).outputs
    )
    if index >= len(outputs):
        raise Error(f"there is no '{name}': that node has {len(outputs)} outputs")
    if inferred is None:
        return source
    node = nodes[source]
    if len(outputs) > 1:
        node = graph.node.add(name=Namer(nodes).unique(f"{source}_{index}"))
        _rewire(graph, {(source, index): node.name})
    node.op = "Placeholder"
    node.ClearField("input")
    node.ClearField("attr")
    node.attr["dtype"].type = outputs[index].dtype.base_dtype.as_datatype_enum
    node.attr["shape"].shape.CopyFrom(outputs[index].shape.as_proto())
    return str(node.name)


def _set_shape(placeholder: Any, shape: Any) -> None:
    stated = placeholder.attr["shape"].shape if "shape" in placeholder.attr else None
    # Early versions wrote a scalar's shape for an unknown one.
    if stated is not None and stated.dim and not shape.is_compatible_with(tf.TensorShape(stated)):
        known = tf.TensorShape(stated)
        raise Error(f"the input '{placeholder.name}' has the shape {known}, and cannot be {shape}")
    placeholder.attr["shape"].shape.CopyFrom(shape.as_proto())


def _state_scalars(graph: Any, given: Sequence[str]) -> None:
    """Before version 22, a placeholder with a scalar's shape was one of unknown rank."""
    if graph.versions.producer < 22 and any(
        not n.attr["shape"].shape.dim for n in graph.node if n.name in given
    ):
        for node in graph.node:
            if (
                node.op == "Placeholder"
                and node.name not in given
                and not node.attr["shape"].shape.dim
            ):
                node.attr["shape"].shape.unknown_rank = True
        graph.versions.producer = 22


def _rewire(graph: Any, edges: dict[tuple[str, int], str]) -> None:
    for node in graph.node:
        node.input[:] = [edges.get(split_tensor_name(edge), edge) for edge in node.input]


def has_version_1_control_flow(graph: Any) -> bool:
    return any(node.op.removeprefix("Ref") in _DEEPER for node in graph.node)


def add_end(graph: Any) -> str:
    """Add a node that needs all nodes outside loops and branches, and return its name.

    The results of loops and branches become identities, so that their names outlast them.
    """
    depths = _depths(graph)
    namer, moved = Namer(depths), {}
    for node in list(graph.node):
        if node.op in ("Exit", "Merge") and not depths[node.name]:
            name, node.name = node.name, namer.unique(f"{node.name}/{node.op}")
            identity = graph.node.add(name=name, op="Identity", input=[node.name])
            identity.attr["T"].CopyFrom(node.attr["T"])
            moved[name, 1] = f"{node.name}:1"
    _rewire(graph, moved)
    used = {source_of(edge) for node in graph.node for edge in node.input}
    sinks = [f"^{name}" for name, depth in depths.items() if not depth and name not in used]
    # What only a dead node in a branch uses is no sink, and must stay all the same.
    sinks += [f"^{node.name}" for node in graph.node if node.op == "Placeholder"]
    end = graph.node.add(name=namer.unique("end"), op="Const", input=dict.fromkeys(sinks))
    end.attr["dtype"].type = tf.bool.as_datatype_enum
    end.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(True))
    return str(end.name)


def _depths(graph: Any) -> dict[str, int]:
    """How deep in control flow each node is. A loop's body lies behind an Enter and a Switch."""
    from graphlib import TopologicalSorter

    nodes = {node.name: node for node in graph.node}
    back_edges = {name for name, node in nodes.items() if node.op.endswith("NextIteration")}
    sources = {name: {source_of(edge) for edge in node.input} for name, node in nodes.items()}
    forward = {name: (inputs & nodes.keys()) - back_edges for name, inputs in sources.items()}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(forward).static_order():
        is_loop_head = not back_edges.isdisjoint(sources[name])
        step = 0 if is_loop_head else _DEEPER.get(nodes[name].op.removeprefix("Ref"), 0)
        depths[name] = max(0, max((depths[source] for source in forward[name]), default=0) + step)
    return depths
