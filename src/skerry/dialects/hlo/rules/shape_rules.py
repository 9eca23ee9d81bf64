"""Ops that make tensors, or give the same elements another shape."""

from __future__ import annotations

from skerry.dialects.hlo.rules.quantized import quantization
from skerry.dialects.hlo.rules.sizes import (
    UNKNOWN,
    Dynamic,
    Shape,
    Size,
    check_at_least,
    check_dimension,
    check_dimensions,
    check_one_each,
    common_shape,
    differ,
    element_count,
    limit_of,
    merge_shapes,
    replaced,
    shapes_differ,
    spell,
)
from skerry.dialects.hlo.rules.typed_op import TypedOp, rule
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.types import I32, IntegerType, Type

_SIZES = "index|int[1,static]"
_COUNTABLE = "int|float|complex|quantized"


@rule("mhlo.constant", "-> tensor|index[static]")
@rule("constant chlo.constant", "-> any[static]")
def _constant(op: TypedOp) -> Type:
    value = op.attrs["value"]
    if not isinstance(value, ElementsAttr):
        raise Error(f"needs a tensor as its value, but has {clip(value.text)}")
    stored, element = value.type.element, op.result_element(value.type.element)
    parts = quantization(element)
    if parts is not None and isinstance(stored, IntegerType) and stored.width == parts.width:
        return op.tensor([size or 0 for size in value.type.shape or ()], element)
    return value.type


@rule("iota", f"-> {_COUNTABLE}[static]")
def _iota(op: TypedOp) -> Type:
    check_dimension("iota_dimension", op.integer("iota_dimension"), op.result_shape())
    return op.result()


@rule("dynamic_iota", f"{_SIZES} -> tensor")
def _dynamic_iota(op: TypedOp) -> Type:
    check_dimension("iota_dimension", op.integer("iota_dimension"), shape_from_operand(op, 0))
    return op.result()


def shape_from_operand(op: TypedOp, index: int, *, checks_rank: bool = False) -> Shape:
    """The result's shape, which the operand `index` must describe if it is a constant."""
    shape, sizes = op.result_shape(), op.constant(index)
    if checks_rank and differ(op.shape(index)[0], len(shape)):
        raise Error(f"has {op.shape(index)[0]} sizes for a result of shape {spell(shape)}")
    if sizes is not None and (merge_shapes(sizes, shape) is None or min(sizes, default=0) < 0):
        raise Error(f"has the sizes {sizes} for a result of shape {spell(shape)}")
    return shape


@rule("broadcast", "tensor -> tensor")
def _broadcast(op: TypedOp) -> Type:
    sizes = op.integers("broadcast_sizes")
    check_at_least("broadcast_sizes", sizes, 0)
    return op.tensor([*sizes, *op.shape(0)], op.kept(op.element(0)))


@rule("broadcast_in_dim", "any -> any")
def _broadcast_in_dim(op: TypedOp) -> Type:
    check_one_each("broadcast_dimensions", op.integers("broadcast_dimensions"), op.shape(0))
    source, target = op.shape(0), _known_result_shape(op)
    result = _broadcast_to(op, target)
    for size, new in zip(source, op.integers("broadcast_dimensions"), strict=True):
        if differ(size, 1) and isinstance(target[new], Dynamic):
            raise Error(f"broadcasts the size {size} to dimension {new} of {spell(target)}")
    return result


@rule("dynamic_broadcast_in_dim", f"any {_SIZES} -> any")
def _dynamic_broadcast_in_dim(op: TypedOp) -> Type:
    check_one_each("broadcast_dimensions", op.integers("broadcast_dimensions"), op.shape(0))
    known = op.integers("known_expanding_dimensions") + op.integers("known_nonexpanding_dimensions")
    check_dimensions("the dimensions known to expand or not", known, op.shape(0))
    target, sizes = shape_from_operand(op, 1), op.constant(1)
    if sizes is not None:
        _broadcast_to(op, sizes)
    return _broadcast_to(op, target)


def _broadcast_to(op: TypedOp, target: Shape) -> Type:
    source, dimensions = op.shape(0), op.integers("broadcast_dimensions")
    check_dimensions("broadcast_dimensions", dimensions, target)
    for old, new in enumerate(dimensions):
        if source[old] != 1 and differ(source[old], target[new]):
            raise Error(
                f"broadcasts dimension {old} of {spell(source)} to dimension {new} of "
                f"{spell(target)}"
            )
    element = op.element(0)
    parts = quantization(element)
    if parts is not None and parts.axis is not None:
        given = quantization(op.result_element())
        repeats = len(given.parameters) if given is not None and source[parts.axis] == 1 else 1
        element = parts.along(dimensions[parts.axis], repeats)
    return op.tensor(target, op.kept(element))


