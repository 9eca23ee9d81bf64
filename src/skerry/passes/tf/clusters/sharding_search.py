"""Finding the sharding of a cluster's argument or result among the ops inside the cluster."""

from __future__ import annotations

import re
from collections.abc import Callable

from skerry.analysis.calls import CallGraph
from skerry.dialects.tf.xla_support import is_elementwise
from skerry.ir.control import Branch, Call, Loop
from skerry.ir.core import Block, Operation, Value
from skerry.ir.functions import has_body
from skerry.ir.roles import is_resource
from skerry.ir.types import DialectType, TensorType, Type, element_type
from skerry.passes.tf.clusters.op_sharding import (
    SHARDING,
    SHARDING_V2,
    Kind,
    decode,
    on_core,
    sharding_of,
)

_ANNOTATION = "tf.XlaSharding"
_COPIES = ("tf.Identity", "tf.Cast", "tf.ReadVariableOp")
_Step = tuple[str | None, list[Value]]
"""The sharding found at a value, and the values to look at next."""


class ShardingSearch:
    """Follows values through copies, elementwise ops, calls and control flow, nearest first."""

    def __init__(self, call: Operation, calls: CallGraph) -> None:
        self._call = call
        self._calls = calls
        self._cores = call.int_attr("num_cores_per_replica") or 1
        # Without these, each of many ports would walk the same long chain in vain.
        self._unsharded_users: set[Value] = set()
        self._unsharded_definers: set[Value] = set()

    def from_users(self, argument: Value) -> str | None:
        return _search(argument, self._at_users, self._unsharded_users)

    def from_definers(self, result: Value) -> str | None:
        return _search(result, self._at_definer, self._unsharded_definers)

    def _at_users(self, value: Value) -> _Step:
        following: list[Value] = []
        for user, index in value.uses:
            sharding = self._annotation(user) if user.name == _ANNOTATION else self._core(user)
            if sharding is not None:
                return sharding, []
            if user.name == "tf.IdentityN":
                following += user.results[index : index + 1]
            elif _keeps_sharding(user, value):
                following += user.results
            else:
                following += self._arguments_for(user, index)
        return None, following

    def _at_definer(self, value: Value) -> _Step:
        op = value.op
        if op is None:
            return None, []
        sharding = self._annotation(op) if len(op.results) == 1 else None
        sharding = self._core(op) if sharding is None else sharding
        if op.name == "tf.IdentityN":
            return sharding, list(op.operands[value.index : value.index + 1])
        sources = [operand for operand in op.operands if _keeps_sharding(op, operand)]
        return sharding, sources + self._yielded_for(op, value.index)

    def _annotation(self, op: Operation) -> str | None:
        old, new = op.string_attr(SHARDING), op.string_attr(SHARDING_V2)
        if old and new and decode(old) != decode(new):
            raise self._call.error(f"runs a '{op.name}' whose {SHARDING_V2} and {SHARDING} differ")
        sharding = sharding_of(op)
        return (
            op.string_attr("sharding") if sharding is None and op.name == _ANNOTATION else sharding
        )

    def _core(self, op: Operation) -> str | None:
        found = re.search(r"TPU_REPLICATED_CORE:(\d+)", op.string_attr("device") or "")
        if found is None or self._cores == 1:
            return None
        if int(found[1]) >= self._cores:
            raise op.error(f"is placed on core {found[1]} of a replica with {self._cores} cores")
        return on_core(int(found[1]))

    def _bodies(self, op: Operation) -> list[Block | None]:
        if not isinstance(op.record.control, (Call, Branch, Loop)):
            return []
        owners = self._calls.bodies(op)
        regions = [owner.regions[0] if owner and has_body(owner) else None for owner in owners]
        return [region.entry if region else None for region in regions or op.regions]

    def _arguments_for(self, op: Operation, operand: int) -> list[Value]:
        index = operand - 1 if isinstance(op.record.control, Branch) else operand
        bodies = [body for body in self._bodies(op) if body and 0 <= index < len(body.arguments)]
        return [body.arguments[index] for body in bodies]

    def _yielded_for(self, op: Operation, index: int) -> list[Value]:
        bodies = self._bodies(op)[1 if isinstance(op.record.control, Loop) else 0 :]
        ends = [body.terminator.operands for body in bodies if body]
        return [yielded[index] for yielded in ends if index < len(yielded)]


def _search(start: Value, step: Callable[[Value], _Step], unsharded: set[Value]) -> str | None:
    queue, seen, is_exhaustive = [start], {start}, True
    rank = rank_of(start.type)
    for value in queue:  # The queue grows as we go.
        sharding, following = step(value)
        if sharding is not None:
            # Broadcasting may have led to a tensor of another rank.
            if rank in (None, rank_of(value.type)) or tiled_rank(sharding) in (None, rank):
                return sharding
            is_exhaustive = False
            continue
        for other in following:
            if other not in seen and other not in unsharded:
                seen.add(other)
                queue.append(other)
    if is_exhaustive:
        unsharded.update(seen)
    return None


def _keeps_sharding(op: Operation, operand: Value) -> bool:
    if op.name in _COPIES:
        return True
    if not is_elementwise(op.name) or len(op.results) != 1:
        return False
    return rank_of(operand.type) != 0 or rank_of(op.result.type) == 0


def rank_of(type: Type) -> int | None:
    """The rank of a tensor, or of the one in a variable, if it is known."""
    element = element_type(type)
    if isinstance(element, DialectType) and is_resource(element):
        return rank_of(element.subtypes[0]) if element.subtypes else None
    return len(type.shape) if isinstance(type, TensorType) and type.shape is not None else None


def tiled_rank(text: str | None) -> int | None:
    """The rank of the tensors that a sharding splits, if it splits any."""
    sharding = decode(text or "")
    return len(sharding.tiles) if sharding and sharding.kind is Kind.TILED else None
