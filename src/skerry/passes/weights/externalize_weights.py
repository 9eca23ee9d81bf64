"""`--externalize-weights`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Final

from skerry import files
from skerry.analysis.calls import CallGraph
from skerry.analysis.cheap_constants import gives_shape
from skerry.checker.contract import declares
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, ElementsAttr, ResourceAttr
from skerry.ir.functions import (
    argument_attrs,
    enclosing_function,
    result_attrs,
    set_signature,
    signature_of,
)
from skerry.ir.layer_names import layer_name
from skerry.ir.records import CONSTANT
from skerry.passes.weights.embed_weights import moves_weights, put_back
from skerry.passes.weights.weights_file import (
    CONSTANT_OP,
    DIGEST,
    WEIGHT,
    WEIGHTS_FILE,
    NewWeights,
    functions_with_weights,
    rename_feeds,
    source_of,
)
from skerry.rewrite.lifting import ConstantLifting

_EXPORTED: Final = "tf_saved_model.exported_names"


@declares(moves_weights)
@files.uses(files.claim, files.WEIGHTS)
def externalize_weights(module: Module, *, file: str = "", min_elements: int = 100) -> None:
    """Move large constants to a safetensors file, and make them named arguments.

    Write it as `--externalize-weights=FILE.safetensors`. Each constant of at least `min-elements`
    that is not one number repeated becomes a last argument of its function, and of all that call
    it. Its `skerry.weight` is its name in the `file`: its layer name, or else `weight_N`. Its
    `skerry.sha256` ties it to those values. `--embed-weights` is the way back. The file is written
    when the whole command has succeeded, and not at all if no constant moves. docs/files.md says
    when it may replace an existing file.

    Constants that give a shape stay in the module. So, with a warning, do those that no argument
    can reach: in a `shard_map`, a decomposition, a recursive function, or a function that a
    functional loop or conditional runs.
    """
    if not file:
        raise Error("name the file for the weights: --externalize-weights=FILE.safetensors")
    if file.endswith((".mlir", ".mlirbc", ".mlir.gz", ".pb", ".pbtxt")):
        raise Error(f"'{file}' is a module's name: call the file of weights NAME.safetensors")
    if marked := functions_with_weights(module):
        raise marked[0].error("already takes weights from a file: run --embed-weights first")
    lifting, weights = ConstantLifting(CallGraph(module)), []
    for op in module.descendants():
        if _is_large(op, min_elements) and not gives_shape(op.result):
            if lifting.can_lift(op):
                weights.append(op)
            else:
                op.warn("stays in the module: no argument of an entry function can reach it")
    if not weights:
        files.claim(file, files.WEIGHTS)
        return
    with files.transaction() as outputs:
        stored = outputs.gather(file, files.WEIGHTS, partial(NewWeights, file))
        names: dict[Operation, str] = {}
        values: dict[str, ElementsAttr] = {}
        for number, op in enumerate(weights):
            layer, value = layer_name(op), op.attr("value", ElementsAttr)
            stem = layer if layer and layer.isprintable() else f"weight_{number}"
            names[op] = stored.add(stem, value, taken=values)
            values[names[op]] = value
        lifting.lift(weights, partial(_add_arguments, names=names, digests=stored.digests))
        module.set_attr(WEIGHTS_FILE, StringAttr(os.path.basename(file)))
        if source := source_of(module):
            source.weights_file = os.path.abspath(file)
        outputs.on_discard(lambda: _restore(module, values))


def _restore(module: Module, values: Mapping[str, ElementsAttr]) -> None:
    """No file will have the weights, so the caller's module must have them again."""
    with suppress(Exception):  # The pass that failed may have left the module in any state.
        put_back(module, lambda function, index, name: values[name])


def _is_large(op: Operation, min_elements: int) -> bool:
    value = op.attrs.get("value")
    if not op.record.has(CONSTANT) or not isinstance(value, (DenseAttr, ResourceAttr)):
        return False
    has_data = not value.is_splat if isinstance(value, DenseAttr) else not value.is_elided
    return has_data and value.type is op.result.type and value.count >= max(min_elements, 1)


def _add_arguments(
    function: Operation,
    weights: list[Operation],
    names: dict[Operation, str],
    digests: Mapping[str, str],
) -> list[Value]:
    signature, marks = signature_of(function), argument_attrs(function)
    for op in weights:
        mark: dict[str, Attribute] = {WEIGHT: StringAttr(names[op])}
        mark[DIGEST] = StringAttr(digests[names[op]])
        if enclosing_function(op) is function:
            others = op.attrs.updated({"value": None})
            origin: dict[str, Attribute] = {"op": StringAttr(op.name)}
            mark[CONSTANT_OP] = DictAttr(
                origin | {"attributes": others} if others.entries else origin
            )
        if _EXPORTED in function.attrs:
            mark["tf_saved_model.index_path"] = ArrayAttr([StringAttr(names[op])])
        marks.append(DictAttr(mark))
    types = [op.attr("value", ElementsAttr).type for op in weights]
    rename_feeds(function, len(signature.inputs), set(), [names[op] for op in weights])
    inputs = [*signature.inputs, *types]
    set_signature(function, inputs, signature.results, marks, result_attrs(function))
    body = function.body
    arguments = dict(zip(weights, body.add_arguments(types), strict=True))
    located = {arguments[op]: op.location for op in weights if op.written_location is not None}
    body.argument_locations = {**(body.argument_locations or {}), **located}
    return list(arguments.values())
