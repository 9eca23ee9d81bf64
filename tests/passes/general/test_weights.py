import shlex
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import command, count, jaxlib_opt, tensorflow_opt

import skerry
from skerry.cli.main import main
from skerry.ir.types import storage_size


def constant(element, seed=0):
    """Random bits, so NaNs of every kind too."""
    size = 120 * storage_size(skerry.parse_type(element))
    bits = np.random.default_rng(seed).integers(0, 8 if element == "i4" else 256, size, np.uint8)
    literal = f'"0x{bits.tobytes().hex().upper()}"'
    if element == "i1":
        literal = str((bits > 127).reshape(2, 60).tolist()).lower()
    return f"dense<{literal}> : tensor<2x60x{element}>"


def nested(element="f32"):
    type = f"tensor<2x60x{element}>"
    return f"""func.func @main() -> ({type}, {type}, {type}) {{
      %0 = call @inner() : () -> {type}
      %1 = call @inner() : () -> {type}
      %w = stablehlo.constant {constant(element)} loc("dense/kernel")
      return %0, %1, %w : {type}, {type}, {type}
    }}
    func.func private @inner() -> {type} {{
      %w = stablehlo.constant {constant(element, 1)} loc("dense/kernel")
      return %w : {type}
    }}"""


T = "tensor<2x60xf32>"
GRAPH = f"""func.func @main(%x: {T}) -> {T} attributes {{tf.entry_function = {{inputs = "x", outputs = "y"}}}} {{
  %0 = tf_executor.graph {{
    %w, %c = tf_executor.island wraps "tf.Const"() <{{value = {constant("f32")}}}> {{device = "/CPU:0"}} : () -> {T}
    %y, %d = tf_executor.island wraps "tf.Mul"(%x, %w) : ({T}, {T}) -> {T}
    tf_executor.fetch %y : {T}
  }}
  return %0 : {T}
}}"""


def externalized(text, path):
    return skerry.run(skerry.parse(text), "externalize-weights", file=str(path))


ELEMENTS = "f32 bf16 f16 f64 i1 i4 ui8 i8 i64 f8E4M3FN f8E4M3FNUZ complex<f32> complex<f64>"


@pytest.mark.parametrize(
    "text", [*map(nested, ELEMENTS.split()), GRAPH], ids=[*ELEMENTS.split(), "graph"]
)
def test_weights_come_back_bit_for_bit(text, tmp_path):
    small = str(externalized(text, tmp_path / "w.safetensors"))
    assert "dense<" not in small
    back = skerry.run(skerry.parse(small), "embed-weights", file=str(tmp_path / "w.safetensors"))
    assert str(back) == str(skerry.parse(text))


def test_the_flags_take_a_bare_path_and_the_module_remembers_it(tmp_path):
    path = tmp_path / "my weights.safetensors"
    done = command(
        f"--externalize-weights={path}", "--check", "-o", tmp_path / "small.mlir", stdin=nested()
    )
    assert done.returncode == 0, done.stderr
    shapes = {name: array.shape for name, array in load_file(path).items()}
    assert shapes == {"dense/kernel": (2, 60), "dense/kernel_1": (2, 60)}
    for flag in ("--embed-weights", f"--embed-weights={path}"):
        assert (
            command(tmp_path / "small.mlir", flag, "--check").stdout
            == command(stdin=nested()).stdout
        )


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({}, "needs the weight 'weight_0'"),
        ({"weight_0": np.zeros((60, 2), "f")}, r"has it as F32\[60, 2\]"),
        ({"weight_0": np.zeros((2, 60), "i")}, r"has it as I32\[2, 60\]"),
        (None, "cannot read the weights"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tensors, message, tmp_path):
    path = tmp_path / "w.safetensors"
    module = externalized(GRAPH, path)
    path.write_text("no") if tensors is None else save_file(tensors, path)
    with pytest.raises(skerry.Error, match=message):
        skerry.run(module, "embed-weights", file=str(path))


def test_other_values_are_refused_unless_swapped_in(tmp_path):
    path = str(tmp_path / "w")
    module = externalized(GRAPH, path)
    save_file({"weight_0": np.full((2, 60), 7, "f")}, path)
    with pytest.raises(skerry.Error, match="was made with another 'weight_0'"):
        skerry.run(module, "embed-weights")
    assert "dense<7.0" in str(skerry.run(module, "embed-weights", swap=True, check=True))


def test_each_part_of_a_split_input_keeps_its_weights(tmp_path):
    parts = [GRAPH, GRAPH.replace(constant("f32"), constant("f32", 1)), GRAPH, nested()]
    options = {"stdin": "\n// -----\n".join(parts), "cwd": tmp_path}
    command("--split-input-file", "--externalize-weights=w", "-o", "small.mlir", **options)
    assert len(load_file(tmp_path / "w")) == 4
    back = command("--split-input-file", "--embed-weights", tmp_path / "small.mlir")
    assert back.stdout == command("--split-input-file", **options).stdout != ""


