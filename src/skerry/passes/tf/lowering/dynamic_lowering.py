"""Lowering a cluster whose shapes are dynamic, to StableHLO that TensorFlow refines as it runs."""

from __future__ import annotations

import re
from functools import reduce
from string import ascii_uppercase

from skerry.build.builder import Builder
from skerry.frameworks.borrowing import borrow
from skerry.ir.attributes import TRUE, DictAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.records import CONSTANT
from skerry.ir.types import (
    I32,
    INDEX,
    FloatType,
    TensorType,
    Type,
    element_type,
    storage_size,
    tensor_type,
)
from skerry.rewrite.edits import move_body

_INFER = [
    *("tf-functional-control-flow-to-regions", "inline"),
    *("tf-shape-inference", "canonicalize", "tf-shape-inference"),
]
_LOWER = [
    "xla-legalize-tf{device-type=XLA_CPU_JIT use-tf2xla-fallback=true}",
    *("canonicalize", "hlo-legalize-to-stablehlo", "symbol-dce"),
]
_EVALUATED = {
    *("add", "and", "broadcast_in_dim", "clamp", "compare", "concatenate", "constant", "convert"),
    *("divide", "maximum", "minimum", "multiply", "or", "remainder", "reshape", "select", "sign"),
    *("slice", "subtract"),
}
"""The ops that XLA evaluates when it refines shapes."""

_MOST_AXES = 16


def lower_dynamic(program: Module) -> None:
    """TensorFlow computes dynamic shapes in the `shape` dialect, which only jaxlib lowers."""
    borrow(program, "tensorflow", _INFER)
    for op in program.walk("tf.TensorList*"):
        raise op.error("does not lower to StableHLO")
    for op in program.walk("tf.BatchMatMul*", "tf.Einsum"):
        _lower_product(op)
    for op in program.walk("tf.Prod", "tf.GatherV2"):
        _lower_on_sizes(op)
    for op in program.walk("tf.Pad", "tf.PadV2"):
        _lower_pad(op)
    borrow(program, "tensorflow", _LOWER)
    for op in program.walk("tf.Reshape"):
        _lower_reshape(op)
    for op in program.walk("tf.StridedSlice"):
        _lower_slice(op)
    for op in program.walk("stablehlo.torch_index_select"):
        _lower_index_select(op)
    for op in program.walk("tf.*"):
        raise op.error("does not lower to StableHLO")
    if any(program.walk("shape.*", "tensor.*", "arith.*")):
        _drop_shape_constraints(program)
        for op in program.walk("shape.broadcast"):
            _broadcast_in_pairs(op)
        borrow(program, "jaxlib", ["shape-legalize-to-stablehlo", "canonicalize"])
    _require_refinable(program)
    # With this mark, TensorFlow refines the shapes from those of the inputs when it runs the op.
    program.attrs = DictAttr({"jax.uses_shape_polymorphism": TRUE})


def _require_refinable(program: Module) -> None:
    """Otherwise the saved model would fail only when it runs."""
    known: set[Value] = set()
    for op in program.descendants():
        if op.dialect not in ("stablehlo", "func"):
            raise op.error("does not lower to StableHLO")
        name = op.name.partition(".")[2]
        if name == "get_dimension_size" or (name in _EVALUATED and known.issuperset(op.operands)):
            known.update(op.results)
        sizes = [op.operands[index] for index in op.record.shape_operands]
        is_opaque = name.endswith("einsum") or not known.issuperset(sizes)
        if is_opaque and storage_size(op.result.type) is None:
            raise op.error("has a shape that XLA cannot infer from the shapes of the inputs")


def _lower_on_sizes(op: Operation) -> None:
    """`tensordot` selects and multiplies sizes, and XLA evaluates no gather or reduction."""
    vector = op.operands[0]
    shape = _shape(vector.type) or ()
    if len(shape) != 1 or not shape[0] or shape[0] > _MOST_AXES or element_type(vector.type) != I32:
        return
    chosen = _integers(op.operands[1])
    result_shape = [size or 0 for size in _shape(op.result.type) or ()]
    if not chosen or op.int_attr("batch_dims") or storage_size(op.result.type) is None:
        return
    hlo = Builder.before(op).stablehlo
    if op.name == "tf.Prod":
        found = reduce(hlo.multiply, [hlo.slice(vector, [at], [at + 1]) for at in range(shape[0])])
    elif all(0 <= at < shape[0] for at in chosen):
        found = hlo.concatenate([hlo.slice(vector, [at], [at + 1]) for at in chosen], 0)
    else:
        return
    op.replace_with(hlo.reshape(found, result_shape))


