"""Sliding windows, which convolutions and window reductions share."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.sizes import UNKNOWN, Shape, Size, check_at_least, limit_of, resized
from skerry.dialects.hlo.rules.typed_op import TypedOp
from skerry.ir.diagnostics import Error


def window_counts(
    op: TypedOp,
    shape: Shape,
    window: Shape,
    padding: Sequence[tuple[int, int]] | None,
    dilations: tuple[str, str] = ("base_dilations", "window_dilations"),
) -> list[Size]:
    """How many windows fit along each dimension. `dilations` are those of `shape` and `window`."""
    rank = len(window)
    check_at_least("window sizes", [size for size in window if isinstance(size, int)], 1)
    strides, spread, gaps = [_factors(op, name, rank) for name in ("window_strides", *dilations)]
    padding = padding or [(0, 0)] * rank
    check_window_list("padding", padding, rank)
    counts: list[Size] = []
    for at, extent in enumerate(window):
        limit = limit_of(shape[at])
        if limit is None or not isinstance(extent, int):
            counts.append(UNKNOWN)
            continue
        room = _dilated(limit, spread[at]) + sum(padding[at]) - _dilated(extent, gaps[at])
        counts.append(resized(shape[at], 0 if room < 0 else room // strides[at] + 1))
    return counts


def check_window_list(name: str, values: Sequence[object], rank: int) -> None:
    if len(values) != rank:
        raise Error(f"needs {name} for the window's {rank} dimensions, but has {len(values)}")


def _factors(op: TypedOp, name: str, rank: int) -> list[int]:
    values = op.integers(name) or [1] * rank
    check_window_list(name, values, rank)
    check_at_least(name, values, 1)
    return values


def _dilated(size: int, dilation: int) -> int:
    return (size - 1) * dilation + 1 if size else 0
