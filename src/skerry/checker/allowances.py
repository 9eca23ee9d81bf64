"""Checking under a contract: copies of both modules lose what it allows, and are compared."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from skerry.build.builder import Builder
from skerry.checker.by_running import check_by_running
from skerry.checker.contract import Contract
from skerry.checker.tactics.host.original_order import OUTSIDE_COMPILATION, ops_on_host
from skerry.checker.verdict import Verdict
from skerry.ir.attributes import ArrayAttr, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, create_op
from skerry.ir.functions import (
    argument_attrs,
    dictionary_array,
    is_function,
    result_attrs,
)
from skerry.ir.records import PLACES, RANDOM_GENERATOR, Effect, OpRecord
from skerry.ir.roles import is_resource
from skerry.ir.symbols import symbol_references

_UNSET = (None, StringAttr(""))
_NO_VARIABLE = [Effect("write", "Send"), Effect("write", RANDOM_GENERATOR)]
_ACCESS = re.compile(r"Var|Resource|Rng")


Check = Callable[[Module, Module], Verdict]


def check_under(contract: Contract, before: Module, after: Module, check: Check) -> Verdict:
    """The verdict of `check`, which allows nothing, on what `contract` leaves to compare."""
    if contract.signature is not None:
        before, after = before.clone(), after.clone()
        contract.signature.undo(before)
        contract.signature.undo(after)
    if contract.judged_by == "running":
        return check_by_running(before, after, avoid_nans=True)
    ignored = list(contract.changes)
    if not _annotations(before, contract.adds) - _annotations(after, contract.adds):
        ignored += contract.adds
    old, new = (_without(before, ignored), _without(after, ignored)) if ignored else (before, after)
    if not contract.moves_variable_accesses:
        return check(old, new)
    verdict = check(_as_compiled(old), _as_compiled(new))
    if verdict or _effects(before) - _effects(after):
        return verdict
    ran = check_by_running(before, after, avoid_nans=False)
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


def _annotations(module: Module, names: Sequence[str]) -> Counter[object]:
    """How often each op has each value of these attributes, on itself or on its ports."""
    found: Counter[object] = Counter()
    for name in names:
        if name == OUTSIDE_COMPILATION:  # This mark also speaks for the ops inside.
            found.update(op.name for op in ops_on_host(module))
            continue
        for op in (module, *module.descendants()):
            values = [(at, attrs.get(name)) for at, attrs in enumerate([op.attrs, *_ports(op)])]
            found.update((op.name, name, *pair) for pair in values if pair[1] not in _UNSET)
    return found


def _ports(op: Operation) -> list[DictAttr]:
    if is_function(op):
        return argument_attrs(op) + result_attrs(op)
    lists = [op.attrs.get(key) for key in ("arg_attrs", "res_attrs")]
    ports = [port for ports in lists if isinstance(ports, ArrayAttr) for port in ports.elements]
    return [port for port in ports if isinstance(port, DictAttr)]


def _effects(module: Module) -> Counter[str]:
    """The ops whose effects a run may not show: all but the accesses to variables."""
    ops = [op for op in module.walk("tf.*") if op.record.effects != ()]
    return Counter(op.name for op in ops if not (_has_handles(op) and _ACCESS.search(op.name)))


def _without(module: Module, names: Sequence[str]) -> Module:
    copy, removal = module.clone(), dict.fromkeys(names)
    for op in (copy, *copy.descendants()):
        for name in names:
            # A launch's own `device` says what the op does, and is no annotation.
            if name not in op.record.attributes or not op.record.has(PLACES):
                op.set_attr(name, None)
        for key in ("arg_attrs", "res_attrs"):
            ports = op.attrs.get(key)
            if isinstance(ports, ArrayAttr):
                kept = [
                    port.updated(removal) for port in ports.elements if isinstance(port, DictAttr)
                ]
                op.set_attr(key, dictionary_array(kept))
    return copy
