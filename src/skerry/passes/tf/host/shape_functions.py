"""The function from which XLA learns the shapes of what the host sends it."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.functions import create_function, create_return
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import function_type
from skerry.passes.tf.host.host_marks import inputs_of
from skerry.rewrite.symbol_closure import reachable_symbols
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
        if value not in copies and value.op is not None and value.op.record.has(CONSTANT):
            builder.insert(value.op.clone(copies))
        elif value not in copies:
            copies[value] = builder.create("tf.Placeholder", (), [value.type]).result
    for op in ops:
        builder.insert(op.clone(copies))
    builder.insert(create_return([copies[value] for value in outputs], ops[0]))
    type = function_type([value.type for value in inputs], [value.type for value in outputs])
    module = Module()
    module.add_region(Region(Block()))
    module.body.append(create_function("host_func", type, Region(body), origin=ops[0]))
    for symbol in reachable_symbols(ops, tables):
        module.body.append(symbol.clone())
    return to_text(module, PrintOptions(debug_info=True))
