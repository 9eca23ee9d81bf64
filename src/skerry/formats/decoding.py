"""From the bytes of a file, however it was saved, to MLIR text."""

from __future__ import annotations

import io
import os
import re
import sys
from typing import BinaryIO

from skerry import files
from skerry.formats import names
from skerry.formats.names import SAVED_MODEL_FILES, saved_model_files
from skerry.formats.selection import WHOLE, Selection
from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source

_HEAD = 4096
_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_HDF5 = b"\x89HDF"
_ZIP_ENTRY = 512
_TORCH_ENTRY = rb"/(?:data[/.]|models/|archive_|extra/)|serialized_exported_program"
_BYTECODE = b"ML\xefR"
_ARTIFACT = rb"(?s).{5,13}StableHLO_v([\d.]*)"  # The producer's name follows the magic.
_FIRST_WORD = r"(?:\s|#.*|//.*)*+([\w.]*)"
_GRAPH_FIELDS = ("node", "library", "versions", "debug_info")
_MESSAGE_OPENING = r"\s*:?\s*[{<]"
_MLIR_TEXT = r'(?:\s|//[^\n]*\n)*+(?:module\b|"?\w+\.\w+["\s(]|[#!%][\w.]+ *=)'
_LFS_POINTER = rb"version https?://\S+\s+(?:ext-.*\s+)*oid sha256:"
_KINDS = {
    ".hlo.pb": "HLO module",
    ".pb": "GraphDef",
    ".pbtxt": "GraphDef",
    ".mlirbc": "MLIR bytecode",
    ".hlo": "HLO module",
    ".jax": "JAX export",
    ".pt2": "PyTorch export",
    ".gz": "gzip file",
}
"""What the end of a name promises. It only words the error for content that is of no kind."""


def read_source(path: str, selection: Selection = WHOLE) -> Source:
    """The MLIR text of whatever `path` holds, told by its content. "-" is standard input."""
    source = _read(path, selection)
    if path != "-" and not os.path.isabs(path):
        source.folder = os.getcwd()
    note_model(path, _as(source.format or names.OTHER, source))
    return source


def _read(path: str, selection: Selection) -> Source:
    name = names.STDIN if path == "-" else path
    try:
        if path == "-":
            return decode_bytes(sys.stdin.buffer.read(), name, selection)
        if os.path.isdir(path) or os.path.basename(path) in SAVED_MODEL_FILES:
            return _as(names.SAVED_MODEL, _saved_model(path, selection))
        with open(path, "rb") as file:
            return _decode(file if file.seekable() else io.BytesIO(file.read()), name, selection)
    except OSError as error:
        raise Error(f"cannot read '{name}': {error.strerror or error}") from None


def note_model(path: str, source: Source | None = None) -> None:
    """Keep other outputs from replacing the module at `path`, or any file of a SavedModel."""
    folder = os.path.dirname(path) if os.path.basename(path) in SAVED_MODEL_FILES else path
    if path == "-" or not os.path.isdir(folder := folder or "."):
        format = names.described(source.format) if source and source.format else None
        files.note_input(path, files.MODULE, format)
        return
    assets = [f"assets/{name}" for name in files.files_under(os.path.join(folder, "assets"))]
    for name in [*saved_model_files(folder), *assets]:
        files.note_input(os.path.join(folder, name), files.SAVED_MODEL)


def decode_bytes(data: bytes, name: str, selection: Selection = WHOLE) -> Source:
    return _decode(io.BytesIO(data), name, selection)


def text_source(text: str, name: str) -> Source:
    """`text` as a source, without a byte-order mark and with lines that the parser can count."""
    text = text.removeprefix("\ufeff")
    if "\r" in text[:_HEAD] and "\n" not in text:
        text = text.replace("\r", "\n")
    return _as(names.TEXT, Source(name, text))


def _as(format: str, source: Source) -> Source:
    source.format = format
    return source


