"""Uncovering the values that a forward pass saves for its gradient, so that they can be lowered.

Outside `jit_compile`, TensorFlow hides them: a branch wraps each in an optional, and a loop pushes
each onto a list, even a constant shape. Control flow must be regions, with shapes inferred.
"""

from __future__ import annotations

from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import ElementsAttr, dense_numbers
from skerry.ir.types import TensorType, element_type, storage_size, tensor_type
from skerry.passes.tf.tensor_arrays import create_zeros
from skerry.rewrite.edits import create_constant

HIDING_OPS = ("tf.OptionalGetValue", "tf.TensorListLength", "tf.TensorListElementShape")


def uncover_saved_values(module: Module) -> bool:
    """Returns whether anything changed. Inferring shapes again may then uncover more."""
    changes = [_fold_size(op) for op in module.walk(*HIDING_OPS[1:])]
    changes += [_fold_pop(op) for op in module.walk("tf.TensorListPopBack")]
    for branch in reversed(list(module.walk("tf.IfRegion", "tf.CaseRegion"))):
        changes += [_unwrap(branch, result) for result in branch.results]
    return any(changes)


def _origin(value: Value) -> Value:
    while value.op is not None and value.op.name in ("tf.Identity", "tf.Cast"):
        if value.op.name == "tf.Cast" and storage_size(element_type(value.type)) is not None:
            break
        value = value.op.operands[0]
    return value


def _made_by(value: Value, name: str) -> Operation | None:
    op = _origin(value).op
    return op if op is not None and op.name == name else None


def _replace(value: Value, constant: ElementsAttr) -> bool:
    assert value.op is not None
    value.replace_uses_with(create_constant(Builder.before(value.op), constant, TENSORFLOW))
    return True


def _fold_size(op: Operation) -> bool:
    """The length or the element shape of a list that was made from a tensor."""
    source = _made_by(op.operands[0], "tf.TensorListFromTensor")
    type = source.operands[0].type if source is not None else None
    if not isinstance(type, TensorType) or not type.element_count or not op.result.is_used:
        return False
    length, *sizes = [size or 0 for size in type.shape or ()]
    shape, numbers = ((), [length]) if op.name.endswith("Length") else ((len(sizes),), sizes)
    return _replace(
        op.result, dense_numbers(tensor_type(shape, element_type(op.result.type)), numbers)
    )


def _fold_pop(pop: Operation) -> bool:
    """What one loop pops from a list onto which another has pushed a constant on each trip."""
    carried, loop = _origin(pop.operands[0]), pop.parent
    if loop is None or loop.name != "tf.WhileRegion" or not pop.results[1].is_used:
        return False
    body = loop.regions[1].entry
    if carried.op is not None or carried.block is not body:
        return False
    if _origin(body.terminator.operands[carried.index]) is not pop.results[0]:
        return False
    filled = _origin(loop.operands[carried.index])
    forward, at = filled.op, filled.index
    if forward is None or forward.name != "tf.WhileRegion":
        return False
    body = forward.regions[1].entry
    push = _made_by(body.terminator.operands[at], "tf.TensorListPushBack")
    if push is None or _origin(push.operands[0]) is not body.arguments[at]:
        return False
    constant = _made_by(push.operands[1], "tf.Const")
    if constant is None or not _made_by(forward.operands[at], "tf.EmptyTensorList"):
        return False
    return _replace(pop.results[1], constant.attr("value", ElementsAttr))


def _unwrap(branch: Operation, result: Value) -> bool:
    """Have `branch` give the value of an optional, and zeros where it gives none."""
    ends = [region.entry.terminator for region in branch.regions]
    optionals = [_origin(end.operands[result.index]).op for end in ends]
    kinds = {op.name if op is not None else "" for op in optionals}
    if not kinds <= {"tf.OptionalFromValue", "tf.OptionalNone"}:
        return False
    types = {tuple(op.operand_types) for op in optionals if op is not None and op.operands}
    readers = _readers(result)
    if readers is None or len(types) != 1 or len(held := types.pop()) != 1:
        return False
    type = held[0]
    if not isinstance(type, TensorType) or storage_size(type) is None:
        return False
    for end, op in zip(ends, optionals, strict=True):
        has_value = op is not None and op.operands
        value = op.operands[0] if op and has_value else create_zeros(Builder.before(end), type)
        end.set_operand(result.index, value)
    result.type = type
    for reader in readers:
        reader.result.replace_uses_with(result)
    for reader in readers:
        reader.erase()
    return True


def _readers(optional: Value) -> list[Operation] | None:
    """The ops that get the value of `optional` or copy it, if no others use it."""
    found = []
    for user in optional.users:
        further = _readers(user.result) if user.name in ("tf.Identity", "tf.Cast") else None
        if further is None and user.name != "tf.OptionalGetValue":
            return None
        found += [*(further or ()), user]
    return found
