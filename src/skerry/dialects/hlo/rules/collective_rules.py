"""Ops that pass tensors between processes."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.meshes import check_mesh_axes
from skerry.dialects.hlo.rules.reduction_rules import accumulated_elements
from skerry.dialects.hlo.rules.sizes import (
    UNKNOWN,
    Size,
    check_at_least,
    check_dimension,
    divided,
    limit_of,
    replaced,
    resized,
    spell,
)
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, ranked_shape, rule
from skerry.ir.attributes import OpaqueAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.types import I32, I64, Type


def _group_size(op: TypedOp, *, is_padded: bool = False, is_dense: bool = True) -> int | None:
    """Check the replica groups, and give the size of each if that is written out.

    Groups that are `is_padded` may be filled up with -1. Those `is_dense` leave out no process.
    """
    groups, is_global = op.attrs["replica_groups"], "use_global_device_ids" in op.attrs
    if is_global and _channel(op) <= 0:
        raise Error("needs a channel with a positive handle to use global device ids")
    if isinstance(groups, OpaqueAttr) and "replica_group" in groups.name:
        check_mesh_axes(groups)
        return None
    if not isinstance(groups, DenseAttr) or groups.type.element is not I64:
        raise Error(f"needs replica_groups to be a tensor of i64, but has {clip(groups.text)}")
    shape = groups.type.shape or ()
    if shape == (0,) and op.dialect == "mhlo":
        raise OldFormError("has an empty vector for no replica groups")
    if len(shape) != 2:
        raise Error(f"needs replica_groups to be a matrix, but has {clip(groups.text)}")
    ids = [process for process in groups.integers() if process != -1 or not is_padded]
    if is_global and not groups.count:
        raise Error("needs replica_groups to use global device ids")
    check_at_least("process ids", ids, 0)
    if len(set(ids)) != len(ids):
        raise Error(f"names a process twice in replica_groups {clip(groups.text)}")
    if is_dense and max(ids, default=-1) >= len(ids):
        raise Error(f"leaves a process out of replica_groups {clip(groups.text)}")
    return shape[1] if ids else None


def _channel(op: TypedOp) -> int:
    if "channel_handle" not in op.attrs:
        return 0
    return int(op.struct("channel_handle", "channel_handle")["handle"])


@rule("all_gather", "tensor tensor* -> tensor*")
def _all_gather(op: TypedOp) -> list[Type]:
    count, dimension = _group_size(op), op.integer("all_gather_dim")
    results: list[Type] = []
    for index, shape in enumerate(op.shapes()):
        size = shape[check_dimension("all_gather_dim", dimension, shape)]
        if size == 0:
            raise Error(f"cannot gather along the empty dimension {dimension} of {spell(shape)}")
        total = _free_size(op, index, dimension)
        if total is None:
            total = size * count if isinstance(size, int) and count else UNKNOWN
        elif isinstance(size, int):
            divided("the gathered dimension", total, "the operand's size", size)
        results.append(op.tensor(replaced(shape, dimension, total), op.element(index)))
    return results


def _free_size(op: TypedOp, index: int, dimension: int) -> Size | None:
    """A written size that depends on how many processes run, which the op does not say."""
    if op.query.results is None and _group_size(op) is not None:
        return None
    shape = op.result_shape(index)
    return shape[dimension] if dimension < len(shape) else UNKNOWN


@rule("all_reduce", "tensor tensor* -> tensor*")
def _all_reduce(op: TypedOp) -> list[Type]:
    _group_size(op, is_padded=True)
    return _reduced(op, op.operands)


def _reduced(op: TypedOp, inputs: Sequence[Type]) -> list[Type]:
    return [op.tensor(ranked_shape(type), accumulated_elements(op, [type])[0]) for type in inputs]


@rule("reduce_scatter", "tensor -> tensor")
def _reduce_scatter(op: TypedOp) -> Type:
    count, shape = _group_size(op), op.shape(0)
    dimension = check_dimension("scatter_dimension", op.integer("scatter_dimension"), shape)
    (element,) = accumulated_elements(op, op.operands)
    part = _free_size(op, 0, dimension)
    if part is None:
        part = divided("the scattered dimension", shape[dimension], "the group size", count or 1)
    if part == 0 or shape[dimension] == 0:
        raise Error(f"cannot scatter dimension {dimension} of {spell(shape)} into empty parts")
    if isinstance(part, int):
        divided("the scattered dimension", shape[dimension], "the result's size", part)
    return op.tensor(replaced(shape, dimension, part), element)


@rule("all_to_all", "tensor tensor* -> tensor*")
def _all_to_all(op: TypedOp) -> list[Type]:
    size = _group_size(op)
    if "split_count" not in op.attrs:
        return op.operands
    count = op.integer("split_count")
    check_at_least("split_count", [count], 1)
    if isinstance(op.attrs["replica_groups"], DenseAttr) and size != count:
        raise Error(f"has replica groups of size {size or 0}, but a split_count of {count}")
    results: list[Type] = []
    for index, shape in enumerate(op.shapes()):
        split = check_dimension("split_dimension", op.integer("split_dimension"), shape)
        joined = check_dimension("concat_dimension", op.integer("concat_dimension"), shape)
        sizes = replaced(
            shape, split, divided("split_dimension", shape[split], "split_count", count)
        )
        limit = limit_of(sizes[joined])
        sizes[joined] = UNKNOWN if limit is None else resized(sizes[joined], limit * count)
        results.append(op.tensor(sizes, op.element(index)))
    return results


@rule("collective_broadcast", "tensor tensor* -> tensor*")
def _collective_broadcast(op: TypedOp) -> list[Type]:
    _group_size(op, is_dense=False)
    return _rooted_inputs(op)


@rule("collective_reduce", "tensor tensor* -> tensor*")
def _collective_reduce(op: TypedOp) -> list[Type]:
    _group_size(op, is_padded=True)
    return _reduced(op, _rooted_inputs(op))


def _rooted_inputs(op: TypedOp) -> list[Type]:
    """The operands, without the last if that gives the root process for each of the others."""
    if "has_dynamic_root" not in op.attrs:
        return op.operands
    *inputs, roots = op.operands
    if not inputs or roots is not op.tensor([len(inputs)], I32):
        raise Error(
            f"needs a vector with an i32 root for each of {len(inputs)} inputs: has {roots}"
        )
    return inputs


@rule("collective_permute", "tensor -> tensor")
def _collective_permute(op: TypedOp) -> Type:
    pairs = op.pairs("source_target_pairs") or []
    for side, role in enumerate(("source", "target")):
        ids = [pair[side] for pair in pairs]
        check_at_least("process ids", ids, 0)
        if len(set(ids)) != len(ids):
            raise Error(f"names a {role} twice in source_target_pairs {clip(str(pairs))}")
    return op.operands[0]


@rule("cross-replica-sum", "tensor -> tensor")
def _cross_replica_sum(op: TypedOp) -> Type:
    groups = op.attrs["replica_groups"]
    if not isinstance(groups, (DenseAttr, OpaqueAttr)):
        raise Error(f"needs replica_groups to be a tensor of i64, but has {clip(groups.text)}")
    return op.operands[0]
