"""From the arguments of a call to the arrays that `@main` takes."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from skerry.frameworks.jax.conventions import Convention, Shape, spec_of
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import signature_of
from skerry.ir.types import IntegerType, TensorType, Type


class Binder:
    """Takes what the JAX function took, if there is a `convention`, or what `entry` takes."""

    def __init__(self, entry: Operation, convention: Convention | None, replicas: int) -> None:
        self._entry, self._replicas = entry, replicas
        self._types = signature_of(entry).inputs
        self._specs = [spec_of(entry, type) for type in self._types]
        self._convention = convention
        tree = convention.tree if convention else None
        self._tree = pickle.loads(tree) if isinstance(tree, bytes) else tree

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[NDArray[Any]]:
        convention = self._convention
        could_be_all = not kwargs and len(args) == len(self._types)
        if convention is None:
            if kwargs:
                raise self._entry.error(f"takes no keyword arguments, such as '{min(kwargs)}'")
            return self._converted(args)
        if could_be_all and _starts_with(args, convention.constants):
            with suppress(Error):
                return self._converted(args)
        try:
            return self._converted(self._expanded(convention, args, kwargs))
        except Error:
            if could_be_all:
                with suppress(Error):
                    return self._converted(args)
            raise

    def _expanded(
        self, convention: Convention, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Sequence[Any]:
        """A value for each argument of `@main`, from those of the JAX function."""
        leaves = self._leaves(args, kwargs, len(convention.leaves))
        for index in set(range(len(leaves))).difference(convention.kept):
            shape, wanted = as_array(leaves[index]).shape, convention.leaves[index].shape
            if not _has_shape(shape, wanted):
                raise self._entry.error(f"was traced with shape {wanted} where {shape} is given")
        hidden: list[Any] = []
        if len(convention.platforms) > 1:
            if "cpu" not in convention.platforms:
                raise self._entry.error(f"is for {', '.join(convention.platforms)}, not the CPU")
            hidden.append(convention.platforms.index("cpu"))
        hidden += [np.zeros(0, bool)] * convention.token_count
        return [*hidden, *convention.constants, *[leaves[index] for index in convention.kept]]

    def _leaves(self, args: tuple[Any, ...], kwargs: dict[str, Any], count: int) -> Sequence[Any]:
        if self._tree is None:
            leaves = jax.tree.leaves((args, kwargs))
            if len(leaves) != count:
                raise self._entry.error(f"takes {count} arrays, but {len(leaves)} were given")
            return list(leaves)
        try:
            return list(self._tree.flatten_up_to((args, kwargs)))
        except (TypeError, ValueError):
            given = jax.tree.structure((args, kwargs))
            if given == jax.tree.structure(((0,) * count, {})):
                return args
            wanted, got = (
                clip(str(tree)[len("PyTreeDef(") : -1], 300) for tree in (self._tree, given)
            )
            raise self._entry.error(f"takes (args, kwargs) like {wanted}, not {got}") from None

    def _converted(self, values: Sequence[Any]) -> list[NDArray[Any]]:
        if len(values) != len(self._types):
            counts = f"{len(self._types)} arguments, but {len(values)} were given"
            raise self._entry.error(f"takes {counts}")
        return [self._convert(index, value) for index, value in enumerate(values)]

    def _convert(self, index: int, value: Any) -> NDArray[Any]:
        type, spec, array = self._types[index], self._specs[index], as_array(value)
        wanted = f"takes a {type.text}, but was given"
        if array.dtype.kind in "OSUMm":
            raise self._entry.error(f"{wanted} {clip(repr(value))}")
        is_stacked = self._replicas > 1 and _has_shape(array.shape, (self._replicas, *spec.shape))
        if not is_stacked and not _has_shape(array.shape, spec.shape):
            raise self._entry.error(f"{wanted} an array of shape {array.shape}")
        if array.dtype == spec.dtype:
            return array
        if array.dtype.kind == "c" and spec.dtype.kind != "c":
            if array.imag.any():
                raise self._entry.error(f"{wanted} complex numbers")
            array = array.real
        with np.errstate(invalid="ignore"):
            converted = array.astype(spec.dtype)
        if _must_be_exact(type, array) and (lost := converted != array).any():
            raise self._entry.error(f"{wanted} {array[lost].flat[0]}, which it cannot hold")
        return converted


def _must_be_exact(type: Type, array: NDArray[Any]) -> bool:
    """Floats may be rounded, and MLIR's integers take either sign of their own width."""
    if not isinstance(type, TensorType) or not isinstance(type.element, IntegerType):
        return False
    is_same_width = array.dtype.kind in "iu" and array.itemsize * 8 == type.element.width
    return not is_same_width


def as_array(value: Any) -> NDArray[Any]:
    is_key = isinstance(value, jax.Array) and jax.dtypes.issubdtype(
        value.dtype, jax.dtypes.prng_key
    )
    try:
        if not isinstance(value, jax.Array):
            return np.asarray(value)
        with jax.transfer_guard("allow"):
            return np.asarray(jax.random.key_data(value) if is_key else value)
    except (TypeError, ValueError) as error:
        raise Error(f"an argument is no array: {clip(str(error), 300)}") from None


def _has_shape(shape: Sequence[int], wanted: Shape) -> bool:
    if len(shape) != len(wanted):
        return False
    return all(size in (None, given) for given, size in zip(shape, wanted, strict=True))


def _starts_with(args: Sequence[Any], constants: Sequence[Any]) -> bool:
    """Where the shapes allow both readings of a call, the closed-over arrays tell them apart."""
    return bool(constants) and all(
        isinstance(value, (np.ndarray, jax.Array))
        and np.array_equal(as_array(value), as_array(constant))
        for value, constant in zip(args, constants, strict=False)
    )
