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


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("m.pb", "GraphDef"),
        ("m.pbtxt", "GraphDef"),
        ("m.hlo.pb", "HLO module"),
        ("m.mlirbc", "MLIR bytecode"),
        ("m.mlir.gz", "gzip file"),
    ],
)
@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"", "it is empty"), (LFS_POINTER, "Git LFS pointer"), (b"<html>404", "starts with '<html>")],
)
def test_a_file_that_is_not_what_its_name_says_is_told_so(name, kind, data, reason, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(skerry.Error, match=f"is no {kind}.*{reason}"):
        skerry.load(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("saved_model.pb", b"", "it is empty"),
        ("saved_model.pb", LFS_POINTER, "Git LFS pointer"),
        ("variables/variables.data-00000-of-00001", LFS_POINTER, "Git LFS pointer"),
        ("assets/words.txt", LFS_POINTER, "Git LFS pointer"),
        pytest.param("saved_model.pb", b"<html>", "is damaged", marks=pytest.mark.tensorflow),
    ],
)
def test_a_saved_model_with_a_part_that_was_not_fetched_is_told_so(name, data, reason, tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b"\x08\x01")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(skerry.Error, match=reason):
        skerry.load(tmp_path)


def test_no_bytes_are_no_model():
    with pytest.raises(skerry.Error, match="are empty"):
        skerry.load(b"")


def test_mlir_text_loads_under_any_name_and_may_be_empty_under_its_own(tmp_path):
    (tmp_path / "m.pb").write_text("// a comment\nfunc.func private @f()")
    (tmp_path / "empty.mlir").touch()
    assert len(skerry.load(tmp_path / "m.pb").functions) == 1
    assert not skerry.load(tmp_path / "empty.mlir").functions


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
@pytest.mark.parametrize("format", ["bytecode", "portable-artifact"])
def test_a_quantized_constant_goes_out_and_in(format, tmp_path):
    module = skerry.parse("""!q = tensor<2x!quant.uniform<i8:f32, 0.5:1>>
    func.func @main() -> tensor<2xf32> {
      %0 = "stablehlo.constant"() {value = dense<[3, 7]> : tensor<2xi8>} : () -> !q
      %1 = stablehlo.uniform_dequantize %0 : (!q) -> tensor<2xf32>
      return %1 : tensor<2xf32>
    }""")
    skerry.save(module, tmp_path / "out", format=format)
    assert str(skerry.load(tmp_path / "out")) == str(module)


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


@pytest.mark.parametrize("key", ["node", "library", "versions"])
def test_a_key_in_a_first_alias_does_not_make_a_graph_of_mlir(key):
    text = f"#a = {{\n  {key} = 1\n}}\nmodule attributes {{a.b = #a}} {{}}"
    assert skerry.load(text.encode()).attributes["a.b"] == {key: 1}
