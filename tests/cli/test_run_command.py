"""`skerry run`, in this process, so that the tests share one worker."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import ROOT

import skerry
from skerry.cli.main import main

LOOP = ROOT / "examples" / "nan_in_a_loop.mlir"
TYPES = "tensor<2xbf16>, tensor<2xf8E5M2>"
SWAP = f"""func.func @main(%a: tensor<2xf8E5M2> loc("low"), %b: tensor<2xbf16> loc("high")) -> ({TYPES}) {{
  return %b, %a : {TYPES}
}}"""
LOW, HIGH = np.array([1, 2], ml_dtypes.float8_e5m2), np.array([3, 4], ml_dtypes.bfloat16)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "swap.mlir").write_text(SWAP)

    def run(*arguments):
        status = main(["run", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("keys", [("arr_0", "arr_1"), ("low", "high"), ("low", "arr_1")])
def test_narrow_floats_go_in_and_out_by_order_or_name(run, keys):
    np.savez("in.npz", **{keys[1]: HIGH, keys[0]: LOW})
    assert run("swap.mlir", "--inputs", "in.npz", "-o", "out.npz") == (0, "", "")
    with np.load("out.npz") as results:
        assert results["arr_0"].view(HIGH.dtype).tolist() == [3, 4]
        assert results["arr_1"].view(LOW.dtype).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": LOW}, "argument 1 (high) is missing"),
        ({"low": LOW}, "no array for argument 1 (high)"),
        ({"low": LOW, "hgih": HIGH}, "no argument called 'hgih'; it takes low, high"),
        (
            {"low": LOW, "high": HIGH[:1]},
            "bfloat16[2] as argument 1 (high), but was given bfloat16[1]",
        ),
        ({"low": LOW, "high": np.float32([0.1, 1])}, "(high), but was given float32[2]"),
    ],
)
def test_a_wrong_array_is_named_and_nothing_is_written(run, tmp_path, arrays, message):
    np.savez("in.npz", **arrays)
    status, _, errors = run("swap.mlir", "--inputs", "in.npz", "-o", "out.npz")
    assert status == 1
    assert message in errors
    assert not (tmp_path / "out.npz").exists()


def test_inputs_that_are_no_npz_file(run):
    assert "cannot read 'swap.mlir' as a .npz file" in run("swap.mlir", "--inputs", "swap.mlir")[2]
    assert "cannot read 'absent.npz'" in run("swap.mlir", "--inputs", "absent.npz")[2]


def test_seeded_inputs_are_announced_and_repeat(run):
    status, table, notes = run("swap.mlir")
    assert (status, notes) == (0, "note: without --inputs, the inputs are seeded (seed 0)\n")
    assert table.startswith("result 0  bfloat16[2]")
    assert run("swap.mlir")[1] == table != run("swap.mlir", "--seed=1")[1]


@pytest.mark.jax
def test_the_op_that_makes_a_nan_or_an_infinity(run):
    np.savez("in.npz", x=np.float32([1, -1, -0.5, 2]))
    status, _, report = run(LOOP, "--inputs", "in.npz", "--find-nan")
    assert status == 1
    for part in (
        "nan_in_a_loop.mlir:17:12: error: 'stablehlo.log' op makes a NaN",
        "layer: Scores/while/body/log",
        "source: model.py:12",
        "in trip 2 (from 0) of 'stablehlo.while'",
        "operand 0: float32[4], -1 to 2",
    ):
        assert part in report
    assert "in trip 1 (from 0)" in run(LOOP, "--inputs", "in.npz", "--find-inf")[2]


@pytest.mark.jax
def test_a_nan_that_no_op_makes(run):
    np.savez("clean.npz", np.ones(4, "f"))
    np.savez("dirty.npz", np.full(4, np.nan, "f"))
    status, _, notes = run(LOOP, "--inputs", "clean.npz", "--find-nan")
    assert (status, notes) == (0, "note: no op made a NaN\n")
    status, _, report = run(LOOP, "--inputs", "dirty.npz", "--find-nan")
    assert status == 1
    assert "gives a NaN that no op made: argument 0 (x) has one" in report


@pytest.mark.tensorflow
def test_a_graphdef_takes_its_placeholders_and_gives_its_ends(run):
    np.savez("in.npz", features=np.float32([[0, 0, 0]]))
    status, out, _ = run(
        ROOT / "examples" / "classifier.pbtxt", "--inputs", "in.npz", "-o", "y.npz"
    )
    assert (status, out) == (0, "")
    assert np.load("y.npz")["arr_0"].tolist() == [[0.5, 0.5]]


@pytest.mark.tensorflow
def test_a_split_graphdef_runs(run):
    module = skerry.load(ROOT / "examples" / "classifier.pbtxt")
    skerry.split(module, "parts", ["tf.MatMul"], inputs=[np.float32([[0, 0, 0]])])
    assert run("parts", "-o", "y.npz")[0] == 0
    assert np.load("y.npz")["arr_0"].tolist() == [[0.5, 0.5]]


def test_arrays_with_other_names_go_where_only_their_types_fit(run):
    np.savez("in.npz", hi=HIGH, lo=LOW)
    assert run("swap.mlir", "--inputs", "in.npz", "-o", "out.npz") == (0, "", "")
    assert np.load("out.npz")["arr_0"].view(HIGH.dtype).tolist() == [3, 4]


def test_arrays_that_fit_either_way_are_refused(run):
    np.savez("in.npz", hi=np.float32([3, 4]), lo=np.float32([1, 2]))
    status, _, said = run("swap.mlir", "--inputs", "in.npz")
    assert (status, "tell which of hi, lo is which" in said) == (1, True)


@pytest.mark.tensorflow
def test_the_variables_that_a_saved_model_updates_are_saved(run):
    import tensorflow as tf

    model = tf.Module()
    model.total, model.step = tf.Variable(1.0, name="total"), tf.Variable(2.0, name="step")
    model.f = tf.function(lambda: model.total.assign_add(model.step) * 10, input_signature=[])
    tf.saved_model.save(model, "model", signatures=model.f)
    assert run("model", "-o", "out.npz")[0] == 0
    assert {k: v.tolist() for k, v in np.load("out.npz").items()} == {"arr_0": 30, "state/total": 3}
    assert "would overwrite" in run("model", "-o", "model/variables/variables.index")[2]


@pytest.mark.tensorflow
def test_what_initializers_write_is_not_saved(run):
    import tensorflow as tf

    Path("words.txt").write_text("a\nb\n")
    model = tf.Module()
    lines = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
    model.table = tf.lookup.StaticHashTable(lines, -1)
    model.f = tf.function(lambda: model.table.lookup(tf.constant("b")), input_signature=[])
    tf.saved_model.save(model, "model", signatures=model.f)
    assert run("model", "-o", "out.npz")[0] == 0
    assert {k: v.tolist() for k, v in np.load("out.npz").items()} == {"arr_0": 1}
