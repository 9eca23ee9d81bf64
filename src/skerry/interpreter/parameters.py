"""What a function takes from its caller, as a flat list of arrays, and whether arrays fit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skerry.dialects.tf_saved_model import BOUND_INPUT, INDEX_PATH, INITIAL_VALUE, has_input_order
from skerry.frameworks.tensorflow.served_model import names_needed
from skerry.interpreter.numerics import converted, is_inexact, is_numpys, type_text, widened
from skerry.interpreter.runtime import Array, array_dtype
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import argument_attrs, argument_name, has_body
from skerry.ir.roles import is_resource
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import (
    DialectType,
    TensorType,
    TupleType,
    Type,
    element_type,
    is_token,
    leaf_types,
)

Shape = tuple[int | None, ...] | None


class Parameter(NamedTuple):
    """One array that a function takes. What its type leaves open is None."""

    place: int
    names: tuple[str, ...]
    shape: Shape
    dtype: np.dtype[Any] | None
    is_variable: bool
    capture: int | None = None
    """Its place in the module's `captures`, if a concrete function captured it."""
    alias: int | None = None
    """The result that takes its place after the call, such as a lowered variable's new value."""
    is_weight: bool = False
    """Whether `--externalize-weights` made it of a constant."""
    initial: Attribute | None = None
    """The first value of the variable that it was lowered from. A caller may leave it out."""

    @property
    def label(self) -> str:
        return f"argument {self.place}" + (f" ({clip(self.names[0])})" if self.names else "")

    @property
    def text(self) -> str:
        sizes = ["..."] if self.shape is None else ["?" if s is None else s for s in self.shape]
        name = "any" if self.dtype is None else self.dtype.name.replace("object", "string")
        return f"{name}[{', '.join(map(str, sizes))}]"

    def admits(self, shape: tuple[int, ...]) -> bool:
        return self.shape is None or (
            len(shape) == len(self.shape)
            and all(want in (None, size) for want, size in zip(self.shape, shape, strict=True))
        )


def bound_symbol(attrs: DictAttr) -> SymbolRef | None:
    """The variable or asset of a SavedModel that an argument stands for."""
    bound = attrs.get(BOUND_INPUT)
    return bound if isinstance(bound, SymbolRef) else None


def parameters_of(function: Operation, tables: SymbolTables) -> list[Parameter]:
    """One for each leaf of each argument, but for tokens and what the module itself binds."""
    if not has_body(function):
        raise function.error("cannot run: it has no body")
    parameters: list[Parameter] = []
    for argument, attrs in zip(function.body.arguments, argument_attrs(function), strict=True):
        if bound_symbol(attrs):
            continue
        is_tuple = isinstance(argument.type, TupleType)
        names = () if is_tuple else _names(function, argument.index, attrs)
        for type in leaf_types([argument.type]):
            if is_token(type):
                continue
            held = _held_type(argument, tables) if is_resource(type) else type
            shape = held.shape if isinstance(held, TensorType) else (None if held is None else ())
            try:
                dtype = None if held is None else array_dtype(held)
            except Error:
                raise function.error(
                    f"cannot run: no array can stand for argument {argument.index}, a {type.text}"
                ) from None
            stated = map(attrs.get, ("tf._captured_input", "tf.aliasing_output"))
            capture, alias = (n.value if isinstance(n, IntegerAttr) else None for n in stated)
            facts = (
                is_resource(type),
                capture,
                alias,
                "skerry.weight" in attrs,
                attrs.get(INITIAL_VALUE),
            )
            parameters.append(Parameter(len(parameters), names, shape, dtype, *facts))
    return parameters


def require_order(function: Operation, parameters: Sequence[Parameter]) -> None:
    """Refuse arguments by position where that would be a guess."""
    if not has_input_order(function):
        raise function.error(names_needed([p.names[0] for p in parameters if p.names]))


def is_handle(value: Any) -> bool:
    """Whether `value` is a tensor of TensorFlow that no array can stand for."""
    return getattr(getattr(value, "dtype", None), "name", "") in ("resource", "variant")


