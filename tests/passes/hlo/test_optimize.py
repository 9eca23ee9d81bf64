"""`--optimize`, judged on XLA."""

import numpy as np
import pytest
from passes.hlo.on_xla import assert_close_numbers, kinds, normal, shuffled, traced
from support import ROOT

import skerry

pytestmark = pytest.mark.jax


@pytest.fixture(scope="module")
def jnp():
    import jax.numpy

    return jax.numpy


def optimized(function, *arrays):
    module = traced(function, *arrays)
    assert_close_numbers(module, "optimize", *arrays)
    return module


def largest_constant(module):
    stored = [op.attrs.get("value") for op in module.walk("stablehlo.constant")]
    return max(len(value.data) for value in stored)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_a_batch_norm_goes_into_its_convolution(jnp, layout):
    from jax import lax

    shape = (4, 1, 1) if layout == "NCHW" else (4,)
    mean, variance, scale, bias = (row.reshape(shape) for row in normal(4, 4))

    def model(x):
        numbers = (layout, "HWIO", layout)
        y = lax.conv_general_dilated(x, normal(3, 3, 2, 4), (1, 1), "SAME", None, None, numbers, 2)
        return (y + bias - mean) / jnp.sqrt(jnp.abs(variance) + 1e-5) * scale + bias

    expected = {"convolution": 1, "broadcast_in_dim": 1, "add": 1}
    assert kinds(optimized(model, normal(2, 4, 4, 4))) == expected


def test_the_op_for_a_batch_norm_goes_into_a_dot():
    module = skerry.parse("""func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %w = stablehlo.constant dense<[[1.0, 2.0], [3.0, 5.0]]> : tensor<2x2xf32>
      %a = stablehlo.constant dense<[0.5, 4.0]> : tensor<2xf32>
      %b = stablehlo.constant dense<[3.0, 7.0]> : tensor<2xf32>
      %y = stablehlo.dot_general %w, %x, contracting_dims = [0] x [0] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
      %z = "stablehlo.batch_norm_inference"(%y, %a, %b, %a, %b) {epsilon = 0.1 : f32, feature_index = 0 : i64} : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
      return %z : tensor<2x2xf32>
    }""")
    assert_close_numbers(module, "optimize", normal(2, 2))
    assert kinds(module) == {"dot_general": 1, "broadcast_in_dim": 1, "add": 1}


@pytest.mark.parametrize(
    ("scale", "multiplies"),
    [(normal(3), 0), (0.3, 0), (normal(3, 1), 1), (np.float32([1, np.inf, 2]), 1), (3e38, 1)],
    ids=["columns", "number", "rows", "infinite", "overflows"],
)
def test_a_scale_goes_into_a_weight_only_where_that_is_right(scale, multiplies):
    module = optimized(lambda x: (x @ (4 * normal(3, 3))) * scale, normal(3, 3) / 1e3)
    assert kinds(module).get("multiply", 0) == multiplies


def test_weights_of_any_size_are_folded_but_not_blown_up(jnp):
    weight, row, small = normal(400, 300), normal(300), np.arange(90000).astype(np.int8)

    def model(x):
        spread = jnp.broadcast_to(row, (400, 300)) + jnp.asarray(weight[:, :1])
        return (
            x + jnp.exp(jnp.asarray(weight)),
            x * spread,
            x[:300] * jnp.asarray(small).astype("float32").reshape(300, 300),
        )

    module = optimized(model, weight)
    assert "exponential" not in kinds(module)
    assert (kinds(module)["broadcast_in_dim"], kinds(module)["convert"]) == (2, 1)
    assert largest_constant(module) == weight.nbytes


def test_transposes_sink_and_cancel(jnp):
    def model(x, y):
        z = jnp.tanh(x.transpose(0, 2, 1) + normal(3)) * y.transpose(0, 2, 1)
        return (z * jnp.exp(z)).transpose(0, 2, 1)

    assert "transpose" not in kinds(optimized(model, normal(2, 3, 4), -normal(2, 3, 4)))


def test_reshapes_and_transposes_around_a_dot_go():
    def model(x, y):
        flat = x.reshape(6, 4, 5) @ y.transpose(0, 1, 3, 2).reshape(6, 5, 4)
        return flat.reshape(2, 3, 4, 4)

    assert kinds(optimized(model, normal(2, 3, 4, 5), -normal(2, 3, 4, 5))) == {"dot_general": 1}


def test_random_chains_keep_their_numbers_and_get_no_longer():
    x = normal(2, 3, 4, 2)
    module = traced(lambda x: [shuffled(seed, x + seed, 9, 5) for seed in range(24)], x)
    simplified = skerry.run(module.clone(), "inline,simplify")
    assert_close_numbers(module, "optimize", x, tolerance=1e-4)
    assert sum(kinds(module).values()) < sum(kinds(simplified).values())


def test_arithmetic_that_does_nothing_goes_but_the_sign_of_zero_stays():
    module = optimized(lambda x: (x * 1.0 / 1.0 - 0.0, 1 / (x + 0.0)), np.float32([-0.0, 2]))
    assert kinds(module) == {"add": 1, "divide": 1}


