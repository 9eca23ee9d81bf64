"""The ops that carry values between a cluster and its host."""

from __future__ import annotations

import re

from skerry.build.builder import Builder
from skerry.dialects.tf.host_devices import Host, host_of
from skerry.dialects.tf.tf_type import STRING
from skerry.ir.attributes import TRUE, Attribute, DictAttr, IntegerAttr, StringAttr
from skerry.ir.core import Block, Operation, Value
from skerry.ir.types import I64, Type, tensor_type
from skerry.passes.tf.clusters.cluster_marks import COMPILE_DEVICE_TYPE

_ORDINAL = "tf._TPUDeviceOrdinalPlaceholder"
_IS_TRANSFER = "_xla_has_host_transfer"


class Channels:
    """Numbers the channels of one cluster, and makes the host's ends of them.

    `block` is the host's program. It starts with the values that tell a transfer which run of
    which core it belongs to.
    """

    def __init__(self, cluster: Operation) -> None:
        self.block = Block()
        ordinal = host_of(cluster).ordinal
        device_type = StringAttr(cluster.string_attr(COMPILE_DEVICE_TYPE) or "TPU")
        self._attrs: dict[str, Attribute] = {"device_type": device_type, _IS_TRANSFER: TRUE}
        self._receive, self._send = "tf._XlaRecvAtHost", "tf._XlaSendFromHost"
        builder = Builder.at_end(self.block, cluster)
        key_type = tensor_type([3], STRING)
        self._address = [builder.create("tf._XlaCompileMlirPlaceholderProgramKey", (), [key_type])]
        if ordinal is not None:
            self._attrs["device_ordinal"] = IntegerAttr(ordinal)
        else:
            self._receive, self._send = f"{self._receive}V2", f"{self._send}V2"
            ordinal_type = tensor_type((), I64)
            self._address.append(builder.create(_ORDINAL, (), [ordinal_type], {"logical_core": 0}))
        ops = [op for op in cluster.descendants() if "key" in op.attrs or "send_key" in op.attrs]
        keys = [op.string_attr(key) or "" for op in ops for key in ("key", "send_key")]
        self._next = max(map(int, re.findall(r"_channel_(\d+)", " ".join(keys))), default=-1) + 1

    def open(self) -> int:
        """The number of a new channel."""
        self._next += 1
        return self._next - 1

    def receive(self, builder: Builder, key: str, types: list[Type]) -> Operation:
        return self._transfer(builder, self._receive, key, [], types)

    def send(self, builder: Builder, key: str, values: list[Value]) -> Operation:
        return self._transfer(builder, self._send, key, values, [])

    def close(self) -> None:
        """Drop what no transfer came to need."""
        for op in self._address:
            if not op.result.is_used:
                op.erase()

    def copy_for(self, launch: Operation, core: int, host: Host) -> Operation:
        """The first core's `launch`, for another core. Transfers of the user's stay as written."""
        copies: dict[Value, Value] = {}
        copy = launch.clone(copies)
        copy.attributes["device"] = host.device
        address = self._address[-1]
        if not address.is_erased:
            twin = copies[address.result]
            if host.ordinal is not None:
                for transfer in twin.users:
                    transfer.attributes["device_ordinal"] = host.ordinal
            elif twin.op is not None:
                twin.op.attributes["logical_core"] = core
        return copy

    def _transfer(
        self, builder: Builder, name: str, key: str, values: list[Value], types: list[Type]
    ) -> Operation:
        attrs = self._attrs.copy()
        attrs["key"] = StringAttr(key)
        operands = values + [op.result for op in self._address]
        return builder.create(name, operands, types, DictAttr(attrs))
