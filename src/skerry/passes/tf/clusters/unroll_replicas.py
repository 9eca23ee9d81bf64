"""Writing out the replicas of a `tf_device.replicate`, to run them all on one machine."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf_device import replicate_inputs
from skerry.ir.attributes import DictAttr, IntegerAttr
from skerry.ir.core import Operation, Value
from skerry.rewrite.edits import cast, move_body


def unroll_replicas(replicate: Operation) -> None:
    """The replicas keep step, so all read a shared variable before any writes it.

    No op in `replicate` may depend on which replica runs it, or on the others.
    """
    _drop_device_aliases(replicate)
    builder = Builder.before(replicate)
    replicas: list[dict[Value, Value]] = [{} for _ in range(replicate.attr("n", IntegerAttr).value)]
    for argument, values in zip(replicate.body.arguments, replicate_inputs(replicate), strict=True):
        for number, own in enumerate(replicas):
            own[argument] = cast(builder, values[number % len(values)], argument.type, TENSORFLOW)
    *ops, terminator = replicate.body.ops
    for op in ops:
        for own in replicas:
            builder.insert(op.clone(own))
    results = [own.get(value, value) for value in terminator.operands for own in replicas]
    replicate.replace_with(
        [cast(builder, results[old.index], old.type, TENSORFLOW) for old in replicate.results]
    )


def _drop_device_aliases(replicate: Operation) -> None:
    """These name a device of each replica, and mean nothing outside a replicate."""
    devices = replicate.attrs.get("devices")
    aliases = devices.entries if isinstance(devices, DictAttr) else {}
    for op in replicate.walk():
        device = op.string_attr("device") or ""
        if device in aliases or "TPU_REPLICATED_" in device:
            if op.name == "tf_device.launch":
                op.replace_with(move_body(op.body, op))
            else:
                op.set_attr("device", None)
