"""Following edges and calls in the nodes and functions of a `GraphDef`.

In a graph an edge is "node" or "node:1". In a function it is an argument or "node:output:1".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tensorflow.python.framework import op_def_registry

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_LOWERED, _DEFUN = "_lower_using_switch_merge", "_disable_call_shape_inference"
Functions = dict[str, Any]
"""`FunctionDef`s by name."""


def functions_of(graph: Any) -> Functions:
    return {function.signature.name: function for function in graph.library.function}


def by_name(nodes: Iterable[Any]) -> dict[str, Any]:
    return {node.name: node for node in nodes}


def operands_of(node: Any) -> list[str]:
    return [edge for edge in node.input if not edge.startswith("^")]


def source_of(edge: str) -> str:
    return edge.removeprefix("^").partition(":")[0]


def needed_among(nodes: Mapping[str, Any], roots: Iterable[str]) -> set[str]:
    """The names of the nodes `roots`, and of all that they depend on."""
    pending = list(roots)
    needed = set(pending)
    while pending:
        sources = {source_of(edge) for edge in nodes[pending.pop()].input} - needed
        needed |= sources
        pending += [name for name in sources if name in nodes]
    return needed


def index_of(edge: str) -> int:
    """Which output `edge` is. In a function, that holds for ops with one list of outputs."""
    return int(edge.rpartition(":")[2]) if ":" in edge else 0


def through_copies(nodes: Mapping[str, Any], edge: str) -> str:
    while (node := nodes.get(source_of(edge))) is not None and node.op == "Identity":
        edge = node.input[0]
    return edge


def output_edges(node: Any, functions: Functions) -> list[str]:
    """What a function calls each output of `node`."""
    callee = functions.get(node.op)
    definition = op_def_registry.get(node.op) if callee is None else callee.signature
    edges = []
    for output in definition.output_arg:
        count = node.attr[output.number_attr].i if output.number_attr else 1
        count = len(node.attr[output.type_list_attr].list.type) if output.type_list_attr else count
        edges += [f"{node.name}:{output.name}:{index}" for index in range(count)]
    return edges


def tensor_name(edge: str, nodes: Mapping[str, Any], functions: Functions) -> str:
    """What an edge of a function is called in a graph of its nodes."""
    node = nodes.get(source_of(edge))
    index = 0 if node is None else output_edges(node, functions).index(edge)
    return f"{source_of(edge)}:{index}"


def function_attributes(value: Any) -> Iterator[Any]:
    """The `NameAttrList`s in an attribute's value."""
    for function in (value.func, *value.list.func):
        if function.name:
            yield function
        for inner in function.attr.values():
            yield from function_attributes(inner)


def callees_of(nodes: Iterable[Any]) -> Iterator[str]:
    """The functions that `nodes` name. A node's op may be one, so those come too."""
    for node in nodes:
        yield node.op
        for value in node.attr.values():
            yield from (function.name for function in function_attributes(value))


def called_from(functions: Functions, roots: Iterable[str]) -> set[str]:
    """The functions among `roots`, and all that they call."""
    found: set[str] = set()
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in functions and name not in found:
            found.add(name)
            pending += callees_of(functions[name].node_def)
    return found


def declare_effects(graph: Any) -> None:
    """Make control outputs of the stateful nodes that run although no output needs them.

    TensorFlow drops those from what it inlines: a partitioned call, lowered control flow, and all
    that they call. It keeps them in any other `Defun`. Its importer loses that difference.
    """
    functions, called, callers = functions_of(graph), set[str](), list(graph.node)
    while callers:
        node = callers.pop()
        is_inlined = node.op in CALLS or (_LOWERED in node.attr and node.attr[_LOWERED].b)
        for name in () if is_inlined else (functions.keys() & callees_of([node])) - called:
            if name == node.op or _DEFUN in functions[name].attr:
                called.add(name)
                callers += functions[name].node_def

    def is_stateful(node: Any) -> bool:
        callee = functions.get(node.op)
        definition = op_def_registry.get(node.op) if callee is None else callee.signature
        return definition is None or bool(definition.is_stateful)

    for function in [functions[name] for name in called]:
        nodes = by_name(function.node_def)
        ends = map(source_of, [*function.ret.values(), *function.control_ret.values()])
        needed = needed_among(nodes, nodes.keys() & ends)
        for name in [name for name in nodes if name not in needed and is_stateful(nodes[name])]:
            function.control_ret[name] = name
            function.signature.control_output.append(name)


def rename_edges(function: Any, edges: Mapping[str, str], gone: Iterable[str] = ()) -> None:
    """Replace `edges` throughout `function`, and remove the nodes that are `gone`."""
    dropped = set(gone)
    for at in reversed(range(len(function.node_def))):
        node = function.node_def[at]
        if node.name in dropped:
            del function.node_def[at]
        else:
            kept = [edge for edge in node.input if edge[0] != "^" or edge[1:] not in dropped]
            node.input[:] = [edges.get(edge, edge) for edge in kept]
    function.ret.update({name: edges.get(edge, edge) for name, edge in function.ret.items()})
    for name in [name for name, node in function.control_ret.items() if node in dropped]:
        del function.control_ret[name]
        function.signature.control_output.remove(name)


def copy_of(message: Any) -> Any:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def keep_only(repeated: Any, wanted: Iterable[bool]) -> None:
    """Filter a repeated field in place, so that references to its other messages stay valid."""
    for at, is_wanted in reversed(list(enumerate(wanted))):
        if not is_wanted:
            del repeated[at]
