"""Turning the variables that are only read into constants."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf_saved_model import BOUND_INPUT, initializers
from skerry.frameworks.borrowing import borrow
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.signatures import CAPTURED, captured
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.symbols import SymbolTable
from skerry.passes.general.inline_calls import inline_calls
from skerry.passes.general.symbol_dce import symbol_dce
from skerry.passes.tf.executor.executor_to_functional import executor_to_functional
from skerry.rewrite.edits import create_constant

_EXPOSE_READS = (
    *("tf-functional-control-flow-to-regions", "inline", "tf-shape-inference", "canonicalize"),
    "tf-device-decompose-resource-ops",
)
"""After these, loops and branches read a variable by its own handle, and a gather is a read."""


def freeze_saved_model(module: Module) -> bool:
    """Make a model with one signature a plain function of its inputs, if it needs no state.

    Returns whether that was so. Otherwise `module` may be half changed.
    """
    if len(public_functions(module)) != 1:
        return False
    inline_calls(module)
    if any(op.name != "tf.NoOp" for f in initializers(module) for op in f.walk("tf.*")):
        return False
    if not all(map(_is_only_read, _handles(entry_function(module)))):
        executor_to_functional(module)
        borrow(module, "tensorflow", _EXPOSE_READS)
    entry = entry_function(module)
    attrs, handles = argument_attrs(entry), _handles(entry)
    values = bound_values(module, entry)
    for handle in handles:
        value = values.get(handle.index)
        if value is None or not _is_only_read(handle):
            return False
        for read in handle.users:
            read.replace_with(create_constant(Builder.before(read), value, TENSORFLOW))
    entry.body.erase_arguments(handles)
    kept = [entries for entries in attrs if BOUND_INPUT not in entries]
    inputs = [argument.type for argument in entry.body.arguments]
    set_signature(entry, inputs, signature_of(entry).results, kept, result_attrs(entry))
    keep_only(module, entry)
    return True


def bound_values(module: Module, function: Operation) -> dict[int, ElementsAttr]:
    """The present value of each variable or captured tensor of `function`, by its argument."""
    table, values = SymbolTable(module), {}
    for at, attrs in enumerate(argument_attrs(function)):
        reference, capture = attrs.get(BOUND_INPUT), captured(module, attrs)
        if isinstance(reference, SymbolRef) and (symbol := table.get(reference.name)):
            if isinstance(value := symbol.attrs.get("value"), ElementsAttr):
                values[at] = value
        elif capture is not None:
            from skerry.ir.arrays import from_array

            live = capture.tensor if capture.variable is None else capture.variable
            if live.dtype.is_numpy_compatible:
                values[at] = from_array(live.numpy())
        elif CAPTURED in attrs:
            raise function.error(
                "cannot be frozen without its captures: load the concrete function, not its text"
            )
    return values


def keep_only(module: Module, entry: Operation) -> None:
    """Leave a module without SavedModel semantics that has `entry` and what it calls."""
    module.set_attr("tf_saved_model.semantics", None)
    for op in module.body.ops:
        if op.dialect == "tf_saved_model":
            op.erase()
        elif op.name == "func.func":
            op.set_attr("tf_saved_model.exported_names", None)
            op.set_attr("sym_visibility", None if op is entry else StringAttr("private"))
    symbol_dce(module)


def _handles(function: Operation) -> list[Value]:
    attrs = argument_attrs(function)
    return [value for value in function.body.arguments if BOUND_INPUT in attrs[value.index]]


def _is_only_read(handle: Value) -> bool:
    return all(user.name == "tf.ReadVariableOp" for user in handle.users)
