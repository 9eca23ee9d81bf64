"""Laying a graph out with Graphviz."""

from __future__ import annotations

import subprocess
import sys

from skerry.frameworks import extras
from skerry.ir.diagnostics import Error, clip
from skerry.tools.view.dot import graph_to_dot
from skerry.tools.view.picture import Graph

MOST_NODES = 2000
_EDGES_PER_NODE = 3
_DRAW = """import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))"""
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
            _command(format), input=text, capture_output=True, timeout=timeout, check=False
        )
    except FileNotFoundError:
        raise extras.missing("pictures", f"draw {format.upper()}") from None
    except subprocess.TimeoutExpired:
        raise Error(
            f"the graph is too large to lay out in {timeout:g} s: {_ADVICE}, or raise --timeout"
        ) from None
    if done.returncode:
        reason = clip(done.stderr.decode(errors="replace").strip(), 400)
        raise Error(f"Graphviz failed ({reason or f'status {done.returncode}'}): {_ADVICE}")
    return done.stdout


def _command(format: str) -> list[str]:
    """The library runs in a process too, since only a process can be stopped in mid-layout."""
    if extras.is_installed("pygraphviz"):
        return [sys.executable, "-P", "-c", _DRAW, format]
    return ["dot", f"-T{format}"]