def _lower_pad(op: Operation) -> None:
    """TensorFlow's own lowering transposes the paddings, which XLA does not evaluate."""
    source, paddings = op.operands[0], _integers(op.operands[1])
    if paddings and _shape(source.type):
        hlo = Builder.before(op).stablehlo
        fill = (
            op.operands[2] if op.name == "tf.PadV2" else hlo.constant(0, element_type(source.type))
        )
        low, high = paddings[::2], paddings[1::2]
        op.replace_with(
            hlo.pad(source, fill, low, high, [0] * len(low), result_types=op.result_types)
        )


def _lower_slice(op: Operation) -> None:
    """TensorFlow's own lowering needs a static shape. A slice that runs backwards stays."""
    source, begin, end, _ = op.operands
    shape, steps = _shape(source.type), _integers(op.operands[3])
    if not shape or not steps or min(steps) < 1:
        return
    builder = Builder.before(op)
    hlo = builder.stablehlo
    zero, one = (hlo.constant(number, I32, [1]) for number in (0, 1))

    def has(mask: str, at: int | None) -> bool:
        return at is not None and bool((op.int_attr(f"{mask}_mask") or 0) >> at & 1)

    def bound(bounds: Value, at: int, size: Value) -> Value:
        index = hlo.convert(hlo.slice(bounds, [at], [at + 1]), I32)
        return hlo.select(hlo.compare(index, zero, "LT"), hlo.add(index, size), index)

    # An entry is a position in the operands, or None for an axis that is taken whole.
    entries: list[int | None] = list(range(len(steps)))
    gap = next((at for at in range(len(steps)) if has("ellipsis", at)), len(steps))
    del entries[gap : gap + 1]
    entries[gap:gap] = [None] * (len(shape) - sum(not has("new_axis", at) for at in entries))
    slices: list[tuple[Value, Value, Value]] = []
    sizes = []
    for at in entries:
        if has("new_axis", at):
            sizes.append(one)
            continue
        start, limit, step = zero, _size(op, source, len(slices)), one
        if at is not None and has("shrink_axis", at):
            start = bound(begin, at, limit)
            slices.append((start, hlo.add(start, one), one))
            continue
        if at is not None:
            size, step = limit, hlo.constant(steps[at], I32, [1])
            start = zero if has("begin", at) else hlo.clamp(zero, bound(begin, at, size), size)
            limit = size if has("end", at) else hlo.clamp(start, bound(end, at, size), size)
        slices.append((start, limit, step))
        length = hlo.subtract(limit, start)
        sizes.append(hlo.divide(hlo.add(length, hlo.subtract(step, one)), step))
    operands = [source, *[hlo.concatenate(column, 0) for column in zip(*slices, strict=True)]]
    type = tensor_type([None] * len(shape), element_type(source.type))
    part = builder.create("stablehlo.real_dynamic_slice", operands, [type]).result
    vector = hlo.concatenate(sizes, 0) if sizes else hlo.slice(one, [0], [0])
    op.replace_with(builder.create("stablehlo.dynamic_reshape", [part, vector], op.result_types))


def _lower_product(op: Operation) -> None:
    """Make a `dot_general`. TensorFlow's own lowering gives ops whose shapes are never refined."""
    labels = _labels(op)
    if (
        labels is None
        or len({element_type(type) for type in op.operand_types + op.result_types}) > 1
    ):
        return
    left, right, result = labels
    batch = [label for label in left if label in right and label in result]
    summed = [label for label in left if label in right and label not in result]
    order = batch + [label for label in left + right if label not in batch + summed]
    has_repeats = any(len(set(axes)) < len(axes) for axes in labels)
    if has_repeats or sorted(order) != sorted(result):
        return
    hlo = Builder.before(op).stablehlo
    product = hlo.dot_general(
        op.operands[0],
        op.operands[1],
        lhs_batching_dimensions=[left.index(label) for label in batch],
        rhs_batching_dimensions=[right.index(label) for label in batch],
        lhs_contracting_dimensions=[left.index(label) for label in summed],
        rhs_contracting_dimensions=[right.index(label) for label in summed],
    )
    permutation = [order.index(label) for label in result]
    op.replace_with(hlo.transpose(product, permutation, result_types=op.result_types))


