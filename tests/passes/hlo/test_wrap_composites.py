"""`--wrap-composites` on what JAX 0.12 and Flax write, and on near misses."""

import gzip
from collections import Counter
from pathlib import Path

import pytest
from passes.hlo.on_xla import assert_same_numbers
from support import ROOT

import skerry

LAYERS = Path(__file__).parent / "layers"
WRITTEN = {
    part.split()[1]: part
    for part in gzip.decompress((LAYERS / "jax0_12.mlir.gz").read_bytes())
    .decode()
    .split("// -----\n")
}
AFFINE = {"dimensions": [2], "operands": ["x", "scale", "bias"]}
EXPECTED = {
    "gelu_e": ("gelu", {"approximate": False}),
    "gelu_e_bf": ("gelu", {"approximate": False}),
    "gelu_hand2_bf": ("gelu", {"approximate": True}),
    "gelu_e_f16": ("gelu", {"approximate": False}),
    "gelu_e_f64": ("gelu", {"approximate": False}),
    "gelu_fast": ("gelu", {"approximate": True}),
    "sm_where_bf": ("softmax", {"dimensions": [2], "operands": ["x", "mask"]}),
    "ln_ax2": ("layer_norm", {**AFFINE, "dimensions": [1, 2]}),
    "ln_scaled_first": ("layer_norm", AFFINE),
    "ln_nf_bf": ("layer_norm", AFFINE),
    "softmax1_bf": ("softmax", {"dimensions": [1]}),
    "ln_hand": ("layer_norm", {**AFFINE, "epsilon": pytest.approx(1e-5)}),
    "ln_slow": ("layer_norm", {**AFFINE, "epsilon": pytest.approx(1e-6)}),
    "ln_p_bf": ("layer_norm", AFFINE),
    "std": ("layer_norm", {"operands": ["x"]}),
    "rms_bf": ("rms_norm", {"operands": ["x", "scale"]}),
    "rms_hand": ("rms_norm", {"operands": ["x", "scale"]}),
    "fa_mb": ("attention", {"dimensions": "abcd,aecd,aecf,acbe,a1be->abcf"}),
    "ja_c": ("attention", {"operands": ["query", "key", "value", "mask"]}),
    "ja_mb_bf": ("attention", {"operands": ["query", "key", "value", "bias", "mask"]}),
    "a_hand": ("attention", {"scale": pytest.approx(8**-0.5)}),
}


def composites(module):
    return Counter(op.attributes["name"] for op in module.walk("stablehlo.composite"))


@pytest.mark.parametrize("before", ["", "inline,simplify,"])
@pytest.mark.parametrize("name", EXPECTED)
def test_each_way_of_writing_a_layer_is_one_composite(name, before):
    module = skerry.run(skerry.parse(WRITTEN[name]), f"{before}wrap-composites")
    (composite,) = module.walk("stablehlo.composite")
    layer, attributes = EXPECTED[name]
    assert composite.attributes["name"] == f"skerry.{layer}"
    stated = composite.attributes["composite_attributes"]
    assert {key: stated[key] for key in attributes} == attributes
    assert not [op for op in composite.block.ops if op.name.endswith(("reduce", "multiply"))]


def test_every_layer_of_a_transformer_is_found_and_equal_ones_share():
    module = skerry.run(skerry.load(LAYERS / "gpt.mlir"), "wrap-composites")
    assert composites(module) == {"skerry.layer_norm": 5, "skerry.attention": 2, "skerry.gelu": 2}
    assert sorted(function.attributes["sym_name"] for function in module.functions) == [
        *["_take", "main", "skerry.attention", "skerry.gelu", "skerry.layer_norm"]
    ]
    once = str(module)
    assert str(skerry.run(module, "wrap-composites")) == once


def test_options():
    module = skerry.run(
        skerry.load(LAYERS / "gpt.mlir"), "wrap-composites{only=softmax prefix=acme}"
    )
    assert composites(module) == {"acme.softmax": 2}
    assert len(list(module.walk("func.call"))) == 3
    with pytest.raises(skerry.Error, match="knows no 'relu'"):
        skerry.run(module, "wrap-composites{only=relu}")


