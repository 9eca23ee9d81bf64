"""Choosing the part of a module to draw."""

from __future__ import annotations

from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import is_function
from skerry.ir.symbols import symbol_name
from skerry.tools.view.picture import Graph


def find_function(module: Operation, name: str) -> Operation:
    """The outermost function called `name`, which may start with `@`."""
    functions = [op for op in module.descendants() if is_function(op)]
    for function in sorted(functions, key=lambda op: op.parent is not module):
        if symbol_name(function) in (name, name.removeprefix("@")):
            return function
    names = clip(", ".join([f"@{symbol_name(op)}" for op in functions]), 300) or "none"
    raise Error(f"there is no function '{name}'; the module has {names}")


def neighbourhood(root: Operation, around: str, depth: int, all_nodes: bool) -> Graph:
    """The graph within `depth` edges of a value, such as `%12`, or of the op on a line."""
    centre = _op_on_line(root, int(around)) if around.isdecimal() else _value_named(root, around)
    graph = Graph(root, all_nodes, {centre})
    # What has no node of its own is shown by the op around it.
    while centre not in graph.node_of:
        holder = centre.block.parent if centre.block is not None else None
        if holder is None or holder is root:
            raise Error(f"there is nothing to draw around '{around}'")
        centre = holder
        graph = Graph(root, all_nodes, {centre})
    graph.narrow(graph.node_of[centre], depth)
    return graph


def _op_on_line(root: Operation, line: int) -> Operation | Value:
    for op in root.descendants():
        if op.line == line and is_function(op):
            raise Error(f"line {line} starts a function: use --function {symbol_name(op)}")
        if op.line == line:
            return op
    raise Error(f"no op of {root!r} starts on line {line}")


def _value_named(root: Operation, name: str) -> Operation | Value:
    wanted = "%" + name.removeprefix("%")
    found: dict[Operation, Value] = {}
    for op in [root, *root.descendants()]:
        arguments = [each for r in op.regions for block in r.blocks for each in block.arguments]
        for value in [*op.results, *arguments]:
            if wanted in (value.name, value.name.partition("#")[0]):
                found.setdefault(op, value)
    if not found:
        raise Error(f"there is no value '{wanted}' in {root!r}")
    if len(found) > 1:
        lines = clip(", ".join([str(op.line) for op in found]), 200)
        raise Error(f"'{wanted}' is defined on lines {lines}: give a line, or choose a --function")
    return next(iter(found.values()))
