"""Bytecode, portable artifacts, TensorFlow's containers, frameworks' objects, and XLA."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DUMPS, command, count, dump

import skerry


@pytest.mark.parametrize(
    ("data", "extra"),
    [
        (b"ML\xefR\x01", "jax"),
        (b'node {\n  name: "x"\n}', "tensorflow"),
        (b"\n\x08\n\x01x\x12\x03Neg", "tensorflow"),
        (b"\x12\x02\n\x00", "tensorflow"),
        pytest.param(b"# licence\n" * 999 + b"library {}", "tensorflow", id="comments"),
    ],
)
def test_a_missing_extra_gives_the_install_command(data, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(skerry.Error, match=rf"pip install 'skerry\[{extra}\]'"):
        skerry.load(data)


@pytest.mark.jax
@pytest.mark.parametrize(
    ("flag", "producer"),
    [("--emit-bytecode", b"MLIR"), ("--target-version=1.9.0", b"StableHLO_v1.9.0")],
)
def test_bytecode_out_and_in(flag, producer, tmp_path):
    assert command(DUMPS / "jax_conds.mlir", flag, "-o", tmp_path / "out").returncode == 0
    assert producer in (tmp_path / "out").read_bytes()[:30]
    texts = str(skerry.load(tmp_path / "out")), dump("jax_conds.mlir")
    # An artifact does not store default values.
    assert len({text.replace(", precision = [DEFAULT, DEFAULT]", "") for text in texts}) == 1


@pytest.mark.jax
def test_an_exported_artifact_loads_and_a_cut_one_does_not():
    data = (DUMPS / "jax_exported.mlirbc").read_bytes()
    assert {op.dialect for op in skerry.load(data).walk()} == {"func", "stablehlo"}
    with pytest.raises(skerry.Error, match="cannot read the MLIR bytecode"):
        skerry.load(data[:300])


@pytest.mark.jax
def test_jax_objects_load_and_run():
    import jax
    import jax.export

    function = jax.jit(lambda x, y: (jax.numpy.tanh(x) @ y, x.sum()))
    x = np.arange(4, dtype=np.float32).reshape(2, 2)
    for program in (function.lower(x, x), jax.export.export(function)(x, x)):
        results = skerry.to_callable(skerry.load(program))(x, x)
        for ours, theirs in zip(results, function(x, x), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    with pytest.raises(skerry.Error, match=r"load its .lower"):
        skerry.load(function)


@pytest.mark.jax
def test_any_function_runs_in_64_bits_and_checks_its_arguments():
    module = skerry.parse("""
      func.func @main(%x: tensor<f64>) -> tensor<f64> {
        %0 = stablehlo.add %x, %x : tensor<f64>
        return %0 : tensor<f64>
      }
      func.func @quadruple(%x: tensor<f64>) -> tensor<f64> {
        %0 = call @main(%x) : (tensor<f64>) -> tensor<f64>
        %1 = call @main(%0) : (tensor<f64>) -> tensor<f64>
        return %1 : tensor<f64>
      }""")
    quadruple = skerry.to_callable(module, "quadruple")
    assert quadruple(0.1) == (0.4,)
    with pytest.raises(skerry.Error, match=r"array of shape \(2,\)"):
        quadruple([1, 2])


@pytest.mark.tensorflow
def test_tensorflow_containers_are_told_apart_by_content(tmp_path):
    script = Path(__file__).parent / "make_models.py"
    subprocess.run([sys.executable, script, tmp_path], check=True, capture_output=True)
    for name in ("saved_model", "binary_graph", "text_graph", "concrete_function"):
        assert count(skerry.load(tmp_path / name), "tf.Tanh") == 1, name


@pytest.mark.jax
def test_a_module_of_jaxlibs_bindings_loads():
    import jax

    lowered = jax.jit(lambda x: -x).lower(np.float32(1))
    assert count(skerry.load(lowered.compiler_ir()), "stablehlo.negate") == 1
