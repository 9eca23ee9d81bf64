"""`skerry split`, and running its folders."""

import json
import runpy
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import ROOT, command, count, jaxlib_opt

import skerry
from skerry.cli.main import main

MODELS = ROOT / "tests" / "models"
NPU = MODELS / "npu_ops.txt"
IREE = ROOT / "examples" / "iree_runner.py"
T = "tensor<4xf32>"
CHAIN = f"""func.func @main(%x: {T}) -> {T} {{
  %0 = stablehlo.negate %x : {T} loc("net/first")
  %1 = stablehlo.sine %0 : {T}
  %2 = stablehlo.negate %1 : {T} loc("net/second")
  %3 = stablehlo.sine %2 : {T}
  %4 = stablehlo.abs %3 : {T} loc("net/last")
  return %4 : {T}
}}"""
X = np.array([-2, -1, 0.5, 3], np.float32)

NUMPY_BACK_END = """
import pathlib, sys, numpy as np
fault, module, inputs, outputs = sys.argv[1:]
text, x = pathlib.Path(module).read_text(), np.load(inputs)["arr_0"]
y = -x if "negate" in text else abs(x) if "abs" in text else sys.exit("no kernel for this")
if "abs" in text:
    y = {"none": y, "numbers": y * np.float32(1.001), "shape": y[:2]}[fault]
np.savez(outputs, y)
"""


def split(folder, text=CHAIN, supported=("negate", "abs"), **options):
    return skerry.split(skerry.parse(text), folder, supported, **options)


def files(folder):
    return sorted(path.name for path in folder.iterdir())


def runner(script, *words):
    return shlex.join([sys.executable, str(script), *words]) + " {module} {inputs} {outputs}"


@pytest.fixture
def run(capsys):
    """`skerry run` in this process, which keeps its worker. Gives the status and the messages."""

    def call(*arguments):
        return main(["run", *map(str, arguments)]), "".join(capsys.readouterr())

    return call


@pytest.fixture
def back_end(tmp_path):
    (tmp_path / "back_end.py").write_text(NUMPY_BACK_END)
    return lambda fault="none": runner(tmp_path / "back_end.py", fault)


def test_identical_partitions_are_written_once(tmp_path):
    module = skerry.parse(CHAIN)
    manifest = skerry.split(module, tmp_path / "out", ["negate", "abs"])
    assert str(module) == str(skerry.parse(CHAIN))
    assert files(tmp_path / "out") == ["host.mlir", "manifest.json", "npu_0.mlir", "npu_2.mlir"]
    assert manifest == json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert manifest["version"] == 1
    second = manifest["partitions"][1]
    assert (second["name"], second["module"], second["layers"]) == (
        "npu_1",
        "npu_0.mlir",
        ["net/second"],
    )
    assert second["inputs"] == [{"type": T, "dtype": "f32", "shape": [4]}]
    assert second["costs"] == {"flops": 4, "bytes": 32, "peak_bytes": 32, "uncounted_ops": 0}
    assert "func.func @main(" in (tmp_path / "out" / "npu_0.mlir").read_text()
    assert count(skerry.load(tmp_path / "out" / "host.mlir"), "*.negate") == 0


def test_each_target_has_its_own_files(tmp_path):
    targets = {"net/first": "npu", "net/second": "dsp"}
    split(tmp_path, supported=lambda op: targets.get(op.layer_name))
    assert files(tmp_path) == ["dsp_0.mlir", "host.mlir", "manifest.json", "npu_0.mlir"]


def test_a_part_can_be_split_again(tmp_path):
    split(tmp_path / "a", supported=["*"])
    again = skerry.split(skerry.load(tmp_path / "a" / "npu_0.mlir"), tmp_path / "b", ["sine"])
    assert len(again["partitions"]) == 2


