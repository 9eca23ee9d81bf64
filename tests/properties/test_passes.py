"""Every pass, on generated programs.

`SKERRY_PROGRAMS=20000` is the long mode. Runs with different `SKERRY_SEED`s see different programs.
A failing program is printed whole: `skerry reduce --failing-pass` is the way to shrink it.
"""

import os
import random
from collections import Counter

import pytest
from properties.every_pass import PASSES, verdicts
from properties.host_programs import LEAST_CHANGED_ON_HOST
from properties.programs import FAMILIES, programs
from support import RejectedError, jaxlib_opt, tensorflow_opt

import skerry

PROGRAMS = max(20, int(os.environ.get("SKERRY_PROGRAMS", "100")) // len(FAMILIES))
SEED = int(os.environ.get("SKERRY_SEED", "0"))

BOUNDS = ("cannot be told from an identical", "around a recursive call", "sends and receives")
"""Why a verdict may be undecided: generated programs repeat and recurse more than real ones."""

FOLLOWERS = {
    "tf-executor-tpu-v1-island-outlining": ["tf-executor-tpu-v1-island-inlining"],
    "tf-functional-to-executor-conversion": ["tf-executor-split-into-island-per-op"],
    "to-clusters": ["tf-device-constant-sinking", "tf-merge-control-flow", "tf-dissolve-clusters"],
}
"""Passes that have work only after another."""

LEAST_CHANGED = {
    "functions": {
        "cse": 12,
        "strip-debuginfo": 20,
        "dce": 12,
        "inline": 4,
        "partition": 15,
        "merge-conditionals": 2,
        "tf-merge-control-flow": 3,
        "tf-unify-predicates": 1,
        "tf-group-by-dialect": 15,
        "tf-order-by-dialect": 2,
        "tf-device-cluster-outlining": 10,
        "tf-functional-control-flow-to-regions": 4,
        "tf-region-control-flow-to-functional": 12,
        "tf-functional-to-executor-conversion": 15,
        "tf-executor-split-into-island-per-op": 6,
        "to-executor": 15,
    },
    "graphs": {
        "tf-executor-break-up-islands": 10,
        "tf-xla-cluster-formation": 5,
        "tf-executor-graph-pruning": 2,
        "tf-executor-island-coarsening": 15,
        "tf-executor-to-functional-conversion": 15,
        "to-clusters": 15,
    },
    "tpu functions": {
        "symbol-dce": 3,
        "tf-canonicalize-compile-and-replicate-attributes": 5,
        "tf-tpu-cluster-formation": 5,
        "tf-dissolve-clusters": 15,
        "tf-device-constant-sinking": 1,
    },
    "tpu graphs": {
        "tf-executor-gather-clusters": 15,
        "tf-executor-tpu-v1-island-coarsening": 15,
        "tf-executor-tpu-v1-island-outlining": 15,
        "tf-executor-tpu-v1-island-inlining": 15,
    },
    "hlo": {
        "to-precision": 10,
        "xla-adjust-layout": 8,
        "mhlo-flatten-tuple": 12,
        "flatten-tuples": 15,
        "expand-hlo-tuples": 8,
        "upgrade-to-stablehlo": 6,
        "simplify": 10,
        "merge-conditionals": 1,
        "inline": 4,
    },
}
"""Of each 20 programs of a family, how many a pass must change. One that only fails changes none."""

NEED_LAYERS = ["inline-composites", "wrap-composites"]
"""The generators write nothing for these. tests/checker/test_dumps.py proves them on a model."""

NEED_A_FILE = ["externalize-weights", "embed-weights"]
"""tests/passes/general/test_weights.py takes programs there and back."""

ONLY_VALIDATE = [
    "tf-tpu-prepare-bridge",
    "tf-tpu-validate-inputs",
    "tf-tpu-validate-session-inputs",
    "verify-clustering-pass",
]
"""Without options, these change nothing."""


def outputs(module, names):
    """What each pass that changes `module` makes of it, once the checker has accepted that."""
    for name, output, verdict in verdicts(module, names):
        if verdict is not None and verdict.basis != "proved":
            is_beyond = verdict.status == "undecided" and any(
                why in verdict.summary for why in BOUNDS
            )
            assert is_beyond, f"--{name}: {verdict}\non\n{module}"
        yield name, output


@pytest.mark.parametrize("family", FAMILIES)
def test_passes_keep_programs_valid_and_equivalent(family):
    changed, rng = Counter(), random.Random(SEED)
    for text in programs(family, PROGRAMS, SEED):
        first = dict(outputs(skerry.parse(text), PASSES))
        later = {
            name
            for leader in first
            for name, _ in outputs(first[leader], FOLLOWERS.get(leader, []))
        }
        changed.update({*first, *later})
        # What one pass makes is an input that the generators would not write for the next.
        dict(outputs(rng.choice(list(first.values())), rng.sample(PASSES, 3)))
    # Other seeds see other programs, so they are held to half.
    scale = 1 if (PROGRAMS, SEED) == (20, 0) else PROGRAMS / 40
    least = {name: int(count * scale) for name, count in LEAST_CHANGED[family].items()}
    assert {name: changed[name] for name in least if changed[name] < least[name]} == {}


def test_every_pass_must_change_some_programs():
    required = {name for least in LEAST_CHANGED.values() for name, count in least.items() if count}
    required |= {*ONLY_VALIDATE, *LEAST_CHANGED_ON_HOST}
    assert sorted(set(PASSES) - required - {*NEED_LAYERS, *NEED_A_FILE}) == []


@pytest.mark.tensorflow
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "hlo"])
def test_tensorflow_accepts_what_the_passes_make(family):
    for text in programs(family, 5, SEED):
        tensorflow_opt(text)
        for name, output in outputs(skerry.parse(text), PASSES):
            accepts(tensorflow_opt, name, output)


@pytest.mark.jax
def test_jaxlib_accepts_what_the_passes_make():
    """Most of these programs are old MHLO, so the other passes start from the upgraded ones."""
    names = [name for name in PASSES if "executor" not in name]
    for text in programs("hlo", 10, SEED):
        upgraded = skerry.run(skerry.parse(text), "upgrade-to-stablehlo")
        for name, output in [("upgrade-to-stablehlo", upgraded), *outputs(upgraded, names)]:
            accepts(jaxlib_opt, name, output)


def accepts(reference, name, module):
    try:
        reference(str(module))
    except RejectedError as error:
        pytest.fail(f"--{name}: {error}\non\n{module}")
