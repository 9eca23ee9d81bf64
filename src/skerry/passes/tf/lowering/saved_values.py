"""Uncovering the values that a forward pass saves for its gradient, so that they can be lowered.

Outside `jit_compile`, TensorFlow hides them: a branch wraps each in an optional, and a loop pushes
each onto a list, even a constant shape. Control flow must be regions, with shapes inferred.
"""

from __future__ import annotations

from collections import defaultdict

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import is_variant, variant_type
from skerry.ir.core import Module, Operation, Value, erase_ops
from skerry.ir.elements import ElementsAttr, dense_numbers
from skerry.ir.types import I32, TensorType, element_type, storage_size, tensor_type
from skerry.passes.tf.lowering.tensor_arrays import create_zeros
from skerry.passes.tf.lowering.values import made_by, origin
from skerry.rewrite.edits import carry_values, create_constant, drop_operands, with_results, without

_LIST_SIZES = ("tf.TensorListLength", "tf.TensorListElementShape")
_COPIES = ("tf.Identity", "tf.Cast")
_CONTROL_FLOW = ("tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion")
_LIST_UPDATES = ("tf.TensorListSetItem", "tf.TensorListResize", "tf.TensorListScatterInto*")
_CARRIERS = (
    *(*_COPIES, "tf.Yield", *_CONTROL_FLOW),
    *("tf.OptionalFromValue", "tf.OptionalNone", "tf.OptionalGetValue"),
    *("tf.EmptyTensorList", "tf.TensorListPushBack", "tf.TensorListPopBack"),
)

Flows = dict[Value, list[tuple[Value, int]]]
"""For a variant, the values that hold the same thing, each with how many lists deeper it does."""


def uncover_saved_values(module: Module) -> bool:
    """Returns whether anything changed. Inferring shapes again may then uncover more."""
    changes = [_fold_size(op) for op in module.walk(*_LIST_SIZES)]
    changes += [_fold_pop(op) for op in module.walk("tf.TensorListPopBack")]
    readers = list(module.walk("tf.OptionalGetValue"))
    changes += [_separate(op, readers) for op in module.walk("tf.IfRegion", "tf.CaseRegion")]
    for branch in module.walk("tf.IfRegion", "tf.CaseRegion"):
        _drop_unread(branch)
    _unshare_empty(module)
    lists = variant_flows(module, into_lists=False)
    for branch in module.walk("tf.IfRegion", "tf.CaseRegion"):
        _save_one_type(branch, lists)
    flows = variant_flows(module)
    changes += [_unwrap(op, flows) for op in module.walk("tf.OptionalFromValue")]
    return any(changes)


def _replace(value: Value, constant: ElementsAttr) -> bool:
    assert value.op is not None
    value.replace_uses_with(create_constant(Builder.before(value.op), constant, TENSORFLOW))
    return True


def _fold_size(op: Operation) -> bool:
    """The length or the element shape of a list that was made from a tensor."""
    source = made_by(op.operands[0], "tf.TensorListFromTensor")
    type = source.operands[0].type if source is not None else None
    if not isinstance(type, TensorType) or not type.element_count or not op.result.is_used:
        return False
    length, *sizes = [size or 0 for size in type.shape or ()]
    shape, numbers = ((), [length]) if op.name.endswith("Length") else ((len(sizes),), sizes)
    return _replace(
        op.result, dense_numbers(tensor_type(shape, element_type(op.result.type)), numbers)
    )


def _push_for(pop: Operation) -> Operation | None:
    """The push that fills, on each trip of one loop, what `pop` empties on each trip of another."""
    carried, loop = origin(pop.operands[0]), pop.parent
    if loop is None or loop.name != "tf.WhileRegion":
        return None
    body = loop.regions[1].entry
    if carried.op is not None or carried.block is not body:
        return None
    if origin(body.terminator.operands[carried.index]) is not pop.results[0]:
        return None
    filled = origin(loop.operands[carried.index])
    forward, at = filled.op, filled.index
    if forward is None or forward.name != "tf.WhileRegion":
        return None
    body = forward.regions[1].entry
    push = made_by(body.terminator.operands[at], "tf.TensorListPushBack")
    if push is None or origin(push.operands[0]) is not body.arguments[at]:
        return None
    return push if made_by(forward.operands[at], "tf.EmptyTensorList") else None


def _fold_pop(pop: Operation) -> bool:
    """What one loop pops from a list onto which another has pushed a constant on each trip."""
    push = _push_for(pop) if pop.results[1].is_used else None
    constant = made_by(push.operands[1], "tf.Const") if push else None
    return constant is not None and _replace(pop.results[1], constant.attr("value", ElementsAttr))


