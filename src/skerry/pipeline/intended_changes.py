"""Checking the steps of a bridge whose very job is a change that the checker would report."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from skerry.checker.equivalence import check
from skerry.checker.host.original_order import ops_on_host
from skerry.checker.verdict import EQUIVALENT, TESTED, UNDECIDED, Verdict
from skerry.ir.attributes import ArrayAttr, DictAttr, StringAttr
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation, create_op
from skerry.ir.functions import dictionary_array
from skerry.ir.records import RANDOM_GENERATOR, Effect, OpRecord
from skerry.ir.roles import is_resource
from skerry.ir.symbols import symbol_name, symbol_references, visibility
from skerry.passes.tf.clusters.cluster_marks import OUTSIDE_COMPILATION
from skerry.passes.tf.executor.outlined_module import OUTLINED_MODULE
from skerry.pipeline.steps import Step

_ANNOTATIONS = {
    "tf-tpu-prepare-bridge": ["tf.devices"],
    "tf-tpu-cleanup-cluster-attributes": ["_class"],
    "tf-xla-cluster-formation": [
        "_cluster_outlined_function_name",
        "allow_soft_placement",
        "tf._XlaMustCompile",
    ],
    "tf-mark-ops-for-outside-compilation": [OUTSIDE_COMPILATION],
    "tf-tpu-host-computation-expansion": [OUTSIDE_COMPILATION],
    "tf-resource-device-inference": ["device", "tf.device"],
    "tf-tpu-sharding-identification": [
        *("mhlo.sharding", "input_sharding_configuration", "output_sharding_configuration"),
        "use_spmd_for_xla_partitioning",
    ],
    "tf-annotate-parameter-replication": ["mhlo.is_same_data_across_replicas"],
    "tf-tpu-annotate-dynamic-shape-inputs": ["_dynamic_arg_index"],
}
"""The attributes that a pass is there to set. All else that it does is proved as usual."""

_MAY_REMOVE = {
    "tf-tpu-cleanup-cluster-attributes",
    "tf-xla-cluster-formation",
    "tf-tpu-sharding-identification",
}
"""The other passes above may only add their attributes."""

_LIFTING = {
    "tf-device-decompose-resource-ops-in-cluster",
    "tf-resource-op-lifting",
    "tf-tpu-resource-read-for-write",
    "tf-hoist-replicate-invariant-resource-writes",
}
"""These move or replace the accesses to variables. What cannot be proved of that is run."""

_LOWERING = "lower-clusters"
"""This puts the ops into an attribute, so it is run too."""

_NO_VARIABLE = [Effect("write", "Send"), Effect("write", RANDOM_GENERATOR)]
_ACCESS = re.compile(r"Var|Resource|Rng")


def verdict_on(step: Step, before: Module, after: Module) -> Verdict:
    """The checker's verdict or, if that does not accept what `step` did, the second one."""
    verdict = check(*_with_weights(step, before, after))
    if verdict:
        return verdict
    nested = [_nested_module(module) for module in (before, after)]
    if step.depth == 1 and nested[0] is not None and nested[1] is not None:
        # A session runs its graph in parts, so the TPU computations do not race with the rest.
        verdict = check(nested[0], nested[1])
        verdict = verdict or second_verdict(step.name, nested[0], nested[1], verdict)
        verdict.notes.append("each function of the nested module is compared on its own")
        return verdict
    return second_verdict(step.name, before, after, verdict)


def _nested_module(module: Module) -> Module | None:
    """A copy of the module that holds a session's TPU computations, if there is no other."""
    nested = [op for op in module.body.ops if isinstance(op, Module)]
    return nested[0].clone() if list(map(symbol_name, nested)) == [OUTLINED_MODULE] else None


def second_verdict(name: str, before: Module, after: Module, first: Verdict) -> Verdict:
    """The verdict on the pass `name`, given that `check` did not accept what it did."""
    name = name.rpartition(":")[2]
    if name in _ANNOTATIONS:
        ignored = _ANNOTATIONS[name]
        if name not in _MAY_REMOVE and _annotations(before, ignored) - _annotations(after, ignored):
            return first
        verdict = check(_without(before, ignored), _without(after, ignored))
        verdict.notes.append(f"what this pass sets is left out: {', '.join(ignored)}")
        return verdict
    if name == "to-stablehlo":
        return Verdict(UNDECIDED, "lowering changes every op and the signature", {}, [])
    if name in _LIFTING:
        first = check(_as_compiled(before), _as_compiled(after))
        if first or _effects(before) - _effects(after):
            first.notes.append("an op without a handle is taken to touch no variable")
            return first
    if name in (*_LIFTING, _LOWERING):
        return _by_running(before, after, first, avoid_nans=name == _LOWERING)
    return first


def _as_compiled(module: Module) -> Module:
    """XLA reads variables first and writes them last, whatever prints or feeds come between."""
    copy = _without(module, ["_class"])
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


def _by_running(before: Module, after: Module, first: Verdict, avoid_nans: bool) -> Verdict:
    from skerry.interpreter.comparing import compare_numbers

    is_nested = symbol_name(before) == OUTLINED_MODULE
    entries = [op for op in before.functions if is_nested and visibility(op) != "private"]
    for function in [symbol_name(op) for op in entries] or [None]:
        run = compare_numbers(before, after, function=function, avoid_nans=avoid_nans)
        if run.status != EQUIVALENT:
            break
    notes = [*run.notes, "only results and variables are compared", f"not proved: {first.summary}"]
    basis = TESTED if run.status == EQUIVALENT else None
    return Verdict(run.status, f"by running both, {run.summary}", {}, notes, basis=basis)


def _annotations(module: Module, names: Sequence[str]) -> Counter[object]:
    """The mark of a host op also speaks for the ops inside it."""
    if OUTSIDE_COMPILATION in names:
        return Counter(op.name for op in ops_on_host(module))
    values = [(op.name, op.attrs.get(name)) for op in module.descendants() for name in names]
    return Counter(pair for pair in values if pair[1] not in (None, StringAttr("")))


def _effects(module: Module) -> Counter[str]:
    """The ops whose effects a run may not show: all but the accesses to variables."""
    ops = [op for op in module.walk("tf.*") if op.record.effects != ()]
    return Counter(op.name for op in ops if not (_has_handles(op) and _ACCESS.search(op.name)))


def _without(module: Module, names: Sequence[str]) -> Module:
    copy, removal = module.clone(), dict.fromkeys(names)
    for op in (copy, *copy.descendants()):
        for name in names:
            if name not in op.record.attributes:  # A launch's own `device` is no annotation.
                op.set_attr(name, None)
        for key in ("arg_attrs", "res_attrs"):
            ports = op.attrs.get(key)
            if isinstance(ports, ArrayAttr):
                kept = [
                    port.updated(removal) for port in ports.elements if isinstance(port, DictAttr)
                ]
                op.set_attr(key, dictionary_array(kept))
    return copy


def _with_weights(step: Step, before: Module, after: Module) -> tuple[Module, Module]:
    """Moving weights changes the signature, so both sides are compared with theirs inside."""
    if step.name in ("externalize-weights", "embed-weights"):
        from skerry.passes.general.embed_weights import embed_weights

        after = after.clone()
        for module in (before, after):
            swap = bool(step.options.get("swap"))
            embed_weights(module, file=str(step.options.get("file", "")), swap=swap)
    return before, after
