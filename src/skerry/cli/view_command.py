"""Draw a module, one of its functions, or the neighbourhood of one op.

  skerry view model.mlir -o graph.svg
  skerry view model.mlir --around %412 --depth 3 -o graph.svg
  skerry view model.mlir --around Block_0/LayerNorm_1 -o graph.svg
  skerry view model.mlir -o graph.json

SVG, PNG and PDF need Graphviz: the 'pictures' extra, or `dot` on the PATH.
JSON is for Model Explorer, and suits graphs of any size.
"""

from __future__ import annotations

import argparse
import os

from skerry import files
from skerry.cli.arguments import add_input, count, positive_count, seconds
from skerry.cli.terminal import load_input, progress
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.tools.view import graphviz
from skerry.tools.view.dot import graph_to_dot
from skerry.tools.view.explorer import graph_to_json
from skerry.tools.view.focus import find_function, neighbourhood
from skerry.tools.view.picture import Graph

_FORMATS = ("svg", "png", "pdf", "dot", "json")
_DEFAULT_DEPTH = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add("-o", dest="output", metavar="OUT", default="-", help="(default: DOT on standard output)")
    add("--format", choices=_FORMATS, help="(default: by the name of OUT)")
    add("--function", metavar="NAME", help="draw only this function")
    add(
        "--around",
        metavar="VALUE|LINE|LAYER",
        help="draw only what is near %%name, a line's op, or a layer",
    )
    add("--depth", type=count, metavar="N", help=f"edges that --around follows ({_DEFAULT_DEPTH})")
    add(
        "--color-by",
        metavar="WHAT",
        help="dialect, partition, or an attribute such as device "
        "(default: partition if there is one, else dialect)",
    )
    add("--all-nodes", action="store_true", help="give constants and variables their own nodes")
    add(
        "--max-nodes",
        type=positive_count,
        default=graphviz.MOST_NODES,
        metavar="N",
        help="the largest graph to give to Graphviz (default: %(default)s)",
    )
    add(
        "--timeout",
        type=seconds,
        default=30.0,
        metavar="SECONDS",
        help="the longest that Graphviz may take (default: 30)",
    )


def run(arguments: argparse.Namespace) -> int:
    format = arguments.format or _format_for(arguments.output)
    if arguments.depth is not None and arguments.around is None:
        raise Error("--depth needs --around")
    module = load_input(arguments.file)
    with progress("drawing") as bar:
        graph = _graph(module, arguments, all_nodes=arguments.all_nodes or format == "json")
        if format == "json":
            picture = graph_to_json(graph, os.path.basename(arguments.file)).encode()
        elif format == "dot":
            picture = graph_to_dot(graph, arguments.color_by).encode()
        else:
            bar.update(f"laying out {len(graph.nodes):,} nodes")
            picture = graphviz.render(
                graph, format, arguments.timeout, arguments.color_by, arguments.max_nodes
            )
    with files.writing(arguments.output, "picture") as file:
        file.write(picture)
    return 0


def _graph(module: Module, arguments: argparse.Namespace, all_nodes: bool) -> Graph:
    root = module if arguments.function is None else find_function(module, arguments.function)
    if arguments.around is None:
        return Graph(root, all_nodes)
    depth = _DEFAULT_DEPTH if arguments.depth is None else arguments.depth
    return neighbourhood(root, arguments.around, depth, all_nodes)


def _format_for(path: str) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    if path == "-" or suffix == "gv":
        return "dot"
    if suffix not in _FORMATS:
        raise Error(f"cannot tell the format of '{path}': end it in .{', .'.join(_FORMATS)}")
    return suffix
