"""MLIR bytecode and StableHLO portable artifacts, to and from text."""

from __future__ import annotations

import io
import math
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, pairwise
from mmap import PAGESIZE
from types import SimpleNamespace
from typing import Any

from jax._src.interpreters.mlir import make_ir_context
from jax._src.lib import _jax
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

from skerry.frameworks.handoff import (
    LEAST_BYTES,
    PLACEHOLDER,
    Buffers,
    Extent,
    PackedModule,
    store,
    store_resource,
)
from skerry.ir.buffer_file import BufferFile
from skerry.ir.diagnostics import Error
from skerry.ir.elements import FileBytes

_PRODUCER = 5
"""Where that name starts in bytecode: after the magic number and the version."""
_PLACEHOLDER = re.compile(rf"dense_resource<{re.escape(PLACEHOLDER)}(\d+)>")
_RESOURCE = re.compile(r'dense_resource<([\w$.]+|"[^"\\]+")>')

stablehlo.register_stablehlo_passes()


def new_context() -> Any:
    # JAX reuses a thread's context, in which a second module's resources would be renamed.
    with ThreadPoolExecutor(1) as new_thread:
        context = new_thread.submit(make_ir_context).result()
    context.allow_unregistered_dialects = True
    # jaxlib loads the `quant` dialect only for a pass that needs it, as this one does.
    with context, ir.Location.unknown():
        manager = passmanager.PassManager.parse("builtin.module(vhlo-legalize-to-stablehlo)")
        manager.run(ir.Module.create().operation)
    return context


def unpack(packed: PackedModule, keep_resources: bool = False) -> tuple[Any, dict[Any, Any]]:
    """The module, in the current context, and the placeholder that each large constant had."""
    module, extents = ir.Module.parse(packed.text), packed.buffers.extents

    @cache  # A resource that several constants share stays one.
    def constant(extent: Extent, type: Any) -> Any:
        data = extent.file.view(extent.start, extent.size)
        if not (extent.resource and keep_resources):
            return ir.DenseElementsAttr.get(data, type=type)
        make = ir.DenseResourceElementsAttr.get_from_buffer
        return make(data, extent.resource, type, extent.alignment)

    placeholders = {}
    for op, placeholder in _values(module) if extents else ():
        is_dense = isinstance(placeholder, ir.DenseElementsAttr)
        if found := not is_dense and _PLACEHOLDER.match(str(placeholder)):
            value = constant(extents[int(found[1])], placeholder.type)
            op.attributes["value"], placeholders[value] = value, placeholder
    return module, placeholders


def restore_placeholders(module: Any, placeholders: dict[Any, Any]) -> None:
    """The other side still has these constants, so they need not go back."""
    for op, value in _values(module) if placeholders else ():
        if value in placeholders:
            op.attributes["value"] = placeholders[value]


def _values(module: Any) -> list[tuple[Any, Any]]:
    """Each op with its `value`, but for complex numbers, which jaxlib cannot hand to Python."""
    found = []

    def visit(op: Any) -> Any:
        with suppress(KeyError, TypeError):
            found.append((op, op.attributes["value"]))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def to_bytecode(module: Any) -> bytes:
    output = io.BytesIO()
    module.operation.write_bytecode(output)
    return output.getvalue()


def generic_text(module: Any) -> bytes:
    options = {"print_generic_op_form": True, "enable_debug_info": True}
    return bytes(module.operation.get_asm(binary=True, **options))


def pack(module: Any) -> PackedModule:
    """Take the large constants out of `module`, in the current context."""
    file, extents = BufferFile(), []

    @cache  # A resource that several constants share stays one.
    def placeholder(value: Any) -> Any:
        extent = _taken_out(value, file)
        if extent is None:
            return value
        extents.append(extent)
        return ir.Attribute.parse(f"dense_resource<{PLACEHOLDER}{len(extents) - 1}> : {value.type}")

    for op, value in _values(module):
        if _byte_count(value) >= LEAST_BYTES:
            op.attributes["value"] = placeholder(value)
    return PackedModule(generic_text(module), Buffers(tuple(extents)))


def _byte_count(value: Any) -> int:
    """The size of a constant whose elements are whole bytes, or else 0."""
    type = value.type if isinstance(value, ir.Attribute) else None
    if not isinstance(type, ir.RankedTensorType) or not type.has_static_shape:
        return 0
    width = getattr(type.element_type, "width", 0)
    return math.prod(type.shape) * width // 8 if width in (8, 16, 32, 64) else 0


