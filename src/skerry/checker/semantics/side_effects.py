"""Uninterpreted ops, loads and stores: what each sees of the state, and what it leaves there."""

from __future__ import annotations

from typing import Final

from skerry.checker.kernel.state import Access, Resource, in_order, part
from skerry.checker.kernel.terms import Kind
from skerry.checker.semantics.machine import Machine
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.placement import device_unit
from skerry.ir.core import Operation
from skerry.ir.records import ANYTHING, MUST_EXECUTE, WORKS_ON_CONTENTS, Effect
from skerry.ir.roles import is_resource

ANONYMOUS: Final = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
"""The `shared_name` with which TensorFlow makes a new resource each time."""

_LOAD: Final = "tf.ReadVariableOp"
_STORE: Final = "tf.AssignVariableOp"
"""The labels of all loads and stores, which messages show."""


def apply(
    machine: Machine,
    op: Operation,
    semantics: OpSemantics,
    operands: list[int],
    bodies: list[int],
    inner: list[Access],
    must_run: bool = False,
) -> list[int]:
    """The results of an uninterpreted op, whose `bodies` make the accesses `inner`."""
    terms, count = machine.terms, len(semantics.result_types)
    label = machine.label(semantics)
    if semantics.commutes:
        operands = sorted(operands)
    children, effects = [*operands, *bodies], semantics.effects
    if semantics.is_unknown:
        is_marked = machine.trusts_flag or semantics.is_stateless
        if machine.identities.trusts(op, (label, *children), is_marked, machine.side.is_before):
            effects = ()
    if effects and not bodies and _works_on_contents(machine, op, semantics, operands):
        return _apply_to_contents(machine, op, semantics, operands)
    allocates = any(effect.action == "allocate" for effect in effects or ())
    shared = _shared_name(op) if allocates else None
    if semantics.owns_state or (allocates and shared is None):
        children.append(_identity(machine, op, semantics))
    accesses = _merged([*_accesses(machine, op, semantics, effects, operands), *inner])
    must_run = must_run or any(effect.resource == MUST_EXECUTE for effect in effects or ())
    if accesses or must_run:
        pure = terms.labels[label]
        where = (*pure.where[:5], machine.placed(semantics).replicas)
        label = terms.label(Kind.EFFECT, pure.name, pure.detail, where, pure.types)
        term = perform(machine, op, label, children, accesses, must_run)
    else:
        term = terms.intern((label, *children))
    results = machine.results(op, term, count)
    if semantics.may_fail and any(result.is_used for result in op.results):
        # A loop may make no trip, so it is a condition too.
        loops = {-depth: True for depth in range(1, machine.loop_depth + 1)}
        machine.run.failing.setdefault(term, []).append({**machine.state.known, **loops})
    for name, value in semantics.optional:
        machine.run.note(term, name, value, op)
    if allocates:
        _open_handles(machine, op, semantics, results, shared, children)
    return results


def perform(
    machine: Machine,
    op: Operation,
    label: int,
    children: list[int],
    accesses: list[Access],
    must_run: bool = False,
) -> int:
    """The term of an effect, which is also what the resources that it writes hold afterwards."""
    state = machine.state
    seen = [state.snapshot(resource) for resource, _ in accesses]
    key = (label, *children, *machine.liveness, *seen)
    written = [resource for resource, is_write in accesses if is_write]
    term = machine.terms.intern(key)
    machine.run.origins[term] = op
    if machine.record(op, key, accesses, must_run or len(written) > 0):
        for resource in written:
            state.write(
                resource, term if len(written) == 1 else part(machine.terms, resource, term)
            )
        if must_run:
            machine.run.must_run.append(term)
    return term if written else _stamped(machine, op, term)


def read_reference(machine: Machine, op: Operation, reference: int) -> int:
    label = machine.terms.label(Kind.EFFECT, "read of a reference")
    return perform(machine, op, label, [reference], [(machine.resources.references, False)])


