"""`--tf-tpu-validate-inputs`."""

from __future__ import annotations

from skerry.analysis.annotations import cluster_name
from skerry.dialects.tf.xla_support import holds_strings
from skerry.ir.core import Module, Operation, Value
from skerry.ir.functions import enclosing_function
from skerry.ir.records import CONSTANT, NODE
from skerry.passes.tf.clusters.cluster_marks import (
    COMPILE_DEVICE_TYPE,
    METADATA,
    OUTSIDE_COMPILATION,
    PARTITIONED_INPUTS,
    PARTITIONED_OUTPUTS,
    REPLICATED_INPUT,
    REPLICATED_OUTPUT,
)
from skerry.passes.tf.clusters.op_sharding import Kind, decode, sharding_of
from skerry.passes.tf.clusters.validate_session_inputs import warn_of_unsupported_ops

_OUTPUTS = (REPLICATED_OUTPUT, *PARTITIONED_OUTPUTS)


def validate_inputs(module: Module) -> None:
    """Check that a graph describes its TPU computations consistently. Changes nothing.

    It is an error if a replicated or partitioned value has the wrong number of parts, if a value
    passes straight from one computation to another, if a replicated output comes from none, if a
    sharding names a core or a result that is not there, or if an op is compiled for a TPU outside
    any computation. It warns of unsupported ops as `--tf-tpu-validate-session-inputs` does.
    """
    warn_of_unsupported_ops(module)
    ops = list(module.walk("tf.*"))
    metadata = {_computation(op): op for op in ops if op.name == METADATA}
    for op in ops:
        name = cluster_name(op)
        if not name and op.string_attr(COMPILE_DEVICE_TYPE) == "TPU":
            raise op.error("is compiled for a TPU but not replicated: use --xla-bridge for that")
        own = metadata.get(_computation(op))
        for source in filter(None, map(_definer, op.operands)):
            _check_edge(source, op)
            if own is not None and source.name not in _OUTPUTS:
                _check_parts(source, own)
            if op.name in _OUTPUTS and _computation(source) in metadata:
                _check_parts(op, metadata[_computation(source)])
        if own is not None:
            _check_sharding(op, own.int_attr("num_cores_per_replica") or 1)
            _check_strings(op, own)


def _computation(op: Operation) -> tuple[Operation | None, str | None]:
    return enclosing_function(op), cluster_name(op)


def _definer(value: Value) -> Operation | None:
    """The `tf` op that computes `value`, in whichever island."""
    op = value.op
    if op is not None and op.regions and op.record.has(NODE):
        yielded = op.body.terminator.operands
        return _definer(yielded[value.index]) if value.index < len(yielded) else None
    return op if op is not None and op.dialect == "tf" else None


def _check_edge(source: Operation, user: Operation) -> None:
    before, after = cluster_name(source), cluster_name(user)
    if source.record.has(CONSTANT):
        return
    if before and after and before != after:
        raise user.error(f"is in the cluster '{after}', but uses a value of the cluster '{before}'")
    is_adapter = source.name in (*_OUTPUTS, REPLICATED_INPUT, *PARTITIONED_INPUTS)
    if user.name == REPLICATED_OUTPUT and not before and not is_adapter:
        raise user.error(f"takes its value from '{source.name}', which is in no cluster")
    is_nested = user.parent is not None and user.parent.dialect == "tf"
    if before and not after and user.name not in _OUTPUTS and not is_nested:
        user.warn(f"uses a value of the cluster '{before}' without a {REPLICATED_OUTPUT}")


def _check_parts(op: Operation, metadata: Operation) -> None:
    """Check an op that joins or splits the values of the replicas or of the cores."""
    if op.name in (REPLICATED_INPUT, REPLICATED_OUTPUT):
        counter = "num_replicas"
    elif op.name in PARTITIONED_INPUTS + PARTITIONED_OUTPUTS:
        counter = "num_cores_per_replica"
    else:
        return
    what, parts = ("results", op.results) if op.name in _OUTPUTS else ("operands", op.operands)
    wanted = 1 if op.int_attr("is_packed") else metadata.int_attr(counter) or 1
    if len(parts) != wanted:
        reason = "it is packed" if op.int_attr("is_packed") else f"'{counter}' says"
        raise op.error(f"has {len(parts)} {what}, but needs {wanted} as {reason}")


def _check_sharding(op: Operation, cores: int) -> None:
    sharding = decode(sharding_of(op) or "")
    if sharding is None:
        return
    # An op without results, such as an outfeed, shards its operands.
    arity = len(op.results) or len(op.operands)
    if sharding.kind is Kind.TUPLE and len(sharding.elements) != arity:
        raise op.error(f"has {len(sharding.elements)} shardings for {arity} values")
    for part in (sharding, *sharding.elements):
        if part.kind is Kind.MAXIMAL and max(part.devices, default=0) >= cores:
            raise op.error(f"is sharded to core {max(part.devices)} of a replica that has {cores}")


def _check_strings(op: Operation, metadata: Operation) -> None:
    may_leave = OUTSIDE_COMPILATION in op.attrs or metadata.int_attr("allow_soft_placement")
    if not may_leave and not op.record.has(CONSTANT) and any(map(holds_strings, op.result_types)):
        op.warn("makes strings, which XLA cannot, in a cluster without soft placement")
