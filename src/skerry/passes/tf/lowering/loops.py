"""What TensorFlow's lowering takes for granted of loops and lists: that nothing in them grows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from skerry.build.builder import Builder
from skerry.dialects.tf.tf_type import is_variant, variant_type
from skerry.ir.attributes import FALSE
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.types import I32, TensorType, element_type, held_type, storage_size, tensor_type
from skerry.passes.tf.lowering.decompositions.registry import rewrite, tf_builder
from skerry.passes.tf.lowering.saved_values import variant_flows
from skerry.passes.tf.lowering.values import (
    constant_of,
    is_open,
    made_by,
    origin,
    refine,
    shape_of,
    static_shape,
    unsupported,
)

SAME_SHAPE = "tf.SkerrySameShape"
"""An op unknown to TensorFlow, whose passes therefore keep it and infer its operands' shapes."""

_RESIZES = "resize_if_index_out_of_bounds"
_STARTS = ("tf.TensorListReserve", "tf.EmptyTensorList")
_STACK_OPS = ("tf.EmptyTensorList", "tf.TensorListPushBack", "tf.TensorListPopBack")
_WHOLE_READS = ("tf.TensorListStack", "tf.TensorListConcat", "tf.TensorListConcatV2")


def pin_carried_shapes(module: Module) -> None:
    """Let each carried value keep its first shape, and leave a note to check that it does."""
    for loop in module.walk("tf.WhileRegion"):
        body = loop.regions[1].entry
        for argument, yielded in zip(body.arguments, body.terminator.operands, strict=True):
            if is_open(argument) and storage_size(element_type(argument.type)) is not None:
                Builder(body, body.terminator, loop).create(SAME_SHAPE, [argument, yielded], [])
        loop.set_attr("shape_invariant", None)


def check_carried_shapes(module: Module) -> None:
    """All sizes of the inputs must be known by now."""
    for note in module.walk(SAME_SHAPE):
        first, later = map(static_shape, note.operands)
        if first is not None and first != later:
            loop = note.enclosing("tf.WhileRegion") or note
            raise unsupported(
                [loop], f"a value of shape {list(first)} changes its size in the loop"
            )
        note.erase()


def size_growing_lists(module: Module) -> bool:
    """Reserve the final length of each list to which a counted loop appends."""
    changes = [_reserve(op) for op in module.walk("tf.TensorListSetItem") if op.int_attr(_RESIZES)]
    return any(changes)


def _reserve(write: Operation) -> bool:
    loop, body, carried = write.parent, write.require_block(), origin(write.operands[0])
    if loop is None or loop.name != "tf.WhileRegion" or carried not in body.arguments:
        return False
    test, index = loop.regions[0].entry, origin(write.operands[1])
    start = made_by(loop.operands[carried.index], "tf.TensorListReserve")
    for op in test.ops[:-1]:
        if (
            op.record.effects == ()
            and not op.regions
            and all(v.block is not test for v in op.operands)
        ):
            op.move_before(loop)
    limits = list(_limits(loop, test.terminator.operands[0]))
    is_unseen = (
        carried.use_count == write.result.use_count == 1
        and not test.arguments[carried.index].is_used
    )
    is_carried = body.terminator.operands[carried.index] is write.result
    if start is None or None in limits or not (is_unseen and is_carried and _counts(body, index)):
        return False
    with tf_builder(Builder.before(loop)) as builder:
        tf = builder.tf
        spans = [tf.Cast(limit - first, I32) for first, limit in filter(None, limits)]
        trips = reduce(tf.Minimum, spans)
        end = tf.SelectV2(tf.Greater(trips, 0), loop.operands[index.index] + trips, 0)
        size = tf.Maximum(start.operands[1], end)
        longer = builder.insert(start.clone())
    longer.set_operand(1, size)
    loop.set_operand(carried.index, longer.result)
    write.set_attr(_RESIZES, FALSE)
    return True


def _counts(body: Block, value: Value) -> bool:
    """Whether `value` is carried, and is one more after each trip."""
    if value not in body.arguments:
        return False
    step = made_by(body.terminator.operands[value.index], "tf.AddV2", "tf.Add")
    return (
        step is not None
        and origin(step.operands[0]) is value
        and constant_of(step.operands[1]) == 1
    )