def _saved(value: Value) -> tuple[Value, tuple[Operation | None, ...]]:
    """The forward value that `value` is, and the two loops if a list took it between them."""
    pop = made_by(value, "tf.TensorListPopBack")
    push = _push_for(pop) if pop and origin(value).index else None
    if pop is None or push is None:
        return origin(value), ()
    return origin(push.operands[1]), (push.parent, pop.parent)


def _mixed_wrappers(branch: Operation, index: int) -> list[Operation | None]:
    """What each body wraps for a result, if they wrap values of different types."""
    ends = [region.entry.terminator for region in branch.regions]
    wrappers = [made_by(end.operands[index], "tf.OptionalFromValue") for end in ends]
    return wrappers if len({tuple(op.operand_types) for op in wrappers if op}) > 1 else []


def _create_none(before: Operation) -> Value:
    type = tensor_type((), variant_type())
    return Builder.before(before).create("tf.OptionalNone", [], [type]).result


def _separate(branch: Operation, readers: list[Operation]) -> bool:
    """Where the branches save values of different types in one result, give each its own.

    The gradient is a branch on the same selector, whose bodies each read what their twin saved.
    """
    ends = [region.entry.terminator for region in branch.regions]
    moves: dict[tuple[int, int, Operation | None], list[Operation]] = defaultdict(list)
    for result in branch.results:
        if wrappers := _mixed_wrappers(branch, result.index):
            for reader in readers:
                saved, loops = _saved(reader.operands[0])
                body = _body_around(reader, branch, loops) if saved is result else None
                if body is not None and wrappers[body]:
                    pop = origin(reader.operands[0]).op if loops else None
                    moves[result.index, body, pop].append(reader)
    if not moves:
        return False
    type, count = tensor_type((), variant_type()), len(branch.results)
    branch = with_results(branch, branch.results, [type] * len(moves))
    for added, (index, body, pop) in zip(branch.results[count:], moves, strict=True):
        for end in ends:
            saved = end.operands[index] if end is ends[body] else _create_none(end)
            end.set_operands([*end.operands, saved])
        optional = _through_new_list(added, pop) if pop else added
        for reader in moves[index, body, pop]:
            reader.set_operand(0, optional)
    return True


def _through_new_list(value: Value, pop: Operation) -> Value:
    """Take `value` from its loop to that of `pop`, in a list like the one that `pop` empties."""
    push = _push_for(pop)
    assert push is not None
    assert push.parent is not None
    empty = origin(push.parent.operands[origin(push.operands[0]).index]).op
    assert empty is not None
    stack = Builder.before(empty).insert(empty.clone()).result
    for model, operand in ((push, value), (pop, pop.operands[1])):
        assert model.parent is not None
        loop = carry_values(model.parent, [stack])
        body = loop.regions[1].entry
        operands = [body.arguments[-1], operand]
        twin = Builder.before(model).create(model.name, operands, model.result_types)
        body.terminator.set_operand(len(body.arguments) - 1, twin.results[0])
        stack = loop.results[-1]
    return twin.results[1]


def _drop_unread(branch: Operation) -> None:
    """The wheel keeps the results of a branch that nothing uses, and cannot lower an optional."""
    unread = []
    for result in branch.results:
        users = _users(result)
        if is_variant(result.type) and all(op.name in _COPIES for op in users):
            erase_ops(users)
            unread.append(result.index)
    if unread:
        for region in branch.regions:
            drop_operands(region.entry.terminator, unread)
        with_results(branch, without(branch.results, unread))


def _unshare_empty(module: Module) -> None:
    """One empty optional or list may start several that come to hold different types."""
    for op in module.walk("tf.OptionalNone", "tf.EmptyTensorList"):
        for user, index in list(op.result.uses)[1:]:
            user.set_operand(index, Builder.before(op).insert(op.clone()).result)


def _save_one_type(branch: Operation, lists: Flows) -> None:
    """A result that only goes onto lists that nothing reads needs a type, and any will do."""
    for result in branch.results:
        wrappers = _mixed_wrappers(branch, result.index)
        if wrappers and all(_is_idle(op, lists) for op in _users(result)):
            saving = [region for region, op in zip(branch.regions, wrappers, strict=True) if op]
            for end in [region.entry.terminator for region in saving[1:]]:
                end.set_operand(result.index, _create_none(end))


