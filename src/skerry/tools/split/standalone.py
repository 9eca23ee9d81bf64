"""A function as a module of its own with a public `@main`, and back in the place that it left."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Final

from skerry.build.standalone import standalone_module
from skerry.formats.loading import load
from skerry.ir.attributes import StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import has_body, is_function, signature_of
from skerry.ir.symbol_closure import reachable_symbols, rename_symbols
from skerry.ir.symbols import (
    SymbolTable,
    SymbolTables,
    symbol_name,
)
from skerry.ir.verifier import verify
from skerry.passes.partition.targets import TARGET
from skerry.tools.split.folders import HOST, Json, entries_of

MAIN: Final = "main"
_OF_THE_WHOLE: Final = (
    "sym_name",
    "sym_visibility",
    "tf_saved_model.semantics",
    "skerry.weights",
)
_OF_ALL_DEVICES: Final = ("mhlo.num_partitions",)


def needed_symbols(op: Operation, tables: SymbolTables) -> list[Operation]:
    """The members of the module around `op` that it reaches."""
    home = tables.around(op).module
    reached = reachable_symbols([op], tables)
    return [symbol for symbol in reached if symbol.parent is home]


def standalone(
    function: Operation, symbols: list[Operation], home: Operation, is_one_shard: bool
) -> Module:
    """A module like `home` with the detached `function` as its entry, and copies of `symbols`."""
    dropped = _OF_THE_WHOLE + (_OF_ALL_DEVICES if is_one_shard else ())
    # Without its target, a part can be partitioned again, or given to any other tool.
    function.attrs = function.attrs.updated(
        {"sym_name": StringAttr(MAIN), "sym_visibility": None, TARGET: None}
    )
    return standalone_module(function, symbols, home.attrs.updated(dict.fromkeys(dropped)))


def stitched(folder: Path, manifest: Json) -> tuple[Module, dict[Operation, Json]]:
    """The host with the body of each partition, and for each such function its entry."""
    host, tables = load(folder / HOST), SymbolTables()
    declared: dict[str | None, list[Operation]] = {}
    for op in host.descendants():
        if is_function(op) and TARGET in op.attrs and not has_body(op):
            declared.setdefault(symbol_name(op), []).append(op)
    parts: dict[str, Module] = {}
    entries = {}
    for entry in entries_of(manifest):
        if not declared.get(entry["name"]):
            raise Error(f"'{folder / HOST}' does not declare the partition @{entry['name']}")
        if entry["module"] not in parts:
            parts[entry["module"]] = load(folder / entry["module"])
        function = declared[entry["name"]].pop(0)
        _fill(function, parts[entry["module"]].clone(), tables.around(function), entry["module"])
        entries[function] = entry
    verify(host)
    _find_weights(host, folder, manifest.get("weights"))
    return host, entries


def _find_weights(host: Module, folder: Path, stated: object) -> None:
    """Unless the file of weights is in the folder, it is sought where the split found it."""
    if isinstance(stated, str) and host.source is not None:
        paths = [folder / Path(stated).name, folder / stated]
        host.source.weights_file = str(next(filter(os.path.isfile, paths), ""))


def _fill(declaration: Operation, part: Module, table: SymbolTable, file: str) -> None:
    main = SymbolTable(part).get(MAIN)
    if main is None or not is_function(main) or not has_body(main):
        raise Error(f"'{file}' has no function @{MAIN}")
    if signature_of(main) is not signature_of(declaration):
        raise main.error(f"must have the type {signature_of(declaration).text}, as in '{HOST}'")
    others = {symbol_name(op) or "": op for op in part.body.ops if op is not main}
    twins = {name: twin for name in others if (twin := table.get(name)) is not None}
    if any(str(twin) != str(others[name]) for name, twin in twins.items()):
        # An edit to one part must not reach the others, so it keeps its own functions.
        stem = symbol_name(declaration)
        edited = [name for name in twins if is_function(others[name])]
        renamed = {name: table.unique_name(f"{stem}.{name}") for name in edited}
        rename_symbols(part.body.ops, renamed)
    for symbol in others.values():
        if (symbol_name(symbol) or "") not in table and symbol_name(symbol):
            table.insert(symbol)
    declaration.take_regions()
    declaration.add_region(main.take_regions()[0])
