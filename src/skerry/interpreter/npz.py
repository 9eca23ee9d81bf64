"""Arguments and results in NumPy's .npz files, with the dtypes that NumPy itself lacks."""

from __future__ import annotations

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from skerry import files
from skerry.interpreter.numerics import is_numpys
from skerry.interpreter.parameters import Parameter, fitted, require_count, require_order
from skerry.interpreter.runtime import Array
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.python_values import to_python

Inputs = Sequence[Any] | Mapping[str, Any] | str | os.PathLike[str]
"""Arrays in order or by name, or the path of a .npz file."""

_HEADER_START = 32


def read_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a file. Those of bf16 or float8 are raw bytes, until a parameter types them."""
    with _opened(path) as archive:
        return {
            name.removesuffix(".npy"): _read_array(archive.read(name))
            for name in archive.namelist()
        }


def count_arrays(inputs: Inputs) -> int:
    if not isinstance(inputs, str | os.PathLike):
        return len(inputs)
    with _opened(inputs) as archive:
        return len(archive.namelist())


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[zipfile.ZipFile]:
    files.note_input(path, "arrays")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise Error(f"cannot read '{path}': {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise Error(f"cannot read '{path}' as a .npz file: {error}") from None


def write_npz(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    storable = {name: _storable(name, array) for name, array in arrays.items()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in storable.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def in_order(
    function: Operation,
    parameters: Sequence[Parameter],
    inputs: Inputs,
    replicas: int = 1,
    weight: Callable[[Parameter], Array] | None = None,
) -> list[Any]:
    """A value for each parameter. A key is a parameter's name, or its place as in `arr_0`.

    If no key is either, shapes and dtypes must leave only one way to assign the values. `weight`
    gives the weights, if `inputs` do not have them.
    """
    if isinstance(inputs, str | os.PathLike):
        inputs = read_npz(inputs)
    if len(inputs) == len(free := [p for p in parameters if p.initial is None]) < len(parameters):
        given = iter(in_order(function, free, inputs, replicas, weight))
        return [next(given) if p.initial is None else to_python(p.initial) for p in parameters]
    if weight is not None and len(inputs) < len(parameters):
        others = [p for p in parameters if not p.is_weight]
        others = [p._replace(place=place) for place, p in enumerate(others)]
        given = iter(in_order(function, others, inputs, replicas))
        return [weight(p) if p.is_weight else next(given) for p in parameters]
    if not isinstance(inputs, Mapping) or any(re.fullmatch(r"arr_\d+", key) for key in inputs):
        require_order(function, parameters)
    if not isinstance(inputs, Mapping):
        require_count(function, parameters, len(inputs))
        return list(inputs)
    places = {key: _places(key, parameters) for key in inputs}
    if not any(places.values()) or all(re.fullmatch(r"arr_\d+", key) for key in inputs):
        require_count(function, parameters, len(inputs))
    if not any(places.values()):
        return _by_type(function, parameters, inputs, replicas)
    found: dict[int, Any] = {}
    for key, candidates in places.items():
        if len(candidates) != 1:
            problem = "several arguments" if candidates else "no argument"
            known = _known(parameters)
            raise function.error(f"has {problem} called '{clip(key)}'; it takes {known}")
        if candidates[0] in found:
            raise function.error(f"was given {parameters[candidates[0]].label} twice")
        found[candidates[0]] = inputs[key]
    for parameter in parameters:
        if parameter.place not in found:
            raise function.error(f"was given no array for {parameter.label}")
    return [found[parameter.place] for parameter in parameters]


def _by_type(
    function: Operation, parameters: Sequence[Parameter], inputs: Mapping[str, Any], replicas: int
) -> list[Any]:
    if len(parameters) == 1:
        return list(inputs.values())

    def fits(parameter: Parameter, value: Any) -> bool:
        try:
            fitted(function, parameter, value, replicas)
        except Error:
            return False
        return True

    choices = {p.place: {key for key in inputs if fits(p, inputs[key])} for p in parameters}
    chosen: dict[int, str] = {}
    # If there is only one way, some parameter always has only one choice left.
    while choices:
        place = min(choices, key=lambda at: len(choices[at]))
        if len(choices[place]) != 1:
            raise function.error(
                f"takes {_known(parameters)}, and neither names nor types tell which of "
                f"{clip(', '.join(map(str, inputs)), 200)} is which: use those names, or save the "
                "arrays in order with numpy.savez(path, *arrays)"
            )
        (chosen[place],) = choices.pop(place)
        for keys in choices.values():
            keys.discard(chosen[place])
    return [inputs[chosen[p.place]] for p in parameters]


def _known(parameters: Sequence[Parameter]) -> str:
    return clip(", ".join(p.names[0] if p.names else f"arr_{p.place}" for p in parameters), 200)


def _places(key: str, parameters: Sequence[Parameter]) -> list[int]:
    named = [p.place for p in parameters if key in p.names]
    numbered = re.fullmatch(r"(?:arr_|arg)([0-9]{1,9})", key)
    if not named and numbered and int(numbered[1]) < len(parameters):
        return [int(numbered[1])]
    return named


def _read_array(data: bytes) -> Array:
    # NumPy writes float8_e5m2 as a float of one byte, and then cannot read that.
    header = data[:_HEADER_START].replace(b"'<f1'", b"'|V1'")
    array: Array = np.lib.format.read_array(io.BytesIO(header + data[_HEADER_START:]))
    return array


def _storable(name: str, array: Array) -> Array:
    if array.dtype == object:
        if any(isinstance(item, bytes) and item.endswith(b"\0") for item in array.flat):
            raise Error(
                f"'{name}' has a string that ends in a zero byte, which NumPy would drop from a "
                ".npz file: get it from skerry.execute"
            )
        return array.astype(bytes)
    return array if is_numpys(array.dtype) else array.view(f"V{array.itemsize}")
