"""The ways to shrink a module, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skerry.ir.captures import captured_values
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.elements import ElementsAttr, dense_attr
from skerry.ir.functions import has_body, is_plain_function, signature_of
from skerry.ir.nodes import is_control
from skerry.ir.records import CONSTANT, DATAFLOW, UNREGISTERED
from skerry.ir.symbols import symbol_name, visibility
from skerry.ir.types import storage_size
from skerry.rewrite.edits import change_signature, with_results
from skerry.rewrite.rewriter import Rewriter
from skerry.tools.reduce import nesting, ports
from skerry.tools.reduce.stand_ins import delete, disconnect, is_placeholder

_OPTIONAL_PROPERTIES = ("arg_attrs", "res_attrs")


class Reduction(NamedTuple):
    """`find` lists places in a module, in a fixed order, and `apply` shrinks any run of them.

    The result need not be valid or even smaller: the search discards it then. Places with the
    same `scope` each take all the later ones along, so after one fails, no earlier one is tried.
    Neighbours with the same `stage` take turns, as their runs get shorter together.
    """

    name: str
    find: Callable[[Module], Sequence[Any]]
    apply: Callable[[Module, Sequence[Any]], None]
    scope: Callable[[Any], object] | None = None
    stage: str = ""


def _symbols(module: Module) -> list[Operation]:
    return [op for op in module.descendants() if symbol_name(op) is not None]


def _delete_with_callers(module: Module, symbols: Sequence[Operation]) -> None:
    with Rewriter(module) as rewriter:
        callers = [user for symbol in symbols for user in rewriter.calls.callers(symbol)]
    delete(module, dict.fromkeys([*symbols, *callers]))


def _plain_ops(module: Module) -> list[Operation]:
    return [
        op
        for op in module.descendants()
        if not op.is_terminator and not is_placeholder(op) and symbol_name(op) is None
    ]


def _delete_run(module: Module, ops: Sequence[Operation]) -> None:
    """Spare the ops around the last one: they would take along much that is not in the run."""
    spared, parent = set(), ops[-1].parent
    while parent is not None:
        spared.add(parent)
        parent = parent.parent
    delete(module, [op for op in ops if op not in spared])


def _placeholders(module: Module) -> list[Operation]:
    return [op for op in module.descendants() if is_placeholder(op)]


def _bypassable_ops(module: Module) -> list[Operation]:
    return [op for op in _plain_ops(module) if _bypasses(op)]


def _bypass(module: Module, ops: Sequence[Operation]) -> None:
    """Delete ops and keep the chains of data or control that ran through them."""
    for op in ops:
        for result, replacement in _bypasses(op).items():
            result.replace_uses_with(replacement)
    delete(module, ops)


def _bypasses(op: Operation) -> dict[Value, Value]:
    """For used results of `op`, an input of the same type: a computed one if there is one."""
    inputs = sorted(captured_values([op]), key=_is_computed)
    by_type = {value.type: value for value in inputs}
    used = [result for result in op.results if result.is_used]
    return {result: by_type[result.type] for result in used if result.type in by_type}


def _is_computed(value: Value) -> bool:
    op = value.op
    return op is not None and not op.record.has(CONSTANT) and not is_placeholder(op)


def _attributes(module: Module) -> list[tuple[Operation, str]]:
    """Those that an op can do without. Other tools may require what our verifier does not."""
    return [
        (op, name)
        for op in [module, *module.descendants()]
        for name in op.attrs.entries
        if name not in op.record.inherent
        or name in _OPTIONAL_PROPERTIES
        or name.startswith("_")
        or op.record.has(UNREGISTERED)
    ]


def _drop_attributes(module: Module, attributes: Sequence[tuple[Operation, str]]) -> None:
    for op, name in attributes:
        op.set_attr(name, None)


def _large_constants(module: Module) -> list[tuple[Operation, str]]:
    return [
        (op, name)
        for op in module.descendants()
        for name, value in op.attrs.entries.items()
        if value.bulky and isinstance(value, ElementsAttr) and storage_size(value.type.element)
    ]


def _zero_constants(module: Module, constants: Sequence[tuple[Operation, str]]) -> None:
    for op, name in constants:
        type = op.attr(name, ElementsAttr).type
        op.set_attr(name, dense_attr(type, bytes(storage_size(type.element) or 1)))


def _drop_metadata(module: Module, sections: Sequence[str]) -> None:
    for name in sections:
        del module.metadata[name]


# Reductions that make an earlier value the result, so that what is left is not dead code.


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
        disconnect(tail)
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


REDUCTIONS = (
    Reduction("constants", _large_constants, _zero_constants),
    # Each branch of a wide conditional would otherwise be tried alone, again and again.
    Reduction("regions", nesting.optional_regions, nesting.drop_regions),
    Reduction("callees", nesting.listed_callees, nesting.drop_callees),
    Reduction("functions", _symbols, _delete_with_callers),
    # Alone, the search for the ending would carry all that comes before it through every try.
    Reduction("endings", cut_points, end_before, Operation.require_block, stage="bulk"),
    Reduction("ops", _plain_ops, _delete_run, stage="bulk"),
    Reduction("entries", private_functions, make_entries),
    Reduction("branches", nesting.branch_edges, nesting.take_edges),
    Reduction("returns", nesting.function_branches, nesting.return_early),
    Reduction("blocks", nesting.lone_jumps, nesting.merge_blocks),
    Reduction("chains", _bypassable_ops, _bypass),
    Reduction("nesting", nesting.hoistable_regions, nesting.hoist_regions),
    Reduction("attributes", _attributes, _drop_attributes),
    Reduction("arguments and results", ports.unused_ports, ports.drop_ports),
    Reduction("placeholders", _placeholders, delete),
    Reduction("metadata", lambda module: list(module.metadata), _drop_metadata),
)
