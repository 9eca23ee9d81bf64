"""What partitioning did, for programs and for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from skerry.ir.core import Operation
from skerry.ir.symbols import symbol_name
from skerry.ir.types import DialectType, TupleType, Type, storage_size

_MOST_ROWS: Final = 60
_MOST_NAMES: Final = 4
_HEADINGS: Final = ("function", "target", "ops", "bytes in", "bytes out", "cut by")


class Partition:
    """One outlined `function`, with the `call` that took the place of its `size` ops.

    `bytes_in` and `bytes_out` are None if a type does not tell its size. `cut_by` counts, by name,
    the ops that it waits for and that keep it apart from the partition before it in its block.
    """

    def __init__(
        self, function: Operation, call: Operation, target: str, size: int, cut_by: Counter[str]
    ) -> None:
        self.function = function
        self.call = call
        self.name = symbol_name(function) or ""
        self.target = target
        self.size = size
        self.bytes_in = known_bytes(call.operand_types)
        self.bytes_out = known_bytes(call.result_types)
        self.cut_by = cut_by

    def __repr__(self) -> str:
        return f"<Partition @{self.name} of {_counted(self.size, 'op')} for {self.target}>"


class PartitionSummary:
    """The `partitions` that were made, and by name the ops `left_out`. It prints as a table."""

    def __init__(self, partitions: list[Partition], left_out: Counter[str]) -> None:
        self.partitions = partitions
        self.left_out = left_out

    def __len__(self) -> int:
        return len(self.partitions)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self.partitions)

    def __repr__(self) -> str:
        size = sum([each.size for each in self.partitions])
        lines = [f"{_counted(len(self), 'partition')} with {_counted(size, 'op')}"]
        if self.partitions:
            lines += _table([_HEADINGS, *[_row(each) for each in self.partitions[:_MOST_ROWS]]])
        if len(self) > _MOST_ROWS:
            lines.append(f"  and {len(self) - _MOST_ROWS:,} more")
        if self.left_out:
            total = _counted(self.left_out.total(), "op")
            lines.append(f"{total} left out: {_commonest(self.left_out)}")
        return "\n".join(lines)


def known_bytes(types: Iterable[Type]) -> int | None:
    """The bytes that values of these types hold in all, or None unless each type tells."""
    total = 0
    for type in types:
        if isinstance(type, DialectType) and type.name.endswith(".token"):
            continue
        size = known_bytes(type.elements) if isinstance(type, TupleType) else storage_size(type)
        if size is None:
            return None
        total += size
    return total


def _row(partition: Partition) -> tuple[str, ...]:
    numbers = (partition.size, partition.bytes_in, partition.bytes_out)
    spelled = ["?" if number is None else f"{number:,}" for number in numbers]
    return (f"@{partition.name}", partition.target, *spelled, _commonest(partition.cut_by))


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "".join(
        [f"  {{:{side}{width}}}" for side, width in zip("<<>>><", widths, strict=True)]
    )
    return [layout.format(*row).rstrip() for row in rows]


def _commonest(names: Counter[str]) -> str:
    listed = [f"{count:,} {name}" for name, count in names.most_common(_MOST_NAMES)]
    return ", ".join(listed + ["..."] * (len(names) > _MOST_NAMES))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