def test_a_split_replaces_only_another_split(tmp_path):
    split(tmp_path)
    split(tmp_path, supported=["sine"], target="dsp")
    assert files(tmp_path) == ["dsp_0.mlir", "host.mlir", "manifest.json"]
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(skerry.Error, match=r"holds 'notes\.txt'"):
        split(tmp_path)
    assert files(tmp_path) == ["dsp_0.mlir", "host.mlir", "manifest.json", "notes.txt"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": [X, X]}, "was given 2"),
        ({"target": "../up"}, "names files"),
        ({"per_op": True, "min_size": 2}, "makes no partitions"),
    ],
)
def test_a_failure_leaves_nothing(options, message, tmp_path):
    with pytest.raises(skerry.Error, match=message):
        split(tmp_path / "new" / "out", **options)
    assert files(tmp_path) == []


def test_the_command(tmp_path):
    line = ["split", MODELS / "gpt.mlir", "-o", tmp_path / "out"]
    assert "with --supported" in command(*line, program="skerry").stderr
    done = command(*line, "--per-op", "--min-size=2", program="skerry")
    assert "--min-size is for partitions" in done.stderr
    done = command(*line, "--supported", NPU, program="skerry")
    assert "7 partitions" in done.stdout
    assert "6 modules and the host" in done.stdout


def test_each_distinct_op_is_written_with_its_count(tmp_path):
    text = (
        CHAIN.replace("@main", "private @chain")
        + f"""
      func.func @main(%x: {T}) -> {T} {{
        %0 = call @chain(%x) : ({T}) -> {T}
        %1 = call @chain(%0) : ({T}) -> {T}
        return %1 : {T} }}"""
    )
    ops = split(tmp_path, text, (), per_op=True)["ops"]
    counts = {entry["module"]: entry["count"] for entry in ops}
    assert counts == {"negate_0.mlir": 4, "sine_0.mlir": 4, "abs_0.mlir": 2}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (('"version": 1', '"version": 2'), "has version 2"),
        (('"npu_2.mlir"', '"../npu_2.mlir"'), "is damaged"),
        (('"npu_2"', '"npu_9"'), "does not declare the partition @npu_9"),
        (("{", "["), "not valid JSON"),
    ],
)
def test_a_bad_manifest(edit, message, tmp_path, run):
    split(tmp_path)
    path = tmp_path / "manifest.json"
    path.write_text(path.read_text().replace(*edit))
    status, said = run(tmp_path)
    assert (status, message in said) == (1, True), said


def test_flags_that_would_do_nothing_are_refused(tmp_path, run, back_end):
    split(tmp_path / "parts")
    split(tmp_path / "ops", per_op=True)
    assert "cannot see inside" in run(tmp_path / "parts", "--runner", back_end(), "--find-nan")[1]
    assert "-o needs a whole" in run(tmp_path / "ops", "--runner", back_end(), "-o", "y.npz")[1]


@pytest.mark.jax
def test_a_runner_gets_paths_as_single_words(tmp_path, run, back_end):
    folder = tmp_path / "a b; $(touch c) 'd' {inputs}"
    split(folder, inputs=[X])
    assert np.array_equal(np.load(folder / "npu_0.out.npz")["arr_0"], -X)
    status, said = run(folder, "--runner", back_end(), "-o", tmp_path / "y.npz")
    assert (status, "on 3 partitions" in said) == (0, True), said
    found = np.load(tmp_path / "y.npz")["arr_0"]
    np.testing.assert_allclose(found, abs(np.sin(np.sin(X))), rtol=1e-6)


@pytest.mark.jax
def test_the_first_partition_that_differs_is_named(tmp_path, run, back_end):
    split(tmp_path / "out")
    for fault, message in (("numbers", "result 0, in 4 of 4"), ("shape", "result 0 is float32[2]")):
        status, said = run(tmp_path / "out", "--runner", back_end(fault))
        assert status == 1
        assert f"npu_2 (net/last) differs from the reference: {message}" in said
    assert run(tmp_path / "out", "--runner", back_end("numbers"), "--rtol", 0.01)[0] == 0


