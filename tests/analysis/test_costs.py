import pytest
from support import ROOT

import skerry
from skerry.tools.stats import module_stats


def costs(source):
    module = skerry.parse(source) if isinstance(source, str) else skerry.load(source)
    return next(f for f in module_stats(module)["functions"] if f["name"] == "main")


def test_a_value_is_live_until_its_last_use():
    found = costs("""
        func.func @main(%x: tensor<10xf32>) -> tensor<10xf32> {
          %a = stablehlo.sine %x : tensor<10xf32>
          %b = stablehlo.sine %a : tensor<10xf32>
          %c = call @twice(%b) : (tensor<10xf32>) -> tensor<10xf32>
          %d = stablehlo.add %c, %x : tensor<10xf32>
          return %d : tensor<10xf32>
        }
        func.func private @twice(%x: tensor<10xf32>) -> tensor<10xf32> {
          %a = stablehlo.sine %x : tensor<10xf32>
          %b = stablehlo.add %a, %x : tensor<10xf32>
          return %b : tensor<10xf32>
        }""")
    assert (found["flops"], found["bytes"], found["peak_bytes"]) == (50, 3 * 80 + 2 * 120, 160)


def test_what_cannot_be_counted_is_reported():
    found = costs("""
        func.func @main(%x: tensor<?xf32>, %y: tensor<2xf32>) {
          %a = stablehlo.sine %x : tensor<?xf32>
          %b = stablehlo.custom_call @f(%y) : (tensor<2xf32>) -> tensor<2xf32>
          %c = stablehlo.sine %y : tensor<2xf32>
          call @main(%x, %y) : (tensor<?xf32>, tensor<2xf32>) -> ()
          return
        }""")
    assert (found["flops"], found["uncounted_ops"]) == (2, 3)


@pytest.mark.parametrize(
    ("op", "attributes", "shapes", "flops"),
    [
        ("MatMul", "transpose_a = true", ("3x2", "3x5", "2x5"), 60),
        ("Einsum", 'equation = "...a,ab->...b"', ("7x2x3", "3x5", "7x2x5"), 420),
        ("Conv2D", "WINDOW", ("1x4x4x2", "3x3x2x5", "1x2x2x5"), 2 * 18 * 20),
        ("DepthwiseConv2dNative", "WINDOW", ("1x4x4x2", "3x3x2x1", "1x2x2x2"), 2 * 9 * 8),
    ],
)
def test_tensorflow_ops(op, attributes, shapes, flops):
    x, y, result = [f"tensor<{shape}xf32>" for shape in shapes]
    attributes = attributes.replace("WINDOW", 'padding = "VALID", strides = [1, 1, 1, 1]')
    text = f"""func.func @main(%x: {x}, %y: {y}) {{
        %0 = "tf.{op}"(%x, %y) {{{attributes}}} : ({x}, {y}) -> {result}
        return }}"""
    assert costs(text)["flops"] == flops


def xla_flops(text):
    """Before optimization, which copies ops into fusions."""
    import jax
    from jax._src.lib import _jax, xla_client

    computation = _jax.mlir.mlir_module_to_xla_computation(text, False, False)
    analysis = xla_client._xla.hlo_module_cost_analysis(
        jax.devices("cpu")[0].client, computation.as_hlo_module()
    )
    return analysis["flops"], analysis.get("transcendentals", 0)


@pytest.mark.jax
@pytest.mark.parametrize("name", ["gpt", "cnn"])
def test_flops_agree_with_xla(name):
    path = ROOT / "tests" / "models" / f"{name}.mlir"
    flops, transcendentals = xla_flops(path.read_text())
    assert costs(path)["flops"] == pytest.approx(flops, rel=0.05)
    assert costs(path)["flops"] == pytest.approx(flops + transcendentals, rel=0.001)


@pytest.mark.jax
@pytest.mark.parametrize(("is_left", "shape"), [("true", "3x8x5"), ("false", "3x5x8")])
def test_a_triangular_solve_costs_what_xla_says(is_left, shape):
    a, b = "tensor<3x8x8xf32>", f"tensor<{shape}xf32>"
    text = f"""func.func @main(%a: {a}, %b: {b}) -> {b} {{
      %0 = "stablehlo.triangular_solve"(%a, %b) {{left_side = {is_left}, lower = true,
        unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}} : ({a}, {b}) -> {b}
      return %0 : {b} }}"""
    assert costs(text)["flops"] == xla_flops(text)[0] == 1920