def _limits(loop: Operation, condition: Value) -> Iterator[tuple[Value, Value] | None]:
    """The first value and the limit of each counter in `condition`, and None for anything else."""
    test, body = (region.entry for region in loop.regions)
    if both := made_by(condition, "tf.LogicalAnd"):
        for operand in both.operands:
            yield from _limits(loop, operand)
    elif less := made_by(condition, "tf.Less"):
        counter, limit = map(origin, less.operands)
        is_counter = counter in test.arguments and _counts(body, body.arguments[counter.index])
        yield (
            (loop.operands[counter.index], limit)
            if is_counter and limit.block is not test
            else None
        )
    else:
        yield None


def _lists(module: Module) -> Iterator[tuple[list[Value], list[Operation]]]:
    """The values that are one list at different times, and the ops that make or take them."""
    flows, seen = variant_flows(module, into_lists=False), set()
    for op in module.walk("tf.TensorList*", "tf.EmptyTensorList"):
        if op.results and is_variant(op.results[0].type) and op.results[0] not in seen:
            values = [op.results[0]]
            seen.add(op.results[0])
            for value in values:  # The list grows as we go.
                others = [other for other, _ in flows[value] if other not in seen]
                values += dict.fromkeys(others)
                seen.update(others)
            makers = [value.op for value in values if value.op]
            yield (
                values,
                list(dict.fromkeys([*makers, *[op for value in values for op in value.users]])),
            )


def _item_shapes(ops: list[Operation]) -> set[tuple[int, ...]]:
    writes = [op for op in ops if op.name in ("tf.TensorListSetItem", "tf.TensorListPushBack")]
    items = [op.operands[-1] for op in writes if not is_variant(op.operands[-1].type)]
    return {shape for shape in map(static_shape, items) if shape is not None}


def infer_list_shapes(module: Module) -> bool:
    """Give lists the shape of what is written to them, and stacks their length.

    Returns whether anything lacked that.
    """
    changes = [_infer_elements(values, ops) | _infer_length(ops) for values, ops in _lists(module)]
    return any(changes)


def _infer_elements(values: list[Value], ops: list[Operation]) -> bool:
    shapes, starts = _item_shapes(ops), [op for op in ops if op.name in _STARTS]
    held = held_type(starts[0].result.type) if starts else None
    if len(shapes) != 1 or not isinstance(held, TensorType):
        return False
    (shape,) = shapes
    vague = [op for op in starts if not np.array_equal(constant_of(op.operands[0]), shape)]  # type: ignore[arg-type]
    for op in vague:
        op.set_operand(0, Builder.before(op).tf.Const(np.array(shape, np.int32)))
    for value in values:
        value.type = tensor_type((), variant_type(tensor_type(shape, held.element)))
    return bool(vague)


def _infer_length(ops: list[Operation]) -> bool:
    lengths = {_first_length(op) for op in ops if op.name in (*_STARTS, "tf.TensorListFromTensor")}
    length = lengths.pop() if len(lengths) == 1 and not _growing(ops) else None
    if length is None or any(op.name in _STACK_OPS for op in ops):
        return False
    stacks = [op for op in ops if op.name == "tf.TensorListStack" and is_open(op.result)]
    has_changed = False
    for op in stacks:
        held = held_type(op.operands[0].type)
        if isinstance(held, TensorType) and held.element_count is not None:
            refine(op.result, [length, *(held.shape or ())])
            has_changed = True
    for op in ops:
        if op.name == "tf.TensorListLength":
            has_changed = rewrite(op, lambda op, tf: tf.Const(length))
    return has_changed


def _first_length(start: Operation) -> int | None:
    if start.name == "tf.TensorListFromTensor":
        return (shape_of(start.operands[0]) or (None,))[0]
    length = constant_of(start.operands[1])
    return None if length is None else int(length)


def _growing(ops: list[Operation]) -> list[Operation]:
    """The ops for which the list may be longer or shorter than it was reserved."""
    names = {op.name for op in ops}
    found = [op for op in ops if op.int_attr(_RESIZES) or op.name == "tf.TensorListResize"]
    if not names.isdisjoint(_STACK_OPS):
        found += [op for op in ops if op.name in _WHOLE_READS]
    if not names.isdisjoint(("tf.TensorListReserve", "tf.TensorListFromTensor")):
        found += [op for op in ops if op.name == "tf.TensorListPushBack"]
    return found


def check_lists(module: Module) -> None:
    """A list becomes a tensor of its greatest length, whose rows all have one shape."""
    for _, ops in _lists(module):
        if growing := _growing(ops):
            raise unsupported(growing, "its list may grow, so give the TensorArray a fixed size")
        if len(_item_shapes(ops)) > 1:
            writes = [op for op in ops if op.name.endswith(("SetItem", "PushBack"))]
            raise unsupported(writes, "the elements of its list differ in shape")
