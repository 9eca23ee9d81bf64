"""Version 1 tensor arrays as local variables, which TensorFlow can lower.

Its own `tf-tensor-array-ops-decomposition` refuses most loops, and gives others wrong results.
"""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import resource_type
from skerry.ir.attributes import TypeAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import dense_attr, dense_numbers
from skerry.ir.types import F32, I32, TensorType, storage_size, tensor_type
from skerry.passes.tf.lowering.values import constant_of
from skerry.rewrite.edits import create_constant

_WRITES = ("tf.TensorArrayWriteV3", "tf.TensorArrayScatterV3")
_READS = ("tf.TensorArrayReadV3", "tf.TensorArrayGatherV3")
_OTHERS = ("tf.TensorArraySizeV3", "tf.TensorArrayCloseV3")


def decompose_tensor_arrays(module: Module) -> bool:
    """Replace each array of known size and shape whose handle only plain accesses use.

    Control flow must be regions that use the handle from outside. Other arrays stay. Returns
    whether any was replaced.
    """
    sizes = [
        op for op in module.walk("tf.TensorArraySizeV3") if _length(op.operands[0].op) is not None
    ]
    for op in sizes:
        op.replace_with(op.operands[0].op.operands[0])  # type: ignore[union-attr]
    types = {array: _buffer_type(array) for array in module.walk("tf.TensorArrayV3")}
    for array, type in types.items():
        if type is not None:
            _decompose(array, type)
    return bool(sizes) or any(types.values())


def _length(array: Operation | None) -> int | None:
    if array is None or array.name != "tf.TensorArrayV3" or array.int_attr("dynamic_size"):
        return None
    size = constant_of(array.operands[0])
    return None if size is None or size < 0 else int(size)


def _buffer_type(array: Operation) -> TensorType | None:
    users, length = array.results[0].users, _length(array)
    if length is None:
        return None
    if any(user.name not in _WRITES + _READS + _OTHERS for user in users):
        return None
    shapes = {
        moved.shape[user.name in (_WRITES[1], _READS[1]) :]
        for user in users
        if user.name not in _OTHERS
        and isinstance(moved := _moved(user).type, TensorType)
        and moved.shape is not None
        and moved.element_count is not None
    }
    element = array.attr("dtype", TypeAttr).value
    if len(shapes) != 1 or storage_size(element) is None:
        return None
    return tensor_type((length, *shapes.pop()), element)


def _moved(access: Operation) -> Value:
    """What is read or written: one element, or several for a gather or scatter."""
    return access.result if access.name in _READS else access.operands[2]


def _decompose(array: Operation, type: TensorType) -> None:
    builder = Builder.before(array)
    variable = builder.create(
        "tf.MlirLocalVarOp", [], [tensor_type((), resource_type(type))]
    ).result
    builder.create("tf.AssignVariableOp", [variable, create_zeros(builder, type)], [])
    for user in array.results[0].users:
        if user.name in _OTHERS:
            user.replace_with(array.operands[: len(user.results)])
            continue
        builder = Builder.before(user)
        buffer = builder.create("tf.ReadVariableOp", [variable], [type]).result
        axis = create_constant(builder, dense_numbers(tensor_type((), I32), [0]), TENSORFLOW)
        if user.name in _READS:
            operands = [buffer, user.operands[1], axis]
            # The wheel's inference misses this type in a nested loop.
            element = tensor_type((type.shape or ())[1:], type.element)
            result = element if user.name == _READS[0] else user.result.type
            user.replace_with(builder.create("tf.GatherV2", operands, [result]))
            continue
        _, indices, values, flow = user.operands
        rows = [] if user.name == _WRITES[0] else [-1]
        shape = dense_numbers(tensor_type((len(rows) + 1,), I32), [*rows, 1])
        operands = [indices, create_constant(builder, shape, TENSORFLOW)]
        indices = builder.create("tf.Reshape", operands, [tensor_type(None, I32)]).result
        updated = builder.create("tf.TensorScatterUpdate", [buffer, indices, values], [type]).result
        builder.create("tf.AssignVariableOp", [variable, updated], [])
        user.replace_with(flow)
    array.replace_with([variable, create_zeros(Builder.before(array), tensor_type((), F32))])


def create_zeros(builder: Builder, type: TensorType) -> Value:
    return create_constant(
        builder, dense_attr(type, bytes(storage_size(type.element) or 0)), TENSORFLOW
    )
