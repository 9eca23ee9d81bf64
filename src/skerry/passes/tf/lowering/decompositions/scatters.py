"""Accesses to parts of variables, as a read, an op on that tensor, and an assignment."""

from __future__ import annotations

from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import IntegerType, element_type
from skerry.passes.tf.lowering.decompositions.registry import counting, decomposes, size_of

_KINDS = ("Update", "Add", "Sub", "Max", "Min")


def _read(tf: Any, variable: Value, model: Value) -> Any:
    return tf.ReadVariableOp(variable, element_type(model.type))


def _assigned(tf: Any, variable: Value, value: Value) -> list[Value]:
    tf.AssignVariableOp(variable, value)
    return []


@decomposes("ResourceGather", "ResourceGatherNd")
def _gather(op: Operation, tf: Any) -> Any:
    value, batched = _read(tf, op.operands[0], op.result), op.int_attr("batch_dims") or 0
    if op.name == "tf.ResourceGatherNd":
        return tf.GatherNd(value, op.operands[1])
    return tf.GatherV2(value, op.operands[1], batched, batch_dims=batched)


@decomposes(*[f"ResourceScatterNd{kind}" for kind in _KINDS])
def _scatter_elements(op: Operation, tf: Any) -> Any:
    variable, indices, updates = op.operands
    scatter = getattr(tf, op.name.replace("tf.ResourceScatterNd", "TensorScatter"))
    return _assigned(tf, variable, scatter(_read(tf, variable, updates), indices, updates))


@decomposes(*[f"ResourceScatter{kind}" for kind in (*_KINDS, "Mul", "Div")])
def _scatter_rows(op: Operation, tf: Any) -> Any:
    variable, indices, updates = op.operands
    kind = op.name.removeprefix("tf.ResourceScatter")
    if kind == "Div" and isinstance(element_type(updates.type), IntegerType):
        return None
    old = _read(tf, variable, updates)
    # A scalar stands for all the updates.
    row = tf.Slice(tf.Shape(old), [1], [-1])
    updates = tf.BroadcastTo(updates, tf.ConcatV2([tf.Shape(indices), row], 0))
    updates = tf.Reshape(updates, tf.ConcatV2([tf.Pack([tf.Size(indices)]), row], 0))
    if kind in _KINDS:
        scatter = getattr(tf, f"TensorScatter{kind}")
        return _assigned(tf, variable, scatter(old, tf.Reshape(indices, [-1, 1]), updates))
    factors = tf.UnsortedSegmentProd(updates, tf.Reshape(indices, [-1]), size_of(tf, old, 0))
    return _assigned(tf, variable, old * factors if kind == "Mul" else old / factors)


@decomposes("ResourceStridedSliceAssign", "TensorStridedSliceUpdate")
def _assign_slice(op: Operation, tf: Any) -> Any:
    """Slicing a tensor of positions tells which elements change, whatever the masks say."""
    target, *bounds, updates = op.operands
    old = target if op.results else _read(tf, target, updates)
    masks = {name: op.int_attr(name) for name in op.attrs.entries if name.endswith("_mask")}
    changed = tf.StridedSlice(
        tf.Reshape(counting(tf, tf.Size(old)), tf.Shape(old)), *bounds, **masks
    )
    updates = tf.Reshape(tf.BroadcastTo(updates, tf.Shape(changed)), [-1])
    new = tf.TensorScatterUpdate(tf.Reshape(old, [-1]), tf.Reshape(changed, [-1, 1]), updates)
    new = tf.Reshape(new, tf.Shape(old))
    return new if op.results else _assigned(tf, target, new)
