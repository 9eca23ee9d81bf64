"""Writing a module as a GraphDef or a SavedModel."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from skerry import files
from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.dialects.tf_saved_model import FOLDER, initializers
from skerry.formats.names import SAVED_MODEL_FILES, saved_model_files
from skerry.formats.tensorflow.changes import carry_over
from skerry.formats.tensorflow.models import is_saved_model, served_model, to_executor
from skerry.formats.tensorflow.origins import Origin, copy_files, model_files, require_own_assets
from skerry.formats.tensorflow.reading import warn
from skerry.formats.tensorflow.stablehlo import wrapped
from skerry.frameworks.client import ask
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.attr_values import ELEMENT_TYPES
from skerry.frameworks.tensorflow.function_defs import may_have_effects
from skerry.frameworks.tensorflow.graph_defs import graph_def
from skerry.frameworks.tensorflow.node_names import entry_names
from skerry.frameworks.tensorflow.served_model import DONE, MisfitError, Port, ServedModel
from skerry.ir.attributes import TRUE, DictAttr, StringAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation, Region
from skerry.ir.diagnostics import Error
from skerry.ir.functions import create_function, create_return, has_body, signature_of
from skerry.ir.gc_pause import GcPause
from skerry.ir.nodes import IN_ORDER, is_island, wrapped_op
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import SymbolTable, symbol_name
from skerry.passes.tf.executor.feeds_and_fetches import expose_default_ends, lacks_fetches
from skerry.passes.tf.executor.islands import only_graph
from skerry.passes.tf.lowering.freezing import freeze_saved_model
from skerry.passes.weights.weights_file import functions_with_weights
from skerry.rewrite.rewriter import Rewriter
from skerry.syntax.protos import parse_proto

_SIDE = "skerry.frameworks.tensorflow.worker"
_LEFT_OUT = (
    "It has the module's signatures, variables and assets, and lacks the original's objects (such "
    "as `serve`), gradients, checkpoint keys, optional inputs, and other functions, variables and "
    "graphs"
)


def to_graph_def(module: Module, as_text: bool = False) -> bytes:
    """The serialized GraphDef. `module` is left as it is."""
    _require_own_weights(module, "GraphDef")
    _warn_of_python(module)
    module = wrapped(module)
    with GcPause():
        if not is_saved_model(module):
            data = _graph(module)
        elif freeze_saved_model(frozen := module.clone()):
            data = _graph(frozen)
        else:
            data = _graph_with_state(module.clone())
    if as_text:
        from google.protobuf.text_format import MessageToString

        return to_bytes(MessageToString(parse_proto("tensorflow.GraphDef", data)))
    return data


def _require_own_weights(module: Module, kind: str) -> None:
    """They would become ordinary inputs, which nothing ties to their file."""
    if marked := functions_with_weights(module):
        raise marked[0].error(
            f"takes its weights from a file, and a {kind} must hold its own: leave out "
            "--externalize-weights, or run --embed-weights first"
        )


def _warn_of_python(module: Module) -> None:
    for op in module.walk("tf.PyFunc", "tf.PyFuncStateless", "tf.EagerPyFunc"):
        op.warn("calls a Python function, which only the process that traced it has")


def _graph(module: Module) -> bytes:
    entry = entry_function(module)
    is_open = lacks_fetches(entry)
    if (
        is_open
        and only_graph(entry) is None
        and any(Effects(module).predecessors(entry.body).values())
    ):
        raise entry.error(
            "was a graph without fetches, and no longer says which effects each node waits for: "
            "read the graph again, or name its outputs when reading it (--tf-output-arrays)"
        )
    named_by_user = {
        symbol_name(function) for function in module.functions if function is not entry
    }
    must_compile = entry.int_attr("tf._XlaMustCompile")
    if must_compile or not all(map(_is_graph_of_nodes, module.functions)):
        module = module.clone()
        entry = entry_function(module)
        entry = _caller_of(module, entry) if must_compile else entry
        to_executor(module)
    new = {symbol_name(function) or "" for function in module.functions} - named_by_user
    with Rewriter(module) as rewriter:
        effects = rewriter.effects

        def has_effects(op: Operation) -> bool:
            return op.dialect == "tf" and may_have_effects(op) and not effects.is_removable(op)

        return graph_def(module, entry, (lambda op: False) if is_open else has_effects, new)


def _is_graph_of_nodes(function: Operation) -> bool:
    graph = only_graph(function) if has_body(function) else None
    if graph is None or IN_ORDER in graph.attrs:
        return False
    ops = [wrapped_op(node) for node in graph.body.ops if is_island(node)]
    return all(op is not None and op.dialect == "tf" and not op.regions for op in ops)


def _caller_of(module: Module, function: Operation) -> Operation:
    """Only a call can carry the mark that has a function compiled."""
    type = signature_of(function)
    body = Block(type.inputs)
    attrs = {"f": SymbolRef(symbol_name(function) or ""), "_XlaMustCompile": TRUE}
    kind = "tf.StatefulPartitionedCall"
    call = Builder.at_end(body).create(kind, body.arguments, type.results, attrs)
    body.append(create_return(call.results, function))
    ends = {key: StringAttr(",".join(entry_names(function, key))) for key in ("inputs", "outputs")}
    caller = create_function("main", type, Region(body), {"tf.entry_function": DictAttr(ends)})
    SymbolTable(module).insert(caller)
    return caller


def _graph_with_state(module: Module) -> bytes:
    to_executor(module)
    model = served_model(module, public_functions(module))
    reason = "state that cannot be frozen"
    if len(model.signatures) > 1:
        reason = "several signatures, so it is not frozen (see --tf-savedmodel-exported-names)"
    module.warn(f"has {reason}: run the node 'init' of the GraphDef first")
    return bytes(ask("tensorflow", f"{_SIDE}.serving:as_graph_def", model, task="write a graph"))


def write_saved_model(module: Module, folder: str, rebuild: bool = False) -> None:
    """Write a SavedModel in the place of any in `folder`. Other files there stay.

    It is the model that `module` was read from, with its changes. If there is none, or they do not
    fit it, or with `rebuild`, it is built from the module alone.
    """
    _require_replaceable(folder)
    _require_own_weights(module, "SavedModel")
    _warn_of_python(module)
    module = wrapped(module)
    task = f"write the SavedModel '{folder}'"

    def old_model(new: str) -> list[str]:
        names = saved_model_files(folder)
        names += [name for name in files.files_under(new) if name.startswith("assets.extra")]
        if os.path.isdir(os.path.join(folder, "assets")):
            names += ask(
                "tensorflow", f"{_SIDE}.serving:asset_files", os.path.abspath(folder), task=task
            )
        return names

    with files.writing_folder(folder, files.SAVED_MODEL, old_model) as new, GcPause():
        origin, losses = Origin.of_module(module), []
        original = origin.find(folder) if origin else None
        is_carried = False
        if origin and not rebuild:
            try:
                losses, is_carried = carry_over(module, origin, original, new, _graph, task), True
            except MisfitError as misfit:
                losses = [f"is built from the module alone, because {misfit}. {_LEFT_OUT}"]
        # A lowered module no longer states its origin, but its source does.
        read_from = getattr(module.source and module.source.convention, "folder", None)
        homes = original, origin and origin.folder, module.string_attr(FOLDER), read_from
        if not (origin or rebuild) and _is_among(folder, homes):
            losses = [
                f"is built from the module alone, as StableHLO and older text are. {_LEFT_OUT}"
            ]
        if losses and _is_among(folder, homes):
            raise Error(
                f"will not replace '{folder}', which the module was read from: the new model "
                f"{losses[0]}. Write it to another folder, or ask for this with "
                "--rebuild-saved-model (rebuild=True)"
            )
        if not is_carried:
            _build(module, origin, original, new, task)
        ask("tensorflow", f"{_SIDE}.carrying:write_fingerprint", new, task=task)
        for loss in losses:
            warn(f"'{folder}' {loss}")


def _is_among(folder: str, others: Iterable[str | None]) -> bool:
    is_model = any(os.path.exists(os.path.join(folder, name)) for name in SAVED_MODEL_FILES)
    return is_model and any(o and os.path.exists(o) and os.path.samefile(o, folder) for o in others)


def _build(
    module: Module, origin: Origin | None, original: str | None, new: str, task: str
) -> None:
    for name in os.listdir(new):  # what carrying over had begun
        path = os.path.join(new, name)
        shutil.rmtree(path) if os.path.isdir(path) else os.remove(path)
    require_own_assets(module, origin, task)
    model = _model_to_save(module.clone())
    ask("tensorflow", f"{_SIDE}.serving:write_saved_model", model, new, task=task)
    # Such as the requests with which TensorFlow Serving warms a model up.
    if home := original if origin else module.string_attr(FOLDER):
        copy_files(home, [n for n in model_files(home) if n.startswith("assets.extra")], new)


def _model_to_save(module: Module) -> ServedModel:
    entries = public_functions(module)
    if not entries:
        raise Error("a SavedModel needs a public function to serve, and the module has none")
    for entry in entries:
        expose_default_ends(module, entry)
    _require_values(module)
    for table in module.walk("tf.HashTableV2"):
        if table.string_attr("shared_name"):
            # Or `tf.saved_model.load` gives each function's node a table of its own.
            table.set_attr("use_node_name_sharing", TRUE)
    to_executor(module)
    model = served_model(module, entries, saves_captures=True)
    if len(entries) == 1 and not is_saved_model(module):
        model.signatures[0].names[:] = ["serving_default"]
    for entry, signature in zip(entries, model.signatures, strict=True):
        if not signature.outputs:
            entry.warn(f"has no results, so its signature gets the output '{DONE}' to fetch")
        for port in signature.arguments:
            if isinstance(port, Port) and ELEMENT_TYPES[port.dtype - 1] == "!tf_type.resource":
                raise entry.error(
                    f"takes the handle '{port.key}', and the module does not have what is behind "
                    "it: load the concrete function or a SavedModel, and not their text"
                )
    return model


def _require_values(module: Module) -> None:
    """A variable that a graph names has its value in a checkpoint, which the module lacks."""
    starts = initializers(module)
    filled = {op.string_attr("shared_name") for f in starts for op in f.walk("tf.VarHandleOp")}
    for op in module.walk("tf.VarHandleOp", "tf.VariableV2", "tf.Variable"):
        is_named = op.record.opens is None or op.record.opens(op)
        if is_named and op.string_attr("shared_name") not in filled:
            raise op.error(
                "is a variable whose value the module does not have, so the model would fail at "
                "its first call: write a GraphDef, or read a SavedModel that has a checkpoint"
            )


def _require_replaceable(folder: str) -> None:
    """A mistyped name must not strew a model among other things."""
    if folder == "-":
        raise Error("a SavedModel is a folder, and cannot go to standard output: use -o FOLDER")
    if not os.path.exists(folder):
        return
    if not os.path.isdir(folder):
        raise Error(f"cannot write the SavedModel '{folder}': it is a file")
    names = [name for name in os.listdir(folder) if not name.startswith(files.STAGING_PREFIX)]
    if names and set(SAVED_MODEL_FILES).isdisjoint(names):
        raise Error(f"will not replace '{folder}': it holds files, and is no SavedModel")
