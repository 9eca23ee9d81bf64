"""`--tf-tpu-sharding-identification`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from skerry.analysis.calls import CallGraph
from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.xla_support import is_elementwise
from skerry.ir.attributes import FALSE, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from skerry.ir.control import Branch, Call, Loop, Replicate
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.functions import argument_attrs, has_body, result_attrs, set_signature, signature_of
from skerry.ir.roles import is_resource
from skerry.ir.types import DialectType, TensorType, Type, element_type
from skerry.passes.tf.clusters.cluster_marks import PARTITIONED_INPUTS, PARTITIONED_OUTPUTS
from skerry.passes.tf.clusters.op_sharding import (
    REPLICATED,
    SHARDING,
    SHARDING_V2,
    Kind,
    decode,
    on_core,
    sharding_of,
)
from skerry.rewrite.rewriter import Rewriter

_USE_SPMD = "use_spmd_for_xla_partitioning"
_Shardings = list[str | None]


@declares(
    Contract(
        changes=[
            "input_sharding_configuration",
            "mhlo.sharding",
            "output_sharding_configuration",
            "use_spmd_for_xla_partitioning",
        ]
    )
)
def sharding_identification(module: Module) -> None:
    """Say how each input and output of a `tf_device.cluster_func` is spread over the cores.

    A sharding comes from the op that partitions the value outside the cluster, or else from the
    nearest `tf.XlaSharding` or logical core inside it, or else from the port that shares its
    buffer. The rest are replicated under SPMD, and otherwise on core 0. They are written to
    `input_sharding_configuration`, `output_sharding_configuration` and the function's ports.

    SPMD is switched off, and only the shardings from outside count, if a port lies on one core or
    has fewer dimensions than its sharding.
    """
    with Rewriter(module) as rewriter:
        found = [
            (call, function, _identify(call, function, ShardingSearch(call, rewriter.calls)))
            for call in module.walk("tf_device.cluster_func")
            for function in rewriter.calls.bodies(call)
            if function is not None
        ]
    for call, function, (inputs, outputs, falls_back) in found:
        if falls_back:
            call.set_attr(_USE_SPMD, FALSE)
        default = REPLICATED if call.int_attr(_USE_SPMD) else on_core(0)
        _annotate(call, function, _or_default(inputs, default), _or_default(outputs, default))


def _identify(
    call: Operation, function: Operation, search: ShardingSearch
) -> tuple[_Shardings, _Shardings, bool]:
    """The shardings of the inputs and the outputs, and whether SPMD must be switched off."""
    call.attr("num_cores_per_replica", IntegerAttr)
    if not has_body(function) or len(function.regions[0].blocks) > 1:
        raise call.error("needs a function whose body is one block")
    arguments, results = function.body.arguments, function.body.terminator.operands
    if len(call.operands) != len(arguments):
        raise call.error(f"has {len(call.operands)} operands for {len(arguments)} arguments")
    given_inputs = [_partitioned_input(operand) for operand in call.operands]
    given_outputs = [_partitioned_output(result) for result in call.results][: len(results)]
    given_outputs += [None] * (len(results) - len(given_outputs))
    inputs = [
        search.from_users(argument) if given is None else given
        for argument, given in zip(arguments, given_inputs, strict=True)
    ]
    outputs = list(given_outputs)
    aliases = _aliases(function)
    for index, result in enumerate(results):
        if outputs[index] is None and index in aliases:
            outputs[index] = inputs[aliases[index]]
        if outputs[index] is None:
            outputs[index] = search.from_definers(result)
        if index in aliases and inputs[aliases[index]] is None:
            inputs[aliases[index]] = outputs[index]

    ports = list(zip([*arguments, *results], inputs + outputs, strict=True))
    if any(_has_too_few_dimensions(value.type, sharding) for value, sharding in ports):
        call.warn("has a sharding with more dimensions than its tensor, so none inside it counts")
        return given_inputs, given_outputs, True
    if call.int_attr(_USE_SPMD) and any(_is_on_one_core(sharding) for _, sharding in ports):
        return given_inputs, given_outputs, True
    return inputs, outputs, False


def _aliases(function: Operation) -> dict[int, int]:
    """For each result that reuses the buffer of an argument, that argument."""
    outputs = [attrs.get("tf.aliasing_output") for attrs in argument_attrs(function)]
    return {
        output.value: index
        for index, output in enumerate(outputs)
        if isinstance(output, IntegerAttr)
    }


def _partitioned_input(value: Value) -> str | None:
    op = value.op
    if op is None:
        parent = value.block.parent if value.block else None
        if parent is None or not isinstance(parent.record.control, Replicate):
            return None
        port = parent.record.control.argument_sources(parent, 0, value.index)[0]
        return _partitioned_input(parent.operands[port.index])
    if op.name == "tf.ReadVariableOp":
        return _partitioned_input(op.operands[0])
    return _checked_sharding(op, value.type) if op.name in PARTITIONED_INPUTS else None


def _partitioned_output(value: Value) -> str | None:
    for user in value.users:
        if user.name in PARTITIONED_OUTPUTS:
            return _checked_sharding(user, value.type)
        if user.name == "tf.AssignVariableOp":
            return _partitioned_input(user.operands[0])
    return None


def _checked_sharding(partition: Operation, type: Type) -> str | None:
    sharding = sharding_of(partition)
    rank, wanted = rank_of(type), tiled_rank(sharding)
    if rank is not None and wanted is not None and rank != wanted:
        raise partition.error(f"has a sharding of rank {wanted} for a tensor of rank {rank}")
    return sharding


def _has_too_few_dimensions(type: Type, sharding: str | None) -> bool:
    rank, wanted = rank_of(type), tiled_rank(sharding)
    return rank is not None and wanted is not None and rank < wanted


def _is_on_one_core(text: str | None) -> bool:
    sharding = decode(text or REPLICATED)
    return sharding is not None and sharding.kind is Kind.MAXIMAL


def _or_default(shardings: _Shardings, default: str) -> list[StringAttr]:
    return [StringAttr(default if sharding is None else sharding) for sharding in shardings]


def _annotate(
    call: Operation, function: Operation, inputs: list[StringAttr], outputs: list[StringAttr]
) -> None:
    def described(ports: Sequence[DictAttr], shardings: list[StringAttr]) -> list[DictAttr]:
        pairs = zip(ports, shardings, strict=True)
        return [attrs.updated({"mhlo.sharding": sharding}) for attrs, sharding in pairs]

    call.set_attr("input_sharding_configuration", ArrayAttr(inputs))
    call.set_attr("output_sharding_configuration", ArrayAttr(outputs))
    signature = signature_of(function)
    set_signature(
        function,
        signature.inputs,
        signature.results,
        described(argument_attrs(function), inputs),
        described(result_attrs(function), outputs),
    )


# Finding the sharding of a cluster's argument or result among the ops inside the cluster.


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
