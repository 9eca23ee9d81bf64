"""`--embed-weights`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from skerry import files
from skerry.build.builder import Builder
from skerry.checker.contract import Contract, SignatureChange, declares
from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import STANDARD, dialect_of
from skerry.ir.elements import DenseAttr, ElementsAttr
from skerry.ir.functions import argument_attrs
from skerry.ir.locations import resolve_location
from skerry.ir.nodes import is_island
from skerry.ir.records import CONSTANT, record_for
from skerry.passes.weights.weights_file import (
    CONSTANT_OP,
    DIGEST,
    WEIGHT,
    WEIGHTS_FILE,
    WeightsFile,
    functions_with_weights,
    named_weights_file,
    rename_feeds,
    source_of,
    weight_arguments,
)
from skerry.rewrite.edits import change_signature, drop_operands
from skerry.rewrite.rewriter import Rewriter


def moves_weights(file: str = "", swap: bool = False, **others: object) -> Contract:
    """The contract of both passes: the two modules are compared with their weights inside."""
    undo = partial(_embed_all, file=file, swap=swap)
    return Contract(
        signature=SignatureChange("may move weights between constants and arguments", undo)
    )


@declares(moves_weights)
@files.uses(files.note_input, files.WEIGHTS)
def embed_weights(module: Module, *, file: str = "", swap: bool = False) -> None:
    """Turn the arguments that `--externalize-weights` made back into constants.

    Write it as `--embed-weights=FILE.safetensors`. Without a `file`, it takes the one that the
    module names, from beside the input or else from the current folder. A weight that the file
    lacks, or has with another shape or dtype, is an error. So is one with other values than those
    that were taken out, unless `swap` is on: `--embed-weights='file=tuned.safetensors swap'`.
    If the module has its weights inside, `swap` is an error, and so is a `file` with tensors.
    """
    if not functions_with_weights(module) and not _is_beside_weights(module):
        with files.transaction() as current:
            is_output = bool(file) and current.has_noted(file, files.WEIGHTS, is_output=True)
        if swap or (file and not is_output and WeightsFile(file).names):
            raise Error(
                "there are no weights to swap: the module takes none from a file. "
                "Run --externalize-weights first, and swap them in the module that it writes"
            )
    _embed_all(module, file, swap)


def _is_beside_weights(module: Module) -> bool:
    """Whether `module` is empty, or a part of a split input of which another part takes weights."""
    source = source_of(module)
    if source is None:
        return not module.body.ops
    whole = source.whole
    return whole is not None and WEIGHT in whole.text and WEIGHT not in source.text


def _embed_all(module: Module, file: str, swap: bool) -> None:
    functions = functions_with_weights(module)
    if not functions:
        return
    if not (file := file or named_weights_file(module)):
        raise Error("name the file with the weights: --embed-weights=FILE.safetensors")
    weights = WeightsFile(file, swap)
    # A weight is an argument of each function on the way to its use, and is read only once.
    values: dict[tuple[Operation, int], DenseAttr] = {}
    known: dict[object, DenseAttr] = {}
    for function in functions:
        marks = argument_attrs(function)
        for index, name in weight_arguments(function).items():
            key = name, marks[index].get(DIGEST), function.body.arguments[index].type
            if key not in known:
                known[key] = weights.constant(function, index, marks[index])
            values[function, index] = known[key]
    put_back(module, lambda function, index, name: values[function, index])


def put_back(module: Module, value_of: Callable[[Operation, int, str], ElementsAttr]) -> None:
    """Make a constant of each weight. `value_of` gets the function, the position and the name."""
    functions = functions_with_weights(module)
    with Rewriter(module) as rewriter:
        calls = [(call, callee) for callee in functions for call in rewriter.calls.callers(callee)]
    for call, _ in calls:
        if call.record.call is None:
            raise call.error("runs a function that takes weights, and is no plain call")
    for call, callee in calls:
        drop_operands(call, weight_arguments(callee))
    for function in functions:
        names, arguments = weight_arguments(function), function.body.arguments
        indices, marks = set(names), argument_attrs(function)
        for index in sorted(indices):
            _embed(
                function, arguments[index], value_of(function, index, names[index]), marks[index]
            )
        rename_feeds(function, len(arguments), indices, [])
        change_signature(function, drop_inputs=indices)
        function.body.erase_arguments([arguments[index] for index in indices])
    module.set_attr(WEIGHTS_FILE, None)


def _embed(function: Operation, argument: Value, value: ElementsAttr, marks: DictAttr) -> None:
    origin, users = marks.get(CONSTANT_OP), argument.users
    if origin is None and not users:
        return
    name, attrs = dialect_of(users[0]).constant if users else STANDARD.constant, NO_ATTRIBUTES
    if isinstance(origin, DictAttr):
        stated, others = origin.get("op"), origin.get("attributes")
        if isinstance(stated, StringAttr) and record_for(stated.value).has(CONSTANT):
            name, attrs = stated.value, others if isinstance(others, DictAttr) else attrs
    place = _first_place(function, users)
    constant = Builder.before(place).create(
        name, (), [argument.type], attrs.updated({"value": value})
    )
    written = (function.body.argument_locations or {}).get(argument)
    constant.written_location = resolve_location(written, function.source)
    argument.replace_uses_with(constant.result)
    if place.is_terminator and place.parent is not None and is_island(place.parent):
        # An island prints as `wraps` only if all three have one location.
        place.copy_location(constant)
        place.parent.copy_location(constant)


def _first_place(function: Operation, users: list[Operation]) -> Operation:
    """The op to put the constant before. In a graph, that must be in the island that had it."""
    block = function.body
    if users and users[0].block is not None and _is_in_one_island(users):
        block = users[0].block
    places = [user.ancestor_in(block) for user in users]
    if not users or None in places:
        return block.ops[0]
    return min(filter(None, places), key=lambda op: op.order)


def _is_in_one_island(users: list[Operation]) -> bool:
    parent = users[0].parent
    return parent is not None and is_island(parent) and all(op.parent is parent for op in users)
