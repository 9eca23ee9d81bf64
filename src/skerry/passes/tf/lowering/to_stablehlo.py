"""Lowering a TensorFlow program to StableHLO, with the passes of TensorFlow's wheel."""

from __future__ import annotations

import re
import warnings

from skerry.build.builder import Builder
from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import STRING
from skerry.dialects.tf_saved_model import BOUND_INPUT, INDEX_PATH, UNORDERED, has_input_order
from skerry.frameworks import extras
from skerry.frameworks.borrowing import borrow
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.node_names import node_name
from skerry.frameworks.tensorflow.signatures import (
    CAPTURED,
    OUTPUT_KEY,
    is_tensorflow,
    parse_shapes,
    sort_signature,
)
from skerry.ir.attributes import UNIT, ArrayAttr, DictAttr, StringAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning, clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.roles import is_resource
from skerry.ir.symbols import SymbolTable, replace_symbol_references, symbol_name
from skerry.ir.types import TensorType, are_shapes_compatible, element_type, held_type, tensor_type
from skerry.passes.tf.clusters.dissolve_clusters import dissolve_clusters
from skerry.passes.tf.executor.executor_to_functional import executor_to_functional
from skerry.passes.tf.executor.feeds_and_fetches import expose_default_ends
from skerry.passes.tf.lowering.freezing import bound_values, keep_only
from skerry.passes.tf.lowering.saved_values import HIDING_OPS, uncover_saved_values
from skerry.passes.tf.lowering.scatters import decompose_scatters
from skerry.passes.tf.lowering.tensor_arrays import decompose_tensor_arrays
from skerry.rewrite.edits import create_constant, without

_SIMPLIFY = ("tf-shape-inference", "canonicalize")
_LEGALIZE = "xla-legalize-tf{device-type=XLA_CPU_JIT use-tf2xla-fallback=true}"
# Shapes decide constants and constants decide shapes, so each takes several turns.
_INFER = (
    *("tf-functional-control-flow-to-regions", "inline", "tf-drop-while-shape-invariant"),
    *("canonicalize", "sccp", "tf-guarantee-all-funcs-one-use", *_SIMPLIFY, "sccp", *_SIMPLIFY),
)
_REMOVE_STATE = (
    *("tf-region-control-flow-to-functional", "tf-shape-inference"),
    *("tf-tensor-list-ops-decomposition", "tf-device-decompose-resource-ops"),
    *("tf-promote-resources-to-args", "symbol-dce"),
)
_LOWER = (
    *("tf-shape-inference", "tf-functional-control-flow-to-regions", "inline", *_SIMPLIFY),
    *("tf-shape-inference", _LEGALIZE, "canonicalize", "tf-shape-inference", _LEGALIZE),
    *("canonicalize", "symbol-dce"),
)
_FINISH = ("hlo-legalize-to-stablehlo",)
_LOWERED = ("stablehlo", "chlo", "func")
_SHAPE_DIALECTS = ("shape", "tensor", "arith")
_UPDATED = "tf.aliasing_output"
_NAME = "tf._user_specified_name"
_CHECKS = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2")
_SIZED_BY_VALUES = ("tf.Unique*", "tf.Where", "tf.DynamicPartition", "tf.ListDiff")
_MOST_LISTED = 20


