"""What each kind of node computes, on arrays whose first axis has a lane for each set of inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np
from numpy.lib.stride_tricks import as_strided

from skerry.checker.algebra.nodes import BOOLEAN, Element, Node, Operand, upstream
from skerry.interpreter.runtime import Array


def _by_element(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return lambda x: np.asarray(np.frompyfunc(function, 1, 1)(x), np.float64)


def _logistic(x: Array) -> Array:
    small = np.exp(-abs(x))
    return np.asarray(np.where(x < 0, small, 1) / (1 + small))


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.asarray(np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole))


ON_FLOATS: Final[dict[str, Callable[..., Any]]] = {
    "abs": np.abs,
    "add": np.add,
    "atan2": np.arctan2,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cosine": np.cos,
    "divide": np.divide,
    "erf": _by_element(math.erf),
    "erfc": _by_element(math.erfc),
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "floor": np.floor,
    "is_finite": np.isfinite,
    "log": np.log,
    "log_plus_one": np.log1p,
    "logistic": _logistic,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "negate": np.negative,
    "power": np.power,
    "remainder": np.fmod,
    "round_nearest_afz": _round_away,
    "round_nearest_even": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "sine": np.sin,
    "sqrt": np.sqrt,
    "subtract": np.subtract,
    "tan": np.tan,
    "tanh": np.tanh,
}


def _remainder(x: Array, y: Array) -> Array:
    return np.where(y == 0, x, np.fmod(x, np.where((y == 0) | (y == -1), 1, y)))


def _shift(kind: str, x: Array, by: Array, bits: int) -> Array:
    is_within, by = (by >= 0) & (by < bits), np.clip(by, 0, bits - 1)
    top = x << (64 - bits)
    if kind == "shift_right_arithmetic":
        return np.asarray(top >> (64 - bits) >> np.where(is_within, by, 63))
    if kind == "shift_left":
        return np.where(is_within, x << by, 0)
    moved = top.astype(np.uint64) >> (by + (64 - bits)).astype(np.uint64)
    return np.where(is_within, moved.astype(np.int64), 0)


SHIFTS: Final = ("shift_left", "shift_right_arithmetic", "shift_right_logical")
ON_INTEGERS: Final[dict[str, Callable[..., Any]]] = {
    **{kind: ON_FLOATS[kind] for kind in ("abs", "add", "maximum", "minimum", "multiply")},
    "and": np.bitwise_and,
    "divide": lambda x, y: np.where(y == 0, -1, (x - _remainder(x, y)) // np.where(y == 0, 1, y)),
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "remainder": _remainder,
    "sign": np.sign,
    "subtract": np.subtract,
    "xor": np.bitwise_xor,
}
_COMPARISONS: Final = {"EQ": np.equal, "LE": np.less_equal, "LT": np.less, "NE": np.not_equal}


def read(node: Node, operand: Operand, array: Array) -> Array:
    """An operand over the lanes, the sizes of `node` and its rows. What repeats has the size 1."""
    array = np.ascontiguousarray(array)
    pairs = zip(node.sizes, operand.strides, strict=True)
    dims = [*[(size if stride else 1, stride) for size, stride in pairs], *operand.own]
    strides = (array.strides[0], *[stride * array.itemsize for _, stride in dims])
    shape = (len(array), *[size for size, _ in dims])
    found = as_strided(array[:, operand.offset :], shape, strides, writeable=False)
    return found.reshape(*shape[: 1 + len(node.sizes)], -1)


def flat(node: Node, array: Array) -> Array:
    shape = (len(array), *node.sizes, node.width)
    return (array if array.shape == shape else np.broadcast_to(array, shape)).reshape(shape[0], -1)


def contract(x: Array, y: Array, product: Callable[[Array, Array], Array] = np.matmul) -> Array:
    """The sum of products along the last axis, as one product of matrices."""
    shape = np.broadcast_shapes(x.shape[:-1], y.shape[:-1])
    axes = range(len(shape))
    left = [axis for axis in axes if y.shape[axis] == 1]
    right = [axis for axis in axes if x.shape[axis] == 1 and axis not in left]
    batch = [axis for axis in axes if axis not in left + right]
    count = math.prod([shape[axis] for axis in batch])
    order = batch + left + right
    x, y = [one.transpose(*order, -1).reshape(count, -1, one.shape[-1]) for one in (x, y)]
    found = product(x, y.swapaxes(1, 2)).reshape([shape[axis] for axis in order])
    return found.transpose(np.argsort(order).astype(int))[..., None]


def move(node: Node, operands: Sequence[Array]) -> Array:
    """For the kinds that work alike on any values."""
    if node.kind == "take":
        return np.take_along_axis(operands[0], operands[1], -1)
    if node.kind == "select":
        return np.where(operands[0] != 0, operands[1], operands[2])
    if node.kind == "copy":
        return operands[0]
    shape = np.broadcast_shapes(*[one.shape[:-1] for one in operands])
    return np.concatenate([np.broadcast_to(one, (*shape, one.shape[-1])) for one in operands], -1)


def compute(node: Node, operands: Sequence[Array], in_steps: bool = False) -> Array:
    """The result before floats are rounded. A narrow sum `in_steps` is rounded after each term."""
    kind, element = node.kind, node.element
    if kind in ("concatenate", "copy", "select", "take"):
        return move(node, operands)
    if kind == "fold":
        return _fold(node, operands)
    source = node.operands[0].node.element
    table = ON_FLOATS if source.is_float else ON_INTEGERS
    if kind == "dot":
        found = contract(operands[0], operands[1])
    elif kind == "reduce":
        is_stepped = in_steps and element.is_narrow and node.rounds
        terms = operands[0].astype(element.dtype) if is_stepped else operands[0]
        found = table[node.detail].reduce(terms, -1, keepdims=True)  # type: ignore[attr-defined]
    elif kind == "convert":
        found = _convert(operands[0], source, element)
    elif kind == "compare":
        found = _COMPARISONS[node.detail](*operands)
    elif kind in SHIFTS:
        found = _shift(kind, operands[0], operands[1], element.bits)
    else:
        found = table[kind](*operands)
    return element.held(found) if element.is_float else element.rounded(element.held(found))


def _convert(x: Array, source: Element, target: Element) -> Array:
    if target is BOOLEAN:
        return np.asarray(x != 0)
    if target.is_float or not source.is_float:
        return x
    inside = np.clip(np.nan_to_num(x), target.low, math.nextafter(target.high, 0))
    return np.where(x >= target.high, int(target.high), inside.astype(np.int64))


def _fold(node: Node, operands: Sequence[Array]) -> Array:
    """A reduction by any function, which combines neighbours until one is left."""
    parameters, results, chosen = node.detail
    half, body = len(results), upstream(results)
    shape = np.broadcast_shapes(*[one.shape[:-1] for one in operands])
    wide = [np.broadcast_to(one, (*shape, one.shape[-1])) for one in operands]
    rows = [np.concatenate(pair, -1) for pair in zip(wide[half:], wide[:half], strict=True)]
    while (length := rows[0].shape[-1]) > 1:
        halves = [row[..., start : length & ~1 : 2] for start in (0, 1) for row in rows]
        values = dict(zip(parameters, halves, strict=True))
        for step in body:
            if step.load is not None:
                values[step] = np.broadcast_to(step.element.held(step.load()), halves[0].shape)
            elif step.operands:
                values[step] = compute(step, [values[one.node] for one in step.operands])
        pairs = zip(results, rows, strict=True)
        rows = [np.concatenate([values[one], row[..., length & ~1 :]], -1) for one, row in pairs]
    return np.asarray(rows[chosen])
