"""Checking under a contract: copies of both modules lose what it allows, and are compared."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, repeat

from skerry.build.builder import Builder
from skerry.checker.by_running import check_by_running
from skerry.checker.contract import Contract
from skerry.checker.semantics.context import Clock
from skerry.checker.semantics.identities import place_of
from skerry.checker.tactics.host.original_order import OUTSIDE_COMPILATION, ops_on_host
from skerry.checker.verdict import Verdict
from skerry.ir.attributes import NO_ATTRIBUTES, ArrayAttr, Attribute, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, create_op
from skerry.ir.functions import (
    dictionary_array,
)
from skerry.ir.records import PLACES, RANDOM_GENERATOR, Effect, OpRecord
from skerry.ir.roles import is_resource
from skerry.ir.symbols import symbol_references

_UNSET = (None, StringAttr(""))
_PORTS = ("arg_attrs", "res_attrs")
_NO_VARIABLE = [Effect("write", "Send"), Effect("write", RANDOM_GENERATOR)]
_ACCESS = re.compile(r"Var|Resource|Rng")


Check = Callable[[Module, Module], Verdict]


def check_under(
    contract: Contract, before: Module, after: Module, check: Check, clock: Clock
) -> Verdict:
    """The verdict of `check`, which allows nothing, on what `contract` leaves to compare."""
    if contract.signature is not None:
        before, after = before.clone(), after.clone()
        contract.signature.undo(before)
        contract.signature.undo(after)
    if contract.changes_precision:
        from skerry.checker.precision import without_precision

        before, after = without_precision(before, after)
    if contract.judged_by == "running":
        return check_by_running(before, after, clock, avoid_nans=True)
    old, new = before, _without_additions(before, after, contract.adds) if contract.adds else after
    if contract.changes:
        old, new = _without(old, contract.changes), _without(new, contract.changes)
    if not contract.moves_variable_accesses:
        return check(old, new)
    verdict = check(_as_compiled(old), _as_compiled(new))
    if verdict or _effects(before) - _effects(after) or _accesses(before) == _accesses(after):
        return verdict
    ran = check_by_running(before, after, clock, avoid_nans=False)
    ran.notes.append(f"not proved: {verdict.summary}")
    return ran


def _as_compiled(module: Module) -> Module:
    """XLA reads variables first and writes them last, whatever prints or feeds come between."""
    copy = module.clone()
    for op in _unknown_effects(copy):
        record = OpRecord(op.name, attributes=op.record.attributes.values(), effects=_NO_VARIABLE)
        twin = create_op(record, op.operands, op.result_types, op.attrs, (), op)
        op.replace_with(Builder.before(op).insert(twin))
    return copy


def _unknown_effects(module: Module) -> list[Operation]:
    return [
        op
        for op in module.walk("tf.*")
        if op.record.effects is None
        and not (op.regions or symbol_references(op.attrs) or _has_handles(op))
    ]


def _has_handles(op: Operation) -> bool:
    return any(map(is_resource, (*op.operand_types, *op.result_types)))


def _accesses(module: Module) -> list[tuple[str, str]]:
    """The ops that have handles or effects, in order, each with the op around it."""
    ops = [op for op in module.walk("tf.*") if _has_handles(op) or op.record.effects != ()]
    return [(op.name, op.parent.name) for op in ops if op.parent is not None]


def _without_additions(before: Module, after: Module, names: Sequence[str]) -> Module:
    """A copy of `after` in which ops have these attributes only if their twins had them."""
    copy = after.clone()
    by_place = before.source is not None and before.source is after.source
    twins = _keyed(before, by_place)
    on_host = ops_on_host(copy) if OUTSIDE_COMPILATION in names else set()
    for key, op in _keyed(copy, by_place).items():
        twin = twins.get(key)
        had = NO_ATTRIBUTES if twin is None else twin.attrs
        if op.parent in on_host and OUTSIDE_COMPILATION not in op.attrs:
            # The mark also speaks for the ops inside, which may lose their own.
            op.set_attr(OUTSIDE_COMPILATION, had.get(OUTSIDE_COMPILATION))
        op.attrs = op.attrs.updated(_unset(had, _annotations(op, names)))
        for kind in _PORTS:
            olds = chain(_ports(had, kind), repeat(NO_ATTRIBUTES))
            if ports := _ports(op.attrs, kind):
                kept = [port.updated(_unset(next(olds), names)) for port in ports]
                op.set_attr(kind, dictionary_array(kept))
    return copy


def _keyed(module: Module, by_place: bool) -> dict[object, Operation]:
    """The ops, under keys that their twins have too. Modules of two files have only order."""
    counts: Counter[object] = Counter()
    keyed: dict[object, Operation] = {}
    for op in (module, *module.descendants()):
        kind = (op.name, place_of(op) if by_place else None)
        counts[kind] += 1
        keyed[kind, counts[kind]] = op
    return keyed


def _unset(attrs: DictAttr, names: Sequence[str]) -> dict[str, Attribute | None]:
    return {name: attrs.get(name) for name in names if attrs.get(name) in _UNSET}


def _annotations(op: Operation, names: Sequence[str]) -> list[str]:
    """A launch's own `device` says what the op does, and is no annotation."""
    return [name for name in names if not (name in op.record.attributes and op.record.has(PLACES))]


def _ports(attrs: DictAttr, kind: str) -> list[DictAttr]:
    ports = attrs.get(kind)
    elements = ports.elements if isinstance(ports, ArrayAttr) else ()
    return [port for port in elements if isinstance(port, DictAttr)]


def _effects(module: Module) -> Counter[str]:
    """The ops whose effects a run may not show: all but the accesses to variables."""
    ops = [op for op in module.walk("tf.*") if op.record.effects != ()]
    return Counter(op.name for op in ops if not (_has_handles(op) and _ACCESS.search(op.name)))


def _without(module: Module, names: Sequence[str]) -> Module:
    copy, removal = module.clone(), dict.fromkeys(names)
    for op in (copy, *copy.descendants()):
        op.attrs = op.attrs.updated(dict.fromkeys(_annotations(op, names)))
        for kind in _PORTS:
            if ports := _ports(op.attrs, kind):
                op.set_attr(kind, dictionary_array([port.updated(removal) for port in ports]))
    return copy
