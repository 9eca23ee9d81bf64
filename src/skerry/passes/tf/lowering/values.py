"""What is known of a value of a TensorFlow program, and errors that name its nodes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from skerry.build.builder import Builder
from skerry.frameworks.tensorflow.node_names import node_name
from skerry.ir.arrays import to_array
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.records import CONSTANT
from skerry.ir.types import TensorType, element_type, tensor_type

Array = NDArray[Any]
Shape = tuple[int | None, ...]

BY_VALUES = "the size that it gives is not known until it runs"

_SHAPE_OPERANDS = {
    *("axis", "begin", "block_shape", "concat_dim", "crop_size", "crops", "depth", "dim"),
    *("dimension", "dims", "element_shape", "end", "fft_length", "filter_sizes", "input_sizes"),
    *("k", "ksize", "max_num_elements", "max_output_size", "multiples", "num", "num_cols"),
    *("num_elements", "num_rows", "num_samples", "num_segments", "orig_input_shape"),
    *("output_shape", "paddings", "perm", "reduction_indices", "shape", "size", "size_splits"),
    *("split_dim", "strides"),
}


class UnsupportedError(Error):
    """Some ops have no form in StableHLO, whatever the sizes of the inputs."""


def unsupported(ops: Iterable[Operation], reason: str = "") -> UnsupportedError:
    return UnsupportedError(not_lowered(ops, reason))


def not_lowered(ops: Iterable[Operation], reason: str = "") -> list[Diagnostic]:
    problem = "would not lower to StableHLO" + (f": {reason}" if reason else "")
    return [op.diagnostic(f"{described(op)} {problem}") for op in ops]


def named(op: Operation) -> str:
    """For an op that was made from a node of another kind."""
    name = node_name(op)
    return f"the node '{name}'" if name else "this"


def described(op: Operation) -> str:
    name = node_name(op)
    return f"'{op.name}' op" + (f" of the node '{name}'" if name else "")


def origin(value: Value) -> Value:
    """The value that `value` is a copy of."""
    while value.op is not None and value.op.name in ("tf.Identity", "tf.Cast"):
        source = value.op.operands[0]
        old, new = element_type(source.type), element_type(value.type)
        if old is not new and not old.text.startswith("!"):
            break
        value = source
    return value


def made_by(value: Value, *names: str) -> Operation | None:
    op = origin(value).op
    return op if op is not None and op.name in names else None


def is_constant(value: Value) -> bool:
    return value.op is not None and value.op.record.has(CONSTANT)


def constant_of(value: Value) -> Array | None:
    op = origin(value).op
    held = op.attrs.get("value") if op is not None and op.record.has(CONSTANT) else None
    return to_array(held) if isinstance(held, ElementsAttr) else None


def shape_of(value: Value) -> Shape | None:
    return value.type.shape if isinstance(value.type, TensorType) else None


def rank_of(value: Value) -> int | None:
    shape = shape_of(value)
    return None if shape is None else len(shape)


def static_shape(value: Value) -> tuple[int, ...] | None:
    shape = shape_of(value)
    return None if shape is None or None in shape else tuple(size or 0 for size in shape)


def is_open(value: Value) -> bool:
    """Whether it is a tensor with a size or a rank that is not known."""
    return isinstance(value.type, TensorType) and value.type.element_count is None


def refine(value: Value, shape: Sequence[int | None] | None) -> None:
    """Give `value` a better shape. Its users get it by a cast, until shapes are inferred again."""
    old, value.type = value.type, tensor_type(shape, element_type(value.type))
    assert value.block is not None
    builder = Builder.after(value.op) if value.op else Builder.at_start(value.block)
    back = builder.create("tf.Cast", [value], [old])
    value.replace_uses_with(back.result, except_in=back)


def refine_inputs(function: Operation, shapes: Mapping[Value, Sequence[int | None]]) -> None:
    for value, shape in shapes.items():
        refine(value, shape)
    types, results = (
        [value.type for value in function.body.arguments],
        signature_of(function).results,
    )
    set_signature(function, types, results, argument_attrs(function), result_attrs(function))


def shape_operands(op: Operation) -> list[Value]:
    """The operands that a compiler must know. TensorFlow names them alike in all its ops."""
    if op.name == "tf.Range":
        return list(op.operands)
    if op.name in ("tf.ConcatV2", "tf.Concat"):
        return [op.operands[-1 if op.name == "tf.ConcatV2" else 0]]
    if len(op.record.inputs) != len(op.operands):
        return []
    pairs = zip(op.record.inputs, op.operands, strict=True)
    return [value for spec, value in pairs if spec.name in _SHAPE_OPERANDS]