def test_with_nothing_to_move_the_file_stays(tmp_path):
    externalized(GRAPH, tmp_path / "w")
    externalized("module {}", tmp_path / "w")
    assert list(load_file(tmp_path / "w")) == ["weight_0"]


def test_a_failed_run_leaves_the_weights_in_the_module(tmp_path):
    module = skerry.parse(nested())
    passes = "externalize-weights,xla-adjust-layout{layouts=absent.json}"
    with pytest.raises(skerry.Error, match="absent"):
        skerry.run(module, passes, file=str(tmp_path / "w"))
    assert str(module) == str(skerry.parse(nested()))
    assert list(tmp_path.iterdir()) == []


def scaled_by(first):
    return f"""func.func @main(%x: tensor<128xf32>) -> tensor<128xf32> {{
      %w = stablehlo.constant dense<{np.arange(first, first + 128.0).tolist()}> : tensor<128xf32>
      %0 = stablehlo.multiply %x, %w : tensor<128xf32>
      return %0 : tensor<128xf32> }}"""


def test_modules_with_other_weights_under_one_name_are_not_equivalent(tmp_path):
    one = externalized(scaled_by(0), tmp_path / "w")
    (tmp_path / "w").unlink()
    other = externalized(scaled_by(1), tmp_path / "w")
    assert not skerry.check(one, other)


@pytest.mark.jax
def test_numbers_are_compared_with_each_modules_own_weights(tmp_path):
    one, other = [externalized(scaled_by(n), tmp_path / f"w{n}") for n in (0, 1)]
    assert skerry.check(skerry.parse(scaled_by(0)), one, execute=True)
    assert skerry.check(one, other, execute=True).status == "different"
    (tmp_path / "w1").unlink()
    with pytest.raises(skerry.Error, match="cannot read the weights"):
        skerry.check(one, other, execute=True)
    assert skerry.check(one, other, execute=True, seed_weights=True)


@pytest.mark.jax
def test_a_split_records_its_arrays_with_the_weights_of_the_file(tmp_path):
    module = externalized(scaled_by(0), tmp_path / "w")
    skerry.split(module, tmp_path / "parts", ["multiply"], inputs=[np.full(128, 2, "f")])
    assert np.load(tmp_path / "parts" / "host.out.npz")["arr_0"].tolist() == [*range(0, 256, 2)]


def test_a_second_run_does_not_overwrite_the_weights(tmp_path):
    with pytest.raises(skerry.Error, match="already takes weights"):
        externalized(str(externalized(GRAPH, tmp_path / "w")), tmp_path / "w")
    assert list(load_file(tmp_path / "w")) == ["weight_0"]


@pytest.mark.parametrize("shape", ["120x", ""])
def test_a_resource_comes_back_as_a_dense_constant(shape, tmp_path):
    data = np.arange(1, 121 if shape else 2, dtype="f").tobytes()
    text = f"""func.func @main() -> tensor<{shape}f32> {{
      %w = stablehlo.constant dense_resource<w> : tensor<{shape}f32>
      return %w : tensor<{shape}f32> }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{data.hex()}" }} }} #-}}"""
    path = str(tmp_path / "w")
    small = str(skerry.run(skerry.parse(text), "externalize-weights", file=path, min_elements=1))
    assert "dialect_resources" not in small
    back = skerry.run(skerry.parse(small), "embed-weights", file=path)
    assert next(back.walk("*.constant")).attrs.get("value").data == data


def test_the_file_is_as_readable_as_any_other_and_links_to_it_stay(tmp_path):
    (tmp_path / "other").touch()
    (tmp_path / "link").symlink_to("w")
    externalized(GRAPH, tmp_path / "link")
    assert (tmp_path / "w").stat().st_mode == (tmp_path / "other").stat().st_mode
    assert list(load_file(tmp_path / "w")) == ["weight_0"]


def test_a_module_is_not_overwritten_with_weights(tmp_path):
    (tmp_path / "model.mlir").write_text(GRAPH)
    with pytest.raises(skerry.Error, match="is a module's name"):
        externalized(GRAPH, tmp_path / "model.mlir")
    assert (tmp_path / "model.mlir").read_text() == GRAPH


def test_a_folder_that_does_not_exist(tmp_path):
    with pytest.raises(skerry.Error, match="cannot write the weights"):
        externalized(GRAPH, tmp_path / "no" / "w")


def test_a_weight_that_no_argument_can_reach_stays(tmp_path):
    text = nested().replace("call @inner()", 'stablehlo.composite "a.b" {decomposition = @inner}')
    with pytest.warns(skerry.PassWarning, match="stays in the module"):
        assert count(externalized(text, tmp_path / "w"), "*.constant") == 1


@pytest.mark.jax
def test_jaxlib_accepts_the_small_module(tmp_path):
    assert "skerry.weight" in jaxlib_opt(str(externalized(nested(), tmp_path / "w")))