def _known_result_shape(op: TypedOp) -> Shape:
    """The shape of a result that no operand describes, so that it cannot be left open."""
    shape = op.result_shape()
    dynamic = [size for size in shape if isinstance(size, Dynamic)]
    if len(dynamic) > 1 or any(size.bound is None for size in dynamic):
        raise Error(f"needs a result that is static, but for one bounded size: has {spell(shape)}")
    return shape


@rule("reshape", "any -> any")
def _reshape(op: TypedOp) -> Type:
    return _reshape_to(op, _known_result_shape(op))


@rule("dynamic_reshape", f"any {_SIZES} -> any")
def _dynamic_reshape(op: TypedOp) -> Type:
    target, sizes = shape_from_operand(op, 1, checks_rank=True), op.constant(1)
    if sizes is not None:
        _check_same_count(op.shape(0), sizes)
    return _reshape_to(op, target)


def _check_same_count(source: Shape, target: Shape) -> None:
    old, new = element_count(source), element_count(target)
    if old is not None and new is not None and old != new:
        raise Error(
            f"reshapes the {old} elements of {spell(source)} to the {new} of {spell(target)}"
        )


def _reshape_to(op: TypedOp, target: Shape) -> Type:
    source, element = op.shape(0), op.element(0)
    _check_same_count(source, target)
    old = quantization(element)
    new = quantization(op.result_element())
    if old is not None and new is not None and old.axis is not None and new.axis is not None:
        element = old.along(check_dimension("the quantized dimension", new.axis, target))
        before = element_count(source[: old.axis]), element_count(target[: new.axis])
        if differ(source[old.axis], target[new.axis]) or (
            None not in before and len({*before}) > 1
        ):
            raise Error(
                f"mixes the quantized dimension {old.axis} of {spell(source)} with others, to make "
                f"dimension {new.axis} of {spell(target)}"
            )
    return op.tensor(target, op.kept(element))


@rule("transpose", "any -> any")
def _transpose(op: TypedOp) -> Type:
    shape, element, permutation = op.shape(0), op.element(0), op.integers("permutation")
    if sorted(permutation) != list(range(len(shape))):
        raise Error(f"needs a permutation of the dimensions of {spell(shape)}, not {permutation}")
    parts = quantization(element)
    if parts is not None and parts.axis is not None:
        element = parts.along(permutation.index(parts.axis))
    return op.tensor([shape[dimension] for dimension in permutation], op.kept(element))


@rule("reverse", "tensor -> tensor")
def _reverse(op: TypedOp) -> Type:
    check_dimensions("dimensions", op.integers("dimensions"), op.shape(0))
    return op.operands[0]


@rule("concatenate", "tensor tensor* -> tensor")
def _concatenate(op: TypedOp) -> Type:
    shapes, dimension = op.shapes(), op.integer("dimension")
    for shape in shapes:
        check_dimension("dimension", dimension, shape)
        if shapes_differ(replaced(shape, dimension, 0), replaced(shapes[0], dimension, 0)):
            raise Error(
                f"joins {spell(shapes[0])} and {spell(shape)} along dimension {dimension}, but "
                "they differ in another"
            )
    sizes = [shape[dimension] for shape in shapes]
    limits = [limit for limit in map(limit_of, sizes) if limit is not None]
    total: Size = sum(limits) if element_count(sizes) is not None else Dynamic(sum(limits))
    common = common_shape("operands", [replaced(shape, dimension, UNKNOWN) for shape in shapes])
    element = op.common_element("operands", range(len(shapes)))
    joined = total if len(limits) == len(sizes) else UNKNOWN
    return op.tensor(replaced(common, dimension, joined), element)


@rule("get_dimension_size", "any -> signed[0]")
def _get_dimension_size(op: TypedOp) -> Type:
    check_dimension("dimension", op.integer("dimension"), op.shape(0))
    return op.tensor((), I32)


@rule("set_dimension_size", "tensor signed[0] -> tensor")
def _set_dimension_size(op: TypedOp) -> Type:
    shape = op.shape(0)
    dimension = check_dimension("dimension", op.integer("dimension"), shape)
    if op.element(1) is not I32:
        raise Error(f"needs a size of type i32, but has {op.element(1)}")
    limit = limit_of(shape[dimension])
    size = limit if limit is not None and op.constant(1) == [limit] else Dynamic(limit)
    return op.tensor(replaced(shape, dimension, size), op.element(0))
