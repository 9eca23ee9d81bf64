"""Putting the host's ops back into their cluster, so that a split module can be proved.

Both modules are copied and rejoined. What that hides is checked here: that transfers match, that
they order what must be ordered, and that each op is on the side where it belongs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from skerry.build.builder import Builder
from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.semantics.identities import place_of
from skerry.checker.tactics.host.channel_ends import (
    ORDINAL,
    PROGRAM_KEY,
    TRANSFERS,
    SplitFaultError,
    end_of,
    matched_transfers,
)
from skerry.checker.tactics.host.handle_races import require_no_races
from skerry.checker.tactics.host.interleaving import Interleaver
from skerry.checker.tactics.host.original_order import (
    OUTSIDE_COMPILATION,
    OriginalOrder,
    ops_on_host,
)
from skerry.checker.verdict import DIFFERENT, UNDECIDED, Difference, Verdict
from skerry.dialects.tf.host_devices import host_of
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.attributes import DictAttr, StringAttr, SymbolRef
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs, enclosing_function, has_body, result_attrs
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import SymbolTables, symbol_name, symbol_references, visibility

_CLUSTER, _OUTLINED = "tf_device.cluster", "tf_device.cluster_func"
_LAUNCH, _PARALLEL = "tf_device.launch", "tf_device.parallel_execute"
_ON_TRANSFERS = ("_xla_has_host_transfer", "Tinputs", "Toutputs")


def check_rejoined(
    before: Module, after: Module, check: Callable[[Module, Module], Verdict]
) -> Verdict | None:
    """The verdict of `check` on rejoined copies, or None if the modules are split alike."""
    splits = [_split_of(module) for module in (before, after)]
    if splits[0] == splits[1] or not any(map(_has_host_ops, (before, after))):
        return None
    old, new = before.clone(), after.clone()
    try:
        try:
            _rejoin_clusters(old, None)
        except SplitFaultError as fault:
            raise UndecidedError(f"in the first module, {fault}") from None
        _rejoin_clusters(new, old)
        _rejoin_heads_and_tails(old, new)
        misplaced = _misplaced(old, new)
    except SplitFaultError as fault:
        return _different(Difference(str(fault), None, fault.op), fault.op)
    except (UndecidedError, Error) as error:
        return Verdict(UNDECIDED, str(error), {}, [])
    for op in (*old.descendants(), *new.descendants()):
        op.set_attr(OUTSIDE_COMPILATION, None)
    verdict = check(old, new)
    if verdict.status != DIFFERENT and misplaced is not None:
        return misplaced
    verdict.notes.append("values and effects are followed between host and device")
    return verdict


def _different(difference: Difference, op: Operation) -> Verdict:
    function = enclosing_function(op)
    difference.function = "" if function is None else f"@{symbol_name(function)}"
    return Verdict(DIFFERENT, difference.message, {}, [], difference)


def _split_of(module: Module) -> Counter[object]:
    channels = [channel for op in module.walk(*TRANSFERS) for channel in end_of(op).channels]
    return Counter([*channels, *map(_contents, module.walk(_LAUNCH))])


def _contents(launch: Operation) -> object:
    return launch.string_attr("device"), *[op.name for op in launch.descendants()]


def _has_host_ops(module: Module) -> bool:
    ops = module.descendants()
    return any(OUTSIDE_COMPILATION in op.attrs or op.name == _PARALLEL for op in ops)


# Host ops that run beside the cluster


def _rejoin_clusters(module: Module, original: Module | None) -> None:
    pairs = []
    for both in module.walk(_PARALLEL):
        ops = [region.entry.ops[0] for region in both.regions if len(region.entry.ops) == 2]
        launches = [op for op in ops if op.name == _LAUNCH]
        clusters = [op for op in ops if op.name in (_CLUSTER, _OUTLINED)]
        if len(clusters) == 1 and len(launches) > 1:
            raise UndecidedError("host ops that run once for each core are not followed")
        if len(clusters) == len(launches) == 1 and len(both.regions) == 2:
            pairs.append((both, launches[0], _with_body(clusters[0], module)))
    order = OriginalOrder(original, module)
    for both, launch, cluster in pairs:
        _rejoin(both, launch, cluster, order)


def _rejoin(both: Operation, launch: Operation, cluster: Operation, order: OriginalOrder) -> None:
    host = host_of(cluster).device
    if launch.string_attr("device") != host:
        raise SplitFaultError(launch, f'the host\'s ops do not run on "{host}"')
    transfers = matched_transfers(launch, cluster)
    for op in (both, launch, *transfers):
        _require_understood(op)
    addresses = list(launch.walk(PROGRAM_KEY, ORDINAL))
    require_no_races(Interleaver(transfers, order).merge(launch.body, cluster.body))
    for op in addresses:
        if not op.result.is_used:
            op.erase()

    inside: dict[Value, Value] = {}
    for op in (launch, cluster):
        inside.update(zip(op.results, op.body.terminator.operands, strict=True))
    ends = [region.entry.terminator for region in both.regions]
    returned = [inside.get(value, value) for end in ends for value in end.operands]
    cluster.body.terminator.set_operands(returned)
    _replace_by_cluster(both, cluster.attrs, cluster)


def _require_understood(op: Operation) -> None:
    if op.int_attr("manual_sharding"):
        raise UndecidedError("transfers of shards are not followed")
    for name in op.attrs.entries:
        if name not in op.record.attributes and name not in _ON_TRANSFERS:
            raise UndecidedError(f"'{op.name}' has the unknown attribute '{name}'")


def _replace_by_cluster(op: Operation, attrs: DictAttr, source: Operation) -> Operation:
    """The cluster takes the regions of `source`."""
    regions = source.take_regions()
    cluster = Builder.before(op).create(_CLUSTER, (), op.result_types, attrs.entries, regions)
    op.replace_with(cluster)
    return cluster


def _with_body(cluster: Operation, module: Module) -> Operation:
    """Undo outlining. What the function says of an argument or result goes to a copy of it."""
    if cluster.name == _CLUSTER:
        return cluster
    name = cluster.attr("func", SymbolRef)
    function = SymbolTables().resolve(cluster, name)
    if function is None or not has_body(function) or len(function.regions[0].blocks) > 1:
        raise UndecidedError(f"the body of {name} cannot be followed")
    copy = function.clone()
    body, end = copy.body, copy.body.terminator

    inputs = _marked(Builder.at_start(body, cluster), cluster.operands, argument_attrs(copy))
    for argument, value in zip(body.arguments, inputs, strict=True):
        argument.replace_uses_with(value)
    body.erase_arguments(body.arguments)
    builder = Builder.before(end)
    builder.create("tf_device.return", _marked(builder, end.operands, result_attrs(copy)))
    end.erase()
    own = copy.attrs.updated(dict.fromkeys(copy.record.attributes)).entries
    inlined = _replace_by_cluster(cluster, cluster.attrs.updated({**own, "func": None}), copy)
    is_named = any(name in symbol_references(op.attrs) for op in module.descendants())
    if visibility(function) == "private" and not is_named:
        function.erase()
    return inlined


def _marked(builder: Builder, values: Sequence[Value], marks: list[DictAttr]) -> list[Value]:
    marked = list(values)
    for at, attrs in enumerate(marks):
        if attrs.entries:
            value = values[at]
            marked[at] = builder.create("tf.Identity", [value], [value.type], attrs.entries).result
    return marked


# Host ops that run before or after the cluster


def _rejoin_heads_and_tails(old: Module, new: Module) -> None:
    """A launch on a cluster's host that the other module lacks counts as a part of that cluster."""
    launches = [list(module.walk(_LAUNCH)) for module in (old, new)]
    shared = Counter(map(_contents, launches[0])) & Counter(map(_contents, launches[1]))
    for module, own in zip((old, new), launches, strict=True):
        twins = Counter(shared)
        owners = {}
        for launch in own:
            twins[_contents(launch)] -= 1
            if twins[_contents(launch)] < 0 and len(launch.attrs.entries) == 1:
                owners[launch] = _cluster_beside(launch)
        bodies = {op: _with_body(op, module) for op in dict.fromkeys(owners.values()) if op}
        for launch, owner in owners.items():
            if owner is not None and launch.string_attr("device") == host_of(bodies[owner]).device:
                for op in launch.body.ops[:-1]:
                    op.set_attr(OUTSIDE_COMPILATION, StringAttr("host"))
                _replace_by_cluster(launch, bodies[owner].attrs, launch)