def _decode(file: BinaryIO, name: str, selection: Selection) -> Source:
    head = file.read(_HEAD)
    file.seek(0)
    _refuse_lfs_pointer(head, name, _promised_kind(name, file) or "model")
    if head.startswith(_GZIP):
        return _decode_gzip(file, name, selection)
    if head.startswith(_BYTECODE):
        from skerry.formats.jax.containers import read_bytecode

        selection.allow()
        source = _as(names.BYTECODE, read_bytecode(file, name))
        if artifact := re.match(_ARTIFACT, head):
            source.format, source.version = names.ARTIFACT, artifact[1].decode()
        return source
    if head.startswith(_ZIP) and re.search(_TORCH_ENTRY, head[:_ZIP_ENTRY]):
        from skerry.formats.torch.programs import read_archive

        selection.allow()
        return _as(names.TORCH_EXPORT, read_archive(file, name))
    if name.endswith((".keras", ".h5")) and head.startswith((_ZIP, _HDF5)):
        raise Error(
            f"'{name}' is Keras's own format: read the folder that model.export(...) writes"
        )
    if is_flatbuffer(head):
        from skerry.formats.jax.containers import read_export

        selection.allow()
        return _as(names.JAX_EXPORT, read_export(file.read(), name))
    if place := find_hlo_module(head):
        return _hlo(file.read()[place], name, selection)
    if is_binary_graph(head):
        return _graph(file, name, selection, is_text=False)
    text = files.decode_text(file, name)
    start = re.match(_FIRST_WORD, text)
    word, end = (start[1], start.end()) if start else ("", 0)
    # In MLIR, such a word may be a key on the second line of an alias.
    if word in _GRAPH_FIELDS and re.compile(_MESSAGE_OPENING).match(text, end):
        return _graph(io.BytesIO(text.encode(errors="replace")), name, selection, is_text=True)
    if word == "HloModule":
        return _hlo(text, name, selection)
    if "\0" in text[:_HEAD].partition('"')[0]:
        raise Error(
            f"'{name}' is binary data, but not MLIR bytecode, a GraphDef, HLO, a JAX export or gzip"
        )
    if (kind := _promised_kind(name, file)) and not re.match(_MLIR_TEXT, text):
        reason = f"it starts with {text[:40]!a}" if text.strip() else "it is empty"
        raise Error(f"'{name}' is no {kind}: {reason}")
    selection.allow()
    return text_source(text, name)


def _promised_kind(name: str, file: BinaryIO) -> str | None:
    if type(file).__name__ == "GzipFile":
        name = name.removesuffix(".gz")
    return next((kind for end, kind in _KINDS.items() if name.lower().endswith(end)), None)


def _refuse_lfs_pointer(head: bytes, name: str, kind: str) -> None:
    if head.startswith(b"version ") and re.match(_LFS_POINTER, head):
        raise Error(f"'{name}' is no {kind}, but a Git LFS pointer: fetch it with `git lfs pull`")


def _decode_gzip(file: BinaryIO, name: str, selection: Selection) -> Source:
    import gzip
    import zlib

    if isinstance(file, gzip.GzipFile):
        raise Error(f"'{name}' is compressed more than once")
    try:
        with gzip.GzipFile(fileobj=file) as inner:
            return _decode(inner, name, selection)  # type: ignore[arg-type]
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Error(f"'{name}' is a damaged gzip file: {error}") from None


def _hlo(hlo: bytes | str, name: str, selection: Selection) -> Source:
    from skerry.formats.jax.containers import read_hlo

    selection.allow()
    return _as(names.HLO, read_hlo(hlo, name))


def _graph(file: BinaryIO, name: str, selection: Selection, is_text: bool) -> Source:
    from skerry.formats.tensorflow.reading import graph_source

    source = graph_source(file, name, is_text, selection)
    return _as(names.TEXT_GRAPH if is_text else names.GRAPH, source)


