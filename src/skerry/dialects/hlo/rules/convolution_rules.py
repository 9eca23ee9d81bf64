"""Convolutions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from skerry.dialects.hlo.rules.dot_rules import precisions, product_element
from skerry.dialects.hlo.rules.quantized import (
    check_quantized_product,
    quantization,
    quantized_axis,
)
from skerry.dialects.hlo.rules.sizes import (
    UNKNOWN,
    Size,
    check_at_least,
    divided,
    shapes_differ,
    spell,
)
from skerry.dialects.hlo.rules.type_classes import bit_width, element_kind
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, rule
from skerry.dialects.hlo.rules.windows import check_window_list, window_counts
from skerry.ir.diagnostics import Error
from skerry.ir.types import Type

_ROLES = {
    "input": ("batch", "feature"),
    "kernel": ("input_feature", "output_feature"),
    "output": ("batch", "feature"),
}


@rule("convolution", "tensor any -> any")
def _convolution(op: TypedOp) -> Type:
    return _convolved(op, op.pairs("padding") or ())


@rule("dynamic_conv", "tensor any int -> any")
def _dynamic_conv(op: TypedOp) -> Type:
    shape, wanted = op.shape(2), [len(op.shape(0)) - 2, 2]
    if len(shape) == 1:
        raise OldFormError(f"needs padding of shape {spell(wanted)}, but has {spell(shape)}")
    if list(shape) != wanted:
        raise Error(f"needs padding of shape {spell(wanted)}, but has {spell(shape)}")
    flat = op.constant(2)
    return _convolved(op, None if flat is None else list(zip(flat[::2], flat[1::2], strict=True)))


def _convolved(op: TypedOp, padding: Sequence[tuple[int, int]] | None) -> Type:
    """`padding` is None if it is known only when the program runs."""
    lhs, rhs = op.shapes(0, 2)
    if len(lhs) != len(rhs) or len(lhs) < 2:
        raise Error(f"needs operands of one rank, 2 or more, but has {spell(lhs)} and {spell(rhs)}")
    numbers = op.struct("dimension_numbers", "conv")
    inputs, kernel, outputs = [_layout(numbers, part, len(lhs)) for part in _ROLES]
    precisions(op)
    reversal = op.integers("window_reversal")
    if reversal:
        check_window_list("window_reversal", reversal, len(lhs) - 2)
    source, window = [lhs[at] for at in inputs], [rhs[at] for at in kernel]
    batch = _check_groups(op, source[0], source[1], window[0], window[1])
    counts = window_counts(op, source[2:], window[2:], padding, ("lhs_dilation", "rhs_dilation"))
    sizes = [batch, window[1], *([UNKNOWN] * len(counts) if padding is None else counts)]
    shape = [sizes[outputs.index(dimension)] for dimension in range(len(sizes))]
    return op.tensor(shape, _element(op, kernel[1], outputs[1]))


def _layout(numbers: Mapping[str, Any], part: str, rank: int) -> list[int]:
    """The two named dimensions of the input, kernel or output, and then its spatial ones."""
    layout = [numbers[f"{part}_{role}_dimension"] for role in _ROLES[part]]
    layout += numbers[f"{part}_spatial_dimensions"]
    if sorted(layout) != list(range(rank)):
        raise Error(f"needs a role for each of the {part}'s {rank} dimensions, but has {layout}")
    return layout


def _check_groups(op: TypedOp, batch: Size, features: Size, taken: Size, given: Size) -> Size:
    """Returns the result's batch size. The kernel maps `taken` features to `given` ones."""
    groups, batches = op.integer("feature_group_count"), op.integer("batch_group_count")
    check_at_least("feature_group_count", [groups], 1)
    check_at_least("batch_group_count", [batches], 1)
    if groups > 1 and batches > 1:
        raise Error(f"cannot have both {groups} feature groups and {batches} batch groups")
    per_group = divided("the input features", features, "feature_group_count", groups)
    if shapes_differ([per_group], [taken]):
        raise Error(
            f"has {features} input features with a feature_group_count of {groups}, but a kernel "
            f"that takes {taken}"
        )
    divided("the kernel's output features", given, "feature_group_count", groups)
    divided("the kernel's output features", given, "batch_group_count", batches)
    return divided("the batch", batch, "batch_group_count", batches)


def _element(op: TypedOp, kernel_feature: int, output_feature: int) -> Type:
    lhs, rhs, element = op.element(0), op.element(1), product_element(op)

    def check_axis(axis: int) -> None:
        if axis != kernel_feature:
            raise Error(f"needs its kernel quantized along dimension {kernel_feature}, not {axis}")

    check_quantized_product(lhs, rhs, element, check_axis)
    if quantized_axis(element) not in (None, output_feature):
        raise Error(f"needs its result quantized along dimension {output_feature}: has {element}")
    is_float8 = all(element_kind(side) == "float" and bit_width(side) == 8 for side in (lhs, rhs))
    if quantization(rhs) is None and not is_float8:
        op.common_element("operands", (0, 1))
    return element
