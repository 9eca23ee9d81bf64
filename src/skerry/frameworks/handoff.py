"""How a module goes to a framework and back: its ops as text, and its large constants as buffers.

Whatever a constant's spelling, its bytes are written once into an unnamed file, which the other
side maps. In the text, a `dense_resource` without data holds its place.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from skerry.ir.buffer_file import ALIGNMENT, BufferFile
from skerry.ir.core import Module, Operation
from skerry.ir.elements import (
    Blob,
    DenseAttr,
    ElementsAttr,
    FileBytes,
    ResourceAttr,
    payload_attr,
    scalar_type,
)
from skerry.ir.locations import Source
from skerry.ir.records import CONSTANT
from skerry.ir.strings import from_bytes, to_bytes
from skerry.ir.types import ComplexType, FloatType, IntegerType, ShapedType, storage_size
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

PLACEHOLDER = "skerry.buffer."
"""The name of such a resource is this, and then the number of its buffer."""

LEAST_BYTES = 1 << 14


class Extent(NamedTuple):
    """Where a constant lies. A `dense_resource` has a name and an alignment too."""

    file: BufferFile
    start: int
    size: int
    resource: str = ""
    alignment: int = 0

    @property
    def payload(self) -> FileBytes:
        return FileBytes(self.file, self.start, self.size)


class Buffers(NamedTuple):
    extents: tuple[Extent, ...] = ()

    def mapped(self) -> list[memoryview]:
        return [extent.file.view(extent.start, extent.size) for extent in self.extents]


class _Copies(BufferFile):
    """It keeps the `origins` of its bytes alive, so that no other object gets their ids."""

    def __init__(self, constants: Collection[ElementsAttr]) -> None:
        super().__init__()
        self.origins = [_origin(constant) for constant in constants]
        self.starts: dict[int, int] = {}
        for constant in constants:
            self.starts[id(_origin(constant))] = self.append(constant.payload.pieces())


# The programs for several input shapes have the same weights.
_in_use: WeakValueDictionary[frozenset[int], _Copies] = WeakValueDictionary()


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
    return [op for op in ops if is_large(op.attrs.get("value"))]


def placeholder(type: ShapedType, number: int) -> ResourceAttr:
    return ResourceAttr(type, Blob(f"{PLACEHOLDER}{number}"))


@contextmanager
def placeholders(ops: Sequence[Operation]) -> Iterator[list[ElementsAttr]]:
    """Take the values out of these constants for the length of the block, and yield them."""
    constants = [op.attr("value", ElementsAttr) for op in ops]
    written = [op.attrs for op in ops]
    try:
        for number, (op, constant) in enumerate(zip(ops, constants, strict=True)):
            op.set_attr("value", placeholder(constant.type, number))
        yield constants
    finally:
        for op, attrs in zip(ops, written, strict=True):
            op.attrs = attrs


def fill_placeholders(module: Module, stored: Sequence[ElementsAttr | Blob | FileBytes]) -> None:
    """Give each placeholder what is `stored` under its number: a constant, or the bytes of one."""
    by_name = {f"{PLACEHOLDER}{number}": found for number, found in enumerate(stored)}
    for op in module.descendants() if stored else ():
        value = op.attrs.get("value")
        if isinstance(value, ResourceAttr) and (found := by_name.get(value.blob.name)) is not None:
            if isinstance(found, Blob):
                found = ResourceAttr(value.type, found)
            elif isinstance(found, FileBytes):
                found = payload_attr(value.type, found)
            op.set_attr("value", found)


def store(file: BufferFile, data: bytes | memoryview) -> Extent:
    return Extent(file, file.append([data]), len(data))


def store_resource(file: BufferFile, data: bytes, name: str, alignment: int) -> Extent:
    """A blob starts with four bytes that give its alignment, so they go just before the data."""
    header = alignment.to_bytes(4, "little").rjust(ALIGNMENT, b"\0")
    return Extent(file, file.append([header, data]) + ALIGNMENT, len(data), name, alignment)


def unpacked_source(name: str, packed: PackedModule) -> Source:
    """A source of what a framework has packed. Whenever it is parsed, it gets its constants."""
    source = Source(name, from_bytes(packed.text))
    if packed.buffers.extents:
        source.complete = partial(
            fill_placeholders, stored=list(map(_stored, packed.buffers.extents))
        )
    return source


def _stored(extent: Extent) -> Blob | FileBytes:
    if not extent.resource:
        return extent.payload
    blob = Blob(extent.resource)
    blob.digits = FileBytes(extent.file, extent.start - 4, extent.size + 4)
    return blob


def buffers_of(constants: Sequence[ElementsAttr]) -> Buffers:
    unwritten = {
        id(_origin(constant)): constant
        for constant in constants
        if not isinstance(constant.payload, FileBytes)
    }
    copies = _in_use.get(key := frozenset(unwritten))
    if copies is None and unwritten:
        copies = _in_use[key] = _Copies(unwritten.values())

    def extent(constant: ElementsAttr) -> Extent:
        payload = constant.payload
        if isinstance(payload, FileBytes):
            return Extent(payload.file, payload.start, payload.size, *_resource(constant))
        assert copies is not None
        start = copies.starts[id(_origin(constant))]
        return Extent(copies, start, payload.byte_count, *_resource(constant))

    return Buffers(tuple(map(extent, constants)))


def mapped_arrays(constants: Sequence[ElementsAttr]) -> list[Any]:
    """Arrays of large constants. They take no memory until used, and reach a worker uncopied."""
    from skerry.ir.arrays import to_array

    pairs = zip(constants, buffers_of(constants).extents, strict=True)
    return [to_array(DenseAttr(constant.type, extent.payload)) for constant, extent in pairs]


def _origin(constant: ElementsAttr) -> object:
    return constant.blob.digits if isinstance(constant, ResourceAttr) else constant


def _resource(constant: ElementsAttr) -> tuple[str, int]:
    if not isinstance(constant, ResourceAttr) or (digits := constant.blob.digits) is None:
        return "", 0
    header = digits.read(0, 4)
    # No address in the file is aligned more strictly.
    return constant.blob.name, min(int.from_bytes(header, "little"), ALIGNMENT)


def is_large(value: object) -> bool:
    if not isinstance(value, ElementsAttr):
        return False
    element, size = value.type.element, storage_size(value.type) or 0
    if size < LEAST_BYTES or not isinstance(element, (IntegerType, FloatType, ComplexType)):
        return False
    is_whole = size == value.payload.byte_count
    return is_whole and scalar_type(element).width in (8, 16, 32, 64)
