"""`skerry precision`: the ranking, the search, and what the command prints and writes."""

import json
import shlex

import numpy as np
import pytest
from support import ROOT

import skerry
from skerry.cli.main import main
from skerry.passes.precision.flow import Flow
from skerry.passes.precision.layers import Part, globs_for
from skerry.tools.precision.accuracy import Accuracy, Expected, forecast
from skerry.tools.precision.profile import Range
from skerry.tools.precision.ranking import rank_layers
from skerry.tools.precision.search import search
from skerry.tools.precision.study import Choice, Study

MODELS = ROOT / "tests" / "models"
ROWS, GRID = "tensor<8x64xf32>", "tensor<64x64xf32>"


def chain(depth, named=True):
    """Residual layers, each with a weight and a shift that it adds and takes away again."""
    ports = "".join(f", %w{n}: {GRID}, %s{n}: {ROWS}" for n in range(depth))
    lines = []
    for n in range(depth):
        ops = {
            f"%d{n}": f"dot_general %x{n}, %w{n}, contracting_dims = [1] x [0]"
            f" : ({ROWS}, {GRID}) -> {ROWS}",
            f"%a{n}": f"add %d{n}, %s{n} : {ROWS}",
            f"%b{n}": f"subtract %a{n}, %s{n} : {ROWS}",
            f"%t{n}": f"tanh %b{n} : {ROWS}",
            f"%x{n + 1}": f"add %t{n}, %x{n} : {ROWS}",
        }
        location = f' loc("net.layer.{n}")' if named else ""
        lines += [f"{name} = stablehlo.{op}{location}" for name, op in ops.items()]
    body = "\n".join(lines)
    return f"func.func @main(%x0: {ROWS}{ports}) -> {ROWS} {{\n{body}\nreturn %x{depth} : {ROWS} }}"


def chain_inputs(depth, sensitive, shift=100.0):
    random = np.random.default_rng(0)
    arrays = [random.standard_normal((8, 64))]
    for n in range(depth):
        arrays += [
            random.standard_normal((64, 64)) / 16,
            np.full((8, 64), shift * (n == sensitive)),
        ]
    return [array.astype(np.float32) for array in arrays]


