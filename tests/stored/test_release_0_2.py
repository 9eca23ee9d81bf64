"""What release 0.2 saved still opens. The files in its folder are never edited.

Each model there computes `x - x @ WEIGHTS`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, command

import skerry

STORED = Path(__file__).parent / "0.2"
WEIGHTS = [[1, 2], [3, 4]]
X, Y = np.float32([[1, 2]]), [[-6, -8]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("layer.mlir.gz", "layer.mlir"),
        pytest.param("layer.artifact", "layer.mlir", marks=pytest.mark.jax),
        pytest.param("layer.jax", "layer.mlir", marks=pytest.mark.jax),
        # Only the sum, since jaxlib's bytecode for a product differs between its versions.
        pytest.param("sum.mlirbc", "parts/npu_1.mlir", marks=pytest.mark.jax),
    ],
)
def test_each_form_holds_the_same_program(name, text):
    assert skerry.check(skerry.load(STORED / text), skerry.load(STORED / name)).basis == "proved"


def test_text_opens_whole():
    path = STORED / "layer.mlir"
    assert command(path, "--mlir-print-debuginfo").stdout == path.read_text()


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["layer.pb", "layer.pbtxt", "saved_model"])
def test_a_tensorflow_model_runs(name):
    (result,) = skerry.execute(skerry.load(STORED / name), X)
    assert result.tolist() == Y


@pytest.mark.jax
def test_arrays_go_in_and_come_out_as_stored(tmp_path):
    line = "run", STORED / "layer.mlir", "--inputs", STORED / "layer.in.npz"
    command(*line, "-o", tmp_path / "out.npz", program="skerry")
    for path in (tmp_path / "out.npz", STORED / "layer.out.npz"):
        assert np.load(path)["arr_0"].tolist() == Y


def test_weights_come_back():
    module = skerry.load(STORED / "without_weights.mlir")
    skerry.run(module, "embed-weights", file=str(STORED / "weights.safetensors"))
    assert next(module.walk("stablehlo.constant")).attributes["value"].tolist() == WEIGHTS


@pytest.mark.parametrize("name", ["ops.txt", "ops.toml"])
def test_a_list_gives_the_stored_partitions(name, tmp_path):
    manifest = skerry.split(skerry.load(STORED / "layer.mlir"), tmp_path / "parts", STORED / name)
    stored = json.loads((STORED / "parts" / "manifest.json").read_text())
    assert [part["ops"] for part in manifest["partitions"]] == [2, 1]
    assert [part["ops"] for part in stored["partitions"]] == [2, 1]


@pytest.mark.jax
def test_a_split_runs_on_its_arrays(tmp_path):
    command("run", STORED / "parts", "-o", tmp_path / "out.npz", program="skerry")
    assert np.load(tmp_path / "out.npz")["arr_0"].tolist() == Y


@pytest.mark.jax
def test_each_op_of_a_split_by_op_reaches_a_runner():
    done = command(
        "run", STORED / "per_op", "--runner", "false {module} {inputs} {outputs}", program="skerry"
    )
    assert done.returncode == 1
    assert all(
        f"{name}_0" in done.stdout + done.stderr for name in ("dot_general", "negate", "add")
    )


def test_a_reproducer_replays():
    done = command(STORED / "reproducer.mlir", "--run-reproducer")
    assert "the pass has run before" in done.stderr


def test_a_layout_file_applies():
    module = skerry.load(ROOT / "examples" / "infeed.mlir")
    skerry.run(module, "xla-adjust-layout", layouts=str(STORED / "layouts.json"))
    assert next(module.walk("stablehlo.infeed")).attributes["layout"] == [[2, 1, 0]]
