"""TensorFlow's run-time checks of shapes, where the types show that they cannot fail."""

from __future__ import annotations

from skerry.ir.attributes import OpaqueAttr
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation, Value, create_op
from skerry.ir.types import TensorType, Type, element_type


def idle_checks(module: Module) -> list[Operation]:
    return [op for op in module.walk("tf.EnsureShape", "tf.Equal", "tf.NotEqual") if _is_idle(op)]


def drop_idle_checks(module: Module) -> None:
    """As TensorFlow's `canonicalize` does."""
    for op in idle_checks(module):
        if op.name == "tf.EnsureShape":
            attrs = op.attrs.updated({"shape": None})
            identity = create_op("tf.Identity", op.operands, op.result_types, attrs, (), op)
            op.replace_with(Builder.before(op).insert(identity))
        else:
            op.set_attr("incompatible_shape_error", None)


def _is_idle(op: Operation) -> bool:
    if op.name == "tf.EnsureShape":
        wanted = op.attrs.get("shape")
        return isinstance(wanted, OpaqueAttr) and _surely_has(op.operands[0], wanted.body[1:-1])
    if op.int_attr("incompatible_shape_error") != 0:
        return False
    # Without the error, shapes that do not broadcast give a scalar.
    return bool(_shape(op.result.type)) or any(_shape(type) == () for type in op.operand_types)


def _surely_has(value: Value, wanted: str) -> bool:
    """Whether the type of `value`, or of what it is a copy of, has the sizes in `wanted`."""
    sizes = wanted.split("x") if wanted else []
    while wanted != "*":
        shape = _shape(value.type)
        if shape is not None and _fits(shape, sizes):
            return True
        op = value.op
        forwards = None if op is None else op.record.forwards
        source = None if op is None or forwards is None else forwards(op, value.index)
        if source is None or element_type(source.type) is not element_type(value.type):
            return False
        value = source
    return True


def _fits(shape: tuple[int | None, ...], sizes: list[str]) -> bool:
    return len(shape) == len(sizes) and all(
        size in ("?", str(shape[axis])) for axis, size in enumerate(sizes)
    )


def _shape(type: Type) -> tuple[int | None, ...] | None:
    return type.shape if isinstance(type, TensorType) else None
