"""What running ops costs: arithmetic, memory traffic, and the memory in use at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import blocks_of
from skerry.ir.captures import region_captures
from skerry.ir.control import Branch
from skerry.ir.core import VERIFIED_ALONE, Block, Form, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.records import CONSTANT, DATAFLOW, NODE
from skerry.ir.roles import role_of
from skerry.ir.types import DialectType, TupleType, Type, storage_size

_sizes: Final[dict[Type, int]] = {}
_UNKNOWN: Final = -1


@final
class Cost:
    """`bytes` are read and written, and `peak_bytes` are live at once.

    All three lack a share of the `uncounted` ops, which have no rule or no static shapes.
    """

    __slots__ = ("bytes", "flops", "peak_bytes", "uncounted")

    def __init__(
        self, flops: int = 0, bytes: int = 0, peak_bytes: int = 0, uncounted: int = 0
    ) -> None:
        self.flops = flops
        self.bytes = bytes
        self.peak_bytes = peak_bytes
        self.uncounted = uncounted

    def add(self, later: Cost) -> None:
        self.flops += later.flops
        self.bytes += later.bytes
        self.peak_bytes = max(self.peak_bytes, later.peak_bytes)
        self.uncounted += later.uncounted

    def as_json(self) -> dict[str, int]:
        return {
            "flops": self.flops,
            "bytes": self.bytes,
            "peak_bytes": self.peak_bytes,
            "uncounted_ops": self.uncounted,
        }


_FREE: Final = Cost()
_UNCOUNTED: Final = Cost(uncounted=1)


@final
class Costs:
    """The costs in a module as it is now. A loop counts one trip, and a conditional its dearest
    branch. Ops run in the order that they stand in, and none is fused with another."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._of_form: dict[Form, Cost] = {}
        self._of_function: dict[Operation, Cost] = {}

    def of_function(self, function: Operation) -> Cost:
        for cycle in self._calls.bottom_up(function, self._of_function):
            for member in cycle:
                self._of_function[member] = _UNCOUNTED
            for member in cycle:
                if member.regions[0].blocks:
                    self._of_function[member] = self._of_blocks(blocks_of(member))
        return self._of_function[function]

    def of_op(self, op: Operation) -> Cost:
        """Its `peak_bytes` are what the code that it runs needs."""
        record, form = op.record, op.form
        if record.control is not None or (op.regions and record.has(DATAFLOW | NODE)):
            return self._of_bodies(op)
        if form is None or form is VERIFIED_ALONE or op.regions:
            return _of_leaf(op)
        cost = self._of_form.get(form)
        if cost is None:
            cost = self._of_form[form] = _of_leaf(op)
        return cost

    def of_ops(self, ops: Iterable[Operation]) -> Cost:
        """The sum, without the memory of the values between them."""
        total = Cost()
        for op in ops:
            total.add(self.of_op(op))
        return total

    def _of_bodies(self, op: Operation) -> Cost:
        bodies = [self._of_blocks(list(region.blocks)) for region in op.regions]
        if op.record.control is not None and op.record.control.callees:
            callees = self._calls.bodies(op)
            bodies = [self.of_function(callee) if callee else _UNCOUNTED for callee in callees]
        total = Cost()
        for body in bodies:
            total.add(body)
        if isinstance(op.record.control, Branch) and bodies:
            total.flops = max([body.flops for body in bodies])
            total.bytes = max([body.bytes for body in bodies])
        return total

    def _of_blocks(self, blocks: Sequence[Block]) -> Cost:
        total = Cost()
        for block in blocks:
            total.add(self._of_block(block))
        return total

    def _of_block(self, block: Block) -> Cost:
        """Going backwards, a value is live from its last use up to its definition."""
        total = Cost()
        live: set[Value] = set()
        live_bytes = peak = 0
        op = block.last
        while op is not None:
            cost = self.of_op(op)
            total.add(cost)
            results = 0
            for result in op.results:
                size = _known_size(result)
                results += size
                if result in live:
                    live_bytes -= size
            peak = max(peak, live_bytes + cost.peak_bytes)
            used = [*op.operands, *region_captures(op.regions)] if op.regions else op.operands
            for value in used:
                if value not in live and value.block is block:
                    live.add(value)
                    live_bytes += _known_size(value)
            peak = max(peak, live_bytes + results)
            op = op.previous
        total.peak_bytes = peak
        return total


def known_bytes(types: Iterable[Type]) -> int | None:
    """The bytes that values of these types hold in all, or None unless each type tells."""
    total = 0
    for type in types:
        size = _size(type)
        if size == _UNKNOWN:
            return None
        total += size
    return total


def flops_of(op: Operation) -> int | None:
    """The arithmetic of an op that runs no other code, if its record and its shapes tell."""
    record = op.record
    if record.flops is None:
        return 0 if record.forwards is not None or record.has(CONSTANT | NODE) else None
    try:
        return record.flops(op)
    except (Error, LookupError, ValueError, ZeroDivisionError):
        # The verifier lets some ops pass whose attributes do not fit their shapes.
        return None


def _of_leaf(op: Operation) -> Cost:
    if op.is_terminator or op.record.has(CONSTANT):
        return _FREE
    flops, moved = flops_of(op), known_bytes([*op.operand_types, *op.result_types])
    return Cost(flops or 0, moved or 0, 0, int(flops is None or moved is None))


def _known_size(value: Value) -> int:
    return max(_size(value.type), 0)


def _size(type: Type) -> int:
    size = _sizes.get(type)
    if size is None:
        if role_of(type) or (isinstance(type, DialectType) and type.name.endswith(".token")):
            size = 0
        else:
            size = known_bytes(type.elements) if isinstance(type, TupleType) else storage_size(type)
        size = _sizes[type] = _UNKNOWN if size is None else size
    return size
