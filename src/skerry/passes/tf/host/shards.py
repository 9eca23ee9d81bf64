"""Transfers for host ops that run once for each core, on that core's shard of their operands."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.ir.attributes import OpaqueAttr
from skerry.ir.core import Operation, Value
from skerry.ir.records import same_position
from skerry.ir.types import TensorType, Type, spell_shape, tensor_type
from skerry.passes.tf.clusters.op_sharding import sharding_of, split_by_rows


class Shards:
    """Splits the values that `op` exchanges with the device along their first dimension."""

    def __init__(self, op: Operation, inputs: Sequence[Value], cores: int) -> None:
        self._op = op
        self._cores = cores
        for value in inputs:
            self.shard_type(value.type)
        shardings = {_written_sharding(value) for value in inputs}
        if None in shardings:
            raise op.error("runs for each core, so its inputs need an explicit sharding")
        if len(shardings) > 1:
            raise op.error("runs for each core, so its inputs need the same sharding")
        self._sharding = next(iter(shardings), None)
        self._rank = len(_shape(inputs[0].type)) if inputs else 0

    def shard_type(self, type: Type) -> Type:
        shape = _shape(type)
        if not shape or not isinstance(type, TensorType):
            raise self._op.error(f"runs for each core, so '{type}' needs a rank of at least one")
        rows = shape[0]
        if rows is not None and rows % self._cores:
            raise self._op.error(f"cannot split '{type}' evenly over {self._cores} cores")
        return tensor_type([rows and rows // self._cores, *shape[1:]], type.element)

    def split(self, builder: Builder, whole: Value) -> Value:
        types, attrs = [self.shard_type(whole.type)], self._attrs(whole.type)
        return builder.create("tf.XlaSpmdFullToShardShape", [whole], types, attrs).result

    def join(self, builder: Builder, shard: Value, type: Type) -> Value:
        shape = OpaqueAttr("tf_type.shape", f"<{spell_shape(_shape(type))[:-1]}>")
        attrs = {**self._attrs(type), "full_shape": shape}
        return builder.create("tf.XlaSpmdShardToFullShape", [shard], [type], attrs).result

    def _attrs(self, type: Type) -> dict[str, object]:
        rank = len(_shape(type))
        sharding = self._sharding if rank == self._rank else split_by_rows(rank, self._cores)
        return {"dim": -1, "manual_sharding": sharding, "unspecified_dims": []}


def _shape(type: Type) -> tuple[int | None, ...]:
    return (type.shape or ()) if isinstance(type, TensorType) else ()


def _written_sharding(value: Value | None) -> str | None:
    while value is not None and value.op is not None:
        op = value.op
        sharding = sharding_of(op) or op.string_attr("manual_sharding")
        if sharding:
            return sharding
        value = op.operands[value.index] if op.record.forwards is same_position else None
    return None
