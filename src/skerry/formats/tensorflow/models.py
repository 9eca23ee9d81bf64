"""From a module to the model that it stands for: signatures, state and a function library."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, cast

from skerry.build.builder import Builder
from skerry.dialects.tf_saved_model import (
    BOUND_INPUT,
    INDEX_PATH,
    asset_path,
    exported_names,
    has_input_order,
    initializers,
)
from skerry.frameworks.handoff import is_large, mapped_arrays
from skerry.frameworks.tensorflow.attr_values import data_type, shape_of
from skerry.frameworks.tensorflow.function_defs import Library, argument_names
from skerry.frameworks.tensorflow.graph_defs import assemble, result_names
from skerry.frameworks.tensorflow.node_names import Namer, entry_names
from skerry.frameworks.tensorflow.served_model import (
    PREDICT,
    Asset,
    Capture,
    Port,
    ServedModel,
    Signature,
    State,
    Variable,
)
from skerry.frameworks.tensorflow.signatures import CAPTURED, OUTPUT_KEY, captured
from skerry.ir.attributes import (
    TRUE,
    Attribute,
    DictAttr,
    IntegerAttr,
    StringAttr,
    SymbolRef,
    TypeAttr,
)
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, has_body, result_attrs, signature_of
from skerry.ir.python_values import to_python
from skerry.ir.symbols import symbol_name
from skerry.ir.types import Type
from skerry.passes.tf.clusters.cluster_marks import REPLICATION_INFO
from skerry.passes.tf.clusters.constant_sinking import constant_sinking
from skerry.passes.tf.clusters.dissolve_clusters import dissolve_clusters
from skerry.passes.tf.control_flow.control_flow_to_functional import control_flow_to_functional
from skerry.passes.tf.executor.break_up_islands import break_up_islands
from skerry.passes.tf.executor.executor_to_functional import executor_to_functional
from skerry.passes.tf.executor.functional_to_executor import functional_to_executor
from skerry.passes.tf.executor.graph_pruning import graph_pruning
from skerry.passes.tf.executor.islands import only_graph

TAGS = "skerry.saved_model_tags"
"""On a module: its tags, unless they are just "serve"."""
METHOD = "skerry.saved_model_method"
"""On a function: the method name of its signature, unless that is to predict."""
UNTRAINABLE = "skerry.untrainable"
"""On a global tensor: training is to leave it alone."""

TO_EXECUTOR = (
    constant_sinking,
    control_flow_to_functional,
    dissolve_clusters,
    functional_to_executor,
    break_up_islands,
)


def to_executor(module: Module) -> None:
    """`--to-executor`, which the pipeline layer cannot run for this one."""
    for function in module.functions:
        # Importing the objects of a SavedModel puts casts beside a graph, and graphs do not nest.
        if has_body(function) and only_graph(function) is None:
            graph_pruning(cast("Module", function))
            executor_to_functional(cast("Module", function))
    for cluster in module.walk("tf_device.cluster_func"):
        if REPLICATION_INFO not in cluster.attrs:
            _call_compiled(cluster)
    for step in TO_EXECUTOR:
        step(module)


def _call_compiled(cluster: Operation) -> None:
    """What `--xla-bridge` outlines is a call of a function that XLA compiles."""
    attrs: dict[str, Attribute] = {"f": cluster.attr("func", SymbolRef), "_XlaMustCompile": TRUE}
    attrs |= {"device": StringAttr(cluster.string_attr("device") or "")}
    kind, types = "tf.StatefulPartitionedCall", cluster.result_types
    cluster.replace_with(Builder.before(cluster).create(kind, cluster.operands, types, attrs))


def is_saved_model(module: Module) -> bool:
    return "tf_saved_model.semantics" in module.attrs


def served_model(
    module: Module,
    entries: Sequence[Operation],
    library: Library | None = None,
    saves_captures: bool = False,
) -> ServedModel:
    """The model whose signatures are `entries`. `module` must be in executor form.

    What a concrete function captured becomes state if `saves_captures`, and otherwise inputs.
    """
    library = Library() if library is None else library
    ops = list(filter(_is_state, module.body.ops))
    large = {op: op.attr("value", ElementsAttr) for op in ops if is_large(op.attrs.get("value"))}
    mapped = dict(zip(large, mapped_arrays(list(large.values())), strict=True))
    symbols = {symbol_name(op): _state(module, op, mapped.get(op)) for op in ops}
    captures: dict[int, State] = {}

    def signature(function: Operation) -> Signature:
        arguments: list[Port | State] = []
        for attrs, port in zip(argument_attrs(function), _inputs(function), strict=True):
            symbol, index = attrs.get(BOUND_INPUT), attrs.get(CAPTURED)
            if isinstance(symbol, SymbolRef):
                arguments.append(symbols[symbol.name])
            elif saves_captures and (capture := captured(module, attrs)) is not None:
                assert isinstance(index, IntegerAttr)
                arguments.append(captures.setdefault(index.value, _saved(module, capture, port)))
            else:
                arguments.append(port)
        names = exported_names(function) or [symbol_name(function) or ""]
        must_compile = bool(function.int_attr("tf._XlaMustCompile"))
        method = function.string_attr(METHOD) or PREDICT
        name = library.add(function)
        outputs, is_ordered = _outputs(function), has_input_order(function)
        return Signature(names, name, arguments, outputs, must_compile, method, is_ordered)

    model = ServedModel(signatures=[signature(function) for function in entries])
    model.initializers = [signature(function) for function in initializers(module)]
    model.state = [*symbols.values(), *captures.values()]
    model.tags = module.attributes.get(TAGS, model.tags)
    model.graph = assemble(module, library)
    model.require_room()
    return model


def _is_state(op: Operation) -> bool:
    return op.name in ("tf_saved_model.global_tensor", "tf_saved_model.asset")


def _state(module: Module, op: Operation, mapped: Any) -> State:
    from skerry.ir.arrays import to_array

    name = (exported_names(op) or [symbol_name(op) or ""])[0]
    if op.name == "tf_saved_model.asset":
        path = asset_path(module, op)
        if not os.path.exists(path):
            raise op.error(f"names the file '{path}', which does not exist")
        return Asset(name, os.path.abspath(path))
    value, type = op.attrs.get("value"), op.attr("type", TypeAttr).value
    if not isinstance(value, ElementsAttr):
        raise op.error("has no value")
    try:
        stored = to_array(value) if mapped is None else mapped
    except Error as error:
        raise op.error(f"cannot be given to TensorFlow: {error.diagnostics[0].message}") from None
    is_trainable = "is_mutable" in op.attrs and UNTRAINABLE not in op.attrs
    return Variable(name, stored, data_type(type), shape_of(type), is_trainable)


def _saved(module: Module, capture: Capture, port: Port) -> State:
    from skerry.frameworks.tensorflow.worker.snapshots import snapshot

    # A lookup takes keys and a default, and the other ops take keys and values.
    writes = ("tf.LookupTableInsertV2", "tf.LookupTableImportV2")
    accesses = module.walk("tf.LookupTableFindV2", *writes)
    dtypes = {(data_type(op.operands[1].type), data_type(op.operands[2].type)) for op in accesses}
    writes_tables = any(module.walk("tf.LookupTableRemoveV2", *writes))
    return snapshot(capture, port.key, sorted(dtypes), writes_tables)


def _inputs(function: Operation) -> list[Port]:
    tensors, feeds = argument_names(function), entry_names(function, "inputs")
    attrs = argument_attrs(function)
    if len(feeds) == sum(BOUND_INPUT not in entries for entries in attrs):
        tensors[: len(feeds)] = feeds
    return _ports(function, signature_of(function).inputs, attrs, tensors, "input")


def _outputs(function: Operation) -> list[Port]:
    types, attrs = signature_of(function).results, result_attrs(function)
    return _ports(function, types, attrs, result_names(function), "output")


def _ports(
    function: Operation, types: Sequence[Type], attrs: list[DictAttr], names: list[str], stem: str
) -> list[Port]:
    """Keys are those of the signature, or else what `tf.saved_model.save` would choose."""
    ports, namer = [], Namer()
    for index, (type, entries, name) in enumerate(zip(types, attrs, names, strict=True)):
        path = entries.get(INDEX_PATH)
        steps = [] if path is None else to_python(path)
        given = entries.get(OUTPUT_KEY) or entries.get("tf._user_specified_name")
        if len(steps) == 1 and isinstance(steps[0], str):
            key = steps[0]
        elif isinstance(given, StringAttr):
            key = given.value
        else:
            is_graph = symbol_name(function) == "main" or stem == "input"
            key = name.removesuffix(":0") if is_graph else f"{stem}_{index}"
        key = namer.unique(key) if key in namer.taken else key
        namer.taken.add(key)
        try:
            ports.append(Port(key, name, data_type(type), shape_of(type)))
        except Error as error:
            raise function.error(f"cannot be exported: {error.diagnostics[0].message}") from None
    return ports