@declares(Contract(judged_by="running"))
def to_stablehlo(
    module: Module, *, function: str = "", freeze: bool = False, input_shapes: str = ""
) -> None:
    """Lower a TensorFlow function, GraphDef or SavedModel to a StableHLO `@main`.

    Its arguments are the inputs, then the captured values in order, with a variable as its value.
    Its results are the function's, then the new values of the variables that it updates; such a
    variable's `tf.aliasing_output` says which result is its own. Ops that have no form in
    StableHLO are an error that names their nodes. This needs the `tensorflow` extra.

    `function` is the function or signature; the default is `main`, `serving_default` or the only
    public one. `freeze` makes constants of captured tensors and of variables that are only read.
    `input-shapes` fixes the shapes of the inputs, as in `1,224,224,3:1,10`.
    """
    if not is_tensorflow(module):
        return
    extras.require("tensorflow", "lower to StableHLO")
    entry = entry_function(module, function or None)
    sort_signature(entry)
    is_ordered = has_input_order(entry)
    values = bound_values(module, entry) if freeze else {}
    _isolate(module, entry)
    if input_shapes:
        _set_input_shapes(entry, input_shapes)
    checks = [
        op.diagnostic(f"{_described(op)} checks nothing on XLA", "warning")
        for op in module.walk(*_CHECKS)
    ]
    values = _freeze(entry, values)
    try:
        _lower(module, values)
    except Error as error:
        named = set(re.findall(r"tf\.\w+(?=[],])", str(error).partition(", got [")[2]))
        hopeless = [op for op in module.walk("tf.*") if _is_beyond_xla(op) or op.name in named]
        if hopeless:
            raise _not_lowered(module, hopeless) from None
        raise Error([*error.diagnostics, *_advice(module)]) from None
    left = [op for op in module.descendants() if op.dialect not in ("mhlo", *_LOWERED)]
    if not left:
        borrow(module, "tensorflow", _FINISH)
        left = [op for op in module.descendants() if op.dialect not in _LOWERED]
    if left:
        raise _not_lowered(module, left)
    _forget_tensorflow(module)
    if not is_ordered:
        entry_function(module).set_attr(UNORDERED, UNIT)
    for check in checks[:_MOST_LISTED]:
        warnings.warn(PassWarning(check), stacklevel=2)


def _lower(module: Module, values: dict[int, ElementsAttr]) -> None:
    """The wheel's passes make one trip, unless a step of ours comes between them."""
    decompose_scatters(module)
    pending: tuple[str, ...] = _INFER
    while pending and any(module.walk("tf.TensorArrayV3", *HIDING_OPS)):
        borrow(module, "tensorflow", pending)
        has_changed = decompose_tensor_arrays(module) | uncover_saved_values(module)
        pending = _INFER if has_changed else ()
    pending += _REMOVE_STATE
    if values:
        borrow(module, "tensorflow", pending)
        _freeze(entry_function(module), values)
        pending = ()
    borrow(module, "tensorflow", pending + _LOWER)


def _isolate(module: Module, entry: Operation) -> None:
    """Leave `entry` as `@main`, without graphs and clusters, and what it calls."""
    others = [f"@{symbol_name(other)}" for other in public_functions(module) if other is not entry]
    if others:
        entry.warn(f"is lowered, and these are left out: {clip(', '.join(others), 300)}")
    expose_default_ends(module, entry)
    keep_only(module, entry)
    executor_to_functional(module)
    dissolve_clusters(module)
    old = symbol_name(entry) or ""
    if old != "main":
        renamed = {old: "main", "main": SymbolTable(module).unique_name("main")}
        for op in module.descendants():
            replace_symbol_references(
                op, lambda r: SymbolRef(renamed.get(r.path[0], r.path[0]), *r.path[1:])
            )
        for function in module.functions:
            name = symbol_name(function) or ""
            function.set_attr("sym_name", StringAttr(renamed.get(name, name)))
    type = signature_of(entry)
    inputs = [_with_key(attrs, _NAME) for attrs in argument_attrs(entry)]
    results = [_with_key(attrs, OUTPUT_KEY) for attrs in result_attrs(entry)]
    set_signature(entry, type.inputs, type.results, inputs, results)
    entry.set_attr("tf.entry_function", None)


def _with_key(attrs: DictAttr, name: str) -> DictAttr:
    """TensorFlow takes the attributes of a SavedModel only in one, so keys and bindings move."""
    kept = {key: value for key, value in attrs.entries.items() if "saved_model" not in key}
    path, symbol = attrs.get(INDEX_PATH), attrs.get(BOUND_INPUT)
    if isinstance(path, ArrayAttr) and path.elements and isinstance(path.elements[-1], StringAttr):
        kept[name] = path.elements[-1]
    if isinstance(symbol, SymbolRef):
        kept |= {name: StringAttr(symbol.name), CAPTURED: UNIT}
    return DictAttr(kept)


def _set_input_shapes(entry: Operation, text: str) -> None:
    attrs, shapes = argument_attrs(entry), parse_shapes(text)
    inputs = [value for value in entry.body.arguments if CAPTURED not in attrs[value.index]]
    if len(shapes) != len(inputs):
        raise entry.error(f"has {len(inputs)} inputs, but input-shapes gives {len(shapes)}")
    for value, shape in zip(inputs, shapes, strict=True):
        type = tensor_type(shape, element_type(value.type))
        if not isinstance(value.type, TensorType) or not are_shapes_compatible(value.type, type):
            raise entry.error(f"takes a {value.type.text}, which cannot be a {type.text}")
        value.type = type
    types = [value.type for value in entry.body.arguments]
    set_signature(entry, types, signature_of(entry).results, attrs, result_attrs(entry))
    entry.set_attr("tf._input_shapes", None)


