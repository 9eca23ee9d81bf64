"""Working out ranks that a module leaves open, as TensorFlow's importer does for every result."""

from __future__ import annotations

from skerry.analysis.carried_sizes import CarriedSizes
from skerry.ir.axes import axis_sizes, is_unranked
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import dialect_of
from skerry.ir.types import element_type, tensor_type


def fill_in_ranks(root: Operation, carried: CarriedSizes) -> None:
    """Give shapes to unranked values, in a copy that is only analysed: signatures do not follow.

    A value from which one with a static size is made stays unranked. In the original, nothing
    would bring a new size to that one.
    """
    ops = root.descendants()
    sources, targets = carried.links(ops)
    pending = [value for op in ops for value in op.results if is_unranked(value.type)]
    pending += [value for value in sources if is_unranked(value.type)]
    followers = {
        value: [*targets.get(value, ()), *(made for user in value.users for made in user.results)]
        for value in pending
    }
    open_values = {
        value
        for value, made in followers.items()
        if not any(size for other in made for size in axis_sizes(other.type))
    }
    pending.reverse()
    while pending:
        value = pending.pop()
        if value in open_values and (shape := _shape_of(value, sources.get(value))) is not None:
            value.type = tensor_type(shape, element_type(value.type))
            open_values.remove(value)
            pending += followers[value]


def _shape_of(value: Value, sources: list[Value] | None) -> list[int | None] | None:
    if sources is None:
        op = value.op
        rule = dialect_of(op).result_shape if op is not None and value.index == 0 else None
        return rule(op) if op is not None and rule else None
    shapes = [axis_sizes(source.type) for source in sources]
    if any(is_unranked(source.type) for source in sources) or len(set(map(len, shapes))) != 1:
        return None
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True)]