def _labels(op: Operation) -> tuple[str, str, str] | None:
    """The axes of both operands and of the result, as an einsum's equation names them."""
    shapes = [_shape(type) for type in op.operand_types]
    if len(shapes) != 2 or shapes[0] is None or shapes[1] is None or not _shape(op.result.type):
        return None
    if op.name == "tf.Einsum":
        found = re.fullmatch(r"(\w+),(\w+)->(\w+)", op.string_attr("equation") or "")
        if found is None:
            return None
        left, right, result = found.groups()
    elif isinstance(element_type(op.result.type), FloatType):
        batch = ascii_uppercase[: max(len(shapes[0]), len(shapes[1])) - 2]
        left = (batch + ("ji" if op.int_attr("adj_x") else "ij"))[-len(shapes[0]) :]
        right = (batch + ("kj" if op.int_attr("adj_y") else "jk"))[-len(shapes[1]) :]
        result = batch + "ik"
    else:
        return None
    sizes = dict(zip(left, shapes[0], strict=False))
    pairs = [(sizes.get(label, size), size) for label, size in zip(right, shapes[1], strict=False)]
    is_broadcast = any(1 in pair and pair[0] != pair[1] for pair in pairs)
    return None if is_broadcast else (left, right, result)


def _lower_index_select(op: Operation) -> None:
    """Make a gather, since XLA does not refine the shape of this op."""
    source, indices = op.operands
    rank, index_rank = (len(_shape(type) or ()) for type in op.operand_types)
    axis, batched = op.int_attr("dim") or 0, op.int_attr("batch_dims") or 0
    axis, batched = axis % rank, batched + index_rank if batched < 0 else batched
    hlo = Builder.before(op).stablehlo
    sizes = [
        hlo.constant(1, I32, [1]) if at < batched or at == axis else _size(op, source, at)
        for at in range(rank)
    ]
    after = axis + index_rank - batched
    gathered = hlo.dynamic_gather(
        source,
        indices,
        hlo.concatenate(sizes, 0),
        offset_dims=[*range(batched, axis), *range(after, after + rank - axis - 1)],
        collapsed_slice_dims=[axis],
        operand_batching_dims=list(range(batched)),
        start_indices_batching_dims=list(range(batched)),
        start_index_map=[axis],
        index_vector_dim=index_rank,
        result_types=op.result_types,
    )
    op.replace_with(gathered)


def _size(user: Operation, value: Value, axis: int) -> Value:
    hlo = Builder.before(user).stablehlo
    return hlo.reshape(hlo.get_dimension_size(value, axis), [1])


def _lower_reshape(op: Operation) -> None:
    """TensorFlow's own lowering needs a static shape. A size of -1 stands for what is left over."""
    source, shape = op.operands
    source_shape, result_shape = _shape(source.type), _shape(op.result.type)
    if source_shape is None or not result_shape:
        return
    builder = Builder.before(op)
    hlo = builder.stablehlo
    zero, one = (hlo.constant(number, I32, [1]) for number in (0, 1))
    shape = hlo.convert(shape, I32)
    sizes = [hlo.slice(shape, [at], [at + 1]) for at in range(len(result_shape))]
    source_sizes = [_size(op, source, axis) for axis in range(len(source_shape))]
    # With a -1 among the sizes, their negated product is that of the others.
    others = hlo.maximum(hlo.subtract(zero, reduce(hlo.multiply, sizes)), one)
    rest = hlo.divide(reduce(hlo.multiply, source_sizes, one), others)
    sizes = [hlo.select(hlo.compare(size, zero, "LT"), rest, size) for size in sizes]
    operands = [source, hlo.concatenate(sizes, 0)]
    op.replace_with(builder.create("stablehlo.dynamic_reshape", operands, op.result_types))


def _drop_shape_constraints(program: Module) -> None:
    """StableHLO has no form for these. XLA checks the same when it refines the shapes."""
    for op in program.walk("shape.assuming"):
        op.replace_with(move_body(op.body, op))
    for op in reversed(list(program.walk("shape.assuming_all", "shape.cstr_*"))):
        op.erase()


def _broadcast_in_pairs(op: Operation) -> None:
    """jaxlib lowers a broadcast of two shapes only."""

    def broadcast(first: Value, second: Value) -> Value:
        ranks = [(_shape(shape.type) or (None,))[0] for shape in (first, second)]
        rank = None if None in ranks else max(rank or 0 for rank in ranks)
        type = tensor_type([rank], INDEX)
        return Builder.before(op).create(op.name, [first, second], [type]).result

    if len(op.operands) > 2:
        op.set_operands([reduce(broadcast, op.operands[:-1]), op.operands[-1]])


def _shape(type: Type) -> tuple[int | None, ...] | None:
    return type.shape if isinstance(type, TensorType) else None


def _integers(value: Value) -> list[int] | None:
    is_constant = value.op is not None and value.op.record.has(CONSTANT)
    held = value.op.attrs.get("value") if value.op is not None and is_constant else None
    return held.integers() if isinstance(held, DenseAttr) else None
