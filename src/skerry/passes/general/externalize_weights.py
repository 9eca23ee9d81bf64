"""`--externalize-weights`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Final

from skerry import files
from skerry.analysis.calls import CallGraph
from skerry.analysis.constant_values import gives_shape
from skerry.checker.contract import declares
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, ElementsAttr, ResourceAttr
from skerry.ir.functions import (
    argument_attrs,
    enclosing_function,
    is_plain_function,
    result_attrs,
    set_signature,
    signature_of,
)
from skerry.ir.layer_names import layer_name
from skerry.ir.records import CONSTANT, ISOLATED
from skerry.passes.general.embed_weights import moves_weights, put_back
from skerry.passes.general.support.weight_ports import (
    CONSTANT_OP,
    DIGEST,
    WEIGHT,
    WEIGHTS_FILE,
    NewWeights,
    functions_with_weights,
    rename_feeds,
    source_of,
)
from skerry.rewrite.rewriter import Rewriter

_EXPORTED: Final = "tf_saved_model.exported_names"


@declares(moves_weights)
def externalize_weights(module: Module, *, file: str = "", min_elements: int = 100) -> None:
    """Move large constants to a safetensors file, and make them named arguments.

    Write it as `--externalize-weights=FILE.safetensors`. Each constant of at least `min-elements`
    that is not one number repeated becomes a last argument of its function, and of all that call
    it. Its `skerry.weight` is its name in the `file`: its layer name, or else `weight_N`.
    Its `skerry.sha256` ties it to those values. `--embed-weights` is the way back. The file is
    written when the whole command has succeeded, and not at all if no constant moves.

    Constants that give a shape stay. So do those that no argument can reach, with a warning: in a
    `shard_map`, a decomposition, a recursive function, or one that a functional loop or
    conditional runs.
    """
    if not file:
        raise Error("name the file for the weights: --externalize-weights=FILE.safetensors")
    if file.endswith((".mlir", ".mlirbc", ".mlir.gz", ".pb", ".pbtxt")):
        raise Error(f"'{file}' is a module's name: call the file of weights NAME.safetensors")
    if marked := functions_with_weights(module):
        raise marked[0].error("already takes weights from a file: run --embed-weights first")
    with Rewriter(module) as rewriter:
        calls = rewriter.calls
        own = _movable_weights(module, calls, min_elements)
        callers = {function: calls.callers(function) for function in _reaching(own, calls)}
    if not own:
        files.claim(file, files.WEIGHTS)
        return
    with files.transaction() as outputs:
        stored = outputs.gather(file, files.WEIGHTS, NewWeights)
        names: dict[Operation, str] = {}
        values: dict[str, ElementsAttr] = {}
        for number, op in enumerate([op for ops in own.values() for op in ops]):
            layer, value = layer_name(op), op.attr("value", ElementsAttr)
            stem = layer if layer and layer.isprintable() else f"weight_{number}"
            names[op] = stored.add(stem, value, taken=values)
            values[names[op]] = value
        _make_arguments(own, callers, names, stored.digests)
        module.set_attr(WEIGHTS_FILE, StringAttr(os.path.basename(file)))
        if source := source_of(module):
            source.weights_file = os.path.abspath(file)
        outputs.on_discard(lambda: _restore(module, values))


def _restore(module: Module, values: Mapping[str, ElementsAttr]) -> None:
    """No file will have the weights, so the caller's module must have them again."""
    with suppress(Exception):  # The pass that failed may have left the module in any state.
        put_back(module, lambda function, index, name: values[name])


def _make_arguments(
    own: dict[Operation, list[Operation]],
    callers: Mapping[Operation, Sequence[Operation]],
    names: dict[Operation, str],
    digests: Mapping[str, str],
) -> None:
    passed: dict[Operation, list[tuple[Operation, list[Operation]]]] = {}
    for function, users in callers.items():
        inner = passed.get(function, [])
        wanted = [*own.get(function, ()), *[op for _, weights in inner for op in weights]]
        arguments = _add_arguments(function, list(dict.fromkeys(wanted)), names, digests)
        for call, weights in inner:
            call.set_operands([*call.operands, *[arguments[op] for op in weights]])
        for call in users:
            caller = enclosing_function(call)
            assert caller is not None
            passed.setdefault(caller, []).append((call, list(arguments)))
        for op in own.get(function, ()):
            op.result.replace_uses_with(arguments[op])
    for op in names:
        op.erase()


def _movable_weights(
    module: Module, calls: CallGraph, min_elements: int
) -> dict[Operation, list[Operation]]:
    """For each function, its large constants."""
    extensible: dict[Operation, bool] = {}

    def can_get_argument(op: Operation) -> bool:
        function = op.parent
        while function is not None and not function.record.has(ISOLATED):
            function = function.parent
        if function is None or not is_plain_function(function) or calls.is_recursive(function):
            return False
        if function not in extensible:
            is_bound = any("tf_saved_model.bound_input" in arg for arg in argument_attrs(function))
            extensible[function] = not is_bound and all(
                _is_plain_call(call) and can_get_argument(call) for call in calls.callers(function)
            )
        return extensible[function]

    found: dict[Operation, list[Operation]] = {}
    for op in module.descendants():
        if _is_large(op, min_elements) and not gives_shape(op.result):
            function = enclosing_function(op)
            if function is not None and can_get_argument(op):
                found.setdefault(function, []).append(op)
            else:
                op.warn("stays in the module: no argument of an entry function can reach it")
    return found


def _is_large(op: Operation, min_elements: int) -> bool:
    value = op.attrs.get("value")
    if not op.record.has(CONSTANT) or not isinstance(value, (DenseAttr, ResourceAttr)):
        return False
    has_data = not value.is_splat if isinstance(value, DenseAttr) else not value.is_elided
    return has_data and value.type is op.result.type and value.count >= max(min_elements, 1)


def _is_plain_call(op: Operation) -> bool:
    return op.record.call is not None and op.record.call.inlinable and "arg_attrs" not in op.attrs


def _reaching(own: dict[Operation, list[Operation]], calls: CallGraph) -> list[Operation]:
    """The functions with weights and all that call them, callees first."""
    done: dict[Operation, None] = {}

    def visit(function: Operation) -> None:
        if function not in done:
            for caller in map(enclosing_function, calls.callers(function)):
                if caller is not None:
                    visit(caller)
            done[function] = None

    for function in own:
        visit(function)
    return list(reversed(done))


def _add_arguments(
    function: Operation,
    weights: list[Operation],
    names: dict[Operation, str],
    digests: Mapping[str, str],
) -> dict[Operation, Value]:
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
    return arguments