def _saved_model(path: str, selection: Selection) -> Source:
    folder = path if os.path.isdir(path) else os.path.dirname(path) or "."
    os.stat(path)
    if not any(os.path.exists(os.path.join(folder, file_name)) for file_name in SAVED_MODEL_FILES):
        if os.path.exists(os.path.join(folder, "manifest.json")) and (
            modules := sorted(name for name in os.listdir(folder) if name.endswith(".mlir"))
        ):
            example = os.path.join(folder, "host.mlir" if "host.mlir" in modules else modules[0])
            raise Error(
                f"'{path}' is a split, which only `skerry run` takes whole: "
                f"name one of its modules, such as '{example}'"
            )
        raise Error(f"'{path}' is a folder, but no SavedModel: it has no saved_model.pb")
    for part in _parts(folder):
        with open(part, "rb") as file:
            head = file.read(_HEAD)
        is_program = os.path.basename(part) in SAVED_MODEL_FILES
        _refuse_lfs_pointer(head, part, "SavedModel" if is_program else "part of a SavedModel")
        if is_program and not head:
            raise Error(f"'{part}' is no SavedModel: it is empty")
    from skerry.formats.tensorflow.reading import saved_model_source

    return saved_model_source(folder, selection)


def _parts(folder: str) -> list[str]:
    """The files that loading reads. Links are left to the reader, which knows where they may go."""
    paths = [os.path.join(folder, name) for name in SAVED_MODEL_FILES]
    for inner in ("variables", "assets"):
        if not os.path.islink(top := os.path.join(folder, inner)):
            paths += [os.path.join(at, name) for at, _, found in os.walk(top) for name in found]
    return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


# Telling binary containers apart by their first bytes, without the libraries that read them.


_MOST_WRAPPERS = 2  # an HloSnapshot holds an HloProto, which holds the module


def is_binary_graph(head: bytes) -> bool:
    """Whether this starts as a GraphDef does: a library, or a node with a name and an op."""
    if head.startswith(b"\x12"):
        size, position = _read_varint(head, 1)
        return head.startswith(b"\n", position) or (size == 0 and position < len(head))
    if not head.startswith(b"\n"):
        return False
    _, position = _read_varint(head, 1)
    if head[position : position + 1] != b"\n":
        return False
    name_size, position = _read_varint(head, position + 1)
    return head[position + name_size : position + name_size + 1] == b"\x12"


def find_hlo_module(head: bytes) -> slice | None:
    """Where the `HloModuleProto` is, if this starts as one, or as a message around one.

    A module starts with its name, its entry's name, and a computation, which starts with a name.
    A graph's node differs only in the last: no input's name starts with a line feed.
    """
    place = slice(0, None)
    for _ in range(_MOST_WRAPPERS + 1):
        name = _field(head, place.start, b"\n")
        if name is None:
            return None
        entry = _field(head, name.stop, b"\x12")
        computation = entry and _field(head, entry.stop, b"\x1a")
        if computation and head.startswith(b"\n", computation.start) and b"\n" not in head[name]:
            return place
        place = name
    return None


def is_flatbuffer(head: bytes) -> bool:
    """Whether this starts with the offset of a table, whose list of fields lies just before it.

    An export with a gradient may share that list with the gradient's table, which comes later.
    """
    root = int.from_bytes(head[:4], "little")
    fields = root - int.from_bytes(head[root : root + 4], "little", signed=True)
    if 4 <= root < min(fields, len(head)) and root % 4 == fields % 2 == 0:
        return True
    size = int.from_bytes(head[fields : fields + 2], "little")
    return 4 <= fields < root < len(head) and fields + size == root


def _field(data: bytes, position: int, tag: bytes) -> slice | None:
    """The content of the length-delimited protobuf field at `position`, if it has this `tag`."""
    if not data.startswith(tag, position):
        return None
    size, start = _read_varint(data, position + 1)
    return slice(start, start + size)


def _read_varint(data: bytes, start: int) -> tuple[int, int]:
    """A file's head is cut off anywhere, so no protobuf parser takes it.

    This gives the number at `start`, and where it ends: past the data, if it does not.
    """
    value = 0
    for offset, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * offset
        if byte < 0x80:
            return value, start + offset + 1
    return 0, len(data) + 1