@pytest.mark.jax
def test_each_op_is_tried_on_the_runner(tmp_path, run, back_end):
    split(tmp_path / "out", supported=(), per_op=True, inputs=[X])
    status, said = run(tmp_path / "out", "--runner", back_end())
    assert status == 1
    assert "sine_0 failed: the runner exited with status 1\n  no kernel for this" in said
    assert "2 of 3 ops agree" in said
    assert run(tmp_path / "out", "--runner", "./absent {outputs}")[1].count("cannot start") == 1
    said = run(tmp_path / "out", "--runner", "sh -c 'kill -9 $$' {outputs}")[1]
    assert said.count("the runner died of signal 9") == 3


@pytest.mark.jax
def test_a_small_module_runs_with_its_weights(tmp_path, run):
    text = f"""func.func @main(%x: {T}) -> {T} {{
      %w = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : {T}
      %0 = stablehlo.add %x, %w : {T}
      return %0 : {T} }}"""
    weights, small, x, y = [tmp_path / name for name in ("w", "small.mlir", "x.npz", "y.npz")]
    module = skerry.run(
        skerry.parse(text), "externalize-weights", file=str(weights), min_elements=4
    )
    skerry.save(module, small)
    np.savez(x, X)
    for flags in (["--weights", weights], []):
        assert run(small, *flags, "--inputs", x, "-o", y)[0] == 0
        assert np.load(y)["arr_0"].tolist() == (X + np.arange(1, 5)).tolist()
    weights.unlink()
    assert "cannot read the weights 'w'" in run(small, "--inputs", x)[1]
    assert "cannot read the weights 'w'" in run(small)[1]
    assert run(small, "--seed-weights")[0] == 0
    assert run(small, "--seed-weights", "--inputs", x)[0] == 0
    save_file({"weight_0": np.ones(4, X.dtype)}, weights)
    assert "was made with another 'weight_0'" in run(small, "--weights", weights)[1]
    assert run(small, "--swap-weights", weights, "--inputs", x, "-o", y)[0] == 0
    assert np.load(y)["arr_0"].tolist() == (X + 1).tolist()
    np.savez(x, weight_0=X, arr_0=X)
    assert run(small, "--inputs", x, "-o", y)[0] == 0
    assert np.load(y)["arr_0"].tolist() == (X + X).tolist()


@pytest.mark.jax
def test_only_the_parts_store_the_weights_of_a_file(tmp_path, run, monkeypatch):
    text = f"""func.func @main(%x: {T}) -> {T} {{
      %w = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : {T}
      %0 = stablehlo.add %x, %w : {T}
      %1 = stablehlo.negate %0 : {T}
      return %1 : {T} }}"""
    (tmp_path / "model").mkdir()
    weights, parts, y = tmp_path / "model" / "w", tmp_path / "parts", tmp_path / "y.npz"

    def stored_for(*inputs):
        module = skerry.parse(text)
        skerry.run(module, "externalize-weights", file=str(weights), min_elements=4)
        skerry.split(module, parts, ["add"], inputs=inputs)
        return len(np.load(parts / "host.in.npz"))

    def result(*arguments):
        assert run(*arguments, "-o", y)[0] == 0
        return np.load(y)["arr_0"].tolist()

    total = X + np.arange(1, 5)
    assert stored_for(X, X) == 2
    assert result(parts) == (-X - X).tolist()
    assert stored_for(X) == 1
    assert result(parts) == (-total).tolist()
    copy = "import shutil, sys; shutil.copy(sys.argv[1], sys.argv[2])"
    words = shlex.join([sys.executable, "-c", copy, str(parts / "npu_0.out.npz"), "{outputs}"])
    assert result(parts, "--runner", words) == (-total).tolist()
    moved = weights.rename(tmp_path / "other")
    assert "cannot read the weights 'w'" in run(parts)[1]
    assert result(parts / "npu_0.mlir", "--inputs", parts / "npu_0.in.npz") == total.tolist()
    assert result(parts, "--weights", moved) == (-total).tolist()
    moved.rename(parts / "w")
    assert result(parts) == (-total).tolist()
    (parts / "w").write_bytes((parts / "w").read_bytes()[:-1] + b"\0")
    assert "was made with another" in run(parts)[1]
    (parts / "w").unlink()
    # The way to a file in the user's home is not told, so the folder needs no file.
    monkeypatch.setenv("HOME", str(weights.parent))
    assert stored_for(X) == 2
    assert '"weights"' not in (parts / "manifest.json").read_text()
    weights.unlink()
    assert result(parts) == (-total).tolist()


