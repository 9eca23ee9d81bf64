"""How a module goes to jaxlib: its ops as text, and its large constants as buffers.

Whatever a constant's spelling, its bytes are written once into an unnamed file, which the other
side maps. In the text, a `dense_resource` without data holds its place.
"""

from __future__ import annotations

import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakValueDictionary

from skerry.frameworks.connection import SharedFile
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import Blob, DenseAttr, ElementsAttr, HexDigits, ResourceAttr, scalar_type
from skerry.ir.records import CONSTANT
from skerry.ir.strings import to_bytes
from skerry.ir.types import ComplexType, FloatType, IntegerType, storage_size
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

PLACEHOLDER = "skerry.buffer."
"""The name of such a resource is this, and then the number of its buffer."""

_LEAST_BYTES = 1 << 14
_ALIGNMENT = 64  # XLA uses memory that is so aligned without copying it.


class Extent(NamedTuple):
    """Where a constant lies in the file. A `dense_resource` has a name and an alignment too."""

    start: int
    size: int
    resource: str = ""
    alignment: int = 0


class _Mapping(mmap.mmap):
    """While it is in use, so is its file."""

    file: SharedFile


class Buffers(NamedTuple):
    file: SharedFile | None = None
    extents: tuple[Extent, ...] = ()

    def mapped(self) -> list[memoryview]:
        if self.file is None:
            return []
        mapping = _Mapping(self.file.descriptor, 0, access=mmap.ACCESS_READ)
        mapping.file = self.file
        whole = memoryview(mapping)
        return [whole[start : start + size] for start, size, _, _ in self.extents]


class _ConstantsFile(SharedFile):
    """It keeps the `origins` of its bytes alive, so that no other object gets their ids."""

    def __init__(self, constants: Sequence[ElementsAttr]) -> None:
        self.origins = {id(origin): origin for origin in map(_origin, constants)}
        self.extents: dict[int, Extent] = {}
        with tempfile.TemporaryFile() as file:
            for key, constant in {id(_origin(one)): one for one in constants}.items():
                start = file.seek(-(-file.tell() // _ALIGNMENT) * _ALIGNMENT)
                file.writelines(_pieces(constant))
                self.extents[key] = Extent(start, file.tell() - start, *_resource(constant))
            super().__init__(os.dup(file.fileno()))


# The programs for several input shapes have the same weights.
_in_use: WeakValueDictionary[frozenset[int], _ConstantsFile] = WeakValueDictionary()


class PackedModule(NamedTuple):
    text: bytes
    buffers: Buffers = Buffers()


def pack(module: Module, options: PrintOptions) -> PackedModule:
    # Constants that are to be elided are not sent at all.
    ops = large_constants(module) if options.elide_over is None else []
    with placeholders(ops) as constants:
        return PackedModule(to_bytes(to_text(module, options)), buffers_of(constants))


def large_constants(module: Module) -> list[Operation]:
    """The ops whose values are worth a buffer, and lie in memory as they do in MLIR and XLA."""
    ops = [op for op in module.descendants() if op.record.has(CONSTANT) and op.attrs.bulky]
    return [op for op in ops if _is_large(op.attrs.get("value"))]


@contextmanager
def placeholders(ops: Sequence[Operation]) -> Iterator[list[ElementsAttr]]:
    """Take the values out of these constants for the length of the block, and yield them."""
    constants = [op.attr("value", ElementsAttr) for op in ops]
    written = [op.attrs for op in ops]
    try:
        for number, (op, constant) in enumerate(zip(ops, constants, strict=True)):
            op.set_attr("value", ResourceAttr(constant.type, Blob(f"{PLACEHOLDER}{number}")))
        yield constants
    finally:
        for op, attrs in zip(ops, written, strict=True):
            op.attrs = attrs


def fill_placeholders(module: Module, constants: Sequence[ElementsAttr]) -> None:
    """Give a module that has come back the `constants` that never left."""
    for op in module.descendants() if constants else ():
        value = op.attrs.get("value")
        if isinstance(value, ResourceAttr) and value.blob.name.startswith(PLACEHOLDER):
            op.set_attr("value", constants[int(value.blob.name.removeprefix(PLACEHOLDER))])


def buffers_of(constants: Sequence[ElementsAttr]) -> Buffers:
    if not constants:
        return Buffers()
    keys = [id(_origin(constant)) for constant in constants]
    try:
        file = _in_use[frozenset(keys)] = _in_use.get(frozenset(keys)) or _ConstantsFile(constants)
    except OSError as error:
        raise Error(
            f"cannot write the weights for jaxlib into {tempfile.gettempdir()}: "
            f"{error.strerror}; set TMPDIR to a folder with room for them"
        ) from None
    return Buffers(file, tuple(file.extents[key] for key in keys))


def _origin(constant: ElementsAttr) -> object:
    return constant.blob.digits if isinstance(constant, ResourceAttr) else constant


def _resource(constant: ElementsAttr) -> tuple[str, int]:
    if not isinstance(constant, ResourceAttr) or (digits := constant.blob.digits) is None:
        return "", 0
    header = HexDigits(digits.text, digits.start, digits.start + 8).decode()
    # No address in the file is aligned more strictly.
    return constant.blob.name, min(int.from_bytes(header, "little"), _ALIGNMENT)


def _pieces(constant: ElementsAttr) -> Iterable[bytes]:
    """Hexadecimal digits are decoded a little at a time, so that no copy of the whole is made."""
    stored = _stored(constant)
    assert stored is not None
    return map(bytes.fromhex, stored.chunks()) if isinstance(stored, HexDigits) else [stored]


def _stored(constant: ElementsAttr) -> bytes | HexDigits | None:
    if isinstance(constant, DenseAttr):
        return constant.stored
    digits = constant.blob.digits if isinstance(constant, ResourceAttr) else None
    # A resource starts with four bytes that give its alignment.
    return None if digits is None else HexDigits(digits.text, digits.start + 8, digits.end)


def _is_large(value: object) -> bool:
    if not isinstance(value, ElementsAttr) or (stored := _stored(value)) is None:
        return False
    element, size = value.type.element, storage_size(value.type) or 0
    if size < _LEAST_BYTES or not isinstance(element, (IntegerType, FloatType, ComplexType)):
        return False
    is_whole = size == (stored.byte_count if isinstance(stored, HexDigits) else len(stored))
    return is_whole and scalar_type(element).width in (8, 16, 32, 64)
