"""Passes of TensorFlow and jaxlib. Commands run in this process, to share its workers."""

import re
import subprocess
import sys

import pytest
from support import DUMPS, command, count

import skerry
from skerry.cli.opt import main
from skerry.frameworks import catalogue, client, extras

TF = """\
module attributes {tf.versions = {producer = 2000 : i32}} { func.func @main(%x: tensor<2xf32> loc("input")) -> tensor<*xf32> {
  %same = "tf.Identity"(%x) : (tensor<2xf32>) -> tensor<*xf32> loc(fused["Identity:", "net/same"])
  %relu = "tf.Relu"(%same) : (tensor<*xf32>) -> tensor<*xf32> loc(fused["Relu:", "net/relu"])
  %neg = "tf.Neg"(%relu) : (tensor<*xf32>) -> tensor<*xf32>
  return %neg : tensor<*xf32>
}}
"""
HLO = """\
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %unused = stablehlo.abs %x : tensor<2xf32>
  %sinh = chlo.sinh %x : tensor<2xf32> -> tensor<2xf32> loc("net/sinh")
  return %sinh : tensor<2xf32>
}
"""


@pytest.fixture
def trips(monkeypatch):
    made, run_on_text = [], catalogue.run_on_text

    def noting(wheel, text, pipeline, task, *rest):
        made.append((wheel, pipeline))
        return run_on_text(wheel, text, pipeline, task, *rest)

    monkeypatch.setattr(catalogue, "run_on_text", noting)
    return made


@pytest.fixture
def opt(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "in.mlir").write_text(text)
        return main(["in.mlir", *flags]), *capfd.readouterr()

    return run


@pytest.mark.tensorflow
def test_they_mix_with_ours_and_a_row_makes_one_trip(trips):
    seen = []
    module = skerry.parse(TF)
    pipeline = ["tf-shape-inference,canonicalize", lambda module: seen.append(str(module))]
    assert skerry.run(module, [*pipeline, "cse,xla-legalize-tf,tensorflow:cse"]) is module
    assert "*" not in seen[0]
    assert (count(module, "tf.*"), count(module, "mhlo.negate")) == (0, 1)
    assert trips == [
        ("tensorflow", "tf-shape-inference,canonicalize"),
        ("tensorflow", "xla-legalize-tf,cse"),
    ]


@pytest.mark.tensorflow
def test_locations_lines_and_names_survive():
    module = skerry.run(skerry.parse(TF, "in.mlir"), "tf-shape-inference")
    (relu,) = module.walk("tf.Relu")
    assert (relu.result.name, relu.operands[0].name) == ("%relu", "%same")
    skerry.run(module, "xla-legalize-tf")
    (maximum,), (negate,) = module.walk("mhlo.maximum"), module.walk("mhlo.negate")
    assert (maximum.location.text, maximum.line) == ('fused["Relu:", "net/relu"]', 3)
    assert negate.location.text == '"in.mlir":4:10'
    assert [each.text for each in module.functions[0].body.argument_locations.values()] == [
        '"input"'
    ]
    with pytest.raises(skerry.Error, match="erased"):
        relu.operands  # noqa: B018


@pytest.mark.tensorflow
def test_locations_that_a_pass_composes_hold_the_real_ones():
    caller = """func.func @caller(%x: tensor<2xf32>) -> tensor<*xf32> {
      %0 = call @main(%x) : (tensor<2xf32>) -> tensor<*xf32> loc("site")
      return %0 : tensor<*xf32>
    }"""
    module = skerry.run(skerry.parse(f"{TF[:-2]}{caller}}}"), "tensorflow:inline")
    (relu,) = module.functions[1].walk("tf.Relu")
    assert (relu.location.text, relu.line) == ('callsite(fused["Relu:", "net/relu"] at "site")', 3)
    skerry.run(module, "tensorflow:strip-debuginfo")
    assert {op.location.text for op in module.walk()} == {"unknown"}


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["tpu_v1.imported.mlir", "saved_model.mlir", "conds.regions.mlir"])
def test_a_trip_changes_nothing_by_itself(name):
    module = skerry.load(DUMPS / name)
    before = module.clone()
    skerry.run(module, "tensorflow:print-op-stats")
    assert str(module) == str(before)
    assert [op.location for op in module.walk()] == [op.location for op in before.walk()]


