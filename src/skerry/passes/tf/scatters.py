"""Scatters into variables that TensorFlow's own decomposition of ops on variables lacks."""

from __future__ import annotations

from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.builder import Builder
from skerry.ir.core import Module
from skerry.ir.elements import dense_numbers
from skerry.ir.types import I32, element_type, tensor_type
from skerry.rewrite.edits import create_constant

_BY_ROW = ("tf.ResourceScatterSub", "tf.ResourceScatterMax", "tf.ResourceScatterMin")


def decompose_scatters(module: Module) -> None:
    """Replace each by a read, a scatter into that tensor, and an assignment."""
    for op in module.walk("tf.ResourceScatterNd*", *_BY_ROW):
        builder, (variable, indices, updates) = Builder.before(op), op.operands
        if op.name in _BY_ROW:
            last = create_constant(builder, dense_numbers(tensor_type((), I32), [-1]), TENSORFLOW)
            index_type = tensor_type(None, element_type(indices.type))
            indices = builder.create("tf.ExpandDims", [indices, last], [index_type]).result
        type = tensor_type(None, element_type(updates.type))
        old = builder.create("tf.ReadVariableOp", [variable], [type]).result
        kind = op.name.removeprefix("tf.ResourceScatter").removeprefix("Nd")
        new = builder.create(f"tf.TensorScatter{kind}", [old, indices, updates], [type]).result
        op.replace_with(builder.create("tf.AssignVariableOp", [variable, new], []))
