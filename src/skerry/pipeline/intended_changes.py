"""Checking the steps of a bridge whose very job is a change that the checker would report."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.checker.equivalence import check
from skerry.checker.verdict import EQUIVALENT, TESTED, Verdict
from skerry.ir.attributes import ArrayAttr, DictAttr
from skerry.ir.core import Module
from skerry.ir.functions import dictionary_array
from skerry.pipeline.steps import Step

_ANNOTATIONS = {
    "tf-tpu-prepare-bridge": ["tf.devices"],
    "tf-tpu-cleanup-cluster-attributes": ["_class"],
    "tf-xla-cluster-formation": [
        "_cluster_outlined_function_name",
        "allow_soft_placement",
        "tf._XlaMustCompile",
    ],
    "tf-mark-ops-for-outside-compilation": ["_xla_outside_compilation"],
    "tf-tpu-host-computation-expansion": ["_xla_outside_compilation"],
    "tf-resource-device-inference": ["device", "tf.device"],
    "tf-tpu-sharding-identification": [
        *("mhlo.sharding", "input_sharding_configuration", "output_sharding_configuration"),
        "use_spmd_for_xla_partitioning",
    ],
    "tf-annotate-parameter-replication": ["mhlo.is_same_data_across_replicas"],
    "tf-tpu-annotate-dynamic-shape-inputs": ["_dynamic_arg_index"],
}
"""The attributes that a pass is there to set. All else that it does is proved as usual."""

_JUDGED_BY_RUNNING = {
    # These replace the accesses to a variable by others.
    "tf-device-decompose-resource-ops-in-cluster",
    "tf-resource-op-lifting",
    "tf-tpu-resource-read-for-write",
    "tf-hoist-replicate-invariant-resource-writes",
    # This puts the ops into an attribute.
    "lower-clusters",
}


def second_verdict(name: str, before: Module, after: Module, first: Verdict) -> Verdict:
    """The verdict on the pass `name`, given that `check` did not accept what it did."""
    name = name.rpartition(":")[2]
    if name in _ANNOTATIONS:
        ignored = _ANNOTATIONS[name]
        verdict = check(_without(before, ignored), _without(after, ignored))
        verdict.notes.append(f"what this pass sets is left out: {', '.join(ignored)}")
        return verdict
    if name not in _JUDGED_BY_RUNNING:
        return first
    from skerry.interpreter.comparing import compare_numbers

    run = compare_numbers(before, after)
    notes = [*run.notes, "only results and variables are compared", f"not proved: {first.summary}"]
    basis = TESTED if run.status == EQUIVALENT else None
    return Verdict(run.status, f"by running both, {run.summary}", {}, notes, basis=basis)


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


def with_weights(step: Step, before: Module, after: Module) -> tuple[Module, Module]:
    """Moving weights changes the signature, so both sides are compared with theirs inside."""
    if step.name in ("externalize-weights", "embed-weights"):
        from skerry.passes.general.embed_weights import embed_weights

        after = after.clone()
        for module in (before, after):
            embed_weights(module, file=str(step.options.get("file", "")))
    return before, after
