"""Matrix products."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.rules.quantized import check_quantized_product, quantization
from skerry.dialects.hlo.rules.sizes import (
    Shape,
    Size,
    check_dimension,
    check_dimensions,
    differ,
    merge_size,
    shapes_differ,
    spell,
    without,
)
from skerry.dialects.hlo.rules.typed_op import TypedOp, rule, struct_fields
from skerry.ir.attributes import ArrayAttr
from skerry.ir.diagnostics import Error
from skerry.ir.types import F32, Type

_ALGORITHMS = {
    ("f8E4M3FN", "f32"): (3, 4),
    ("bf16", "bf16"): (1,),
    ("bf16", "f32"): (1, 3, 6, 9),
    ("f16", "f16"): (1,),
    ("f16", "f32"): (1,),
    ("tf32", "f32"): (1, 3),
    ("f32", "f32"): (1,),
    ("f64", "f64"): (1,),
}
"""By the types of the operands and of the sum: how many primitive operations may make a product."""


def precisions(op: TypedOp) -> list[str | None]:
    config = op.attrs.get("precision_config")
    cases = list(map(structs.enum_case, config.elements)) if isinstance(config, ArrayAttr) else []
    if len(cases) > 2:
        raise Error(f"needs a precision for each of its 2 operands, but has {len(cases)}")
    if "PACKED_NIBBLE" in cases and op.dialect != "mhlo":
        raise Error("cannot have the precision PACKED_NIBBLE, which only MHLO has")
    return cases


def product_element(op: TypedOp) -> Type:
    """The result may have another element type than the operands, to accumulate in."""
    return op.result_element(None if quantization(op.element(0)) else op.element(0))


@rule("dot", "tensor any -> any")
def _dot(op: TypedOp) -> Type:
    lhs, rhs = op.shapes()
    precisions(op)
    if len(lhs) not in (1, 2) or len(rhs) not in (1, 2):
        raise Error(f"needs vectors or matrices, but has {spell(lhs)} and {spell(rhs)}")
    _check_pairs("contracts", lhs, [len(lhs) - 1], rhs, [0])
    return op.tensor([*lhs[:-1], *rhs[1:]], product_element(op))


@rule("dot_general", "tensor any any* -> any")
def _dot_general(op: TypedOp) -> Type:
    numbers = op.struct("dot_dimension_numbers", "dot")
    batch, lhs, rhs = split_dimensions(*dense_factors(op, numbers), numbers)
    cases = precisions(op)
    if "algorithm" in op.attrs:
        _check_algorithm(op.struct("algorithm", "dot_algorithm"), cases)
    element, weights = product_element(op), quantization(op.element(1))
    if weights is not None and weights.has_zero_points:
        raise Error(f"needs an rhs whose zero points are 0, but has {op.element(1)}")

    def check_axis(axis: int) -> None:
        if axis in numbers["rhs_contracting_dimensions"]:
            raise Error(f"contracts dimension {axis} of its rhs, which is the quantized one")

    check_quantized_product(op.element(0), op.element(1), element, check_axis)
    return op.tensor([*batch, *lhs, *rhs], element)


def split_dimensions(
    lhs: Shape, rhs: Shape, numbers: Mapping[str, Any]
) -> tuple[list[Size], list[Size], list[Size]]:
    """The sizes of the batch, and those that are neither batched nor contracted on each side."""
    left, right = numbers["lhs_batching_dimensions"], numbers["rhs_batching_dimensions"]
    inner, outer = numbers["lhs_contracting_dimensions"], numbers["rhs_contracting_dimensions"]
    check_dimensions("the lhs batching and contracting dimensions", left + inner, lhs)
    check_dimensions("the rhs batching and contracting dimensions", right + outer, rhs)
    _check_pairs("batches", lhs, left, rhs, right)
    _check_pairs("contracts", lhs, inner, rhs, outer)
    batch = [
        merge_size(lhs[one], rhs[other]) or lhs[one] for one, other in zip(left, right, strict=True)
    ]
    return batch, without(lhs, left + inner), without(rhs, right + outer)


def _check_pairs(verb: str, lhs: Shape, left: list[int], rhs: Shape, right: list[int]) -> None:
    if len(left) != len(right):
        raise Error(f"{verb} dimensions {left} of {spell(lhs)} with {right} of {spell(rhs)}")
    for one, other in zip(left, right, strict=True):
        if differ(lhs[one], rhs[other]):
            raise Error(
                f"{verb} dimension {one} of {spell(lhs)} with dimension {other} of {spell(rhs)}"
            )


def _check_algorithm(algorithm: Mapping[str, Any], cases: list[str | None]) -> None:
    if any(case != "DEFAULT" for case in cases):
        raise Error("cannot have both an algorithm and a precision other than DEFAULT")
    lhs, rhs, accumulator, *counts, is_imprecise = algorithm.values()
    operations = _ALGORITHMS.get((lhs.text, accumulator.text), ()) if lhs is rhs else ()
    is_known = counts[:2] == [1, 1] and counts[2] in operations and not is_imprecise
    if all(side.text.startswith("f8") and side.text != "f8E8M0FNU" for side in (lhs, rhs)):
        is_known |= accumulator is F32 and counts == [1, 1, 1]
    if not is_known:
        listed = ", ".join([f"{field} = {value}" for field, value in algorithm.items()])
        raise Error(f"has an algorithm that no hardware is known to support: {listed}")


@rule("einsum", "tensor tensor -> tensor")
@rule("unary_einsum", "tensor -> tensor")
def _einsum(op: TypedOp) -> Type:
    return op.result()


@rule("chlo.ragged_dot mhlo.ragged_dot", "any any int -> any")
def _ragged_dot(op: TypedOp) -> Type:
    numbers = op.struct("ragged_dot_dimension_numbers", "ragged_dot")
    if "dot_dimension_numbers" in numbers:
        numbers = {**numbers, **struct_fields(numbers["dot_dimension_numbers"], "dot")}
    lhs, rhs, groups = op.shapes()
    precisions(op)
    batch, rows, _ = split_dimensions(lhs, rhs, numbers)
    if len(numbers["lhs_ragged_dimensions"]) != 1 or not groups:
        raise Error("needs one ragged dimension of its lhs, and a vector or more of group sizes")
    ragged = check_dimension("the ragged dimension", numbers["lhs_ragged_dimensions"][0], lhs)
    grouped = numbers["rhs_group_dimensions"]
    taken = numbers["rhs_batching_dimensions"] + numbers["rhs_contracting_dimensions"] + grouped
    check_dimensions("the rhs batching, contracting and group dimensions", taken, rhs)
    batched, contracted = numbers["lhs_batching_dimensions"], numbers["lhs_contracting_dimensions"]
    free = [at for at in range(len(lhs)) if at not in batched + contracted]
    if len(grouped) != (ragged in free):
        raise Error("needs an rhs group dimension if and only if the ragged one is in its result")
    if grouped and differ(rhs[grouped[0]], groups[-1]):
        raise Error(f"has {groups[-1]} groups, but dimension {grouped[0]} of {spell(rhs)}")
    order = batched + (contracted if ragged in contracted else free)
    outer = [lhs[at] for at in order[: order.index(ragged)]]
    if len(groups) > 1 and shapes_differ(groups[:-1], outer):
        raise Error(
            f"needs group sizes of shape {spell([*outer, groups[-1]])}: has {spell(groups)}"
        )
    leading = groups[-1:] if ragged in contracted else ()
    return op.tensor([*leading, *batch, *rows, *without(rhs, taken)], product_element(op))


# The scales and sparsity indices that a `dot_general` may take after its two factors.


_SIDE = r"(lhs|rhs)=(?:#[\w.]+)?<((?:\w+=(?:-?\d+|\[[-\d,]*\]),?)*)>,?"


def dense_factors(op: TypedOp, numbers: Mapping[str, Any]) -> tuple[Shape, Shape]:
    """The shapes of the factors, with each sparse one at the size that it stands for."""
    scaling, sparsity = _sides(op, "block_scaling_config"), _sides(op, "sparsity_config")
    sides = [*scaling.values(), *sparsity.values()]
    places = [value for fields in sides for key, value in fields.items() if key.endswith("idx")]
    if set(places) != set(range(2, len(op.operands))):
        raise Error(
            f"has {len(op.operands)} operands, and its block_scaling_config and sparsity_config "
            f"must name just those after the second, but name {sorted(places)}"
        )
    shapes = {"lhs": op.shape(0), "rhs": op.shape(1)}
    for side, fields in sparsity.items():
        shapes[side] = _dense(shapes[side], fields, numbers[f"{side}_contracting_dimensions"])
    for side, fields in scaling.items():
        if "scale_idx" not in fields:
            raise Error(f"needs a scale_idx for its {side}")
        _check_scale(shapes[side], op.shape(fields["scale_idx"]))
    return shapes["lhs"], shapes["rhs"]


def _sides(op: TypedOp, name: str) -> dict[str, dict[str, int]]:
    """The integer fields that the attribute `name` has for "lhs" and "rhs"."""
    config = op.attrs.get(name)
    if config is None:
        return {}
    text = "".join(config.text.split())
    if not re.fullmatch(rf"#\w+\.{name}<(?:{_SIDE})*>", text):
        raise Error(f"has a malformed {name}")
    return {
        side: {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d+)", fields)}
        for side, fields in re.findall(_SIDE, text)
    }


def _dense(shape: Shape, fields: Mapping[str, int], contracted: list[int]) -> Shape:
    axis, block = fields.get("dimension", -1), fields.get("block_size", 0)
    if axis not in contracted or not 0 <= axis < len(shape):
        raise Error(f"is sparse along dimension {axis} of {spell(shape)}, which is not contracted")
    if fields.get("num_non_zero") != 1 or block < 2 or fields.get("stride", 0) < 1:
        raise Error("needs a num_non_zero of 1, a block_size over 1 and a positive stride")
    size = shape[axis]
    return [*shape[:axis], size * block if isinstance(size, int) else size, *shape[axis + 1 :]]


def _check_scale(shape: Shape, scale: Shape) -> None:
    if len(shape) != len(scale) or any(
        isinstance(size, int) and isinstance(count, int) and (not count or size % count)
        for size, count in zip(shape, scale, strict=True)
    ):
        raise Error(f"has scales of {spell(scale)}, which do not divide {spell(shape)}")
