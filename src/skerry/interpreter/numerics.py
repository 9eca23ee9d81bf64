"""Facts on arrays of any dtype, bf16 and float8 included."""

from __future__ import annotations

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from skerry.interpreter.runtime import Array


@cache
def float_info(dtype: np.dtype[Any]) -> Any:
    """NumPy's `finfo`, or None unless `dtype` is a float or a complex type."""
    try:
        return ml_dtypes.finfo(dtype)
    except ValueError:
        return None


def is_inexact(dtype: np.dtype[Any]) -> bool:
    return float_info(dtype) is not None


def is_numpys(dtype: np.dtype[Any]) -> bool:
    """Whether NumPy has `dtype` without ml_dtypes."""
    # A dtype that came from a worker is a copy, which does not count as built in.
    return np.dtype(dtype.type).isbuiltin == 1


def epsilon(dtype: np.dtype[Any]) -> float:
    return float(float_info(dtype).eps) if is_inexact(dtype) else 0.0


def widened(array: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def converted(values: Any, dtype: np.dtype[Any]) -> Array:
    """`values` in `dtype`, with no warning for what overflows."""
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype, copy=False)


def type_text(array: Array) -> str:
    name = "string" if array.dtype == object else array.dtype.name
    return f"{name}[{', '.join(map(str, array.shape))}]"


def range_text(array: Array) -> str:
    """The values of an array in a few words."""
    if array.size == 0:
        return "empty"
    if array.size == 1 or array.dtype == object:
        return f"{array.flat[0]!s:.40}{', ...' if array.size > 1 else ''}"
    if array.dtype == bool:
        return f"{array.sum():,} true"
    if not is_inexact(array.dtype):
        return f"{array.min()} to {array.max()}"
    wide = widened(array)
    finite = wide[np.isfinite(wide)]
    parts = []
    if finite.size:
        label, finite = ("magnitude ", abs(finite)) if wide.dtype.kind == "c" else ("", finite)
        parts.append(f"{label}{finite.min():.6g} to {finite.max():.6g}, mean {finite.mean():.6g}")
    counts = {"NaN": np.isnan(wide).sum(), "infinite": np.isinf(wide).sum()}
    return ", ".join(parts + [f"{count:,} {name}" for name, count in counts.items() if count])
