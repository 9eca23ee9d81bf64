"""TensorFlow's ops between replicas, and between device and host, which have no CPU kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from skerry.interpreter.marked_clusters import replicated_input, replicated_output
from skerry.interpreter.runtime import Array, Step
from skerry.interpreter.tasks import Group, Task, failure

_Exchange = Callable[[Step, list[Array]], list[Array]]
"""Turns the input of each replica of a group into a result for each."""

_REDUCTIONS: dict[str, Any] = {
    "Add": np.add,
    "Mean": np.add,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
}


def _in_all_replicas(
    step: Step, offer: Any, exchange: Callable[[Step, list[Any]], list[Array]]
) -> Task[list[Any]]:
    group = step.context.group or Group(1)
    result = yield from group.meet(
        step.op, step.context.replica, offer, lambda offers: exchange(step, offers)
    )
    return [np.asarray(result)]


def _in_groups(exchange: _Exchange) -> Callable[[Step], Task[list[Any]]]:
    """A collective whose second operand has a row of replicas for each group."""

    def for_each_group(step: Step, inputs: list[Array]) -> list[Array]:
        assignment, replicas = step.operands[1], list(range(len(inputs)))
        groups = np.atleast_2d(assignment).tolist() if assignment.size else [replicas]
        if sorted(replica for group in groups for replica in group) != replicas:
            raise failure(step.op, f"has the groups {groups}, but runs in the replicas {replicas}")
        return _exchanged(step, exchange, groups, inputs)

    return lambda step: _in_all_replicas(step, step.operands[0], for_each_group)


def _by_key(exchange: _Exchange) -> Callable[[Step], Task[list[Any]]]:
    """A collective whose second and third operands are the size and key of a replica's group."""

    def for_each_key(step: Step, offers: list[list[Array]]) -> list[Array]:
        groups: dict[int, list[int]] = defaultdict(list)
        for replica, (_, _, key) in enumerate(offers):
            groups[key.item()].append(replica)
        for _, size, key in offers:
            found = len(groups[key.item()])
            if size.item() != found:
                raise failure(
                    step.op, f"has a group of {size.item()}, but {found} replicas are in it"
                )
        return _exchanged(step, exchange, groups.values(), [offer[0] for offer in offers])

    return lambda step: _in_all_replicas(step, step.operands[:3], for_each_key)


def _exchanged(
    step: Step, exchange: _Exchange, groups: Iterable[list[int]], inputs: list[Array]
) -> list[Array]:
    results: dict[int, Array] = {}
    for group in groups:
        results.update(zip(group, exchange(step, [inputs[r] for r in group]), strict=True))
    return [results[replica] for replica in range(len(inputs))]


def _assign_group(step: Step) -> list[Any]:
    """As when XLA compiles this op, the replica's number stands for the device's index."""
    assignment, _, base_key = step.operands
    for row, group in enumerate(np.atleast_2d(assignment).tolist()):
        if step.context.replica in group:
            return [np.array(len(group), np.int32), np.array(base_key + row, np.int32)]
    raise failure(step.op, f"has no group for replica {step.context.replica}")


@np.errstate(all="ignore")  # On a device, infinities and NaNs arise without a warning.
def _all_reduce(step: Step, inputs: list[Array]) -> list[Array]:
    kind = step.op.string_attr("reduce_op") or step.op.string_attr("merge_op") or "Add"
    if kind not in _REDUCTIONS:
        raise step.op.error(f"cannot run: it has the unknown reduction '{kind}'")
    if len({array.shape for array in inputs}) > 1:
        raise failure(step.op, "gets different shapes from its replicas")
    total = reduce(_REDUCTIONS[kind], inputs)
    is_mean = kind == "Mean" or step.op.string_attr("final_op") == "Div"
    mean = (total / len(inputs)).astype(total.dtype) if is_mean else total
    return [mean] * len(inputs)


def _split(step: Step, array: Array, count: int, axis: int) -> list[Array]:
    if not -array.ndim <= axis < array.ndim or array.shape[axis] % count:
        raise failure(step.op, f"cannot split dimension {axis} of {array.shape} in {count}")
    return np.split(array, count, axis)


def _reduce_scatter(step: Step, inputs: list[Array]) -> list[Array]:
    return _split(step, _all_reduce(step, inputs)[0], len(inputs), int(step.operands[2]))


