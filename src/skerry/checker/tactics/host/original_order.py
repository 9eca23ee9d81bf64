"""A guess at where the ops of a split module stood in the other module.

It only chooses among the orders in which host and device may really run, so a wrong guess can
lose a proof, and cannot make one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from skerry.checker.semantics.identities import place_of
from skerry.checker.tactics.host.channel_ends import PROGRAM_KEY, TRANSFERS
from skerry.ir.core import Module, Operation

OUTSIDE_COMPILATION = "_xla_outside_compilation"


def ops_on_host(module: Module) -> set[Operation]:
    """The ops that are marked for the host or launched on one, and all inside them."""
    found: set[Operation] = set()
    for op in module.descendants():
        device = op.string_attr("device") or ""
        is_launch = op.name == "tf_device.launch" and ("CPU:" in device or "_HOST" in device)
        if is_launch or OUTSIDE_COMPILATION in op.attrs or op.parent in found:
            found.add(op)
    return found


class OriginalOrder:
    """Gives each op with effects the span of positions that it and its regions had."""

    def __init__(self, original: Module | None, split: Module) -> None:
        self._spans: dict[Operation, range] = {}
        if original is None:
            return
        positions = {op: at for at, op in enumerate(original.descendants())}
        by_count = dict(_numbered(original))
        places = Counter((op.name, place_of(op)) for op in by_count.values())
        by_place = {(op.name, place_of(op)): op for op in by_count.values()}
        for key, op in _numbered(split):
            place = (op.name, place_of(op))
            twin = by_place[place] if places[place] == 1 else by_count.get(key)
            if twin is not None:
                start = positions[twin]
                self._spans[op] = range(start, start + 1 + len(twin.descendants()))

    def on_device(self, op: Operation) -> range:
        """Empty if the place of `op` does not matter, or is not known."""
        return self._spans.get(op, range(0))

    def on_host(self, op: Operation) -> int:
        """The position of the first effect of `op`, or -1."""
        inner = (self._spans.get(one) for one in (op, *op.descendants()))
        return next((span.start for span in inner if span), -1)


def _numbered(module: Module) -> Iterator[tuple[tuple[bool, str, int], Operation]]:
    """The host's conditionals and loops are left out, since many are only mirrors."""
    on_host = ops_on_host(module)
    counts: Counter[tuple[bool, str]] = Counter()
    for op in module.descendants():
        is_pure = op.record.effects == () and op.record.control is None
        if is_pure or op.name in (*TRANSFERS, PROGRAM_KEY) or (op.regions and op in on_host):
            continue
        kind = (op in on_host, op.name)
        counts[kind] += 1
        yield (*kind, counts[kind]), op
