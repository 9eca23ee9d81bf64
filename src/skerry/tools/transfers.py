"""Counting what a program sends between host and device while it runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from skerry.ir.core import Operation
from skerry.ir.diagnostics import counted
from skerry.ir.records import OpRecord
from skerry.ir.types import TensorType, Type, leaf_types, storage_size


class Transfers(TypedDict):
    """Each transfer in the text counts once, however often it runs.

    The bytes leave out the `unsized` tensors, whose shapes are dynamic.
    """

    to_host: int
    to_device: int
    bytes_to_host: int
    bytes_to_device: int
    unsized: int


def count_transfers(ops: Iterable[Operation]) -> Transfers:
    """An op that both sends and receives is a transfer each way."""
    ends = [op for op in ops if _is_device_end(op.record) or "is_host_transfer" in op.attrs]
    ends = [op for op in ends if op.int_attr("is_host_transfer") != 0]
    sent = [sizes for op in ends if (sizes := _sizes(op.operand_types))]
    received = [sizes for op in ends if (sizes := _sizes(op.result_types))]
    return {
        "to_host": len(sent),
        "to_device": len(received),
        "bytes_to_host": sum(size or 0 for sizes in sent for size in sizes),
        "bytes_to_device": sum(size or 0 for sizes in received for size in sizes),
        "unsized": sum(sizes.count(None) for sizes in sent + received),
    }


def describe_transfers(transfers: Transfers) -> str:
    """One line, or nothing if there are none."""
    if not transfers["to_host"] and not transfers["to_device"]:
        return ""
    sent = counted(transfers["bytes_to_host"], "byte")
    received = counted(transfers["bytes_to_device"], "byte")
    text = f"{counted(transfers['to_host'], 'transfer')} to the host ({sent}), "
    text += f"{transfers['to_device']:,} to the device ({received})"
    unsized = transfers["unsized"]
    return text + (f", with {counted(unsized, 'tensor')} of unknown size" if unsized else "")


def _is_device_end(record: OpRecord) -> bool:
    """Both ends of a channel have its key. Only the host's has to say which device it talks to."""
    has_key = "key" in record.attributes or "send_key" in record.attributes
    if not has_key or "device_type" in record.attributes:
        return False
    return any(effect.resource in ("Send", "Recv") for effect in record.effects or ())


def _sizes(types: list[Type]) -> list[int | None]:
    return [storage_size(type) for type in leaf_types(types) if isinstance(type, TensorType)]
