"""The formats of a module: how a user asks for each, and which files it came from."""

from __future__ import annotations

import os
from functools import cache

from skerry import files
from skerry.ir.locations import Source

TEXT, BYTECODE, ARTIFACT = "text", "bytecode", "portable-artifact"
GRAPH, TEXT_GRAPH, SAVED_MODEL = "graphdef", "graphdef-text", "saved-model"
JAX_EXPORT = "jax-export"
HLO, TORCH_EXPORT, OTHER = "HLO", "PyTorch export", "another format"
"""These are only read."""

_FLAGS = {
    TEXT: "no --emit flag and a name that ends in .mlir",
    BYTECODE: "--emit-bytecode",
    ARTIFACT: "--emit-portable-artifact",
    JAX_EXPORT: "--emit-jax-export",
    GRAPH: "a name that ends in .pb",
    TEXT_GRAPH: "a name that ends in .pbtxt",
    SAVED_MODEL: "--emit-saved-model",
}
FORMATS = tuple(_FLAGS)
"""Those that can be written."""


@cache  # A transaction keys its uses by the object.
def described(format: str) -> files.Format:
    if format not in _FLAGS:
        return files.Format(format, "Skerry does not write that format")
    return files.Format(
        format, f'to keep the format, use {_FLAGS[format]} (in Python, format="{format}")'
    )


STDIN = "<stdin>"
DECODED = " (decoded)"
"""Ends the name of a text that was made from a file, and so has other lines than that file."""


SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")


def saved_model_files(folder: str) -> list[str]:
    """The files of the SavedModel in `folder` that go by fixed names. Its assets do not."""
    from glob import glob

    patterns = [*SAVED_MODEL_FILES, "fingerprint.pb", "keras_metadata.pb"]
    patterns += ["debug/saved_model_debug_info.pb", "variables/variables.index"]
    patterns += ["variables/variables.data-?????-of-?????"]
    return [
        os.path.normpath(name) for pattern in patterns for name in glob(pattern, root_dir=folder)
    ]


def path_of(source: Source) -> str:
    return source.path.removesuffix(DECODED)


def is_being_replaced(source: Source) -> bool:
    """Whether a module is being written over the file of `source`."""
    path = "/dev/fd/0" if (name := path_of(source)) == STDIN else name
    with files.transaction() as current:
        return os.path.isfile(path) and current.has_noted(path, files.MODULE, is_output=True)


def note_loss(source: Source | None, part: str) -> None:
    """Keep the output from replacing the file of `source`, since it will lack this `part` of it."""
    path = path_of(source) if source else ""
    if part and (path == STDIN or os.path.isfile(path)):
        files.note_only_copy("-" if path == STDIN else path, part)
