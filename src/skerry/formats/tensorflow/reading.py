"""GraphDefs and SavedModels as MLIR text, by way of TensorFlow's importer."""

from __future__ import annotations

import os
import warnings

from skerry.dialects.tf_saved_model import INDEX_PATH, exported_names
from skerry.formats.selection import Names, Selection
from skerry.formats.tensorflow.models import FOLDER, TAGS
from skerry.frameworks.client import ask
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.node_names import entry_names, natural_order
from skerry.frameworks.served_model import ImportedGraph, ImportedModel
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, PassWarning
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.heavy_work import HeavyWork
from skerry.ir.locations import Source
from skerry.ir.python_values import to_python
from skerry.passes.tf.entry_points import expose, parse_shapes, set_fetches
from skerry.passes.tf.executor.islands import only_graph
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_module
from skerry.syntax.printer import to_text

_SIDE = "skerry.frameworks.tensorflow_side"


def graph_text(data: bytes, name: str, is_text: bool, selection: Selection) -> str:
    selection.allow("input_arrays", "output_arrays", "input_shapes")
    inputs, outputs = _names(selection.input_arrays), _names(selection.output_arrays)
    shapes = [] if selection.input_shapes is None else parse_shapes(selection.input_shapes)
    function, task = f"{_SIDE}.importing:import_graph", f"read the GraphDef in '{name}'"
    graph: ImportedGraph = ask(
        "tensorflow", function, data, is_text, inputs, outputs, shapes, task=task
    )
    _tell(name, graph.notes)
    if not (graph.has_end or inputs or outputs or shapes):
        return graph.text
    with HeavyWork():
        module = parse_module(Source(name, graph.text))
        if graph.has_end:
            _remove_end(module)
        if inputs or outputs or shapes:
            expose(entry_function(module), graph.feeds, outputs)
        return _printed(module)


def saved_model_text(folder: str, selection: Selection) -> str:
    selection.allow("tags", "signatures")
    tags, signatures = _names(selection.tags), _names(selection.signatures)
    function, task = (
        f"{_SIDE}.saved_models:import_saved_model",
        f"read the SavedModel in '{folder}'",
    )
    model: ImportedModel = ask("tensorflow", function, folder, tags, signatures, task=task)
    _tell(folder, model.notes)
    with HeavyWork():
        module = parse_module(Source(folder, model.text))
        if model.has_end:
            _remove_end(module)
        for entry in filter(exported_names, module.functions):
            _sort_signature(entry)
        has_assets = any(op.name == "tf_saved_model.asset" for op in module.body.ops)
        if has_assets or os.path.isdir(os.path.join(folder, "assets.extra")):
            module.attributes[FOLDER] = os.path.abspath(folder)
        if model.tags != ["serve"]:
            module.attributes[TAGS] = model.tags
        return _printed(module)


def _names(given: Names) -> list[str]:
    names = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in names if name.strip()]


def _tell(name: str, notes: list[str]) -> None:
    for note in notes:
        warnings.warn(
            PassWarning(Diagnostic(f"'{name}': {note}", severity="warning")), stacklevel=2
        )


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


def _sort_signature(function: Operation) -> None:
    """Put inputs and outputs in the order of their keys. The importer's is that of their hashes."""
    inputs, outputs = argument_attrs(function), result_attrs(function)
    arguments, results = _key_order(inputs), _key_order(outputs)
    body, type = function.body, signature_of(function)
    if arguments != sorted(arguments):
        old = body.arguments
        for at, new in zip(
            arguments, body.add_arguments([old[at].type for at in arguments]), strict=True
        ):
            old[at].replace_uses_with(new)
        body.erase_arguments(old)
    body.terminator.set_operands([body.terminator.operands[at] for at in results])
    set_signature(
        function,
        [type.inputs[at] for at in arguments],
        [type.results[at] for at in results],
        [inputs[at] for at in arguments],
        [outputs[at] for at in results],
    )
    entry = function.attrs.get("tf.entry_function")
    for which, order in (("inputs", arguments), ("outputs", results)):
        if isinstance(entry, DictAttr) and (names := entry_names(function, which)):
            listed = ",".join(names[at] for at in order[: len(names)])
            entry = entry.updated({which: StringAttr(listed)})
    function.set_attr("tf.entry_function", entry)


def _key_order(attrs: list[DictAttr]) -> list[int]:
    """Only keys of a signature are sorted. Bound inputs stay last."""
    paths = [to_python(path) for entries in attrs if (path := entries.get(INDEX_PATH)) is not None]
    order = list(range(len(attrs)))
    if all(len(path) == 1 and isinstance(path[0], str) for path in paths):
        order[: len(paths)] = sorted(
            order[: len(paths)], key=lambda at: natural_order(paths[at][0])
        )
    return order
