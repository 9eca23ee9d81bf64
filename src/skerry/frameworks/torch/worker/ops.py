"""The JAX function for each ATen op: that of torchax, unless there is one here.

Ours keep a layer in one piece, stand in for what torchax lacks, or mend what it has wrong.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import lax
from torchax.ops import jaten, ops_registry

aten = torch.ops.aten
Lowering = Callable[..., Any]
_OURS: dict[Any, Lowering] = {}

IN_SINGLE_PRECISION = {
    *(aten.native_layer_norm, aten.native_group_norm, aten._softmax, aten._log_softmax),  # noqa: SLF001
    *(aten._native_batch_norm_legit_no_training, aten.gelu, aten.silu, aten.cumsum),  # noqa: SLF001
    *(aten.avg_pool2d, aten.avg_pool3d, aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d),  # noqa: SLF001
    *(aten.linalg_vector_norm, aten.var_mean, aten.prod, aten.cumprod, aten.logcumsumexp),
    *(aten._cdist_forward, aten._pdist_forward, aten.dist, aten.addbmm, aten.addmv),  # noqa: SLF001
}
"""PyTorch rounds only their results to a 16-bit type."""


def lowering_of(op: Any) -> Lowering | None:
    for key in (op, op.overloadpacket):
        if key in _OURS:
            return _OURS[key]
    for key in (op, op.overloadpacket):
        entry = ops_registry.all_aten_ops.get(key)
        if entry is not None and entry.is_jax_function and not entry.needs_env:
            return entry.func  # type: ignore[no-any-return]
    return None


def decompositions() -> Any:
    """PyTorch's own way down to its core ops, for all that we do not take whole."""
    table = torch.export.default_decompositions()
    whole = (aten.linear, aten.matmul, aten.scaled_dot_product_attention, aten.silu, aten.roll)
    for packet in (*whole, aten.unfold):
        table.pop(packet.default, None)
    return table


def further_decompositions(ops: Iterable[Any]) -> dict[Any, Any]:
    """PyTorch also has a way to say many of its core ops in others."""
    known = torch._decomp.decomposition_table  # noqa: SLF001
    return {op: known[op] for op in ops if op in known}


def _lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def add(function: Lowering) -> Lowering:
        for name in names:
            packet, _, overload = name.partition(".")
            op = getattr(aten, packet)
            _OURS[getattr(op, overload) if overload else op] = function
        return function

    return add


# Layers


@_lowers("linear")
def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    y = lax.dot_general(x, weight, (((x.ndim - 1,), (weight.ndim - 1,)), ((), ())))
    return y if bias is None else y + bias


@_lowers("matmul", "mm", "bmm")
def _matmul(x: Any, y: Any) -> Any:
    if y.ndim <= 2:
        return lax.dot_general(x, y, (((x.ndim - 1,), (0,)), ((), ())))
    return jnp.matmul(x, y) if x.ndim == 1 else _batched_dot(x, y, -2)


def _batched_dot(x: Any, y: Any, summed: int, dtype: Any = None) -> Any:
    batch = jnp.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (jnp.broadcast_to(one, (*batch, *one.shape[-2:])) for one in (x, y))
    axes = tuple(range(len(batch)))
    numbers = (((x.ndim - 1,), (y.ndim + summed,)), (axes, axes))
    return lax.dot_general(x, y, numbers, preferred_element_type=dtype)


