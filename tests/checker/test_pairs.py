"""Programs before and after, in folders named for the right verdict."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import skerry
from skerry.checker import equivalence

PAIRS = Path(__file__).parent / "pairs"
TESTED = ("folded_constant", "twice_is_sum")


def check(folder, name, test=True):
    sides = [skerry.load(PAIRS / folder / f"{name}.{side}.mlir") for side in ("before", "after")]
    return equivalence.check(*sides, test=test)


def names(folder):
    return sorted(path.name.split(".")[0] for path in (PAIRS / folder).glob("*.before.mlir"))


@pytest.mark.parametrize(
    ("folder", "name"),
    [(folder, name) for folder in ("different", "different_numbers") for name in names(folder)],
)
def test_a_wrong_rewrite_is_different(folder, name):
    # Starting TensorFlow would only add a witness.
    assert (
        check(folder, name, test=name != "scf_for_carried" and "replicate" not in name).status
        == "different"
    )


@pytest.mark.parametrize("name", sorted(set(names("equivalent")) - set(TESTED)))
def test_restructuring_is_proved(name):
    assert check("equivalent", name).basis == "proved"


@pytest.mark.jax
@pytest.mark.parametrize("name", TESTED)
def test_arithmetic_is_tested(name):
    verdict = check("equivalent", name).to_json()
    assert (verdict["basis"], verdict["coverage"]["subgraphs_tested"]) == ("tested", 1)


@pytest.mark.jax
def test_a_difference_has_the_first_op_and_a_witness():
    difference = check("different", "while_shift4").to_json()["difference"]
    assert (difference["before"]["op"], difference["before"]["line"]) == ("stablehlo.sine", 10)
    assert json.loads(json.dumps(difference["witness"]))[0]["type"] == "float32"


def test_without_the_framework_the_verdict_names_its_extra():
    paths = [
        str(PAIRS / "equivalent" / f"twice_is_sum.{side}.mlir") for side in ("before", "after")
    ]
    program = (
        "import sys; sys.modules['jax'] = sys.modules['jaxlib'] = None; import skerry;"
        "print(skerry.check(*map(skerry.load, sys.argv[1:])))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *paths], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("different")
    assert "skerry[jax]" in done.stdout