@pytest.mark.tensorflow
def test_tensorflow_accepts_the_small_module(tmp_path):
    assert '"x,weight_0"' in tensorflow_opt(str(externalized(GRAPH, tmp_path / "w")))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside `a.mlir`, which is tied to `w`. Gives what it said if it failed."""

    def run(line):
        before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
        status, said = main(shlex.split(line)), capsys.readouterr()
        if status:
            assert {p: p.read_bytes() for p in tmp_path.iterdir() if p.is_file()} == before
        return said.err if status else None

    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(scaled_by(0))
    Path("edited.mlir").write_text(scaled_by(1))
    Path("train.py").write_text("print('mine')")
    save_file({"weight_0": np.arange(7, 135, dtype="f")}, "tuned")
    assert run("opt m.mlir --externalize-weights=w -o a.mlir") is None
    return run


SWAP = "--embed-weights='file=tuned swap'"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"a.mlir {SWAP} --externalize-weights=w -o new.mlir", "the input needs"),
        (f"a.mlir {SWAP} --externalize-weights=w -o copy.mlir", "the input needs"),
        (f"a.mlir {SWAP} --externalize-weights=tuned -o a.mlir", "that Skerry wrote"),
        ("m.mlir --externalize-weights=train.py -o a.mlir", "that Skerry wrote"),
        ("edited.mlir --externalize-weights=w", "Delete it, or name another"),
        ("edited.mlir --externalize-weights=w -o new.mlir", "Delete it"),
        ("edited.mlir --externalize-weights=w -o edited.mlir", "Delete it"),
        ("edited.mlir --externalize-weights=w -o m.mlir", "Delete it"),
    ],
)
def test_the_only_copy_of_a_file_is_not_replaced(run, line, message):
    Path("copy.mlir").write_text(Path("a.mlir").read_text())
    assert message in run(f"opt {line}")


def test_a_call_from_python_spares_other_weights(run):
    module = skerry.parse(scaled_by(1))
    with pytest.raises(skerry.Error, match="holds other weights"):
        skerry.run(module, "externalize-weights", file="w")
    assert str(module) == str(skerry.parse(scaled_by(1)))
    assert load_file("w")["weight_0"][0] == 0


@pytest.mark.parametrize(
    ("line", "first"),
    [
        (f"a.mlir {SWAP} --externalize-weights=w -o a.mlir", 7),
        ("edited.mlir --externalize-weights=w --check -o a.mlir", 1),
        ("a.mlir --embed-weights --externalize-weights=w -o new.mlir", 0),
    ],
)
def test_weights_are_replaced_with_their_module_or_by_themselves(run, line, first):
    assert run(f"opt {line}") is None
    assert str(skerry.run(skerry.load("a.mlir"), "embed-weights")) == str(
        skerry.parse(scaled_by(first))
    )


@pytest.mark.parametrize(
    "output",
    [
        "out.mlir.gz",
        pytest.param("out.mlirbc", marks=pytest.mark.jax),
        pytest.param("out --emit-jax-export", marks=pytest.mark.jax),
    ],
)
def test_a_command_can_be_repeated_after_an_edit(run, output):
    for n in (0, 1):
        Path("m.mlir").write_text(scaled_by(n))
        assert run(f"opt m.mlir --externalize-weights=v -o {output}") is None
    assert "Delete it" in run(f"opt edited.mlir --externalize-weights=w -o {output}")


@pytest.mark.parametrize(
    "output", ["out.pb", pytest.param("out --emit-saved-model", marks=pytest.mark.tensorflow)]
)
def test_a_tensorflow_model_is_not_written_without_its_weights(run, output):
    Path("g.mlir").write_text(GRAPH)
    assert "must hold its own" in run(f"opt g.mlir --externalize-weights=v -o {output}")
    assert not Path("v").exists()
    assert run("opt g.mlir --externalize-weights=v -o g.mlir") is None
    assert "run --embed-weights first" in run(f"opt g.mlir -o {output}")
    assert run(f"opt g.mlir --embed-weights -o {output}") is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run m.mlir --swap-weights tuned", "no weights to swap"),
        ("run m.mlir --weights tuned", "no weights to swap"),
        ("opt m.mlir --embed-weights=tuned", "no weights to swap"),
        ("run m.mlir --weights absent", "no such file"),
        (f"opt m.mlir {SWAP}", "no weights to swap"),
        (f"opt m.mlir {SWAP} --split-input-file", "no weights to swap"),
        ("opt m.mlir --embed-weights=absent", "no such file"),
    ],
)
def test_a_named_file_is_not_ignored_for_the_weights_inside(run, line, message):
    assert message in run(line)


def test_a_module_or_a_part_may_have_no_weights_to_move(run):
    flags = "--externalize-weights='new min-elements=999' --embed-weights=new --check"
    assert run(f"opt m.mlir {flags}") is None
    Path("parts.mlir").write_text(f"{scaled_by(1)}\n// -----\n{Path('a.mlir').read_text()}")
    assert run(f"opt parts.mlir --split-input-file {SWAP} --check -o out.mlir") is None
    assert str(skerry.parse(scaled_by(7))) in Path("out.mlir").read_text()