def load(machine: Machine, op: Operation, semantics: OpSemantics, handle: int) -> int:
    terms, targets = machine.terms, machine.resources.targets_of(handle)
    replicas = machine.placed(semantics).replicas
    label = terms.label(Kind.EFFECT, _LOAD, (), ("", "", "", "", (), replicas))
    accesses = [(target, False) for target in targets]
    if not _is_definite(machine, handle, targets, replicas):
        return perform(machine, op, label, [handle], accesses)
    held = [machine.state.value(target) for target in targets]
    machine.record(op, (label, handle, *held), accesses, False)
    if replicas == 1:
        value = held[0]
    elif len(set(held)) == 1 and _is_stored(machine, held[0], replicas, handle):
        value = terms.children(held[0])[0]
    else:
        value = terms.intern((label, handle, *held))
    machine.run.origins.setdefault(value, op)
    return _stamped(machine, op, value)


def store(machine: Machine, op: Operation, semantics: OpSemantics, handle: int, value: int) -> None:
    """A variable holds the value that was stored, so a load finds it, and a store hides another."""
    terms, targets = machine.terms, machine.resources.targets_of(handle)
    placement = machine.placed(semantics)
    replicas = placement.replicas
    # Stores may be lifted out of a cluster, so that does not count.
    where = (placement.device, "", "", placement.host, placement.settings, replicas)
    label = terms.label(Kind.EFFECT, _STORE, semantics.attributes, where)
    accesses = [(target, True) for target in targets]
    if not _is_definite(machine, handle, targets, replicas):
        perform(machine, op, label, [handle, value], accesses)
        return
    held = [machine.state.value(target) for target in targets]
    if not machine.record(op, (label, handle, value, *held), accesses, True):
        return
    if replicas > 1:
        stored = terms.label(Kind.STORED, _STORE, semantics.attributes, where)
        value = terms.intern((stored, value, handle))
        machine.run.origins[value] = op
    for target in targets:
        machine.state.write(target, value)
        machine.run.stores[target, value] = op
        machine.run.store_labels.setdefault((target, value), {}).setdefault(label, op)


def _is_stored(machine: Machine, term: int, replicas: int, handle: int) -> bool:
    label = machine.terms.label_of(term)
    if label.kind is not Kind.STORED or label.where[-1] != replicas:
        return False
    return machine.terms.children(term)[1] == handle


def _is_definite(machine: Machine, handle: int, targets: list[Resource], replicas: int) -> bool:
    """Whether an access through `handle` surely reaches all of each of its targets."""
    if machine.liveness or machine.body_depth or not all(target.is_exact for target in targets):
        return False
    if len(targets) == 1:
        return machine.terms.label_of(machine.terms.unmarked(handle)).kind is not Kind.CARRIED
    label = machine.terms.label_of(handle)
    parts = machine.terms.children(handle)
    if label.name != "per replica" or len(parts) != replicas:
        return False
    return all(len(machine.resources.targets_of(one)) == 1 for one in parts)


def _stamped(machine: Machine, op: Operation, value: int) -> int:
    stamps = machine.choices.stamps
    stamp = stamps.get((machine.path, op)) if stamps else None
    return value if stamp is None else machine.terms.make(Kind.OTHER, "race", [value], stamp)


