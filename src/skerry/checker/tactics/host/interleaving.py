"""Making one sequence of the host's ops and the device's, in an order in which they may run.

Each receive is replaced by the values that were sent. A conditional or loop and its mirror on the
host become one op, once they are seen to decide by the same value.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.semantics.types import are_compatible
from skerry.checker.tactics.host.channel_ends import Channel, SplitFaultError, end_of
from skerry.checker.tactics.host.handle_races import Fork, Receive, Send, Touch, Trace
from skerry.checker.tactics.host.original_order import OUTSIDE_COMPILATION, OriginalOrder
from skerry.ir.attributes import StringAttr
from skerry.ir.control import Branch, Loop
from skerry.ir.core import Block, Operation, Value
from skerry.ir.records import CONSTANT

_ON_MIRROR = ("is_stateless", "_then_func_name", "_else_func_name", "parallel_iterations")


class Interleaver:
    """Empties blocks of the host into blocks of the device, and erases the `transfers`."""

    def __init__(self, transfers: set[Operation], order: OriginalOrder) -> None:
        self.transfers = transfers
        self.order = order
        self.communicating: set[Operation] = set()
        """The transfers, and the ops around them."""
        for transfer in transfers:
            op: Operation | None = transfer
            while op is not None and op not in self.communicating:
                self.communicating.add(op)
                op = op.parent

    def merge(self, host: Block, device: Block) -> Trace:
        """The host's terminator stays behind, and the ops that move are marked for the host."""
        return _BlockMerge(self, host, device).run()


class _BlockMerge:
    """Steps through the device's block. The host's ops go before the op that it has reached."""

    def __init__(self, whole: Interleaver, host: Block, device: Block) -> None:
        self._whole = whole
        self._host = deque(host.ops[:-1])
        self._device = device
        self._messages: dict[Channel, deque[tuple[Send, Sequence[Value]]]] = defaultdict(deque)
        self._trace: Trace = []

    def run(self) -> Trace:
        whole = self._whole
        *ops, end = self._device.ops
        for op in ops:
            if op in whole.transfers:
                self._device_transfer(op)
            elif op in whole.communicating:
                while self._step_host(op):
                    pass
                self._merge_mirror(op)
            else:
                self._device_op(op)
        while self._step_host(end):
            pass
        if self._host:
            raise SplitFaultError(self._host[0], "the host waits for what the device never sends")
        for send in self._unreceived():
            raise SplitFaultError(send, "what this op sends is not received on the same path")
        return self._trace

    def _device_op(self, op: Operation) -> None:
        order = self._whole.order
        span = order.on_device(op)
        while span and self._host and order.on_host(self._host[0]) < span.start:
            if not self._step_host(op):
                break
        # A mirror needs no transfers if its ops use nothing of the device's.
        mirror = self._host[0] if self._host and op.regions else None
        is_own = mirror is not None and order.on_host(mirror) in span
        if mirror is not None and is_own and _mirrors(mirror, op) and _decide_alike(mirror, op):
            self._merge_mirror(op)
        else:
            self._trace.append(Touch(op, is_host=False))

    def _device_transfer(self, op: Operation) -> None:
        self._send(op, is_host=False)
        while not self._receive(op, is_host=False):
            if not self._step_host(op):
                raise SplitFaultError(op, "the device waits for what the host has not yet sent")
        op.erase()

    def _step_host(self, place: Operation) -> bool:
        """Run the host's next op, unless it has to wait for the device."""
        if not self._host:
            return False
        op = self._host[0]
        if op in self._whole.transfers:
            if not self._receive(op, is_host=True):
                return False
            self._send(op, is_host=True)
            op.erase()
        elif op in self._whole.communicating or self._is_mirror_within(op, place):
            return False
        else:
            op.move_before(place)
            op.set_attr(OUTSIDE_COMPILATION, StringAttr("host"))
            self._trace.append(Touch(op, is_host=True))
        self._host.popleft()
        return True

    def _is_mirror_within(self, op: Operation, place: Operation) -> bool:
        order = self._whole.order
        is_possible = _mirrors(op, place) and _decide_alike(op, place)
        return is_possible and order.on_host(op) in order.on_device(place)

    def _send(self, op: Operation, is_host: bool) -> None:
        end = end_of(op)
        if end.sends is not None:
            send = Send(op, is_host)
            self._messages[end.sends].append((send, end.values))
            self._trace.append(send)

    def _receive(self, op: Operation, is_host: bool) -> bool:
        channel = end_of(op).receives
        if channel is None:
            return True
        if not self._messages[channel]:
            return False
        send, values = self._messages[channel].popleft()
        types = [value.type for value in values]
        if len(types) != len(op.results) or not all(map(are_compatible, types, op.result_types)):
            raise SplitFaultError(op, f"'{channel.key}' brings other types than this op receives")
        for result, value in zip(op.results, values, strict=True):
            result.replace_uses_with(value)
        self._trace.append(Receive(send))
        return True

    def _unreceived(self) -> list[Operation]:
        return [send.op for queue in self._messages.values() for send, _ in queue]

    def _merge_mirror(self, op: Operation) -> None:
        if not isinstance(op.record.control, (Branch, Loop)):
            raise UndecidedError(f"transfers inside '{op.name}' are not followed")
        if not self._host or self._host[0] in self._whole.transfers:
            raise SplitFaultError(op, "the host does not follow the device into this op")
        mirror = self._host.popleft()
        if not _mirrors(mirror, op):
            raise UndecidedError(f"the host's '{mirror.name}' is no mirror of '{op.name}'")
        if self._unreceived():
            raise UndecidedError(f"a transfer is under way when '{op.name}' begins")
        for one in (op, mirror):
            if one in self._whole.communicating and one.int_attr("is_stateless"):
                raise SplitFaultError(one, "this op holds transfers, but is marked stateless")
        pairs = zip(mirror.regions, op.regions, strict=True)
        traces = [self._whole.merge(host.entry, device.entry) for host, device in pairs]
        if not _decide_alike(mirror, op):
            raise SplitFaultError(mirror, "the host does not decide as the device does")
        self._trace.append(Fork(traces, is_loop=isinstance(op.record.control, Loop)))
        mirror.erase()


def _mirrors(mirror: Operation, op: Operation) -> bool:
    """Whether `mirror` is the same control flow as `op`, without values of its own."""
    control = op.record.control
    return (
        mirror.record is op.record
        and isinstance(control, (Branch, Loop))
        and len(mirror.regions) == len(op.regions) > 0
        and len(mirror.operands) == (1 if isinstance(control, Branch) else 0)
        and not mirror.results
        and all(name in _ON_MIRROR for name in mirror.attrs.entries)
    )


def _decide_alike(mirror: Operation, op: Operation) -> bool:
    first, second = _decider(mirror), _decider(op)
    if first.op is not None and second.op is not None and first.op.record.has(CONSTANT):
        is_constant = second.op.record is first.op.record
        return is_constant and first.op.attrs.get("value") == second.op.attrs.get("value")
    return first is second


def _decider(op: Operation) -> Value:
    is_loop = isinstance(op.record.control, Loop)
    value = (op.regions[0].entry.terminator if is_loop else op).operands[0]
    while value.op is not None and value.op.record.forwards is not None:
        source = value.op.record.forwards(value.op, value.index)
        if source is None:
            break
        value = source
    return value
