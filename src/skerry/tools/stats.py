"""What a module is made of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from skerry.analysis.calls import CallGraph
from skerry.analysis.costs import Costs
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr
from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr, DenseStringsAttr, ElementsAttr, ResourceAttr, SparseAttr
from skerry.ir.functions import is_function, signature_of
from skerry.ir.gc_pause import GcPause
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import symbol_name
from skerry.ir.types import storage_size
from skerry.tools.transfers import Transfers, count_transfers


class FunctionStats(TypedDict):
    name: str
    arguments: int
    results: int
    ops: int
    flops: int
    bytes: int
    peak_bytes: int
    uncounted_ops: int


class Stats(TypedDict):
    """`constant_bytes` is the size of all constant tensors, and `stored_bytes` the part of it that
    the module spells out: a splat stores one element, and an elided constant none."""

    ops: int
    ops_by_dialect: dict[str, int]
    ops_by_name: dict[str, int]
    functions: list[FunctionStats]
    constants: int
    constant_bytes: int
    stored_bytes: int
    transfers: Transfers


def module_stats(module: Operation) -> Stats:
    """Counts of all that is inside `module`, largest first. No constant is decoded."""
    with GcPause():
        ops = module.descendants()
        constants = [constant for op in [module, *ops] for constant in _constants(op.attrs)]
        costs = Costs(CallGraph(module))
        functions = [_function_stats(op, module, costs) for op in ops if is_function(op)]
    return {
        "ops": len(ops),
        "ops_by_dialect": _ranked(op.dialect for op in ops),
        "ops_by_name": _ranked(op.name for op in ops),
        "functions": sorted(functions, key=lambda function: -function["ops"]),
        "constants": len(constants),
        "constant_bytes": sum(map(_full_size, constants)),
        "stored_bytes": sum(map(_stored_size, constants)),
        "transfers": count_transfers(ops),
    }


def _ranked(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda entry: (-entry[1], entry[0])))


def _function_stats(function: Operation, module: Operation, costs: Costs) -> FunctionStats:
    path, holder = [symbol_name(function) or ""], function.parent
    while holder is not None and holder is not module:
        path.append(symbol_name(holder) or "")
        holder = holder.parent
    signature, cost = signature_of(function), costs.of_function(function)
    return {
        "name": "::".join(reversed(path)),
        "arguments": len(signature.inputs),
        "results": len(signature.results),
        "ops": len(function.descendants()),
        "flops": cost.flops,
        "bytes": cost.bytes,
        "peak_bytes": cost.peak_bytes,
        "uncounted_ops": cost.uncounted,
    }


def _constants(attribute: Attribute) -> list[ElementsAttr]:
    if isinstance(attribute, DictAttr):
        return [found for entry in attribute.entries.values() for found in _constants(entry)]
    if isinstance(attribute, ArrayAttr):
        return [found for element in attribute.elements for found in _constants(element)]
    return [attribute] if isinstance(attribute, ElementsAttr) else []


def _full_size(constant: ElementsAttr) -> int:
    if isinstance(constant, DenseStringsAttr):
        return _stored_size(constant) * (constant.count if constant.is_splat else 1)
    return storage_size(constant.type) or 0


def _stored_size(constant: ElementsAttr) -> int:
    if isinstance(constant, DenseAttr):
        return constant.payload.byte_count
    if isinstance(constant, DenseStringsAttr):
        return sum(len(to_bytes(string)) for string in constant.strings)
    if isinstance(constant, SparseAttr):
        return _stored_size(constant.values)
    return 0 if isinstance(constant, ResourceAttr) and constant.is_elided else _full_size(constant)
