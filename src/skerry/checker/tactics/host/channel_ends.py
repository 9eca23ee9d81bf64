"""The sends and receives of a cluster and its host, and whether they are addressed rightly."""

from __future__ import annotations

from dataclasses import dataclass

from skerry.dialects.tf.host_devices import host_of
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.core import Operation, Value
from skerry.ir.types import ShapedType

EXCHANGE = "tf._XlaHostComputeMlir"
PROGRAM_KEY = "tf._XlaCompileMlirPlaceholderProgramKey"
ORDINAL = "tf._TPUDeviceOrdinalPlaceholder"

_ADDRESSES = {
    "tf._XlaRecvAtHost": [PROGRAM_KEY],
    "tf._XlaSendFromHost": [PROGRAM_KEY],
    "tf._XlaRecvAtHostV2": [PROGRAM_KEY, ORDINAL],
    "tf._XlaSendFromHostV2": [PROGRAM_KEY, ORDINAL],
}
"""The host's ops, with the ops that define their last operands."""

TRANSFERS = (EXCHANGE, "tf.XlaSendToHost", "tf.XlaRecvFromHost", *_ADDRESSES)


class SplitFaultError(Exception):
    """The two sides cannot work together, whatever they compute."""

    def __init__(self, op: Operation, message: str) -> None:
        super().__init__(message)
        self.op = op


@dataclass(frozen=True)
class Channel:
    key: str
    is_to_host: bool


@dataclass(frozen=True)
class End:
    """An op first `sends` its `values`, and then `receives` its results. It may do only one."""

    sends: Channel | None
    values: tuple[Value, ...]
    receives: Channel | None

    @property
    def channels(self) -> set[Channel]:
        return {channel for channel in (self.sends, self.receives) if channel is not None}


def end_of(op: Operation) -> End:
    is_host = op.name in _ADDRESSES
    values = op.operands[: len(op.operands) - len(_ADDRESSES.get(op.name, ()))]
    names = ("send_key", "recv_key") if op.name == EXCHANGE else ("key", "key")
    send_key, receive_key = (op.string_attr(name) or "" for name in names)
    sends = Channel(send_key, not is_host) if values else None
    return End(sends, values, Channel(receive_key, is_host) if op.results else None)


def matched_transfers(host: Operation, cluster: Operation) -> set[Operation]:
    """The transfers that have their other end on the other side. The rest are plain effects."""
    on_host = [op for op in host.walk(*TRANSFERS) if op.name in _ADDRESSES]
    on_device = [op for op in cluster.walk(*TRANSFERS) if op.name not in _ADDRESSES]
    matched: set[Operation] = set()
    for ops, others in ((on_host, on_device), (on_device, on_host)):
        channels = {channel for op in others for channel in end_of(op).channels}
        matched.update(op for op in ops if end_of(op).channels & channels)
    for op in on_host + on_device:
        if op in matched:
            _check_payload(op)
            if op.name in _ADDRESSES:
                _check_address(op, cluster)
    return matched


def _check_payload(op: Operation) -> None:
    for value in (*end_of(op).values, *op.results):
        if not is_transferable(value.type):
            raise SplitFaultError(op, f"a '{value.type}' cannot pass between host and device")
    shapes = [type for type in op.result_types if isinstance(type, ShapedType)]
    is_dynamic = any(type.element_count is None for type in shapes)
    if op.name == EXCHANGE and is_dynamic and not op.string_attr("host_mlir_module"):
        raise SplitFaultError(op, "the device receives a dynamic shape, and cannot infer it")


def _check_address(op: Operation, cluster: Operation) -> None:
    wanted = _ADDRESSES[op.name]
    definers = [value.op for value in op.operands[-len(wanted) :] if value.op is not None]
    ordinal = None if ORDINAL in wanted else op.int_attr("device_ordinal")
    device_type = cluster.string_attr("_xla_compile_device_type") or "TPU"
    if (
        [definer.name for definer in definers] != wanted
        or any(definer.int_attr("logical_core") for definer in definers)
        or ordinal != host_of(cluster).ordinal
        or (op.string_attr("device_type") or "TPU") != device_type
    ):
        raise SplitFaultError(op, "the host talks to another device than that of its cluster")