@pytest.mark.tensorflow
def test_function_passes_are_nested_and_nested_modules_are_reached():
    module = skerry.run(skerry.parse(TF), "tensorflow:tf-functional-to-executor-conversion")
    assert count(module, "tf_executor.graph") == 1
    assert "*" not in str(skerry.run(skerry.parse(TF), "func.func(tf-shape-inference)"))
    module = skerry.parse(f"{TF[:-2]}\n{TF}}}")
    skerry.run(module, "builtin.module(builtin.module(tf-shape-inference))")
    assert [op.result.type.text for op in module.walk("tf.Neg")] == [
        "tensor<*xf32>",
        "tensor<2xf32>",
    ]


@pytest.mark.tensorflow
def test_ops_of_dialects_that_we_do_not_know_come_back():
    text = HLO.replace("stablehlo.abs", "arith.negf").replace("return %sinh", "return %unused")
    module = skerry.run(skerry.parse(text), "convert-elementwise-to-linalg")
    assert [op.line for op in module.walk("linalg.generic")] == [2]


@pytest.mark.jax
def test_resources_keep_their_names_on_every_trip():
    text = """func.func @main() -> (tensor<2xi8>, tensor<9xf32>) {
      %0 = stablehlo.constant dense_resource<weights> : tensor<2xi8>
      %1 = stablehlo.constant dense_resource<__elided__> : tensor<9xf32>
      return %0, %1 : tensor<2xi8>, tensor<9xf32>
    }
    {-# dialect_resources: {builtin: {weights: "0x010000000507"}} #-}"""
    assert str(skerry.run(skerry.parse(text), "jaxlib:cse,cse,jaxlib:cse")) == str(
        skerry.parse(text)
    )


@pytest.mark.tensorflow
def test_mhlo_reaches_tensorflow_and_comes_back_the_same():
    text = """func.func @main(%x: tensor<4xf32>) -> (tensor<2x2xf32>, tensor<2xi32>) {
      %0 = mhlo.erf %x : tensor<4xf32>
      %1:2 = "mhlo.topk"(%0) <{k = 2 : i64, largest = false}> : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
      %2 = "mhlo.broadcast_in_dim"(%1#0) <{broadcast_dimensions = dense<1> : tensor<1xi64>}> : (tensor<2xf32>) -> tensor<2x2xf32>
      return %2, %1#1 : tensor<2x2xf32>, tensor<2xi32>
    }"""
    assert str(skerry.run(skerry.parse(text), "tensorflow:cse")) == str(skerry.parse(text))


@pytest.mark.tensorflow
def test_hooks_see_each_pass_and_change_no_result(opt, tmp_path):
    flags = "--tf-shape-inference", "--xla-legalize-tf", "--canonicalize", "--tensorflow:cse"
    _, plain, _ = opt(TF, *flags)
    hooks = "--mlir-print-ir-after=xla-legalize-tf", "--mlir-timing", "--report=report.html"
    status, output, messages = opt(TF, *flags, *hooks)
    assert (status, output) == (0, plain)
    assert re.findall(r"IR Dump After (\S+)", messages) == ["xla-legalize-tf"]
    for flag in flags:
        assert f"%)  {flag[2:]}\n" in messages
        assert flag[2:] in (tmp_path / "report.html").read_text()


@pytest.mark.tensorflow
def test_errors_point_into_the_users_file(opt):
    two_ops = """func.func @main(%x: tensor<f32>) {
      tf_executor.graph {
        %control = tf_executor.island {
          %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
          %1 = "tf.Neg"(%0) : (tensor<f32>) -> tensor<f32>
          tf_executor.yield
        } loc("net/island")
        tf_executor.fetch %control : !tf_executor.control
      }
      return
    }"""
    status, _, messages = opt(two_ops, "--tensorflow:cse", "--tf-verify-for-export", "--sccp")
    assert status == 1
    assert re.match(r"in.mlir:3:\d+: error: .*island", messages)
    assert "that is 'net/island'" in messages
    assert "tensorflow's pass 'tf-verify-for-export' failed" in messages
    _, _, messages = opt(TF.replace("tf.Neg", "my.neg"), "--tf-shape-inference")
    assert "in.mlir:4:10: error: 'my.neg' op is of a dialect that TensorFlow cannot" in messages
    _, _, messages = opt(TF, "--tf-shape-inference=max-iterations=few")
    assert "'few' value invalid" in messages


