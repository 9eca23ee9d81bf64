"""Giving each op an island of its own, with the control edges that keep the behaviour."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.passes.tf.executor.island_plans import GraphPlan
from skerry.passes.tf.executor.ordering import graphs_with_edges
from skerry.rewrite.rewriter import Rewriter


def break_up_islands(module: Module) -> None:
    """Give each op an island of its own, with the control edges that effects need.

    Ops that read and write the same state keep their order. Whatever waited for an island, or used
    its outputs, waits for all of its ops. The fetch also waits for each stateful tf.If, tf.Case
    and tf.While, unless that would start a write that it did not wait for before. An empty island
    gets a tf.NoOp, tf.Identity or tf.IdentityN.
    """
    graphs = graphs_with_edges(module)
    with Rewriter(module) as rewriter:
        plans = [GraphPlan(graph, rewriter.effects) for graph in graphs]
    for plan in plans:
        plan.apply()
