"""The marks on arguments that stand for weights, and the files that hold their values."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, Final

from skerry import files
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.buffer_file import BufferFile
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, ElementsAttr, FileBytes, dense_attr
from skerry.ir.functions import argument_attrs, is_function
from skerry.ir.locations import Source
from skerry.ir.strings import quote
from skerry.ir.types import ShapedType, storage_size

WEIGHT: Final = "skerry.weight"
"""On an argument: the name of its tensor in the file."""
DIGEST: Final = "skerry.sha256"
"""On an argument: the hash of that tensor's bytes. It can be checked without the file's others."""
CONSTANT_OP: Final = "skerry.constant"
"""On the argument that took a constant's place: that `op`'s name and other `attributes`."""
WEIGHTS_FILE: Final = "skerry.weights"
"""On the module: the file's name."""

_PIECE: Final = 1 << 18
_METADATA: Final = "__metadata__"
_VERSION: Final = "skerry.version"
_ENTRY: Final = "tf.entry_function"
_DTYPES: Final = {
    "i1": "BOOL",
    "bf16": "BF16",
    "f8E4M3FN": "F8_E4M3",
    "f8E5M2": "F8_E5M2",
    "complex<f32>": "C64",
    **{f"f{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}
"""The element types that safetensors has. Any other is stored as its bytes."""
_Form = tuple[str, list[int | None]]
"""The dtype and the shape of a tensor in a file."""


def weight_arguments(function: Operation) -> dict[int, str]:
    """The name of each weight that `function` takes, by position."""
    marks = [attrs.get(WEIGHT) for attrs in argument_attrs(function)]
    return {at: mark.value for at, mark in enumerate(marks) if isinstance(mark, StringAttr)}


def functions_with_weights(module: Module) -> list[Operation]:
    return [op for op in module.descendants() if is_function(op) and weight_arguments(op)]


def named_weights_file(module: Module) -> str:
    """The file that `module` names, if any: beside its own file, or else in the current folder."""
    name = os.path.basename(module.string_attr(WEIGHTS_FILE) or "")
    source = source_of(module)
    if source is None or not name:
        return name
    if os.path.basename(source.weights_file) == name:
        return source.weights_file
    return _found_from(source, name)


def _found_from(source: Source, name: str) -> str:
    beside = os.path.join(os.path.dirname(source.path), name)
    return beside if os.path.isfile(beside) else name


def source_of(module: Module) -> Source | None:
    return module.source or next((op.source for op in module.body.ops), None)


def rename_feeds(function: Operation, count: int, dropped: set[int], added: list[str]) -> None:
    """TensorFlow wants a name for each argument of a graph's entry, of which there were `count`."""
    entry = function.attrs.get(_ENTRY)
    feeds = entry.get("inputs") if isinstance(entry, DictAttr) else None
    if isinstance(entry, DictAttr) and isinstance(feeds, StringAttr):
        names = feeds.value.split(",") if feeds.value else []
        if len(names) == count:
            names = [name for at, name in enumerate(names) if at not in dropped]
            names += [name.replace(",", "_") for name in added]
            function.set_attr(_ENTRY, entry.updated({"inputs": StringAttr(",".join(names))}))


class NewWeights(files.Gathered):
    """The weights that are bound for one file, perhaps from several modules."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._is_approved = False
        self._forms: dict[str, _Form] = {}
        self.arrays: dict[str, Any] = {}
        self.digests: dict[str, str] = {}
        self._repeats = Counter[str]()

    def add(self, stem: str, value: ElementsAttr, taken: Container[str]) -> str:
        """Store `value`, and return its name: one like `stem` that is not `taken`."""
        import numpy as np

        from skerry.ir.arrays import to_array

        if value.type.element.text in _DTYPES:
            array = np.asarray(to_array(value), order="C")
        else:
            data = value.data if isinstance(value, DenseAttr) else to_array(value).tobytes()
            array = np.frombuffer(data, np.uint8)
        digest = hashlib.sha256(array.reshape(-1).view(np.uint8).data).hexdigest()

        def is_free(name: str) -> bool:
            old = self.arrays.get(name, array)
            is_same = (old.dtype, old.shape) == (array.dtype, array.shape)
            return is_same and self.digests.get(name, digest) == digest and name != _METADATA

        name = stem
        while name in taken or not is_free(name):
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem]}"
        self.arrays[name], self.digests[name] = array, digest
        self._forms[name] = _form_of(value.type)
        return name

    def approve(
        self, replaced_module: Callable[[], Source | None] | None = None, is_in_place: bool = False
    ) -> None:
        """Raise unless the file that is there may go. It may be the only copy of its tensors.

        `replaced_module` reads the module that the command overwrites, which `is_in_place` if it
        is the input.
        """
        path = self._path
        if not self._is_approved and os.path.isfile(path) and os.path.getsize(path):
            old = _tensors_of_ours(path)
            new = {name: (form, self.digests[name]) for name, form in self._forms.items()}
            if any(new.get(name) != tensor for name, tensor in old.items()):
                with files.transaction() as current:
                    is_read = current.has_noted(path, files.WEIGHTS, is_output=False)
                if is_read and not is_in_place:
                    raise Error(
                        f"will not replace '{path}': the input needs the weights in it. "
                        "Name another file, or rewrite the input in place with -o"
                    )
                replaced = replaced_module() if replaced_module else None
                digests = {name: digest for name, (_, digest) in old.items()}
                if replaced is None or not _is_tied(replaced, path, digests):
                    raise Error(
                        f"will not replace '{path}': it holds other weights, which a module may "
                        "need. Delete it, or name another file"
                    )
        self._is_approved = True

    def write(self, path: str) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import save_file

        self.approve()
        try:
            save_file(self.arrays, path, {"format": "np", _VERSION: "1"})
        except SafetensorError as problem:
            raise OSError(str(problem)) from None


def _tensors_of_ours(path: str) -> dict[str, tuple[_Form, str]]:
    """The form and the hash of each tensor in a file that is about to be replaced."""
    from safetensors import SafetensorError

    try:
        header, file = _open(path)
    except (OSError, SafetensorError):
        header = {}
    if _VERSION not in (header.pop(_METADATA, None) or ()):
        raise Error(
            f"will not replace '{path}': it is no file of weights that Skerry wrote. "
            "Name another file"
        )
    found = {}
    for name, tensor in header.items():
        hashed = hashlib.sha256()
        for piece in _pieces(file, *tensor["data_offsets"]):
            hashed.update(piece)
        found[name] = (tensor["dtype"], tensor["shape"]), hashed.hexdigest()
    return found


def _is_tied(module: Source, path: str, digests: dict[str, str]) -> bool:
    """Whether `module` takes its weights from the file at `path`, which has these `digests`.

    The text is searched and not parsed, since it may hold several modules between any markers.
    """
    text, name = module.text, os.path.basename(path)
    stated = set(re.findall(rf'{re.escape(DIGEST)} = "(\w+)"', text))
    held, is_named = set(digests.values()), f"{WEIGHTS_FILE} = {quote(name)}" in text
    if stated:
        return stated == held or (is_named and stated <= held)
    # A module of version 0.2 has only the name of its file.
    return is_named and os.path.realpath(_found_from(module, name)) == os.path.realpath(path)


class WeightsFile:
    """A safetensors file. Only the tensors that are asked for are read, a piece at a time.

    With `swap`, a tensor need not be the one that the module was made with.
    """

    def __init__(self, path: str, swap: bool = False) -> None:
        self._path, self._swap = path, swap
        with files.transaction() as current:
            self._unwritten = current.gathered(path)

    @property
    def names(self) -> list[str]:
        return list(self._opened[0])

    def constant(self, function: Operation, index: int, marks: DictAttr) -> DenseAttr:
        """The value for the argument of `function` that has these `marks`."""
        type = function.body.arguments[index].type
        name, stated = marks.get(WEIGHT), marks.get(DIGEST)
        if not isinstance(type, ShapedType) or not isinstance(name, StringAttr):
            raise function.error(f"takes a weight as {type.text}, which is no tensor")
        digest = stated.value if isinstance(stated, StringAttr) else None
        new = self._unwritten
        if isinstance(new, NewWeights) and digest and new.digests.get(name.value) == digest:
            data = new.arrays[name.value].tobytes()
            if len(data) == storage_size(type) and not self._swap:
                return dense_attr(type, data)
        is_checked, hashed = digest and not self._swap, hashlib.sha256()

        def pieces() -> Iterator[bytes]:
            for piece in _pieces(self._opened[1], *self._extent(function, name.value, type)):
                hashed.update(piece if is_checked else b"")
                yield piece

        constant = self._constant_of(type, pieces())
        if is_checked and hashed.hexdigest() != digest:
            raise function.error(
                f"was made with another '{clip(name.value)}' than the one in '{self._path}'. To "
                "swap its weights on purpose, use --embed-weights='file=FILE swap', or "
                "skerry run --swap-weights FILE"
            )
        return constant

    def _constant_of(self, type: ShapedType, pieces: Iterator[bytes]) -> DenseAttr:
        """A large one is copied to a file of our own, since the user may change theirs."""
        size, first = storage_size(type) or 0, next(pieces, b"")
        if len(first) == size or dense_attr(type, first).is_splat:
            return dense_attr(type, first + b"".join(pieces))
        start = self._copies.append(chain([first], pieces))
        return DenseAttr(type, FileBytes(self._copies, start, size))

    @cached_property
    def _copies(self) -> BufferFile:
        return BufferFile()

    def _extent(self, function: Operation, name: str, type: ShapedType) -> list[int]:
        header = self._opened[0]
        if name not in header:
            raise function.error(f"needs the weight '{clip(name)}', which '{self._path}' lacks")
        tensor = header[name]
        if (tensor["dtype"], tensor["shape"]) != _form_of(type):
            raise function.error(
                f"takes the weight '{clip(name)}' as {type.text}, "
                f"but '{self._path}' has it as {tensor['dtype']}{tensor['shape']}"
            )
        return list(tensor["data_offsets"])

    @cached_property
    def _opened(self) -> tuple[dict[str, Any], BufferFile]:
        from safetensors import SafetensorError

        files.note_input(self._path, files.WEIGHTS)
        try:
            header, file = _open(self._path)
        except FileNotFoundError:
            raise Error(
                f"cannot read the weights '{self._path}': there is no such file. Put it beside the "
                "module, or name it; to run on made-up weights, use --seed-weights"
            ) from None
        except (OSError, SafetensorError) as problem:
            reason = getattr(problem, "strerror", None) or problem
            raise Error(f"cannot read the weights '{self._path}': {reason}") from None
        header.pop(_METADATA, None)
        return header, file


def _open(path: str) -> tuple[dict[str, Any], BufferFile]:
    """The header, with offsets from the start of the file.

    The library checks the file, but gives only whole copies, and none of a float8 tensor.
    """
    from safetensors import safe_open

    with open(path, "rb") as file, safe_open(path, "np"):
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        for name in header.keys() - {_METADATA}:
            header[name]["data_offsets"] = [at + file.tell() for at in header[name]["data_offsets"]]
        return header, BufferFile(os.dup(file.fileno()))


def _pieces(file: BufferFile, start: int, end: int) -> Iterator[bytes]:
    return (file.read(at, min(_PIECE, end - at)) for at in range(start, end, _PIECE))


def _form_of(type: ShapedType) -> _Form:
    if type.element.text in _DTYPES:
        return _DTYPES[type.element.text], list(type.shape or ())
    return "U8", [storage_size(type)]
