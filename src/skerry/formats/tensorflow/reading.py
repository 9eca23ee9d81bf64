"""GraphDefs and SavedModels as MLIR text, by way of TensorFlow's importer."""

from __future__ import annotations

import os
import warnings
from typing import BinaryIO

from skerry.build.builder import Builder
from skerry.dialects.tf.tf_type import Shape
from skerry.dialects.tf_saved_model import FOLDER, exported_names
from skerry.formats.names import DECODED
from skerry.formats.selection import Names, Selection
from skerry.formats.tensorflow.models import METHOD, TAGS, UNTRAINABLE
from skerry.formats.tensorflow.origins import Origin
from skerry.frameworks.client import ask
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.handoff import (
    Buffers,
    Extent,
    PackedModule,
    placeholder,
    unpacked_source,
)
from skerry.frameworks.tensorflow.served_model import (
    PREDICT,
    WEIGHT_NUMBER,
    ImportedGraph,
    ImportedModel,
)
from skerry.frameworks.tensorflow.signatures import parse_shapes, sort_signature
from skerry.ir.attributes import UNIT, DictAttr
from skerry.ir.buffer_file import shared
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, PassWarning
from skerry.ir.elements import ElementsAttr
from skerry.ir.gc_pause import GcPause
from skerry.ir.locations import Location, Source
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import symbol_name
from skerry.ir.types import element_type, tensor_type
from skerry.passes.tf.executor.feeds_and_fetches import expose, set_fetches
from skerry.passes.tf.executor.islands import only_graph
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_module
from skerry.syntax.printer import to_text

_SIDE = "skerry.frameworks.tensorflow.worker"


def graph_source(file: BinaryIO, name: str, is_text: bool, selection: Selection) -> Source:
    selection.allow("input_arrays", "output_arrays", "input_shapes")
    inputs, outputs = _names(selection.input_arrays), _names(selection.output_arrays)
    shapes = [] if selection.input_shapes is None else parse_shapes(selection.input_shapes)
    function, task = f"{_SIDE}.importing:import_graph_file", f"read the GraphDef in '{name}'"
    graph: ImportedGraph = ask(
        "tensorflow", function, shared(file), is_text, inputs, outputs, shapes, task=task
    )
    _tell(name, graph.notes)
    if not (graph.has_end or inputs or outputs or shapes or graph.weights):
        return Source(f"{name}{DECODED}", graph.text)
    with GcPause():
        module = parse_module(Source(name, graph.text))
        for op in module.walk("tf.Placeholder"):
            if (number := op.int_attr(WEIGHT_NUMBER)) is not None and graph.weights:
                _make_constant(op, number, graph.weights[number][1])
        if graph.has_end:
            _remove_end(module)
        if inputs or outputs or shapes:
            expose(entry_function(module), graph.feeds, outputs)
        buffers = Buffers(tuple(extent for extent, _ in graph.weights))
        packed = PackedModule(to_bytes(_printed(module)), buffers)
    return unpacked_source(f"{name}{DECODED}", packed)


def _make_constant(op: Operation, number: int, shape: Shape) -> None:
    """Replace the placeholder `op` by the constant that will get the weight with this `number`."""
    value = placeholder(tensor_type(shape, element_type(op.result.type)), number)
    attrs = op.attrs.updated({WEIGHT_NUMBER: None, "dtype": None, "shape": None, "value": value})
    assert op.parent is not None
    for part in (op.parent, *op.parent.body.ops):  # Its island has the same location.
        part.location = _as_constant(part.location)
    op.replace_with(Builder.before(op).create("tf.Const", [], op.result_types, attrs))


def _as_constant(location: Location) -> Location:
    """The location of a node starts with its kind of op."""
    pieces = tuple('"Const:"' if piece == '"Placeholder:"' else piece for piece in location.pieces)
    return Location(pieces, tuple(map(_as_constant, location.children)))


def saved_model_source(folder: str, selection: Selection) -> Source:
    selection.allow("tags", "signatures")
    source, notes = import_saved_model(folder, _names(selection.tags), _names(selection.signatures))
    _tell(folder, notes)
    return source


def import_saved_model(
    folder: str, tags: list[str], signatures: list[str]
) -> tuple[Source, list[str]]:
    """The text, whose convention is its `Origin`, and what its reader should be told."""
    function, task = (
        f"{_SIDE}.saved_models:import_saved_model",
        f"read the SavedModel in '{folder}'",
    )
    model: ImportedModel = ask("tensorflow", function, folder, tags, signatures, task=task)
    origin = Origin.of_folder(folder, model.tags, signatures)
    with GcPause():
        module = parse_module(Source(folder, model.text))
        if model.has_end:
            _remove_end(module)
        for entry in filter(exported_names, module.functions):
            signature = exported_names(entry)[0]
            sort_signature(entry, (model.orders or {}).get(signature))
            method = (model.methods or {}).get(signature)
            if method and method != PREDICT:
                entry.attributes[METHOD] = method
        untrainable = set(model.untrainable)
        weights, extents = model.weights or {}, list[Extent]()
        for op in module.walk("tf_saved_model.global_tensor"):
            if (name := symbol_name(op)) in untrainable:
                op.set_attr(UNTRAINABLE, UNIT)
            if name in weights:
                op.set_attr("value", placeholder(op.attr("value", ElementsAttr).type, len(extents)))
                extents.append(weights[name])
        has_assets = any(op.name == "tf_saved_model.asset" for op in module.body.ops)
        if has_assets:
            module.attributes[FOLDER] = os.path.abspath(folder)
        if model.tags != ["serve"]:
            module.attributes[TAGS] = model.tags
        origin.mark(module)
        packed = PackedModule(to_bytes(_printed(module)), Buffers(tuple(extents)))
    source = unpacked_source(f"{folder}{DECODED}", packed)
    source.convention = origin
    return source, model.notes


def _names(given: Names) -> list[str]:
    names = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in names if name.strip()]


def _tell(name: str, notes: list[str]) -> None:
    for note in notes:
        warn(f"'{name}': {note}")


def warn(message: str) -> None:
    warnings.warn(PassWarning(Diagnostic(message, severity="warning")), stacklevel=2)


def _printed(module: Module) -> str:
    return to_text(module, PrintOptions(debug_info=True))


def _remove_end(module: Module) -> None:
    """Undo what made a graph pose as a SavedModel."""
    main = entry_function(module)
    graph = only_graph(main)
    assert graph is not None
    end = graph.body.terminator.operands[0].op
    set_fetches(main, [])
    assert end is not None
    end.erase()
    for op in module.body.ops:
        if op.dialect == "tf_saved_model":
            op.erase()
    main.attrs = main.attrs.updated(
        {"tf.entry_function": None, "tf_saved_model.exported_names": None}
    )
    module.attrs = DictAttr(
        {k: v for k, v in module.attrs.entries.items() if "saved_model" not in k}
    )
