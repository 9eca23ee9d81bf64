"""Making a verified module from text, a file or a framework's object."""

from __future__ import annotations

import os
from typing import Any, cast

from skerry.formats.decoding import decode_bytes, read_source, text_source
from skerry.formats.selection import Names, Selection, Shapes
from skerry.formats.splitting import only_dump
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.ir.gc_pause import GcPause
from skerry.ir.locations import Source
from skerry.ir.verifier import verify
from skerry.syntax.file_parser import parse_module


def parse(text: str, name: str = "<string>") -> Module:
    """The verified module in `text`. Errors call the text `name`."""
    if not isinstance(text, str):
        raise Error(f"parse takes text, not {type(text).__name__}: use load")
    return read_module(text_source(text, name))


def load(
    source: object,
    *,
    input_arrays: Names = None,
    output_arrays: Names = None,
    input_shapes: Shapes = None,
    tags: Names = None,
    signatures: Names = None,
) -> Module:
    """The verified module in a file, in bytes, or in an object of TensorFlow, JAX or PyTorch.

    A file may hold MLIR text or bytecode, a StableHLO portable artifact or a GraphDef, gzipped or
    not, or be a `.pt2` file or a SavedModel folder; "-" is standard input. An object may be a
    concrete function, a `Graph`, a `GraphDef`, a `Lowered`, an `Exported` or an `ExportedProgram`.

    Of a GraphDef, the part between `input_arrays` and `output_arrays` is read, for inputs of the
    `input_shapes`. Of a SavedModel, the graph with the `tags` is read, with these `signatures`.
    """
    selection = Selection(input_arrays, output_arrays, input_shapes, tags, signatures)
    if isinstance(source, (str, os.PathLike)):
        path = os.fsdecode(source)
        if "\n" in path or "\0" in path:
            raise Error("load takes a path; for MLIR text, use parse")
        module = read_module(read_source(path, selection))
        module.left_out = "the whole model" if selection.given else ""
        return module
    if hasattr(source, "as_graph_def"):
        source = source.as_graph_def()
    if type(source).__name__ == "GraphDef":
        source = cast(Any, source).SerializeToString()
    if isinstance(source, (bytes, bytearray)):
        if not source:
            raise Error("there is no model to load: the bytes or the GraphDef are empty")
        return read_module(decode_bytes(bytes(source), "<bytes>", selection))
    selection.allow()
    if hasattr(source, "function_def") and hasattr(source, "graph"):
        from skerry.formats.tensorflow.concrete_functions import load_concrete_function

        with GcPause():
            return load_concrete_function(source)
    if type(source).__name__ == "ExportedProgram":
        from skerry.formats.torch.programs import read_live_program

        return read_module(read_live_program(source))
    from skerry.formats.jax.live_objects import source_of

    return read_module(source_of(source))


def read_module(source: Source, *, strict: bool = False) -> Module:
    with GcPause():
        module = parse_module(only_dump(source))
        verify(module, strict=strict)
    return module
