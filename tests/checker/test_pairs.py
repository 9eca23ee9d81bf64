"""Programs before and after, in folders named for the right verdict."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import skerry
from skerry.checker import equivalence

PAIRS = Path(__file__).parent / "pairs"
TESTED = ("relu_after_max_pool", "rope_complex_as_real")
BY_ALGEBRA = (
    "abs_after_exp",
    "bn_fold_argument_weights",
    "bn_fold_constant_weights",
    "dot_reassociation",
    "flash_attention_unrolled",
    "layernorm_scale_and_shift",
    "lora_merge",
    "matmul_k_loop",
    "matmul_split_k",
    "matmul_split_k_bf16",
    "regrouped_sum",
    "rmsnorm_gain_into_weights",
    "scale_across_matmul",
    "tensor_parallel_mlp",
    "twice_is_sum",
)
NEEDS = {
    "int_div_as_biased_shift": "z3",
    "int_floor_mod_as_mask": "z3",
    "max_pool_grad_ties": "jax",
    "remainder_by_one": "z3",
    "rope_complex_as_real": "jax",
    "scatter_drop_to_clip": "jax",
    "tf_mean_batch_baked": "tensorflow",
    "tf_squeeze_all_axes": "tensorflow",
}


def check(folder, name, **options):
    sides = [skerry.load(PAIRS / folder / f"{name}.{side}.mlir") for side in ("before", "after")]
    return equivalence.check(*sides, **options)


def names(folder):
    return sorted(path.name.split(".")[0] for path in (PAIRS / folder).glob("*.before.mlir"))


def cases(*folders):
    return [
        pytest.param(
            folder, name, marks=[getattr(pytest.mark, NEEDS[name])] if name in NEEDS else []
        )
        for folder in folders
        for name in names(folder)
    ]


@pytest.mark.parametrize(("folder", "name"), cases("different", "different_numbers"))
def test_a_wrong_rewrite_is_different(folder, name):
    verdict = check(folder, name)
    assert verdict.status == "different", verdict


@pytest.mark.parametrize(("folder", "name"), cases("equivalent"))
def test_a_right_rewrite_is_accepted_on_the_strongest_basis(folder, name):
    basis = "tested" if name in TESTED else "algebra" if name in BY_ALGEBRA else "proved"
    verdict = check(folder, name, seed=len(name))
    assert verdict.basis == basis, verdict


@pytest.mark.parametrize("name", names("conditional"))
def test_a_rewrite_that_is_right_on_a_condition_is_not_simply_accepted(name):
    verdict = check("conditional", name)
    assert verdict.status == "different" or verdict.to_json()["assumptions"], verdict
    assert verdict.status == "different" or "assuming that" in str(verdict)


def test_a_difference_has_the_first_op_and_a_witness():
    difference = check("different", "while_shift4").to_json()["difference"]
    assert (difference["before"]["op"], difference["before"]["line"]) == ("stablehlo.sine", 10)
    assert json.loads(json.dumps(difference["witness"]))[0]["type"] == "float32"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("flash_attention_unrolled", ["equivalent: equal by algebra"]),
        ("rope_complex_as_real", ["undecided", "skerry[jax]"]),
        ("int_div_as_biased_shift", ["undecided", "skerry[smt]"]),
    ],
)
def test_without_an_extra_that_is_needed_the_verdict_is_undecided_and_names_it(name, words):
    paths = [str(PAIRS / "equivalent" / f"{name}.{side}.mlir") for side in ("before", "after")]
    program = (
        "import sys; sys.modules['jax'] = sys.modules['jaxlib'] = sys.modules['z3'] = None;"
        "import skerry; print(skerry.check(*map(skerry.load, sys.argv[1:])))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *paths], capture_output=True, text=True, check=True
    )
    assert all(word in done.stdout for word in words), done.stdout
