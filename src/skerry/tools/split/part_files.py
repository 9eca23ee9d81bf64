"""Writing the partitions of a module, or its distinct ops, into a folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from skerry.analysis.calls import CallGraph
from skerry.analysis.costs import Costs
from skerry.ir.control import Sharded
from skerry.ir.core import Module, Operation, Region, clone_region
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import create_function, has_body, is_function, signature_of
from skerry.ir.gc_pause import GcPause
from skerry.ir.strings import to_bytes
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import ShapedType, Type
from skerry.ir.verifier import verify
from skerry.passes.partition.op_policy import ListPolicy
from skerry.passes.partition.partition import partition_with
from skerry.passes.partition.summary import PartitionSummary, layers_of
from skerry.passes.partition.targets import TARGET
from skerry.passes.weights.weights_file import named_weights_file
from skerry.rewrite.outline import PRIVATE
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import write_text
from skerry.tools.split.distinct_ops import distinct_ops, function_of
from skerry.tools.split.folders import (
    FORMAT,
    HOST,
    MANIFEST,
    VERSION,
    Json,
    file_digest,
    replacing_folder,
)
from skerry.tools.split.preparation import expose_ends, fold_shapes, infer_shapes, merge_islands
from skerry.tools.split.standalone import MAIN, needed_symbols, standalone

if TYPE_CHECKING:
    from skerry.interpreter.npz import Inputs

_UNSAFE: Final = r"[^A-Za-z0-9_.-]|^[.-]"
Callback = Callable[[Operation], bool | str | None]
_Watched = dict[Operation, tuple[str, Json]]
"""For each op whose arrays may be saved, the start of their files' names and its entry."""


def write_partitions(
    module: Module,
    folder: str | os.PathLike[str],
    callback: Callback,
    inputs: Inputs | None = None,
    **options: Any,
) -> tuple[Json, PartitionSummary]:
    """Partition `module` with `options`, and leave only its host. Gives the manifest too."""
    if re.search(_UNSAFE, target := options.get("target", "")):
        raise Error(f"the target '{clip(target)}' names files: use letters, digits, '_' and '-'")
    with GcPause(), replacing_folder(Path(folder), module) as staging:
        expose_ends(module)
        merge_islands(module)
        infer_shapes(module)
        fold_shapes(module)
        summary = partition_with(module, callback, **options)
        verify(module)
        calls, files = CallGraph(module), _Files(staging)
        costs, made = Costs(calls), {part.function: part for part in summary}
        functions = [op for op in module.descendants() if TARGET in op.attrs and is_function(op)]
        entries: dict[Operation, Json] = {}
        for function in filter(has_body, functions):
            part, ops = made.get(function), function.body.ops[:-1]
            entries[function] = {
                "name": symbol_name(function),
                "target": function.string_attr(TARGET),
                "module": None,
                **_signature(function),
                "ops": len(ops),
                "costs": (part.cost if part else costs.of_function(function)).as_json(),
                "cut_by": dict(part.cut_by) if part else {},
                "layers": part.layers if part else layers_of(ops),
            }
        manifest: Json = {"format": FORMAT, "version": VERSION, "host": HOST}
        if weights := _way_to_weights(module, folder):
            manifest["weights"] = weights
        stems = {function: files.stem(entry["name"]) for function, entry in entries.items()}
        if inputs is not None:
            watched = {call: (stems[f], entries[f]) for f in entries for call in calls.callers(f)}
            whole = files.add_arrays(module, inputs, watched, with_weights=not weights)
            manifest["arrays"] = files.add_pair(Path(HOST).stem, *whole)
        for function, part_module in _take_out(module, list(entries), calls):
            entry = entries[function]
            entry |= files.add_module(stems[function], part_module, entry["target"])
        _write(module, staging / HOST)
        manifest["partitions"] = list(entries.values())
        manifest["missing_ops"] = [asdict(op) for op in summary.missing]
        groups = summary.together.most_common()
        manifest["missing_together"] = [
            {"ops": list(names), "partitions": n} for names, n in groups
        ]
        files.add_manifest(manifest)
    return manifest, summary


def write_ops(
    module: Module,
    folder: str | os.PathLike[str],
    callback: Callback | None = None,
    inputs: Inputs | None = None,
) -> Json:
    """Write each distinct op of `module`, or each that `callback` accepts. Gives the manifest."""
    if isinstance(callback, ListPolicy):
        callback.warn_of_unknown_names(module)
    with GcPause(), replacing_folder(Path(folder), module) as staging:
        expose_ends(module)
        infer_shapes(module)
        calls, tables, files = CallGraph(module), SymbolTables(), _Files(staging)
        costs, is_shard = Costs(calls), _Shards(calls)
        entries: list[Json] = []
        watched: _Watched = {}
        for ops, count in distinct_ops(module, calls, callback):
            op, main = ops[0], function_of(ops[0], MAIN)
            stem = files.stem(op.name.partition(".")[2], numbered=True)
            home = tables.around(op).module
            entry = {
                "name": stem,
                "op": op.name,
                "count": count,
                **_signature(main),
                "costs": costs.of_op(op).as_json(),
                "layers": layers_of(ops),
                **files.add_module(
                    stem, standalone(main, needed_symbols(op, tables), home, is_shard(op))
                ),
            }
            entries.append(entry)
            watched.update(dict.fromkeys(ops, (stem, entry)))
        if inputs is not None:
            files.add_arrays(module, inputs, watched)
        manifest: Json = {"format": FORMAT, "version": VERSION, "ops": entries}
        files.add_manifest(manifest)
    return manifest