SQUARE_SOFTMAX = """func.func @main(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %e = stablehlo.exponential %x : tensor<4x4xf32>
  %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x4xf32>, tensor<f32>) -> tensor<4xf32>
  %all = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<4xf32>) -> tensor<4x4xf32>
  %p = stablehlo.divide %e, %all : tensor<4x4xf32>
  return %p, %x : tensor<4x4xf32>, tensor<4x4xf32>
}"""


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN["bn"],
        WRITTEN["gn"],
        WRITTEN["ln_slow"].replace("dense<8.0", "dense<7.0"),
        WRITTEN["gelu_hand2_bf"].replace("dense<4.46", "dense<4.56"),
        SQUARE_SOFTMAX.replace("dims = [0]", "dims = [1]"),
        SQUARE_SOFTMAX.replace("return %p, %x", "return %p, %e"),
    ],
    ids=["batch norm", "group norm", "no mean", "other constant", "other axis", "needed elsewhere"],
)
def test_a_near_miss_changes_nothing(text):
    assert str(skerry.run(skerry.parse(text), "wrap-composites")) == str(skerry.parse(text))


def test_a_layer_of_symbolic_shape_takes_its_open_sizes_last():
    module = skerry.run(skerry.parse(WRITTEN["sym_gelu"]), "wrap-composites")
    (composite,) = module.walk("stablehlo.composite")
    x, *sizes = composite.operands
    assert x.type is composite.result.type
    assert [size.type.shape for size in sizes] == [()] * x.type.shape.count(None)


@pytest.mark.parametrize(
    ("text", "report"),
    [
        (SQUARE_SOFTMAX, "wrapped 1 skerry.softmax\n"),
        (SQUARE_SOFTMAX.replace("dims = [0]", "dims = [1]"), "not all along the same axes"),
        (SQUARE_SOFTMAX.replace("return %p, %x", "return %p, %e"), "is also needed by"),
        (WRITTEN["ln_slow"].replace("dense<8.0", "dense<7.0"), "a sum of 8 elements by 7"),
        (WRITTEN["gelu_hand2_bf"].replace("dense<4.46", "dense<4.56"), "no gelu at"),
    ],
    ids=["found", "other axis", "needed elsewhere", "no mean", "other constant"],
)
def test_it_says_what_it_found_and_why_a_near_match_failed(text, report, capsys):
    skerry.run(skerry.parse(text), "wrap-composites")
    assert report in capsys.readouterr().err


@pytest.mark.parametrize("exporter", ["torchax", "torch_mlir"])
@pytest.mark.parametrize("before", ["", pytest.param("optimize,", marks=pytest.mark.jax)])
def test_every_layer_that_an_exporter_of_pytorch_wrote_is_found(exporter, before):
    module = skerry.load(Path(__file__).parents[2] / f"models/torch/minilm.{exporter}.mlir.gz")
    found = composites(skerry.run(module, f"{before}wrap-composites"))
    assert found == {"skerry.attention": 6, "skerry.layer_norm": 13, "skerry.gelu": 6}


def test_copy_wraps_a_layer_whose_inner_values_are_needed():
    module = skerry.parse(SQUARE_SOFTMAX.replace("return %p, %x", "return %p, %e"))
    assert composites(skerry.run(module, "wrap-composites{copy}")) == {"skerry.softmax": 1}


@pytest.mark.jax
def test_the_numbers_stay_the_same():
    for text in [(LAYERS / "gpt.mlir").read_text(), WRITTEN["ln_p_bf"], WRITTEN["ja_c"]]:
        assert_same_numbers(skerry.parse(text), "wrap-composites")


@pytest.mark.jax
def test_jax_can_still_call_an_export_of_open_shape(tmp_path):
    import jax

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), "float32")
    module = skerry.load(jax.export.export(jax.jit(jax.nn.softmax))(spec))
    assert composites(skerry.run(module, "wrap-composites")) == {"skerry.softmax": 1}
    skerry.save(module, tmp_path / "model.jax", format="jax-export")
    call = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes())).call
    assert call(jax.numpy.ones((2, 4))).tolist() == [[0.25] * 4] * 2


def test_a_shared_decomposition_names_no_other_layer():
    module = skerry.run(skerry.load(ROOT / "tests/models/gpt.mlir"), "wrap-composites")
    skerry.run(module, "inline-composites")
    names = [op.layer_name for op in module.walk("stablehlo.exponential")]
    assert [name.split("/")[1] for name in names if "Block" in name] == ["Block_0", "Block_1"]


def test_nor_does_it_if_the_layers_share_no_outer_scope():
    text = (ROOT / "tests/models/gpt.mlir").read_text().replace("GPT/", "")
    module = skerry.run(skerry.parse(text), ["wrap-composites", "inline-composites"])
    names = [op.layer_name for op in module.walk("stablehlo.exponential")]
    blocks = [[part for part in name.split("/") if "Block" in part] for name in names]
    assert list(filter(None, blocks)) == [["Block_0"], ["Block_1"]]