def _freeze(entry: Operation, values: dict[int, ElementsAttr]) -> dict[int, ElementsAttr]:
    """Make constants of those arguments that are plain values. Returns the others, renumbered."""
    body, attrs = entry.body, argument_attrs(entry)
    arguments = body.arguments
    frozen = [
        at for at in values if not is_resource(arguments[at].type) and _UPDATED not in attrs[at]
    ]
    for at in frozen:
        constant = create_constant(Builder.at_start(body), values[at], TENSORFLOW)
        arguments[at].replace_uses_with(constant)
    body.erase_arguments([arguments[at] for at in frozen])
    types = [value.type for value in body.arguments]
    results = signature_of(entry).results
    set_signature(entry, types, results, without(attrs, frozen), result_attrs(entry))
    return {arguments[at].index: value for at, value in values.items() if at not in frozen}


def _is_beyond_xla(op: Operation) -> bool:
    """Whether `op` works on strings, tables, datasets or version 1 tensor arrays."""
    if op.record.control is not None or op.name in ("tf.Const", "tf.Identity", *_CHECKS):
        return False
    has_strings = any(element_type(type) is STRING for type in op.operand_types + op.result_types)
    return has_strings or any(
        word in op.name for word in ("Table", "Dataset", "Iterator", "TensorArray")
    )


def _described(op: Operation) -> str:
    name = node_name(op)
    return f"'{op.name}' op" + (f" of the node '{name}'" if name else "")


def _not_lowered(module: Module, ops: list[Operation]) -> Error:
    """Ops of other dialects than TensorFlow's are what is left to compute sizes at run time."""
    ops = [op for op in ops if op.name not in ("tf.Const", "tf.Yield")] or ops
    found = [
        op.diagnostic(f"{_described(op)} would not lower to StableHLO")
        for op in ops
        if op.dialect not in _SHAPE_DIALECTS
    ]
    sized = {node_name(op): op for op in ops if op.dialect in _SHAPE_DIALECTS}
    for name in [name for name in sized if name] or sized:
        subject = f"the node '{name}'" if name else "this"
        problem = "would not lower to StableHLO: its sizes are not known until it runs"
        found.append(sized[name].diagnostic(f"{subject} {problem}"))
    if len(found) > _MOST_LISTED:
        more = f"{len(found) - _MOST_LISTED} more would not"
        found[_MOST_LISTED:] = [Diagnostic(more, severity="note")]
    return Error([*found, *_advice(module)])


def _advice(module: Module) -> list[Diagnostic]:
    notes = []
    inputs = signature_of(entry_function(module)).inputs
    types = [held_type(type) or type for type in inputs if held_type(type) or not is_resource(type)]
    if any(isinstance(type, TensorType) and type.element_count is None for type in types):
        notes.append("some sizes are unknown: fix them with --to-stablehlo=input-shapes=1,28,28")
    if sized := [_described(op) for op in module.walk(*_SIZED_BY_VALUES)][:3]:
        notes += [f"the size that the {op} gives is not known until it runs" for op in sized]
    elif any(module.walk("tf.EmptyTensorList")):
        notes.append("the gradient of a loop needs maximum_iterations, and no loop around it")
    return [Diagnostic(note, severity="note") for note in notes]


def _forget_tensorflow(module: Module) -> None:
    """Drop the attributes that spoke to TensorFlow. XLA cannot even read some of them."""
    for function in module.functions:
        type = signature_of(function)
        inputs, results = argument_attrs(function), result_attrs(function)
        set_signature(
            function, type.inputs, type.results, [*map(_own, inputs)], [*map(_own, results)]
        )
    for op in (module, *module.descendants()):
        if (attrs := _own(op.attrs)) is not op.attrs:
            op.attrs = attrs
    module.captures = ()


def _own(attrs: DictAttr) -> DictAttr:
    foreign = ("tf.", "_", "skerry.saved_model", "allow_soft_placement")
    names = [name for name in attrs.entries if name.startswith(foreign) or name == "device"]
    dropped = [name for name in names if name not in (_UPDATED, _NAME, OUTPUT_KEY)]
    return attrs.updated(dict.fromkeys(dropped)) if dropped else attrs
