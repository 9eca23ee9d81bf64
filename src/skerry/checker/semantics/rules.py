"""The rule for each kind of op: from the terms of its operands to those of its results.

`OpSemantics.rule` is the key. An op with no rule of its own is an uninterpreted function.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final

from skerry.checker.kernel.terms import Kind, Task
from skerry.checker.semantics.boundaries import (
    SHARDY,
    call_boundary,
    without_restated,
)
from skerry.checker.semantics.canonicalizer import leaf_range
from skerry.checker.semantics.concurrency import run_graph, run_parallel
from skerry.checker.semantics.context import defines_cluster
from skerry.checker.semantics.loops import run_loop
from skerry.checker.semantics.machine import OF_REPLICA, LeafRule, Machine
from skerry.checker.semantics.old_forms import Typed, modernize
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.side_effects import apply, load, perform, read_reference, store
from skerry.checker.semantics.translator import StructureRule, Translator, is_primitive, shapeless
from skerry.checker.semantics.types import canonical_leaf_types
from skerry.dialects.tf.traits import TABLE
from skerry.ir.attributes import Attribute, DenseArrayAttr, IntegerAttr, SymbolRef
from skerry.ir.control import Branch, Replicate, Selector
from skerry.ir.core import Operation, Value, create_op
from skerry.ir.functions import is_function, signature_of
from skerry.ir.roles import is_ref
from skerry.ir.types import I1, Type, element_type, tensor_type

_ON_PACKING: Final = ("index", "mhlo.sharding", "xla_shape")
"""The attributes that do not count on an op that only packs or unpacks values."""

# Ops without bodies


def _uninterpreted(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    return apply(machine, op, semantics, operands, [], [])


def _nothing(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    return []


def _constant(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    term = machine.terms.intern((machine.label(semantics),))
    machine.run.origins[term] = op
    if semantics.integer is not None:
        machine.terms.integers[term] = semantics.integer
    machine.note_device(op, semantics, term)
    return [term]


def _copy(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    settings = semantics.attributes
    if any(entry[0] in op.record.attributes for entry in settings):
        settings = (("op", semantics.name), *settings)
    results = []
    for index, term in enumerate(operands):
        if semantics.reads_references and not is_ref(op.results[index].type):
            term = read_reference(machine, op, term)
        machine.note_device(op, semantics, term)
        results.append(machine.marked(term, settings, op))
    return results


def _load(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    value = load(machine, op, semantics, operands[0])
    machine.note_device(op, semantics, value)
    return [machine.marked(value, semantics.attributes, op)]


def _store(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    store(machine, op, semantics, operands[0], operands[1])
    return []


def _update(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    """`v += x` is a load, a sum and a store."""
    name = TABLE.ops_for("add" if op.record.primitive == "add_to" else "subtract")[-1]
    type, outer = op.operands[1].type, machine.placement
    old = load(machine, op, semantics, operands[0])
    machine.placement = machine.placed(semantics)
    new = machine.synthesize(
        op, f"{op.dialect}.{name}", [(old, type), (operands[1], type)], type, {}
    )
    machine.placement = outer
    machine.run.constraints.add((old, type))
    store(machine, op, semantics, operands[0], new[0])
    return []


def _tuple(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    """Values pass as their leaves, so packing only marks them."""
    settings = tuple([entry for entry in semantics.attributes if entry[0] not in _ON_PACKING])
    return [machine.marked(term, settings, op) for term in operands]


def _get_element(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    taken = leaf_range(op.operands[0].type, [op.attr("index", IntegerAttr).value])
    return _tuple(machine, op, semantics, operands[taken.start : taken.stop])


def _truth(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    if op.operands[0].type is not tensor_type((), I1):
        operands = machine.results(op, machine.terms.make(Kind.OTHER, "truth", operands), 1)
    return _tuple(machine, op, semantics, operands)


def _replicated_input(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    return [machine.per_replica(operands)]


def _replicated_output(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    return machine.of_each_replica(operands[0], len(op.results))


def _partitioned_output(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    """Splitting one replica's output is the same as splitting in every replica."""
    terms = machine.terms
    label = terms.label_of(operands[0])
    if label.name != OF_REPLICA:
        return _uninterpreted(machine, op, semantics, operands)
    shards = _uninterpreted(machine, op, semantics, list(terms.children(operands[0])))
    return [terms.make(Kind.OTHER, OF_REPLICA, [shard], label.detail) for shard in shards]


