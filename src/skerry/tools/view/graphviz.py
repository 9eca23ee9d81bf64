"""Laying a graph out with Graphviz."""

from __future__ import annotations

import subprocess

from skerry.ir.diagnostics import Error, clip
from skerry.tools.view.dot import graph_to_dot
from skerry.tools.view.picture import Graph

MOST_NODES = 2000
_EDGES_PER_NODE = 3
_ADVICE = (
    "draw a part with --function or --around, or write a .json file and open it in Model Explorer"
)


def render(
    graph: Graph,
    format: str,
    timeout: float,
    colour_by: str | None = None,
    most_nodes: int = MOST_NODES,
) -> bytes:
    """The picture as "svg", "png" or "pdf". Raises `Error` rather than take too long."""
    edges = len({(edge.source, edge.target) for edge in graph.edges})
    if len(graph.nodes) > most_nodes or edges > most_nodes * _EDGES_PER_NODE:
        raise Error(
            f"the graph is too large to lay out, with {len(graph.nodes):,} nodes and {edges:,} "
            f"edges: {_ADVICE}, or raise --max-nodes"
        )
    text = graph_to_dot(graph, colour_by).encode()
    try:
        done = subprocess.run(
            ["dot", f"-T{format}"], input=text, capture_output=True, timeout=timeout, check=False
        )
    except FileNotFoundError:
        raise Error(
            "drawing needs Graphviz, and its `dot` is not on the PATH: install the package "
            "'graphviz' of your system, or write a .dot or .json file"
        ) from None
    except subprocess.TimeoutExpired:
        raise Error(
            f"the graph is too large to lay out in {timeout:g} s: {_ADVICE}, or raise --timeout"
        ) from None
    if done.returncode:
        reason = clip(done.stderr.decode(errors="replace").strip(), 400)
        raise Error(f"Graphviz failed ({reason or f'status {done.returncode}'}): {_ADVICE}")
    return done.stdout
