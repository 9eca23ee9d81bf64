"""The ops that carry values between a cluster and its host."""

from __future__ import annotations

import re
from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.dialects.tf.host_devices import Host, host_of
from skerry.dialects.tf.tf_type import STRING
from skerry.ir.attributes import TRUE, DictAttr, IntegerAttr, StringAttr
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
        self._host = host_of(cluster)
        self._device_type = StringAttr(cluster.string_attr(COMPILE_DEVICE_TYPE) or "TPU")
        builder = Builder.at_end(self.block, cluster)
        key_type = tensor_type([3], STRING)
        self._address = [builder.create("tf._XlaCompileMlirPlaceholderProgramKey", (), [key_type])]
        if self._host.ordinal is None:
            ordinal_type = tensor_type((), I64)
            self._address.append(builder.create(_ORDINAL, (), [ordinal_type], {"logical_core": 0}))
        keys = [op.string_attr(key) for op in cluster.descendants() for key in ("key", "send_key")]
        taken = re.findall(r"_channel_(\d+)", " ".join(filter(None, keys)))
        self._next = max(map(int, taken), default=-1) + 1

    def open(self) -> int:
        """The number of a new channel."""
        self._next += 1
        return self._next - 1

    def receive(self, builder: Builder, key: str, types: Sequence[Type]) -> Operation:
        return self._transfer(builder, "tf._XlaRecvAtHost", key, (), types)

    def send(self, builder: Builder, key: str, values: Sequence[Value]) -> Operation:
        return self._transfer(builder, "tf._XlaSendFromHost", key, values, ())

    def close(self) -> None:
        """Drop what no transfer came to need."""
        for op in self._address:
            if not op.result.is_used:
                op.erase()

    def _transfer(
        self, builder: Builder, name: str, key: str, values: Sequence[Value], types: Sequence[Type]
    ) -> Operation:
        attrs = {"key": StringAttr(key), "device_type": self._device_type, _IS_TRANSFER: TRUE}
        if self._host.ordinal is None:
            name += "V2"
        else:
            attrs["device_ordinal"] = IntegerAttr(self._host.ordinal)
        operands = [*values, *[op.result for op in self._address]]
        return builder.create(name, operands, types, DictAttr(attrs))


def readdress(launch: Operation, core: int, host: Host) -> None:
    """Make a copy of the first core's host program serve another core."""
    launch.attributes["device"] = host.device
    ordinal = None if host.ordinal is None else IntegerAttr(host.ordinal)
    for op in launch.descendants():
        if op.name == _ORDINAL:
            op.attributes["logical_core"] = core
        elif _IS_TRANSFER in op.attrs and ordinal not in (None, op.attrs.get("device_ordinal")):
            op.set_attr("device_ordinal", ordinal)
