"""A graph in the JSON of Model Explorer, which can show far larger ones than Graphviz."""

from __future__ import annotations

import json
from itertools import takewhile
from typing import Any

from skerry.analysis.calls import CallGraph
from skerry.ir.core import Operation
from skerry.ir.functions import is_function
from skerry.ir.layer_names import layer_name, source_line
from skerry.tools.excerpts import brief, printable
from skerry.tools.view import labels
from skerry.tools.view.picture import Box, Edge, Graph, Node

_ATTRIBUTE_WIDTH = 400
_Json = dict[str, Any]


def graph_to_json(graph: Graph, label: str) -> str:
    """A collection with a graph for each function, in which regions and layers are namespaces."""
    places, calls = _Places(), CallGraph(graph.root)
    ids = {node: str(number) for number, node in enumerate(graph.nodes)}
    homes = {node: places.of(node.box) for node in graph.nodes}
    incoming: dict[Node, list[_Json]] = {node: [] for node in graph.nodes}
    for edge in graph.edges:
        if homes[edge.source][0] == homes[edge.target][0]:
            incoming[edge.target].append(_edge(edge, ids[edge.source]))
    layers = _layers(graph)
    graphs: dict[str, list[_Json]] = {}
    for node in graph.nodes:
        graph_id, namespace = homes[node]
        callees = calls.callees(node.op) if node.op is not None else []
        graphs.setdefault(graph_id, []).append(
            {
                "id": ids[node],
                "label": printable(labels.title(node)),
                "namespace": "/".join(filter(None, [namespace, *layers[node].split("/")[:-1]])),
                "subgraphIds": [
                    places.graphs[callee] for callee in callees if callee in places.graphs
                ],
                "attrs": _attributes(node.op),
                "incomingEdges": incoming[node],
                "outputsMetadata": _outputs(node),
            }
        )
    _drop_links_that_close_cycles(graphs)
    collection = [{"id": name, "nodes": nodes} for name, nodes in graphs.items()]
    return json.dumps({"label": printable(label), "graphs": collection}) + "\n"


def _layers(graph: Graph) -> dict[Node, str]:
    """An argument or a constant without a layer goes to the one that its users share."""
    layers = {node: printable((node.op and layer_name(node.op)) or "") for node in graph.nodes}
    users: dict[Node, list[str]] = {}
    for edge in graph.edges:
        if "/" not in layers[edge.source] and edge.source.box is edge.target.box:
            users.setdefault(edge.source, []).append(layers[edge.target])
    for node, names in users.items():
        if node.op is None or not node.op.operands:
            columns = zip(*[name.split("/") for name in names], strict=False)
            shared = [column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns)]
            layers[node] = "/".join([*shared[: len(names[0].split("/")) - 1], ""])
    return layers


def _drop_links_that_close_cycles(graphs: dict[str, list[_Json]]) -> None:
    """Model Explorer follows links until its stack overflows. Only a cycle has a link to a graph
    that a depth-first search has entered and not left."""
    links = {
        name: [to for node in nodes for to in node["subgraphIds"]] for name, nodes in graphs.items()
    }
    left: dict[str, int] = {}
    entered: set[str] = set()
    pending = [(name, False) for name in reversed(graphs)]
    while pending:
        name, is_done = pending.pop()
        if is_done:
            left[name] = len(left)
        elif name not in entered:
            entered.add(name)
            pending += [(name, True), *[(to, False) for to in links.get(name, ())]]
    for name, nodes in graphs.items():
        for node in nodes:
            node["subgraphIds"] = [to for to in node["subgraphIds"] if left[to] < left[name]]


class _Places:
    """The graph and the namespace of each box. Boxes with one title get different names."""

    def __init__(self) -> None:
        self.graphs: dict[Operation, str] = {}
        self._places: dict[Box, tuple[str, str]] = {}
        self._counts: dict[tuple[str, str, str], int] = {}

    def of(self, box: Box | None) -> tuple[str, str]:
        if box is None:
            return "module", ""
        if box not in self._places:
            self._places[box] = self._new_place(box)
        return self._places[box]

    def _new_place(self, box: Box) -> tuple[str, str]:
        title = printable(box.title).replace("/", "|")
        if box.op is not None and is_function(box.op):
            self.graphs[box.op] = self._unique("", "", title.removeprefix("@"))
            return self.graphs[box.op], ""
        graph, outer = self.of(box.parent)
        name = self._unique(graph, outer, title)
        return graph, f"{outer}/{name}" if outer else name

    def _unique(self, graph: str, namespace: str, title: str) -> str:
        key = (graph, namespace, title)
        count = self._counts[key] = self._counts.get(key, 0) + 1
        return title if count == 1 else f"{title} ({count})"


def _edge(edge: Edge, source_id: str) -> _Json:
    return {
        "sourceNodeId": source_id,
        "sourceNodeOutputId": f"successor {edge.output}"
        if edge.kind == "branch"
        else str(edge.output),
        "targetNodeInputId": str(edge.input),
    }


def _attributes(op: Operation | None) -> list[_Json]:
    if op is None:
        return []
    attrs = {name: brief(value, _ATTRIBUTE_WIDTH) for name, value in op.attrs.entries.items()}
    origin = {"(layer)": layer_name(op), "(source)": source_line(op), "(line)": op.line}
    return _pairs({**{key: printable(str(value or "")) for key, value in origin.items()}, **attrs})


def _outputs(node: Node) -> list[_Json]:
    return [
        {"id": str(index), "attrs": _pairs({"name": value.name, "tensor_shape": value.type.text})}
        for index, value in enumerate(node.values)
    ]


def _pairs(entries: dict[str, str]) -> list[_Json]:
    return [{"key": printable(key), "value": value} for key, value in entries.items() if value]
