"""`--lower-clusters`."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.build.standalone import standalone_module
from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.xla_support import is_transferable
from skerry.dialects.tf_device import replicate_inputs
from skerry.ir.attributes import DictAttr, IntegerAttr, SymbolRef
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.functions import create_function, has_body, signature_of
from skerry.ir.records import CONSTANT
from skerry.ir.symbol_closure import erase_unreachable, is_hidden, reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import function_type
from skerry.passes.tf.clusters.cluster_marks import REPLICATION_INFO
from skerry.passes.tf.lowering.xla_calls import call_module
from skerry.rewrite.edits import cast, move_body

_REPLICATE = "tf_device.replicate"
_AMONG_REPLICAS = ("tf.Collective", "tf.XlaReplicaId", "tf._TPUDeviceOrdinalPlaceholder")
_FEEDS = ("tf.Infeed", "tf.Outfeed")


@declares(Contract(judged_by="running"))
def lower_clusters(module: Module) -> None:
    """Turn each `tf_device.cluster_func` into StableHLO behind a `tf.XlaCallModule`.

    The result exports and runs in plain TensorFlow, whose passes do the lowering. Constant operands
    are compiled in. Variables must have been lifted out, as the bridges do. Open sizes stay
    open, as in `--to-stablehlo`. The `tf_device.replicate` around a lowered
    cluster is written out, with a call for each replica.

    A cluster stays, with a warning, if it talks to the host or to other replicas, or runs on
    several cores.
    """
    tables = SymbolTables()
    lowered: list[tuple[Operation, Module, list[Value]]] = []
    spent: set[Operation] = set()
    for call in module.walk("tf_device.cluster_func"):
        symbols = reachable_symbols([call], tables)
        reason = _reason_to_stay(call, symbols)
        if reason:
            call.warn(f"is not lowered: it {reason}")
            continue
        program, inputs = _program(call, tables)
        lowered.append((call, _lower(program, call), inputs))
        spent.update(symbols)
    names = {call.string_attr(REPLICATION_INFO) for call, _, _ in lowered} - {None}
    replicates = dict.fromkeys(call.enclosing(_REPLICATE) for call, _, _ in lowered)
    for call, program, inputs in lowered:
        _replace(call, program, inputs)
    for replicate in filter(None, replicates):
        ops = with_descendants([replicate, *reachable_symbols([replicate], tables)])
        if not any(op.name == "tf_device.cluster_func" or _needs_replicas(op) for op in ops):
            unroll_replicas(replicate)
    for op in module.walk("tf.TPUCompilationResult"):
        if op.string_attr("_tpu_compilation_status") in names and not op.result.is_used:
            op.erase()
    erase_unreachable(module, lambda symbol: symbol in spent and is_hidden(symbol, module))


def _reason_to_stay(call: Operation, symbols: list[Operation]) -> str:
    if (call.int_attr("num_cores_per_replica") or 1) > 1:
        return "runs on several cores"
    is_replicated = call.enclosing(_REPLICATE) is not None
    for op in with_descendants(symbols):
        state = {effect.resource for effect in op.record.effects or ()}
        if state & {"Send", "Recv"} or op.name.startswith(_FEEDS):
            return f"talks to the host through '{op.name}'"
        if is_replicated and _needs_replicas(op):
            return f"depends on the other replicas through '{op.name}'"
    return ""


def _needs_replicas(op: Operation) -> bool:
    is_collective = any(one.resource.startswith("Collective") for one in op.record.effects or ())
    return is_collective or op.name.startswith(_AMONG_REPLICAS)


def _program(call: Operation, tables: SymbolTables) -> tuple[Module, list[Value]]:
    """A module whose `@main` does what `call` does, and the operands that it still takes."""
    function = tables.resolve(call, call.attr("func", SymbolRef))
    if function is None or not has_body(function):
        raise call.error("needs a function with a body")
    for type in (*call.operand_types, *call.result_types):
        if not is_transferable(type):
            raise call.error(f"cannot be lowered: XLA can neither take nor return a '{type}'")
    copy = function.clone()
    body, inputs, constants = copy.body, [], []
    for operand, argument in zip(call.operands, body.arguments, strict=True):
        if operand.op is not None and operand.op.record.has(CONSTANT):
            argument.replace_uses_with(Builder.at_start(body).insert(operand.op.clone()).result)
            constants.append(argument)
        else:
            inputs.append(operand)
    body.erase_arguments(constants)
    type = function_type([value.type for value in body.arguments], signature_of(function).results)

    versions = tables.around(call).module.attrs.get("tf.versions")
    program = standalone_module(
        create_function("main", type, copy.take_regions()[0], origin=function),
        reachable_symbols([function], tables),
        DictAttr({"tf.versions": versions} if versions else {}),
    )
    return program, inputs


def _lower(program: Module, call: Operation) -> Module:
    from skerry.passes.tf.lowering.programs import flatten, lower, prepare

    try:
        flatten(program)
        prepare(program)
        return lower(program)
    except Error as error:
        note = call.diagnostic("in lowering this cluster", "note")
        raise Error([*error.diagnostics, note]) from None


def _replace(call: Operation, program: Module, inputs: list[Value]) -> None:
    builder = Builder.before(call)
    new = call_module(builder, program, inputs)
    new.set_attr("device", call.attrs.get("device"))
    compiled_in = dict.fromkeys(value.op for value in call.operands if value not in inputs)
    call.replace_with(
        [cast(builder, new.results[old.index], old.type, TENSORFLOW) for old in call.results]
    )
    for constant in compiled_in:
        if constant is not None and not constant.result.is_used:
            constant.erase()


# Writing out the replicas of a `tf_device.replicate`, to run them all on one machine.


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