@pytest.mark.parametrize(("per_op", "module"), [(False, "host.mlir"), (True, "abs_0.mlir")])
def test_a_command_for_one_module_says_which_file_of_a_split_to_name(
    per_op, module, tmp_path, capsys
):
    split(tmp_path / "parts", per_op=per_op)
    assert main(["view", str(tmp_path / "parts"), "-o", str(tmp_path / "g.dot")]) != 0
    assert f"such as '{tmp_path / 'parts' / module}'" in capsys.readouterr().err


def split_model(name, folder, supported=NPU, **options):
    return skerry.split(skerry.load(MODELS / f"{name}.mlir"), folder, supported, **options)


def assert_gives_jax_numbers(path, name):
    found, expected = np.load(path), np.load(MODELS / f"{name}.out.npz")
    for array, wanted in zip(found.values(), expected.values(), strict=True):
        np.testing.assert_allclose(array, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.jax
@pytest.mark.parametrize("name", ["gpt", "cnn", "decode"])
def test_jaxlib_verifies_the_parts_and_the_whole_gives_jax_numbers(name, tmp_path, run):
    split_model(name, tmp_path / "out")
    for path in (tmp_path / "out").glob("*.mlir"):
        assert "@main" in jaxlib_opt(path.read_text())
    inputs = MODELS / f"{name}.in.npz"
    assert run(tmp_path / "out", "--inputs", inputs, "-o", tmp_path / "y.npz") == (0, "")
    assert_gives_jax_numbers(tmp_path / "y.npz", name)


@pytest.mark.jax
def test_parts_bring_their_callees_and_single_ops_are_valid(tmp_path, run):
    split_model("cnn", tmp_path / "out", (), unsupported=["reduce_window"])
    assert count(skerry.load(tmp_path / "out" / "npu_0.mlir"), "func.func") == 2
    run(tmp_path / "out", "--inputs", MODELS / "cnn.in.npz", "-o", tmp_path / "y.npz")
    assert_gives_jax_numbers(tmp_path / "y.npz", "cnn")
    for entry in split_model("decode", tmp_path / "ops", (), per_op=True)["ops"]:
        assert entry["op"] in jaxlib_opt((tmp_path / "ops" / entry["module"]).read_text())


def test_a_part_of_a_shard_map_is_for_one_device(tmp_path):
    split_model("shmap", tmp_path)
    assert "num_partitions" not in (tmp_path / "npu_0.mlir").read_text()
    assert "num_partitions = 4" in (tmp_path / "host.mlir").read_text()


@pytest.mark.iree
@pytest.mark.parametrize("name", ["gpt", "cnn", "decode"])
def test_iree_compiles_the_parts(name, tmp_path):
    split_model(name, tmp_path)
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(runpy.run_path(IREE)["compiled"], tmp_path.glob("npu_*.mlir")))


@pytest.mark.iree
@pytest.mark.jax
def test_iree_gives_jax_numbers_and_a_planted_fault_is_found(tmp_path, run):
    folder = tmp_path / "out"
    split_model("cnn", folder, unsupported=["reduce_window"], inputs=MODELS / "cnn.in.npz")
    status, said = run(folder, "--runner", runner(IREE), "-o", tmp_path / "y.npz")
    assert status == 0, said
    assert_gives_jax_numbers(tmp_path / "y.npz", "cnn")
    path = folder / "npu_1.mlir"
    path.write_text(path.read_text().replace("stablehlo.subtract", "stablehlo.add", 1))
    status, said = run(folder, "--runner", runner(IREE))
    assert (status, "error: npu_1 (" in said, "differs" in said) == (1, True, True), said
