"""From the ops that spread a TPU computation over replicas and cores to `tf_device.replicate`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr, IntegerAttr
from skerry.ir.captures import captured_values, escaping_values
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.records import CONSTANT
from skerry.ir.types import I32
from skerry.passes.tf.clusters.cluster_marks import (
    MIRRORED_INDICES,
    PARTITIONED_INPUTS,
    PARTITIONED_OUTPUTS,
    REPLICATED_INPUT,
    REPLICATED_OUTPUT,
    REPLICATION_INFO,
)
from skerry.rewrite.edits import cast


def verify_replication(members: list[Operation], metadata: Operation) -> None:
    """Check the ops around a computation against its numbers of replicas and cores."""
    replicas = metadata.attr("num_replicas", IntegerAttr).value
    cores = metadata.int_attr("num_cores_per_replica") or 1
    if members and replicas < 1:
        raise metadata.error(f"needs 'num_replicas' to be at least 1, not {replicas}")
    captured = captured_values(members)
    for op in _definers(captured, PARTITIONED_INPUTS) if replicas > 1 else ():
        _verify_count(op, "operands", len(op.operands), 1 if _is_packed(op) else cores, "core")
    for op in _replicated_inputs(captured):
        _verify_count(
            op, "operands", len(op.operands), 1 if _is_packed(op) else replicas, "replica"
        )
    for value in escaping_values(members):
        for op in _users(value, (REPLICATED_OUTPUT,)):
            _verify_count(op, "results", len(op.results), replicas, "replica")
            partitions = [
                partition for result in op.results for partition in _partitions_of(result)[:1]
            ]
            if 0 < len(partitions) < replicas:
                raise partitions[0].error(
                    f"partitions an output, which only {len(partitions)} of {replicas} replicas do"
                )


def _verify_count(op: Operation, what: str, count: int, wanted: int, unit: str) -> None:
    if count != wanted:
        reason = "as it is packed" if _is_packed(op) else f"one for each {unit}"
        raise op.error(f"requires {wanted} {what}, {reason}, but has {count}")


def replicate(cluster: Operation, replicas: int) -> None:
    """Wrap `cluster` in a `tf_device.replicate`, with the ops that partition its values."""
    captured = captured_values([cluster])
    inputs = sorted(_replicated_inputs(captured), key=_is_packed)
    spent = [op for result in cluster.results for op in _users(result, (REPLICATED_OUTPUT,))]
    builder, body = Builder.after(cluster), Block()
    operands = [_replica_operands(builder, op) for op in inputs]
    arguments = body.add_arguments([operand[0].type for operand in operands])
    _copy_partitioned_inputs(cluster, captured, body)
    body.append(cluster)
    returned, outputs = _replica_results(cluster)
    types = [value.type for value in returned for _ in range(replicas)]
    attrs = _replicate_attrs(inputs, replicas)
    flat = [value for operand in operands for value in operand]
    wrapper = builder.create("tf_device.replicate", flat, types, attrs, [Region(body)])
    _replace_inside(wrapper, dict(zip([op.result for op in inputs], arguments, strict=True)))
    for old, (index, replica) in outputs.items():
        outside = [(user, slot) for user, slot in old.uses if user.block is not body]
        _replace_uses(old, wrapper.results[index * replicas + replica], outside)
    Builder.at_end(body).create("tf_device.return", returned)
    for op in spent:
        _erase_with_users(op)
    for op in inputs:
        _erase_if_unused(op)


def _copy_partitioned_inputs(cluster: Operation, captured: list[Value], body: Block) -> None:
    """Those that join replicated inputs differ from replica to replica, so they go in `body`."""
    partitioned = _definers(captured, PARTITIONED_INPUTS)
    originals = [op for op in partitioned if _definers(op.operands, (REPLICATED_INPUT,))]
    builder = Builder.at_end(body)
    _replace_inside(cluster, {op.result: builder.insert(op.clone()).result for op in originals})
    for op in originals:
        _erase_if_unused(op)


def _replica_operands(builder: Builder, input: Operation) -> list[Value]:
    """The operands of a `tf.TPUReplicatedInput`, with the one type that a replicate needs."""
    if len(set(input.operand_types)) == 1:
        return list(input.operands)
    return [cast(builder, operand, input.result.type, TENSORFLOW) for operand in input.operands]


def _replicate_attrs(inputs: list[Operation], replicas: int) -> dict[str, Attribute]:
    packed = sum(map(_is_packed, inputs))
    attrs: dict[str, Attribute] = {
        "n": IntegerAttr(replicas, I32),
        "operandSegmentSizes": DenseArrayAttr([(len(inputs) - packed) * replicas, packed], I32),
    }
    mirrored = [index for index, op in enumerate(inputs) if op.int_attr("is_mirrored_variable")]
    if mirrored:
        attrs[MIRRORED_INDICES] = ArrayAttr(map(IntegerAttr, mirrored))
    return attrs


def _replica_results(cluster: Operation) -> tuple[list[Value], dict[Value, tuple[int, int]]]:
    """What each replica returns, and which of that, of which replica, each outside value is."""
    returned: list[Value] = []
    outputs: dict[Value, tuple[int, int]] = {}
    builder = Builder.after(cluster)
    for result in cluster.results:
        whole = [result] if any(op.name != REPLICATED_OUTPUT for op in result.users) else []
        for output in _users(result, (REPLICATED_OUTPUT,)):
            partitions = _equal_partitions(output)
            for replica, partition in enumerate(partitions):
                for core, value in enumerate(partition.results):
                    outputs[value] = (len(returned) + core, replica)
            if partitions:
                copy = partitions[0].clone({partitions[0].operands[0]: result})
                returned += builder.insert(copy).results
            else:
                whole += output.results
        # Graphs of TensorFlow 1 use a result directly to make it run: that is the first replica's.
        for value in whole:
            outputs[value] = (len(returned), 0 if value is result else value.index)
        if whole:
            returned.append(result)
    return returned, outputs


def _equal_partitions(output: Operation) -> list[Operation]:
    """An op for each replica, if the only use of each is to be partitioned, in the same way."""
    partitions = [op for result in output.results for op in _partitions_of(result)]
    kinds = {(op.name, op.attrs, tuple(op.result_types)) for op in partitions}
    only_uses = all(value.use_count == 1 for value in output.results) and all(
        op.operands[0].use_count == 1 for op in partitions
    )
    is_whole = len(partitions) == len(output.results)
    return partitions if is_whole and only_uses and len(kinds) == 1 else []


def _partitions_of(value: Value) -> list[Operation]:
    """The ops that partition `value`. TensorFlow puts a `tf.Identity` before them."""
    copies = [value, *[op.result for op in _users(value, ("tf.Identity",))]]
    return [op for copy in copies for op in _users(copy, PARTITIONED_OUTPUTS)]


def remove_replication_ops(function: Operation) -> None:
    """Remove each replicated input and output that is unused, or stands for just one value.

    While a computation of `function` is no cluster, only those next to a cluster can go.
    """
    is_settled = not any(REPLICATION_INFO in op.attrs for op in function.walk("tf.*"))
    for op in function.walk(REPLICATED_INPUT, REPLICATED_OUTPUT):
        if not is_settled and not _is_next_to_cluster(op):
            continue
        source = op.operands[0].op if len(op.operands) == 1 else None
        is_constant = source is not None and source.record.has(CONSTANT)
        if is_constant or len(op.operands) == len(op.results) == 1:
            for result in op.results:
                _bypass_identities(result)
                _replace_uses(result, op.operands[0], result.uses)
        _erase_if_unused(op)


def _is_next_to_cluster(op: Operation) -> bool:
    if op.name == REPLICATED_OUTPUT:
        return bool(_definers(op.operands, ("tf_device.cluster",)))
    users = op.result.users
    return bool(users) and all(user.enclosing("tf_device.cluster") for user in users)


def _bypass_identities(value: Value) -> None:
    for partition in _partitions_of(value):
        source = partition.operands[0].op
        if source is not None and partition.operands[0] is not value:
            partition.set_operand(0, value)
            _erase_if_unused(source)


def _replicated_inputs(captured: list[Value]) -> list[Operation]:
    """The replicated inputs among `captured` and behind its partitioned inputs, in order."""
    values: list[Value] = []
    for value in captured:
        definer = value.op
        values += definer.operands if definer and definer.name in PARTITIONED_INPUTS else [value]
    return _definers(values, (REPLICATED_INPUT,))


def _replace_inside(outer: Operation, replacements: dict[Value, Value]) -> None:
    uses: dict[Value, list[tuple[Operation, int]]] = {old: [] for old in replacements}
    for op in outer.descendants():
        for index, operand in enumerate(op.operands):
            if operand in uses:
                uses[operand].append((op, index))
    for old, new in replacements.items():
        _replace_uses(old, new, uses[old])


def _replace_uses(old: Value, new: Value, uses: list[tuple[Operation, int]]) -> None:
    """TensorFlow's own ops take a more or less precise type. Others get a cast."""
    for user, index in uses:
        fits = user.dialect == "tf" and not user.regions
        user.set_operand(
            index, new if fits else cast(Builder.before(user), new, old.type, TENSORFLOW)
        )


def _definers(values: Iterable[Value], names: Sequence[str]) -> list[Operation]:
    return list({value.op: None for value in values if value.op and value.op.name in names})


def _users(value: Value, names: Sequence[str]) -> list[Operation]:
    return [op for op in value.users if op.name in names]


def _is_packed(op: Operation) -> bool:
    return bool(op.int_attr("is_packed"))


def _erase_if_unused(op: Operation) -> None:
    if not any(result.is_used for result in op.results):
        op.erase()


def _erase_with_users(op: Operation) -> None:
    for result in op.results:
        for user in result.users:
            _erase_with_users(user)
    op.erase()