def _cluster_beside(launch: Operation) -> Operation | None:
    """The cluster that `launch` was made for, or else the nearest."""
    ops = launch.require_block().ops
    position = ops.index(launch)
    used = {value.op for op in launch.descendants() for value in op.operands}
    ranked = [
        (place_of(op) != place_of(launch), abs(at - position), op not in used, at)
        for at, op in enumerate(ops)
        if op.name in (_CLUSTER, _OUTLINED)
    ]
    return ops[min(ranked)[-1]] if ranked else None


# Which side an op is on


def _misplaced(old: Module, new: Module) -> Verdict | None:
    """No op may leave the host, and only one with a value that cannot be sent may go there."""
    (old_host, old_device), (new_host, new_device) = _sides(old), _sides(new)
    for name in dict.fromkeys([*old_host, *new_host]):
        has_left = len(new_host[name]) < len(old_host[name])
        if has_left and len(new_device[name]) > len(old_device[name]):
            return _moved(old_host[name], new_device[name], "the host and now on the device")
        bound = [op for op in old_device[name] if not _may_go_to_host(op)]
        if len(new_host[name]) > len(old_host[name]) and len(new_device[name]) < len(bound):
            return _moved(bound, new_host[name], "the device and now on the host")
    return None


def _sides(module: Module) -> list[dict[str, list[Operation]]]:
    """The ops of the host and the rest, by name. Constants are copied to where they are needed."""
    on_host = ops_on_host(module)
    sides: list[dict[str, list[Operation]]] = [defaultdict(list), defaultdict(list)]
    for op in module.descendants():
        if not (op.record.has(CONSTANT) or op.is_terminator or op.dialect == "tf_device"):
            sides[op not in on_host][op.name].append(op)
    return sides


def _may_go_to_host(op: Operation) -> bool:
    around: Operation | None = op
    while around is not None and around.dialect != "tf_device":
        if not all(map(is_transferable, (*around.operand_types, *around.result_types))):
            return True
        around = around.parent
    return False


def _moved(olds: list[Operation], news: list[Operation], how: str) -> Verdict:
    by_place = {place_of(op): op for op in olds}
    new = next((op for op in news if place_of(op) in by_place), news[0])
    old = by_place.get(place_of(new), olds[0])
    return _different(Difference(f"'{new.name}' ran on {how}", old, new), new)