def fitted(function: Operation, parameter: Parameter, value: Any, replicas: int = 1) -> Array:
    """`value` as an array for `parameter`. It may have a first dimension for the `replicas`."""
    if is_handle(value):
        raise function.error(
            f"cannot take {parameter.label}: a table or a handle stays in the process that made "
            "it; use `execute` or `to_callable`, or load a SavedModel"
        )
    try:
        array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    except (ValueError, TypeError) as error:
        raise function.error(f"cannot take {parameter.label} as an array: {error}") from None
    if array.dtype.kind in "SUO" and all(isinstance(item, str | bytes) for item in array.flat):
        items = [to_bytes(item) if isinstance(item, str) else bytes(item) for item in array.flat]
        array = np.array(items, object).reshape(array.shape)
    elif array.dtype == object:
        raise function.error(f"takes {parameter.text} as {parameter.label}, not {value!r:.60}")
    if parameter.dtype is not None and array.dtype != parameter.dtype:
        array = _with_dtype(array, parameter.dtype, not hasattr(value, "dtype"))
    is_stacked = replicas > 1 and array.shape[:1] == (replicas,)
    fits = parameter.admits(array.shape) or (is_stacked and parameter.admits(array.shape[1:]))
    if not fits or (parameter.dtype is not None and array.dtype != parameter.dtype):
        raise function.error(
            f"takes {parameter.text} as {parameter.label}, but was given {type_text(array)}"
        )
    return array


def require_count(function: Operation, parameters: Sequence[Parameter], given: int) -> None:
    if given != len(parameters):
        detail = f": {parameters[given].label} is missing" if given < len(parameters) else ""
        if given < len(parameters) and parameters[given].is_weight:
            detail += "; to take the weights from their file, run the pass embed-weights first"
        raise function.error(f"takes {len(parameters)} arguments, but was given {given}{detail}")


def _with_dtype(array: Array, dtype: np.dtype[Any], is_literal: bool) -> Array:
    """`array` in `dtype` where that is plainly what is meant, and otherwise as it is."""
    is_foreign = not is_numpys(dtype)
    if array.dtype.type is np.void:
        # A .npz file keeps only the size of a type that NumPy itself lacks.
        return array.view(dtype) if is_foreign and array.itemsize == dtype.itemsize else array
    if array.dtype.newbyteorder("=") == dtype:
        return array.astype(dtype)
    if object in (array.dtype, dtype) or (array.dtype.kind == "c" and dtype.kind != "c"):
        return array
    if not (is_literal or (is_foreign and is_inexact(array.dtype) == is_inexact(dtype))):
        return array
    result = converted(array, dtype)
    is_exact = np.array_equal(widened(result), widened(array), equal_nan=True)
    return result if is_exact or (is_literal and is_inexact(dtype)) else array


def _names(function: Operation, index: int, attrs: DictAttr) -> tuple[str, ...]:
    path, entry = attrs.get(INDEX_PATH), function.attrs.get("tf.entry_function")
    stated = [*(path.elements[-1:] if isinstance(path, ArrayAttr) else ())]
    stated += filter(
        None, map(attrs.get, ("tf._user_specified_name", "jax.arg_info", "skerry.weight"))
    )
    names = [name.value for name in stated if isinstance(name, StringAttr)]
    feeds = entry.get("inputs") if isinstance(entry, DictAttr) else None
    if isinstance(feeds, StringAttr) and len(feeds.value.split(",")) > index:
        feed = feeds.value.split(",")[index]
        names += [feed, feed.removesuffix(":0")]
    written = function.body.arguments[index].name.removeprefix("%")
    names += [argument_name(function, index) or "", "" if written.startswith("arg") else written]
    return tuple(dict.fromkeys(filter(None, names)))


def _held_type(handle: Value, tables: SymbolTables) -> Type | None:
    """The type of a variable: from its handle's type, or else from the ops that use it."""
    found: list[Type] = []
    handles = [handle]
    for value in handles:  # The list grows as we go.
        element = element_type(value.type)
        if isinstance(element, DialectType) and element.subtypes:
            return element.subtypes[0]
        for user, index in value.uses:
            if user.name == "tf.ReadVariableOp":
                found.append(user.result.type)
            elif user.name.startswith("tf.Assign") and len(user.operands) == 2:
                found.append(user.operands[1].type)
            handles += [v for v in _passed_on(user, index, tables) if v not in handles]
    ranked = [t for t in found if isinstance(t, TensorType) and t.shape is not None]
    return next(iter(ranked or found), None)


def _passed_on(user: Operation, index: int, tables: SymbolTables) -> list[Value]:
    """The handles that may be the one that `user` has as its operand `index`."""
    control, parent = user.record.control, user.parent
    if user.is_terminator:
        return list(parent.results[index : index + 1]) if parent else []
    if control is None:
        return [result for result in user.results if is_resource(result.type)]
    callees = [tables.resolve(user, reference) for reference in control.references(user)]
    regions = [callee.regions[0] for callee in callees if callee] or user.regions
    return [
        argument
        for body, region in enumerate(regions)
        for argument in (region.entry.arguments if region.blocks else ())
        if any(port.index == index for port in control.argument_sources(user, body, argument.index))
    ]
