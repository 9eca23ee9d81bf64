"""Where the edges of a graph do not tell all: an implicit order, and nodes fetched one by one."""

from __future__ import annotations

from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.ir.core import Operation
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import enclosing_function
from skerry.ir.nodes import IN_ORDER, control_of, is_island
from skerry.passes.tf.executor.islands import graphs_in
from skerry.rewrite.rewriter import Rewriter


def graphs_with_edges(root: Operation) -> list[Operation]:
    """The graphs in `root`. Those whose order was implicit now have control edges for it."""
    graphs = graphs_in(root)
    for graph in graphs:
        if IN_ORDER in graph.attrs:
            _add_edges(graph, root)
    return graphs


def _add_edges(graph: Operation, root: Operation) -> None:
    *nodes, fetch = graph.body.ops
    with Rewriter(root) as rewriter:
        predecessors = rewriter.effects.predecessors(nodes)
        needed = [node for node in nodes if not rewriter.effects.is_removable(node)]
    for node, earlier in predecessors.items():
        node.set_operands([*node.operands, *map(control_of, earlier)])
    last = [control_of(node) for node in needed if not control_of(node).is_used]
    fetch.set_operands([*fetch.operands, *last])
    graph.set_attr(IN_ORDER, None)


def is_fetched_in_parts(graph: Operation, effects: Effects) -> bool:
    """Whether a session may fetch each node of `graph` alone, and merging them could be noticed.

    Ops in one order do not say which of them an `init` or a `train` stands for.
    """
    function, exposes_all = enclosing_function(graph), dialect_of(graph).exposes_all
    if function is None or graph.parent is not function or not exposes_all:
        return False
    if not exposes_all(function):
        return False
    nodes = graph.body.ops[:-1]
    if not all(map(is_island, nodes)) or any(effects.predecessors(nodes).values()):
        return True
    after_effects = nodes_after_effects(graph, effects)
    return any(control.op in after_effects for node in nodes for control in node.operands)


def nodes_after_effects(graph: Operation, effects: Effects) -> set[Operation]:
    """The nodes that read or write any state, or depend on one that does."""
    dependences = DependenceGraph(graph.body, None)
    found: set[Operation] = set()
    for node in dependences.ops:
        if not found.isdisjoint(dependences.predecessors(node)) or effects.is_ordered(node):
            found.add(node)
    return found
