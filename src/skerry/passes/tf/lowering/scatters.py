"""Updates of parts of variables that TensorFlow's own decomposition of ops on variables lacks."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.attributes import Attribute
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import dense_numbers
from skerry.ir.types import I32, element_type, tensor_type
from skerry.rewrite.edits import create_constant

_BY_ROW = ("tf.ResourceScatterSub", "tf.ResourceScatterMax", "tf.ResourceScatterMin")


def decompose_scatters(module: Module) -> None:
    """Replace each by a read, an update of that tensor, and an assignment."""
    for op in module.walk("tf.ResourceScatterNd*", *_BY_ROW):
        builder, (variable, indices, updates) = Builder.before(op), op.operands
        if op.name in _BY_ROW:
            last = _integers(builder, (), [-1])
            index_type = tensor_type(None, element_type(indices.type))
            indices = builder.create("tf.ExpandDims", [indices, last], [index_type]).result
        type = tensor_type(None, element_type(updates.type))
        old = builder.create("tf.ReadVariableOp", [variable], [type]).result
        kind = op.name.removeprefix("tf.ResourceScatter").removeprefix("Nd")
        new = builder.create(f"tf.TensorScatter{kind}", [old, indices, updates], [type]).result
        op.replace_with(builder.create("tf.AssignVariableOp", [variable, new], []))
    for op in module.walk("tf.ResourceStridedSliceAssign"):
        _decompose_slice_assignment(op)


def _decompose_slice_assignment(op: Operation) -> None:
    """Slicing a tensor of positions tells which elements change, whatever the masks say."""
    builder, (variable, *bounds, updates) = Builder.before(op), op.operands

    def create(name: str, *operands: Value, like: Value | None = None, **attrs: Attribute) -> Value:
        type = tensor_type(None, I32 if like is None else element_type(like.type))
        return builder.create(f"tf.{name}", operands, [type], attrs).result

    zero, one = _integers(builder, (), [0]), _integers(builder, (), [1])
    flat, column = _integers(builder, (1,), [-1]), _integers(builder, (2,), [-1, 1])
    old = create("ReadVariableOp", variable, like=updates)
    shape = create("Shape", old)
    positions = create("Reshape", create("Range", zero, create("Size", old), one), shape)
    masks = {name: mask for name, mask in op.attrs.entries.items() if name.endswith("_mask")}
    changed = create("StridedSlice", positions, *bounds, like=None, **masks)
    updates = create("BroadcastTo", updates, create("Shape", changed), like=old)
    old, updates = (create("Reshape", value, flat, like=old) for value in (old, updates))
    new = create("TensorScatterUpdate", old, create("Reshape", changed, column), updates, like=old)
    new = create("Reshape", new, shape, like=old)
    op.replace_with(builder.create("tf.AssignVariableOp", [variable, new], []))


def _integers(builder: Builder, shape: tuple[int, ...], numbers: list[int]) -> Value:
    return create_constant(builder, dense_numbers(tensor_type(shape, I32), numbers), TENSORFLOW)
