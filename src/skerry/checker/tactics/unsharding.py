"""A sharded program as one for a single device, which does the work of all of them in turn.

The operands of a manual computation are sliced, its body is copied for each device, its collectives
become the sums and concatenations that they stand for, and its results are put together again.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, Final

from skerry.build.builder import Builder
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, OpaqueAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.functions import dictionary_array, has_body
from skerry.ir.records import COLLECTIVE
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import TensorType

_MANUAL: Final = "sdy.manual_computation"
_NAME: Final = r'"([^"]*)"'
_MOST_DEVICES: Final = 64
_MOST_CALLS: Final = 32

_Devices = list[dict[Value, Value]]
"""For each device, the copy of each value."""


class _UnsupportedError(Exception):
    pass


def on_one_device(before: Module, after: Module) -> Iterator[tuple[Module, Module]]:
    """Pairs of copies, or none if some computation cannot be written out.

    Several devices may hold one part of a result. Each pair has that of another of them.
    """
    is_one_sided = not all(any(module.walk(_MANUAL)) for module in (before, after))
    replica, replicas = 0, 1
    while replica < replicas:
        copies = before.clone(), after.clone()
        try:
            replicas = max([unshard(copy, replica, is_one_sided) for copy in copies])
        except _UnsupportedError:
            return
        yield copies
        replica += 1


def unshard(module: Module, replica: int = 0, forgets_devices: bool = True) -> int:
    """Rewrite `module` in place. Gives the most devices that hold one part of a result."""
    tables = SymbolTables()
    counts = [_Computation(op, tables).write_out(replica) for op in list(module.walk(_MANUAL))]
    for mesh in module.walk("sdy.mesh"):
        mesh.erase()
    if forgets_devices:
        module.set_attr("mhlo.num_partitions", None)
        for op in module.walk("sdy.sharding_constraint"):
            op.replace_with(op.operands)
        for function in module.functions:
            for key in ("arg_attrs", "res_attrs"):
                ports = function.attrs.get(key)
                if isinstance(ports, ArrayAttr):
                    kept = [one for one in ports.elements if isinstance(one, DictAttr)]
                    kept = [one.updated({"sdy.sharding": None}) for one in kept]
                    function.set_attr(key, dictionary_array(kept))
    return max(counts, default=1)


class _Computation:
    def __init__(self, op: Operation, tables: SymbolTables) -> None:
        self._op, self._tables = op, tables
        self._builder = Builder.before(op)
        self._ops: Any = self._builder.stablehlo
        texts = [op.attr(name, Attribute).text for name in ("in_shardings", "out_shardings")]
        meshes = {
            tuple(self._axes(name).items()) for name in re.findall(r"@([\w$.]+)", "".join(texts))
        }
        _require(len(meshes) == 1 and not re.search(r'":\(|unreduced', "".join(texts)))
        self._sizes = dict(meshes.pop())
        manual = re.findall(_NAME, op.attr("manual_axes", Attribute).text)
        _require(all(name in manual or size == 1 for name, size in self._sizes.items()))
        _require(math.prod(self._sizes.values()) <= _MOST_DEVICES)
        places = itertools.product(*map(range, self._sizes.values()))
        self._places = [dict(zip(self._sizes, place, strict=True)) for place in places]
        self._inputs, self._outputs = [
            [
                [re.findall(_NAME, axes) for axes in re.findall(r"\{([^}]*)\}", dimensions)]
                for dimensions in re.findall(r"<@[\w$.]+, \[([^\]]*)\]", text)
            ]
            for text in texts
        ]

    def _axes(self, name: str) -> dict[str, int]:
        mesh = self._tables.resolve(self._op, SymbolRef(name))
        text = "" if mesh is None else mesh.attr("mesh", Attribute).text
        _require(text and "device_ids" not in text)
        return {axis: int(size) for axis, size in re.findall(rf"{_NAME} ?= ?(\d+)", text)}

    def _rank(self, place: dict[str, int], axes: Sequence[str]) -> int:
        """The number of a device among those that differ from it only along `axes`."""
        return reduce(lambda rank, axis: rank * self._sizes[axis] + place[axis], axes, 0)

    def _count(self, axes: Sequence[str]) -> int:
        return math.prod([self._sizes[axis] for axis in axes])

    def write_out(self, replica: int) -> int:
        op = self._op
        _require((len(self._inputs), len(self._outputs)) == (len(op.operands), len(op.results)))
        devices: _Devices = [{} for _ in self._places]
        for copies, place in zip(devices, self._places, strict=True):
            for argument, value, sharding in zip(
                op.body.arguments, op.operands, self._inputs, strict=True
            ):
                for dimension, axes in enumerate(sharding):
                    value = self._part(value, dimension, self._rank(place, axes), self._count(axes))
                copies[argument] = value
        returned = self._run(op.body, devices, 0)
        results, counts = [], [1]
        for at, sharding in enumerate(self._outputs):
            others = [axis for axis in self._sizes if not any(axis in axes for axes in sharding)]
            counts.append(self._count(others))
            parts = {
                tuple([self._rank(place, axes) for axes in sharding]): values[at]
                for place, values in zip(self._places, returned, strict=True)
                if self._rank(place, others) == replica % counts[-1]
            }
            results.append(self._assembled(parts, sharding, ()))
        op.replace_with(results)
        return max(counts)

    def _assembled(
        self, parts: dict[tuple[int, ...], Value], sharding: list[list[str]], start: tuple[int, ...]
    ) -> Value:
        if len(start) == len(sharding):
            return parts[start]
        ranks = range(self._count(sharding[len(start)]))
        return self._joined(
            [self._assembled(parts, sharding, (*start, at)) for at in ranks], len(start)
        )

    def _part(self, value: Value, dimension: int, rank: int, count: int) -> Value:
        if count == 1:
            return value
        _require(isinstance(value.type, TensorType) and value.type.element_count)
        limits: Any = list(getattr(value.type, "shape", ()))
        starts, size = [0] * len(limits), limits[dimension] // count
        starts[dimension], limits[dimension] = rank * size, (rank + 1) * size
        part: Value = self._ops.slice(value, starts, limits)
        return part

    def _joined(self, parts: list[Value], dimension: int) -> Value:
        return parts[0] if len(parts) == 1 else self._ops.concatenate(parts, dimension)

    def _run(self, block: Block, devices: _Devices, depth: int) -> list[list[Value]]:
        """Copy a block for each device, and give what it returns on each."""
        for op in block.ops[:-1]:
            given = [[copies.get(value, value) for value in op.operands] for copies in devices]
            if op.record.has(COLLECTIVE):
                found = self._collective(op, given)
            elif self._is_local(op):
                found = [list(self._builder.insert(op.clone(copies)).results) for copies in devices]
            else:
                callee = (
                    self._tables.resolve(op, op.attr("callee", SymbolRef))
                    if op.name == "func.call"
                    else None
                )
                _require(callee is not None and has_body(callee) and depth < _MOST_CALLS)
                assert callee is not None
                inner = [dict(zip(callee.body.arguments, own, strict=True)) for own in given]
                found = self._run(callee.body, inner, depth + 1)
            for copies, results in zip(devices, found, strict=True):
                copies.update(zip(op.results, results, strict=True))
        return [
            [copies.get(value, value) for value in block.terminator.operands] for copies in devices
        ]

    def _is_local(self, op: Operation) -> bool:
        """Whether `op` does the same on any device, and nothing else."""
        owners = [op, *reachable_symbols([op], self._tables)]
        inside = [op, *[inner for owner in owners for inner in owner.descendants()]]
        return all(
            one.record.effects == () and not one.record.has(COLLECTIVE) and one.name != _MANUAL
            for one in inside
            if not one.is_terminator
        )

    def _collective(self, op: Operation, given: list[list[Value]]) -> list[list[Value]]:
        kind, attributes, count = op.name.partition(".")[2], op.attributes, len(given)
        if kind in ("partition_id", "replica_id"):
            numbers = range(count) if kind == "partition_id" else [0] * count
            return [[self._ops.constant(number, op.result.type)] for number in numbers]
        _require("channel_handle" in op.attrs)
        if kind == "collective_permute":
            sources = {int(to): int(source) for source, to in attributes["source_target_pairs"]}
            zeros = [self._ops.constant(0, op.result.type)]
            return [given[sources[at]] if at in sources else zeros for at in range(count)]
        _require(kind == "all_to_all" or attributes.get("use_global_device_ids"))
        found: list[list[Value]] = [[] for _ in given]
        for group in self._groups(op):
            for at in range(len(op.operands)):
                values = self._exchanged(op, kind, [given[device][at] for device in group])
                for device, value in zip(group, values, strict=True):
                    found[device].append(value)
        return found

    def _groups(self, op: Operation) -> list[list[int]]:
        stated = op.attrs.get("replica_groups")
        if isinstance(stated, OpaqueAttr):
            axes, mesh = (
                re.findall(rf"name = {_NAME}", stated.text),
                re.search(r"@([\w$.]+)", stated.text),
            )
            _require(mesh and "sub_axis" not in stated.text)
            _require(list(self._axes(mesh[1] if mesh else "").items()) == list(self._sizes.items()))
            others = [axis for axis in self._sizes if axis not in axes]
            order = sorted(
                range(len(self._places)), key=lambda at: self._rank(self._places[at], others + axes)
            )
            size = self._count(axes)
            return [order[start : start + size] for start in range(0, len(order), size)]
        groups = [
            [int(device) for device in row] for row in op.attributes.get("replica_groups", ())
        ]
        _require(sorted(itertools.chain(*groups)) == list(range(len(self._places))))
        return groups

    def _exchanged(self, op: Operation, kind: str, values: list[Value]) -> list[Value]:
        attributes, count = op.attributes, len(values)
        if kind == "all_gather":
            return [self._joined(values, attributes["all_gather_dim"])] * count
        if kind == "all_to_all":
            split, joined = attributes["split_dimension"], attributes["concat_dimension"]
            return [
                self._joined([self._part(value, split, rank, count) for value in values], joined)
                for rank in range(count)
            ]
        _require(kind in ("all_reduce", "reduce_scatter") and len(op.body.ops) == 2)
        step, end = op.body.ops
        _require(set(step.operands) == set(op.body.arguments) and end.operands == step.results)
        _require(step.record.primitive in ("add", "and", "maximum", "minimum", "multiply", "or"))
        _require(getattr(step.result.type, "element", 0) is getattr(values[0].type, "element", 1))
        total = reduce(
            lambda x, y: self._builder.create(step.name, [x, y], [x.type]).result, values
        )
        if kind == "all_reduce":
            return [total] * count
        return [
            self._part(total, attributes["scatter_dimension"], at, count) for at in range(count)
        ]


def _require(condition: object) -> None:
    if not condition:
        raise _UnsupportedError