@pytest.mark.parametrize(
    ("step", "stays"),
    [
        (lambda x: x * 0.1, False),
        (lambda x: abs(x[::-1]) + x, False),
        (lambda x: x.max(), False),
        (lambda x: x - 0.1, True),
        (lambda x: x * x - x, True),
        (lambda x: x.sum(), True),
        (lambda x: x.var(), True),
    ],
    ids=["scale", "one op", "maximum", "shift", "chain", "sum", "variance"],
)
def test_f64_goes_unless_it_buys_accuracy(step, stays):
    module = optimized(lambda x: step(x.astype("float64")).astype("float32"), normal(5))
    assert ("f64" in str(module)) == stays


def test_the_magnitude_of_a_complex_double_stays_in_f64():
    module = skerry.parse("""func.func @main(%z: tensor<2xcomplex<f64>>) -> tensor<2xf32> {
      %0 = stablehlo.abs %z : (tensor<2xcomplex<f64>>) -> tensor<2xf64>
      %1 = stablehlo.convert %0 : (tensor<2xf64>) -> tensor<2xf32>
      return %1 : tensor<2xf32>
    }""")
    assert_close_numbers(module, "optimize", np.complex128([3 + 4j, 0.1j]))
    assert kinds(module) == {"abs": 1, "convert": 1}


def test_a_narrowed_comparison_keeps_its_total_order():
    module = skerry.parse("""func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xi1> {
      %0 = stablehlo.convert %x : (tensor<2xf32>) -> tensor<2xf64>
      %1 = stablehlo.convert %y : (tensor<2xf32>) -> tensor<2xf64>
      %2 = stablehlo.compare LT, %0, %1, TOTALORDER : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xi1>
      return %2 : tensor<2xi1>
    }""")
    assert_close_numbers(module, "optimize", np.float32([-0.0, 1]), np.float32([0, np.nan]))
    assert kinds(module) == {"compare": 1}


def test_dynamic_ops_become_static_where_sizes_are_known(jnp):
    import jax

    def model(x):
        return jnp.pad(x[1:], 1).reshape(-1) * jnp.arange((x.shape[0] + 1) * 5)

    shape = jax.export.symbolic_shape("n, 3", constraints=["n >= 2"])
    text = traced(model, jax.ShapeDtypeStruct(shape, "float32")).__str__()
    module = skerry.parse(text.replace("@main(%arg0: tensor<?x3xf32>", "@open(%arg0: tensor<?x3xf32>", 1).replace("func.func public", """func.func @main(%x: tensor<4x3xf32>) -> tensor<?xf32> {
        %0 = stablehlo.convert %x : (tensor<4x3xf32>) -> tensor<?x3xf32>
        %1 = call @open(%0) : (tensor<?x3xf32>) -> tensor<?xf32>
        return %1 : tensor<?xf32>
      }
      func.func private""", 1))  # fmt: skip
    assert_close_numbers(module, "optimize", normal(4, 3))
    assert not [name for name in kinds(module) if "dynamic" in name]
    assert [op.name for op in module.descendants() if "?" in str(op.result_types)] == [
        "stablehlo.convert"
    ]


def test_torch_mlirs_residue_goes():
    module = skerry.run(
        skerry.load(ROOT / "tests/models/torch/minilm.torch_mlir.mlir.gz"), "optimize"
    )
    assert [word for word in ("f64", "arith.", "dynamic_") if word in str(module)] == []


def test_an_op_with_a_sharding_stays():
    text = """func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %0 = stablehlo.transpose %x, dims = [1, 0] {mhlo.sharding = "{replicated}"} : (tensor<2x3xf32>) -> tensor<3x2xf32>
      %1 = stablehlo.tanh %0 : tensor<3x2xf32>
      %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
      return %2 : tensor<2x3xf32>
    }"""
    assert str(skerry.run(skerry.parse(text), "optimize")) == str(skerry.parse(text))


def test_rounding_by_a_large_shift_stays():
    text = """func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %c = stablehlo.constant dense<12582912.0> : tensor<2x2xf32>
      %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
      %1 = stablehlo.add %0, %c : tensor<2x2xf32>
      %2 = stablehlo.subtract %1, %c : tensor<2x2xf32>
      return %2 : tensor<2x2xf32>
    }"""
    assert str(skerry.run(skerry.parse(text), "optimize")) == str(skerry.parse(text))


def test_a_convert_before_an_open_result_settles():
    module = skerry.parse("""func.func @main(%x: tensor<2xi32>) -> tensor<?xi64> {
      %0 = stablehlo.convert %x : (tensor<2xi32>) -> tensor<?xi32>
      %1 = stablehlo.convert %0 : (tensor<?xi32>) -> tensor<?xi64>
      return %1 : tensor<?xi64>
    }""")
    types = [op.result.type.text for op in skerry.run(module, "optimize").walk("stablehlo.*")]
    assert types == ["tensor<2xi64>", "tensor<?xi64>"]


def test_the_checker_follows_a_folded_table_under_a_mask(jnp):
    """As T5's position bias, which all its layers add."""

    def model(x, mask):
        table = jnp.asarray(normal(32, 8))[np.arange(256).reshape(16, 16) % 31]
        bias = jnp.where(mask > 0, table.transpose(2, 0, 1), -1e9)
        for _ in range(3):
            x = jnp.tanh(x @ x + bias)
        return x

    module = traced(model, normal(8, 16, 16), normal(16))
    verdict = skerry.check(module, skerry.run(module.clone(), "optimize"))
    assert verdict.basis in ("proved", "algebra")