def _all_to_all(step: Step, inputs: list[Array]) -> list[Array]:
    split, joined = (step.op.int_attr(f"{name}_dimension") or 0 for name in ("split", "concat"))
    parts = [_split(step, array, len(inputs), split) for array in inputs]
    return [np.concatenate(received, joined) for received in zip(*parts, strict=True)]


def _permute(step: Step, inputs: list[Array]) -> list[Array]:
    results = [np.zeros_like(array) for array in inputs]
    for source, target in step.operands[1].tolist():
        if not (0 <= source < len(inputs) and 0 <= target < len(inputs)):
            raise failure(step.op, f"sends from {source} to {target}, in {len(inputs)} replicas")
        results[target] = inputs[source]
    return results


def _sender(attribute: str, trailing: int = 0) -> Callable[[Step], list[Any]]:
    """The last `trailing` operands name the program and the device, and are not sent."""

    def send(step: Step) -> list[Any]:
        values = step.operands[: len(step.operands) - trailing]
        step.session.channels.send(_key(step, attribute), step.context.replica, values)
        return []

    return send


def _receiver(attribute: str) -> Callable[[Step], Task[list[Any]]]:
    def receive(step: Step) -> Task[list[Any]]:
        op, key = step.op, _key(step, attribute)
        values = yield from step.session.channels.receive(op, key, step.context.replica)
        if len(values) != len(op.results):
            raise op.error(f"has {len(op.results)} results, but '{key}' brings {len(values)}")
        return values

    return receive


def _host_compute(step: Step) -> Task[list[Any]]:
    """Only what there is gets sent or awaited, as when XLA compiles this op."""
    if step.op.string_attr("host_mlir_module") and not _key(step, "send_key"):
        raise step.op.error("cannot run: its host function has not been taken out of it")
    if step.operands:
        _sender("send_key")(step)
    return (yield from _receiver("recv_key")(step)) if step.op.results else []


def _receive_at_host(step: Step) -> Task[list[Any]]:
    return (yield from _receiver("key")(step)) if step.op.results else []


def _key(step: Step, attribute: str) -> str:
    return step.op.string_attr(attribute) or ""


def _replica_number(dtype: type) -> Callable[[Step], list[Any]]:
    return lambda step: [np.array(step.context.replica, dtype)]


RULES: dict[str, Callable[[Step], Any]] = {
    "tf.AllToAll": _in_groups(_all_to_all),
    "tf.CollectivePermute": lambda step: _in_all_replicas(step, step.operands[0], _permute),
    "tf.CollectiveAssignGroupV2": _assign_group,
    "tf.CollectiveReduceV2": _by_key(_all_reduce),
    "tf.CrossReplicaSum": _in_groups(_all_reduce),
    "tf.XlaAllReduce": _in_groups(_all_reduce),
    "tf.XlaReduceScatter": _in_groups(_reduce_scatter),
    "tf.XlaReplicaId": _replica_number(np.int32),
    "tf._TPUDeviceOrdinalPlaceholder": _replica_number(np.int64),
    "tf.TPUOrdinalSelector": lambda step: [np.zeros(1, np.int32)],
    "tf.TPUCompilationResult": lambda step: [np.array(b"", object)],
    "tf._XlaCompileMlirPlaceholderProgramKey": lambda step: [np.array([b""] * 3, object)],
    "tf.TPUCompileSucceededAssert": lambda step: [],
    "tf.TPUReplicateMetadata": lambda step: [],
    "tf.TPUReplicatedInput": replicated_input,
    "tf.TPUReplicatedOutput": replicated_output,
    "tf.XlaSharding": lambda step: list(step.operands),
    "tf.XlaHostCompute": _host_compute,
    "tf._XlaHostComputeMlir": _host_compute,
    "tf.XlaSendToHost": _sender("key"),
    "tf.XlaRecvFromHost": _receiver("key"),
    "tf._XlaSendFromHost": _sender("key", 1),
    "tf._XlaSendFromHostV2": _sender("key", 2),
    "tf._XlaRecvAtHost": _receive_at_host,
    "tf._XlaRecvAtHostV2": _receive_at_host,
    "tf_device.send": _sender("key"),
    "tf_device.receive": _receiver("key"),
    **{f"tf.{kind}Send": _sender("tensor_name") for kind in ("", "_", "_Host", "Xla")},
    **{f"tf.{kind}Recv": _receiver("tensor_name") for kind in ("", "_", "_Host", "Xla")},
}
