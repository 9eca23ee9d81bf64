"""Writing modules, so that a file is replaced whole or not at all."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from skerry.formats import jax_containers
from skerry.ir.core import Module, require_module
from skerry.ir.diagnostics import Error
from skerry.ir.strings import to_bytes
from skerry.ir.verifier import verify
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text, write_text

TEXT, BYTECODE, ARTIFACT = "text", "bytecode", "portable-artifact"
GRAPH, TEXT_GRAPH, SAVED_MODEL = "graphdef", "graphdef-text", "saved-model"
JAX_EXPORT = "jax-export"
FORMATS = (TEXT, BYTECODE, ARTIFACT, JAX_EXPORT, GRAPH, TEXT_GRAPH, SAVED_MODEL)
_SUFFIXES = {".mlirbc": BYTECODE, ".pb": GRAPH, ".pbtxt": TEXT_GRAPH}
_MOST_LINKS = 40


def save(
    module: Module,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    generic: bool = False,
    debug_info: bool = False,
) -> None:
    """Verify `module` and write it to `path`, which is left as it was if anything fails.

    `format` is "text", "bytecode", "portable-artifact", "jax-export", "graphdef", "graphdef-text"
    or "saved-model", for which `path` is a folder. The default goes by the suffix (`.mlirbc`,
    `.pb`, `.pbtxt`), and is otherwise text. A `.gz` file is gzipped, and "-" is standard output.
    """
    require_module(module, "save")
    name = os.fspath(path)
    if format not in (None, *FORMATS):
        raise Error(f"unknown format '{format}': use one of {', '.join(FORMATS)}")
    verify(module)
    if module.source and module.source.convention and format != JAX_EXPORT:
        from skerry.formats.jax_exports import with_closed_over_arrays

        module = with_closed_over_arrays(module)
    if format == SAVED_MODEL:
        write_saved_model(module, name)
        return
    with opened_output(name) as file:
        write_module(module, file, format or format_for(name), PrintOptions(generic, debug_info))


def format_for(path: str) -> str:
    return _SUFFIXES.get(os.path.splitext(path.removesuffix(".gz"))[1], TEXT)


def write_saved_model(module: Module, folder: str) -> None:
    from skerry.formats.tensorflow import exporting

    exporting.write_saved_model(module, folder)


def write_module(
    module: Module, file: BinaryIO, format: str, options: PrintOptions, version: str = ""
) -> None:
    """`version` is the StableHLO version that a portable artifact is for, or "" for the newest."""
    if format == TEXT:
        write_text(module, lambda piece: file.write(to_bytes(piece)), options)
        return
    if format in (GRAPH, TEXT_GRAPH):
        from skerry.formats.tensorflow.exporting import to_graph_def

        file.write(to_graph_def(module, as_text=format == TEXT_GRAPH))
        return
    if format == JAX_EXPORT:
        from skerry.formats.jax_exports import to_jax_export

        file.write(to_jax_export(module, version))
        return
    is_artifact = format == ARTIFACT
    text = to_text(
        module, PrintOptions(True, True, False, options.elide_over, inline_resources=is_artifact)
    )
    file.write(
        jax_containers.text_to_portable_artifact(text, version)
        if is_artifact
        else jax_containers.text_to_bytecode(text)
    )


@contextmanager
def opened_output(path: str) -> Iterator[BinaryIO]:
    """As `replacing`, and gzipped if the name asks for it."""
    with replacing(path) as file:
        if path.endswith(".gz"):
            import gzip

            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed  # type: ignore[misc]
        else:
            yield file


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. "-" is standard output."""
    name = os.fspath(path)
    try:
        if name == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif (descriptor := _descriptor(name)) is not None:
            # Opening the path afresh would empty a log that the shell appends to.
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as given:
                yield given
        elif not is_regular(name):
            with open(name, "wb") as device:
                yield device
        else:
            with _staged(os.path.realpath(name)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        shown = "standard output" if name == "-" else f"'{name}'"
        raise Error(f"cannot write {shown}: {error.strerror or error}") from None


def is_regular(path: str) -> bool:
    """Whether writing to `path` makes or replaces a file, as opposed to a device or a folder."""
    names_file = path != "-" and os.path.basename(path) != "" and _descriptor(path) is None
    return names_file and (os.path.isfile(path) or not os.path.exists(path))


def _descriptor(path: str) -> int | None:
    """The open descriptor of this process that `path` stands for, if any."""
    descriptor_folders = os.path.realpath("/dev/fd"), os.path.realpath("/proc/self/fd")
    # One link at a time: `realpath` would go on to the file that the descriptor has open.
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) in descriptor_folders:
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


@contextmanager
def _staged(target: str) -> Iterator[BinaryIO]:
    # Renaming onto a write-protected file would succeed.
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise PermissionError("Permission denied")
    staging = os.path.join(os.path.dirname(target), f".skerry-{os.urandom(6).hex()}.tmp")
    try:
        with open(staging, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(staging, stat.S_IMODE(os.stat(target).st_mode))
            yield file
        os.replace(staging, target)
    except BaseException:
        with suppress(OSError):
            os.remove(staging)
        raise
