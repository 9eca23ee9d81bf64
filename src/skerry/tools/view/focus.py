"""Choosing the part of a module to draw."""

from __future__ import annotations

import difflib

from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import is_function
from skerry.ir.symbols import symbol_name
from skerry.tools.layer_lookup import ops_by_layer, ops_of_layer, scopes_in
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
    """The graph within `depth` edges of a value such as `%12`, the op on a line, or a layer."""
    centres = _centres(root, around)
    graph = Graph(root, all_nodes, centres)
    # What has no node of its own is shown by the op around it.
    while centres.isdisjoint(graph.node_of):
        parents = [centre.block.parent for centre in centres if centre.block is not None]
        centres = {parent for parent in parents if parent is not None and parent is not root}
        if not centres:
            raise Error(f"there is nothing to draw around '{around}'")
        graph = Graph(root, all_nodes, centres)
    graph.narrow({graph.node_of[centre] for centre in centres if centre in graph.node_of}, depth)
    return graph


def _centres(root: Operation, around: str) -> set[Operation | Value]:
    if around.isdecimal():
        return {_op_on_line(root, int(around))}
    layers = {} if around.startswith("%") else ops_by_layer(root)
    value = _value_named(root, around)
    found: set[Operation | Value] = {value} if value else set(ops_of_layer(layers, around))
    if found:
        return found
    wanted = f"value or layer '{around}'" if layers else f"value '%{around.removeprefix('%')}'"
    nearest = difflib.get_close_matches(around, scopes_in(layers), n=1)
    hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
    raise Error(f"there is no {wanted} in {root!r}{hint}")


def _op_on_line(root: Operation, line: int) -> Operation | Value:
    for op in root.descendants():
        if op.line == line and is_function(op):
            raise Error(f"line {line} starts a function: use --function {symbol_name(op)}")
        if op.line == line:
            return op
    raise Error(f"no op of {root!r} starts on line {line}")


def _value_named(root: Operation, name: str) -> Value | None:
    wanted = "%" + name.removeprefix("%")
    found: dict[Operation, Value] = {}
    for op in [root, *root.descendants()]:
        arguments = [
            argument for r in op.regions for block in r.blocks for argument in block.arguments
        ]
        for value in [*op.results, *arguments]:
            if wanted in (value.name, value.name.partition("#")[0]):
                found.setdefault(op, value)
    if len(found) > 1:
        lines = clip(", ".join([str(op.line) for op in found]), 200)
        raise Error(f"'{wanted}' is defined on lines {lines}: give a line, or choose a --function")
    return next(iter(found.values()), None)
