"""Writing a module in each format."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from skerry import files
from skerry.formats.decoding import note_model, read_source
from skerry.formats.names import (
    ARTIFACT,
    BYTECODE,
    FORMATS,
    GRAPH,
    JAX_EXPORT,
    SAVED_MODEL,
    TEXT,
    TEXT_GRAPH,
    described,
    is_being_replaced,
    note_loss,
    path_of,
)
from skerry.ir.core import Module, require_module
from skerry.ir.diagnostics import Error
from skerry.ir.locations import UNKNOWN_LOCATION, Source
from skerry.ir.strings import to_bytes
from skerry.ir.verifier import verify
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import write_text

_SUFFIXES = {".mlirbc": BYTECODE, ".pb": GRAPH, ".pbtxt": TEXT_GRAPH}


def save(
    module: Module,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    generic: bool = False,
    debug_info: bool = False,
    rebuild: bool = False,
) -> None:
    """Verify `module` and write it to `path`, which is left as it was if anything fails.

    `format` is "text", "bytecode", "portable-artifact", "jax-export", "graphdef", "graphdef-text"
    or "saved-model", for which `path` is a folder. The default goes by the suffix (`.mlirbc`,
    `.pb`, `.pbtxt`), and is otherwise text. A `.gz` file is gzipped, and "-" is standard output.

    A module that was read from a SavedModel is written as that model with its changes. With
    `rebuild`, a new one is made of the module alone.
    """
    require_module(module, "save")
    name = os.fspath(path)
    if format not in (None, *FORMATS):
        raise Error(f"unknown format '{format}': use one of {', '.join(FORMATS)}")
    if rebuild and format != SAVED_MODEL:
        raise Error(f'`rebuild` needs format="{SAVED_MODEL}"')
    verify(module)
    if module.source and module.source.convention and format != JAX_EXPORT:
        from skerry.formats.jax.exports import with_closed_over_arrays

        module = with_closed_over_arrays(module)
    # Separate, because a pass that saves a module may go on to read the file.
    with files.transaction(separate=True):
        note_sources(module)
        if format == SAVED_MODEL:
            write_saved_model(module, name, rebuild)
            return
        format = format or format_for(name)
        files.claim(name, files.MODULE, described(format))
        with opened_output(name) as file:
            write_module(module, file, format, PrintOptions(generic, debug_info))


def note_sources(module: Module) -> None:
    """Count the file that `module` came from, and that of its weights, as inputs."""
    if module.source is not None and os.path.exists(path := path_of(module.source)):
        note_model(path, module.source)
    if "skerry.weights" in module.attrs:
        from skerry.passes.weights.weights_file import named_weights_file

        if os.path.exists(path := named_weights_file(module)):
            files.note_input(path, files.WEIGHTS)


def approve_weights(input: str, source: Source, output: str) -> None:
    """Let new weights replace those of the module at `output`, and raise if others would be lost.

    `source` is what was read from `input`.
    """
    with files.transaction() as current:
        gathered = current.all_gathered()
    if not gathered:
        return
    from skerry.passes.weights.weights_file import NewWeights

    is_in_place = input != "-" and os.path.realpath(input) == os.path.realpath(output)

    def replaced_module() -> Source | None:
        if is_in_place:
            return source
        if os.path.isdir(output) or files.is_regular(output):
            with suppress(Error), files.transaction(separate=True):
                return read_source(output)
        return None

    for weights in gathered:
        if isinstance(weights, NewWeights):
            weights.approve(replaced_module, is_in_place)


def format_for(path: str) -> str:
    return _SUFFIXES.get(os.path.splitext(path.removesuffix(".gz"))[1], TEXT)


def write_saved_model(module: Module, folder: str, rebuild: bool) -> None:
    from skerry.formats.tensorflow import exporting

    exporting.write_saved_model(module, folder, rebuild)


def write_module(
    module: Module, file: BinaryIO, format: str, options: PrintOptions, version: str = ""
) -> None:
    """`version` is the StableHLO version that a portable artifact is for, or "" for the newest.

    A file that is rewritten in place keeps its locations and its version.
    """
    source = module.source
    note_loss(source, module.left_out)
    if source is not None and is_being_replaced(source):
        version = version or source.version
        if format == TEXT and " loc(" in source.text and _has_locations(module):
            options = options.also(debug_info=True)
    if format == TEXT:
        write_text(module, lambda piece: file.write(to_bytes(piece)), options)
        return
    if format in (GRAPH, TEXT_GRAPH):
        from skerry.formats.tensorflow.exporting import to_graph_def

        file.write(to_graph_def(module, as_text=format == TEXT_GRAPH))
        return
    if format == JAX_EXPORT:
        from skerry.formats.jax.exports import to_jax_export

        file.writelines(to_jax_export(module, version).pieces())
        return
    from skerry.formats.jax import containers

    if format == ARTIFACT:
        encoded = containers.to_portable_artifact(module, version, options.elide_over)
    else:
        encoded = containers.to_bytecode(module, options.elide_over)
    file.writelines(encoded.pieces())


def _has_locations(module: Module) -> bool:
    written = (op.written_location for op in module.descendants())
    return any(location not in (None, UNKNOWN_LOCATION) for location in written)


@contextmanager
def opened_output(
    path: str, kind: str = files.MODULE, *, at_once: bool = False
) -> Iterator[BinaryIO]:
    """As `files.writing`, and gzipped if the name asks for it."""
    with files.writing(path, kind, at_once=at_once) as file:
        if path.endswith(".gz"):
            import gzip

            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed  # type: ignore[misc]
        else:
            yield file