def _works_on_contents(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> bool:
    """Whether `op` is arithmetic on what distinct variables hold, as an optimizer's step is."""
    if not op.record.has(WORKS_ON_CONTENTS):
        return False
    if any(effect.resource != "Variable" for effect in semantics.effects or ()):
        return False
    replicas, seen = machine.placed(semantics).replicas, []
    for slot in semantics.handles:
        targets = machine.resources.targets_of(operands[slot])
        if not _is_definite(machine, operands[slot], targets, replicas):
            return False
        seen += targets
    return len(seen) == len(set(seen)) > 0


def _apply_to_contents(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    """The results of its term are the op's own, then what each variable holds afterwards."""
    contents = list(operands)
    for slot in semantics.handles:
        contents[slot] = load(machine, op, semantics, operands[slot])
    term = machine.terms.intern((machine.label(semantics), *contents))
    count = len(op.results)
    results = [machine.terms.result(term, at) for at in range(count + len(semantics.handles))]
    machine.run.origins.update(dict.fromkeys([term, *results], op))
    if any(effect.action != "read" for effect in semantics.effects or ()):
        plain = machine.context.semantics.as_store(op, semantics)
        for at, slot in enumerate(semantics.handles):
            store(machine, op, plain, operands[slot], results[count + at])
    return results[:count]


def _identity(machine: Machine, op: Operation, semantics: OpSemantics) -> int:
    """State belongs to an op however often it is called, but each call allocates anew."""
    key: object = op if semantics.owns_state else (machine.path, op)
    depth = 0 if semantics.owns_state else machine.loop_depth
    twins = (semantics.name, semantics.attributes)
    number = machine.identities.number(key, op, twins, machine.side.is_before)
    return machine.terms.make(Kind.INPUT, "identity", (), (number, depth))


def _shared_name(op: Operation) -> str | None:
    """What an allocating op opens, or None if it makes something new."""
    if op.record.opens is not None:
        return op.record.opens(op)
    name = op.string_attr("shared_name")
    if not name or name == ANONYMOUS:
        return None
    return f"resource {op.string_attr('container') or 'localhost'}/{name}"


def _open_handles(
    machine: Machine,
    op: Operation,
    semantics: OpSemantics,
    results: list[int],
    shared: str | None,
    children: list[int],
) -> None:
    device = machine.placed(semantics).device
    for at, type in enumerate(semantics.result_types):
        if is_resource(type):
            key: object = shared or (children[-1], at)
            opener = (semantics.name, semantics.attributes, device, tuple(children))
            name = shared or "a new resource"
            machine.resources.open(results[at], key, name, opener, device_unit(device))


def _accesses(
    machine: Machine,
    op: Operation,
    semantics: OpSemantics,
    effects: tuple[Effect, ...] | None,
    operands: list[int],
) -> list[Access]:
    resources = machine.resources
    if effects is None:
        return [(resources.everything, True)]
    found: list[Access] = [(resources.references, False)] if semantics.reads_references else []
    undeclared = set(semantics.handles) if effects else set()
    for effect in effects:
        if effect.operands is None:
            targets = _of_kind(machine, op, semantics, effect)
        else:
            chosen = range(len(operands))[effect.operands]
            slots = [slot for slot in semantics.handles if slot in chosen]
            undeclared.difference_update(slots)
            targets = [one for slot in slots for one in resources.targets_of(operands[slot])]
            targets = targets or [resources.everything]
        found += [(target, effect.action != "read") for target in targets]
    return found + [(one, True) for at in undeclared for one in resources.targets_of(operands[at])]


def _of_kind(
    machine: Machine, op: Operation, semantics: OpSemantics, effect: Effect
) -> list[Resource]:
    kind, resources = effect.resource, machine.resources
    has_tokens = kind == "CollectiveReduceOrdering" and len(semantics.handles) > 0
    if effect.action == "allocate" or kind == MUST_EXECUTE or has_tokens:
        return []
    if kind == ANYTHING:
        return [resources.everything]
    if kind in ("Send", "Recv"):
        return [resources.transfers]
    instance = None if effect.instance is None else op.attrs.get(effect.instance)
    return [resources.everything.child((kind, instance), f"the {kind} state")]


def _merged(accesses: list[Access]) -> list[Access]:
    if len(accesses) < 2:
        return accesses
    written = {resource for resource, is_write in accesses if is_write}
    return [
        (resource, resource in written)
        for resource in in_order([access[0] for access in accesses])
        if written.isdisjoint(resource.ancestors)
    ]