@pytest.fixture
def precision(tmp_path, capsys, monkeypatch):
    """Runs the command on a chain whose layer 2 is sensitive, and gives its status and output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.mlir").write_text(chain(4))
    np.savez("in.npz", *chain_inputs(4, 2))

    def run(*flags):
        status = main(["precision", "model.mlir", "--inputs", "in.npz", *flags])
        return status, "".join(capsys.readouterr())

    return run


def test_error_is_the_largest_difference_over_the_largest_value():
    expected, found = np.array([1.0, -4, 2, np.inf]), np.array([1.5, -4, 1, np.inf])
    result, _ = Expected(expected).compare(found)
    assert result == pytest.approx((0.25, np.corrcoef(expected[:3], found[:3])[0, 1]))
    for lost in ([1, np.nan, 2, np.inf], [1, -4, 2, 0]):
        assert Expected(expected).compare(np.array(lost))[0].error == np.inf


@pytest.mark.parametrize(
    ("expected", "found", "error"),
    [
        (np.int32([998, 3, 5, 7]), [999, 3, 5, 7], 0.25),
        (np.int64([0, 0, 0, 0]), [0, 0, 900, 0], 0.25),
        (np.bool_([1, 0, 0, 1]), [1, 1, 0, 0], 0.5),
        (np.uint8([200, 3, 5, 7]), [199, 4, 6, 8], 0.005),
    ],
)
def test_the_error_of_indices_is_the_share_that_differ(expected, found, error):
    assert Expected(expected).compare(np.array(found, expected.dtype))[0].error == error


def test_a_mask_must_stay_far_below_zero():
    expected = Expected(np.array([2.0, -1e9, -np.inf]), masked_below=-5e8)
    assert expected.compare(np.array([1.0, -65504, -np.inf]))[0].error == 0.5
    for lost in (0, np.nan):
        assert expected.compare(np.array([2.0, lost, -np.inf]))[0].error == np.inf


def test_the_forecast_is_three_pooled_deviations_above_the_typical_error():
    def measured(*logarithms):
        return Accuracy((), 0.0, tuple(np.exp(logarithms)))

    steady, others = measured(-5, -5, -5), [measured(-2, -1, 0), measured(0, 0, np.inf)]
    assert np.log(forecast(steady, [steady, *others])) == pytest.approx(-5 + 3 * (2 / 3) ** 0.5)
    assert forecast(measured(-5), [measured(-5)]) is None


class Additive:
    """A study whose parts, given by their FLOPs and errors, add up. `scales` are its inputs."""

    type, runs = "bf16", 1

    def __init__(self, parts, scales):
        self.inputs, self._measured = scales, []
        self.flops = {Part(f"layer{n}", "matrix"): flops for n, (flops, _) in enumerate(parts)}
        self._errors = dict(zip(self.flops, [error for _, error in parts], strict=True))

    def narrowing_only(self, parts):
        energy = sum(self._errors[part] ** 2 for part in parts)
        self._measured.append(Accuracy((), energy, tuple(energy**0.5 * s for s in self.inputs)))
        return self._measured[-1]

    def keeping(self, parts):
        narrowed = self.flops.keys() - parts
        return Choice(
            [], None, sum(map(self.flops.get, narrowed)), self.narrowing_only(narrowed), None
        )

    def forecast(self, accuracy):
        return forecast(accuracy, self._measured)

    def share(self, flops):
        return flops / 100


@pytest.mark.parametrize(
    ("scales", "bound", "narrowed"),
    [
        ([1], 1, 99),
        ([1, 1, 1], 1, 99),
        ([1, 0.8, 0.64], 1, 96),
        ([1, 0.3, 0.1], 1, 92),
        ([1, 1, 1], 4.2, 100),
        ([1, 0.8, 0.64], 4.2, 99),
    ],
)
def test_the_margin_grows_with_the_spread_and_leaves_nine_tenths_narrow(scales, bound, narrowed):
    study = Additive([(1, 4), (3, 0.7), (4, 0.3), (46, 0.2), (46, 0.2)], scales)
    assert search(study, bound, 32).narrowed_flops == narrowed


def test_globs_are_few_and_name_only_what_is_kept():
    names = [f"net.{n}.{kind}" for n in (1, 2, 10) for kind in ("up", "down")] + ["a,b"]
    parts = [Part(name, unit) for name in names for unit in ("matrix", "vector")]
    matrices = ["net.1.up", "net.2.up", "net.10.up", "net.1.down", "a,b"]
    kept = [part for part in parts if part.unit == "vector" or part.layer in matrices]
    assert globs_for(kept, parts) == [
        "*:vector",
        "net.*.up:matrix",
        "net.1.down:matrix",
        "a?b:matrix",
    ]


@pytest.mark.jax
@pytest.mark.parametrize(("name", "type"), [("gpt", "bf16"), ("cnn", "f16")])
def test_the_switches_round_as_the_pass_does(name, type):
    study = Study(skerry.load(MODELS / f"{name}.mlir"), [MODELS / f"{name}.in.npz"], type)
    narrowed = list(study.flops)[::2]
    real = study.keeping(study.flops.keys() - set(narrowed)).accuracy
    assert study.narrowing_only(narrowed).energy == pytest.approx(real.energy, rel=0.3)
    assert study.narrowing_only(()).error < 1e-5


@pytest.mark.jax
def test_the_search_keeps_the_one_sensitive_layer_of_many_within_its_runs():
    study = Study(skerry.parse(chain(24)), [chain_inputs(24, 17, 300)], "bf16")
    choice = search(study, study.narrowing_only(study.flops).error / 2, 24)
    assert choice.keep == ["net.layer.17:vector"]
    assert study.runs <= 24 < len(study.flops)


@pytest.mark.jax
def test_a_model_without_names_is_ranked_by_op():
    study = Study(skerry.parse(chain(2, named=False)), [chain_inputs(2, 1)], "bf16")
    layers = rank_layers(study)
    assert len(layers) == 10
    assert {layer.name for layer in layers[:2]} == {"add#3", "subtract#2"}


@pytest.mark.jax
def test_each_trip_of_a_loop_counts_and_open_sizes_are_those_of_the_inputs():
    rows = "tensor<?xf32>"
    text = f"""func.func @main(%x: {rows}, %n: tensor<i32>) -> {rows} {{
      %one = stablehlo.constant dense<1> : tensor<i32>
      %i, %y = stablehlo.while(%left = %n, %v = %x) : tensor<i32>, {rows}
      cond {{
        %more = stablehlo.compare GE, %left, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %fewer = stablehlo.subtract %left, %one : tensor<i32>
        %w = stablehlo.multiply %v, %x : {rows}
        stablehlo.return %fewer, %w : tensor<i32>, {rows}
      }}
      return %y : {rows}
    }}"""
    study = Study(skerry.parse(text), [[np.full(5, 1.1, np.float32), np.int32(3)]], "bf16")
    assert list(study.flops.values()) == [15]
    assert study.narrowing_only(study.flops).error == study.keeping(()).accuracy.error > 1e-4


@pytest.mark.jax
@pytest.mark.parametrize("type", ["bf16", "f16"])
def test_a_mask_is_no_overflow(type):
    text = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %mask = stablehlo.constant dense<[0.0, -1.0e30]> : tensor<2xf32>
      %0 = stablehlo.add %x, %mask : tensor<2xf32>
      %1 = stablehlo.exponential %0 : tensor<2xf32>
      return %1 : tensor<2xf32>
    }"""
    study = Study(skerry.parse(text), [[np.float32([-1.1, 2])]], type)
    assert study.profile.ranges()["add#1"] == Range(np.float32(-1.1), 2, None)
    assert 0 < study.narrowing_only(study.flops).error < 0.01