@pytest.mark.jax
def test_a_crash_is_a_diagnostic_with_a_reproducer(monkeypatch, tmp_path):
    def crashing(wheel, text, pipeline, task, *rest):
        if "sccp" in pipeline:
            raise client.CrashError(f"cannot {task}: JAX crashed (Aborted)")
        return run_on_text(wheel, text, pipeline, task, *rest)

    run_on_text = catalogue.run_on_text
    monkeypatch.setattr(catalogue, "run_on_text", crashing)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    module = skerry.parse(HLO)
    with pytest.raises(skerry.PassError, match="pass 'sccp': JAX crashed") as caught:
        skerry.run(module, "canonicalize,sccp,jaxlib:cse")
    assert "skerry-opt --run-reproducer" in str(caught.value)
    assert str(module) == str(skerry.parse(HLO))
    monkeypatch.undo()
    assert main(["--run-reproducer", caught.value.reproducer, "-o", str(tmp_path / "out")]) == 0
    assert "stablehlo.abs" not in (tmp_path / "out").read_text()


@pytest.mark.jax
def test_the_dialects_choose_jaxlib_and_options_reach_it(trips):
    module = skerry.run(skerry.parse(HLO), "canonicalize,chlo-legalize-to-stablehlo")
    assert trips == [("jaxlib", "canonicalize,func.func(chlo-legalize-to-stablehlo)")]
    assert count(module, "chlo.*") == 0
    assert {op.location.text for op in module.walk("stablehlo.*")} == {'"net/sinh"'}
    dynamic = HLO.replace("2x", "?x")
    as_text = skerry.run(skerry.parse(dynamic), "stablehlo-refine-arguments{types=tensor<3xf32>}")
    as_keyword = skerry.run(
        skerry.parse(dynamic), "stablehlo-refine-arguments", types="tensor<3xf32>"
    )
    assert "@main(%arg0: tensor<3xf32>)" in str(as_text) == str(as_keyword)
    with pytest.raises(skerry.Error, match="no pass of this pipeline has the option 'speed'"):
        skerry.run(module, "canonicalize", speed=3)
    with pytest.raises(skerry.Error, match="pass 'canonicalize': no such option speed"):
        skerry.run(module, "canonicalize{speed=3}")
    with pytest.raises(skerry.Error, match=r"<string>:1:1: error: .*number of refinements"):
        skerry.run(module, "stablehlo-refine-arguments")


@pytest.mark.jax
def test_a_wheel_of_another_version_is_asked_for_what_the_table_lacks(monkeypatch):
    monkeypatch.setattr(catalogue, "listing", lambda wheel: catalogue.Listing("0", {}))
    module = skerry.run(skerry.parse(HLO), "jaxlib:chlo-legalize-to-stablehlo")
    assert count(module, "chlo.*") == 0
    with pytest.raises(skerry.Error, match="unknown pass '--jaxlib:nothing'"):
        skerry.run(module, "jaxlib:nothing")


@pytest.mark.jax
def test_reducing_while_a_borrowed_pass_fails(tmp_path):
    (tmp_path / "in.mlir").write_text(HLO)
    flags = "--failing-pass", "jaxlib:stablehlo-refine-arguments{types=tensor<3xf32>}"
    done = command("reduce", tmp_path / "in.mlir", *flags, program="skerry")
    assert "reducing while pass 'jaxlib:stablehlo-refine-arguments' fails" in done.stderr
    assert "@main" in done.stdout
    assert "sinh" not in done.stdout


@pytest.mark.parametrize(
    ("text", "name", "extra"),
    [
        (TF, "tf-shape-inference", "tensorflow"),
        (TF, "canonicalize", "tensorflow"),
        (HLO, "canonicalize", "jax"),
        (HLO, "jaxlib:cse", "jax"),
    ],
)
def test_without_the_extra_the_error_gives_the_install_command(text, name, extra, monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda extra: False)
    with pytest.raises(skerry.Error, match=rf"pip install 'skerry\[{extra}\]'"):
        skerry.run(skerry.parse(text), name)


def test_the_list_says_whose_each_pass_is(opt):
    _, listed, _ = opt("", "--list-passes")
    assert re.search(r"(?m)^  --tf-shape-inference +tensorflow, on builtin.module$", listed)
    assert re.search(r"(?m)^  --jaxlib:cse +jaxlib", listed)


def test_a_command_that_borrows_nothing_imports_nothing_for_it():
    code = "import sys; from skerry.cli.opt import main; main(['--cse']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], input=TF, capture_output=True, text=True)
    assert "skerry.passes.general.cse" in done.stdout
    assert not re.search(r"skerry\.frameworks\.|\bsubprocess\b|\bpickle\b", done.stdout)