def _is_idle(op: Operation, lists: Flows) -> bool:
    """Whether `op` only copies its operand, or pushes it onto a list that nothing reads."""
    if op.name != "tf.TensorListPushBack":
        return op.name in _COPIES
    aliases = _holders(op.result, lists)
    if aliases is None:
        return False
    users = [user for value in aliases for user in value.users]
    if any(user.name == op.name and user.operands[1] in aliases for user in users):
        return False
    popped = [user.results[1] for user in users if user.name == "tf.TensorListPopBack"]
    return all(user.name in _COPIES for value in popped for user in _users(value))


def _users(value: Value) -> list[Operation]:
    """The ops that use `value` or a copy of it."""
    copies = [op.result for op in value.users if op.name in _COPIES]
    return [*value.users, *[op for copy in copies for op in _users(copy)]]


def _body_around(
    op: Operation, branch: Operation, loops: tuple[Operation | None, ...]
) -> int | None:
    """Which body of `branch` has run whenever `op` runs, if a branch around `op` tells.

    If a list takes values from `branch` to `op`, `loops` are those that fill and empty it.
    """
    selector = origin(branch.operands[0])
    while (parent := op.parent) is not None:
        is_alike = parent.name == branch.name and len(parent.regions) == len(branch.regions)
        if is_alike and _is_same(parent.operands[0], selector, loops):
            return [region.entry is op.block for region in parent.regions].index(True)
        op = parent
    return None


def _is_same(value: Value, forward: Value, loops: tuple[Operation | None, ...]) -> bool:
    return origin(value) is forward or _saved(value) == (forward, loops)


def variant_flows(module: Module, into_lists: bool = True) -> Flows:
    flows: Flows = defaultdict(list)

    def connect(first: Value, *others: Value, deeper: int = 0) -> None:
        for other in others if is_variant(first.type) else ():
            flows[first].append((other, deeper))
            flows[other].append((first, -deeper))

    # Nested branches wrap an optional again, which adds nothing to it.
    for op in module.walk(*_COPIES, "tf.OptionalFromValue", "tf.OptionalGetValue"):
        if len(op.operands) == len(op.results) == 1 and is_variant(op.operands[0].type):
            connect(op.result, op.operands[0])
    for op in module.walk("tf.TensorListPushBack", "tf.TensorListPopBack"):
        connect(op.results[0], op.operands[0])
        if into_lists:
            connect((*op.results, *op.operands[1:])[1], op.operands[0], deeper=1)
    for op in module.walk(*_LIST_UPDATES):
        connect(op.result, op.operands[0])
    for op in module.walk(*_CONTROL_FLOW):
        blocks = [region.entry for region in op.regions]
        rows = [block.terminator.operands for block in blocks]
        if op.name == "tf.WhileRegion":
            rows = [op.operands, rows[0][1:], rows[1], *[block.arguments for block in blocks]]
        for result in op.results:
            connect(result, *[row[result.index] for row in rows if row])
    return flows


def _holders(optional: Value, flows: Flows) -> dict[Value, int] | None:
    """All values that are `optional` (0) or lists of it (1), unless one goes out of sight."""
    depths, pending = {optional: 0}, [optional]
    while pending:
        value = pending.pop()
        ops = [value.op or (value.block.parent if value.block else None), *value.users]
        if any(op is None or op.name not in _CARRIERS for op in ops):
            return None
        for other, deeper in flows[value]:
            if other not in depths:
                depths[other] = depths[value] + deeper
                pending.append(other)
    return depths if set(depths.values()) <= {0, 1} else None


def _unwrap(wrapper: Operation, flows: Flows) -> bool:
    """Pass the value itself in place of an optional, and zeros in place of an empty one."""
    type = wrapper.operands[0].type if wrapper.operands else None
    if not isinstance(type, TensorType) or storage_size(type) is None:
        return False
    depths = _holders(wrapper.result, flows) or {}
    ops = dict.fromkeys(op for value in depths for op in (value.op, *value.users) if op)
    wrappers = [op for op in ops if op.name == "tf.OptionalFromValue"]
    held = {tuple(op.operand_types) for op in wrappers if op.operands[0] not in depths}
    if held != {(type,)} or any(depths[op.result] for op in wrappers):
        return False
    for value, depth in depths.items():
        value.type = tensor_type((), variant_type(type)) if depth else type
    sizes = [size or 0 for size in type.shape or ()]
    shape = dense_numbers(tensor_type((len(sizes),), I32), sizes)
    for op in ops:
        builder = Builder.before(op)
        if op.name == "tf.EmptyTensorList":
            op.set_operand(0, create_constant(builder, shape, TENSORFLOW))
        elif op.name == "tf.OptionalNone":
            op.replace_with(create_zeros(builder, type))
        elif op.name.startswith("tf.Optional"):
            op.replace_with(op.operands[0])
    return True
