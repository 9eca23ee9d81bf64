"""`--tf-tpu-sharding-identification`."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.checker.contract import Contract, declares
from skerry.ir.attributes import FALSE, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from skerry.ir.control import Replicate
from skerry.ir.core import Module, Operation, Value
from skerry.ir.functions import argument_attrs, has_body, result_attrs, set_signature, signature_of
from skerry.ir.types import Type
from skerry.passes.tf.clusters.cluster_marks import PARTITIONED_INPUTS, PARTITIONED_OUTPUTS
from skerry.passes.tf.clusters.op_sharding import REPLICATED, Kind, decode, on_core, sharding_of
from skerry.passes.tf.clusters.sharding_search import ShardingSearch, rank_of, tiled_rank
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
