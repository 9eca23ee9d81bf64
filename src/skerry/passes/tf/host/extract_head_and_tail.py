"""`--tf-extract-head-tail-outside-compilation`."""

from __future__ import annotations

from collections import defaultdict

from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.dialects.tf.host_devices import host_of
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.captures import definers_for
from skerry.ir.core import Module, Operation, Value
from skerry.passes.tf.host.host_marks import PER_CORE, inputs_of, is_marked, unmark
from skerry.passes.tf.host.outer_clusters import prepare_outer_clusters
from skerry.rewrite.edits import cast, replace_operands, with_results, wrap_ops
from skerry.rewrite.rewriter import Rewriter


def extract_head_and_tail(module: Module) -> None:
    """Move the marked ops that begin or end a `tf_device.cluster` to a launch before or after it.

    An op with `_xla_outside_compilation` goes before the cluster if it depends, by data or by
    effects, on no op that stays, and after it if no such op depends on it. These need no transfers.
    The cluster no longer returns values that are computed outside it.
    """
    clusters = prepare_outer_clusters(module)
    with Rewriter(module) as rewriter:
        plans = [(cluster, *_plan(cluster, rewriter.effects)) for cluster in clusters]
    for cluster, head, tail in plans:
        device = host_of(cluster).device if head or tail else ""
        for op in head:
            op.move_before(cluster)
        _launch(head, device, cluster)
        cluster = _release_results(cluster, tail)
        _launch(tail, device, cluster)


def _plan(cluster: Operation, effects: Effects) -> tuple[list[Operation], list[Operation]]:
    ops = cluster.body.ops[:-1]
    movable = [op for op in ops if is_marked(op) and PER_CORE not in op.attrs]
    if not movable:
        return [], []
    # The embedding engine runs beside the cluster: its ops keep their order only among themselves.
    before = effects.predecessors([op for op in ops if "TPUEmbedding" not in op.name])
    before |= effects.predecessors([op for op in ops if "TPUEmbedding" in op.name])
    after = defaultdict(list)
    for op in ops:
        needed = [definer for definer in definers_for(op) if definer.block is op.block]
        before[op] = before.get(op, []) + needed
        for earlier in before[op]:
            after[earlier].append(op)
    head = _closed(movable, before)
    tail = _closed([op for op in reversed(movable) if op not in head], after)
    return list(head), list(reversed(tail))


def _closed(ops: list[Operation], needs: dict[Operation, list[Operation]]) -> dict[Operation, None]:
    """Those of `ops` that need only others of them, at any distance."""
    taken: dict[Operation, None] = {}
    for op in ops:
        if all(needed in taken for needed in needs[op]):
            taken[op] = None
    return taken


def _release_results(cluster: Operation, tail: list[Operation]) -> Operation:
    """Move `tail` behind `cluster`. Gives the twin that returns only what is computed in it."""
    body, end = cluster.body, cluster.body.terminator
    if len(end.operands) != len(cluster.results):
        raise cluster.error(f"has {len(cluster.results)} results, but returns {len(end.operands)}")
    builder = Builder.after(cluster)
    for op in tail:
        builder.insert(op)
    needed = [value for op in reversed(tail) for value in inputs_of([op]) if value.block is body]
    if not needed and all(value.block is body for value in end.operands):
        return cluster
    returned = dict.fromkeys(needed + [value for value in end.operands if value.block is body])
    count = len(cluster.results)
    cluster = with_results(cluster, cluster.results, [value.type for value in returned])
    results: dict[Value, Value] = dict(zip(returned, cluster.results[count:], strict=True))
    replace_operands([inner for op in tail for inner in (op, *op.descendants())], results)
    for old, value in zip(cluster.results, end.operands, strict=False):
        old.replace_uses_with(cast(builder, results.get(value, value), old.type, TENSORFLOW))
    end.set_operands(returned)
    return with_results(cluster, cluster.results[count:])


def _launch(ops: list[Operation], device: str, cluster: Operation) -> None:
    if ops:
        attrs = DictAttr({"device": StringAttr(device)})
        launch = wrap_ops(ops, "tf_device.launch", "tf_device.return", attrs, cluster)
        unmark(launch.descendants())