def _shape_guard(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    guards = machine.context.shapes
    if guards.holds(op, operands):
        term = machine.terms.make(Kind.OTHER, "satisfied witness")
        guards.satisfied.add(term)
    else:
        term = _uninterpreted(machine, op, semantics, operands)[0]
        guards.learn(op, term)
    return [term]


def _add_dependency(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    """StableHLO says this with a barrier around the value and the token."""
    values = [Value(type, None, 0) for type in op.operand_types]
    barrier = create_op("mhlo.optimization_barrier", values, op.operand_types, op.attrs, (), op)
    results = machine.step(barrier, machine.context.semantics.by_content(barrier), operands)
    return results[: len(semantics.result_types)]


def _old_form(
    machine: Machine, op: Operation, semantics: OpSemantics, operands: list[int]
) -> list[int]:
    def make(
        name: str, inputs: Sequence[Typed], type: Type, attrs: Mapping[str, Attribute]
    ) -> Typed:
        return machine.synthesize(op, f"stablehlo.{name}", inputs, type, attrs)

    return [modernize(op, operands, make)]


# Ops with bodies


def _once(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    translator.enter_op(op, semantics)
    region = op.regions[0]
    results = yield translator.region(region, operands)
    if region.blocks and region.blocks[0].arguments:
        return results
    # Operands that the region does not get are what it assumes.
    assumed = [term for term in operands if term not in translator.machine.context.shapes.satisfied]
    if not assumed:
        return results
    return [translator.terms.make(Kind.OTHER, semantics.name, [one, *assumed]) for one in results]


def _replicate(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    translator.enter_op(op, semantics)
    machine, control = translator.machine, op.record.control
    assert isinstance(control, Replicate)
    arguments = []
    for index in range(len(op.body.arguments)):
        sources = [op.operands[port.index] for port in control.argument_sources(op, 0, index)]
        arguments.append(machine.per_replica(machine.leaves(sources)))
    count = control.replicas(op)
    translator.enter((), count)
    returned = yield translator.region(op.regions[0], arguments)
    return [one for term in returned for one in machine.of_each_replica(term, count)]


def _direct_call(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    machine, own = (
        translator.machine,
        call_boundary(op, translator.machine.context.semantics.canonicalizer),
    )
    if not defines_cluster(op):
        settings = translator.settings(op, semantics)
        is_sharded = SHARDY in op.attrs and len(op.results) > 0
        translator.enter(
            tuple([one for one in settings if not (is_sharded and one[0] in (SHARDY, "symbols"))])
        )
    operands = translator.with_settings(op, operands, own.arguments)
    results = yield translator.body(op, 0, operands, semantics.result_types)
    for name, value in semantics.optional:
        for result in results:
            machine.run.note(result, name, value, op)
    returned = () if translator.exit is None else translator.exit.operands
    return translator.with_settings(op, results, without_restated(own.results, returned))


def _indirect_call(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    machine = translator.machine
    origin = machine.run.origins.get(operands[0])
    if origin is None or origin.record.primitive != "function_value":
        label = translator.terms.label(Kind.EFFECT, semantics.name, semantics.attributes)
        term = perform(machine, op, label, operands, [(machine.resources.everything, True)])
        return machine.results(op, term, len(semantics.result_types))
    translator.enter(semantics.attributes)
    callee = origin.attr("value", SymbolRef)
    return (yield translator.call(op, 0, callee, operands[1:], semantics.result_types))


def _conditional(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    control = op.record.control
    assert isinstance(control, Branch)
    count, selector = control.body_count(op), operands[0]
    if is_primitive(translator.terms.label_of(selector), "reshape") and op.dialect != "tf":
        # Old HLO allowed an index of any shape with one element.
        selector = translator.terms.children(selector)[0]
    arms = list(range(count))
    source = translator.machine.run.origins.get(selector)
    if control.selector is Selector.BOOLEAN:
        tests = [selector]
    elif control.selector is Selector.CASES:
        tests = [
            translator.equals(selector, case) for case in op.attr("cases", DenseArrayAttr).values
        ]
        arms = [*arms[1:], 0]
    elif count > 1 and source is not None and _widens(translator, source, selector):
        tests, arms = [translator.terms.children(selector)[0]], [1, 0]
    else:
        tests = [translator.equals(selector, case) for case in range(count - 1)]
    settings = tuple([one for one in translator.settings(op, semantics) if one[0] != "cases"])
    label = translator.terms.label(
        Kind.GATE, "conditional", settings, translator.machine.placement.key()
    )
    # A later conditional may see through the gate, so the ops inside carry its settings too.
    translator.enter(tuple([one for one in settings if one[0] != "_lower_using_switch_merge"]))
    tasks = [_arm(translator, op, semantics, control, arm) for arm in arms]
    return (yield translator.choose(op, label, tests, tasks, 0))


def _widens(translator: Translator, op: Operation, term: int) -> bool:
    is_convert = is_primitive(translator.terms.label_of(term), "convert")
    return is_convert and element_type(op.operands[0].type) is I1


def _arm(
    translator: Translator, op: Operation, semantics: OpSemantics, control: Branch, arm: int
) -> Task:
    passed = op.operands[1:]
    blocks = [] if control.callees else op.regions[arm].blocks
    if blocks:
        count = len(blocks[0].arguments)
        ports = [control.argument_sources(op, arm, at)[0] for at in range(count)]
        passed = tuple([op.operands[port.index] for port in ports])
    return (
        yield translator.body(op, arm, translator.machine.leaves(passed), semantics.result_types)
    )


def _opaque(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    """Each region and named function becomes a term over arguments that stand for any."""
    machine = translator.machine
    placement, trusts_flag, first = machine.placement, machine.trusts_flag, translator.mark()
    machine.placement = machine.placed(semantics)
    machine.run.enclosing_devices.add(machine.placement.device)
    machine.trusts_flag = trusts_flag or semantics.is_stateless
    handles = [operands[slot] for slot in semantics.handles]
    bodies: list[int] = []
    for region in op.regions:
        types = [one.type for one in region.blocks[0].arguments] if region.blocks else []
        task = translator.region(region, translator.parameters(types, handles, 0))
        bodies.append((yield translator.abstract(task, shapeless(canonical_leaf_types(types)))))
    for index, reference in enumerate(semantics.references):
        symbol = translator.machine.context.symbols.resolve(op, reference)
        if symbol is None or not is_function(symbol):
            named = (("symbol", translator.symbol(op, reference)),)
            bodies.append(translator.terms.make(Kind.OTHER, "symbol", (), named))
        else:
            inputs = canonical_leaf_types(signature_of(symbol).inputs)
            task = translator.call(
                op, index, reference, translator.parameters(inputs, handles, 0), []
            )
            bodies.append((yield translator.abstract(task, shapeless(inputs))))
    machine.placement, machine.trusts_flag = placement, trusts_flag
    accesses, must_run = translator.absorb(first)
    if op.record.primitive == "function_value":
        accesses, must_run = [], False
    return apply(machine, op, semantics, operands, bodies, accesses, must_run)


LEAF_RULES: Final[dict[str, LeafRule]] = {
    "add_dependency": _add_dependency,
    "add_to": _update,
    "cluster_metadata": _nothing,
    "constant": _constant,
    "copy": _copy,
    "get_element": _get_element,
    "load": _load,
    "no_op": _nothing,
    "old_form": _old_form,
    "partitioned_output": _partitioned_output,
    "replicated_input": _replicated_input,
    "replicated_output": _replicated_output,
    "shape_guard": _shape_guard,
    "store": _store,
    "subtract_from": _update,
    "truth": _truth,
    "tuple": _tuple,
    "uninterpreted": _uninterpreted,
}
STRUCTURE_RULES: Final[dict[str, StructureRule]] = {
    "branch": _conditional,
    "call": _direct_call,
    "fusion": _once,
    "graph": run_graph,
    "indirect_call": _indirect_call,
    "loop": run_loop,
    "once": _once,
    "opaque": _opaque,
    "parallel": run_parallel,
    "replicate": _replicate,
}