@_lowers("addmm")
def _addmm(bias: Any, x: Any, y: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    # A 16-bit product may overflow where the scaled one does not.
    is_widened = alpha != 1 and jnp.issubdtype(x.dtype, jnp.floating)
    dtype = jnp.promote_types(x.dtype, jnp.float32) if is_widened else None
    product = _scaled(_batched_dot(x, y, -2, dtype), alpha)
    return product if beta == 0 else product + _scaled(bias, beta)


@_lowers("scaled_dot_product_attention")
def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if dropout_p:
        raise ValueError("its dropout is random: export the model after model.eval()")
    if enable_gqa:
        key, value = (_repeated_heads(one, query.shape[-3]) for one in (key, value))
    scores = _batched_dot(query, key, -1, jnp.promote_types(query.dtype, jnp.float32))
    scores = _scaled(scores, query.shape[-1] ** -0.5 if scale is None else scale)
    masks = [] if attn_mask is None else [attn_mask]
    if is_causal:
        rows, columns = (lax.broadcasted_iota(jnp.int32, scores.shape[-2:], n) for n in (0, 1))
        masks.append(rows >= columns)
    for mask in masks:
        zero, lowest = (jnp.asarray(number, query.dtype) for number in (0, -math.inf))
        bias = jnp.where(mask, zero, lowest) if mask.dtype == bool else mask
        scores += bias.astype(scores.dtype)
    weights = _softmax(scores, -1, zero_masked_rows=attn_mask is not None)
    return _batched_dot(weights.astype(value.dtype), value, -2)


def _repeated_heads(x: Any, count: int) -> Any:
    *batch, heads, length, width = x.shape
    if heads == count:
        return x
    repeated = jnp.broadcast_to(x[..., None, :, :], (*batch, heads, count // heads, length, width))
    return repeated.reshape(*batch, count, length, width)


@_lowers("_softmax")
def _softmax(x: Any, dim: int, half_to_float: bool = False, zero_masked_rows: bool = False) -> Any:
    """The sum is at least 1, unless all of a row is -inf. So the bounds change only such a row."""
    axis = dim if x.ndim else None
    top = jnp.max(x, axis, keepdims=True)
    weights = jnp.exp(x - (jnp.maximum(top, jnp.finfo(x.dtype).min) if zero_masked_rows else top))
    total = jnp.sum(weights, axis, keepdims=True)
    return weights / (jnp.maximum(total, 1) if zero_masked_rows else total)


@_lowers("native_layer_norm")
def _layer_norm(x: Any, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    axes = tuple(range(x.ndim - len(shape), x.ndim))
    mean = jnp.mean(x, axes, keepdims=True)
    centered = x - mean
    factor = lax.rsqrt(jnp.mean(centered * centered, axes, keepdims=True) + eps)
    y = centered * factor if weight is None else centered * factor * weight
    return y if bias is None else y + bias, mean, factor


@_lowers("native_group_norm")
def _group_norm(x: Any, weight: Any, bias: Any, *sizes_and_eps: Any) -> Any:
    batch, channels, area, groups, eps = sizes_and_eps
    grouped = x.reshape(batch, groups, channels // groups * area)
    y, mean, factor = _layer_norm(grouped, [-1], None, None, eps)
    y, by_channel = y.reshape(x.shape), (channels, *[1] * (x.ndim - 2))
    y = y if weight is None else y * weight.reshape(by_channel)
    return y if bias is None else y + bias.reshape(by_channel), mean[..., 0], factor[..., 0]


@_lowers("gelu")
def _gelu(x: Any, *, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return jax.nn.gelu(x)
    return 0.5 * x * (1 + lax.erf(x * math.sqrt(0.5)))


@_lowers("convolution")
def _convolution(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    *steps, transposed, output_padding, groups = options
    *steps, output_padding = (_each(one, weight.ndim - 2) for one in (*steps, output_padding))
    if transposed and groups > 1:  # torchax regroups these channels by a bare reshape.
        grouped = weight.reshape(groups, -1, *weight.shape[1:])
        weight = grouped.swapaxes(0, 1).reshape(weight.shape)
    convolve = jaten._aten_convolution  # noqa: SLF001
    return convolve(x, weight, bias, *steps, transposed, output_padding, groups)


def _window(
    x: Any, count: int, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> tuple[Any, ...]:
    """The options of `reduce_window` for pooling the last `count` axes."""
    options = [_each(one, count) for one in (kernel, stride or kernel, padding, dilation)]
    pads, ones = [(0, 0)] * (x.ndim - count), [1] * (x.ndim - count)
    for size, width, step, low, gap in zip(x.shape[-count:], *options, strict=True):
        span = gap * (width - 1) + 1
        # A last window may stick out, but must start within the input.
        high = min(low + step, span) - 1 if ceil_mode else low
        unused = (low + size + high - span) % step
        pads.append((low, max(high - unused, low) if isinstance(unused, int) else high))
    return ones + options[0], ones + options[1], pads, None, ones + options[3]


def _max_pool(
    count: int,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil_mode: bool = False,
) -> Any:
    """The index is that of the last NaN, or else of the first maximum."""
    window = _window(x, count, kernel, stride, padding, dilation, ceil_mode)
    lowest = x.dtype.type(-math.inf if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo(x).min)

    def better(one: Any, other: Any) -> Any:
        (a, i), (b, j) = one, other
        is_greater = (a > b) | ((a == b) & (i < j))
        wins = jnp.where(jnp.isnan(a), ~jnp.isnan(b) | (i > j), is_greater)
        return jnp.where(wins, a, b), jnp.where(wins, i, j)

    places = jnp.arange(math.prod(x.shape[-count:])).reshape(x.shape[-count:])
    operands, first = (x, jnp.broadcast_to(places, x.shape)), (lowest, jnp.iinfo(places).max)
    _, indices = lax.reduce_window(operands, first, better, *window)
    return lax.reduce_window(x, lowest, lax.max, *window), indices


def _average_pool(
    count: int,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    sizes, steps, pads, *_ = _window(x, count, kernel, stride, padding, (1,), ceil_mode)
    zero = x.dtype.type(0)
    total = lax.reduce_window(x, zero, lax.add, sizes, steps, pads)
    counted = [low * count_include_pad for low, _ in pads]
    rest = [(low - n, high - n) for (low, high), n in zip(pads, counted, strict=True)]
    if divisor_override or not any(map(any, rest)):
        return total / (divisor_override or math.prod(sizes))
    ones = jnp.ones(
        [size + 2 * n for size, n in zip(x.shape, counted, strict=True)][-count:], x.dtype
    )
    return total / lax.reduce_window(
        ones, zero, lax.add, sizes[-count:], steps[-count:], rest[-count:]
    )


for _count in (2, 3):
    _lowers(f"max_pool{_count}d_with_indices")(partial(_max_pool, _count))
    _lowers(f"avg_pool{_count}d")(partial(_average_pool, _count))


def _each(values: Any, count: int) -> list[Any]:
    return list(values) * count if len(values) == 1 else list(values)


# Arithmetic. The operands have been promoted already.


def _scaled(x: Any, factor: Any) -> Any:
    return x if isinstance(factor, (int, float)) and factor == 1 else x * factor


@_lowers("pow")
def _power(x: Any, y: Any) -> Any:
    if not isinstance(y, (int, float)) or y not in (-2, -1, -0.5, 0.5, 1, 2, 3):
        return jnp.power(x, y)
    return lax.integer_pow(x, int(y)) if y == int(y) else lax.sqrt(x) if y > 0 else lax.rsqrt(x)


@_lowers("div")
def _divide(x: Any, y: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode != "trunc":
        return x // y if rounding_mode else x / y
    is_whole = jnp.issubdtype(x.dtype, jnp.integer)
    return (
        lax.div(*jnp.broadcast_arrays(x, jnp.asarray(y, x.dtype))) if is_whole else jnp.trunc(x / y)
    )


@_lowers("sum")
def _sum(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any) -> Any:
    return jnp.sum(x.astype(dtype), _axes(x, dim), keepdims=keepdim)


@_lowers("mean")
def _mean(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any) -> Any:
    return jnp.mean(x.astype(dtype), _axes(x, dim), keepdims=keepdim)


@_lowers("var.correction")
def _variance(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    return jnp.var(x, _axes(x, dim), ddof=1 if correction is None else correction, keepdims=keepdim)


def _axes(x: Any, dim: Any) -> Any:
    return tuple(dim) if dim and x.ndim else None


def _running_extreme(is_as_good: Lowering, x: Any, dim: int) -> Any:
    """Of equal elements the last one counts, and a NaN beats all numbers."""

    def better(earlier: Any, later: Any) -> Any:
        wins = jnp.isnan(later[0]) | is_as_good(later[0], earlier[0])
        return tuple(jnp.where(wins, new, old) for old, new in zip(earlier, later, strict=True))

    if not x.ndim:
        return x, 0
    places = lax.broadcasted_iota(jnp.int64, x.shape, dim % x.ndim)
    return lax.associative_scan(better, (x, places), axis=dim % x.ndim)


@_lowers("sort")
def _sort(x: Any, dim: int = -1, descending: bool = False, *, stable: Any = None) -> Any:
    order = jnp.argsort(x, dim, stable=True, descending=descending)
    return jnp.take_along_axis(x, order, dim), order


@_lowers("topk")
def _top(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return [lax.slice_in_dim(one, 0, k, axis=dim) for one in _sort(x, dim, largest)]


# Making and moving elements


@_lowers("arange")
def _arange(*bounds: Any, dtype: Any) -> Any:
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not any(isinstance(bound, float) for bound in bounds):
        return jnp.arange(start, end, None if step == 1 else step).astype(dtype)
    return (start + step * jnp.arange(math.ceil((end - start) / step))).astype(dtype)


@_lowers("unfold")
def _unfold(x: Any, dim: int, size: int, step: int) -> Any:
    starts = range(0, x.shape[dim] - size + 1, step)
    ends = [start + len(starts) * step - step + 1 for start in range(size)]
    return jnp.stack([lax.slice_in_dim(x, at, ends[at], step, dim) for at in range(size)], -1)


@_lowers("slice_scatter")
def _slice_scatter(
    x: Any, source: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    end = None if isinstance(end, int) and end >= 2**62 else end
    return x.at[(*[slice(None)] * (dim % x.ndim), slice(start, end, step))].set(source)


_SHORT: dict[str, Lowering] = {
    "add": lambda x, y, alpha=1: x + _scaled(y, alpha),
    "sub": lambda x, y, alpha=1: x - _scaled(y, alpha),
    "mul": lambda x, y: x * y,
    "neg": jnp.negative,
    "fmod": jnp.fmod,
    "sign": lambda x: (x > 0).astype(int if x.dtype == bool else x.dtype) - (x < 0),
    "cummax": partial(_running_extreme, jnp.greater_equal),
    "cummin": partial(_running_extreme, jnp.less_equal),
    "_to_copy": lambda x, *, dtype, non_blocking=False: x.astype(dtype),
    "copy": lambda x, source, non_blocking=False: jnp.broadcast_to(source, x.shape),
    "cumsum": lambda x, dim, *, dtype: jnp.cumsum(x.astype(dtype), dim if x.ndim else None),
    "full": lambda shape, number, *, dtype: jnp.full(shape, number, dtype),
    "full_like": lambda x, number, *, dtype: jnp.full(x.shape, number, dtype),
    "scalar_tensor": lambda number, *, dtype: jnp.asarray(number, dtype),
    "empty empty_strided empty_permuted": lambda shape, *_, dtype: jnp.zeros(shape, dtype),
    "roll": lambda x, shifts, dims=(): jnp.roll(x, shifts, tuple(dims) or None),
    "_local_scalar_dense": lambda x: x.reshape(()),
    "sym_numel": lambda x: x.size,
}
for _names, _function in _SHORT.items():
    _lowers(*_names.split())(_function)