def _way_to_weights(module: Module, folder: str | os.PathLike[str]) -> str:
    """The path from `folder` to the module's file of weights, if that is nearby.

    A path by way of `/` or `/home` would tell whoever gets the folder of this machine and its user.
    """
    if not os.path.isfile(named := named_weights_file(module)):
        return ""
    start, weights = Path(folder).resolve(), Path(named).parent.resolve() / Path(named).name
    turn = Path(os.path.commonpath([start, weights]))
    is_far = turn == turn.parent or turn in Path(os.path.realpath(os.path.expanduser("~"))).parents
    return "" if is_far else os.path.relpath(weights, start)


def _take_out(
    module: Module, functions: list[Operation], calls: CallGraph
) -> list[tuple[Operation, Module]]:
    """Give each function a module of its own, and leave its declaration."""
    tables, is_shard = SymbolTables(), _Shards(calls)
    symbols = {function: needed_symbols(function, tables) for function in functions}
    helpers = {symbol for needed in symbols.values() for symbol in needed}
    shards = set(filter(is_shard, functions))
    parts = []
    for function in functions:
        body = clone_region(function.regions[0], {}) if function in helpers else _emptied(function)
        main = create_function(MAIN, signature_of(function), body, function.attrs.entries, function)
        home = tables.around(function).module
        parts.append((function, standalone(main, symbols[function], home, function in shards)))
    for function in helpers.intersection(functions):
        _emptied(function)
    helpers.difference_update(functions)
    erase_unreachable(module, lambda op: op in helpers and is_hidden(op, module))
    return parts


def _write(module: Module, path: Path) -> None:
    with path.open("wb") as file:
        write_text(module, lambda text: file.write(to_bytes(text)), PrintOptions())


def _emptied(function: Operation) -> Region:
    """Take the body of `function`, which becomes a declaration."""
    (body,) = function.take_regions()
    function.add_region()
    function.attrs = function.attrs.updated(PRIVATE)
    return body


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stems = {Path(HOST).stem}
        self._numbers: dict[str, int] = {}
        self._written: dict[tuple[str | None, str], str] = {}

    def stem(self, name: str, numbered: bool = False) -> str:
        """A start for file names that no other has, even where case does not count."""
        stem = safe = re.sub(_UNSAFE, "_", name)[:100]
        while numbered or stem.lower() in self._stems:
            number = self._numbers[safe] = self._numbers.get(safe, -1) + 1
            stem, numbered = f"{safe}_{number}", False
        self._stems.add(stem.lower())
        return stem

    def add_module(self, stem: str, module: Module, target: str | None = None) -> Json:
        """Write `module`, unless the target already has a file with its text."""
        path = self._folder / f"{stem}.mlir"
        _write(module, path)
        key = (target, file_digest(path))
        if self._written.setdefault(key, path.name) != path.name:
            path.unlink()
        return {"module": self._written[key], "sha256": key[1]}

    def add_arrays(
        self, module: Module, inputs: Inputs, watched: _Watched, with_weights: bool = False
    ) -> list[list[Any]]:
        """Run `module`, and save the first arrays for each entry. Gives those of the whole."""
        from skerry.tools.split.recorded_arrays import record

        def save(op: Operation, taken: list[Any], given: list[Any]) -> None:
            stem, entry = watched[op]
            if entry["arrays"] is None:
                entry["arrays"] = self.add_pair(stem, taken, given)

        for _, entry in watched.values():
            entry["arrays"] = None
        return record(module, inputs, watched, save, with_weights)

    def add_pair(self, stem: str, taken: list[Any], given: list[Any]) -> Json:
        from skerry.tools.split.recorded_arrays import save_arrays

        names = {"inputs": f"{stem}.in.npz", "outputs": f"{stem}.out.npz"}
        save_arrays(self._folder / names["inputs"], taken)
        save_arrays(self._folder / names["outputs"], given)
        return names

    def add_manifest(self, manifest: Json) -> None:
        others = set(os.listdir(self._folder)).difference(self._written.values())
        manifest["files"] = {name: file_digest(self._folder / name) for name in sorted(others)}
        (self._folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


class _Shards:
    """Tells whether an op or a function runs on one device's shard, as in a `shard_map`."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._known: dict[Operation, bool] = {}

    def __call__(self, op: Operation) -> bool:
        if op not in self._known:
            self._known[op] = False
            around = self._calls.callers(op) if is_function(op) else filter(None, [op.parent])
            self._known[op] = any(
                isinstance(outer.record.control, Sharded) or self(outer) for outer in around
            )
        return self._known[op]


def _signature(function: Operation) -> Json:
    signature = signature_of(function)
    return {"inputs": _ports(signature.inputs), "outputs": _ports(signature.results)}


def _ports(types: Iterable[Type]) -> list[Json]:
    return [
        {"type": type.text, "dtype": type.element.text, "shape": _listed(type.shape)}
        if isinstance(type, ShapedType)
        else {"type": type.text}
        for type in types
    ]


def _listed(shape: tuple[int | None, ...] | None) -> list[int | None] | None:
    return None if shape is None else list(shape)
