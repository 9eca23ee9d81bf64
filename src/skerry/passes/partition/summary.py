"""What partitioning did, for programs and for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from skerry.analysis.costs import Cost, known_bytes
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip, counted
from skerry.ir.layer_names import layer_name
from skerry.ir.records import CONSTANT
from skerry.ir.strings import quote
from skerry.ir.symbols import symbol_name
from skerry.passes.partition.missing_ops import MissingOp

_MOST_ROWS: Final = 60
_MOST_MISSING: Final = 10
_MOST_NAMES: Final = 4
_HEADINGS: Final = ("function", "target", "ops", "bytes in", "bytes out", "FLOPs", "bytes", "peak")
_MISSING_HEADINGS: Final = ("op", "count", "partitions", "bytes", "FLOPs")


class Partition:
    """One outlined `function` of `size` ops, with the `call` that took their place.

    `bytes_in` and `bytes_out` are None if a type does not tell its size. `cut_by` counts, by name,
    the ops that it waits for and that keep it apart from the partition before it in its block.
    """

    def __init__(
        self, function: Operation, call: Operation, target: str, cost: Cost, cut_by: Counter[str]
    ) -> None:
        self.function = function
        self.call = call
        self.name = symbol_name(function) or ""
        self.target = target
        self._ops = function.body.ops[:-1]
        self.size = len(self._ops)
        self.bytes_in = known_bytes(call.operand_types)
        self.bytes_out = known_bytes(call.result_types)
        self.cost = cost
        self.cut_by = cut_by

    @cached_property
    def layers(self) -> list[str]:
        return layers_of(self._ops)

    def __repr__(self) -> str:
        return f"<Partition @{self.name} of {counted(self.size, 'op')} for {self.target}>"


class PartitionSummary:
    """The `partitions` that were made, by name the ops `left_out`, and the `missing` kernels with
    the greatest saving first. `together` counts the partitions that groups of those save only as a
    whole. It prints as tables."""

    def __init__(
        self,
        partitions: list[Partition],
        left_out: Counter[str],
        missing: list[MissingOp],
        together: Counter[tuple[str, ...]],
    ) -> None:
        self.together = together
        self.partitions = partitions
        self.left_out = left_out
        self.missing = missing

    def __len__(self) -> int:
        return len(self.partitions)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self.partitions)

    def __repr__(self) -> str:
        size = sum([partition.size for partition in self])
        lines = [f"{counted(len(self), 'partition')} with {counted(size, 'op')}"]
        if self.partitions:
            rows = [_row(partition) for partition in self.partitions[:_MOST_ROWS]]
            layers = "layers" if any(row[-1] for row in rows) else ""
            lines += _table([(*_HEADINGS, "cut by", layers), *rows], "<<>>>>>><<")
        if len(self) > _MOST_ROWS:
            lines.append(f"  and {len(self) - _MOST_ROWS:,} more")
        lines += self.remainder()
        return "\n".join(lines)

    def remainder(self) -> list[str]:
        """The lines on what stays on the host."""
        lines = []
        if self.left_out:
            total = counted(self.left_out.total(), "op")
            lines.append(f"{total} left out: {_commonest(self.left_out)}")
        if self.missing:
            rows = [_missing_row(op) for op in self.missing[:_MOST_MISSING]]
            lines.append("what supporting each op would save:")
            lines += _table([(*_MISSING_HEADINGS, "why" if rows[0][-1] else ""), *rows], "<>>>><")
        for names, count in self.together.most_common(_MOST_NAMES):
            group = " + ".join(map(_shown, names))
            lines.append(f"  only together, {group} would save {counted(count, 'partition')}")
        return lines


def layers_of(ops: Sequence[Operation]) -> list[str]:
    """The layer names of `ops`, each once. A constant is shared, so its name tells little."""
    names = [layer_name(op) for op in ops if not op.record.has(CONSTANT)]
    return list(dict.fromkeys(filter(None, names)))


def _spelled(number: int, cost: Cost) -> str:
    """A `+` marks a figure that lacks the share of some ops."""
    return f"{number:,}{'+' if cost.uncounted else ''}"


def _row(partition: Partition) -> tuple[str, ...]:
    numbers, cost = (partition.size, partition.bytes_in, partition.bytes_out), partition.cost
    spelled = ["?" if number is None else f"{number:,}" for number in numbers]
    spelled += [_spelled(number, cost) for number in (cost.flops, cost.bytes, cost.peak_bytes)]
    ends = dict.fromkeys(partition.layers[:1] + partition.layers[-1:])
    layers = " .. ".join([_shown(name) for name in ends])
    return (f"@{partition.name}", partition.target, *spelled, _commonest(partition.cut_by), layers)


def _missing_row(op: MissingOp) -> tuple[str, ...]:
    numbers = (op.count, op.partitions, op.bytes, op.flops)
    return (_shown(op.name), *[f"{number:,}" for number in numbers], op.reason)


def _shown(name: str) -> str:
    return clip(name if name.isprintable() else quote(name), 80)


def _table(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    widths = [max(1, *map(len, column)) for column in zip(*rows, strict=True)]
    layout = "".join([f"  {{:{side}{width}}}" for side, width in zip(sides, widths, strict=True)])
    return [layout.format(*row).rstrip() for row in rows]


def _commonest(names: Counter[str]) -> str:
    listed = [f"{count:,} {name}" for name, count in names.most_common(_MOST_NAMES)]
    return ", ".join(listed + ["..."] * (len(names) > _MOST_NAMES))