def _taken_out(value: Any, file: BufferFile) -> Extent | None:
    """jaxlib shows Python the bytes of no resource, and of no bf16 or float8 constant.

    But its bytecode writer hands them over in one chunk. Without that, a constant stays as text.
    """
    is_dense = isinstance(value, ir.DenseElementsAttr)
    resource = None if is_dense else _RESOURCE.match(str(value))
    if not (is_dense or resource):
        return None
    chunks: list[bytes] = []
    holder = ir.Operation.create(
        "skerry.holder", attributes={"value": value}, loc=ir.Location.unknown()
    )
    holder.write_bytecode(SimpleNamespace(write=chunks.append))
    size = _byte_count(value)
    for before, data in pairwise(chunks):
        if len(data) == size and resource:
            # The alignment comes first. The lowest bit that is set tells its number of bytes.
            length = (before[0] & -before[0]).bit_length()
            alignment = int.from_bytes(before[:length], "little") >> length
            return store_resource(file, data, resource[1].strip('"'), alignment)
        if len(data) == size:
            return store(file, data)
    return None


def read_module(context: Any, data: bytes) -> Any:
    module = ir.Module.parse(data)
    return stablehlo.deserialize_portable_artifact(context, data) if _is_vhlo(module) else module


def _is_vhlo(module: Any) -> bool:
    return any(op.operation.name.startswith("vhlo.") for op in module.body)


def decode(data: bytes) -> PackedModule:
    with new_context() as context:
        return pack(read_module(context, data))


def decode_file(file: BufferFile) -> PackedModule:
    """As `decode`. MLIR maps a file, where it would copy bytes."""
    size = os.fstat(file.descriptor).st_size
    mapped, padding = _mappable(file, size)
    path = f"/dev/fd/{mapped.descriptor}"
    with new_context() as context:
        try:
            module = ir.Module.parseFile(path)
        except ir.MLIRError as error:
            raise Error(str(error).replace(path, "-").replace(padding, "")) from None
        if _is_vhlo(module):
            module = stablehlo.deserialize_portable_artifact(context, file.read(0, size))
        return pack(module)


def _mappable(file: BufferFile, size: int) -> tuple[BufferFile, str]:
    """`file`, or a copy with the returned blanks before the name of its producer.

    MLIR reads a file that is short, or fills its last page, into memory that is not aligned, and
    then refuses an aligned resource in it.
    """
    fills_page = size % PAGESIZE == 0
    if size <= _PRODUCER or (size >= 4 * PAGESIZE and not fills_page):
        return file, ""
    copy, padding = BufferFile(), " " * (4 * PAGESIZE + fills_page * PAGESIZE // 2)
    rest = FileBytes(file, _PRODUCER, size - _PRODUCER)
    copy.append(chain([file.read(0, _PRODUCER), padding.encode()], rest.pieces()))
    return copy, padding


def encode(packed: PackedModule) -> Extent:
    file = BufferFile()
    with new_context(), file.appending() as output:
        unpack(packed, keep_resources=True)[0].operation.write_bytecode(output)
        return Extent(file, 0, output.tell())


def encode_artifact(packed: PackedModule, version: str) -> Extent:
    """`version` is the StableHLO version to write for, or "" for the newest."""
    uses_shardy = b'"sdy.' in packed.text or b"#sdy" in packed.text
    target = version or stablehlo.get_current_version()
    with _explaining_context():
        data = stablehlo.serialize_portable_artifact(unpack(packed)[0], target, uses_shardy)
    return stored(data)


def stored(data: bytes) -> Extent:
    """`data` in a file, so that it goes to the other side without a copy."""
    return store(BufferFile(), data)


def encode_for_export(packed: PackedModule, version: str) -> Extent:
    """An artifact as JAX writes it, with CHLO lowered. By default it is for runtimes of four weeks
    ago too, unless it has newer ops."""
    serialize = _jax.mlir.serialize_portable_artifact
    weeks = stablehlo.StablehloCompatibilityRequirement.WEEK_4
    with _explaining_context():
        if not version:
            older = stablehlo.get_version_from_compatibility_requirement(weeks)
            with suppress(RuntimeError):
                return stored(serialize(unpack(packed)[0], older, True))
        target = version or stablehlo.get_current_version()
        return stored(serialize(unpack(packed)[0], target, True))


@contextmanager
def _explaining_context() -> Iterator[None]:
    """Serializing fails with no reason, which is in MLIR's diagnostics."""
    reasons: list[str] = []

    def record(diagnostic: Any) -> bool:
        reasons.append(f"{diagnostic.location}: {diagnostic.message}")
        return True

    with new_context() as context, context.attach_diagnostic_handler(record):
        context.emit_error_diagnostics = True
        try:
            yield
        except (RuntimeError, ValueError, ir.MLIRError) as error:
            summary = str(error).partition("note: see current operation")[0]
            raise Error("\n".join(reasons[:3]) or summary) from None
