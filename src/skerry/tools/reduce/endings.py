"""Reductions that make an earlier value the result, so that what is left is not dead code."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.captures import captured_values
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.functions import has_body, is_plain_function, signature_of
from skerry.ir.nodes import is_control
from skerry.ir.records import DATAFLOW
from skerry.ir.symbols import visibility
from skerry.rewrite.edits import change_signature, with_results
from skerry.rewrite.rewriter import Rewriter
from skerry.tools.reduce.stand_ins import delete, disconnect


def cut_points(module: Module) -> list[Operation]:
    """The ops before which a function without callers could end."""
    with Rewriter(module) as rewriter:
        entries = [op for op in _functions(module) if not rewriter.calls.callers(op)]
    blocks = [_main_block(op) for op in entries if len(op.regions[0].blocks) == 1]
    return [op for block in blocks for op in block.ops[1:-1]]


def end_before(module: Module, ops: Sequence[Operation]) -> None:
    """Delete all from the first of `ops` in each function, and return the values that it used."""
    for block, first in {op.require_block(): op for op in reversed(ops)}.items():
        tail = block.ops[block.ops.index(first) :]
        used = [value for value in captured_values(tail) if value.op and value.block is block]
        results = [value for value in used if not is_control(value)]
        for op in tail:
            disconnect(op)
        delete(module, tail[:-1])
        block.terminator.set_operands([*results, *filter(is_control, used)])
        _give(block, results)


def _give(block: Block, results: Sequence[Value]) -> None:
    function, types = block.parent, [value.type for value in results]
    assert function is not None
    if function.record.has(DATAFLOW):
        outer = function.require_block()
        outer.terminator.set_operands(())
        outer.terminator.set_operands(with_results(function, (), types).results)
        _give(outer, results)
    else:
        count = len(signature_of(function).results)
        change_signature(function, drop_results=range(count), add_results=types)


def private_functions(module: Module) -> list[Operation]:
    return [op for op in _functions(module) if visibility(op) != "public"]


def make_entries(module: Module, functions: Sequence[Operation]) -> None:
    """Make `functions` public, and delete the ops that call them."""
    with Rewriter(module) as rewriter:
        calls = {call: None for op in functions for call in rewriter.calls.callers(op)}
    for function in functions:
        function.set_attr("sym_visibility", None)
    delete(module, calls)


def _functions(module: Module) -> list[Operation]:
    return [op for op in module.descendants() if is_plain_function(op) and has_body(op)]


def _main_block(function: Operation) -> Block:
    """Its body, or that of the graph that fills it."""
    ops = function.body.ops
    return ops[0].body if len(ops) == 2 and ops[0].record.has(DATAFLOW) else function.body
