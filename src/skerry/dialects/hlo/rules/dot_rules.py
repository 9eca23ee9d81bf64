"""Matrix products."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.rules.quantized import check_quantized_product, quantization
from skerry.dialects.hlo.rules.sizes import (
    Shape,
    Size,
    check_at_least,
    check_dimensions,
    differ,
    merge_size,
    spell,
    without,
)
from skerry.dialects.hlo.rules.typed_op import TypedOp, rule
from skerry.ir.attributes import ArrayAttr
from skerry.ir.diagnostics import Error
from skerry.ir.types import FloatType, Type

_COUNTS = ("lhs_component_count", "rhs_component_count", "num_primitive_operations")


def precisions(op: TypedOp) -> list[str | None]:
    config = op.attrs.get("precision_config")
    cases = list(map(structs.enum_case, config.elements)) if isinstance(config, ArrayAttr) else []
    if len(cases) > 2:
        raise Error(f"needs a precision for each of its 2 operands, but has {len(cases)}")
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


@rule("dot_general", "tensor any -> any")
def _dot_general(op: TypedOp) -> Type:
    numbers = op.struct("dot_dimension_numbers", "dot")
    batch, lhs, rhs = split_dimensions(op.shape(0), op.shape(1), numbers)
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
    for field in _COUNTS:
        check_at_least(field, [algorithm[field]], 1)
    for field in ("lhs_precision_type", "rhs_precision_type", "accumulation_type"):
        if not isinstance(algorithm[field], FloatType):
            raise Error(f"needs a float type as its {field}, but has {algorithm[field]}")


@rule("einsum", "tensor tensor -> tensor")
@rule("unary_einsum", "tensor -> tensor")
def _einsum(op: TypedOp) -> Type:
    return op.result()