@pytest.mark.jax
@pytest.mark.parametrize(("type", "error"), [("bf16", 2**-8 + 2**-10), ("f16", 2**-12)])
def test_masked_results_neither_hide_errors_nor_count_as_errors(type, error):
    text = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %mask = stablehlo.constant dense<[0.0, -1.0e30]> : tensor<2xf32>
      %0 = stablehlo.add %x, %mask : tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    value = 2 + error
    study = Study(skerry.parse(text), [[np.float32([value, 2])]], type)
    assert study.keeping(()).accuracy.error == pytest.approx(error / value)


def test_a_call_that_jax_names_by_its_scope_alone_is_in_that_layer():
    text = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.tanh %x : tensor<f32> loc("jit(f)/head/tanh")
      %1 = call @cumsum(%0) : (tensor<f32>) -> tensor<f32> loc("jit(f)/head")
      return %1 : tensor<f32>
    }
    func.func private @cumsum(%x: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.add %x, %x : tensor<f32> loc("add")
      return %0 : tensor<f32>
    }"""
    assert list(Flow(skerry.parse(text)).parts().values()) == [Part("head", "vector")] * 2


@pytest.mark.jax
def test_large_weights_are_rounded_and_widened_whole():
    """They are converted in pieces, of which the last is short."""
    random = np.random.default_rng(0)
    x, weights = [random.standard_normal(shape, np.float32) for shape in ((2, 301), (301, 503))]
    types = "tensor<2x301xf32>", "tensor<301x503xf32>", "tensor<2x503xf32>"
    text = f"""func.func @main(%x: {types[0]}) -> {types[2]} {{
      %w = stablehlo.constant dense<"0x{weights.tobytes().hex()}"> : {types[1]}
      %0 = stablehlo.dot %x, %w : ({types[0]}, {types[1]}) -> {types[2]}
      return %0 : {types[2]}
    }}"""
    exact, rough = [
        x.astype(dtype).astype(float) @ weights.astype(dtype).astype(float)
        for dtype in (np.float32, np.float16)
    ]
    error = pytest.approx(abs(rough - exact).max() / abs(exact).max(), rel=0.02)
    study = Study(skerry.parse(text), [[x]], "f16")
    assert study.narrowing_only(study.flops).error == error
    assert study.keeping(()).accuracy.error == error


@pytest.mark.jax
def test_inputs_that_give_no_number_are_refused(precision):
    np.savez("nan.npz", *[array * np.nan for array in chain_inputs(4, 2)])
    status, output = precision("--inputs", "nan.npz", "--max-error", "0.01")
    assert status == 1
    assert "gives no finite number on set 2 of the inputs" in output


@pytest.mark.jax
def test_a_sharded_model_is_measured_too():
    study = Study(skerry.load(MODELS / "shmap.mlir"), [MODELS / "shmap.in.npz"], "bf16")
    assert 1e-4 < rank_layers(study)[0].accuracy.error < 0.05


@pytest.mark.jax
def test_the_ranking_shows_error_flops_range_and_overflow(precision, tmp_path):
    np.savez("far.npz", *chain_inputs(4, 1, 70000))
    status, output = precision("--inputs", "far.npz", "--type", "f16", "--json")
    first, second, *rest = json.loads(output)["layers"]
    assert (status, first["name"], second["name"]) == (0, "net.layer.1", "net.layer.2")
    assert first["error"] is None
    assert first["f16_overflow"].startswith("'stablehlo.add' at model.mlir:")
    assert second["error"] > 5 * rest[0]["error"] > 0
    assert second["correlation"] < rest[0]["correlation"] < 1
    assert (second["flops_share"], second["f16_overflow"]) == (0.25, None)
    assert 100 < second["largest"] < 110


@pytest.mark.jax
def test_the_ranking_says_if_f32_is_not_enough_either(precision):
    np.savez("in.npz", *chain_inputs(4, 2, 1e8))
    assert "even in f32 the error is" in precision()[1]


@pytest.mark.jax
def test_the_report_has_the_table_and_a_plot(precision, tmp_path):
    status, output = precision("--report", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert status == 0
    assert output.splitlines()[3].startswith("net.layer.2 ")
    assert page.count("<td>net.layer.") == 4
    assert page.count("<circle") == 5


@pytest.mark.jax
def test_the_printed_flag_makes_the_written_module_whose_error_is_reported(precision, tmp_path):
    status, output = precision("--max-error", "0.01", "-o", "mixed.mlir", "--json")
    chosen = json.loads(output)["chosen"]
    assert status == 0
    assert chosen["narrowed_share"] > 0.95
    assert main(["opt", "model.mlir", *shlex.split(chosen["flag"]), "-o", "again.mlir"]) == 0
    assert (tmp_path / "again.mlir").read_text() == (tmp_path / "mixed.mlir").read_text()
    (found,), (expected,) = [
        skerry.execute(skerry.load(name), *chain_inputs(4, 2), on_op=lambda *_: None)
        for name in ("mixed.mlir", "model.mlir")
    ]
    error = abs(found - expected).max() / abs(expected).max()
    assert error == pytest.approx(chosen["error"], rel=0.01)
    assert error <= 0.01


@pytest.mark.jax
def test_nothing_is_written_if_no_choice_meets_the_bound(precision, tmp_path):
    status, output = precision("--max-error", "1e-5", "-o", "mixed.mlir", "--report", "page.html")
    assert status == 1
    assert "no choice that computes anything in bf16" in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npz", "model.mlir"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "mixed.mlir"], "-o needs --max-error"),
        (["--max-error", "1", "-o", "in.npz"], "in.npz"),
        (["--inputs", "absent.npz"], "cannot read 'absent.npz'"),
    ],
)
def test_bad_flags_are_errors(precision, flags, message):
    status, output = precision(*flags)
    assert status == 1
    assert message in output
