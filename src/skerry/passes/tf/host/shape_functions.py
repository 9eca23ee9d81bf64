"""The function from which XLA learns the shapes of what the host sends it."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.build.standalone import copy_ops, function_returning, standalone_module
from skerry.ir.core import Block, Operation, Value
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.host.host_marks import inputs_of
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text


def shape_function(
    ops: Sequence[Operation],
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    tables: SymbolTables,
) -> str:
    """The text of a module whose `@host_func` runs copies of `ops`. XLA only infers its shapes."""
    body = Block([value.type for value in inputs])
    copies = dict(zip(inputs, body.arguments, strict=True))
    builder = Builder.at_end(body, ops[0])
    # A string or a handle never reaches the device, so its type is all that XLA can know.
    for value in inputs_of(ops):
        is_constant = value.op is not None and value.op.record.has(CONSTANT)
        if value not in copies and not is_constant:
            copies[value] = builder.create("tf.Placeholder", (), [value.type]).result
    copy_ops(ops, body, copies)
    results = [copies[value] for value in outputs]
    function = function_returning(body, results, "host_func", origin=ops[0])
    module = standalone_module(function, reachable_symbols(ops, tables), keep_visibility=True)
    return to_text(module, PrintOptions(debug_info=True))
