"""Turning the variables of a SavedModel that are only read into constants."""

from __future__ import annotations

from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.symbols import SymbolTable
from skerry.passes.general.inline_calls import inline_calls
from skerry.passes.general.symbol_dce import symbol_dce
from skerry.passes.tf.entry_points import BOUND_INPUT, initializers, public_functions
from skerry.rewrite.edits import create_constant


def freeze_saved_model(module: Module) -> bool:
    """Make a model with one signature a plain function of its inputs, if it needs no state.

    Returns whether that was so. Otherwise `module` may be half changed.
    """
    entries, table = public_functions(module), SymbolTable(module)
    inline_calls(module)
    setup = [op for function in initializers(module) for op in function.walk("tf.*")]
    if len(entries) != 1:
        return False
    if any(op.name != "tf.NoOp" for op in setup):
        return False
    entry = entries[0]
    attrs = argument_attrs(entry)
    bound = [at for at, entries in enumerate(attrs) if BOUND_INPUT in entries]
    handles = [entry.body.arguments[at] for at in bound]
    for at, handle in zip(bound, handles, strict=True):
        reference = attrs[at].get(BOUND_INPUT)
        variable = table.get(reference.name) if isinstance(reference, SymbolRef) else None
        value = variable.attrs.get("value") if variable else None
        if not isinstance(value, ElementsAttr) or not _is_only_read(handle):
            return False
        for read in handle.users:
            read.replace_with(create_constant(Builder.before(read), value, TENSORFLOW))
    entry.body.erase_arguments(handles)
    kept = [entries for entries in attrs if BOUND_INPUT not in entries]
    inputs = [argument.type for argument in entry.body.arguments]
    set_signature(entry, inputs, signature_of(entry).results, kept, result_attrs(entry))
    keep_only(module, entry)
    return True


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


def _is_only_read(handle: Value) -> bool:
    return all(user.name == "tf.ReadVariableOp" for user in handle.users)
